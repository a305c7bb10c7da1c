//! What a bug report needs, in Markdown that can be posted in public.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{ASSUMPTIONS, Section};
use crate::clock;
use crate::config::Config;
use crate::core::DAY;
use crate::daemon;
use crate::store::{self, Reader};
use crate::supervisor::Finding;

/// The settings whose values are words of ours. Of any other text, only that it is set is told.
const OUR_WORDS: [&str; 5] = ["origin", "preset", "kind", "scope", "on"];
const MOST_KINDS: usize = 20;

/// Ids, channels up to the end of their clause, and the words that are paths, addresses or accounts.
static PRIVATE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[^\s`]*[/@][^\s`]*|#[^,:]*|-?\d{6,}").unwrap());

pub(crate) fn report(config: &Config, sections: &[Section]) -> String {
    let (version, system) = (env!("CARGO_PKG_VERSION"), std::env::consts::OS);
    let mut text = format!("botcanary {version} on {system}, {}\n", std::env::consts::ARCH);
    let mut part = |title: &str, lines: Vec<String>| {
        _ = write!(text, "\n### {title}\n\n```\n{}\n```\n", lines.join("\n"));
    };
    let mut settings = config.effective();
    let aliases = aliases(config, &settings);
    part("Checks", sections.iter().flat_map(|section| checks(section, &aliases)).collect());
    part("The last 7 days", week(config).unwrap_or_else(|_| vec!["unreadable".to_owned()]));

    let mut kinds = BTreeMap::<String, usize>::new();
    for bot in settings["bots"].take().as_array().into_iter().flatten() {
        *kinds.entry(flat("", bot).join(" ")).or_default() += 1;
    }
    let kinds = kinds.iter().take(MOST_KINDS).map(|(bot, bots)| format!("\n{bots} x {bot}"));
    part("Settings", [flat("", &settings).join(" ")].into_iter().chain(kinds).collect());
    text
}

/// What stands for the names of each bot, its service and its host, with the longest first.
fn aliases(config: &Config, settings: &Value) -> Vec<(Regex, String)> {
    let mut names = Vec::new();
    for (number, bot) in (1..).zip(settings["bots"].as_array().into_iter().flatten()) {
        let how = bot["restart"]["how"].as_object().into_iter().flatten();
        let how = how.filter(|(key, _)| !OUR_WORDS.contains(&key.as_str())).map(|(_, it)| it);
        let services = how.chain([&bot["restart"]["service"]]).map(|name| (name, "service"));
        let all = [(&bot["name"], "bot")].into_iter().chain(services);
        names.extend(
            all.filter_map(|(it, kind)| Some((it.as_str()?.to_owned(), format!("{kind}{number}")))),
        );
    }
    let with_those_from_chat = daemon::bots_of(config);
    names.extend(with_those_from_chat.iter().map(|bot| (bot.name.to_string(), "a bot".to_owned())));
    names.sort_by_key(|(name, _)| Reverse(name.len()));
    let whole =
        |name: &str| Regex::new(&format!(r"\b{{start-half}}{}\b{{end-half}}", regex::escape(name)));
    names.into_iter().filter_map(|(name, alias)| Some((whole(&name).ok()?, alias))).collect()
}

/// What passed names the server and its people, so it is only counted. Cures follow from the rest.
fn checks(section: &Section, aliases: &[(Regex, String)]) -> Vec<String> {
    let mask = |what: &str| {
        let replace = |text: String, (name, alias): &(Regex, String)| {
            name.replace_all(&text, alias).into_owned()
        };
        PRIVATE.replace_all(&aliases.iter().fold(what.to_owned(), replace), "…").into_owned()
    };
    let told = section.findings.iter().filter_map(|finding| match finding {
        Finding::Fine(what) => (section.title == ASSUMPTIONS).then_some(("ok", what)),
        Finding::Advice { what, .. } => Some(("advice", what)),
        Finding::Fault { what, .. } => Some(("FAULT", what)),
    });
    let told = told
        .map(|(word, what)| format!("  {word:6}  {}", mask(what).replace(char::is_control, " ")));
    let passed = section.findings.iter().filter(|it| matches!(it, Finding::Fine(_))).count();
    let title = format!("{}: {passed} of {} ok", section.title, section.findings.len());
    [title].into_iter().chain(told).collect()
}

/// How many probes and incidents ended in which way.
fn week(config: &Config) -> Result<Vec<String>, store::Error> {
    let (reader, now) = (Reader::open(&config.state)?, clock::wall());
    let (mut counts, week) = (BTreeMap::<String, u64>::new(), now - 7 * DAY..now);
    let mut count = |what| *counts.entry(what).or_default() += 1;
    for bot in reader.bots()? {
        reader.each_probe(&bot, &week, |probe| {
            let class = probe.class.map(|class| format!(" ({class})")).unwrap_or_default();
            count(format!("probes {}{class}", probe.outcome));
            Ok::<_, store::Error>(())
        })?;
    }
    for incident in reader.incidents_since(week.start)? {
        let guard = incident.guard.map(|guard| format!(" by {guard}")).unwrap_or_default();
        count(format!("incidents {}, {}{guard}", incident.cause, incident.phase));
    }
    let blind = format!("{} times blind", reader.blinds(&week)?.len());
    Ok(counts.iter().map(|(what, count)| format!("{count} {what}")).chain([blind]).collect())
}

/// `key=value` for each number, switch and word of ours. The keys of `errors` are ours too.
fn flat(key: &str, value: &Value) -> Vec<String> {
    let is_ours = OUR_WORDS.iter().any(|word| key.rsplit('.').next() == Some(word));
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) if items.is_empty() => Vec::new(),
        Value::Object(table) => {
            let path = |inner| if key.is_empty() { inner } else { format!("{key}.{inner}") };
            table.iter().flat_map(|(inner, value)| flat(&path(inner.clone()), value)).collect()
        }
        Value::String(_) | Value::Array(_) if !is_ours => vec![key.to_owned()],
        _ => vec![format!("{key}={value}")],
    }
}
