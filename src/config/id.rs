//! Discord's ids as people paste them, and the names of bots.

use toml::de::DeValue;

use super::table::Table;
use super::{limits, telegram, value};
use crate::core::{BotName, ChannelId};
use crate::secret::may_hold_token;
use crate::telegram::is_group;

const COPY: &str = "switch on Developer Mode in Discord, right-click it and choose Copy ID";

/// What an id must stand for. A pasted mention tells what it does stand for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Bot,
    Channel,
    /// A channel, or a group of Telegram's.
    Place,
    UserOrRole,
}

pub(super) fn get(table: &Table, key: &str, kind: Kind) -> Option<u64> {
    table.get(key, |value| parse(value, kind)).inspect(|id| doubt(table, key, *id))
}

pub(super) fn get_all(table: &Table, key: &str, kind: Kind) -> Option<Vec<u64>> {
    let ids = table.get(key, |ids| value::set(ids, |value| parse(value, kind)));
    ids.inspect(|ids| ids.iter().for_each(|id| doubt(table, key, *id)))
}

fn parse(value: &DeValue, kind: Kind) -> Result<u64, String> {
    let kind = match kind {
        Kind::Place if telegram::names_a_group(value) => return Ok(telegram::group(value)?.0),
        Kind::Place => Kind::Channel,
        kind => kind,
    };
    let text = value::scalar(value)?;
    let mention = text.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')).unwrap_or(&text);
    let digits = mention.trim_start_matches(['@', '#', '!', '&']);
    let link = text.split_once("/channels/").and_then(|(_, ids)| ids.split('/').nth(1));
    let digits = match (mention.strip_suffix(digits).unwrap_or_default(), kind) {
        ("", Kind::Channel) => link.unwrap_or(digits),
        ("", _) | ("#", Kind::Channel) => digits,
        ("@" | "@!", Kind::Bot | Kind::UserOrRole) | ("@&", Kind::UserOrRole) => digits,
        ("@&", Kind::Bot) => {
            return Err(format!("this is the bot's role. For the bot's own id, {COPY}"));
        }
        (_, Kind::Channel) => {
            return Err(format!("this is a user or a role, not a channel: {COPY}"));
        }
        _ => return Err(format!("this is a channel, not a user: {COPY}")),
    };
    match digits.parse() {
        // The store keeps ids as signed numbers, which Discord's fit until the year 2084.
        Ok(id @ 1..=0x7fff_ffff_ffff_ffff) => Ok(id),
        _ if is_rounded(digits) => Err(format!(
            "this id was rounded, as spreadsheets do, and its last digits are lost: {COPY}"
        )),
        _ if may_hold_token(digits) => Err(format!(
            "this looks like a token, which does not go in these files. For the id, {COPY}"
        )),
        _ => Err(format!("this is no id, which is a number of 17 to 19 digits: {COPY}")),
    }
}

/// `3.33333E+17`, `3,33E+17` or `333333333333333000.0`.
fn is_rounded(text: &str) -> bool {
    text.contains(['.', 'e', 'E'])
        && text.replace(',', ".").parse::<f64>().is_ok_and(|number| number >= 1e15)
}

/// Warns of an id that is probably, but not certainly, spoilt.
fn doubt(table: &Table, key: &str, id: u64) {
    let digits = id.to_string();
    let cause = if is_group(ChannelId(id)) {
        return;
    } else if digits.len() < 17 {
        "is shorter than Discord's ids"
    } else if digits.trim_end_matches('0').len() <= 15 {
        // Spreadsheets keep 15 digits. About one true id in a thousand ends like that.
        "ends in zeros, as an id does that a spreadsheet has rounded"
    } else {
        return;
    };
    table.warn(key, format!("`{key}` {cause}. If it is wrong, Discord will not find it: {COPY}"));
}

/// Checks a bot's name, which is typed in commands and shown in messages.
pub fn parse_name(name: &str) -> Result<BotName, String> {
    let allowed = |c: char| c.is_alphanumeric() || "-_. ".contains(c);
    if name.chars().count() > limits::NAME {
        Err(format!("a bot's name has {} characters at most", limits::NAME))
    } else if name.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && !name.ends_with(' ')
        && name.chars().all(allowed)
    {
        Ok(name.into())
    } else {
        Err("a bot's name starts with a letter or a digit, and may also hold -, _, . and spaces"
            .into())
    }
}

/// A name in Discord as one that is safe for a file and easy to type: `Ops Agent #2` becomes
/// `ops-agent-2`. `None` if it has no letter or digit.
pub(crate) fn slug(name: &str) -> Option<String> {
    let lower = name.to_lowercase();
    let words = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    Some(words.collect::<Vec<_>>().join("-")).filter(|slug| !slug.is_empty())
}
