//! The ways to start `botcanary answer` where a service runs, and what it means if one fails.

use super::wire::{self, Outcome, Reply, Request, VERSION, Whose};
use crate::evidence::file;
use crate::evidence::inspector::Subject;
use crate::evidence::source::Blind;
use crate::host::{Container, Host, Hosts, Whereabouts, ssh};

const SCRIPT: &str = include_str!("feed.sh");

pub(super) struct Route {
    host: Option<Host>,
    /// What runs a program in the container. Empty if botcanary runs on the machine itself.
    exec: Vec<String>,
    pub whose: Whose,
}

/// First botcanary on the service's machine, which enters a container by itself if it may. Then
/// botcanary in the container.
pub(super) fn all(subject: &Subject, place: &Whereabouts) -> Vec<Route> {
    let host = place.pids.as_ref().map_or(&subject.host, |pids| &pids.host);
    let route = |exec: &[String], whose| Route { host: host.clone(), exec: exec.to_vec(), whose };
    let on_the_machine = match (&place.pids, &place.container) {
        (Some(pids), container) => Some(Whose::Pids {
            main: pids.main,
            group: pids.group.clone(),
            written: pids.written,
            is_container: container.is_some(),
        }),
        (None, None) => Some(Whose::Nobody),
        (None, Some(_)) => None,
    };
    let mut routes = Vec::from_iter(on_the_machine.map(|whose| route(&[], whose)));
    if let Some(Container::One { exec }) = &place.container {
        routes.push(route(exec, Whose::OwnContainer));
    }
    routes
}

impl Route {
    /// Whether both lead to the same run of a service in the same way.
    pub(super) fn is(&self, other: &Self) -> bool {
        (&self.host, &self.exec, self.whose.main())
            == (&other.host, &other.exec, other.whose.main())
    }

    /// An error may be gone by the next look. What is not, is `Shut`.
    pub(super) async fn ask(&self, hosts: &Hosts, request: &Request) -> Result<Reply, Blind> {
        let text = serde_json::to_string(request)
            .map_err(|_| Blind::new("the question cannot be written down"))?;
        // This very program, even if an upgrade has replaced its file. With a HOME it looks up no
        // user, which in a container would load the container's libraries.
        let ourselves = format!("/proc/{}/exe", std::process::id());
        let mut words = vec!["feed", &text];
        words.extend(self.exec.iter().map(String::as_str));
        match (self.exec.is_empty(), &self.host) {
            (true, None) => words.extend(["env", "-i", "HOME=/root", &ourselves]),
            _ => words.push("botcanary"),
        }
        words.push("answer");

        let call = hosts.function(self.host.as_ref(), "sh", SCRIPT, &words, String::new());
        let printed = if request.question.acts() {
            call.await
        } else {
            let lane = format!("inside {:?} {:?}", self.host, self.exec.first());
            hosts
                .pass(&lane, request.limit, call)
                .await
                .unwrap_or_else(|it| Err(ssh::Error::Lost(it)))
        };
        let printed = printed.map_err(|error| Blind {
            is_lost: !matches!(error, ssh::Error::Unreachable(_)),
            ..Blind::new(format!("botcanary {} cannot be asked: {error}", self.place()))
                .step("See Supervisors.")
        })?;
        let read = file::blocking(move || (wire::read(&printed), printed)).await;
        match read.map_err(|late| Blind { is_lost: true, ..late.into() })? {
            (Some(Ok(reply)), _) => Ok(reply),
            (Some(Err(wire::Unread::Garbled)), _) => Err(wire::unknown_format()),
            (Some(Err(wire::Unread::OtherVersion(version))), _) => {
                Ok(self
                    .lacks(&format!("is version {version}, whose answers the canary cannot read")))
            }
            (None, printed) => self.without_a_reply(&printed),
        }
    }

    /// What was printed may hold anything, so it is only searched.
    fn without_a_reply(&self, printed: &str) -> Result<Reply, Blind> {
        let status = printed.lines().next_back().and_then(|it| it.parse::<u8>().ok());
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| printed.contains(phrase));
        if says(&["(NotFound)", "container not found", "o such container", "is not running"]) {
            Err(Blind::new("its container has just ended").step("Try again once it runs."))
        } else if says(&["(Forbidden)", "is forbidden"]) {
            let step = "Give the Role `get` on pods, and `get` and `create` on pods/exec.";
            Ok(shut(Blind::new("the canary may run nothing in its pod").step(step)))
        } else if says(&["unrecognized subcommand"]) {
            Ok(self.lacks("is too old to be asked"))
        } else if matches!(status, Some(126 | 127)) || says(&["not found", "o such file"]) {
            Ok(self.lacks("is missing, or cannot start"))
        } else {
            let status = status.map(|it| format!(" (exit {it})")).unwrap_or_default();
            let blind = Blind::new(format!("botcanary {} gave no answer{status}", self.place()));
            Err(Blind {
                is_lost: true,
                ..blind.step("See that `botcanary --version` works there.")
            })
        }
    }

    fn lacks(&self, fault: &str) -> Reply {
        let step = match &self.host {
            Some(host) if self.exec.is_empty() => {
                format!("Install botcanary {VERSION} on {host}. It needs no config there.")
            }
            _ => format!(
                "Put botcanary {VERSION} on the container's PATH. It needs no config there."
            ),
        };
        shut(Blind::new(format!("botcanary {} {fault}", self.place())).step(step))
    }

    fn place(&self) -> String {
        match &self.host {
            Some(host) if self.exec.is_empty() => format!("on {host}"),
            _ => "in its container".to_owned(),
        }
    }
}

fn shut(why: Blind) -> Reply {
    Reply { outcome: Outcome::Shut(why), kept: None }
}
