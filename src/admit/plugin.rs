//! The plugin's `server.ts`, whose message handler begins by dropping every bot's message.

use std::ops::Range;

use miette::{Result, bail};

use super::{Pass, Proposal};
use crate::core::words::{excerpt, list};
use crate::core::{ChannelId, UserId};

const HANDLER: &str = "client.on('messageCreate', msg => {";
const STOCK: &str = "if (msg.author.bot) return";

/// Forks that drop only the bot's own messages, without spaces.
const FORKS: [&str; 4] = [
    "if(msg.author.id===client.user?.id)return",
    "if(msg.author.id===client.user!.id)return",
    "if(msg.author.id===client.user.id)return",
    "if(msg.author.bot&&msg.author.id===client.user?.id)return",
];

const CURE: &str = "Reinstall the plugin to get the stock file back. If this is a newer plugin, \
    make the edit by hand as docs/agents.md shows, or set `passive = true` for this bot.";

/// The handler's first line.
struct Filter {
    kind: Kind,
    /// Where it is in the file, without its indentation and line ending.
    span: Range<usize>,
}

enum Kind {
    Stock,
    Ours(Pass),
    Fork,
}

pub(super) fn admit(text: &str, pass: &Pass) -> Result<Proposal> {
    let filter = find(text)?;
    let mut wanted = Pass { parent: None, ..pass.clone() };
    match &filter.kind {
        Kind::Fork => {
            let warning = "this fork lets in every bot that access.json allows, and so the \
                canary's token could answer a permission prompt. To close that, put back the stock \
                line and run this again";
            let proposal = Proposal::keep("already hears other bots");
            return Ok(Proposal { warning: Some(warning.into()), ..proposal });
        }
        // Agents that share a copy of the plugin may each have a probe channel of their own.
        Kind::Ours(old) if old.canary == pass.canary => {
            wanted.channels.extend(&old.channels);
            if wanted == *old {
                return Ok(Proposal::keep(format!("already admits {}", describe(old))));
            }
        }
        Kind::Ours(_) | Kind::Stock => {}
    }
    Ok(replace(text, &filter, &line(&wanted), &format!("admit {}", describe(&wanted))))
}

/// Takes out `pass`, or with none the whole edit. A line that is not ours is left alone.
pub(super) fn undo(text: &str, pass: Option<&Pass>) -> Proposal {
    let Ok(ref filter @ Filter { kind: Kind::Ours(ref old), .. }) = find(text) else {
        return Proposal::keep("holds no edit of ours");
    };
    let pass = pass.unwrap_or(old);
    if pass.canary != old.canary || pass.channels.is_disjoint(&old.channels) {
        return Proposal::keep(format!("admits only {}", describe(old)));
    }
    let rest = Pass { channels: &old.channels - &pass.channels, ..*old };
    if rest.channels.is_empty() {
        replace(text, filter, STOCK, "drop every bot's message again")
    } else {
        replace(text, filter, &line(&rest), &format!("admit only {}", describe(&rest)))
    }
}

/// Whom our edit lets in, if the file has it.
pub(super) fn admitted(text: &str) -> Option<Pass> {
    match find(text).ok()?.kind {
        Kind::Ours(pass) => Some(pass),
        Kind::Stock | Kind::Fork => None,
    }
}

/// The plugin reads a message that is just `yes abcde` as the answer to a permission prompt. One
/// that must start with the bot's mention can never be that.
fn line(pass: &Pass) -> String {
    let channels: Vec<_> = pass.channels.iter().map(|channel| format!("'{channel}'")).collect();
    format!(
        "if (msg.author.bot && !(msg.author.id === '{}' && [{}].includes(msg.channelId) \
         && msg.content.startsWith(`<@${{client.user?.id}}>`))) return // botcanary admit",
        pass.canary,
        channels.join(", "),
    )
}

/// The inverse of `line`. A line that somebody has altered in any way is no longer ours.
fn parse(code: &str) -> Option<Pass> {
    let mut quoted = code.split('\'').skip(1).step_by(2).map(|id| id.parse().ok());
    let pass = Pass {
        canary: UserId(quoted.next()??),
        channels: quoted.map(|id| id.map(ChannelId)).collect::<Option<_>>()?,
        parent: None,
    };
    (line(&pass) == code).then_some(pass)
}

fn find(text: &str) -> Result<Filter> {
    let mut offset = 0;
    let mut lines = text.split_inclusive('\n').zip(1..).map(|(line, number): (_, usize)| {
        let start = offset + line.len() - line.trim_start().len();
        offset += line.len();
        (number, start, line.trim())
    });
    let is_handler = |code: &str| code.contains("messageCreate") && code.contains(".on(");

    let Some((number, _, opening)) = lines.find(|(_, _, code)| is_handler(code)) else {
        bail!(help = CURE, "it has no line `{HANDLER}`");
    };
    if opening != HANDLER {
        bail!(
            help = CURE,
            "line {number} should be `{HANDLER}`, but is: {}",
            excerpt(opening, 240)
        );
    }
    let (number, start, code) = lines.next().unwrap_or((number + 1, text.len(), ""));
    if let Some((second, _, code)) = lines.find(|(_, _, code)| is_handler(code)) {
        bail!(help = CURE, "line {second} starts a second message handler: {}", excerpt(code, 240));
    }
    let kind = match parse(code) {
        Some(pass) => Kind::Ours(pass),
        None if code == STOCK => Kind::Stock,
        None if is_fork(code) => Kind::Fork,
        None => {
            bail!(help = CURE, "line {number} should be `{STOCK}`, but is: {}", excerpt(code, 240))
        }
    };
    Ok(Filter { kind, span: start..start + code.len() })
}

fn is_fork(line: &str) -> bool {
    let code: String = line.split("//").take(1).flat_map(str::split_whitespace).collect();
    FORKS.contains(&code.trim_end_matches(';'))
}

fn replace(text: &str, filter: &Filter, line: &str, purpose: &str) -> Proposal {
    let mut edited = text.to_owned();
    edited.replace_range(filter.span.clone(), line);
    let old = &text[filter.span.clone()];
    Proposal::change(edited, format!("{purpose}\n- {old}\n+ {line}"))
}

fn describe(pass: &Pass) -> String {
    format!("the canary {} in channel {}", pass.canary, list(&pass.channels, 5))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn pass(canary: u64, channels: &[u64]) -> Pass {
        Pass {
            canary: UserId(canary),
            channels: channels.iter().copied().map(ChannelId).collect(),
            parent: None,
        }
    }

    fn server(filter: &str) -> String {
        format!("// messageCreate needs an intent\n{HANDLER}\n  {filter}\n  relay(msg)\n}})\n")
    }

    fn after_admit(text: &str, pass: &Pass) -> String {
        admit(text, pass).unwrap().text.unwrap()
    }

    #[test]
    fn undo_gives_back_the_same_bytes_whatever_the_line_endings() {
        for stock in [server(STOCK), server(STOCK).replace('\n', "\r\n").replace("  ", "\t")] {
            let edited = after_admit(&stock, &pass(1, &[2]));
            assert_eq!(admitted(&edited), Some(pass(1, &[2])));
            assert_eq!(undo(&edited, None).text, Some(stock));
        }
    }

    #[test]
    fn agents_that_share_the_plugin_keep_each_others_channels() {
        let both = after_admit(&after_admit(&server(STOCK), &pass(1, &[2])), &pass(1, &[3]));
        assert_eq!(admitted(&both), Some(pass(1, &[2, 3])));
        assert_eq!(admit(&both, &pass(1, &[2])).unwrap().text, None);

        let one = undo(&both, Some(&pass(1, &[2]))).text.unwrap();
        assert_eq!(admitted(&one), Some(pass(1, &[3])));
    }

    #[test]
    fn a_new_canary_replaces_the_old_one() {
        let edited = after_admit(&after_admit(&server(STOCK), &pass(1, &[2])), &pass(7, &[3]));
        assert_eq!(admitted(&edited), Some(pass(7, &[3])));
        assert_eq!(undo(&edited, Some(&pass(1, &[3]))).text, None);
    }

    #[test]
    fn the_fork_that_hears_all_bots_is_left_alone_with_a_warning() {
        let fork = server("if (msg.author.id === client.user?.id) return; // not ourselves");
        let proposal = admit(&fork, &pass(1, &[2])).unwrap();
        assert_eq!(proposal.text, None);
        assert!(proposal.warning.unwrap().contains("permission prompt"));
    }

    #[test]
    fn anything_else_is_refused_with_the_line() {
        let loosened = line(&pass(1, &[2])).replace("&& msg.content", "|| msg.content");
        for (text, said) in [
            (server("if (msg.author.bot && !friend(msg)) return"), "line 3 should be"),
            (server(&loosened), "|| msg.content"),
            (server(&format!("log(msg)\n  {STOCK}")), "but is: log(msg)"),
            (server(STOCK).repeat(2), "line 7 starts a second message handler"),
            (server(STOCK).replace("msg =>", "async m =>"), "but is: client.on("),
            (HANDLER.to_owned(), "line 2 should be"),
            (String::new(), "it has no line"),
        ] {
            let refusal = admit(&text, &pass(1, &[2])).unwrap_err().to_string();
            assert!(refusal.contains(said), "{refusal}");
            assert_eq!(undo(&text, None).text, None);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(5),
            ..ProptestConfig::default()
        })]

        #[test]
        fn only_the_one_line_ever_changes(head in "(?s).{0,40}", tail in "(?s).{0,40}") {
            let file = |filter: &str| format!("{head}\n{}{tail}", server(filter));
            let pass = pass(1, &[2]);
            prop_assert_eq!(after_admit(&file(STOCK), &pass), file(&line(&pass)));
        }
    }
}
