//! The canary's tokens: where they come from.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::Environment;
use super::remark::{Fault, Faults, Place, Remarks};
use super::source::Source;
use crate::core::UserId;
use crate::secret::{Secret, owner, telegram_owner};

/// The names under which a systemd unit passes the tokens.
pub const TOKEN_CREDENTIAL: &str = "discord-token";
pub const TELEGRAM_CREDENTIAL: &str = "telegram-token";

/// One platform's token.
#[derive(Debug)]
pub(super) struct Kind {
    pub(super) variable: &'static str,
    credential: &'static str,
    section: &'static str,
    parse: fn(&str) -> Result<Secret, String>,
}

pub(super) static DISCORD: Kind = Kind {
    variable: "DISCORD_TOKEN",
    credential: TOKEN_CREDENTIAL,
    section: "discord",
    parse: parse_token,
};
pub(super) static TELEGRAM: Kind = Kind {
    variable: "TELEGRAM_TOKEN",
    credential: TELEGRAM_CREDENTIAL,
    section: "telegram",
    parse: parse_telegram_token,
};

#[derive(Clone, Debug)]
pub(super) struct TokenSource(&'static Kind, Found);

#[derive(Clone, Debug)]
enum Found {
    Variable(Secret),
    File(PathBuf),
    Missing,
}

impl TokenSource {
    pub(super) fn find(
        kind: &'static Kind,
        environment: &Environment,
        token_file: Option<&Path>,
    ) -> Self {
        let credential = environment
            .get("CREDENTIALS_DIRECTORY")
            .map(|folder| Path::new(folder).join(kind.credential))
            .filter(|path| path.exists());
        // A unit's own user is not meant to read `token_file`: systemd reads it, and hands it over.
        let readable = |path: &&Path| credential.is_none() || Source::read(path).is_ok();
        let file = token_file.filter(readable).map(Path::to_owned).or(credential);
        match environment.get(kind.variable) {
            Some(token) => Self(kind, Found::Variable(token.into())),
            None => Self(kind, file.map_or(Found::Missing, Found::File)),
        }
    }

    pub(super) fn read(&self) -> Result<Secret, Fault> {
        let Kind { variable, credential, section, parse } = self.0;
        let (place, text) = match &self.1 {
            Found::Variable(token) => (Place::named(variable), token.expose().to_owned()),
            Found::File(path) => Source::read(path).map(|file| (file.place, file.text))?,
            Found::Missing => {
                let text = format!(
                    "there is no token. Set this variable, or `token_file` under [{section}], or \
                     give the unit a credential named {credential}. `botcanary init` shows \
                     where to get one"
                );
                return Err(Fault::new(&Place::named(variable), text));
            }
        };
        parse(&text).map_err(|error| Fault::new(&place, error))
    }

    /// Whose it is, if there is one.
    pub(super) fn owner(&self) -> Option<UserId> {
        owner(self.read().ok()?.expose())
    }

    pub(super) fn advise(&self, token_file: Option<&Path>, remarks: &Remarks) {
        let Some(path) = token_file else { return };
        let place = Place::file(path);
        if path.metadata().is_ok_and(|file| file.permissions().mode() & 0o004 != 0) {
            remarks.warn(
                &place,
                "every user of this machine can read the token, and prompt your bots with it: \
                 run `chmod 600` on it",
            );
        }
        match (&self.1, self.read(), Self(self.0, Found::File(path.to_owned())).read()) {
            (Found::Variable(_), Ok(used), Ok(in_file)) if used != in_file => {
                let text = format!(
                    "{} holds another token, and that one is used: unset it to use this file",
                    self.0.variable
                );
                remarks.warn(&place, text);
            }
            (Found::File(_), Err(_), _) if !path.exists() => {
                remarks.warn(
                    &place,
                    "`token_file` names this file, but it cannot be found, and `run` will not \
                     start without a token",
                );
            }
            _ => {}
        }
    }
}

impl Environment {
    /// The token in `DISCORD_TOKEN`, for the commands that work before there is a config.
    pub fn token(&self) -> Option<Result<Secret, Faults>> {
        self.token_of(&DISCORD)
    }

    /// The same for `TELEGRAM_TOKEN`.
    pub fn telegram_token(&self) -> Option<Result<Secret, Faults>> {
        self.token_of(&TELEGRAM)
    }

    fn token_of(&self, kind: &'static Kind) -> Option<Result<Secret, Faults>> {
        let found = Found::Variable(self.get(kind.variable)?.into());
        Some(TokenSource(kind, found).read().map_err(Faults::from))
    }
}

/// The one word of a token as it was pasted: with a newline, quotes, `Bot ` or `VARIABLE=`.
fn pasted<'a>(text: &'a str, variable: &str) -> Option<&'a str> {
    let text = text.trim();
    let text = text.strip_prefix(variable).and_then(|rest| rest.strip_prefix('=')).unwrap_or(text);
    let words: Vec<_> = text.trim_matches(['"', '\'']).split_whitespace().collect();
    let token = match words[..] {
        [scheme, token] if scheme.eq_ignore_ascii_case("bot") => token,
        [token] => token,
        _ => return None,
    };
    token.chars().all(|c| c.is_ascii_graphic()).then_some(token)
}

pub fn parse_token(text: &str) -> Result<Secret, String> {
    pasted(text, DISCORD.variable).map(Secret::from).ok_or_else(|| {
        "this must hold the token and nothing else: copy it from the Bot page of Discord's \
         developer portal"
            .to_owned()
    })
}

/// It becomes part of each URL, so nothing passes that has another form.
pub fn parse_telegram_token(text: &str) -> Result<Secret, String> {
    let token = pasted(text, TELEGRAM.variable).map(|it| it.strip_prefix("bot").unwrap_or(it));
    token.filter(|token| telegram_owner(token).is_some()).map(Secret::from).ok_or_else(|| {
        "this must hold the token and nothing else, which is a number, a colon and some letters: \
         copy it from @BotFather"
            .to_owned()
    })
}
