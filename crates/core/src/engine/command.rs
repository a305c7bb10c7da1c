//! What people ask for: a probe, a restart, a new conversation, a pause, a page.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Core;
use crate::base::{BotName, RequestId, span};
use crate::bot::Pause;
use crate::canary::Canary;
use crate::edge::{
    Command, Control, Hold, LONGEST_PAUSE, OperatorAction, PageId, PauseEnd, Record, Reply,
    USUAL_PAUSE, Whom,
};
use crate::service::Service;

impl Core {
    pub(super) fn obey(&mut self, request: RequestId, by: &str, command: Command) {
        // A command that takes time has no reply yet.
        let reply = match command {
            Command::Probe { bot } => self.ask(&bot, by, "asked for a probe", |service, index, canary| {
                if service.bots()[index].settings().passive {
                    return Err(format!("{bot} is passive, so the canary sends it nothing. Mention it yourself."));
                }
                let is_failing = service.agent_state(&service.bots()[index]).error().is_some();
                service.bots_mut()[index].probe_for(request, is_failing, canary);
                Ok(())
            }),
            Command::Look { bot } => match self.fleet.find(|it| *it.name() == bot) {
                Some((service, _)) => return service.look_for(request, self.canary.now()),
                None => Some(Reply::Refused(unknown(&bot))),
            },
            Command::Restart { bot } => self.ask(&bot, by, "asked for a restart", |service, index, canary| {
                if service.settings().control == Control::None {
                    return Err(format!("{bot} has no [restart] section in its file, so the canary cannot restart it."));
                }
                service.restart_for(index, request, by, canary);
                Ok(())
            }),
            Command::NewConversation { bot, channel } => {
                self.ask(&bot, by, "asked for a new conversation", |service, index, canary| {
                    service.new_conversation(index, channel, request, by, canary)
                })
            }
            Command::Rollback { bot, from } => self.ask(&bot, by, "asked for a rollback", |service, index, canary| {
                service.roll_back_for(index, &from, (request, by), canary)
            }),
            Command::Pause { whom, end, reason } => Some(self.pause(by, &whom, end, reason).unwrap_or_else(Reply::Refused)),
            Command::Resume { whom } => Some(self.resume(by, &whom).unwrap_or_else(Reply::Refused)),
            Command::Take { pages, snooze } => Some(self.take(by, &pages, snooze)),
        };
        if let Some(reply) = reply {
            self.canary.reply(request, reply);
        }
    }

    /// Lets `begin` start something for one bot. Returns the refusal, if it cannot.
    fn ask(
        &mut self,
        name: &BotName,
        by: &str,
        what: &str,
        begin: impl FnOnce(&mut Service, usize, &mut Canary) -> Result<(), String>,
    ) -> Option<Reply> {
        let found = self.fleet.find(|bot| bot.name() == name).ok_or_else(|| unknown(name));
        let begun = found.and_then(|(service, index)| begin(service, index, &mut self.canary));
        if begun.is_ok() {
            self.record(by, Some(name), what);
        }
        begun.err().map(Reply::Refused)
    }

    /// Records what a person has done to `bot`, or to all.
    fn record(&mut self, by: &str, bot: Option<&BotName>, what: &str) {
        let (at, by, what) = (self.canary.clock().wall(), by.to_owned(), what.to_owned());
        self.canary.save(Record::OperatorAction(OperatorAction {
            at,
            by,
            bot: bot.cloned(),
            what,
        }));
    }

    fn take(&mut self, by: &str, pages: &[PageId], snooze: Option<Duration>) -> Reply {
        let taken = self.canary.take_pages(pages, by, snooze.map(|it| it.min(LONGEST_PAUSE)));
        let what = snooze
            .map_or("took the page".into(), |it| format!("snoozed the page for {}", span(it)));
        for bot in taken.iter().flat_map(|page| &page.bots).collect::<BTreeSet<_>>() {
            self.record(by, Some(bot), &what);
        }
        Reply::Taken(taken.len())
    }

    fn pause(
        &mut self,
        by: &str,
        whom: &Whom,
        end: PauseEnd,
        reason: Option<String>,
    ) -> Result<Reply, String> {
        self.require_known(whom)?;
        let clock = self.canary.clock();
        let until = match end {
            PauseEnd::Usual => clock.wall() + USUAL_PAUSE,
            PauseEnd::After(length) => clock.wall() + length,
            PauseEnd::At(time) => time,
        };
        let length = until.since(clock.wall());
        if length.is_zero() || length > LONGEST_PAUSE {
            let longest = span(LONGEST_PAUSE);
            return Err(format!(
                "A pause must end later than now, and lasts {longest} at the most."
            ));
        }
        let what = match &reason {
            Some(reason) => format!("paused for {}: {reason}", span(length)),
            None => format!("paused for {}", span(length)),
        };
        let (hold, pause) =
            (whom.hold(), Pause { from: clock.now, until, by: by.to_owned(), reason });
        let (mut bots, mut longer, mut shortened) = (Vec::new(), Vec::new(), Vec::new());
        for bot in self.fleet.bots_mut().filter(|bot| whom.includes(bot.name())) {
            if bot.begin_pause(&hold, pause.clone(), end != PauseEnd::Usual, clock) {
                shortened.push(bot.name().clone());
            }
            if bot.stored().pauses.end_of_all() > Some(until) {
                longer.push(bot.name().clone());
            }
            bots.push(bot.name().clone());
        }
        self.wake_services_of(&shortened);
        self.record_for(by, whom, &what);
        for names in [&mut bots, &mut longer, &mut shortened] {
            names.sort_unstable();
        }
        Ok(Reply::Paused { bots, until, length, longer, shortened })
    }

    fn resume(&mut self, by: &str, whom: &Whom) -> Result<Reply, String> {
        self.require_known(whom)?;
        let (clock, hold) = (self.canary.clock(), whom.hold());
        let (mut changed, mut bots, mut standing) = (Vec::new(), Vec::new(), Vec::new());
        for bot in self.fleet.bots_mut() {
            let is_named = whom.includes(bot.name());
            // A bot that has left a group since still has that group's pause.
            let has_ended = (is_named || hold != Hold::Name) && bot.end_pause(&hold, clock);
            if has_ended {
                changed.push(bot.name().clone());
            }
            match bot.stored().pauses.hold(bot.settings(), clock) {
                Some(other) if is_named || has_ended => standing.push((bot.name().clone(), other)),
                None if has_ended => bots.push(bot.name().clone()),
                _ => {}
            }
        }
        self.wake_services_of(&changed);
        self.record_for(by, whom, "resumed");
        bots.sort_unstable();
        standing.sort_by(|(a, _), (b, _)| a.cmp(b));
        Ok(Reply::Resumed { bots, standing })
    }

    /// A pause of `bots` has ended, or ends sooner. It held their whole services, so their siblings
    /// may have been waiting for its old end too.
    fn wake_services_of(&mut self, bots: &[BotName]) {
        for service in self.fleet.services_mut() {
            if service.bot_names().any(|name| bots.contains(name)) {
                for bot in service.bots_mut() {
                    bot.pause_was_cut(bots.contains(bot.name()), self.canary.clock());
                }
            }
        }
    }

    fn require_known(&self, whom: &Whom) -> Result<(), String> {
        match whom {
            Whom::Bot(name) if self.fleet.bots().all(|(_, bot)| bot.name() != name) => {
                Err(unknown(name))
            }
            _ => Ok(()),
        }
    }

    fn record_for(&mut self, by: &str, whom: &Whom, what: &str) {
        match whom {
            Whom::Bot(bot) => self.record(by, Some(bot), what),
            Whom::Several { bots, .. } => {
                bots.iter().for_each(|bot| self.record(by, Some(bot), what))
            }
            Whom::All => self.record(by, None, what),
        }
    }
}

fn unknown(name: &BotName) -> String {
    format!("No bot is named {name}. `status` lists them.")
}
