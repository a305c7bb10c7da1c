//! The Telegram plugin's `server.ts`. It drops no bot's message, so no line of its own is changed:
//! the guard at its end takes each update before the plugin's handlers do.

use miette::{Result, bail};

use super::{CURE, describe};
use crate::admit::guard::claude::{BEGIN, END, take_out};
use crate::admit::{Pass, Proposal};
use crate::core::UserId;
use crate::platform;

const SOURCE: &str = include_str!("../guard/claude_telegram.mjs");
const CALL: &str = "botcanaryGuard(STATE_DIR, bot);";
/// Begins the line that names the canary and its groups, for `--undo`. The guard goes by its rules.
const FOR: &str = "// botcanary admit: for";

/// What the guard uses of the plugin, or relies on.
const NEEDS: [&str; 4] =
    ["const STATE_DIR", "const bot = new Bot(", "bot.start(", "String(from.id)"];

pub(super) fn admit(text: &str, pass: &Pass) -> Result<Proposal> {
    let (bare, _) = take_out(text);
    if let Some(missing) = NEEDS.iter().find(|code| !bare.contains(*code)) {
        bail!(help = CURE, "it has no `{missing}`, which the guard needs");
    }
    let mut wanted = pass.clone();
    // Agents that share a copy of the plugin may each have a probe group of their own.
    if let Some(old) = admitted(text).filter(|old| old.canary == pass.canary) {
        wanted.channels.extend(old.channels);
    }
    let edited = guarded(&bare, &wanted);
    Ok(if edited == text {
        Proposal::keep(format!("already admits {}", describe(&wanted)))
    } else {
        Proposal::change(edited, format!("admit {}, through a guard at its end", describe(&wanted)))
    })
}

/// `rest` is what is left of the edit, if anything.
pub(super) fn reduce(text: &str, rest: Option<&Pass>) -> Proposal {
    let (bare, _) = take_out(text);
    match rest {
        Some(rest) => {
            Proposal::change(guarded(&bare, rest), format!("admit only {}", describe(rest)))
        }
        None => Proposal::change(bare, "take the guard out"),
    }
}

pub(super) fn admitted(text: &str) -> Option<Pass> {
    let (_, guard) = text.split_once(BEGIN)?;
    let mut ids = guard.lines().find_map(|line| line.strip_prefix(FOR))?.split_whitespace();
    let canary = UserId(ids.next()?.parse().ok()?);
    Some(Pass {
        canary,
        channels: ids.map(platform::channel).collect::<Option<_>>()?,
        parent: None,
    })
}

fn guarded(bare: &str, pass: &Pass) -> String {
    let groups = Vec::from_iter(pass.channels.iter().copied().map(platform::written)).join(" ");
    format!("{bare}{BEGIN}\n{FOR} {} {groups}\n{SOURCE}{CALL}\n{END}\n", pass.canary)
}

#[cfg(test)]
mod tests {
    use super::super::{admit, admitted, undo};
    use super::*;

    fn pass(groups: &[&str]) -> Pass {
        let channels = groups.iter().filter_map(|it| platform::channel(it)).collect();
        Pass { canary: UserId(7), channels, parent: None }
    }

    #[test]
    fn agents_that_share_the_plugin_keep_each_others_groups_and_the_last_undo_restores_it() {
        let stock = NEEDS.join("\r\n");
        let after = |text: &str, groups| admit(text, &pass(groups), false).unwrap().text;
        let both = after(&after(&stock, &["-2"]).unwrap(), &["-3"]).unwrap();
        assert!(both.starts_with(&stock));
        assert_eq!((admitted(&both), after(&both, &["-2"])), (Some(pass(&["-2", "-3"])), None));

        let one = undo(&both, Some(&pass(&["-2"]))).text.unwrap();
        assert_eq!(admitted(&one), Some(pass(&["-3"])));
        assert_eq!(undo(&one, Some(&pass(&["-2"]))).text, None);
        assert_eq!(undo(&one, None).text, Some(stock));
    }

    #[test]
    fn a_plugin_that_lacks_what_the_guard_needs_is_refused() {
        let refusal = admit(&NEEDS[..2].join("\n"), &pass(&["-2"]), false).unwrap_err();
        assert!(refusal.to_string().contains("no `bot.start(`"), "{refusal}");
    }
}
