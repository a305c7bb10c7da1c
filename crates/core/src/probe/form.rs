//! The form of the texts that the canary sends, for the guards that `admit` puts into agents.

use super::challenge::{Code, addressed};
use crate::edge::MISSED;

/// What a guard replies, with no model, to a text of the canary's that has another form.
pub const REFUSAL: &str = "botcanary's guard does not admit this text. If `message` or \
    `after_restart` has changed, `botcanary doctor` gives the command that mends that.";

/// Stays in a form, for the guard to replace with its own bot's mention.
const MENTION: &str = "{mention}";

/// A pattern for the whole of each probe that `message` gives. JavaScript, Python and Rust read it
/// alike.
pub fn probe_form(message: &str) -> String {
    form(message, "{code}", &Code::pattern())
}

/// The same for `after_restart`, where `link` is the pattern of a link to a message. Each of its groups captures the links of one `{missed}`.
pub fn after_restart_form(text: &str, link: &str) -> String {
    form(text, MISSED, &format!("(none|{link}(?: {link})*)"))
}

fn form(text: &str, placeholder: &str, pattern: &str) -> String {
    literal(&addressed(text, MENTION))
        .replace(&literal(placeholder), pattern)
        .replace(&literal(MENTION), MENTION)
}

fn literal(text: &str) -> String {
    let mut pattern = String::new();
    for sign in text.chars() {
        if r"\^$.*+?()[]{}|".contains(sign) {
            pattern.push('\\');
        }
        pattern.push(sign);
    }
    pattern
}
