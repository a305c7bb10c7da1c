//! Finds the passwords after a short flag, whose meaning depends on the program: `ssh -p` is a port.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::pattern;

/// Each command ends where the password begins. `~` stands for the gap between two arguments, in a
/// shell or in a printed list, and `…` for any arguments of the same command.
const COMMANDS: [&str; 6] = [
    // To these programs, a word that stands apart from `-p` is no password.
    r"(?:mysql\w*|mariadb[\w-]*|7z[ar]?|unrar|rar)…-p",
    // The flags after its own are those of the program that it runs.
    r#"sshpass(?:~['"]?-\w+)*?~['"]?-p(?:~)?"#,
    r#"(?:mongo(?:sh|dump|restore|export|import)?|(?:docker|podman|az|oc|registry)~['"]?login)…-p(?:~)?"#,
    r"(?:redis|valkey)-cli…-a~",
    r"(?:sqlcmd|bcp|ipmitool|mosquitto_[ps]ub|zip|unzip)…-P(?:~)?",
    r"ldap[a-z]+…-w(?:~)?",
];
const GAP: &str = r#"(?:\\?['"],[ \t]*|\\?['"]?[ \t]+)"#;
const ARGUMENTS: &str = r#"(?u:[^\r\n;|&]*?)[ \t,]\\?['"]?"#;
const PASSWORD: &str = r#"(?u)(\\?'[^'\r\n]+'|\\?"[^"\r\n]+"|['"]?[^ \t\r\n'"]+)"#;

static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let commands = COMMANDS.join("|").replace('~', GAP).replace('…', &format!(r"\b{ARGUMENTS}"));
    pattern(&format!(r"\b(?:{commands}){PASSWORD}"))
});

pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let passwords = PATTERN.captures_iter(text).filter_map(|found| found.get(1));
    passwords.map(|password| password.range()).collect()
}
