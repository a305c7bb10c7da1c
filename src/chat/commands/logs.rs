//! `/canary logs`, and the button Logs.

use super::{Access, Answer, Call, Kind, Opt, Refusal, Subcommand, Tells, bot_option};
use crate::chat::button;
use crate::chat::outgoing::{Outgoing, Tone};
use crate::chat::text::{dotted, last_lines, moment, name};
use crate::clock;
use crate::core::{BotName, IncidentId};
use crate::supervisor::Log;
use crate::view::{LogsMoment, one_of_each_service};

pub const COMMAND: Subcommand = Subcommand {
    name: "logs",
    about: "A service's own last lines from around a failure",
    access: Access::Operators,
    tells: Tells::Secrets,
    options: || {
        let incident = Opt::new(Kind::Number, "incident", "Which; its latest unless you say");
        vec![bot_option().required(), incident]
    },
    offers: |bot| bot.has_logs,
    run: |call| Box::pin(run(call)),
};

async fn run(call: Call<'_>) -> Answer {
    let chosen = call
        .bots()
        .await?
        .keep(|bot| bot.has_logs, "None of them has a supervisor that keeps a log.")?;
    let services = match chosen.one() {
        Some(bot) => vec![bot],
        None => one_of_each_service(&chosen.names(), &chosen.bots),
    };
    let page = call.page()?.min(services.len());
    let turns = button::turns("logs", Some(&chosen.whom), page, page < services.len());
    let bot = services
        .get(page.saturating_sub(1))
        .ok_or_else(|| Refusal::new("None of them has a service."))?
        .name
        .clone();
    let unknown = || Refusal::new("It has no such incident. `/canary incidents` lists them.");
    let incident = call.request.option("incident").map(str::parse).transpose();
    let (asked, incident) = (bot.clone(), incident.map_err(|_| unknown())?.map(IncidentId));
    let at = call.read(move |reader| LogsMoment::read(reader, &asked, incident, clock::wall()));
    let at = at.await?.ok_or_else(unknown)?;
    let log = call.parts.daemon.logs(bot.clone(), at.until).await;
    let log = log.map_err(|why| Refusal::plain(&format!("No logs: {why}.")))?;
    Ok(shown(&bot, &at, &log, call.parts.desk.frame()).buttons(turns))
}

/// It leaves room for `frame` more characters.
pub fn shown(bot: &BotName, at: &LogsMoment, log: &Log, frame: usize) -> Outgoing {
    let (when, incident) = if log.is_latest {
        ("Now, since its supervisor cannot go back in time".to_owned(), None)
    } else {
        (format!("At {}", moment(at.until)), at.incident)
    };
    let incident = incident.map(|id| format!("Incident {id}")).unwrap_or_default();
    let draft = Outgoing::embed(Tone::Neutral, format!("📜 The log of {}", name(bot)))
        .line(when)
        .footer(dotted([&incident, "Secrets are masked by their look, so read before you share"]));
    let block = last_lines(&log.lines, draft.room().saturating_sub(frame));
    draft.line(block)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chat::samples::NOW;

    #[test]
    fn the_latest_lines_are_not_put_down_to_an_incident() {
        let at = LogsMoment { until: *NOW, incident: Some(IncidentId(7)) };
        for is_latest in [false, true] {
            let log = Log { lines: vec!["starting".to_owned()], is_latest };
            let text = format!("{:?}", shown(&"ceo".into(), &at, &log, 0));
            assert_eq!(
                (text.contains("Now,"), text.contains("Incident 7")),
                (is_latest, !is_latest)
            );
        }
    }
}
