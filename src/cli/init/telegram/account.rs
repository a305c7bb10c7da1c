//! The canary's account on Telegram, and the proof that its token is no agent's.

use miette::{Result, bail};
use url::Url;

use super::dialogue::Dialogue;
use crate::cli::init::bots::Wishes;
use crate::cli::init::home::ask_for_token;
use crate::cli::output::print;
use crate::cli::progress;
use crate::config::{Config, parse_username};
use crate::secret::Secret;
use crate::setup::fleet::Survey;
use crate::setup::init::TELEGRAM;
use crate::setup::telegram::inbox::{self, Sighting};
use crate::setup::telegram::{SWITCH_MODE_ON, delivery, has_foreign_menu};
use crate::supervisor::Supervisors;
use crate::telegram::{self, Api, Error, Identity};

const BOTFATHER: &str = "\
The canary needs a bot of its own. Never give it an agent's token: it would take that agent's messages.
  1. Open https://t.me/BotFather, send /newbot, and choose a name and a username.
  2. In the new bot's settings there, switch on Bot-to-Bot Communication Mode.
  3. Copy the token that BotFather has sent you.";
const OWN_BOT: &str = "give the canary a bot of its own: send /newbot to @BotFather";

pub(super) struct Account {
    pub api: Api,
    pub token: Secret,
    pub me: Identity,
    /// A canary of ours polls with it, so we must not.
    pub is_in_use: bool,
}

impl Account {
    /// Tries the token that is at hand, and then asks for one until Telegram takes it.
    pub async fn log_in(
        dialogue: &Dialogue,
        api_url: &Url,
        mut at_hand: Option<Secret>,
        old: Option<&Config>,
    ) -> Result<Self> {
        let known = old.filter(|old| old.telegram.is_some());
        match at_hand {
            None => print(BOTFATHER)?,
            Some(_) if known.is_none() => {
                print(format_args!("If you have not yet: {SWITCH_MODE_ON}"))?
            }
            Some(_) => {}
        }
        loop {
            let token = at_hand.take().map_or_else(|| ask_for_token(dialogue, &TELEGRAM), Ok)?;
            let api = Api::new(api_url, &token)?;
            match progress::show("Asking Telegram", telegram::identify(&api)).await {
                Ok(me) => {
                    print(format_args!("The token is @{}'s.", me.username))?;
                    return Ok(Self {
                        api,
                        token,
                        me,
                        is_in_use: known.is_some_and(inbox::may_be_running),
                    });
                }
                Err(error) if !error.is_about_the_token() => return Err(error.into()),
                Err(_) if dialogue.is_live => {
                    print(
                        "Telegram refused the token. Send /token to @BotFather to see it again.",
                    )?;
                }
                Err(_) => {
                    bail!(
                        help = "send /token to @BotFather to see it again",
                        "Telegram refused the token"
                    )
                }
            }
        }
    }

    /// Refuses a token that shows any sign of being another program's.
    pub async fn require_own(
        &self,
        dialogue: &Dialogue,
        wishes: &Wishes<'_>,
        old: Option<&Config>,
    ) -> Result<()> {
        let (name, ours) = (&self.me.username, telegram::user(&self.me.username));
        let wanted = wishes.named().filter_map(|it| parse_username(it).ok());
        let watched = old.iter().flat_map(|it| &it.bots).map(|bot| bot.user);
        if wanted.map(|it| telegram::user(&it)).chain(watched).any(|bot| bot == ours) {
            bail!(help = OWN_BOT, "@{name} is a bot that the canary is to watch");
        }
        if delivery(&self.api).await?.has_webhook() {
            bail!(help = OWN_BOT, "@{name} has a webhook, so another program gets its messages");
        }
        let supervisors = Supervisors::new(old.iter().flat_map(|it| it.secret_variables()));
        let survey =
            progress::show("Looking at what runs here", Survey::take(&supervisors, &[])).await;
        if let Some(agent) = survey.agent_with(self.me.id) {
            bail!(help = OWN_BOT, "the agent in {agent} has the token of @{name}");
        }
        if has_foreign_menu(&self.api).await? {
            let what =
                format!("@{name} has another program's menu of commands, so it may be an agent's");
            let question = format!("{what}. Is nothing else using it?");
            if !(dialogue.is_live && dialogue.confirm(&question, "no")?) {
                let help = format!("{OWN_BOT}. If nothing uses this one, say so in a terminal");
                bail!(help = help, "{what}");
            }
        }
        Ok(())
    }

    pub async fn peek(&self) -> Result<Vec<Sighting>, Error> {
        if self.is_in_use { Ok(Vec::new()) } else { inbox::peek(&self.api).await }
    }
}
