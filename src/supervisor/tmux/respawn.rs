//! Ends all of a pane's processes, and starts it again as it was started. The screen that it had is
//! kept for `logs`, since it may tell why the bot failed.

use super::environment::quoted;
use super::listed::Listed;
use super::{BARE, Pane};
use crate::host::ssh::Error;
use crate::supervisor::{Finding, LOG_LINES, Supervisor, Tools};

const UNKNOWN_ENVIRONMENT: &str = "the environment that its pane was started with cannot be read, \
    so it might come back as another bot";

impl Pane {
    /// Notes in the pane what a crash would take with it, and a respawn then needs.
    pub(super) async fn prepare(&self, tools: &Tools, pane: &Listed) -> Result<(), Error> {
        let Some(pid) = pane.main_process().filter(|_| !pane.is_bare) else { return Ok(()) };
        self.keep_environment(tools, pane).await?;
        self.call(tools, &["note", &pane.id, &pid.to_string()]).await.map(drop)
    }

    pub(super) async fn respawn(&self, tools: &Tools, pane: &Listed) -> Result<String, Error> {
        if pane.is_bare {
            return Err(Error::Refused(BARE.to_owned()));
        }
        self.keep_environment(tools, pane).await?;
        let Some(environment) = self.environment(tools, pane).await? else {
            return Err(Error::Refused(UNKNOWN_ENVIRONMENT.to_owned()));
        };
        let global = self.tmux(tools, &["show-environment", "-gs"]).await?;
        let session = self.tmux(tools, &["show-environment", "-s", "-t", &pane.place]).await?;
        let (id, screen) = (&pane.id, quoted(self.screen(tools, pane).await?.as_bytes()));
        let commands = format!(
            "{}set-option -p -t '{id}' @botcanary-screen {screen}\n\
             set-option -pF -t '{id}' @botcanary-history '#{{history_size}}'\n",
            environment.respawn(pane, &global, &session)
        );
        match self.obstacle(tools, pane, "respawn", &[&pane.server, &commands]).await? {
            Some(why) => Err(Error::Refused(why.to_owned())),
            None => Ok(String::new()),
        }
    }

    /// For `doctor`: why a respawn would be refused, if it would.
    pub(super) async fn rehearse(
        &self,
        tools: &Tools,
        pane: &Listed,
    ) -> Result<Option<Finding>, Error> {
        let start = |command| {
            format!(
                "which ends what runs there now: tmux respawn-pane -k -t '{}' '{command}'",
                pane.id
            )
        };
        let (why, cure) = if pane.is_bare {
            (BARE, format!("Give it one, {}", start("COMMAND")))
        } else if let Some(why) = self.obstacle(tools, pane, "rehearse", &[]).await? {
            (why, "Mend that, or restart it by a `command` of your own.".to_owned())
        } else if self.environment(tools, pane).await?.is_none() {
            let cure = format!(
                "Start it under a shell that waits for it, {}\nOn another host, that must be Linux.",
                start("COMMAND; exit")
            );
            (UNKNOWN_ENVIRONMENT, cure)
        } else {
            return Ok(None);
        };
        Ok(Some(Finding::fault(format!("{}: {why}", self.service_name()), cure)))
    }

    /// Calls `respawn` or `rehearse` of the script, and gives what stood in the way.
    async fn obstacle(
        &self,
        tools: &Tools,
        pane: &Listed,
        function: &str,
        more: &[&str],
    ) -> Result<Option<&'static str>, Error> {
        let (pid, dead) = (pane.pid.to_string(), if pane.is_alive() { "0" } else { "1" });
        let words = [&[function, &pane.id, &pid, dead, &pane.folder], more].concat();
        Ok(match self.call(tools, &words).await?.trim() {
            "changed" => Some("its pane changed at that moment, so it was left alone"),
            "version" => Some("its tmux is older than 3.2"),
            "folder" => Some("the folder that its pane was started in is gone"),
            "job" => Some("somebody has left a job running in a shell in its pane"),
            "canary" => Some("the canary itself was started from that pane"),
            "foreign" => {
                Some("its pane runs a process of another user, which the canary cannot end")
            }
            "survivor" => {
                Some("one of its processes outlived SIGKILL, so no second copy was started")
            }
            _ => None,
        })
    }

    /// What is on its screen and above it, after what was there before the canary last respawned it.
    pub(super) async fn screen(&self, tools: &Tools, pane: &Listed) -> Result<String, Error> {
        let words = ["show-options", "-pqv", "-t", &pane.id, "@botcanary-screen"];
        let old_screen = self.tmux(tools, &words).await?;
        // A respawn empties the screen, and leaves the history above it, which is in `old_screen`.
        let format = "#{history_size} #{@botcanary-history}";
        let sizes = self.tmux(tools, &["display-message", "-p", "-t", &pane.id, format]).await?;
        let mut sizes = sizes.split_whitespace().map(|it| it.parse::<usize>().unwrap_or(0));
        let (size, old_size) = (sizes.next().unwrap_or(0), sizes.next().unwrap_or(0));
        let new_lines = size.checked_sub(old_size).unwrap_or(size);
        let start = format!("-{}", new_lines.min(LOG_LINES));
        let words = ["capture-pane", "-p", "-J", "-S", &start, "-t", &pane.id];
        let seam = if old_screen.is_empty() { "" } else { "[botcanary respawned the pane here]\n" };
        let all = format!("{old_screen}{seam}{}", self.tmux(tools, &words).await?);
        let lines: Vec<_> = all.lines().filter(|line| !line.trim().is_empty()).collect();
        Ok(lines[lines.len().saturating_sub(LOG_LINES)..].join("\n"))
    }
}
