//! Every key that the files know, and what to say of one that they do not.

use crate::core::Policy;
use crate::core::words::excerpt;
use crate::supervisor::{KINDS, Kind};

/// The keys of one kind of table.
pub(super) struct Keys {
    /// Where such a key goes, to follow "it belongs".
    home: &'static str,
    /// Each brings its own key and those of its options.
    kinds: &'static [(Kind, &'static [&'static str])],
    policy: &'static [&'static str],
    /// The other keys, with spaces between them.
    names: &'static str,
}

pub(super) const MAIN: Keys = Keys::new(
    "at the top of botcanary.toml, before any [section]",
    "probes state timezone retention discord telegram defaults fleet notify metrics",
);
pub(super) const DISCORD: Keys = Keys::new(
    "under [discord] in botcanary.toml",
    "channel alerts operators token_file api_url ready_timeout requests_per_second",
);
pub(super) const TELEGRAM: Keys = Keys::new(
    "under [telegram] in botcanary.toml",
    "chat alerts operators token_file api_url ready_timeout",
);
pub(super) const FLEET: Keys =
    Keys::new("under [fleet] in botcanary.toml", "hold spacing probes_per_day");
pub(super) const NOTIFY: Keys =
    Keys::new("under [notify] in botcanary.toml", "webhook heartbeat heartbeat_every quiet_hours");
pub(super) const METRICS: Keys = Keys::new("under [metrics] in botcanary.toml", "listen");
pub(super) const PROBE: Keys = Keys::new(
    "in a bot's file above [restart], or under [defaults]",
    "bot telegram preset channel every cron timeout slow retry failures message expect notices \
     errors watch passive maintenance posts ping ping_every groups urgent reply_to_missed timezone \
     restart",
);
pub(super) const RESTART: Keys = Keys {
    home: "under [restart]",
    kinds: KINDS,
    policy: Policy::KEYS,
    names: "host pid_file report_file config_files fresh first",
};
pub(super) const ERRORS: Keys = Keys::new("inside `errors`", "context stuck quota auth other");
pub(super) const WINDOW: Keys = Keys::new("inside `maintenance`", "cron for");
pub(super) const POST: Keys = Keys::new("inside `posts`", "cron channel within");
pub(super) const PRESET: Keys = Keys::new(
    "in a preset",
    "channel every cron timeout slow retry failures message expect notices errors watch \
     passive maintenance restart framework",
);
pub(super) const FRAMEWORK: Keys = Keys::new(
    "under a preset's [framework]",
    "about has_model keeps_conversation stop_time probe_tokens ping borrows deaf_hint recipe \
     telegram_deaf_hint telegram_recipe",
);

/// The tables of the user's files.
const ALL: [&Keys; 11] = [
    &PROBE, &RESTART, &MAIN, &DISCORD, &TELEGRAM, &FLEET, &NOTIFY, &METRICS, &ERRORS, &WINDOW,
    &POST,
];

/// Keys whose values, or whose tables' values, may be or hold a secret. Supervisors name their own.
const SECRET: &str =
    "webhook heartbeat fresh first api_url token_file restart discord defaults notify";

/// Words that other tools use for one of our keys.
const SYNONYMS: [(&str, &str); 12] = [
    ("every", "interval schedule period frequency"),
    ("bot", "id bot_id user_id"),
    ("channel", "channel_id chat chat_id"),
    ("chat", "channel chat_id group"),
    ("telegram", "username"),
    ("failures", "retries threshold"),
    ("systemd", "unit service"),
    ("webhook", "url"),
    ("groups", "tags labels"),
    ("for", "duration length"),
    ("within", "for grace timeout deadline"),
    ("cron", "schedule at"),
];

impl Keys {
    const fn new(home: &'static str, names: &'static str) -> Self {
        Self { home, kinds: &[], policy: &[], names }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        let kinds =
            self.kinds.iter().flat_map(|(it, options)| [&it.key].into_iter().chain(*options));
        kinds.chain(self.policy).copied().chain(self.names.split(' '))
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.names().any(|name| name == key)
    }

    /// The fault of finding `key` in this kind of table.
    pub(super) fn unknown(&self, key: &str) -> String {
        let shown = excerpt(key, 24);
        let synonym = SYNONYMS
            .iter()
            .find(|(ours, theirs)| self.has(ours) && theirs.split(' ').any(|word| word == key));
        let home = ALL.iter().find(|keys| keys.has(key)).map(|keys| keys.home);
        let cure = match (synonym, home, nearest(key, self.names())) {
            _ if ["token", "discord_token", "telegram_token", "bot_token"]
                .contains(&&*key.to_lowercase()) =>
            {
                "a token does not go in these files. Set DISCORD_TOKEN or TELEGRAM_TOKEN, or \
                 `token_file` under [discord] or [telegram]"
                    .to_owned()
            }
            (Some(&(name, _)), ..) | (_, None, Some(name)) => format!("did you mean `{name}`?"),
            (_, Some(home), _) => format!("it belongs {home}"),
            _ => format!("the keys here are {}", self.names().collect::<Vec<_>>().join(", ")),
        };
        format!("unknown key `{shown}`: {cure}")
    }
}

pub(super) fn is_known(key: &str) -> bool {
    ALL.iter().any(|keys| keys.has(key))
}

/// Whether a message may repeat this key's value.
pub(super) fn is_public(key: &str) -> bool {
    let hides = |(kind, options): &(Kind, &[&str])| {
        (kind.key == key || options.contains(&key)) && !kind.public.contains(&key)
    };
    is_known(key) && !SECRET.split(' ').any(|secret| secret == key) && !KINDS.iter().any(hides)
}

/// The word that `typed` is most likely a slip for.
pub(crate) fn nearest<'a>(typed: &str, words: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let typed = excerpt(typed, 40).to_lowercase();
    let slips = |word: &'a str| (strsim::osa_distance(&typed, &word.to_lowercase()), word);
    let (slips, word) = words.map(slips).min()?;
    (slips <= word.len().div_ceil(3)).then_some(word)
}
