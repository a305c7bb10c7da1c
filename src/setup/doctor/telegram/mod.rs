//! The canary on Telegram: its token, who else uses that, and the bot-to-bot mode.

mod chats;

use std::sync::Arc;

use serde_json::{Value, json};

pub(crate) use self::chats::examine_chats;
use super::{Section, fault};
use crate::config::{Config, Telegram};
use crate::control::Client;
use crate::core::words::list;
use crate::core::{BotSettings, Condition, Outcome, ProbeRecord};
use crate::setup::fleet::Survey;
use crate::setup::telegram::{SWITCH_MODE_ON, delivery, has_foreign_menu, inbox};
use crate::store::{self, Reader};
use crate::supervisor::{Finding, Supervisors};
use crate::telegram::{self, Api, Error, Identity, Priority, Sent, number};

const OWN_BOT: &str = "Give the canary a bot of its own: send /newbot to @BotFather.";
const STOP_THE_OTHER: &str = "A token has one poller at a time, so each takes the other's messages. \
    Stop the other, such as a canary on another machine. If you cannot find it, send /revoke to \
    @BotFather, and give the canary the new token.";
/// How many seconds another poller has to show itself.
const LONGEST_LISTEN: u64 = 5;
/// Void probes say nothing of a bot, so a few more than the last are looked at.
const PROBES_READ: u16 = 20;

pub(super) async fn examine(
    config: &Config,
    bots: &[Arc<BotSettings>],
    may_post: bool,
) -> Vec<Section> {
    let Some(section) = &config.telegram else { return Vec::new() };
    let bots = Vec::from_iter(bots.iter().filter(|bot| telegram::is_on(bot)).cloned());
    let (api, me) = match log_in(config, section).await {
        Ok(account) => account,
        Err(fault) => return vec![Section { title: "Telegram", findings: vec![fault] }],
    };
    let mut findings = vec![Finding::Fine(format!("the token is @{}'s", me.username))];
    findings.push(sole_use(config, section, (&api, &me), &bots).await.unwrap_or_else(failed));
    findings.extend(mode(config, &bots));
    if may_post {
        findings.push(post(&api, section).await);
    }
    let chats = examine_chats((&api, &me), section, &bots).await;
    vec![Section { title: "Telegram", findings }, Section { title: "Groups", findings: chats }]
}

async fn log_in(config: &Config, section: &Telegram) -> Result<(Api, Identity), Finding> {
    let token = config.telegram_token().map_err(fault)?;
    let api = Api::new(&section.api_url, &token).map_err(failed)?;
    let me = telegram::identify(&api).await.map_err(failed)?;
    Ok((api, me))
}

fn failed(error: Error) -> Finding {
    if error.is_about_the_token() {
        let cure = "Send /token to @BotFather, and copy the canary's token anew.";
        return Finding::fault("Telegram refuses the token", cure);
    }
    Finding::fault(error.to_string(), "Check `telegram.api_url`, and this machine's network.")
}

/// Whether the canary has its token's updates to itself. It polls last, if nothing speaks against it.
async fn sole_use(
    config: &Config,
    section: &Telegram,
    (api, me): (&Api, &Identity),
    bots: &[Arc<BotSettings>],
) -> Result<Finding, Error> {
    if let Some(bot) = bots.iter().find(|bot| bot.user == telegram::user(&me.username)) {
        let what = format!("the token is that of {}, which the canary is to watch", bot.name);
        return Ok(Finding::fault(what, OWN_BOT));
    }
    if delivery(api).await?.has_webhook() {
        return Ok(Finding::fault(
            "the token has a webhook, which gets all that the canary should hear",
            format!(
                "If another program uses this bot, leave it that. {OWN_BOT}\nIf none does, remove \
                 the webhook: curl \"{}/bot$TELEGRAM_TOKEN/deleteWebhook\"",
                section.api_url.as_str().trim_end_matches('/')
            ),
        ));
    }
    if inbox::may_be_running(config) {
        return Ok(as_the_canary_says(config).await);
    }
    if has_foreign_menu(api).await? {
        return Ok(Finding::advice(
            "the bot has another program's menu of commands, so this may be an agent's token",
            format!("A canary with an agent's token would take that agent's messages. {OWN_BOT}"),
        ));
    }
    let survey = Survey::take(&Supervisors::new(config.secret_variables()), &[]).await;
    if let Some(agent) = survey.agent_with(me.id) {
        return Ok(Finding::fault(format!("the agent in {agent} has the same token"), OWN_BOT));
    }
    let seconds = section.ready_timeout.as_secs().clamp(1, LONGEST_LISTEN);
    Ok(match inbox::has_rival(api, seconds).await? {
        true if inbox::may_be_running(config) => as_the_canary_says(config).await,
        true => Finding::fault("another program polls with the canary's token", STOP_THE_OTHER),
        false => Finding::Fine("the token has no webhook, and no other poller was seen".into()),
    })
}

async fn as_the_canary_says(config: &Config) -> Finding {
    let overview = async { Client::connect(&config.state).await?.status().await }.await;
    let loss = |it: Condition| it.blind.filter(|_| it.lost.contains(&telegram::LINK.name));
    match overview.map(|it| loss(it.condition)) {
        Ok(None) => Finding::Fine("the canary that is running polls undisturbed".into()),
        Ok(Some((_, why))) => {
            let is_rival = why.contains("another program");
            let cure = if is_rival { STOP_THE_OTHER } else { "Its log says more." };
            Finding::fault(format!("the canary that is running hears nothing: {why}"), cure)
        }
        Err(_) => Finding::advice(
            "a canary may be running that cannot be asked, so no second poller was looked for",
            "Run doctor as the user that the canary runs as, with its config.",
        ),
    }
}

/// No call tells whether the mode is on. Without it, no bot hears the canary or is heard by it.
fn mode(config: &Config, bots: &[Arc<BotSettings>]) -> Option<Finding> {
    let reader = Reader::open(&config.state).ok()?;
    let latest = |bot: &Arc<BotSettings>| {
        let probes = reader.latest_probes(&bot.name, &store::ever(), PROBES_READ).ok()?;
        probes.into_iter().filter(|it| it.outcome != Outcome::Void).max_by_key(|it| it.sent_at)
    };
    let latest = Vec::from_iter(bots.iter().filter_map(latest));
    let is_unheard = |it: &ProbeRecord| matches!(it.outcome, Outcome::Deaf | Outcome::Silent);
    if latest.is_empty() {
        let what = "no probe has yet shown whether the bot-to-bot mode is on";
        return Some(Finding::advice(what, SWITCH_MODE_ON));
    } else if !latest.iter().all(is_unheard) {
        return Some(Finding::Fine("the bot-to-bot mode is on, since bots answer".into()));
    }
    let names = list(latest.iter().map(|probe| &probe.bot), 5);
    Some(if bots.iter().any(|bot| bot.account.is_some()) {
        let what = format!("nothing is heard from {names} now, as if the bot-to-bot mode were off");
        Finding::advice(what, format!("See whether it has been switched off. {SWITCH_MODE_ON}"))
    } else {
        let what = format!("no word of {names} has ever arrived: the bot-to-bot mode seems off");
        Finding::fault(
            what,
            format!(
                "{SWITCH_MODE_ON}\nIf it is on, admit the canary to each bot, and have each say something in its probe group."
            ),
        )
    })
}

async fn post(api: &Api, section: &Telegram) -> Finding {
    let chat = number(section.chat);
    let attempt = async {
        let text = "botcanary doctor was here.";
        let params = json!({"chat_id": chat, "text": text, "disable_notification": true});
        let sent: Sent = api.call("sendMessage", &params, Priority::Urgent).await?;
        let params = json!({"chat_id": chat, "message_id": sent.message_id});
        api.call::<Value>("deleteMessage", &params, Priority::Urgent).await
    };
    match attempt.await {
        Ok(_) => Finding::Fine("the canary has posted in the probe group, and deleted that".into()),
        Err(error) => Finding::fault(
            format!("the canary could not post in the probe group, and delete that: {error}"),
            "Make it an admin there.",
        ),
    }
}
