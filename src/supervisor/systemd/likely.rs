//! Guesses which of this machine's services are bots, for `init` to offer.

use std::path::PathBuf;

use super::{Buses, Error};
use crate::supervisor::{Scope, Unit, UnitName};

const TELLING_WORDS: [&str; 6] = ["discord", "claude", "openclaw", "hermes", "bot", "agent"];
/// Common services that have a telling word in their name or description.
const KNOWN_OTHERS: [&str; 9] = [
    "botcanary",
    "certbot",
    "gpg-",
    "ssh-",
    "gcr-",
    "polkit",
    "guest-agent",
    "ssm-agent",
    "password",
];

pub(super) async fn likely_units(buses: &Buses) -> Vec<Unit> {
    let mut ranked = Vec::new();
    for &scope in Scope::ALL {
        // Many machines have no user bus, and some have no systemd.
        ranked.extend(ranked_units(buses, scope).await.unwrap_or_default());
    }
    ranked.sort_by(|(a, one), (b, other)| (a, &one.name).cmp(&(b, &other.name)));
    ranked.into_iter().map(|(_, unit)| unit).collect()
}

async fn ranked_units(buses: &Buses, scope: Scope) -> Result<Vec<(usize, Unit)>, Error> {
    let (bus, services) = (buses.get(scope).await?, vec!["*.service".to_owned()]);
    let by_hand = match scope {
        Scope::System => PathBuf::from("/etc/systemd/system"),
        Scope::User => std::env::home_dir().unwrap_or_default().join(".config/systemd/user"),
    };
    let states = ["active", "activating", "failed"].map(String::from).into();
    let units = bus.manager.list_units_by_patterns(states, services).await?;
    let ranked = units.into_iter().filter_map(|(name, description, ..)| {
        let file =
            name.split_once('@').map_or(name.clone(), |(stem, _)| format!("{stem}@.service"));
        let rank = rank(&format!("{name} {description}"), by_hand.join(file).is_file())?;
        Some((rank, Unit { name: UnitName::parse(&name).ok()?, scope, host: None }))
    });
    Ok(ranked.collect())
}

/// Lower is likelier. A unit that somebody wrote by hand is a candidate whatever it is called.
pub(super) fn rank(words: &str, by_hand: bool) -> Option<usize> {
    let words = words.to_lowercase();
    let telling = TELLING_WORDS.iter().position(|word| words.contains(word));
    let is_other = KNOWN_OTHERS.iter().any(|other| words.contains(other));
    telling.or(by_hand.then_some(TELLING_WORDS.len())).filter(|_| !is_other)
}
