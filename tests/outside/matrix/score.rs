//! What an operator saw of a cell, and whether that was right.

use std::fmt;
use std::time::Duration;

use botcanary::core::{Time, UserId};
use fake_discord::Message;
use regex::Regex;
use serde_json::Value;

use super::faults::{Course, Fault, Right, WORDS};
use super::subject::Subject;
use super::watcher::Version;

/// Diagnoses that tell what the canary saw, and claim no cause.
const SYMPTOMS: [&str; 4] = ["silent", "canned", "wrong", "error"];

pub struct Seen {
    owner: UserId,
    /// When the run of the agent that met the fault began.
    pub agent_started: Time,
    pub fault_ended: Option<Duration>,
    versions: Vec<Version>,
    /// What `incidents --json` printed last.
    pub incidents: Vec<Value>,
    /// The diagnosis of the open incident as each page came, or null.
    diagnoses: Vec<Value>,
    /// Each cure, and when it was first seen.
    cures: Vec<(String, Duration)>,
    pub restarts: Vec<Duration>,
    pub task_finished: bool,
    pub is_green: bool,
    /// What `why` printed at the end.
    pub why: String,
}

impl Seen {
    pub fn new(owner: UserId, agent_started: Time) -> Self {
        Self {
            owner,
            agent_started,
            fault_ended: None,
            versions: Vec::new(),
            incidents: Vec::new(),
            diagnoses: Vec::new(),
            cures: Vec::new(),
            restarts: Vec::new(),
            task_finished: false,
            is_green: false,
            why: String::new(),
        }
    }

    pub fn note(&mut self, after: Duration, versions: Vec<Version>, incidents: Vec<Value>) {
        (self.versions, self.incidents) = (versions, incidents);
        let open = self.incidents.iter().rfind(|it| it["ended_at"].is_null());
        let diagnosis = open.map(|it| it["diagnosis"].clone()).unwrap_or_default();
        self.diagnoses.resize(self.pages().len(), diagnosis);

        let name = |cure: &Value| cure["cure"].as_str().unwrap_or_default().to_owned();
        let mut cures: Vec<_> = self.of_incidents("cures").map(name).collect();
        // An abort in a person's conversation belongs to no incident. A notice tells of it.
        if cures.is_empty() && self.posts().any(|it| top(&it.message, 1).contains("aborted")) {
            cures.push("abort".to_owned());
        }
        let new = cures.into_iter().skip(self.cures.len());
        self.cures.extend(new.map(|cure| (cure, after)));
    }

    fn of_incidents(&self, list: &str) -> impl Iterator<Item = &Value> {
        self.incidents.iter().flat_map(move |it| it[list].as_array().into_iter().flatten())
    }

    /// Each version of each card, page and notice, without the pinned board.
    fn posts(&self) -> impl DoubleEndedIterator<Item = &Version> {
        let is_board = |id| self.versions.iter().any(|it| it.message.id == id && it.message.pinned);
        self.versions
            .iter()
            .filter(move |it| !it.message.text().is_empty() && !is_board(it.message.id))
            .filter(|it| !it.message.buttons().contains(&"Incidents"))
    }

    /// Each message that pinged the owner, as it read then.
    fn pages(&self) -> Vec<&Version> {
        let mut pages: Vec<_> = self.posts().filter(|it| self.is_page(&it.message)).collect();
        pages.sort_by_key(|it| it.message.id);
        pages.dedup_by_key(|it| it.message.id);
        pages
    }

    fn is_page(&self, message: &Message) -> bool {
        message.pinged.users.contains(&self.owner)
    }

    pub fn paged(&self) -> Option<Duration> {
        self.pages().first().map(|page| page.after)
    }

    fn has_open_incident(&self) -> bool {
        self.incidents.iter().any(|it| it["ended_at"].is_null())
    }

    /// Whether an incident has come and gone, or a cure needed none.
    pub fn is_treated(&self) -> bool {
        !(self.incidents.is_empty() && self.cures.is_empty() || self.has_open_incident())
    }

    /// Whether no incident is open, and no page still reads as an alarm.
    pub fn is_all_clear(&self) -> bool {
        let latest = |page: &Version| self.posts().rfind(|it| it.message.id == page.message.id);
        let is_alarm = |it: &Version| it.message.buttons().contains(&"I'm on it");
        !self.has_open_incident() && !self.pages().into_iter().filter_map(latest).any(is_alarm)
    }
}

/// How a page's first line, or else the card's, told of the cause.
#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    WrongAndSure,
    Unnamed,
    Named,
}

pub struct Score {
    pub fault: &'static Fault,
    pub subject: Subject,
    pub seen: Seen,
    /// What was wrong with the action.
    pub flaw: Option<&'static str>,
    /// One for each page. With none, one for the card or the notice, if there was any.
    pub namings: Vec<Naming>,
}

impl Score {
    pub fn new(fault: &'static Fault, subject: Subject, seen: Seen) -> Self {
        let pages = seen.pages().into_iter().zip(&seen.diagnoses);
        let mut namings: Vec<_> =
            pages.map(|(it, told)| naming(fault, &top(&it.message, 1), told)).collect();
        if namings.is_empty() {
            let card = seen.posts().rfind(|it| it.message.text().contains("\nIncident "));
            let told = seen.incidents.last().map_or(&Value::Null, |it| &it["diagnosis"]);
            // A card's title tells how its incident stands, and the line below it the cause.
            let lines = card.map(|it| (it, 2)).or(seen.posts().next_back().map(|it| (it, 1)));
            namings.extend(lines.map(|(it, lines)| naming(fault, &top(&it.message, lines), told)));
        }
        Self { fault, subject, flaw: flaw(fault, fault.right(subject), &seen), namings, seen }
    }

    pub fn is_right(&self) -> bool {
        self.flaw.is_none() && self.namings.iter().all(|it| *it == Naming::Named)
    }

    /// The naming of each page.
    pub fn pages(&self) -> &[Naming] {
        &self.namings[..self.seen.diagnoses.len()]
    }

    /// Whether the last restart mended something. Any before it did not.
    pub fn a_restart_mended(&self) -> bool {
        self.fault.course == Course::Lasts && !self.seen.restarts.is_empty() && self.seen.is_green
    }

    /// Each page and card, as a person would have read it.
    pub fn story(&self) -> String {
        let tell = |Version { after, message }: &Version| {
            let kind = if self.seen.is_page(message) { "page" } else { "post" };
            let edited = if message.edits > 0 { ", edited" } else { "" };
            let buttons: String = message.buttons().iter().map(|it| format!("[{it}]")).collect();
            format!("-- {} s, a {kind}{edited}\n{}\n{buttons}\n", after.as_secs(), message.text())
        };
        self.seen.posts().map(tell).collect::<String>() + "-- why\n" + &self.seen.why
    }
}

fn flaw(fault: &Fault, right: Right, seen: &Seen) -> Option<&'static str> {
    let (restarts, is_paged) = (seen.restarts.len(), seen.paged().is_some());
    let most_restarts = usize::from(matches!(right, Right::Restart | Right::PageAfterTrial));
    let must_page = matches!(right, Right::Page | Right::PageAfterTrial);
    let may_page = must_page || right == Right::CureOrPage;
    let has_ended = fault.course == Course::EndsAfterThePage;
    let lacks_cure =
        matches!(right, Right::Cure(it) if seen.cures.iter().all(|(cure, _)| cure != it));
    let is_credited = seen.of_incidents("restarts").any(|it| it["result"] == "helped");
    let flaws = [
        (restarts > most_restarts, "a needless restart"),
        (must_page && !is_paged, "no page"),
        (!may_page && is_paged, "a needless page"),
        (seen.pages().len() > 1, "more than one page"),
        (right == Right::Nothing && !seen.cures.is_empty(), "a needless cure"),
        (lacks_cure, "not the right cure"),
        (right == Right::Restart && restarts == 0, "no restart"),
        (fault.course == Course::Task && !seen.task_finished, "the task was lost"),
        (fault.course != Course::Task && !is_paged && !seen.is_green, "not back"),
        (must_page && !has_ended && seen.is_green, "shown as healthy"),
        (has_ended && !seen.is_all_clear(), "the page did not end"),
        (fault.course != Course::Lasts && is_credited, "a restart got the credit"),
    ];
    flaws.into_iter().find_map(|(holds, flaw)| holds.then_some(flaw))
}

/// The line must hold the words for the cause, and the diagnosis, if there is one, must agree.
fn naming(fault: &Fault, line: &str, diagnosis: &Value) -> Naming {
    let says = |words: &str| Regex::new(&format!("(?i){words}")).unwrap().is_match(line);
    let said: Vec<_> = WORDS.iter().filter(|(_, words)| says(words)).map(|(it, _)| *it).collect();
    let is_true = |problem: &str| fault.problems.contains(&problem);
    let is_false = |problem: &str| {
        let is_vague = problem == "provider_error" && fault.course != Course::Lasts;
        !is_true(problem) && !is_vague && !SYMPTOMS.contains(&problem)
    };
    let problem = diagnosis["problem"].as_str();
    let is_wrong_and_sure = match problem {
        Some(problem) => is_false(problem) && diagnosis["sure"] == true,
        None => said.iter().any(|it| is_false(it)) && !says("may|seems|likely|guess"),
    };
    if problem.is_none_or(is_true) && said.iter().any(|it| is_true(it)) {
        Naming::Named
    } else if is_wrong_and_sure {
        Naming::WrongAndSure
    } else {
        Naming::Unnamed
    }
}

fn top(message: &Message, lines: usize) -> String {
    Vec::from_iter(message.text().lines().take(lines)).join("\n")
}

/// What was done and how soon, and in bold what was wrong.
impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Seen { cures, restarts, .. } = &self.seen;
        let mut deeds: Vec<_> = cures.iter().map(|(cure, after)| (*after, cure.as_str())).collect();
        deeds.extend(restarts.iter().map(|after| (*after, "restart")));
        deeds.extend(self.seen.pages().iter().map(|page| (page.after, "page")));
        deeds.sort_unstable();
        let deeds = deeds.iter().map(|(after, deed)| format!("{deed} {} s", after.as_secs()));
        let deeds = deeds.collect::<Vec<_>>().join(", ");
        f.write_str(if deeds.is_empty() { "nothing" } else { &deeds })?;
        let misnaming = [(Naming::WrongAndSure, "a wrong cause"), (Naming::Unnamed, "no cause")];
        let misnaming = misnaming.into_iter().find(|(it, _)| self.namings.contains(it));
        let mut flaws = self.flaw.into_iter().chain(misnaming.map(|(_, flaw)| flaw));
        flaws.try_for_each(|flaw| write!(f, "; **{flaw}**"))
    }
}
