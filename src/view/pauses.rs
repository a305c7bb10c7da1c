//! What a person is told of the pauses that a command has met, in the same words everywhere.

use crate::core::words::list;
use crate::core::{BotName, Hold};

/// How chat or the terminal writes what it must spell in its own way.
pub struct Spelling {
    pub name: fn(&BotName) -> String,
    /// The command that resumes a bot, a group, a pattern or `all`.
    pub resume: fn(&str) -> String,
}

impl Spelling {
    fn names<'a>(&self, bots: impl IntoIterator<Item = &'a BotName>) -> String {
        list(bots.into_iter().map(self.name), 5)
    }

    /// The sentences that follow the one about the new pause.
    pub fn other_pauses(&self, longer: &[BotName], shortened: &[BotName]) -> Vec<String> {
        let mut sentences = Vec::new();
        if !shortened.is_empty() {
            sentences.push(format!("That shortens the pause of {}.", self.names(shortened)));
        }
        if !longer.is_empty() {
            sentences.push(format!("A longer pause stands for {}.", self.names(longer)));
        }
        sentences
    }

    /// The sentences about a resume.
    pub fn resumed(&self, bots: &[BotName], standing: &[(BotName, Hold)]) -> Vec<String> {
        let mut sentences = Vec::new();
        if !bots.is_empty() {
            sentences.push(format!("Resumed {}.", self.names(bots)));
        }
        if let Some((first, hold)) = standing.first() {
            let names = self.names(standing.iter().map(|(bot, _)| bot));
            sentences.push(format!("Still paused: {names}. {}", self.way_out(first, hold)));
        }
        if sentences.is_empty() {
            sentences.push("Nothing was paused.".to_owned());
        }
        sentences
    }

    fn way_out(&self, bot: &BotName, hold: &Hold) -> String {
        let (name, resume) = ((self.name)(bot), self.resume);
        match hold {
            Hold::Name => format!("A pause by name is ended by name: {}.", resume(bot.as_str())),
            Hold::Several(word) => {
                format!("{name} was paused with other bots, and {} ends that.", resume(word))
            }
            Hold::All => format!("The pause of all holds {name}, and {} ends it.", resume("all")),
            Hold::Maintenance => format!("{name} is in a `maintenance` window."),
        }
    }
}
