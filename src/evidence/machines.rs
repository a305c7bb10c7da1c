//! Finds a service's processes, on this machine or on another.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use tokio::time::timeout;

use super::member::Member;
use super::scans::Scans;
use super::source::Blind;
use super::table::Table;
use super::{SLACK, far, file, frozen};
use crate::host::{Host, Hosts, Pids, ssh};

const SCRIPT: &str = include_str!("remote.sh");
const CALL_LIMIT: Duration = Duration::from_secs(20);

type Tables = Arc<Scans<Result<Table, Blind>>>;

pub(super) struct Machines {
    hosts: Hosts,
    tables: Mutex<HashMap<Option<Host>, Tables>>,
}

impl Machines {
    pub(super) fn new(hosts: Hosts) -> Self {
        Self { hosts, tables: Mutex::default() }
    }

    /// The main process, then the other live ones, oldest first. Empty if the main one is gone.
    pub(super) async fn family(&self, pids: &Pids) -> Result<Vec<Member>, Blind> {
        let table = self.table(pids).await;
        let table = table.as_ref().as_ref().map_err(Blind::clone)?;
        match table.get(pids.main) {
            Some(main) if is_younger(main, pids) => Err(younger()),
            Some(_) => Ok(table.family(pids.main, &pids.group)),
            None if self.is_gone(pids).await? => Ok(Vec::new()),
            None => Err(hidden()),
        }
    }

    async fn table(&self, pids: &Pids) -> Arc<Result<Table, Blind>> {
        let scan = async |only: Vec<u32>| match &pids.host {
            Some(host) => Ok(Table::parse(&self.call(host, &["processes"]).await?)),
            None => Ok(file::blocking(move || Table::scan(&only)).await?),
        };
        // A control group names them all, which spares a scan of the whole machine.
        if pids.host.is_none() && !pids.group.is_empty() {
            return Arc::new(scan(pids.group.clone()).await);
        }
        let tables = {
            let mut all = self.tables.lock().unwrap_or_else(PoisonError::into_inner);
            all.entry(pids.host.clone()).or_default().clone()
        };
        tables.fresh(scan(Vec::new())).await
    }

    /// Sends SIGCONT, to the youngest first.
    pub(super) async fn let_continue(&self, host: &Host, pids: Vec<u32>) -> Result<(), Blind> {
        let pids = Vec::from_iter(pids.iter().rev().map(u32::to_string));
        let words = Vec::from_iter(["let_continue"].into_iter().chain(pids.iter().map(|it| &**it)));
        match timeout(CALL_LIMIT, self.hosts.call(host, "kill", SCRIPT, &words)).await {
            Ok(Ok(printed)) if printed.contains("denied") => Err(frozen::denied()),
            Ok(Ok(_)) => Ok(()),
            Ok(Err(ssh::Error::Lost(why))) => Err(Blind { is_lost: true, ..Blind::new(why) }),
            Ok(Err(error)) => Err(Blind::new(format!("on {host}, {error}"))),
            Err(_) => Err(Blind::late(CALL_LIMIT)),
        }
    }

    async fn is_gone(&self, pids: &Pids) -> Result<bool, Blind> {
        if far::entered_network().is_some() {
            return Ok(false);
        }
        let Some(host) = &pids.host else {
            let pid = i32::try_from(pids.main).ok().and_then(Pid::from_raw);
            return Ok(pid.is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH)));
        };
        Ok(self.call(host, &["is_gone", &pids.main.to_string()]).await?.trim() == "yes")
    }

    async fn call(&self, host: &Host, words: &[&str]) -> Result<String, Blind> {
        let call = self.hosts.call(host, "ps", SCRIPT, words);
        let blind = |why| Blind::new(format!("the processes on {host} cannot be listed: {why}"));
        match self.hosts.pass(host.as_str(), CALL_LIMIT, call).await {
            Ok(Ok(printed)) => Ok(printed),
            Ok(Err(ssh::Error::Refused(why))) => Err(blind(why).step("Install procps there.")),
            Ok(Err(error)) => Err(blind(error.to_string()).step(ssh::CURE)),
            Err(why) => Err(blind(why).step(ssh::CURE)),
        }
    }
}

/// Than the file that names it.
pub(super) fn is_younger(main: &Member, pids: &Pids) -> bool {
    pids.written.is_some_and(|file| main.age + SLACK < file)
}

/// Its id may have passed to a stranger, or the clock may have stepped. Neither shows the bot dead.
fn younger() -> Blind {
    Blind::new("its process seems younger than its `pid_file`, and may be a stranger").step(
        "Have the file written at each start. If the clock has stepped, the next answer mends it.",
    )
}

fn hidden() -> Blind {
    Blind::new("its processes are hidden from the canary's user").step(
        "Run the canary as the service's user, or let it see them: no ProtectProc= in its unit, \
         and the gid= group of a /proc with hidepid=.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_script_calls_a_process_gone_only_if_there_is_none() {
        let is_gone = async |pid: u32| {
            let (hosts, script) = (Hosts::default(), format!("{SCRIPT}\nLC_ALL=C is_gone {pid}"));
            hosts.output(&mut hosts.command("sh"), &script).await.unwrap().stdout
        };
        assert_eq!(is_gone(1).await, "no\n");
        assert_eq!(is_gone(i32::MAX as u32).await, "yes\n");
    }
}
