use super::{Access, Answer, Call, Kind, Opt, Subcommand, Tells, bot_option, page_option};
use crate::chat::button::{self, Whom};
use crate::chat::insiders;
use crate::chat::outgoing::{Outgoing, Tone};
use crate::chat::text::{clock, date, name, plain};
use crate::core::words::{capital, count};
use crate::core::{BotName, Phase, span};
use crate::store::{self, Reader, Which};
use crate::view::{Incident, Incidents, export, verdict};

/// So many fit with the longest names, reasons and actions.
pub const PER_PAGE: u32 = 3;
const ATTEMPTS: usize = 3;
const MOST_EXPORTED: u32 = 10_000;

pub const COMMAND: Subcommand = Subcommand {
    name: "incidents",
    about: "Incidents, with their likely cause, what was tried and what helped",
    access: Access::Anyone,
    tells: Tells::Figures,
    options: || {
        vec![
            bot_option(),
            page_option(),
            Opt::new(Kind::Switch, "csv", "The latest 10,000, as a file"),
        ]
    },
    offers: |_| true,
    run: |call| Box::pin(run(call)),
};

async fn run(call: Call<'_>) -> Answer {
    let (chosen, page) = (call.any_bots().await?, call.page()?);
    let which = Which { bots: call.filter(chosen.as_ref()), since: None };
    let (scope, is_insider) = (call.scope.clone(), call.is_insider);
    let read = move |reader: &Reader, which: &Which, skip, most| {
        let mut incidents = Incidents::read(reader, which, skip, most, crate::clock::wall())?;
        for Incident { record, .. } in &mut incidents.incidents {
            scope.trim(record);
            if !is_insider {
                insiders::withhold_from_incident(record);
            }
        }
        Ok::<_, store::Error>(incidents)
    };
    if call.request.is_on("csv") {
        return call
            .table("incidents", move |reader, out| {
                export::incidents(read(reader, &which, 0, MOST_EXPORTED)?.incidents, out)
            })
            .await;
    }
    call.read(move |reader| {
        let page = page.min(pages(reader.incident_count(&which)?));
        let skip = u32::try_from(page - 1).unwrap_or(u32::MAX).saturating_mul(PER_PAGE);
        let incidents = read(reader, &which, skip, PER_PAGE)?;
        let named = chosen.as_ref().and_then(|it| Some((it.selection.filter()?, &it.whom)));
        Ok(list(&incidents, named.as_ref().map(|(bots, whom)| (&bots[..], *whom)), page))
    })
    .await
}

fn pages(incidents: u64) -> usize {
    incidents.div_ceil(PER_PAGE.into()).max(1) as usize
}

pub fn list(incidents: &Incidents, of: Option<(&[BotName], &Whom)>, page: usize) -> Outgoing {
    let whose = match of {
        Some(([bot], _)) => format!(" of {}", name(bot)),
        Some((bots, _)) => format!(" of {}", count(bots.len(), "bot")),
        None => String::new(),
    };
    if incidents.total == 0 {
        return Outgoing::embed(Tone::Good, format!("No incidents{whose}"));
    }
    let is_open = incidents.incidents.iter().any(|incident| incident.record.ended_at.is_none());
    let (tone, pages) = (if is_open { Tone::Bad } else { Tone::Neutral }, pages(incidents.total));
    Outgoing::embed(tone, format!("{}{whose}", count(incidents.total as usize, "incident")))
        .lines(incidents.incidents.iter().map(entry))
        .footer(format!("Open ones first, then the newest · page {page} of {pages}"))
        .buttons(button::turns(COMMAND.name, of.map(|it| it.1), page, page < pages))
}

fn entry(Incident { record, down, restarts, actions }: &Incident) -> String {
    let (mark, so_far) = match (record.ended_at, record.phase) {
        (None, _) => ("🔴", " so far"),
        (_, Phase::Dropped) => ("⚪", ""),
        _ => ("✅", ""),
    };
    let mut lines = vec![
        format!("\n{mark} **{}** · down {}{so_far}", name(&record.bot), span(*down)),
        format!("{} · incident {}", date(record.started_at), record.id),
        format!("{}. {}", plain(&capital(record.headline()), 120), plain(&record.reason, 100)),
    ];
    lines.extend(Some(plain(record.evidence(), 120)).filter(|it| !it.is_empty()));
    let cures = record.cures.iter().map(|it| (it.started_at, it.cure.phrase(), it.result));
    let restarts = restarts.iter().map(|it| (it.started_at, "restart", it.result));
    let mut attempts: Vec<_> = cures.chain(restarts).collect();
    attempts.sort_by_key(|(at, ..)| *at);
    let earlier = attempts.len().saturating_sub(ATTEMPTS);
    lines.extend((earlier > 0).then(|| format!("- {}", count(earlier, "earlier attempt"))));
    for (at, what, result) in attempts.into_iter().skip(earlier) {
        lines.push(format!("- {} {what}: {}", clock(at), verdict(result)));
    }
    lines.extend(actions.last().map(|action| {
        format!("- {} {}: {}", clock(action.at), plain(&action.by, 55), plain(&action.what, 40))
    }));
    lines.join("\n")
}
