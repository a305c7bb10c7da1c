//! The way to a config's files, which may lie in a container or on another host.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::agent::{Kind, is_a_version};
use super::file::{Content, name};
use super::put_back::Plan;
use super::site::{MOST_FILES, Site, Snapshot};
use super::validator::{self, Verdict};
use crate::evidence::question::{Question, value};
use crate::evidence::source::{Blind, Look, Source};
use crate::evidence::{Inspector, Subject, file, openclaw};
use crate::host::Whereabouts;
use crate::mask;

const READ_LIMIT: Duration = Duration::from_secs(30);
const JUDGE_LIMIT: Duration = validator::LIMIT.saturating_add(READ_LIMIT);
const LONGEST_REASON: usize = 300;

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::evidence) enum Ask {
    /// The answer is a [`Snapshot`].
    Read(Site),
    /// The answer is a [`Verdict`].
    Judge(Site),
    /// The answer is a `bool`.
    IsPending,
    /// The answer is a `Result<(), String>`.
    PutBack(Plan),
}

/// A copy must keep its bytes, so the far side's answer is not cleaned on its way. What is shown of
/// it is masked here.
#[derive(Serialize, Deserialize)]
struct Verbatim<T> {
    verbatim: T,
}

impl std::fmt::Debug for Ask {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a question about a config")
    }
}

impl Ask {
    pub(in crate::evidence) async fn answer(
        &self,
        look: &Look,
        source: Option<&'static dyn Source>,
    ) -> Result<Value, Blind> {
        let read = async |site: &Site| {
            let (site, processes) = (site.clone(), look.processes.clone());
            file::blocking(move || site.read(source, &processes)).await?
        };
        match self {
            Self::Read(site) => value(Verbatim { verbatim: read(site).await? }),
            Self::Judge(site) => value(Verbatim {
                verbatim: validator::ask(&read(site).await?, &look.processes).await,
            }),
            Self::PutBack(plan) => {
                let plan = plan.clone();
                let written = file::blocking(move || plan.carry_out()).await;
                value(Verbatim { verbatim: written.map_err(|_| Blind::late(READ_LIMIT))? })
            }
            Self::IsPending => {
                let opinion = openclaw::opinion(&look.processes).await;
                value(Verbatim { verbatim: opinion.is_some_and(|it| it.is_pending()) })
            }
        }
    }
}

pub(super) struct Door<'a> {
    pub inspector: &'a Inspector,
    pub subject: &'a Subject,
    pub place: Whereabouts,
    pub site: Site,
}

impl Door<'_> {
    /// The first read. For a bot in a container that is no known agent, `config_files` may name the
    /// files of the container's host, which are in reach even while it is down.
    pub async fn open(&mut self) -> Result<Snapshot, Blind> {
        let is_contained = self.place.container.is_some();
        if is_contained && self.subject.preset.is_none() && !self.site.was_contained {
            let within = std::mem::take(&mut self.place);
            let is_there = |it: &Snapshot| it.files.iter().any(|it| it.content != Content::Missing);
            if let Some(outside) = self.read().await.ok().filter(is_there) {
                return Ok(outside);
            }
            self.place = within;
        }
        self.site.is_contained = is_contained;
        self.read().await
    }

    pub async fn read(&self) -> Result<Snapshot, Blind> {
        let mut snapshot: Snapshot = self.ask(Ask::Read(self.site.clone()), READ_LIMIT).await?;
        // What a container says of its paths must never be taken to mean the host's.
        snapshot.is_contained |= self.site.is_contained;
        snapshot.files.truncate(MOST_FILES);
        let closed = snapshot.files.iter_mut().filter_map(|file| match &mut file.content {
            Content::Closed(why) => Some(why),
            _ => None,
        });
        closed.chain(snapshot.broken_include.as_mut().map(|(_, why)| why)).for_each(clean);
        if let Some(agent) = &mut snapshot.agent {
            agent.version.take_if(|it| !is_a_version(it));
        }
        Ok(snapshot)
    }

    pub async fn verdict(&self, snapshot: &Snapshot) -> Verdict {
        if snapshot.kind().is_none_or(|it| it == Kind::ClaudeCode) {
            return Verdict::Unknown;
        }
        let asked = self.ask(Ask::Judge(self.site.clone()), JUDGE_LIMIT).await;
        let mut verdict = asked.unwrap_or(Verdict::Unknown);
        if let Verdict::Refuses(refusal) = &mut verdict {
            refusal.file = name(refusal.file.as_ref());
            clean(&mut refusal.why);
        }
        verdict
    }

    /// Whether the agent says that it still runs on an earlier version.
    pub async fn is_pending(&self, snapshot: &Snapshot) -> bool {
        snapshot.kind() == Some(Kind::OpenClaw)
            && self.ask(Ask::IsPending, READ_LIMIT).await.unwrap_or(false)
    }

    pub async fn put_back(&self, plan: Plan) -> Result<(), Blind> {
        let written: Result<(), String> = self.ask(Ask::PutBack(plan), READ_LIMIT).await?;
        written.map_err(|mut why| {
            clean(&mut why);
            Blind::new(why)
        })
    }

    async fn ask<T: DeserializeOwned>(&self, ask: Ask, limit: Duration) -> Result<T, Blind> {
        let question = Question::Config(Box::new(ask));
        let answer = self.inspector.ask::<Verbatim<T>>(self.subject, &self.place, &question, limit);
        Ok(answer.await?.verbatim)
    }
}

fn clean(text: &mut String) {
    *text = mask::line(mask::head(text, 4_096), LONGEST_REASON);
}
