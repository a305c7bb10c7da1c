//! Finds the gateway among a service's processes, with its port and the secret that opens it.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::config;
use super::references::References;
use super::requests::Hosts;
use super::rules::entries;
use super::tokens;
use crate::core::{ChannelId, UserId};
use crate::evidence::member::{Member, Surroundings, first_that_keeps};
use crate::evidence::source::Blind;
use crate::evidence::{file, identify};
use crate::platform::Platform;
use crate::secret::Secret;

const MOST_BYTES: u64 = 1 << 20;

pub(super) struct Door {
    pub process: Member,
    pub port: u16,
    /// `token` or `password`, and its value.
    pub keys: Vec<(&'static str, Secret)>,
    /// Where its config lets one account alone speak. If probes are answered there, that is the canary.
    pub private_channels: Vec<ChannelId>,
    pub hosts: Hosts,
    /// Whether its config may have hooks run when a conversation is reset.
    pub has_hooks: bool,
    /// Its accounts on Telegram, and the number in the token of each. The gateway does not tell that.
    pub on_telegram: Vec<(String, Option<UserId>)>,
    /// The same on Discord, where it tells that only if one request at its start took under 2.5 s.
    pub on_discord: Vec<(String, Option<UserId>)>,
}

/// What a running gateway leaves in its state folder.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Lock {
    pid: u32,
    port: u16,
    start_time: Option<u64>,
    pub config_path: PathBuf,
}

/// Blocks.
pub(super) fn find(processes: &[Member]) -> Result<Door, Blind> {
    let (process, (surroundings, folder, lock)) =
        first_that_keeps(processes, lock).map_err(|it| Blind::unreadable("its lock file", &it))?;
    let user = surroundings.user;
    let config = config::load(&lock.config_path, &|path| config::read(path, user))
        .map_err(|it| Blind::unreadable("its config", &it.error))?
        .value;
    let references = References::new(&config, &folder, surroundings.into_variables(), user);
    let hooks = &config["hooks"]["internal"];
    let accounts = |platform| {
        let all = tokens::accounts(&config, platform, &references).into_iter();
        all.map(|(name, number)| (name.to_owned(), number)).collect()
    };
    Ok(Door {
        process: process.clone(),
        port: lock.port,
        keys: keys(&config, &references),
        private_channels: super::rules::private_channels(&config),
        hosts: Hosts::of(&config, &references),
        has_hooks: hooks.is_object() && hooks["enabled"] != false,
        on_telegram: accounts(Platform::Telegram),
        on_discord: accounts(Platform::Discord),
    })
}

/// Its `.env`, its config, what that includes, and the files of its Telegram tokens. Blocks.
pub(super) fn files(process: &Member) -> io::Result<Vec<PathBuf>> {
    let (surroundings, folder, lock) = lock(process)?;
    let config = config::load(&lock.config_path, &|path| config::read(path, surroundings.user));
    let mut files = vec![folder.join(".env"), lock.config_path];
    if let Ok(config) = config {
        let top = &config.value["channels"]["telegram"];
        let sections = entries(&top["accounts"]).map(|it| it.1).chain([top]);
        files.extend(sections.filter_map(|it| it["tokenFile"].as_str()).map(PathBuf::from));
        files.extend(config.parts.into_iter().skip(1).map(|part| part.path));
    }
    Ok(files)
}

/// The environment of the gateway that keeps its state in `folder`, if it is running. Blocks.
pub(crate) fn environment(folder: &Path) -> Option<HashMap<String, String>> {
    let lock = lock_in(folder, folder.metadata().ok()?.uid())?;
    identify::environment(lock.pid, lock.start_time)
}

fn lock_in(folder: &Path, user: u32) -> Option<Lock> {
    let path = folder.join(format!("tmp/openclaw-{user}/gateway.state.lock"));
    Some(file::json(&path, MOST_BYTES).ok()?.0)
}

/// `--profile NAME` moves the folder to `.openclaw-NAME`, and shows in no variable.
pub(super) fn lock(process: &Member) -> io::Result<(Surroundings, PathBuf, Lock)> {
    let surroundings = process.surroundings()?;
    let home = surroundings.path("OPENCLAW_HOME").or_else(|| surroundings.home());
    let is_state = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".openclaw"))
    };
    let in_home = home.iter().flat_map(|home| file::entries(home)).filter(is_state);
    let found = surroundings.path("OPENCLAW_STATE_DIR").into_iter().chain(in_home).find_map(|it| {
        let lock = lock_in(&it, surroundings.user.unwrap_or(0))?;
        (lock.pid == process.pid && process.may_have_started_at(lock.start_time))
            .then_some((it, lock))
    });
    let (folder, lock) = found.ok_or(ErrorKind::NotFound)?;
    Ok((surroundings, folder, lock))
}

fn keys(config: &Value, references: &References) -> Vec<(&'static str, Secret)> {
    let key = |kind: &'static str| {
        let usual = references.variables.get(&format!("OPENCLAW_GATEWAY_{}", kind.to_uppercase()));
        let value = references.secret(&config["gateway"]["auth"][kind]).or(usual.cloned())?;
        Some((kind, value.into()))
    };
    ["token", "password"].into_iter().filter_map(key).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_secret_is_found_in_each_way_that_it_may_be_written() {
        let folder = tempfile::tempdir().unwrap();
        let (folder, user) = (folder.path(), Some(rustix::process::getuid().as_raw()));
        for (name, text) in [
            (".env", "OPENCLAW_GATEWAY_TOKEN=usual\nMINE=stale\nOURS=${PATH}"),
            ("auth.json5", "{token: 'included'}"),
            ("secrets.json", r#"{"gateway": {"token": "filed"}}"#),
        ] {
            fs::write(folder.join(name), text).unwrap();
        }
        fs::create_dir(folder.join("state")).unwrap();
        let store = rusqlite::Connection::open(folder.join("state/openclaw.sqlite")).unwrap();
        let rows = "CREATE TABLE secret_store_entries (scope_kind, name, value, deleted_at_ms);
            INSERT INTO secret_store_entries VALUES ('team', 'A', 'stored', NULL), ('team', 'B', 'x', 1)";
        store.execute_batch(rows).unwrap();
        let found = |auth: &str| {
            let text = format!(
                "// mine\n{{gateway: {{auth: {{{auth}}},}}, env: {{vars: {{INLINE: 'inline'}}}},
                  secrets: {{providers: {{f: {{source: 'file', path: '~/secrets.json'}}}}}}}}"
            );
            let path = folder.join("openclaw.json");
            fs::write(&path, text).unwrap();
            let config = config::load(&path, &|path| config::read(path, user)).ok()?.value;
            let handed = [("MINE", "handed"), ("HOME", folder.to_str()?)];
            let handed = handed.map(|(name, value)| (name.into(), value.into())).into();
            let keys = keys(&config, &References::new(&config, folder, handed, user)).into_iter();
            Some(keys.map(|(kind, it)| format!("{kind}={};", it.expose())).collect::<String>())
        };
        assert_eq!(found("token: 'a', password: 'b'").unwrap(), "token=a;password=b;");
        for (auth, token) in [
            ("", "usual"),
            ("token: '${MINE}-${INLINE}-$${MINE}'", "handed-inline-${MINE}"),
            ("token: {source: 'env', id: 'MINE'}", "handed"),
            ("$include: './auth.json5'", "included"),
            ("token: {source: 'file', provider: 'f', id: '/gateway/token'}", "filed"),
            ("token: {source: 'store', provider: 'default', id: 'A'}", "stored"),
            ("token: {source: 'store', provider: 'default', id: 'B'}", "usual"),
            // The canary's own environment holds its token, which must not be sent to an agent.
            ("token: '${OURS}'", "${PATH}"),
        ] {
            assert_eq!(found(auth), Some(format!("token={token};")));
        }
        assert_eq!(found("$include: 'openclaw.json'"), None);
        assert_eq!(found(&format!("token: {}", "[".repeat(100_000))), None);
    }
}
