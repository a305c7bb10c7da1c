//! What to restart, and how: plain data that the config fills in.
//!
//! The `parse` functions take a value as a person wrote it. Their errors say what is wrong and how
//! to mend it, and leave the place to the caller.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::Method;
use reqwest::header::{HeaderName, HeaderValue};
use sha2::{Digest, Sha256};
use url::Url;

use super::placeholders;
use crate::core::words::{excerpt, worded};
use crate::core::{Control, ServiceName};
use crate::secret::Secret;

#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    pub how: How,
    /// For `fresh` and the restart together.
    pub timeout: Duration,
    /// Runs where the service does: on its host, if it has one.
    pub fresh: Option<Program>,
    /// On the service's host, if it has one. There, a relative path starts in the user's home.
    pub report_file: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum How {
    Systemd(Unit),
    Webhook(Webhook),
    Command(Program),
    Kubernetes(Workload),
}

impl Spec {
    /// URLs and arguments may hold secrets, so a digest stands in for them.
    pub fn service_name(&self) -> ServiceName {
        let name = match &self.how {
            How::Systemd(unit) => unit.to_string(),
            How::Webhook(webhook) => format!("webhook-{}", digest(webhook.url.expose())),
            How::Command(program) => {
                format!("{}-{}", program.name(), digest(&program.words.join("\0")))
            }
            How::Kubernetes(workload) => workload.to_string(),
        };
        name.as_str().into()
    }

    pub fn control(&self) -> Control {
        match self.how {
            How::Systemd(_) | How::Kubernetes(_) => Control::Supervisor,
            How::Webhook(_) | How::Command(_) => Control::Restart,
        }
    }

    /// Whether `warn_memory` and `max_memory` have a figure to go by.
    pub fn reads_memory(&self) -> bool {
        self.unit().is_some()
    }

    pub fn unit(&self) -> Option<&Unit> {
        match &self.how {
            How::Systemd(unit) => Some(unit),
            _ => None,
        }
    }

    pub fn host(&self) -> Option<&Host> {
        self.unit()?.host.as_ref()
    }

    /// `report_file`, unless it is on another machine.
    pub fn local_report_file(&self) -> Option<&Path> {
        self.report_file.as_deref().filter(|_| self.host().is_none())
    }
}

fn digest(text: &str) -> String {
    hex(&Sha256::digest(text)[..5])
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[derive(Clone, Debug, PartialEq)]
pub struct Unit {
    pub name: UnitName,
    pub scope: Scope,
    pub host: Option<Host>,
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.scope == Scope::User {
            f.write_str("user unit ")?;
        }
        self.name.fmt(f)?;
        self.host.iter().try_for_each(|host| write!(f, " on {host}"))
    }
}

worded! {
    /// Which systemd runs a unit.
    Scope {
        System = "system",
        /// Our own user's, or the ssh user's.
        User = "user",
    }
}

/// The full name of a service unit.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnitName(String);

impl UnitName {
    /// Adds `.service` where it is left out, as `systemctl` does.
    pub fn parse(text: &str) -> Result<Self, String> {
        const OTHER_KINDS: &str =
            "automount device mount path scope slice socket swap target timer";
        let (text, shown) = (text.trim(), excerpt(text, 80));
        let stem = text.strip_suffix(".service").unwrap_or(text);
        let kind = text.rsplit_once('.').map(|(_, kind)| kind);
        let allowed = |c: char| c.is_ascii_alphanumeric() || ":-_.\\@".contains(c);
        if OTHER_KINDS.split(' ').any(|other| Some(other) == kind) {
            Err(format!("`{shown}` is not a service: name the .service unit that runs the bot"))
        } else if stem.ends_with('@') {
            Err(format!("`{shown}` is a template: name one instance, with its name after the @"))
        } else if !(1..=247).contains(&stem.len())
            || stem.starts_with(['-', '@'])
            || !stem.chars().all(allowed)
        {
            Err(format!("`{shown}` is not a unit's name: copy it from `systemctl list-units`"))
        } else {
            Ok(Self(format!("{stem}.service")))
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for UnitName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A destination for `ssh`, which cannot be taken for one of its options.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Host(String);

impl Host {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let destination = text.strip_prefix("ssh://").unwrap_or(text);
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.:[]%".contains(c);
        let plain =
            |part: &str| !part.is_empty() && !part.starts_with('-') && part.chars().all(allowed);
        if text.len() > 300 || !destination.split('@').all(plain) {
            return Err(format!(
                "`{}` is not a host: write `box2`, `ops@box2` or `ssh://ops@box2:2222`, and put \
                 ssh's options in its own config",
                excerpt(text, 80)
            ));
        }
        // ssh would look for a machine called `box2:2222`.
        let scheme = if destination.matches(':').count() == 1 { "ssh://" } else { "" };
        let keeps_scheme = destination.contains('[');
        Ok(Self(if keeps_scheme { text.to_owned() } else { format!("{scheme}{destination}") }))
    }

    pub fn user(&self) -> Option<&str> {
        Some(self.0.trim_start_matches("ssh://").rsplit_once('@')?.0)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Webhook {
    pub url: Secret,
    pub method: Method,
    pub headers: Vec<(HeaderName, Secret)>,
    /// Text with placeholders; `None` for a JSON object that holds them all.
    pub body: Option<String>,
    /// Signs the body.
    pub secret: Option<Secret>,
}

impl Webhook {
    /// The error does not repeat the URL.
    pub fn check_url(url: &str) -> Result<(), String> {
        match Url::parse(url) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(()),
            Ok(_) => Err("a webhook's URL must start with https:// or http://".to_owned()),
            Err(error) => Err(format!("this is not a whole URL, as in https://host/path: {error}")),
        }
    }

    pub fn parse_method(text: &str) -> Result<Method, String> {
        [Method::POST, Method::PUT, Method::PATCH, Method::GET, Method::DELETE]
            .into_iter()
            .find(|method| method.as_str().eq_ignore_ascii_case(text.trim()))
            .ok_or_else(|| "the method must be POST, PUT, PATCH, GET or DELETE".to_owned())
    }

    /// Checks both halves of a header. The error does not repeat the value.
    pub fn parse_header(name: &str, value: &str) -> Result<HeaderName, String> {
        let name = HeaderName::try_from(name.trim()).map_err(|_| {
            format!("`{}` is not a header's name: use letters, digits and -", excerpt(name, 80))
        })?;
        match HeaderValue::from_str(value) {
            Ok(_) => Ok(name),
            Err(_) => Err(format!("remove the line break or control character from `{name}`")),
        }
    }

    /// Refuses what looks like a misspelt placeholder.
    pub fn check_body(body: &str) -> Result<(), String> {
        let in_word = |c: char| c.is_ascii_lowercase() || c == '_';
        let unknown = body
            .split('{')
            .skip(1)
            .filter_map(|rest| Some(rest.split_once('}')?.0))
            .filter(|word| !word.is_empty() && word.chars().all(in_word))
            .find(|word| !placeholders::NAMES.contains(word));
        unknown.map_or(Ok(()), |word| {
            Err(format!(
                "`{{{word}}}` is not a placeholder: use {{{}}}, or write `{{ {word} }}` to send it \
                 as text",
                placeholders::NAMES.join("}, {")
            ))
        })
    }
}

/// A program and its arguments. No shell reads them.
#[derive(Clone, PartialEq)]
pub struct Program {
    words: Vec<String>,
    folder: PathBuf,
}

impl Program {
    /// It will run in `folder`, that of the file that names it, unless it runs on another host.
    pub fn parse(words: Vec<String>, folder: &Path) -> Result<Self, String> {
        const EXAMPLE: &str = r#"as in ["docker", "restart", "ceo"]"#;
        match words.as_slice() {
            _ if words.first().is_none_or(|program| program.trim().is_empty()) => {
                Err(format!("name a program and then its arguments, {EXAMPLE}"))
            }
            [line] if line.contains(' ') && !folder.join(line).exists() => {
                Err(format!("no shell splits this line: quote each word by itself, {EXAMPLE}"))
            }
            _ if words.iter().any(|word| word.contains('\0')) => {
                Err("a program's arguments cannot hold a NUL character: remove it".to_owned())
            }
            _ => Ok(Self { words, folder: folder.to_owned() }),
        }
    }

    /// The program, then its arguments.
    pub fn words(&self) -> &[String] {
        &self.words
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The program without its folder and arguments: the part that is safe to show.
    pub fn name(&self) -> String {
        let program = self.words.first().and_then(|path| path.rsplit('/').next());
        excerpt(program.and_then(|name| name.split(' ').next()).unwrap_or_default(), 40)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Program({})", self.name())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Workload {
    pub namespace: String,
    pub kind: WorkloadKind,
    pub name: String,
}

worded! {
    WorkloadKind {
        Deployment = "deployment",
        StatefulSet = "statefulset",
    }
}

impl Workload {
    /// From `namespace/kind/name`, with the kind in any of the spellings that `kubectl` takes.
    pub fn parse(text: &str) -> Result<Self, String> {
        let is_name = |part: &str| {
            let allowed = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '-' | '.');
            part.len() <= 253
                && part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(allowed)
        };
        let (namespace, kind, name) = match text.trim().split('/').collect::<Vec<_>>()[..] {
            [namespace, kind, name] if is_name(namespace) && is_name(name) => {
                (namespace.to_owned(), kind.to_ascii_lowercase(), name.to_owned())
            }
            _ => return Err("write namespace/kind/name, as in `bots/deployment/ceo`".to_owned()),
        };
        let kind = match kind.trim_end_matches(".apps") {
            "deployment" | "deployments" | "deploy" => WorkloadKind::Deployment,
            "statefulset" | "statefulsets" | "sts" => WorkloadKind::StatefulSet,
            _ => return Err("the kind must be `deployment` or `statefulset`".to_owned()),
        };
        Ok(Self { namespace, kind, name })
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.namespace, self.kind, self.name)
    }
}

#[cfg(test)]
mod tests;
