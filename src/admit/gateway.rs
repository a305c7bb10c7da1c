//! The recipes of OpenClaw and Hermes, as plans. Each only adds to a file, so it is undone by going
//! back to the backup, if nothing else has changed since.

use std::path::PathBuf;

use miette::{Result, bail};

use super::{Plan, Proposal, files, hermes, openclaw};
use crate::core::{ChannelId, GuildId, UserId};

pub(crate) enum Gateway {
    OpenClaw { config: PathBuf },
    Hermes { home: PathBuf },
}

/// Who is let in, and where.
#[derive(Clone, Copy)]
pub(crate) struct Guest {
    pub canary: UserId,
    pub guild: GuildId,
    pub channel: ChannelId,
    /// The server's owner.
    pub owner: UserId,
}

impl Plan {
    pub fn for_gateway(gateway: &Gateway, guest: Guest, undoing: bool) -> Result<Self> {
        let main = match gateway {
            Gateway::OpenClaw { config } => config.clone(),
            Gateway::Hermes { home } => home.join("config.yaml"),
        };
        if !main.is_file() {
            bail!(
                help =
                    "Run this as the agent's user, with its OPENCLAW_CONFIG_PATH or HERMES_HOME.",
                "there is no {}",
                main.display()
            );
        }
        let _locks = files::lock(main.parent().into_iter())?;
        let mut plan = Self { steps: Vec::new(), undoing, _locks };
        match gateway {
            Gateway::OpenClaw { .. } => plan.follow(main, |text| openclaw::admit(text, guest))?,
            Gateway::Hermes { home } => {
                let [yaml, env] = [main, home.join(".env")];
                let read = |path: &PathBuf| files::read(path).ok().flatten().unwrap_or_default();
                let texts = (read(&yaml), read(&env));
                plan.follow(yaml, |text| hermes::config(text, &texts.1, guest))?;
                plan.follow(env, |text| hermes::variables(text, &texts.0, guest))?;
            }
        }
        Ok(plan)
    }

    fn follow(&mut self, path: PathBuf, recipe: impl Fn(&str) -> Result<Proposal>) -> Result<()> {
        if !self.undoing {
            return self.add(&path, |text| recipe(text.unwrap_or_default()));
        }
        let backup = files::backup(&files::resolve(&path));
        // A file that the recipe has made has no copy.
        let is_ours = |text: &str| recipe("").is_ok_and(|it| it.text.as_deref() == Some(text));
        self.add(&path, |text| match files::read(&backup)? {
            None if text.is_some_and(is_ours) => Ok(Proposal::change(String::new(), "emptied")),
            None => Ok(Proposal::keep("it has no copy from before botcanary")),
            Some(original) if recipe(&original)?.text.as_deref() == text => {
                Ok(Proposal::change(original, "as it was before"))
            }
            Some(_) => bail!(
                help = format!("Compare it with {}, and edit it by hand.", backup.display()),
                "it has been changed since"
            ),
        })
    }
}
