//! The canary's token: where it comes from, and whose it is.

use std::path::{Path, PathBuf};

use super::Environment;
use super::remark::{Fault, Faults, Place};
use super::source::Source;
use crate::secret::Secret;

pub(super) const VARIABLE: &str = "DISCORD_TOKEN";
/// The name under which a systemd unit passes the token.
pub const TOKEN_CREDENTIAL: &str = "discord-token";

#[derive(Clone, Debug)]
pub(super) enum TokenSource {
    Variable(Secret),
    File(PathBuf),
    Missing,
}

impl TokenSource {
    pub(super) fn find(environment: &Environment, token_file: Option<&Path>) -> Self {
        let credential = environment
            .get("CREDENTIALS_DIRECTORY")
            .map(|folder| Path::new(folder).join(TOKEN_CREDENTIAL))
            .filter(|path| path.exists());
        // A unit's own user is not meant to read `token_file`: systemd reads it, and hands it over.
        let readable = |path: &&Path| credential.is_none() || Source::read(path).is_ok();
        let file = token_file.filter(readable).map(Path::to_owned).or(credential);
        match environment.get(VARIABLE) {
            Some(token) => Self::Variable(token.into()),
            None => file.map_or(Self::Missing, Self::File),
        }
    }

    pub(super) fn read(&self) -> Result<Secret, Fault> {
        let (place, text) = match self {
            Self::Variable(token) => (Place::named(VARIABLE), token.expose().to_owned()),
            Self::File(path) => Source::read(path).map(|file| (file.place, file.text))?,
            Self::Missing => {
                let text = format!(
                    "there is no token. Set this variable, or `token_file` under [discord], or \
                     give the unit a credential named {TOKEN_CREDENTIAL}. `botcanary init` shows \
                     where to get one"
                );
                return Err(Fault::new(&Place::named(VARIABLE), text));
            }
        };
        parse_token(&text).map_err(|error| Fault::new(&place, error))
    }
}

impl Environment {
    /// The token in `DISCORD_TOKEN`, for the commands that work before there is a config.
    pub fn token(&self) -> Option<Result<Secret, Faults>> {
        Some(TokenSource::Variable(self.get(VARIABLE)?.into()).read().map_err(Faults::from))
    }
}

/// A token as it was pasted: with a newline, quotes, `Bot ` or `DISCORD_TOKEN=`.
pub fn parse_token(text: &str) -> Result<Secret, String> {
    let text = text.trim();
    let text = text.strip_prefix(VARIABLE).and_then(|rest| rest.strip_prefix('=')).unwrap_or(text);
    let words: Vec<_> = text.trim_matches(['"', '\'']).split_whitespace().collect();
    let token = match words[..] {
        [scheme, token] if scheme.eq_ignore_ascii_case("bot") => token,
        [token] => token,
        _ => "",
    };
    if token.is_empty() || !token.chars().all(|c| c.is_ascii_graphic()) {
        return Err("this must hold the token and nothing else: copy it from the Bot page of \
                    Discord's developer portal"
            .to_owned());
    }
    Ok(token.into())
}
