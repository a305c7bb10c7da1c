//! The door to a service in a container or on another host. Behind it, `botcanary answer` reads one
//! request, answers it with the code that serves this machine, and ends.

pub(super) mod bot;
#[cfg_attr(not(target_os = "linux"), path = "no_container.rs")]
mod container;
mod route;
mod side;
pub(crate) mod wire;

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

pub(super) use self::container::{contained, entered_network};
use self::route::Route;
pub use self::side::answer;
pub(super) use self::wire::unknown_format;
use self::wire::{Outcome, Reply, Request};
use super::inspector::Subject;
use super::question::Question;
use super::source::Blind;
use crate::core::{HOUR, ServiceName};
use crate::host::{Container, Hosts, Whereabouts};

/// For how long a route that is shut is not tried again.
const REST: Duration = Duration::from_mins(5);

pub(super) struct Far {
    hosts: Hosts,
    memories: Mutex<HashMap<ServiceName, (Memory, Instant)>>,
}

#[derive(Default)]
struct Memory {
    /// What the far side wants back with the next request.
    kept: Option<String>,
    shut: Vec<(Route, Blind, Instant)>,
    /// Why every route was shut when it was last asked.
    logged: Option<String>,
}

impl Far {
    pub(super) fn new(hosts: Hosts) -> Self {
        Self { hosts, memories: Mutex::default() }
    }

    /// Asks by the first route that is open. The caller keeps `limit`, and so does the far side.
    pub(super) async fn ask(
        &self,
        subject: &Subject,
        place: &Whereabouts,
        question: &Question,
        limit: Duration,
    ) -> Result<Value, Blind> {
        if place.container == Some(Container::Several) {
            return Err(Blind::new(
                "it has several replicas, and one's records say nothing of another",
            ));
        }
        let mut last = Blind::new("nothing leads to it");
        for route in route::all(subject, place) {
            let (kept, shut) = self.memory(subject, |memory| {
                memory.shut.retain(|(.., since)| since.elapsed() < REST);
                let shut = memory.shut.iter().find(|(it, ..)| it.is(&route));
                (memory.kept.clone(), shut.map(|(_, why, _)| why.clone()))
            });
            if let Some(why) = shut {
                last = why;
                continue;
            }
            let request = Request::new(subject, route.whose.clone(), question, limit, kept);
            match route.ask(&self.hosts, &request).await? {
                Reply { outcome: Outcome::Answered(answer), kept } => {
                    self.memory(subject, |memory| {
                        memory.logged = None;
                        if matches!(question, Question::Look) && kept.is_some() {
                            memory.kept = kept;
                        }
                    });
                    return answer;
                }
                Reply { outcome: Outcome::Shut(why), .. } => {
                    last = why.clone();
                    self.memory(subject, |memory| memory.shut.push((route, why, Instant::now())));
                }
            }
        }
        // An upgrade of one side shuts the door long after anyone has run `doctor`.
        let logged = self.memory(subject, |memory| memory.logged.replace(last.why.clone()));
        if subject.preset.is_some() && logged.as_ref() != Some(&last.why) {
            let (service, step) = (&subject.service, last.step.as_deref().unwrap_or_default());
            tracing::warn!("the records of {service} are not read: {}. {step}", last.why);
        }
        Err(last)
    }

    fn memory<T>(&self, subject: &Subject, with: impl FnOnce(&mut Memory) -> T) -> T {
        let mut all = self.memories.lock().unwrap_or_else(PoisonError::into_inner);
        let mut memory = all.remove(&subject.service).map(|(it, _)| it).unwrap_or_else(|| {
            all.retain(|_, (_, used)| used.elapsed() < HOUR);
            Memory::default()
        });
        let result = with(&mut memory);
        all.insert(subject.service.clone(), (memory, Instant::now()));
        result
    }
}
