//! How far the canary can trust its own eyes: which of its links are up.

use std::time::Duration;

use super::Canary;
use crate::base::words::capital;
use crate::base::{Instant, LinkName, Time, UserId, span};
use crate::edge::{Alert, AlertKind, Blind, BotSettings, LinkSettings, Record, Settings, Step};
use crate::page::{Page, Topic, Trouble};

/// The longest gap in the canary's attention that spoils no probe.
const BLINK: Duration = Duration::from_secs(5);
/// After this many times `ready_timeout` without a link, people are told by another route.
const BLIND_AFTER: u32 = 4;

impl BotSettings {
    /// The longest resume, or delay of a timer, after which a miss by this bot still counts.
    pub(crate) fn tolerance(&self) -> Duration {
        BLINK.min(self.timeout / 2)
    }
}

#[derive(Debug)]
pub(crate) struct Link {
    name: LinkName,
    /// Our own account there, from the first session on.
    account: Option<UserId>,
    loss: Option<Loss>,
    /// When any watched bot last wrote there.
    bot_heard_at: Option<Instant>,
}

/// A stretch without a link, which has not ended.
#[derive(Debug)]
pub(crate) struct Loss {
    pub link: LinkName,
    pub since: Instant,
    /// The same by the wall clock, which goes on while the machine sleeps.
    pub from: Time,
    pub reason: String,
    /// Whether only a person can end it. The reason then says how.
    is_refusal: bool,
}

impl Loss {
    pub fn clause(&self) -> String {
        format!("the canary had lost {}: {}", self.link, self.reason)
    }
}

impl Canary {
    pub(super) fn configure_links(&mut self, settings: &Settings) {
        self.links.retain(|link| settings.links.iter().any(|it| it.name == link.name));
        for LinkSettings { name, .. } in settings.links.iter().map(|link| &**link) {
            if self.link(name).is_none() {
                self.links.push(Link {
                    name: name.clone(),
                    account: None,
                    loss: None,
                    bot_heard_at: None,
                });
                self.lose(name, "the canary has just started".to_owned());
            }
        }
    }

    fn link(&self, name: &LinkName) -> Option<&Link> {
        self.links.iter().find(|link| link.name == *name)
    }

    fn link_mut(&mut self, name: &LinkName) -> Option<&mut Link> {
        self.links.iter_mut().find(|link| link.name == *name)
    }

    pub fn has_link(&self, name: &LinkName) -> bool {
        self.link(name).is_some()
    }

    /// The canary's own account on `link`, once it has had a session there.
    pub fn account(&self, link: &LinkName) -> Option<UserId> {
        self.link(link)?.account
    }

    pub fn has_had_a_session(&self) -> bool {
        self.links.iter().any(|link| link.account.is_some())
    }

    /// Set while the canary cannot hear `bot`.
    pub fn loss(&self, bot: &BotSettings) -> Option<&Loss> {
        self.link(&bot.link.name)?.loss.as_ref()
    }

    pub fn losses(&self) -> impl Iterator<Item = &Loss> {
        self.links.iter().filter_map(|link| link.loss.as_ref())
    }

    pub fn is_wholly_blind(&self) -> bool {
        self.losses().count() == self.links.len()
    }

    pub fn lose(&mut self, name: &LinkName, reason: String) {
        let clock = self.clock();
        let Some(link) = self.link_mut(name) else { return };
        let (since, from) =
            link.loss.take().map_or((clock.now, clock.wall()), |it| (it.since, it.from));
        link.loss = Some(Loss { link: name.clone(), since, from, reason, is_refusal: false });
    }

    pub fn lose_to_refusal(&mut self, name: &LinkName, reason: String) {
        self.lose(name, reason);
        if let Some(Link { loss: Some(loss), .. }) = self.link_mut(name) {
            loss.is_refusal = true;
        }
    }

    pub fn hear_a_bot(&mut self, name: &LinkName) {
        let now = self.now();
        if let Some(link) = self.link_mut(name) {
            link.bot_heard_at = Some(now);
        }
    }

    pub fn has_heard_a_bot(&self, name: &LinkName, since: Instant) -> bool {
        self.link(name).is_some_and(|link| link.bot_heard_at >= Some(since))
    }

    pub fn has_paged_for_the_fleet(&self) -> bool {
        self.pages.covers(&Trouble::Fleet)
    }

    /// Returns whether it is the first. Any other follows a loss, whether we were told of it or not.
    pub fn begin_session(&mut self, name: &LinkName, account: UserId) -> bool {
        let Some(link) = self.link_mut(name) else { return false };
        let is_first = link.account.replace(account).is_none();
        if !is_first && link.loss.is_none() {
            self.lose(name, "a new session began".to_owned());
        }
        is_first
    }

    /// The link is back. Returns the loss that has ended, once that is on record.
    pub fn regain(&mut self, name: &LinkName) -> Option<Loss> {
        let loss = self.link_mut(name)?.loss.take()?;
        let trouble = Trouble::Blind(name.clone());
        if self.pages.covers(&trouble) {
            self.end_trouble(&trouble);
            let text = format!(
                "It was without {name} for {}, and restarted nothing there in that time. Each bot \
                 is probed anew.",
                span(self.clock().wall().since(self.away_since.unwrap_or(loss.from))),
            );
            self.notice(Alert::new(AlertKind::Sighted, "The canary can see again", text));
        }
        match self.away_since.take() {
            Some(since) => self.record_blindness(None, since, "the canary was not running"),
            None => self.record_blindness(Some(name), loss.from, &loss.clause()),
        }
        Some(loss)
    }

    /// Records that the canary could not see `link`, or any link, from `from` until now.
    pub fn record_blindness(&mut self, link: Option<&LinkName>, from: Time, reason: &str) {
        let to = self.clock().wall();
        if to.since(from) > BLINK.min(self.ready_timeout) && self.draws_conclusions() {
            let link = if self.links.len() > 1 { link.cloned() } else { None };
            self.save(Record::Blind(Blind { from, to, link, reason: reason.to_owned() }));
        }
    }

    /// Pages for each link that has been lost for too long.
    pub fn watch_links(&mut self) {
        let limit = self.ready_timeout.saturating_mul(BLIND_AFTER);
        for index in 0..self.links.len() {
            let Some(loss) = &self.links[index].loss else { continue };
            let (link, due, reason) = (loss.link.clone(), loss.since + limit, loss.reason.clone());
            let is_refusal = loss.is_refusal;
            if self.reached(due) {
                let text = format!("It has been without {link} for {}.", span(limit));
                let (advice, quote) = if is_refusal {
                    (format!("{}.", capital(reason.trim_end_matches('.'))), None)
                } else {
                    let advice = "itself is up, check the network of the canary's machine.";
                    (format!("If {link} {advice}"), Some(reason.as_str()))
                };
                let place =
                    if self.links.len() > 1 { format!(" on {link}") } else { String::new() };
                let title = format!("The canary is blind{place}");
                let alert = Alert::new(AlertKind::Blind, title, text).needing(
                    "keeps trying to connect. Until then no bot there is watched or restarted.",
                    Step::Elsewhere.told(advice),
                );
                let page = Page::new(alert.quoting(quote), Topic::Link(link.clone()));
                self.page(Trouble::Blind(link), page);
            }
        }
    }

    pub(super) fn save_blindness(&mut self) {
        let lost = self.losses().map(|loss| loss.from.min(self.clock().wall())).max();
        let since = self.away_since.or(if self.is_wholly_blind() { lost } else { None });
        if (self.draws_conclusions() || self.away_since.is_some()) && *self.unwatched != since {
            *self.unwatched = since;
        }
        self.actions.extend(self.unwatched.change());
    }
}
