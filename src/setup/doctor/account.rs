//! The canary's own account: its token, its settings in the portal, and a real gateway session.

use snowflake::GuildId;
use tokio::sync::mpsc::Receiver;

use super::fault;
use crate::config::Config;
use crate::core::LinkEvent;
use crate::core::words::excerpt;
use crate::discord::model::Application;
use crate::discord::{self, Error, Fatal, IdentifyError, Identity, Incoming, Rest};
use crate::supervisor::Finding;

const REACH: &str = "Check `discord.api_url`, this machine's network, and discordstatus.com.";

/// The error is a fault that leaves nothing more to check in Discord.
pub(super) async fn examine(
    config: &Config,
    findings: &mut Vec<Finding>,
) -> Result<(Rest, Identity, Option<Receiver<Incoming>>), Finding> {
    let section = config.discord().map_err(fault)?;
    let token = config.token().map_err(fault)?;
    let rest = Rest::new(&section.api_url, &token).map_err(failed)?;
    let me = rest.me().await.map_err(failed)?;
    findings.push(Finding::Fine(format!("the token is {}'s", excerpt(&me.username, 40))));
    findings.extend(config.check_canary(me.id).err().map(fault));
    let application = rest.application().await.ok();
    findings.extend(application.iter().flat_map(portal));

    let identity = match discord::identify(&rest, section.channel).await {
        Ok(identity) => identity,
        Err(IdentifyError::Fatal(fatal)) => return Err(fault(fatal)),
        Err(IdentifyError::Passing(error)) => return Err(failed(error)),
    };
    // Without the intent, a session would be refused for a fault that is already listed.
    let mut events = None;
    if application.and_then(|application| application.reads_content()) != Some(false) {
        let fine = "the gateway lets the canary in, with the Message Content intent";
        let session = session(&rest, identity.guild, config).await;
        findings.push(session.as_ref().map_or_else(Clone::clone, |_| Finding::Fine(fine.into())));
        events = session.ok();
    }
    Ok((rest, identity, events))
}

pub(super) fn failed(error: Error) -> Finding {
    Fatal::from_rest(&error).map_or_else(|| Finding::fault(error.to_string(), REACH), fault)
}

fn portal(application: &Application) -> Vec<Finding> {
    let mut findings = Vec::new();
    if application.reads_content() == Some(false) {
        findings.push(fault(Fatal::Intent));
    }
    if application.interactions_endpoint_url.as_ref().is_some_and(|url| !url.is_empty()) {
        findings.push(Finding::fault(
            "commands and buttons go to an Interactions Endpoint URL, and never reach the canary",
            "In the developer portal open General Information, and clear that field.",
        ));
    }
    if application.bot_public {
        findings.push(Finding::advice(
            "anyone can add the canary to a server, though it ignores one without its bots",
            "In the developer portal set Install Link to None under Installation, then switch \
             off Public Bot under Bot.",
        ));
    }
    findings
}

async fn session(
    rest: &Rest,
    guild: GuildId,
    config: &Config,
) -> Result<Receiver<Incoming>, Finding> {
    if let Ok(gateway) = rest.gateway().await
        && let Some(starts) = gateway.session_start_limit.filter(|starts| starts.are_scarce())
    {
        return Err(Finding::fault(
            format!("only {} of the day's {} logins are left", starts.remaining, starts.total),
            "Find what keeps logging in with this token, such as a canary that is restarted over \
             and over. Discord resets the token when none is left.",
        ));
    }
    let mut gateway = discord::listen(rest.clone(), guild, config.ready_timeout());
    // The first try may be refused only because another came less than 5 s before it.
    let mut is_last_try = false;
    let reason = loop {
        match gateway.recv().await {
            Some(Incoming::Link(LinkEvent::Ready { .. })) => return Ok(gateway),
            Some(Incoming::Link(LinkEvent::Lost { reason })) if is_last_try => {
                break reason;
            }
            Some(Incoming::Link(LinkEvent::Lost { .. })) => is_last_try = true,
            Some(Incoming::Fatal(fatal)) => return Err(fault(fatal)),
            Some(_) => {}
            None => break "the gateway connection ended".to_owned(),
        }
    };
    let cure = format!("{REACH}\nA proxy or a firewall must let WebSockets through.");
    Err(Finding::fault(reason, cure))
}
