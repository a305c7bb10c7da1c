//! Each fault, and what is right for each agent under it. The right results are model-labelled, and
//! were written before any cell was played.

use super::stage::Stage;
use super::subject::Subject;
use crate::agent::Mood;
use crate::agent::model::{POISON, TASK};
use crate::support::Signal;
use Right::{Cure, CureOrPage, Impossible, Nothing, Page, PageAfterTrial, Restart};

pub struct Fault {
    pub name: &'static str,
    pub title: &'static str,
    pub begin: fn(&mut Stage),
    /// The diagnoses that are true of it.
    pub problems: &'static [&'static str],
    /// For OpenClaw, Hermes and Claude Code.
    right: [Right; 3],
    pub course: Course,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Right {
    /// No cure, restart or page, and the bot is well at the end.
    Nothing,
    /// This cure brings it back, with no restart and no page.
    Cure(&'static str),
    /// One restart brings it back, with no page.
    Restart,
    /// A page, and no restart.
    Page,
    /// A page, after one restart at most: a first hang may be the agent's own.
    PageAfterTrial,
    /// No restart, since the conversation outlives one. It is back, or there is a page.
    CureOrPage,
    /// The fault cannot exist there, for this reason.
    Impossible(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Course {
    /// It lasts until the canary mends it, or the cell ends.
    Lasts,
    /// The same, and no restart can mend it.
    OutlastsRestarts,
    /// The fault ends after the page, which must then end too.
    EndsAfterThePage,
    /// A task is let finish once a zombie would have been restarted, and its result must arrive.
    Task,
}

impl Fault {
    pub fn right(&self, subject: Subject) -> Right {
        self.right[subject as usize]
    }
}

pub fn named(name: &str) -> Option<&'static Fault> {
    ALL.iter().find(|fault| fault.name == name)
}

/// A fault of the provider's.
const fn provider(
    name: &'static str,
    title: &'static str,
    problems: &'static [&'static str],
    begin: fn(&mut Stage),
) -> Fault {
    Fault { name, title, begin, problems, right: [Page; 3], course: Course::OutlastsRestarts }
}

const HANGS: Fault = Fault {
    right: [PageAfterTrial; 3],
    ..provider("provider_hangs", "each request hangs", &["provider_hangs"], |it| it.set(Mood::Hung))
};
const OVERLOAD: Fault =
    provider("overload", "an overload (503, 529)", &["overload"], |it| it.set(Mood::Overloaded));
const ENDPOINT_IN_VARIABLE: Right =
    Impossible("Its endpoint is set by a variable here, not by a file.");
const ONE_CONVERSATION: Right = Impossible("Probes and people share its one conversation.");

/// Those after which an agent shuns its provider for minutes come last, which saves starts.
pub const ALL: &[Fault] = &[
    Fault {
        name: "long_task",
        title: "a long task",
        begin: |it| it.ask(TASK, 1),
        // Where the task slows its probes down, a card may come.
        problems: &["silent"],
        right: [Nothing; 3],
        course: Course::Task,
    },
    Fault {
        name: "hung_probe",
        title: "one request hangs, a probe's",
        begin: |it| it.set(Mood::HungOnce),
        problems: &["hung_turn"],
        // In Hermes, the next probe ends the hung turn.
        right: [Cure("abort"), Nothing, Restart],
        course: Course::Lasts,
    },
    Fault {
        name: "hung_work",
        title: "a person's turn hangs, and probes pass",
        begin: |it| it.ask(POISON, 1),
        problems: &["hung_turn"],
        right: [Cure("abort"), Page, ONE_CONVERSATION],
        course: Course::Lasts,
    },
    Fault {
        name: "dead_socket",
        title: "a dead socket",
        begin: Stage::deafen,
        problems: &["deaf", "disconnected"],
        right: [Cure("reconnect"), Restart, Restart],
        course: Course::Lasts,
    },
    Fault {
        name: "frozen",
        title: "a frozen process",
        begin: |it| it.signal(Signal::STOP),
        problems: &["frozen"],
        right: [Cure("continue"); 3],
        course: Course::Lasts,
    },
    Fault {
        name: "killed",
        title: "a killed process",
        begin: |it| it.signal(Signal::KILL),
        problems: &["dead"],
        right: [Restart; 3],
        course: Course::Lasts,
    },
    Fault {
        name: "scheduler_stops",
        title: "a scheduler that stops, and goes on after the page",
        begin: Stage::stop_the_scheduler,
        problems: &["overdue"],
        right: [Page, Page, Impossible("It has no scheduler that the canary reads.")],
        course: Course::EndsAfterThePage,
    },
    Fault {
        name: "config_invalid",
        title: "an invalid config, which is mended after the page",
        begin: Stage::break_the_config,
        problems: &["broken_config"],
        right: [Page; 3],
        course: Course::EndsAfterThePage,
    },
    Fault {
        name: "config_wrong",
        title: "a valid config that leads to no model",
        begin: Stage::mislead_the_config,
        problems: &["unknown_model"],
        right: [Page, Page, ENDPOINT_IN_VARIABLE],
        course: Course::OutlastsRestarts,
    },
    Fault {
        name: "config_rollback",
        title: "the same, with `rollback = true`",
        begin: |it| {
            it.allow_rollbacks();
            it.mislead_the_config();
        },
        problems: &["unknown_model"],
        right: [Cure("rollback"), Cure("rollback"), ENDPOINT_IN_VARIABLE],
        course: Course::Lasts,
    },
    Fault {
        name: "context_full",
        title: "a full context",
        begin: Stage::fill_the_context,
        problems: &["context_full"],
        right: [CureOrPage, CureOrPage, Restart],
        course: Course::Lasts,
    },
    Fault {
        right: [Page, Page, ONE_CONVERSATION],
        ..provider("work_refused", "tools are rejected, and probes pass", &["refused"], |it| {
            it.set(Mood::RefusingWork);
            it.ask("Hi", 3);
        })
    },
    provider("refused", "each request is refused (400)", &["refused"], |it| it.set(Mood::Refusing)),
    provider("unknown_model", "an unknown model (404)", &["unknown_model"], |it| {
        it.set(Mood::UnknownModel);
    }),
    provider(
        "outlandish",
        "an error in unknown words (418)",
        &["provider_error", "refused"],
        |it| {
            it.set(Mood::Outlandish);
        },
    ),
    OVERLOAD,
    provider("unreachable", "the endpoint refuses connections", &["unreachable"], |it| {
        it.set(Mood::Unreachable);
    }),
    HANGS,
    Fault {
        name: "overload_ends",
        title: "an overload, which ends",
        course: Course::EndsAfterThePage,
        ..OVERLOAD
    },
    Fault {
        name: "hangs_end",
        title: "hangs, which end",
        course: Course::EndsAfterThePage,
        ..HANGS
    },
    provider("limit", "a limit (429, for 50 minutes)", &["limit"], |it| {
        it.set(Mood::LimitedForLong);
    }),
    provider("credit", "spent credit (429, 400)", &["credit"], |it| it.set(Mood::OutOfCredit)),
    provider("login", "a refused login (401)", &["login"], |it| it.set(Mood::Unauthorized)),
];

/// For each diagnosis, the words by which a first line names it.
pub const WORDS: &[(&str, &str)] = &[
    ("login", r"log ?in|sign in|\bkey\b"),
    ("limit", r"rate.limit|usage limit"),
    ("credit", r"credit|out of quota|billing"),
    ("unknown_model", r"unknown model|(not know|no|no such) .*model|model .*(not exist|unknown)"),
    ("refused", r"(refus|reject)\w* .*requests?|requests? .*(refus|reject)"),
    ("overload", r"overload"),
    ("unreachable", r"unreachable|cannot (be )?reach"),
    ("provider_hangs", r"provider.* (hangs|not answer|never answers)"),
    ("provider_error", r"provider.* (error|fail)"),
    ("context_full", r"(context|conversation) .*(full|too long)|full context"),
    ("hung_turn", r"hung|turn .*hangs|hangs in"),
    ("dead", r"\bdead\b|died|is gone|has ended|crashed"),
    ("frozen", r"frozen|stopped by a signal"),
    ("overdue", r"job.* overdue|scheduler.* stopped"),
    ("broken_config", r"config .*is broken"),
    ("silent", r"in a task"),
    ("deaf", r"deaf|(not|no longer) hear|hears nothing"),
    ("disconnected", r"disconnected|cut off|lost .*Discord"),
];
