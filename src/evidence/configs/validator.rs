//! Asks an agent whether it would take its config.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::process::Command;
use tokio::sync::Semaphore;

use super::agent::{Agent, Kind};
use super::difference::{holds_secrets, key_name, key_path};
use super::file::{File, Role, name};
use super::site::Snapshot;
use crate::core::Refusal;
use crate::core::words::{count, list};
use crate::evidence::member::Member;
use crate::evidence::{far, file, named_by, openclaw};
use crate::host::Hosts;
use crate::mask::{self, MASK};

/// For a program, with its wait for a turn. Each takes a second or two on an idle machine.
pub(super) const LIMIT: Duration = Duration::from_secs(40);
/// An update of a whole fleet must not start a Node.js for each gateway at once.
static TURNS: Semaphore = Semaphore::const_new(2);

const NAMED_ISSUES: usize = 2;
const LONGEST_MESSAGE: usize = 120;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Verdict {
    Takes,
    Refuses(Refusal),
    /// It has no validator, or that gave no answer.
    Unknown,
}

/// One thing that a validator has against a config, in its own words.
#[derive(Deserialize)]
pub(in crate::evidence) struct Issue {
    file: Option<PathBuf>,
    /// Of the key.
    #[serde(default)]
    path: String,
    message: String,
    #[serde(default)]
    is_certain: bool,
}

#[derive(Deserialize)]
struct Printed {
    valid: bool,
    #[serde(default)]
    issues: Vec<Issue>,
}

pub(super) async fn ask(snapshot: &Snapshot, processes: &[Member]) -> Verdict {
    let Some(agent) = &snapshot.agent else { return Verdict::Unknown };
    let printed = tokio::time::timeout(LIMIT, run(agent, snapshot, processes)).await;
    let mut said = printed.ok().flatten().map(|it| (it.valid, it.issues));
    // Its program cannot be run from inside a sandbox, nor for another user.
    if said.is_none() && agent.kind == Kind::OpenClaw {
        said = openclaw::opinion(processes).await.map(|it| (it.valid, it.issues));
    }
    match said {
        Some((true, _)) => Verdict::Takes,
        // A failure that names no issue is the validator's own.
        Some((false, issues)) => {
            refusal(&issues, snapshot).map_or(Verdict::Unknown, Verdict::Refuses)
        }
        None => Verdict::Unknown,
    }
}

async fn run(agent: &Agent, snapshot: &Snapshot, processes: &[Member]) -> Option<Printed> {
    let hosts = Hosts::default();
    let mut command = command(&hosts, agent)?;
    let scratch;
    match agent.kind {
        Kind::ClaudeCode => return None,
        Kind::OpenClaw => {
            command.envs(named_variables(snapshot, processes).await?);
            for switch in
                ["OPENCLAW_NO_AUTO_UPDATE", "OPENCLAW_DISABLE_BONJOUR", "OPENCLAW_NO_RESPAWN"]
            {
                command.env(switch, "1");
            }
            command.args(["config", "validate", "--json"]);
        }
        Kind::Hermes => {
            // Merely to be imported, Hermes may write in its home, and load the `.env` there.
            scratch = tempfile::Builder::new().prefix("botcanary").tempdir().ok()?;
            let _ = std::os::unix::fs::chown(&scratch, Some(agent.user), None);
            command.env("HERMES_HOME", scratch.path()).env("HERMES_DISABLE_LAZY_INSTALLS", "1");
            command.env("AWS_EC2_METADATA_DISABLED", "true");
            let mains = agent.places.iter().filter(|it| it.role == Role::Main);
            command
                .args(["-I", "-B", "-c", include_str!("hermes.py")])
                .args(mains.map(|it| &it.path));
        }
    }
    let _turn = TURNS.acquire().await.ok()?;
    serde_json::from_str(&hosts.output(&mut command, "").await.ok()?.stdout).ok()
}

/// An agent chooses what is installed for it, so its program runs as its own user or not at all,
/// and with none of our variables. Who has entered a container from outside is not in its sandbox.
fn command(hosts: &Hosts, agent: &Agent) -> Option<Command> {
    let (program, arguments) =
        agent.program.split_first().filter(|_| far::entered_network().is_none())?;
    let mut command = hosts.command(program);
    command.args(arguments).current_dir("/").env_clear().envs(agent.variables.iter().cloned());
    command.env("DO_NOT_TRACK", "1");
    match rustix::process::geteuid().as_raw() {
        us if us == agent.user => {}
        0 => _ = command.uid(agent.user).gid(agent.group),
        _ => return None,
    }
    Some(command)
}

/// The gateway's variables that its config names. `None` if it names some, and they are not known.
async fn named_variables(
    snapshot: &Snapshot,
    processes: &[Member],
) -> Option<Vec<(String, String)>> {
    let texts = Vec::from_iter(snapshot.files.iter().filter_map(File::text));
    let is_named = |start: &str| texts.iter().any(|text| text.contains(start));
    if !is_named("${") {
        return Some(Vec::new());
    }
    let processes = processes.to_vec();
    let read = move || Agent::find(named_by("openclaw")?, &processes)?.1.surroundings().ok();
    let variables = file::blocking(read).await.ok()??.into_variables().into_iter();
    Some(variables.filter(|(name, _)| is_named(&format!("${{{name}}}"))).collect())
}

fn refusal(issues: &[Issue], snapshot: &Snapshot) -> Option<Refusal> {
    let first = issues.first()?;
    let file = first.file.as_ref().or(snapshot.files.first().map(|it| &it.place.path))?;
    let values = Vec::from_iter(snapshot.files.iter().filter_map(File::value));
    let mut texts = BTreeSet::new();
    values.iter().for_each(|value| gather_texts(value, &mut texts));
    let clause = |issue: &Issue| {
        // Masking would take whatever follows `key:` or `token:` for a secret.
        let message = match issue.message.strip_prefix("Unrecognized key") {
            Some(_) if issue.path.split('.').any(holds_secrets) => "an entry is unknown".to_owned(),
            Some(quoted) => {
                let keys = quoted.split('"').skip(1).step_by(2).map(key_name);
                format!("it does not know {}", list(keys, NAMED_ISSUES))
            }
            None => without_values(&issue.message, &texts),
        };
        match issue.path.as_str() {
            "" | "<root>" => message,
            path => format!("{message} (at {})", key_path(path)),
        }
    };
    let mut clauses = Vec::from_iter(issues.iter().take(NAMED_ISSUES).map(clause));
    let more = issues.len() - clauses.len();
    clauses.extend((more > 0).then(|| format!("and {}", count(more, "more fault"))));
    Some(Refusal { file: name(file), why: clauses.join("; "), is_certain: first.is_certain })
}

fn gather_texts<'a>(value: &'a Value, texts: &mut BTreeSet<&'a str>) {
    match value {
        Value::String(text) if !text.trim().is_empty() => _ = texts.insert(text),
        Value::Array(items) => items.iter().for_each(|it| gather_texts(it, texts)),
        Value::Object(keys) => keys.values().for_each(|it| gather_texts(it, texts)),
        _ => {}
    }
}

/// A validator may repeat the value that it objects to. Its list of allowed values is cut off,
/// since masks in that would tell which of them are in use.
fn without_values(message: &str, values: &BTreeSet<&str>) -> String {
    let message = mask::head(message, 4_096);
    let message = message.split(" (allowed").next().unwrap_or_default().to_owned();
    mask::line(&masking(message, values), LONGEST_MESSAGE)
}

/// Shorter values are more likely words of the line itself.
pub(super) fn hide_values(line: String, snapshot: &Snapshot) -> String {
    let values = Vec::from_iter(snapshot.files.iter().filter_map(File::value));
    let mut texts = BTreeSet::new();
    values.iter().for_each(|value| gather_texts(value, &mut texts));
    texts.retain(|text| text.len() > 3);
    masking(line, &texts)
}

fn masking(mut message: String, values: &BTreeSet<&str>) -> String {
    let mut values = Vec::from_iter(values);
    values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    for value in values {
        let is_a_word = |&(at, _): &(usize, &str)| {
            !message[..at].ends_with(|c: char| c.is_alphanumeric() || c == '[')
                && !message[at + value.len()..].starts_with(char::is_alphanumeric)
        };
        let places = Vec::from_iter(message.rmatch_indices(value).filter(is_a_word).map(|it| it.0));
        places.into_iter().for_each(|at| message.replace_range(at..at + value.len(), MASK));
    }
    message
}
