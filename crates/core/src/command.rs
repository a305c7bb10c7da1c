//! What people ask for: a probe, a restart, a new conversation, a page.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{
    BotName, Command, Control, Core, LONGEST_PAUSE, OperatorAction, PageId, Purpose, Record, Reply,
    RequestId, Trigger, Verdict, span,
};

impl Core {
    pub(crate) fn obey(&mut self, request: RequestId, by: &str, command: Command) {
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
            Command::Pause { whom, end, reason } => {
                let result = self.pause(by, &whom, end, reason);
                return self.cx.reply(request, result.unwrap_or_else(Reply::Refused));
            }
            Command::Resume { whom } => {
                let result = self.resume(by, &whom);
                return self.cx.reply(request, result.unwrap_or_else(Reply::Refused));
            }
            Command::Take { pages, snooze } => return self.take(request, by, &pages, snooze),
        };
        if let Err(reason) = result {
            return self.cx.reply(request, Reply::Refused(reason));
        }
        self.note_deed(by, bot, what);
    }

    pub(crate) fn note_deed(&mut self, by: &str, bot: Option<BotName>, what: String) {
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
}

pub(crate) fn unknown(name: &BotName) -> String {
    format!("No bot is named {name}. `status` lists them.")
}
