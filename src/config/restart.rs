//! The keys of `[restart]`: what to restart, and the policy for it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use reqwest::Method;
use reqwest::header::HeaderName;
use toml::de::DeValue;

use super::preset::Preset;
use super::quantity::{duration, size, wait};
use super::reading::Reading;
use super::remark::Place;
use super::table::Table;
use super::value::{self, or_off, text};
use super::variables::Filler;
use super::{draft, limits};
use crate::core::words::list;
use crate::core::{BotName, Cause, Control, HOUR, MINUTE, Policy, ServiceName, ServiceSettings};
use crate::encode::url_segment;
use crate::restarter::{Host, How, Program, Scope, Spec, Unit, UnitName, Webhook, Workload};
use crate::secret::Secret;

/// The keys that say what to restart, each with the keys that make sense with it alone.
pub(super) const TARGETS: [(&str, &[&str]); 4] = [
    ("systemd", &["user", "host"]),
    ("webhook", &["method", "headers", "body", "secret"]),
    ("command", &[]),
    ("kubernetes", &[]),
];

/// The keys of `[restart]` that `[defaults.restart]` may set too.
#[derive(Clone, Debug)]
pub(super) struct RestartDraft {
    policy: Policy,
    fresh: Option<Program>,
    /// As written, and the folder of the file that names it.
    report_file: Option<(PathBuf, PathBuf)>,
    user: bool,
    host: Option<Host>,
    method: Method,
    headers: Vec<(HeaderName, Secret)>,
    body: Option<String>,
    secret: Option<Secret>,
    /// Where the user last set each key.
    pub(super) places: BTreeMap<&'static str, Place>,
}

impl Default for RestartDraft {
    fn default() -> Self {
        let policy = Policy {
            on: vec![Cause::Deaf, Cause::Silent, Cause::Context, Cause::Stuck],
            timeout: 6 * MINUTE,
            grace: 5 * MINUTE,
            backoff: 10 * MINUTE,
            budget: 10,
            quiet: 5 * MINUTE,
            max_busy: 2 * HOUR,
            patience: 20 * MINUTE,
            after_restart: None,
            max_uptime: None,
            warn_memory: None,
            max_memory: None,
        };
        Self {
            policy,
            fresh: None,
            report_file: None,
            user: false,
            host: None,
            method: Method::POST,
            headers: Vec::new(),
            body: None,
            secret: None,
            places: BTreeMap::new(),
        }
    }
}

impl RestartDraft {
    pub(super) fn read(&mut self, table: &Table, reading: &Reading) {
        let policy = &mut self.policy;
        let cause = |word: &DeValue| value::choose(&text(word)?, Cause::ALL, Cause::word);
        table.set(&mut policy.on, "on", |words| value::set(words, cause));
        table.set(&mut policy.timeout, "timeout", duration);
        table.set(&mut policy.grace, "grace", wait);
        table.set(&mut policy.backoff, "backoff", wait);
        table.set(&mut policy.budget, "budget", |value| value::count(value, limits::BUDGET));
        table.set(&mut policy.quiet, "quiet", wait);
        table.set(&mut policy.max_busy, "max_busy", wait);
        table.set(&mut policy.patience, "patience", wait);
        table
            .set(&mut policy.after_restart, "after_restart", |value| or_off(value, draft::message));
        table.set(&mut policy.max_uptime, "max_uptime", |value| or_off(value, duration));
        table.set(&mut policy.warn_memory, "warn_memory", |value| or_off(value, size));
        table.set(&mut policy.max_memory, "max_memory", |value| or_off(value, size));

        let path = |value: &DeValue| Ok((value::path(value)?, table.folder().to_owned()));
        table.set(&mut self.report_file, "report_file", |value| or_off(value, path));
        table.set(&mut self.fresh, "fresh", |value| or_off(value, |words| program(words, table)));

        table.set(&mut self.user, "user", |value| {
            value::flag(value).map_err(|error| {
                format!("{error}. For another user's unit, log in as that user with `host`")
            })
        });
        table.set(&mut self.host, "host", |value| or_off(value, |host| Host::parse(&text(host)?)));
        table.set(&mut self.method, "method", |value| Webhook::parse_method(&text(value)?));
        table.set(&mut self.headers, "headers", |value| {
            headers(value, &reading.filler(table, "headers"))
        });
        table.set(&mut self.body, "body", body);
        table.set(&mut self.secret, "secret", |value| {
            or_off(value, |secret| {
                reading.filler(table, "secret").secret(&value::some_text(secret)?, |_| Ok(()))
            })
        });
    }

    /// The service that a bot's own `[restart]` names, once this draft has read that table.
    pub(super) fn service(
        &self,
        table: &Table,
        bot: &BotName,
        preset: &Preset,
        reading: &Reading,
    ) -> Option<(ServiceSettings, Spec)> {
        check_target(table);
        let report_file = self.report_file.as_ref().map(|(path, folder)| match self.host {
            Some(_) if table.has("systemd") => path.strip_prefix("~").unwrap_or(path).to_owned(),
            _ => reading.environment.resolve(path, folder),
        });
        let spec = |how| Spec {
            how,
            timeout: self.policy.timeout,
            fresh: self.fresh.clone(),
            report_file: report_file.clone(),
        };
        let named = |how| Some(spec(how)).map(|spec| (spec.service_name(), spec));
        let unit = table
            .get("systemd", |name| Ok(How::Systemd(self.unit(UnitName::parse(&text(name)?)?))));
        let command = table.get("command", |words| program(words, table).map(How::Command));
        let workload =
            table.get("kubernetes", |name| Workload::parse(&text(name)?).map(How::Kubernetes));
        let webhook = table.get("webhook", |url| {
            let written = text(url)?.trim().replace("{bot}", &url_segment(bot.as_str()));
            let url = reading.filler(table, "webhook").url(&written)?;
            let name = spec(self.webhook(self.identity(written, bot))).service_name();
            Ok((name, spec(self.webhook(url))))
        });
        let (name, spec) = unit.or(command).or(workload).and_then(named).or(webhook)?;

        let memory =
            [("warn_memory", self.policy.warn_memory), ("max_memory", self.policy.max_memory)];
        for (key, _) in memory.iter().filter(|(_, limit)| limit.is_some() && !spec.reads_memory()) {
            let cure = if table.has(key) {
                "Remove it".to_owned()
            } else {
                format!("[defaults.restart] sets it, so write {key} = \"off\" here")
            };
            table.fault(
                key,
                format!(
                    "`{key}` needs `systemd`, since nothing else tells a service's memory. \
                     {cure}, and use `max_uptime` to recycle this one"
                ),
            );
        }
        let settings = ServiceSettings {
            name,
            control: spec.control(),
            reports: spec.report_file.is_some(),
            fresh: spec.fresh.is_some(),
            policy: self.policy(preset),
        };
        Some((settings, spec))
    }

    /// The service of a bot without `[restart]`. The guards still run, to say what would happen.
    pub(super) fn unrestartable(&self, bot: &BotName, preset: &Preset) -> ServiceSettings {
        let policy = Policy {
            after_restart: None,
            max_uptime: None,
            warn_memory: None,
            max_memory: None,
            ..self.policy(preset)
        };
        let name = ServiceName::from(format!("bot {bot}").as_str());
        ServiceSettings { name, control: Control::None, reports: false, fresh: false, policy }
    }

    fn policy(&self, preset: &Preset) -> Policy {
        let mut policy = self.policy.clone();
        // The restarted bot would load the same full context again.
        if preset.keeps_conversation && self.fresh.is_none() && !self.places.contains_key("on") {
            policy.on.retain(|cause| *cause != Cause::Context);
        }
        policy
    }

    fn unit(&self, name: UnitName) -> Unit {
        let scope = if self.user { Scope::User } else { Scope::System };
        Unit { name, scope, host: self.host.clone() }
    }

    fn webhook(&self, url: Secret) -> How {
        let Self { method, headers, body, secret, .. } = self.clone();
        How::Webhook(Webhook { url, method, headers, body, secret })
    }

    /// What tells one webhook's service from another's. It takes the URL as written, so that a
    /// service keeps its name, and with it its budget, when a variable is changed or not set.
    fn identity(&self, written_url: String, bot: &BotName) -> Secret {
        match &self.body {
            Some(body) => format!("{written_url}\n{}", body.replace("{bot}", bot.as_str())).into(),
            None => written_url.into(),
        }
    }
}

/// Exactly one target, and no key that belongs to another.
fn check_target(table: &Table) {
    let set: Vec<_> = TARGETS.iter().map(|(key, _)| *key).filter(|key| table.has(key)).collect();
    match set[..] {
        [] => table.fault(
            "systemd",
            "[restart] does not say what to restart: set one of `systemd`, `webhook`, `command` \
             and `kubernetes`, or remove the section",
        ),
        [_] => {
            for (target, own) in TARGETS.iter().filter(|(target, _)| !table.has(target)) {
                for key in own.iter().filter(|key| table.has(key)) {
                    table.fault(key, format!("`{key}` works only with `{target}`: remove it"));
                }
            }
        }
        [_, second, ..] => {
            let keys = list(set.iter().map(|key| format!("`{key}`")), TARGETS.len());
            table.fault(second, format!("{keys} each say what to restart: keep exactly one"));
        }
    }
}

fn program(words: &DeValue, table: &Table) -> Result<Program, String> {
    let word = |word: &DeValue| if word.is_integer() { value::scalar(word) } else { text(word) };
    Program::parse(value::list(words, word)?, table.folder())
}

fn body(value: &DeValue) -> Result<String, String> {
    let body = text(value)?;
    if body.contains("${") {
        return Err(
            "variables are not filled in here: send a secret in `headers` or the URL".into()
        );
    }
    Webhook::check_body(&body).map(|()| body)
}

fn headers(value: &DeValue, filler: &Filler) -> Result<Vec<(HeaderName, Secret)>, String> {
    let table =
        value.as_table().ok_or(r#"write a table, as in { Authorization = "Bearer ${TOKEN}" }"#)?;
    let mut headers = Vec::new();
    for (name, written) in table {
        let (name, written) = (name.get_ref(), value::scalar(written.get_ref())?);
        if name.contains([':', '=']) {
            return Err("a header's name and value stand apart, as in Key = \"value\"".to_owned());
        }
        let filled = filler.secret(&written, |_| Ok(()))?;
        headers.push((Webhook::parse_header(name, filled.expose())?, filled));
    }
    headers.sort_by(|(a, _), (b, _)| a.as_str().cmp(b.as_str()));
    Ok(headers)
}
