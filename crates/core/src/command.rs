//! What people ask for: a probe, a restart, a new conversation, a pause, a page.

use std::collections::BTreeSet;
use std::time::Duration;

use super::bot::{Bot, Scope};
use super::{
    BotName, Command, Control, Core, DAY, GuardName, OperatorAction, PageId, Phase, Purpose,
    Record, Reply, RequestId, Trigger, Verdict, span,
};

/// A pause hides outages, so none is for ever.
const LONGEST_PAUSE: Duration = DAY.saturating_mul(90);

impl Core {
    pub(crate) fn obey(&mut self, request: RequestId, by: &str, command: Command) {
        let sees_to_it = !matches!(command, Command::Probe { .. } | Command::Resume { .. });
        let (bot, what, result) = match command {
            Command::Probe { bot } => {
                (Some(bot.clone()), "asked for a probe".to_owned(), self.probe(request, &bot))
            }
            Command::Restart { bot } => (
                Some(bot.clone()),
                "asked for a restart".to_owned(),
                self.restart(request, by, &bot),
            ),
            Command::NewConversation { bot, channel } => {
                let found = self.fleet.find(|it| *it.name() == bot).ok_or_else(|| unknown(&bot));
                let result = found.and_then(|(service, index)| {
                    service.new_conversation(index, channel, (request, by), &mut self.cx)
                });
                (Some(bot), "asked for a new conversation".to_owned(), result)
            }
            Command::Pause { bot, length } => {
                let result = self.pause(request, by, bot.as_ref(), length);
                (bot, format!("paused for {}", span(length)), result)
            }
            Command::Resume { bot } => {
                let result = self.resume(request, bot.as_ref());
                (bot, "resumed".to_owned(), result)
            }
            Command::Take { pages, snooze } => return self.take(request, by, &pages, snooze),
        };
        if let Err(reason) = result {
            return self.cx.reply(request, Reply::Refused(reason));
        }
        bot.iter().filter(|_| sees_to_it).for_each(|bot| self.cx.take_those_of(bot, by));
        self.note_deed(by, bot, what);
    }

    fn note_deed(&mut self, by: &str, bot: Option<BotName>, what: String) {
        let deed = OperatorAction { at: self.cx.now, by: by.to_owned(), bot, what };
        self.cx.save(Record::OperatorAction(deed));
    }

    fn take(&mut self, request: RequestId, by: &str, pages: &[PageId], snooze: Option<Duration>) {
        let taken = self.cx.take(pages, by, snooze.map(|it| it.min(LONGEST_PAUSE)));
        let what = snooze
            .map_or("took the page".into(), |it| format!("snoozed the page for {}", span(it)));
        for bot in taken.iter().flat_map(|page| &page.bots).collect::<BTreeSet<_>>() {
            self.note_deed(by, Some(bot.clone()), what.clone());
        }
        self.cx.reply(request, Reply::Taken(taken.len()));
    }

    fn probe(&mut self, request: RequestId, name: &BotName) -> Result<(), String> {
        let bot = self.fleet.bot_mut(|bot| bot.name() == name).ok_or_else(|| unknown(name))?;
        if bot.settings.passive {
            return Err(format!(
                "{name} is passive, so the canary sends it nothing. Mention it yourself."
            ));
        }
        // A probe that is open already serves as well, and a second might abort it.
        if bot.open.is_none() && bot.requests.is_empty() {
            bot.plan.extra = Some((self.cx.now, Purpose::Manual));
        }
        bot.requests.push(request);
        Ok(())
    }

    fn restart(&mut self, request: RequestId, by: &str, name: &BotName) -> Result<(), String> {
        let (service, index) =
            self.fleet.find(|bot| bot.name() == name).ok_or_else(|| unknown(name))?;
        if service.settings.control == Control::None {
            return Err(format!(
                "{name} has no [restart] section in its file, so the canary cannot restart it."
            ));
        }
        // One that is running is joined. One in its grace is not: the person knows better.
        if !service.is_restarting() {
            let detail = format!("{by} restarted it again before it had answered");
            service.end_restart(Verdict::Unverified, Some(detail), &mut self.cx);
            service.restart(index, Trigger::Person, format!("{by} asked for it."), &mut self.cx);
        }
        service.memory.restart.iter_mut().for_each(|restart| restart.join(request));
        Ok(())
    }

    fn pause(
        &mut self,
        request: RequestId,
        by: &str,
        name: Option<&BotName>,
        length: Duration,
    ) -> Result<(), String> {
        if length.is_zero() || length > LONGEST_PAUSE {
            return Err(format!(
                "A pause must have a length, of {} at the most.",
                span(LONGEST_PAUSE)
            ));
        }
        let (now, until) = (self.cx.now, self.cx.now + length);
        let bots = self.change_bots(name, |bot| {
            bot.begin_pause(scope(name), by, now, until);
            true
        })?;
        let longer = self.change_bots(name, |bot| bot.memory.pauses.end_of_all() > Some(until))?;
        self.cx.reply(request, Reply::Paused { bots, until, longer });
        Ok(())
    }

    fn resume(&mut self, request: RequestId, name: Option<&BotName>) -> Result<(), String> {
        let now = self.cx.now;
        let mut bots = self.change_bots(name, |bot| bot.memory.pauses.end(scope(name), now))?;
        let standing = self.change_bots(name, |bot| bot.memory.pauses.end_of_all() > Some(now))?;
        bots.retain(|bot| !standing.contains(bot));
        // A pause holds the whole service, so its other bots may have been waiting too.
        for service in self
            .fleet
            .services
            .iter_mut()
            .filter(|it| it.bot_names().any(|name| bots.contains(name)))
        {
            for bot in &mut service.bots {
                let held =
                    bot.incident_mut().filter(|incident| incident.is_held_by(GuardName::Paused));
                if let Some(incident) = held {
                    incident.enter(
                        Phase::Watching,
                        "The pause was ended. The next miss decides.",
                        None,
                    );
                    bot.await_new_miss(now);
                } else if bots.contains(bot.name()) {
                    bot.plan.add(now, Purpose::Recheck);
                }
            }
        }
        self.cx.reply(request, Reply::Resumed { bots, standing });
        Ok(())
    }

    /// Applies `change` to the named bot, or to all, and names those for which it returns true.
    fn change_bots(
        &mut self,
        name: Option<&BotName>,
        mut change: impl FnMut(&mut Bot) -> bool,
    ) -> Result<Vec<BotName>, String> {
        if let Some(name) =
            name.filter(|name| !self.fleet.bots().any(|(_, bot)| bot.name() == *name))
        {
            return Err(unknown(name));
        }
        let bots = self.fleet.services.iter_mut().flat_map(|service| &mut service.touch().bots);
        let named = bots.filter(|bot| name.is_none_or(|name| bot.name() == name));
        let mut changed: Vec<_> =
            named.filter_map(|bot| change(bot).then(|| bot.name().clone())).collect();
        changed.sort_unstable();
        Ok(changed)
    }
}

fn scope(name: Option<&BotName>) -> Scope {
    name.map_or(Scope::All, |_| Scope::Named)
}

fn unknown(name: &BotName) -> String {
    format!("No bot is named {name}. `status` lists them.")
}
