//! What is told of a program that failed.
//!
//! Its output may hold keys whose shape we cannot know, so not a byte of it is passed on. People get
//! its exit status, and those of our own phrases that occur in it. The output itself stays in
//! memory, masked, for whoever may use the control socket.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::local::Output;
use crate::core::Time;
use crate::{clock, http, mask};

/// How much of the end of each of its two outputs is kept and searched.
const MOST_BYTES: usize = 8 << 10;
const MOST_PHRASES: usize = 2;
const NO_ROUTE: &str = "No route to host";

/// The most telling come first.
const PHRASES: [&str; 36] = [
    // systemctl
    "only valid for start",
    "Access denied",
    "Interactive authentication required",
    "systemctl: not found",
    "Failed to connect to",
    "is masked",
    "is destructive",
    "control process exited with error code",
    "A dependency job",
    // ssh and sudo
    "Host key verification failed",
    "Could not resolve hostname",
    "a password is required",
    "not in the sudoers file",
    // Docker, supervisord and kubectl
    "Cannot connect to the Docker daemon",
    "No such container",
    "spawn error",
    "Forbidden",
    "Unauthorized",
    "must be logged in",
    "denied the request",
    "no such host",
    // The system
    "Permission denied",
    "Operation not permitted",
    "Connection refused",
    "Connection reset",
    NO_ROUTE,
    "Network is unreachable",
    "Address already in use",
    "No space left on device",
    "Read-only file system",
    "No such file or directory",
    "No such process",
    "certificate",
    "not found",
    "timed out",
    "canceled",
];

/// A program's own words. It has no `Debug`, so that it slips into no log.
#[derive(Clone, Serialize, Deserialize)]
pub struct Failure {
    pub at: Time,
    pub program: String,
    /// Such as `exit 1`.
    pub ending: String,
    pub output: String,
}

/// The latest failure of each program, for each service, `fresh` and host.
#[derive(Default)]
pub(crate) struct Failures(Mutex<BTreeMap<(String, String), Failure>>);

impl Failures {
    /// Keeps the output under `key`, and returns a sentence that is safe to show and to store.
    pub(crate) fn note(&self, key: String, program: &str, output: &Output) -> String {
        let ends = [&output.stdout, &output.stderr].map(|text| mask::tail(text, MOST_BYTES).trim());
        let written = ends.join("\n");
        let failure = Failure {
            at: clock::wall(),
            program: program.to_owned(),
            ending: output.ending(),
            output: mask::mask(written.trim()),
        };
        let sentence = failure.sentence(&written, std::env::consts::OS);
        let key = (key, program.to_owned());
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(key, failure);
        sentence
    }

    pub(crate) fn of(&self, keys: &[String]) -> Vec<Failure> {
        let all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let own = all.iter().filter(|((key, _), _)| keys.contains(key));
        let mut failures: Vec<_> = own.map(|(_, failure)| failure.clone()).collect();
        failures.sort_by_key(|failure| failure.at);
        failures
    }
}

impl Failure {
    fn sentence(&self, written: &str, system: &str) -> String {
        let Self { program, ending, .. } = self;
        let output = written.to_lowercase();
        let known = PHRASES.iter().filter(|phrase| output.contains(&phrase.to_lowercase()));
        let known: String =
            known.take(MOST_PHRASES).map(|phrase| format!(", \"{phrase}\"")).collect();
        let sentence = format!("`{program}` failed ({ending}{known})");
        if output.contains(&NO_ROUTE.to_lowercase()) {
            http::without_route(sentence, system)
        } else {
            sentence
        }
    }
}

#[test]
fn on_macos_a_host_without_a_route_may_be_one_that_the_system_withholds() {
    let sentence = |output: &str, system| {
        let (program, ending) = ("ssh".to_owned(), "exit 255".to_owned());
        Failure { at: Time::default(), program, ending, output: String::new() }
            .sentence(output, system)
    };
    let no_route = "ssh: connect to host box2 port 22: No route to host";
    assert!(sentence(no_route, "macos").contains("denying it the local network"));
    assert!(sentence(no_route, "linux").ends_with("host\")"));
    assert!(sentence("Connection refused", "macos").ends_with("refused\")"));
}
