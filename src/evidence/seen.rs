//! One look at a service on the machine that this runs on.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout};

use super::member::Member;
use super::source::{Blind, Look, Reading, Source};
use super::{SOURCES, file, identify, processes};
use crate::core::{Inside, Records, UserId};

pub(super) const READ_LIMIT: Duration = Duration::from_secs(30);

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Seen {
    /// `None` if its main process is gone.
    pub family: Option<Family>,
    pub inside: Inside,
    /// What its hooks have left, and the age of that.
    pub report: Option<(String, Duration)>,
    pub accounts: BTreeSet<UserId>,
    pub short_of: Option<Blind>,
}

/// A service's live processes, taken together.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Family {
    pub main: u32,
    pub age: Duration,
    pub size: usize,
    pub memory: u64,
    /// The preset of a program that is among them.
    pub looks_like: Option<String>,
}

pub(super) async fn see(look: &Look, source: Option<&'static dyn Source>) -> Seen {
    let listed = Instant::now();
    let reading = match source.filter(|_| !look.processes.is_empty()) {
        Some(source) => {
            let late = |_| Blind::new(format!("{} takes too long to read", source.name()));
            timeout(READ_LIMIT, source.read(look)).await.map_err(late).flatten()
        }
        None => Ok(Reading::default()),
    };
    let reading = reading.unwrap_or_else(|it| Reading { short_of: Some(it), ..Reading::default() });
    let mut members = look.processes.clone();
    members.iter_mut().for_each(|member| member.age += listed.elapsed());
    let seen = Seen::new(&members, reading);
    let accounts = file::blocking(move || identify::accounts(&members)).await.unwrap_or_default();
    Seen { accounts, ..seen }
}

impl Seen {
    pub(super) fn new(members: &[Member], reading: Reading) -> Self {
        let runs = SOURCES.iter().find(|source| members.iter().any(|it| source.recognises(it)));
        Self {
            family: members.first().map(|main| Family {
                main: main.pid,
                age: main.age,
                size: members.len(),
                memory: members.iter().map(|it| it.memory).fold(0, u64::saturating_add),
                looks_like: runs.map(|source| source.preset().to_owned()),
            }),
            inside: Inside {
                processes: Some(processes::describe(members, &reading)),
                records: Some(reading.records).filter(|records| *records != Records::default()),
            },
            report: reading.report.map(|it| (it.text.unmasked().to_owned(), it.age)),
            accounts: BTreeSet::new(),
            short_of: reading.short_of,
        }
    }
}
