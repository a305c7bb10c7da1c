//! The keys of `[restart]` that say what to restart.

use reqwest::Method;
use reqwest::header::HeaderName;
use toml::de::DeValue;

use super::reading::Reading;
use super::table::Table;
use super::value::{self, or_off, text};
use super::variables::Filler;
use crate::core::words::list;
use crate::core::{BotName, ServiceName};
use crate::encode::url_segment;
use crate::secret::Secret;
use crate::supervisor::{Command, Host, How, Program, Scope, Unit, UnitName, Webhook, Workload};

/// One for each restarter.
pub(super) const TARGETS: &[Target] = &[
    Target { key: "systemd", options: &["user", "host"], read: unit },
    Target {
        key: "webhook",
        options: &["method", "headers", "body", "secret", "pid_file"],
        read: webhook,
    },
    Target { key: "command", options: &["pid_file"], read: command },
    Target { key: "kubernetes", options: &[], read: |it, _| named(Workload::parse(&text(it)?)?) },
];

pub(super) struct Target {
    pub(super) key: &'static str,
    /// The keys that make sense with it alone.
    pub(super) options: &'static [&'static str],
    read: fn(&DeValue, &Context) -> Result<Named, String>,
}

type Named = (ServiceName, How);

/// What a target's value is read with.
struct Context<'a> {
    options: &'a Options,
    table: &'a Table<'a>,
    bot: &'a BotName,
    reading: &'a Reading<'a>,
}

/// The options of all targets, since `[defaults.restart]` may set any of them.
#[derive(Clone, Debug)]
pub(super) struct Options {
    user: bool,
    host: Option<Host>,
    method: Method,
    headers: Vec<(HeaderName, Secret)>,
    body: Option<String>,
    secret: Option<Secret>,
}

impl Default for Options {
    fn default() -> Self {
        let (method, headers) = (Method::POST, Vec::new());
        Self { user: false, host: None, method, headers, body: None, secret: None }
    }
}

impl Options {
    pub(super) fn read(&mut self, table: &Table, reading: &Reading) {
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

    pub(super) fn own_host(&self, table: &Table) -> Option<Host> {
        self.host.clone().filter(|_| table.has("host") && table.has("pid_file"))
    }

    /// What a bot's own `[restart]` names. `None` comes with a fault.
    pub(super) fn target(&self, table: &Table, bot: &BotName, reading: &Reading) -> Option<Named> {
        check_exactly_one(table);
        let context = Context { options: self, table, bot, reading };
        let read = |target: &Target| table.get(target.key, |value| (target.read)(value, &context));
        // All that are set are read, so that every fault is reported at once.
        TARGETS.iter().filter_map(read).reduce(|first, _| first)
    }
}

/// Exactly one target, and no key that belongs to another.
fn check_exactly_one(table: &Table) {
    let all: Vec<_> = TARGETS.iter().map(|target| target.key).collect();
    let set: Vec<_> = all.iter().copied().filter(|key| table.has(key)).collect();
    let quoted = |keys: &[&str]| list(keys.iter().map(|key| format!("`{key}`")), keys.len());
    match set[..] {
        [] => {
            let text = format!(
                "[restart] does not say what to restart: set one of {}, or remove the section",
                quoted(&all)
            );
            table.fault(all[0], text);
        }
        [only] => {
            for Target { key: other, options, .. } in TARGETS.iter().filter(|it| it.key != only) {
                let own = TARGETS.iter().filter(|it| it.key == only).flat_map(|it| it.options);
                let fits = |key: &str| {
                    own.clone()
                        .any(|it| *it == key || *it == "pid_file" && key == "host" && table.has(it))
                };
                for key in options.iter().filter(|key| table.has(key) && !fits(key)) {
                    table.fault(key, format!("`{key}` works only with `{other}`: remove it"));
                }
            }
        }
        [_, second, ..] => {
            let keys = quoted(&set);
            table.fault(second, format!("{keys} each say what to restart: keep exactly one"));
        }
    }
}

fn named(how: impl Into<How>) -> Result<Named, String> {
    let how = how.into();
    Ok((how.service_name(), how))
}

fn unit(name: &DeValue, Context { options, .. }: &Context) -> Result<Named, String> {
    let scope = if options.user { Scope::User } else { Scope::System };
    named(Unit { name: UnitName::parse(&text(name)?)?, scope, host: options.host.clone() })
}

fn command(words: &DeValue, Context { options, table, .. }: &Context) -> Result<Named, String> {
    named(Command { program: program(words, table)?, host: options.own_host(table) })
}

fn webhook(url: &DeValue, context: &Context) -> Result<Named, String> {
    let Context { options, table, bot, reading } = *context;
    let at = |url| {
        let Options { method, headers, body, secret, .. } = options.clone();
        How::from(Webhook { url, method, headers, body, secret })
    };
    let written = text(url)?.trim().replace("{bot}", &url_segment(bot.as_str()));
    let url = reading.filler(table, "webhook").url(&written)?;
    // The name comes from the URL as written, so that a service keeps it, and with it its budget,
    // when a variable is changed or not set.
    let identity = match &options.body {
        Some(body) => format!("{written}\n{}", body.replace("{bot}", bot.as_str())),
        None => written,
    };
    Ok((at(identity.into()).service_name(), at(url)))
}

pub(super) fn program(words: &DeValue, table: &Table) -> Result<Program, String> {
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
