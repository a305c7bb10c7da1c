//! The choice of the probe channel and the alert channel.

use miette::{Result, bail, miette};

use super::dialogue::{Choice, Dialogue, numbered, pick};
use crate::cli::output::print;
use crate::core::{ChannelId, GuildId};
use crate::discord::Rest;

const ADVICE: &str = "\
Make two private channels: one for probes, with the canary and your bots in it, and one for
alerts, with the canary and you. The canary can see these so far:";

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Channels {
    pub probes: ChannelId,
    pub alerts: Option<ChannelId>,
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
    (rest, guild): (&Rest, GuildId),
    flags: &Flags,
    known: Option<Channels>,
) -> Result<Channels> {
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
            let probes = loop {
                numbered(visible.iter().map(|channel| format!("#{}", channel.name)))?;
                if !dialogue.is_live {
                    bail!("name the probe channel with --channel, and another with --alerts");
                }
                let question = "The probe channel, or `again` for a fresh list";
                match ask(dialogue, question, &visible, "probe", "again")? {
                    Some(channel) => break channel,
                    None => visible = look(rest, guild).await?,
                }
            };
            let ask = || ask(dialogue, "The alert channel, or `same`", &visible, "alert", "same");
            Channels { probes, alerts: if alerts.is_some() { alerts } else { ask()? } }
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

/// It offers the first channel with `hint` in its name. The answer `escape` gives `None`.
fn ask(
    dialogue: &Dialogue,
    question: &str,
    channels: &[Choice<ChannelId>],
    hint: &str,
    escape: &str,
) -> Result<Option<ChannelId>> {
    let likely = channels.iter().map(|channel| &*channel.name).find(|name| name.contains(hint));
    dialogue.ask(question, likely.unwrap_or(escape), |answer| {
        (answer != escape).then(|| Ok(pick(channels, answer)?.value)).transpose()
    })
}
