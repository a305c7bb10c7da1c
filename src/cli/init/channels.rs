//! The choice of the probe channel and the alert channel.

use miette::{Result, bail, miette};

use super::account::Account;
use super::dialogue::{Choice, Dialogue, numbered, pick};
use crate::cli::output::print;
use crate::core::{ChannelId, GuildId, UserId};
use crate::discord::Rest;
use crate::discord::permissions::{TO_ALERT, TO_PROBE};

const ADVICE: &str = "\
It needs two private channels: one for probes, with the canary and your bots in it, and one for
alerts, with the canary and you. The canary can see these so far:";

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Channels {
    pub probes: ChannelId,
    pub alerts: Option<ChannelId>,
}

enum Answer {
    Take(Channels),
    Make,
    Again,
}

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Flags {
    /// The private probe channel, by name or id
    #[arg(long)]
    channel: Option<String>,
    /// The channel for the board and the pages, by name or id [default: the probe channel]
    #[arg(long, value_name = "CHANNEL")]
    alerts: Option<String>,
}

/// `known` are those of an earlier run, which stand unless a flag names others.
pub(super) async fn choose(
    dialogue: &Dialogue,
    (account, guild, bots): (&Account, GuildId, &[UserId]),
    flags: &Flags,
    known: Option<Channels>,
) -> Result<Channels> {
    let rest = &account.rest;
    let mut visible = look(rest, guild).await?;
    let flagged = |flag: &str, given: Option<&str>| {
        let picked = given.map(|given| pick(&visible, given).map(|channel| channel.value));
        picked.transpose().map_err(|why| {
            let help = "a private channel is listed only once the canary has been added to it";
            miette!(help = help, "--{flag}: {why}")
        })
    };
    let probes = flagged("channel", flags.channel.as_deref())?.or(known.map(|it| it.probes));
    let alerts = flagged("alerts", flags.alerts.as_deref())?.or(known.and_then(|it| it.alerts));
    let channels = match probes {
        Some(probes) => Channels { probes, alerts },
        None => {
            print(ADVICE)?;
            numbered(visible.iter().map(|channel| format!("#{}", channel.name)))?;
            if !dialogue.is_live {
                bail!("name the probe channel with --channel, and another with --alerts");
            }
            loop {
                let likely =
                    |hint| visible.iter().find(|it| it.name.contains(hint)).map(|it| &*it.name);
                let likely =
                    [likely("probe"), likely("alert")].into_iter().collect::<Option<Vec<_>>>();
                let read = |answer: &str| match answer.split_whitespace().collect::<Vec<_>>()[..] {
                    ["make"] => Ok(Answer::Make),
                    ["again"] => Ok(Answer::Again),
                    [one] => {
                        Ok(Answer::Take(Channels { probes: pick(&visible, one)?.value, alerts }))
                    }
                    [one, two] => {
                        let [probes, alerts] =
                            [pick(&visible, one)?.value, pick(&visible, two)?.value];
                        Ok(Answer::Take(Channels { probes, alerts: Some(alerts) }))
                    }
                    _ => Err("name two channels, with a space between them".to_owned()),
                };
                let question =
                    "The two channels, `make` to have them made, or `again` for a fresh list";
                let answer = dialogue.ask(
                    question,
                    &likely.map_or("make".into(), |it| it.join(" ")),
                    read,
                )?;
                let channels = match answer {
                    Answer::Take(channels) => Some(channels),
                    Answer::Make => Some(make(dialogue, account, guild, bots).await?),
                    Answer::Again => None,
                };
                visible = look(rest, guild).await?;
                match channels {
                    Some(channels) => break channels,
                    None => numbered(visible.iter().map(|channel| format!("#{}", channel.name)))?,
                }
            }
        }
    };
    let name = |id: ChannelId| {
        let channel = visible.iter().find(|channel| channel.value == id);
        channel.map_or_else(|| id.to_string(), |channel| format!("#{}", channel.name))
    };
    let alerts = name(channels.alerts.unwrap_or(channels.probes));
    print(format_args!("Probes go to {}, and alerts to {alerts}.", name(channels.probes)))?;
    Ok(channels)
}

async fn look(rest: &Rest, guild: GuildId) -> Result<Vec<Choice<ChannelId>>> {
    let channels = rest.channels(guild).await?.into_iter().filter(|channel| channel.is_text());
    Ok(channels.map(|channel| Choice::new(&channel.name, channel.id.0, channel.id)).collect())
}

/// The server's owner and its administrators see every channel anyway.
async fn make(
    dialogue: &Dialogue,
    account: &Account,
    guild: GuildId,
    bots: &[UserId],
) -> Result<Channels> {
    let Account { rest, canary, .. } = account;
    let in_probes = Vec::from_iter(bots.iter().chain([canary]).map(|id| (*id, TO_PROBE)));
    let try_first =
        async || match rest.make_private_channel(guild, "canary-probes", &in_probes).await {
            Err(error) if error.status() == Some(403) => Ok(None),
            made => made.map(Some),
        };
    let probes = match try_first().await? {
        Some(probes) => probes,
        None => {
            print(
                "For that it needs Manage Channels. Give it to its role, under Server Settings → Roles.",
            )?;
            dialogue.wait_for("the right to make channels", try_first).await?
        }
    };
    let alerts = rest.make_private_channel(guild, "canary-alerts", &[(*canary, TO_ALERT)]).await?;
    print("Made both. The canary needs Manage Channels no more, so take that away.")?;
    Ok(Channels { probes, alerts: Some(alerts) })
}
