//! A button's id in the 64 bytes that Telegram has for it.

use crate::chat::button::{self, Button};
use crate::chat::request::Options;

const MOST: usize = 64;

/// Buttons in old messages hold these, so none may ever change.
const SHORT: [(&str, &str); 5] =
    [("new-conversation", "nc"), ("key", "k"), ("channel", "c"), ("during", "d"), ("bot", "b")];

/// `None` if it has no room.
pub fn write(button: &Button) -> Option<String> {
    let short =
        |word: &str| SHORT.iter().find(|it| it.0 == word).map_or(word, |it| it.1).to_owned();
    let options = button.options.iter().map(|(name, value)| (short(name), value.clone())).collect();
    let id = Button { command: short(&button.command), options, ..button.clone() }.id();
    (id.len() <= MOST).then_some(id)
}

/// The command and its options. An app can send any, so they are authorised like a typed command.
pub fn read(data: &str) -> (String, Options) {
    let long = |word: String| SHORT.iter().find(|it| it.1 == word).map_or(word, |it| it.0.into());
    let (command, options) = button::read(data);
    (long(command), options.into_iter().map(|(name, value)| (long(name), value)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chat::button::{During, Whom};
    use crate::core::{BotName, ChannelId, IncidentId};

    #[test]
    fn the_longest_buttons_fit_and_read_back() {
        let (bot, page) = (BotName::from("𝔞".repeat(64).as_str()), 9_999_999_999_999);
        let pattern = Whom::word(&"*".repeat(40));
        let buttons = [
            button::new_conversation(&bot, ChannelId(u64::MAX >> 1), Some(During::Page(page))),
            button::restart("Restart", &bot, Some(During::Page(page))),
            button::logs(&bot, Some(IncidentId(u64::MAX))),
            button::snooze(page, page),
            button::yes("Yes", "new-conversation", u64::MAX),
            button::new("30d", "history", &[pattern.option(), ("range", "30d")]),
        ];
        for button in
            buttons.into_iter().chain(button::turns("incidents", Some(&pattern), 99_999, true))
        {
            let data = write(&button).unwrap_or_else(|| panic!("{button:?} does not fit"));
            assert_eq!(read(&data), button::read(&button.id()));
        }
    }
}
