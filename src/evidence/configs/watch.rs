//! One look at a service's config, from its files to what the core is told.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::agent::Kind;
use super::difference::{changes, own_refusal};
use super::door::Door;
use super::file::{Content, File, Role};
use super::put_back::Plan;
use super::shelf::{Notes, Shelf};
use super::site::{Site, Snapshot};
use super::validator::{self, Verdict};
use crate::core::words::{count, list};
use crate::core::{ConfigLook, ConfigSight, CureResult, Refusal, ServiceId, Version, Versions};
use crate::encode::digest;
use crate::evidence::source::Blind;
use crate::evidence::{Inspector, Subject, file};
use crate::finding::Finding;
use crate::host::Whereabouts;

/// A file that was written less than this long ago may be half written, or the first of several.
const SETTLES_IN: Duration = Duration::from_millis(1_500);
/// How often a validator that gives no answer is asked about the same files.
const MOST_TRIES: u32 = 3;

/// A service whose config is to be looked at.
#[derive(Clone, Debug)]
pub struct Watched {
    pub id: ServiceId,
    pub subject: Subject,
    /// `config_files`.
    pub listed: Vec<PathBuf>,
    pub versions: Versions,
}

impl Watched {
    /// Whether a look is worth its cost. An agent that no preset names shows by its records first.
    pub fn may_have_files(&self) -> bool {
        self.subject.preset.is_some() || !self.listed.is_empty() || self.versions.seen.is_some()
    }
}

/// Its clones are one.
#[derive(Clone)]
pub struct Configs(Arc<Shared>);

struct Shared {
    folder: PathBuf,
    inspector: Inspector,
    /// By each service's shelf.
    memories: Mutex<HashMap<PathBuf, Arc<tokio::sync::Mutex<Memory>>>>,
}

/// What spares a look all work but reading the files, while they stay the same.
#[derive(Default)]
struct Memory {
    notes: Option<Notes>,
    /// The stamp of the files and the versions that it was made for.
    sight: Option<(String, Versions, ConfigSight)>,
    /// The exact digest of which the validator has said nothing, and how often.
    unanswered: (String, u32),
    has_warned: bool,
}

impl Configs {
    /// The longest that a look takes, with a validator that hangs and a gateway that does not answer.
    pub const LIMIT: Duration = validator::LIMIT.saturating_mul(3);

    /// `state` is the canary's state folder.
    pub fn new(state: &Path, inspector: Inspector) -> Self {
        let folder = state.join("configs");
        Self(Arc::new(Shared { folder, inspector, memories: Mutex::default() }))
    }

    fn shelf(&self, watched: &Watched) -> Shelf {
        let is_plain = |c: &char| c.is_ascii_alphanumeric() || "-_".contains(*c);
        let id = watched.id.as_str();
        let start: String = id.chars().take_while(is_plain).take(40).collect();
        // The same paths on another machine are other files.
        let host = watched.subject.host.as_ref().map_or("", |host| host.as_str());
        Shelf(self.0.folder.join(format!("{start}-{}", digest(&format!("{id} {host}")))))
    }

    fn memory(&self, shelf: &Shelf) -> Arc<tokio::sync::Mutex<Memory>> {
        let mut all = self.0.memories.lock().unwrap_or_else(PoisonError::into_inner);
        all.entry(shelf.0.clone()).or_default().clone()
    }

    /// Removes the old copies of all services but these.
    pub async fn sweep(&self, watched: &[Watched]) {
        let (folder, used) =
            (self.0.folder.clone(), Vec::from_iter(watched.iter().map(|it| self.shelf(it))));
        let _ = file::blocking(move || Shelf::sweep(&folder, &used)).await;
    }

    pub async fn look(&self, watched: &Watched, place: &Whereabouts) -> ConfigLook {
        let shelf = self.shelf(watched);
        let memory = self.memory(&shelf);
        let look = self.try_to_look(watched, place, &shelf, &mut *memory.lock().await).await;
        look.unwrap_or_default()
    }

    async fn try_to_look(
        &self,
        watched: &Watched,
        place: &Whereabouts,
        shelf: &Shelf,
        memory: &mut Memory,
    ) -> Option<ConfigLook> {
        let before = match memory.notes.clone() {
            Some(notes) => notes,
            None => memory.notes.insert(notes_on(shelf).await?).clone(),
        };
        let mut door = self.door(watched, place, &before);
        let snapshot = door.open().await.ok()?;
        if snapshot.files.is_empty() {
            return Some(ConfigLook::Unwatched);
        }
        let (exact, read_at) = (snapshot.exact_digest(&before.salt), Instant::now());
        let age = snapshot.age;
        let (agent, is_contained) = (snapshot.agent.clone(), snapshot.is_contained);
        let mut notes = Notes { agent, is_contained, ..before.clone() };
        let stamp = snapshot.stamp(&before.salt);
        let is_new = memory.sight.as_ref().is_none_or(|(known, ..)| *known != stamp);
        if is_new {
            // A file that is missing has no age, and an editor may be about to write it.
            sleep(if memory.sight.is_some() { SETTLES_IN } else { SETTLES_IN.saturating_sub(age) })
                .await;
        }
        if memory.unanswered.0 != exact {
            memory.unanswered = (exact.clone(), 0);
        }
        let is_judged = |notes: &Notes| notes.judged.as_ref().is_some_and(|(it, _)| *it == exact);
        let asks = !is_judged(&notes) && memory.unanswered.1 < MOST_TRIES;
        if asks {
            match door.verdict(&snapshot).await {
                Verdict::Unknown => memory.unanswered.1 += 1,
                verdict => notes.judged = Some((exact.clone(), verdict)),
            }
        }
        // The validator reads the files for itself, so they must have stayed the same throughout.
        let may_have_moved = is_new || notes.judged != before.judged;
        if may_have_moved && door.read().await.ok()?.exact_digest(&notes.salt) != exact {
            return Some(ConfigLook::Unsettled);
        }

        let versions = &watched.versions;
        let known =
            memory.sight.take().filter(|it| !is_new && it.1 == *versions && notes == before);
        let mut sight = match known {
            Some((_, _, sight)) => sight,
            None => {
                let verdict = notes.judged.clone().filter(|_| is_judged(&notes)).map(|it| it.1);
                let (shelf, versions, notes) = (shelf.clone(), versions.clone(), notes.clone());
                let snapshot = snapshot.clone();
                let work = move || {
                    let sight = compare(&snapshot, verdict, &versions, &shelf, &notes.salt);
                    let wanted = Vec::from_iter(versions.answered.iter().chain(&versions.seen));
                    let kept = (shelf.note(&notes))
                        .and_then(|()| shelf.keep(&sight.version, &snapshot, &wanted, &notes.salt));
                    (sight, kept)
                };
                let (sight, kept) = file::blocking(work).await.ok()?;
                if let Err(error) = kept
                    && !std::mem::replace(&mut memory.has_warned, true)
                {
                    tracing::warn!("cannot keep a copy of the config of {}: {error}", watched.id);
                }
                sight
            }
        };
        (memory.notes, memory.sight) =
            (Some(notes), Some((stamp, versions.clone(), sight.clone())));
        let is_in_doubt = sight.refusal.is_none() && !versions.answered.contains(&sight.version);
        sight.is_pending = is_in_doubt && door.is_pending(&snapshot).await;
        sight.age = age + read_at.elapsed();
        Some(ConfigLook::Seen(sight))
    }

    /// `line` without the values of the config as it was last seen. A program that exits as it starts
    /// often repeats the one that it objects to.
    pub async fn without_values(&self, watched: &Watched, line: String) -> Option<String> {
        let shelf = self.shelf(watched);
        let memory = self.memory(&shelf);
        let seen = memory.lock().await.sight.as_ref().map(|(.., sight)| sight.version.clone());
        let work = move || match seen.and_then(|it| shelf.get(&it, &shelf.notes().salt)) {
            Some(snapshot) => validator::hide_values(line, &snapshot),
            None => line,
        };
        file::blocking(work).await.ok()
    }

    /// Puts back the version before `from`, if that is still what is on disk.
    pub async fn roll_back(
        &self,
        watched: &Watched,
        place: &Whereabouts,
        from: &Version,
    ) -> CureResult {
        let shelf = self.shelf(watched);
        let memory = self.memory(&shelf);
        // No look may see half of it.
        let _turn = memory.lock().await;
        let (door, plan, folder) = match self.prepare(watched, place, from, &shelf).await {
            Ok(prepared) => prepared,
            Err(blind) => return CureResult::Failed(blind.why),
        };
        let (written, kept) = (door.put_back(plan).await, folder.display().to_string());
        let _ = file::blocking(move || shelf.trim_replaced(&folder)).await;
        let with_copy = |why| format!("{why}; the version that was on disk is kept in {kept}");
        match written {
            Ok(()) => CureResult::Replaced(kept),
            Err(blind) if blind.is_lost => CureResult::Uncertain(with_copy(blind.why)),
            Err(blind) => CureResult::Failed(with_copy(blind.why)),
        }
    }

    /// Keeps what is on disk in the folder that it returns, and writes nothing else.
    async fn prepare<'a>(
        &'a self,
        watched: &'a Watched,
        place: &Whereabouts,
        from: &Version,
        shelf: &Shelf,
    ) -> Result<(Door<'a>, Plan, PathBuf), Blind> {
        let (copies, to) = (shelf.clone(), watched.versions.before(from).cloned());
        let fetch = move || {
            let notes = copies.notes();
            Some((copies.get(&to?, &notes.salt)?, notes))
        };
        let lost = || Blind::new("the copy of the earlier version is missing or damaged");
        let (good, notes) = file::blocking(fetch).await?.ok_or_else(lost)?;
        let mut door = self.door(watched, place, &notes);
        let mut now = door.open().await?;
        let is_exact = now.exact_digest(&notes.salt) == from.0;
        if !is_exact && now.digest_of_meaning(&notes.salt) != from.0 {
            return Err(Blind::new("its config has changed again, so nothing was written"));
        }
        if good.is_contained != now.is_contained {
            return Err(Blind::new(
                "the earlier version is from before it moved, so nothing was written",
            ));
        }
        // The file at the end of that link was never the good config.
        if let Some(link) = now.moved_link(&good) {
            return Err(Blind::new(format!("nothing was written, since {link}")));
        }
        let places = good.files.iter().map(|it| it.place.clone());
        door.site.earlier =
            places.filter(|it| it.role == Role::Included && now.file(&it.path).is_none()).collect();
        if !door.site.earlier.is_empty() {
            let is_earlier = |file: &File| door.site.earlier.contains(&file.place);
            now.files.extend(door.read().await?.files.into_iter().filter(is_earlier));
        }
        let plan = Plan::new(&good, &now, is_exact, &notes.salt);
        if plan.is_empty() {
            return Err(Blind::new("no file of which a copy is kept has changed"));
        }
        let shelf = shelf.clone();
        let kept = file::blocking(move || shelf.keep_replaced(&now, &notes.salt)).await?;
        let unkept =
            |error| Blind::new(format!("nothing was written, since no copy can be kept: {error}"));
        Ok((door, plan, kept.map_err(unkept)?))
    }

    fn door<'a>(&'a self, watched: &'a Watched, place: &Whereabouts, notes: &Notes) -> Door<'a> {
        let site = Site {
            listed: watched.listed.clone(),
            earlier: Vec::new(),
            agent: notes.agent.clone(),
            was_contained: notes.is_contained,
            is_contained: false,
            salt: notes.salt.clone(),
        };
        Door { inspector: &self.0.inspector, subject: &watched.subject, place: place.clone(), site }
    }

    /// For `doctor`, which asks the validator afresh and writes nothing. Each text follows the names
    /// of the bots.
    pub async fn examine(&self, watched: &Watched, place: &Whereabouts) -> Vec<Finding> {
        let shelf = self.shelf(watched);
        let Some(notes) = notes_on(&shelf).await else { return Vec::new() };
        let mut door = self.door(watched, place, &notes);
        let snapshot = match door.open().await {
            Ok(snapshot) => snapshot,
            Err(Blind { why, step, .. }) => {
                let step = step.unwrap_or_else(|| "See Inside the bots.".to_owned());
                return vec![Finding::advice(format!("its config cannot be watched: {why}"), step)];
            }
        };
        let verdict = door.verdict(&snapshot).await;
        let (versions, copy, judged) =
            (watched.versions.clone(), snapshot.clone(), verdict.clone());
        let work = move || compare(&copy, Some(judged), &versions, &shelf, &notes.salt);
        let Ok(sight) = file::blocking(work).await else { return Vec::new() };
        let is_answered = watched.versions.answered.contains(&sight.version);
        findings(&snapshot, &verdict, sight.refusal, is_answered)
    }
}

async fn notes_on(shelf: &Shelf) -> Option<Notes> {
    let shelf = shelf.clone();
    file::blocking(move || shelf.notes()).await.ok()
}

/// Holds `snapshot` against the versions on the shelf. Blocks.
fn compare(
    snapshot: &Snapshot,
    verdict: Option<Verdict>,
    versions: &Versions,
    shelf: &Shelf,
    salt: &str,
) -> ConfigSight {
    let get = |version: Option<&Version>| shelf.get(version?, salt);
    let kind = snapshot.kind();
    let own = own_refusal(snapshot, get(versions.answered.last()).as_ref());
    let refusal = match (own, verdict) {
        // Our parser of YAML is not Hermes's.
        (Some(own), Some(Verdict::Takes))
            if kind == Some(Kind::Hermes) && own.why.contains("YAML") =>
        {
            None
        }
        (None, Some(Verdict::Refuses(refusal))) => Some(refusal),
        (own, _) => own,
    };
    // What the agent refuses may mean the same to us as what it took.
    let is_exact = refusal.as_ref().is_some_and(|it| it.is_certain);
    let version = Version(match is_exact {
        true => snapshot.exact_digest(salt),
        false => snapshot.digest_of_meaning(salt),
    });
    let since = |old: Option<&Version>| {
        let old = get(old.filter(|old| **old != version));
        old.map(|old| changes(&old, snapshot, is_exact)).unwrap_or_default()
    };
    ConfigSight {
        news: since(versions.seen.as_ref()),
        changes: since(versions.before(&version)),
        version,
        age: Duration::ZERO,
        refusal,
        is_pending: false,
        rereads: kind.is_some(),
    }
}

fn findings(
    snapshot: &Snapshot,
    verdict: &Verdict,
    refusal: Option<Refusal>,
    is_answered: bool,
) -> Vec<Finding> {
    let gaps = snapshot.files.iter().filter_map(|file| {
        let (why, step) = match &file.content {
            Content::Closed(why) => {
                (&why[..], "Name a regular file, and let the canary's user read it.")
            }
            Content::Missing if file.place.role == Role::Listed && refusal.is_none() => {
                ("it is not there", "Mend `config_files`.")
            }
            _ => return None,
        };
        Some(Finding::advice(format!("{} cannot be watched: {why}", file.name()), step))
    });
    let mut findings = Vec::from_iter(gaps);
    let is_read = |file: &&File| matches!(file.content, Content::Text(_) | Content::Noted(_));
    let read = Vec::from_iter(snapshot.files.iter().filter(is_read).map(|file| file.name()));
    let watches = format!("the canary watches {}: {}", count(read.len(), "file"), list(&read, 3));
    findings.extend(match (refusal, &snapshot.agent, verdict) {
        (Some(refusal), ..) if is_answered => Some(Finding::advice(
            format!("its config has a fault, though it starts and answers with it: {refusal}"),
            "Mend that.",
        )),
        (Some(refusal), ..) => Some(Finding::fault(
            format!("its config would be refused: {refusal}"),
            "Mend that before anything restarts it, or try `botcanary rollback`.",
        )),
        (None, ..) if read.is_empty() => None,
        (None, Some(agent), Verdict::Takes) => {
            Some(Finding::Fine(format!("{watches}. {}'s own validator takes them", agent.kind.name())))
        }
        (None, Some(agent), _) if agent.kind != Kind::ClaudeCode => Some(Finding::advice(
            format!("{watches}. It checks only their syntax, since {}'s validator cannot be run", agent.kind.name()),
            "Run the canary as the agent's user, and have the agent's program on the agent's own PATH.",
        )),
        (None, ..) => Some(Finding::Fine(watches)),
    });
    findings
}
