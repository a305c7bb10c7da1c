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
        let reason = "Its context is full, and a restart would reload the same conversation.";
        let last = case.cures_tried().last();
        let facts = last.map_or(reason.to_owned(), |it| format!("{reason} {}", it.sentence()));
        return Answer::page(
            reason,
            None,
            service.conversation_page(bot, bot.settings().channel, &facts),
        );
    }
    Answer::clear("No smaller cure is under way.")
}
