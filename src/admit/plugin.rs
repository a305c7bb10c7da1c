//! A plugin's `server.ts`. On Discord, its message handler begins by dropping every bot's message.

mod telegram;

use std::ops::Range;

use miette::{Result, bail};

use super::guard::claude as guard;
use super::{Pass, Proposal};
use crate::core::words::{excerpt, list};
use crate::core::{ChannelId, UserId};
use crate::platform::{self, Platform};

const HANDLER: &str = "client.on('messageCreate', msg => {";
const STOCK: &str = "if (msg.author.bot) return";

/// Forks that drop only the bot's own messages, without spaces.
const FORKS: [&str; 4] = [
    "if(msg.author.id===client.user?.id)return",
    "if(msg.author.id===client.user!.id)return",
    "if(msg.author.id===client.user.id)return",
    "if(msg.author.bot&&msg.author.id===client.user?.id)return",
];

/// Ends our filter where a fork's own follows it on the line.
const BEFORE_FORK: &str = "; /* botcanary admit */ ";

pub(super) const CURE: &str = "Reinstall the plugin to get the stock file back. If this is a newer \
    plugin, update botcanary, or set `passive = true` for this bot.";

/// The handler's first line.
struct Filter {
    /// The plugin's own filter, which `--undo` puts back: `STOCK` or a fork's.
    own: String,
    edit: Option<Edit>,
    /// Where it is in the file, without its indentation and line ending.
    span: Range<usize>,
}

struct Edit {
    pass: Pass,
    /// The line of 0.2.0 calls no guard.
    is_guarded: bool,
}

/// With `is_wide`, an agent that has no rules hears any text of the canary's. A copy that lets that
/// through already goes on doing so, since other agents may share it.
pub(super) fn admit(text: &str, pass: &Pass, mut is_wide: bool) -> Result<Proposal> {
    if pass.platform() == Platform::Telegram {
        return telegram::admit(text, pass);
    }
    let (bare, was_wide) = guard::take_out(text);
    let filter = find(&bare)?;
    let mut wanted = Pass { parent: None, ..pass.clone() };
    // Agents that share a copy of the plugin may each have a probe channel of their own.
    if let Some(old) = filter.edit.as_ref().filter(|old| old.pass.canary == pass.canary) {
        wanted.channels.extend(&old.pass.channels);
        is_wide |= was_wide || !old.is_guarded;
    }
    let line = line(&wanted, &filter.own);
    let edited = guard::add(&replace(&bare, &filter, &line), is_wide)?;
    if edited == text {
        return Ok(Proposal::keep(format!("already admits {}", describe(&wanted))));
    }
    let old = &bare[filter.span];
    let summary = if old == line {
        "renew the guard at its end".to_owned()
    } else {
        format!("admit {}, through a guard at its end\n- {old}\n+ {line}", describe(&wanted))
    };
    let warning = (filter.own != STOCK)
        .then(|| "this fork goes on hearing every other bot that access.json allows".to_owned());
    Ok(Proposal { warning, ..Proposal::change(edited, summary) })
}

/// Takes out `pass`, or with none the whole edit. A line that is not ours is left alone.
pub(super) fn undo(text: &str, pass: Option<&Pass>) -> Proposal {
    let Some(old) = &admitted(text) else { return Proposal::keep("holds no edit of ours") };
    let pass = pass.unwrap_or(old);
    if pass.canary != old.canary || pass.channels.is_disjoint(&old.channels) {
        return Proposal::keep(format!("admits only {}", describe(old)));
    }
    let rest = Pass { channels: &old.channels - &pass.channels, ..*old };
    let Ok(ref filter @ Filter { edit: Some(ref edit), .. }) = find(text) else {
        return telegram::reduce(text, Some(&rest).filter(|it| !it.channels.is_empty()));
    };
    if rest.channels.is_empty() {
        let (bare, _) = guard::take_out(&replace(text, filter, &filter.own));
        return Proposal::change(bare, format!("put its own filter back\n+ {}", filter.own));
    }
    let line = if edit.is_guarded { line(&rest, &filter.own) } else { unguarded_line(&rest) };
    Proposal::change(replace(text, filter, &line), format!("admit only {}", describe(&rest)))
}

/// Whom our edit lets in, if the file has it.
pub(super) fn admitted(text: &str) -> Option<Pass> {
    telegram::admitted(text).or_else(|| Some(find(text).ok()?.edit?.pass))
}

/// Whether this copy lets any text of the canary's through to an agent that has no rules.
pub(super) fn hears_any_text(text: &str) -> bool {
    match find(text) {
        Ok(Filter { edit: Some(edit), .. }) => !edit.is_guarded || guard::take_out(text).1,
        Ok(Filter { own, .. }) => own != STOCK,
        Err(_) => false,
    }
}

fn line(pass: &Pass, own: &str) -> String {
    if own == STOCK {
        return stock_line(pass, "botcanary(msg)");
    }
    format!(
        "if (msg.author.id === '{}' && !({} && botcanary(msg))) return{BEFORE_FORK}{own}",
        pass.canary,
        is_in_channels(pass)
    )
}

fn unguarded_line(pass: &Pass) -> String {
    stock_line(pass, "msg.content.startsWith(`<@${client.user?.id}>`)")
}

fn stock_line(pass: &Pass, test: &str) -> String {
    format!(
        "if (msg.author.bot && !(msg.author.id === '{}' && {} && {test})) return // botcanary admit",
        pass.canary,
        is_in_channels(pass)
    )
}

fn is_in_channels(pass: &Pass) -> String {
    let channels: Vec<_> = pass.channels.iter().map(|channel| format!("'{channel}'")).collect();
    format!("[{}].includes(msg.channelId)", channels.join(", "))
}

/// The inverse of `line`. A line that somebody has altered in any way is no longer ours.
fn parse(code: &str) -> Option<(Edit, &str)> {
    let (ours, own) = code.split_once(BEFORE_FORK).unwrap_or((code, STOCK));
    let mut quoted = ours.split('\'').skip(1).step_by(2).map(|id| id.parse().ok());
    let pass = Pass {
        canary: UserId(quoted.next()??),
        channels: quoted.map(|id| id.map(ChannelId)).collect::<Option<_>>()?,
        parent: None,
    };
    let is_guarded = line(&pass, own) == code;
    (is_guarded || unguarded_line(&pass) == code).then_some((Edit { pass, is_guarded }, own))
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
    let (edit, own) = match parse(code) {
        Some((edit, own)) => (Some(edit), own),
        None if code == STOCK || is_fork(code) => (None, code),
        None => {
            bail!(help = CURE, "line {number} should be `{STOCK}`, but is: {}", excerpt(code, 240))
        }
    };
    Ok(Filter { own: own.to_owned(), edit, span: start..start + code.len() })
}

fn is_fork(line: &str) -> bool {
    let code: String = line.split("//").take(1).flat_map(str::split_whitespace).collect();
    FORKS.contains(&code.trim_end_matches(';'))
}

fn replace(text: &str, filter: &Filter, line: &str) -> String {
    let mut edited = text.to_owned();
    edited.replace_range(filter.span.clone(), line);
    edited
}

fn describe(pass: &Pass) -> String {
    let channels = pass.channels.iter().copied().map(platform::written);
    format!("the canary {} in channel {}", pass.canary, list(channels, 5))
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
        let head = "const STATE_DIR = '.'; function gate() {} // messageCreate needs an intent";
        format!("{head}\n{HANDLER}\n  {filter}\n  relay(msg)\n}})\n")
    }

    fn after_admit(text: &str, pass: &Pass) -> String {
        admit(text, pass, false).unwrap().text.unwrap()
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
        assert_eq!(admit(&both, &pass(1, &[2]), false).unwrap().text, None);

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
    fn a_fork_that_hears_all_bots_keeps_its_filter_behind_the_guard() {
        let own = "if (msg.author.id === client.user?.id) return; // it's ourselves";
        let edited = after_admit(&server(own), &pass(1, &[2]));
        assert!(edited.contains(&format!("botcanary(msg))) return{BEFORE_FORK}{own}\n")));
        assert!(hears_any_text(&server(own)) && !hears_any_text(&edited));
        assert_eq!(admit(&edited, &pass(1, &[2]), false).unwrap().text, None);
        assert_eq!(undo(&edited, None).text, Some(server(own)));
    }

    #[test]
    fn anything_else_is_refused_with_the_line() {
        let loosened = line(&pass(1, &[2]), STOCK).replace("&& botcanary", "|| botcanary");
        for (text, said) in [
            (server("if (msg.author.bot && !friend(msg)) return"), "line 3 should be"),
            (server(&loosened), "|| botcanary"),
            (server(STOCK).replace("gate", "check"), "no `function gate(`"),
            (server(&format!("log(msg)\n  {STOCK}")), "but is: log(msg)"),
            (server(STOCK).repeat(2), "line 7 starts a second message handler"),
            (server(STOCK).replace("msg =>", "async m =>"), "but is: client.on("),
            (HANDLER.to_owned(), "line 2 should be"),
            (String::new(), "it has no line"),
        ] {
            let refusal = admit(&text, &pass(1, &[2]), false).unwrap_err().to_string();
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
        fn only_the_one_line_and_the_end_ever_change(head in "(?s).{0,40}", tail in "(?s).{0,40}") {
            let file = |filter: &str| format!("{head}\n{}{tail}", server(filter));
            let pass = pass(1, &[2]);
            let edited = after_admit(&file(STOCK), &pass);
            prop_assert!(edited.starts_with(&file(&line(&pass, STOCK))));
            prop_assert_eq!(undo(&edited, None).text, Some(file(STOCK)));
        }
    }
}
