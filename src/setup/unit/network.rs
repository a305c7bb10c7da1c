//! The proxies and certificates of the shell, which a service does not inherit.

use std::path::{Path, PathBuf};

use miette::{Result, bail};

use super::MARK;

const PROXIES: [&str; 8] = [
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
    "NO_PROXY",
    "no_proxy",
];
const CERTIFICATES: [&str; 2] = ["SSL_CERT_FILE", "SSL_CERT_DIR"];

/// Names and values. A proxy's URL may hold a password, so this has no `Debug`.
pub(super) struct Network(Vec<(&'static str, String)>);

impl Network {
    /// This process's variables. If it has none, as is usual under sudo, those in `earlier` stand.
    pub(super) fn find(earlier: &Path) -> Result<Self> {
        let ours = Self::read(|name| std::env::var(name).ok())?;
        if !ours.0.is_empty() {
            return Ok(ours);
        }
        let text = std::fs::read_to_string(earlier).unwrap_or_default();
        Self::read(|name| {
            let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
            value.map(|value| value.trim_matches('\'').to_owned())
        })
    }

    fn read(get: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let mut variables = Vec::new();
        for name in PROXIES.into_iter().chain(CERTIFICATES) {
            let Some(mut value) = get(name).filter(|value| !value.is_empty()) else { continue };
            if CERTIFICATES.contains(&name) {
                // The service starts in another folder.
                let paths = value.split(':').filter_map(|path| std::path::absolute(path).ok());
                value = paths.map(|path| path.display().to_string()).collect::<Vec<_>>().join(":");
            }
            if value.contains(|c: char| c.is_control() || c == '\'') {
                bail!(
                    help = "In a URL, write ' as %27.",
                    "{name} holds a quote or a control character, which systemd would misread"
                );
            }
            variables.push((name, value));
        }
        Ok(Self(variables))
    }

    pub(super) fn names(&self) -> Vec<&'static str> {
        self.0.iter().map(|(name, _)| *name).collect()
    }

    pub(super) fn certificates(&self) -> Vec<PathBuf> {
        let lists = self.0.iter().filter(|(name, _)| CERTIFICATES.contains(name));
        lists.flat_map(|(_, list)| list.split(':')).map(PathBuf::from).collect()
    }

    pub(super) fn has_login(&self) -> bool {
        self.0.iter().any(|(name, value)| PROXIES.contains(name) && value.contains('@'))
    }

    /// For `EnvironmentFile=`, which takes what is in single quotes as it is.
    pub(super) fn file(&self) -> String {
        let lines: String = self.0.iter().map(|(name, it)| format!("\n{name}='{it}'")).collect();
        format!("# {MARK}{lines}")
    }
}
