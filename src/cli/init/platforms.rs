//! Which platforms this run sets up.

use miette::Result;

use super::dialogue::Dialogue;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub(super) enum Platforms {
    #[default]
    Discord,
    Telegram,
    Both,
}

impl Platforms {
    pub fn of(discord: bool, telegram: bool) -> Option<Self> {
        match (discord, telegram) {
            (true, true) => Some(Self::Both),
            (true, false) => Some(Self::Discord),
            (false, true) => Some(Self::Telegram),
            (false, false) => None,
        }
    }

    /// `usual` is the answer to suggest, and the choice where nobody can be asked.
    pub fn ask(dialogue: &Dialogue, usual: Self) -> Result<Self> {
        if !dialogue.is_live {
            return Ok(usual);
        }
        let names =
            [("discord", Self::Discord), ("telegram", Self::Telegram), ("both", Self::Both)];
        let default = names.iter().find(|(_, it)| *it == usual).map_or("", |(name, _)| name);
        dialogue.ask("Where are your bots: discord, telegram or both", default, |answer| {
            let named = names.iter().find(|(name, _)| name.starts_with(&answer.to_lowercase()));
            named.map(|(_, it)| *it).ok_or_else(|| "say discord, telegram or both".to_owned())
        })
    }

    pub fn has_discord(self) -> bool {
        self != Self::Telegram
    }

    pub fn has_telegram(self) -> bool {
        self != Self::Discord
    }
}
