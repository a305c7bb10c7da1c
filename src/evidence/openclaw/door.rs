//! Finds the gateway among a service's processes, with its port and the secret that opens it.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jsonc_parser::cst::CstRootNode;
use serde::Deserialize;
use serde_json::Value;

use crate::core::ChannelId;
use crate::evidence::file;
use crate::evidence::member::{Member, Surroundings, first_that_keeps};
use crate::evidence::source::Blind;
use crate::secret::Secret;

const MOST_BYTES: u64 = 1 << 20;

pub(super) struct Door {
    pub process: Member,
    pub port: u16,
    /// `token` or `password`, and its value.
    pub keys: Vec<(&'static str, Secret)>,
    /// Where its config lets one account alone speak. If probes are answered there, that is the canary.
    pub private_channels: Vec<ChannelId>,
}

/// What a running gateway leaves in its state folder.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Lock {
    pid: u32,
    port: u16,
    start_time: Option<u64>,
    config_path: PathBuf,
}

/// Blocks.
pub(super) fn find(processes: &[Member]) -> Result<Door, Blind> {
    let (process, (surroundings, folder, lock)) =
        first_that_keeps(processes, lock).map_err(|it| Blind::unreadable("its lock file", &it))?;
    let read = |path: &Path| own_file(path, &surroundings);
    let config = read(&lock.config_path).map_err(|it| Blind::unreadable("its config", &it))?;
    let dotenv = read(&folder.join(".env")).unwrap_or_default();
    let dotenv: HashMap<_, _> = dotenvy::from_read_iter(dotenv.as_bytes()).flatten().collect();
    let variable = |name: &str| {
        surroundings.variable(name).map(str::to_owned).or_else(|| dotenv.get(name).cloned())
    };
    let config = parse(&config).ok_or(Blind::new("its config is in an unknown format"))?;
    Ok(Door {
        process: process.clone(),
        port: lock.port,
        keys: keys(&config, variable),
        private_channels: super::rules::private_channels(&config),
    })
}

pub(crate) fn parse(config: &str) -> Option<Value> {
    CstRootNode::parse(config, &jsonc_parser::ParseOptions::default()).ok()?.to_serde_value()
}

/// Its config and its `.env`. Blocks.
pub(super) fn files(process: &Member) -> Vec<PathBuf> {
    lock(process)
        .map(|(_, folder, it)| vec![it.config_path, folder.join(".env")])
        .unwrap_or_default()
}

/// `--profile NAME` moves the folder to `.openclaw-NAME`, and shows in no variable.
fn lock(process: &Member) -> io::Result<(Surroundings, PathBuf, Lock)> {
    let surroundings = process.surroundings()?;
    let home = surroundings.path("OPENCLAW_HOME").or_else(|| surroundings.home());
    let is_state = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".openclaw"))
    };
    let in_home = home.iter().flat_map(|home| file::entries(home)).filter(is_state);
    let name = format!("tmp/openclaw-{}/gateway.state.lock", surroundings.user.unwrap_or(0));
    let found = surroundings.path("OPENCLAW_STATE_DIR").into_iter().chain(in_home).find_map(|it| {
        let (lock, _) = file::json::<Lock>(&it.join(&name), MOST_BYTES).ok()?;
        (lock.pid == process.pid && process.may_have_started_at(lock.start_time))
            .then_some((it, lock))
    });
    let (folder, lock) = found.ok_or(ErrorKind::NotFound)?;
    Ok((surroundings, folder, lock))
}

/// An agent chooses both the path and the port, so it must not get at another user's file that way.
fn own_file(path: &Path, surroundings: &Surroundings) -> io::Result<String> {
    let file = file::open(path)?;
    let metadata = file.metadata()?;
    if Some(metadata.uid()) != surroundings.user && metadata.mode() & 0o004 == 0 {
        return Err(io::Error::other("it is another user's"));
    }
    io::read_to_string(io::Read::take(file, MOST_BYTES))
}

/// A value in `gateway.auth` is text, `${NAME}`, or a reference to a secret.
pub(crate) fn keys(
    config: &Value,
    variable: impl Fn(&str) -> Option<String>,
) -> Vec<(&'static str, Secret)> {
    let key = |kind: &'static str| {
        let written = &config["gateway"]["auth"][kind];
        let value = match written.as_str() {
            Some(text) => match text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')) {
                Some(name) => variable(name),
                None => Some(text.to_owned()),
            },
            None if written["source"] == "env" => written["id"].as_str().and_then(&variable),
            None => None,
        };
        let usual = || variable(&format!("OPENCLAW_GATEWAY_{}", kind.to_uppercase()));
        Some((kind, value.or_else(usual)?.into()))
    };
    ["token", "password"].into_iter().filter_map(key).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_secret_is_found_in_each_way_that_it_may_be_written() {
        let found = |auth: &str| {
            let config = format!("// mine\n{{gateway: {{auth: {{{auth}}},}}}}");
            let variable = |name: &str| name.ends_with("TOKEN").then(|| name.to_lowercase());
            let keys = keys(&parse(&config)?, variable).into_iter();
            Some(keys.map(|(kind, it)| format!("{kind}={};", it.expose())).collect::<String>())
        };
        assert_eq!(found("token: 'a', password: 'b'").unwrap(), "token=a;password=b;");
        assert_eq!(found("token: '${MY_TOKEN}'").unwrap(), "token=my_token;");
        assert_eq!(found("token: {source: 'env', id: 'A_TOKEN'}").unwrap(), "token=a_token;");
        assert_eq!(found("").unwrap(), "token=openclaw_gateway_token;");
        assert_eq!(found(&format!("token: {}", "[".repeat(100_000))), None);
    }
}
