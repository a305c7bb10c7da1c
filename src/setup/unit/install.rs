//! Writes the service's files, and has systemd start it.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use miette::{IntoDiagnostic, Result, WrapErr, bail, miette};

use super::launchd::from_plist;
use super::rights::{polkit_rule, rule_file};
use super::{Account, MARK, OWN_FOLDER, OWN_USER, Service, network_file, system_units};
use crate::config::Environment;
use crate::core::words::excerpt;
use crate::replace;
use crate::supervisor::Scope;

/// With a `root`, it only writes the files, below that folder. `tell` hears of each step.
pub(crate) fn install(
    service: &Service,
    root: Option<&Path>,
    mut tell: impl FnMut(String) -> Result<()>,
) -> Result<()> {
    let public = service.files()?.into_iter();
    let mut files: Vec<_> = public.map(|(path, text)| (path, text, 0o644)).collect();
    // Like the token, a proxy's password goes into no image.
    let is_withheld = root.is_some() && service.network.has_login();
    if !service.network.names().is_empty() && !is_withheld {
        files.push((network_file(service.config), service.network.file(), 0o600));
    }
    for (path, ..) in &mut files {
        *path = below(root, path);
        follow(path, root)?;
        if read(path)?.is_some_and(|old| !old.contains(MARK)) {
            bail!(
                help = "Move it away, and try again.",
                "{} is not ours to replace",
                path.display()
            );
        }
    }
    service.refuse_another_fleets(&files[0].0)?;
    if root.is_none() {
        service.prepare(&mut tell)?;
    }
    for (path, text, mode) in &files {
        if let Some(old) = read(path)?
            && old != format!("{text}\n")
        {
            let copy = keep(path, &old)?;
            tell(format!("Kept the old text, which differs, as {}", copy.display()))?;
        }
        write(&follow(path, root)?, text, *mode)?;
        tell(format!("Wrote {}", path.display()))?;
    }
    if root.is_none() {
        service.start(&mut tell)?;
    }
    Ok(())
}

/// Stops the service, and removes what [`install`] has written, but for the token and the user, whose
/// files the state folder holds.
pub(crate) fn uninstall(
    service: &Service,
    root: Option<&Path>,
    mut tell: impl FnMut(String) -> Result<()>,
) -> Result<()> {
    let paths =
        service.files()?.into_iter().map(|(path, _)| path).chain([network_file(service.config)]);
    let paths: Vec<_> = paths.map(|path| below(root, &path)).collect();
    let is_ours = |path: &PathBuf| fs::read_to_string(path).is_ok_and(|it| it.contains(MARK));
    if !is_ours(&paths[0]) {
        bail!(
            help = "Give the flags that you gave with --install, such as --user.",
            "{} is not there, or is not ours",
            paths[0].display()
        );
    }
    service.refuse_another_fleets(&paths[0])?;
    let is_launchd = matches!(service.account, Account::Launchd(_));
    match root {
        None if is_launchd => service.boot_out()?,
        None => drop(service.systemctl(&["disable", "--now", service.name()])?),
        Some(_) => {}
    }
    for path in paths.iter().filter(|path| is_ours(path)) {
        fs::remove_file(path)
            .into_diagnostic()
            .wrap_err_with(|| format!("cannot remove {}", path.display()))?;
        tell(format!("Removed {}", path.display()))?;
    }
    if root.is_none() && !is_launchd {
        service.systemctl(&["daemon-reload"])?;
    }
    tell(format!(
        "The config, the token and the history in {} are kept.",
        service.config.state.display()
    ))
}

fn has_systemd() -> bool {
    Path::new("/run/systemd/system").exists()
}

/// Whether systemd keeps the user's units running after their last logout.
pub(crate) fn lingers(user: &str) -> bool {
    Path::new("/var/lib/systemd/linger").join(user).exists()
}

/// Whether a service manager runs this machine.
pub(crate) fn has_manager() -> bool {
    cfg!(target_os = "macos") || has_systemd()
}

/// Whether one would take a service of the present user. After `su`, their own systemd is out of
/// reach.
pub(crate) fn has_own_manager() -> bool {
    if !has_systemd() || rustix::process::geteuid().is_root() {
        return has_manager();
    }
    let asked = Command::new("systemctl").args(["--user", "show", "--property=Version"]).output();
    asked.is_ok_and(|output| output.status.success())
}

fn below(root: Option<&Path>, path: &Path) -> PathBuf {
    root.map_or(path.to_owned(), |root| root.join(path.strip_prefix("/").unwrap_or(path)))
}

impl Service<'_> {
    /// A config that has merely moved leaves none behind.
    fn refuse_another_fleets(&self, unit: &Path) -> Result<()> {
        let text = fs::read_to_string(unit).unwrap_or_default();
        let named = text.lines().find_map(|line| Some(line.split_once(" run --config ")?.1));
        let other = named.map(|it| match it.split_once("</string>") {
            Some((word, _)) => from_plist(word),
            None => it.trim_matches('"').replace("%%", "%").into(),
        });
        if let Some(other) = other.filter(|it| *it != self.config.path && it.exists()) {
            bail!(
                help = "For a second service, end this config's `state` in botcanary-NAME. To replace the \
                        first, run `unit --uninstall` with its config.",
                "{} is the service of {}",
                unit.display(),
                other.display()
            );
        }
        Ok(())
    }

    /// The unit comes first.
    fn files(&self) -> Result<Vec<(PathBuf, String)>> {
        let name = self.name();
        if let Account::Launchd(_) = self.account {
            return Ok(vec![(self.plist_file()?, self.plist())]);
        }
        if self.account.scope() == Scope::User {
            let ours = Environment::of_process().user_config();
            let folder = ours.as_ref().and_then(|file| file.ancestors().nth(2));
            let folder = folder.ok_or_else(|| miette!("this user has no home: set HOME"))?;
            return Ok(vec![(folder.join(format!("systemd/user/{name}.service")), self.unit())]);
        }
        let mut files = vec![
            (format!("/etc/systemd/system/{name}.service").into(), self.unit()),
            // Even with no units in it, so that it takes back what an earlier one allowed.
            (rule_file(name).into(), polkit_rule(self.config, None, self.account.name())),
        ];
        if self.account == Account::Own {
            files.push((
                format!("/etc/sysusers.d/{name}.conf").into(),
                format!("# {MARK}\n{}", own_user()),
            ));
        }
        Ok(files)
    }

    /// Sees to what the service needs, before any unit is written that could not start.
    fn prepare(&self, tell: &mut impl FnMut(String) -> Result<()>) -> Result<()> {
        let is_system = self.account.scope() == Scope::System;
        if !matches!(self.account, Account::Launchd(_)) && !has_systemd() {
            bail!(
                help = "`--root FOLDER` writes the files alone.",
                "systemd does not run this machine"
            );
        }
        if is_system && !rustix::process::geteuid().is_root() {
            bail!(
                help = "Use sudo, or add `--user` for a unit of your own.",
                "only root may install a system unit"
            );
        }
        for (section, file) in self.tokens().iter().filter(|(_, file)| !file.exists()) {
            write(&follow(file, None)?, (section.token)(self.config)?.expose(), 0o600)?;
            tell(format!("Wrote {}", file.display()))?;
        }
        if !is_system {
            return Ok(());
        }
        if self.account == Account::Own {
            self.run(Command::new("systemd-sysusers").args(["--inline", &own_user()]))?;
        }
        let (user, state) = (self.account.name(), &self.config.state);
        let as_user = |program: &Path| {
            let mut command = Command::new("runuser");
            command.args(["-u", user, "--"]).arg(program).current_dir("/");
            command
        };
        let readable =
            self.run(as_user(&self.binary).arg("check").arg("--config").arg(&self.config.path));
        readable.map_err(|error| {
            miette!(
                help = format!(
                    "A home folder is often closed to other users. Copy the program to \
                     /usr/local/bin (sudo install {} /usr/local/bin) and the files to \
                     /etc/botcanary. Or keep them where they are, with `--run-as YOU` or `--user`.",
                    self.binary.display()
                ),
                "the user {user} cannot run botcanary on {}: {error}",
                self.config.path.display()
            )
        })?;
        for path in self.network.certificates().iter().filter(|path| path.exists()) {
            self.run(as_user("test".as_ref()).arg("-r").arg(path)).map_err(|_| {
                miette!(
                    help = "Copy them below /etc, and point SSL_CERT_FILE or SSL_CERT_DIR there.",
                    "the user {user} cannot read the certificates in {}",
                    path.display()
                )
            })?;
        }
        if self.has_own_folder() {
            return Ok(());
        }
        if !state.exists() {
            self.run(Command::new("install").args(["-d", "-m", "700", "-o", user]).arg(state))?;
        }
        self.run(as_user("test".as_ref()).arg("-w").arg(state)).map(drop).map_err(|_| {
            let state = state.display();
            miette!(
                help = format!(
                    "Hand it over (sudo chown -R {user}: {state}), or set state = \"{OWN_FOLDER}\"."
                ),
                "the user {user} cannot write to the state folder {state}"
            )
        })
    }

    fn start(&self, tell: &mut impl FnMut(String) -> Result<()>) -> Result<()> {
        if let Account::Launchd(_) = self.account {
            return tell(self.bootstrap()?);
        }
        let (scope, name) = (self.account.scope(), self.name());
        for words in [&["daemon-reload"][..], &["enable", name], &["restart", name]] {
            self.systemctl(words)?;
        }
        tell(format!("Enabled and started it. To follow it: journalctl --{scope} -fu {name}"))?;
        let user = self.account.name();
        if scope == Scope::User && !lingers(user) {
            // Most systems let a user ask this for themselves. Where not, a reminder says how.
            let words = ["--no-ask-password", "enable-linger", user];
            if self.run(Command::new("loginctl").args(words)).is_ok() {
                tell(format!("Your units now run while you are logged out: enable-linger {user}"))?;
            }
        }
        let version = self.run(Command::new("pkaction").arg("--version"));
        let reads_rules = version.is_ok_and(|version| !version.contains(" 0.105"));
        if !reads_rules && !system_units(self.config, None).is_empty() {
            let advice = "No polkit here reads rules, so it may restart nothing yet: install \
                          polkitd, or see `botcanary unit --sudoers`.";
            tell(advice.to_owned())?;
        }
        Ok(())
    }

    fn systemctl(&self, words: &[&str]) -> Result<String> {
        self.run(Command::new("systemctl").arg(format!("--{}", self.account.scope())).args(words))
    }

    /// Returns what it printed.
    pub(super) fn run(&self, command: &mut Command) -> Result<String> {
        let name = command.get_program().display().to_string();
        for variable in self.config.secret_variables() {
            command.env_remove(variable);
        }
        let output = command.stdin(Stdio::null()).output().into_diagnostic();
        let output = output.wrap_err_with(|| format!("cannot run {name}"))?;
        if !output.status.success() {
            bail!("{name} failed: {}", excerpt(&String::from_utf8_lossy(&output.stderr), 400));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

/// A line for systemd-sysusers.
fn own_user() -> String {
    format!("u {OWN_USER} - \"botcanary\" {OWN_FOLDER}")
}

/// The file that `path` leads to, so that a link stays one.
fn follow(path: &Path, root: Option<&Path>) -> Result<PathBuf> {
    if !path.is_symlink() {
        return Ok(path.to_owned());
    }
    let (help, link) = ("Mend the link or remove it, and try again.", path.display());
    let target = path
        .canonicalize()
        .map_err(|error| miette!(help = help, "the link {link} cannot be followed: {error}"))?;
    if let Some(root) = root
        && !root.canonicalize().is_ok_and(|root| target.starts_with(root))
    {
        bail!(help = help, "the link {link} leads out of {}", root.display());
    }
    Ok(target)
}

/// `None` if there is no such file.
fn read(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => bail!(
            help = "Use sudo for a system unit. Or move the file away, and try again.",
            "cannot read {}, so it is not replaced: {error}",
            path.display()
        ),
    }
}

/// Writes `text` beside `path`, under a new name that systemd, polkit and launchd all pass over.
/// The copy is private, since a hand edit may hold a secret.
fn keep(path: &Path, text: &str) -> Result<PathBuf> {
    let mut number = 1;
    loop {
        let copy = path.with_added_extension(format!("{number}.old"));
        if copy.symlink_metadata().is_err() {
            let written = replace::file(&copy, text, 0o600).into_diagnostic();
            written.wrap_err_with(|| format!("cannot write {}", copy.display()))?;
            return Ok(copy);
        }
        number += 1;
    }
}

/// All at once, since systemd and polkit may read it at any moment.
fn write(path: &Path, text: &str, mode: u32) -> Result<()> {
    let written = replace::file(path, &format!("{text}\n"), mode).into_diagnostic();
    written.wrap_err_with(|| format!("cannot write {}", path.display()))
}
