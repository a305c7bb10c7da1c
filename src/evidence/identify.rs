//! Which program a service runs, and as which bots it logs in.

use std::collections::{BTreeSet, HashMap};

use super::member::{MOST_CANDIDATES, Member};
use super::source::Places;
use super::table::Table;
use super::{SOURCES, file};
use crate::core::UserId;
use crate::platform::Platform;
use crate::secret::token_owners;

const MOST_BYTES: u64 = 1 << 20;

/// Of a token, only the account's id is kept.
#[derive(Clone, Debug, Default)]
pub(crate) struct Occupant {
    pub preset: Option<&'static str>,
    pub bots: BTreeSet<UserId>,
    /// Their tokens only lie in its folder, as they would for an editor that was opened there.
    pub is_guess: bool,
    /// Those whose tokens are in a known agent's files, whatever it was handed.
    pub in_files: BTreeSet<UserId>,
    /// The service's processes.
    pub pids: Vec<u32>,
    /// None, unless it is a known agent that runs as our own user.
    pub places: Places,
    /// Of the process, if it is a known agent.
    pub age: Option<std::time::Duration>,
}

/// One for each of these main processes.
pub(crate) async fn identify(mains: Vec<Option<u32>>) -> Vec<Occupant> {
    let count = mains.len();
    let look = move || {
        let table = Table::scan(&[]);
        let family = |main: Option<u32>| main.map(|it| table.family(it, &[])).unwrap_or_default();
        mains.into_iter().map(|main| occupant(&family(main))).collect()
    };
    file::blocking(look).await.unwrap_or_else(|_| vec![Occupant::default(); count])
}

/// What the process that a lock or state file names was started with, if it still runs. Blocks.
pub(super) fn environment(pid: u32, start: Option<u64>) -> Option<HashMap<String, String>> {
    let table = Table::scan(&[pid]);
    let process = table.get(pid).filter(|it| it.may_have_started_at(start))?;
    Some(process.surroundings().ok()?.into_variables())
}

/// Every account whose token one of `members` was handed, or finds in its files. Blocks.
pub(super) fn accounts(members: &[Member]) -> BTreeSet<UserId> {
    &occupant(members).bots | &handed(members)
}

/// The same without their files, whose paths mean nothing outside their container. Blocks.
pub(super) fn handed(members: &[Member]) -> BTreeSet<UserId> {
    let mut accounts = BTreeSet::new();
    for around in members.iter().take(MOST_CANDIDATES).filter_map(|it| it.surroundings().ok()) {
        accounts.extend(around.values().flat_map(token_owners));
    }
    accounts
}

fn occupant(members: &[Member]) -> Occupant {
    let mut found =
        Occupant { pids: members.iter().map(|it| it.pid).collect(), ..Occupant::default() };
    for member in members.iter().take(MOST_CANDIDATES) {
        let source =
            SOURCES.iter().find(|it| it.recognises(member) || it.has_left_its_mark(member));
        found.preset = source.map(|it| it.preset());
        if let Ok(around) = member.surroundings() {
            let files = match source {
                Some(source) => source.token_files(member, &around),
                None => Vec::from_iter(around.folder.iter().map(|folder| folder.join(".env"))),
            };
            let texts = files.iter().filter_map(|path| file::head(path, MOST_BYTES).ok());
            let in_files: BTreeSet<_> = texts
                .flat_map(|(bytes, _)| token_owners(&String::from_utf8_lossy(&bytes)))
                .collect();
            if source.is_some() {
                found.in_files.clone_from(&in_files);
            }
            // What a process is handed outranks a file that several may share.
            let handed: BTreeSet<_> = around.values().flat_map(token_owners).collect();
            if source.is_some() || found.bots.is_empty() {
                let is_handed = !handed.is_empty();
                // An agent may be handed the token of one platform, and keep the other's in a file.
                let platforms =
                    BTreeSet::from_iter(handed.iter().copied().map(Platform::of_account));
                let counts = |it: &UserId| {
                    !is_handed
                        || source.is_some() && !platforms.contains(&Platform::of_account(*it))
                };
                found.bots = in_files.into_iter().filter(counts).chain(handed).collect();
                found.is_guess = source.is_none() && !is_handed && !found.bots.is_empty();
            }
            let ours = source.filter(|_| around.is_ours());
            found.places = ours.map(|it| it.places(member, &around)).unwrap_or_default();
        }
        if source.is_some() {
            found.age = Some(member.age);
            break;
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_gateway_with_only_its_interpreters_name_is_known_by_its_lock_or_state_file() {
        let home = tempfile::tempdir().unwrap();
        let mut command = Command::new("cat");
        command.env_clear().env("HOME", home.path()).stdin(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (pid, user) = (child.id(), rustix::process::getuid().as_raw());
        let preset = || occupant(&Table::scan(&[pid]).family(pid, &[])).preset;
        let lock = format!(".openclaw/tmp/openclaw-{user}/gateway.state.lock");

        for (file, name) in [(".hermes/gateway_state.json", "hermes"), (&lock, "openclaw")] {
            let path = home.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            for (named, expected) in [(pid, Some(name)), (pid + 1, None)] {
                let rest = r#""port": 1, "configPath": "", "active_agents": 0"#;
                fs::write(&path, format!(r#"{{"pid": {named}, {rest}}}"#)).unwrap();
                // The process's environment can be read only a moment after its start.
                assert!((0..10_000).any(|_| preset() == expected), "{file} names {named}");
            }
        }
        child.wait().unwrap();
    }
}
