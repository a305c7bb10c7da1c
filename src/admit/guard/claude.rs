//! The guard in Claude Code's plugins: code at the end of `server.ts`, which Discord's filter calls.

use std::time::Duration;

use miette::{Result, bail};

use super::{RECEIPT, RULES, Standing, Texts, text_of};
use crate::admit::{Agent, Pass, access, plugin};
use crate::host::file;
use crate::platform::Platform;

pub(in crate::admit) const BEGIN: &str = "\n// botcanary admit: begin";
pub(in crate::admit) const END: &str = "// botcanary admit: end";
const SOURCE: &str = include_str!("claude.mjs");

/// What the guard uses of the plugin.
const NEEDS: [&str; 2] = ["const STATE_DIR", "function gate("];

/// A process's age comes in whole seconds.
const SLACK: Duration = Duration::from_secs(3);

/// `text` with the guard at its end. With `is_wide`, agents that share this copy of the plugin and
/// have no rules yet go on hearing any text of the canary's.
pub(in crate::admit) fn add(text: &str, is_wide: bool) -> Result<String> {
    if let Some(missing) = NEEDS.iter().find(|code| !text.contains(*code)) {
        bail!(help = plugin::CURE, "it has no `{missing}`, which the guard needs");
    }
    Ok(format!("{text}{BEGIN}\n{SOURCE}{}\n{END}\n", call(is_wide)))
}

/// `text` without the guard, and whether that was wide.
pub(in crate::admit) fn take_out(text: &str) -> (String, bool) {
    let Some((before, rest)) = text.split_once(BEGIN) else { return (text.to_owned(), false) };
    let Some((guard, after)) = rest.split_once(END) else { return (text.to_owned(), false) };
    let after = after.split_once('\n').map_or("", |(_, after)| after);
    (format!("{before}{after}"), guard.contains(&call(true)))
}

fn call(is_wide: bool) -> String {
    format!("const botcanary = botcanaryGuard(STATE_DIR, gate, {is_wide});")
}

/// `age` is that of the agent's process, if it is known. Blocks.
pub(crate) fn standing(
    agent: &Agent,
    pass: &Pass,
    texts: &Texts,
    age: Option<Duration>,
) -> Result<Standing> {
    let mut is_in_each_copy = true;
    let mut lets_canary_in = false;
    for path in &agent.plugins {
        let text = text_of(path)?.unwrap_or_default();
        is_in_each_copy &= plugin::admit(&text, pass, false).is_ok_and(|it| it.text.is_none());
        lets_canary_in |= plugin::hears_any_text(&text);
    }
    let access = text_of(&agent.access)?;
    let is_allowed = access::allows(access.as_deref(), pass);
    if agent.platform == Platform::Telegram {
        lets_canary_in = access::is_open(access.as_deref(), pass);
    }
    let is_loaded = match file::head(&agent.state.join(RECEIPT), 0) {
        Ok((_, written)) => age.is_none_or(|age| written <= age + SLACK),
        Err(_) => false,
    };
    Ok(match super::misfit(&agent.state.join(RULES), pass, texts)? {
        None if lets_canary_in && (is_allowed || agent.platform == Platform::Telegram) => {
            Standing::Wide
        }
        None => Standing::Absent,
        Some(parts) if !parts.is_empty() => Standing::Misfit(parts),
        Some(_) if is_in_each_copy && is_loaded => Standing::InForce,
        Some(_) if is_in_each_copy => Standing::NotLoaded,
        Some(_) if is_loaded && age.is_some() => Standing::Dropped,
        Some(_) if lets_canary_in => Standing::Wide,
        Some(_) => Standing::Absent,
    })
}
