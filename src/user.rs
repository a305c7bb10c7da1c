//! Which of this machine's users is at the terminal.

use std::process::Command;
use std::sync::LazyLock;

/// The user that we run as. cron and containers often set neither variable.
pub(crate) fn own_name() -> Option<&'static str> {
    static NAME: LazyLock<Option<String>> =
        LazyLock::new(|| variable("USER").or_else(|| variable("LOGNAME")).or_else(ask_id));
    NAME.as_deref()
}

/// How the record names whoever ran this command. Under `sudo` that is not root.
pub(crate) fn signature() -> String {
    let name = variable("SUDO_USER").or_else(|| own_name().map(str::to_owned));
    name.unwrap_or_else(|| format!("uid {}", rustix::process::getuid().as_raw()))
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// `id` also knows the users of LDAP and the like, whom `/etc/passwd` does not.
fn ask_id() -> Option<String> {
    let path = std::env::var_os("PATH").map(|path| ("PATH", path));
    let id = Command::new("id").arg("-un").env_clear().envs(path).output().ok()?;
    // For a user without a name it fails, and still prints the number.
    id.status.success().then(|| String::from_utf8_lossy(&id.stdout).trim().to_owned())
}
