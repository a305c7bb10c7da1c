//! The unit file. It is as hardened as the configured supervisors allow.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Account, MARK, OWN_FOLDER, Service, network_file};
use crate::config::Overrides;
use crate::core::Mode;
use crate::evidence::Subject;
use crate::supervisor::{Runs, Scope, Spec};

/// These need no mount namespace, so they work in a user unit too.
const FILTERS: &str = "\
NoNewPrivileges=yes
LockPersonality=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
RestrictRealtime=yes
RestrictSUIDSGID=yes
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallErrorNumber=EPERM
UMask=0077";

const NO_CONTAINERS: &str = "RestrictNamespaces=yes";
const OWN_CONTAINERS: &str = "\
# To look inside its user's rootless containers.
RestrictNamespaces=user net
SystemCallFilter=chroot";

/// Without `ProtectProc=`: where accounting is off, a unit's memory is read from /proc.
const WALLS: &str = "\
CapabilityBoundingSet=
PrivateDevices=yes
ProtectClock=yes
ProtectControlGroups=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes";

const OPEN: &str = "\
# Not sandboxed, because a `command` or `fresh` would inherit the sandbox: sudo, podman and pm2
# fail in one. A bot that a command starts must also outlive the canary.
KillMode=process";

impl Service<'_> {
    pub(super) fn unit(&self) -> String {
        let name = self.name();
        let (binary, config) = (word(&self.binary), word(&self.config.path));
        let credentials = self.tokens().into_iter().map(|(section, file)| {
            format!("LoadCredential={}:{}\n", section.credential, literal(&file))
        });
        let (credentials, secrets) =
            (String::from_iter(credentials), literal(&self.secrets_file()));
        let (program, proxies) = (literal(&self.binary), literal(&network_file(self.config)));
        let (account, hardening) = (self.account_lines().join("\n"), self.hardening().join("\n"));
        let (network, target) = match self.account.scope() {
            Scope::System => {
                ("Wants=network-online.target\nAfter=network-online.target\n", "multi-user")
            }
            Scope::User => ("", "default"),
        };
        format!(
            "\
# {MARK}
# Keep your own changes in a drop-in: systemctl edit {name}

[Unit]
Description=botcanary, the watchdog for chat bots
{network}StartLimitIntervalSec=0
AssertFileIsExecutable={program}

[Service]
Type=notify
ExecStart={binary} run --config {config}
ExecReload={binary} reload --config {config}
Restart=always
RestartSec=10s
WatchdogSec=30s
# A core dump would hold the token.
LimitCORE=0
{credentials}EnvironmentFile=-{proxies}
EnvironmentFile=-{secrets}
{account}

{hardening}

[Install]
WantedBy={target}.target"
        )
    }

    fn account_lines(&self) -> Vec<String> {
        let state = &self.config.state;
        let set = |name, value: &Path| format!("Environment=\"{name}={}\"", literal(value));
        let mut lines =
            Vec::from_iter(self.carried().iter().map(|(name, value)| set(*name, value.as_ref())));
        if self.account.scope() == Scope::User {
            // Before version 254, a user unit's StateDirectory= is not where the commands look.
            lines.push(set("STATE_DIRECTORY", state));
            return lines;
        }
        lines.extend([
            format!("User={}", self.account.name()),
            format!("StateDirectory={}", self.name()),
            "StateDirectoryMode=0700".to_owned(),
        ]);
        if !self.has_own_folder() {
            lines.push(format!("ReadWritePaths={}", word(state)));
        }
        let mut units = self.config.services.values().filter_map(Spec::unit);
        if units.any(|unit| unit.host.is_none() && unit.scope == Scope::System) {
            lines.push("# For `logs`.\nSupplementaryGroups=systemd-journal".to_owned());
        }
        lines.extend(self.hang_ups());
        lines
    }

    /// `KillMode=process` spares the connections that ssh's `ControlPersist` keeps. Those of an
    /// existing user may be that person's own.
    fn hang_ups(&self) -> BTreeSet<String> {
        let are_left = self.account == Account::Own && self.runs() == Runs::Anything;
        let hosts = self.config.services.values().filter_map(Spec::host).filter(|_| are_left);
        let hosts = hosts.map(|host| host.as_str().replace('%', "%%"));
        hosts.map(|host| format!("ExecStopPost=-ssh -q -O exit -- {host}")).collect()
    }

    /// Whether its state lies in the folder that systemd makes for it.
    pub(super) fn has_own_folder(&self) -> bool {
        self.config.state.starts_with(Path::new(OWN_FOLDER).with_file_name(self.name()))
    }

    pub(super) fn runs(&self) -> Runs {
        self.config.services.values().map(Spec::runs).max().unwrap_or(Runs::Nothing)
    }

    /// A rollback writes in the agent's home.
    fn watches_a_config(&self) -> bool {
        let settings = self.config.settings(&Overrides::default(), Mode::Watch);
        let is_here = |name| self.config.services.get(name).is_some_and(|it| it.host().is_none());
        let mut here = settings.services.iter().filter(|it| is_here(&it.name));
        here.any(|it| it.lists_configs || Subject::new(&it.name, &settings).is_an_agent())
    }

    fn hardening(&self) -> Vec<&'static str> {
        let mut lines = match self.runs() {
            Runs::Anything => return vec![OPEN],
            Runs::Clients => vec![FILTERS],
            Runs::Nothing => vec![FILTERS, "MemoryDenyWriteExecute=yes"],
        };
        lines.push(if self.account.scope() == Scope::User {
            OWN_CONTAINERS
        } else {
            NO_CONTAINERS
        });
        // A person's ssh and kubectl keep sockets and renewed logins in their home, and the bus of
        // a user's units is under /run/user, which counts as a home too.
        let files = match self.account {
            Account::User(_) | Account::Launchd(_) => return lines,
            Account::Existing(_) if self.runs() == Runs::Clients || self.watches_a_config() => {
                "ProtectSystem=full"
            }
            Account::Own if !self.uses(&["/home", "/root", "/run/user"]) => {
                "ProtectSystem=strict\nProtectHome=yes"
            }
            Account::Own | Account::Existing(_) => "ProtectSystem=strict\nProtectHome=read-only",
        };
        let shares_tmp = self.uses(&["/tmp", "/var/tmp"]);
        lines.extend([
            WALLS,
            files,
            if shares_tmp { "ReadWritePaths=/tmp /var/tmp" } else { "PrivateTmp=yes" },
        ]);
        lines
    }
}

/// A path in which systemd finds no specifier.
fn literal(path: &Path) -> String {
    path.to_string_lossy().replace('%', "%%")
}

/// The same, where spaces separate values.
fn word(path: &Path) -> String {
    let text = literal(path);
    if text.contains(' ') { format!("\"{text}\"") } else { text }
}
