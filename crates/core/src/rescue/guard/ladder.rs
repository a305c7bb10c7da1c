//! A smaller cure is under way, or only a new conversation would help.

use super::{Answer, Case};
use crate::edge::Cure;

pub(super) fn ask(case: &Case<'_>) -> Answer {
    let (bot, service) = (case.bot, case.service);
    if let Some(attempt) = bot.rescue_attempt() {
        let until = attempt.due.map(|due| due + bot.settings().timeout);
        return Answer::wait(attempt.record.sentence(), until);
    }
    if let Some((_, attempt)) = service.rolling_back() {
        return Answer::wait(attempt.record.sentence(), None);
    }
    if service.is_draining() {
        return Answer::wait("Its gateway is restarting itself, once its work is done.", None);
    }
    if !matches!(case.cure, Some(Cure::Compact | Cure::Rollback)) && case.needs_a_new_conversation()
    {
        let reason = "A restart would load the same conversation again.";
        let evidence = bot.incident().map(|it| it.record.evidence().to_owned());
        let facts =
            [evidence, Some(reason.to_owned()), case.cures_tried().last().map(|it| it.sentence())];
        let facts = Vec::from_iter(facts.into_iter().flatten()).join(" ");
        let mut page = service.conversation_page(bot, bot.settings().channel, facts.trim());
        page.alert.title = format!("{} is failing: its context is full", bot.name());
        page.alert.quote = bot.quote().map(str::to_owned);
        return Answer::page(reason, None, page);
    }
    Answer::clear("No smaller cure is under way.")
}
