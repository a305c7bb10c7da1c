//! The environment that a pane was started with, which tmux forgets.
//!
//! It holds secrets. So it is kept in an option of the pane itself, where it outlasts the bot and the
//! canary, and it reaches tmux on standard input alone.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Pane;
use super::listed::Listed;
use crate::host::ssh::Error;
use crate::supervisor::Tools;

/// tmux or the shell sets these anew at each start.
const SET_ANEW: [&str; 6] = ["TMUX", "TMUX_PANE", "PWD", "OLDPWD", "SHLVL", "_"];

/// Entries of the form `NAME=VALUE`, each ended by a NUL. It has no `Debug`.
pub(super) struct Environment(Vec<u8>);

impl Environment {
    fn decode(printed: &str) -> Self {
        Self(STANDARD.decode(printed.split_whitespace().collect::<String>()).unwrap_or_default())
    }

    fn entries(&self) -> impl Iterator<Item = &[u8]> {
        self.0.split(|byte| *byte == 0).filter(|entry| entry.contains(&b'='))
    }

    fn has(&self, name: &str) -> bool {
        self.entries().any(|entry| is_named(entry, name))
    }

    /// A program may have written its title over it, or `env -i` may have emptied it.
    fn is_that_of(&self, pane: &Listed) -> bool {
        self.entries().any(|entry| entry == format!("TMUX_PANE={}", pane.id).as_bytes())
    }

    /// The commands for tmux that respawn `pane` with this and nothing more. `global` and `session`
    /// are what `show-environment -s` prints. What they have gained since is hidden for a moment.
    pub fn respawn(&self, pane: &Listed, global: &str, session: &str) -> String {
        let place = format!("-t '{}'", pane.place);
        let is_extra = |name: &&str| !self.has(name) && !SET_ANEW.contains(name);
        let (mut before, mut after) = (String::new(), String::new());
        // `#{NAME}` could mean one of tmux's own formats, but those have no capitals.
        for name in exported(session).filter(is_extra).filter(|it| *it != it.to_lowercase()) {
            before += &format!("set-environment -hF {place} {name} '#{{{name}}}'\n");
            after += &format!("set-environment -F {place} {name} '#{{{name}}}'\n");
        }
        for name in exported(global).filter(is_extra) {
            let is_removed = session.lines().any(|line| line == format!("unset {name};"));
            if !is_removed && !exported(session).any(|it| it == name) {
                before += &format!("set-environment -r {place} {name}\n");
                after += &format!("set-environment -u {place} {name}\n");
            }
        }
        let own = self.entries().filter(|it| !SET_ANEW.iter().any(|name| is_named(it, name)));
        let options: String = own.map(|entry| format!(" -e {}", quoted(entry))).collect();
        // The new run is not read again, or each restart would add to a PATH that its command extends.
        let mark =
            format!("set-option -pF {place} @botcanary-run '#{{pane_pid}}:{}'", pane.command);
        format!("{before}respawn-pane -k {place}{options}\n{after}{mark}\n")
    }
}

fn is_named(entry: &[u8], name: &str) -> bool {
    entry.strip_prefix(name.as_bytes()).is_some_and(|rest| rest.starts_with(b"="))
}

/// The names in lines such as `NAME="value"; export NAME;`.
fn exported(printed: &str) -> impl Iterator<Item = &str> {
    let names =
        printed.lines().filter_map(|line| line.rsplit_once("\"; export ")?.1.strip_suffix(';'));
    names.filter(|name| name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_'))
}

/// One word for tmux's parser, in which nothing is expanded.
pub(super) fn quoted(bytes: &[u8]) -> String {
    let escape = |byte: &u8| match byte {
        _ if byte.is_ascii_alphanumeric() => char::from(*byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", bytes.iter().map(escape).collect::<String>())
}

impl Pane {
    /// Keeps the environment of the pane's present run, unless that is done already.
    pub(super) async fn keep_environment(&self, tools: &Tools, pane: &Listed) -> Result<(), Error> {
        let run = format!("{}:{}", pane.pid, pane.command);
        if pane.kept_run == run {
            return Ok(());
        }
        let Some(environment) = self.read_environment(tools, pane).await? else { return Ok(()) };
        let (id, value) = (&pane.id, STANDARD.encode(environment.0));
        let commands = format!(
            "set-option -p -t '{id}' @botcanary-environment '{value}'\n\
             set-option -p -t '{id}' @botcanary-run '{run}'\n"
        );
        self.call(tools, &["obey", &commands]).await.map(drop)
    }

    /// The one to start the pane with again, if that is known.
    pub(super) async fn environment(
        &self,
        tools: &Tools,
        pane: &Listed,
    ) -> Result<Option<Environment>, Error> {
        let (kept_pid, kept_command) = pane.kept_run.split_once(':').unwrap_or_default();
        if kept_command != pane.command || pane.is_alive() && kept_pid != pane.pid.to_string() {
            return self.read_environment(tools, pane).await;
        }
        let words = ["show-options", "-pqv", "-t", &pane.id, "@botcanary-environment"];
        let kept = Environment::decode(&self.tmux(tools, &words).await?);
        Ok(kept.is_that_of(pane).then_some(kept))
    }

    async fn read_environment(
        &self,
        tools: &Tools,
        pane: &Listed,
    ) -> Result<Option<Environment>, Error> {
        let Some(pid) = pane.main_process() else { return Ok(None) };
        let found = if cfg!(target_os = "macos") && self.host.is_none() {
            Environment(crate::host::local::environment_of(pid))
        } else {
            Environment::decode(&self.call(tools, &["environment", &pid.to_string()]).await?)
        };
        Ok(found.is_that_of(pane).then_some(found))
    }
}
