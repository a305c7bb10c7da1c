//! Finds the services of this machine, and tells which bot each is where that is certain.

use crate::core::UserId;
use crate::evidence::{Occupant, identify};
use crate::supervisor::{Found, Supervisors};

/// The one framework whose services hold several accounts.
const SHARED: &str = "openclaw";

pub(crate) struct Service {
    pub found: Found,
    pub occupant: Occupant,
}

#[derive(Default)]
pub(crate) struct Survey(pub Vec<Service>);

impl Survey {
    pub async fn take(supervisors: &Supervisors, canaries: &[UserId]) -> Self {
        let mut found = supervisors.discover().await;
        let mut occupants = identify(found.iter().map(|it| it.main).collect()).await;
        // Whatever is started from a shell that exports the canary's token inherits it.
        for (found, occupant) in found.iter_mut().zip(&mut occupants) {
            found.bots.retain(|bot| !canaries.contains(bot));
            let handed = occupant.bots.len();
            occupant.bots.retain(|bot| !canaries.contains(bot));
            if handed > 0 && occupant.bots.is_empty() {
                occupant.bots.clone_from(&occupant.in_files);
            }
        }
        Self::of(
            found.into_iter().zip(occupants).map(|(found, occupant)| Service { found, occupant }),
        )
    }

    /// A unit that holds tmux or PM2 is not the service of the bots in those. Nor is our own terminal.
    fn of(services: impl Iterator<Item = Service>) -> Self {
        let mut all: Vec<Service> = Vec::new();
        for mut service in services {
            service.occupant.bots.extend(&service.found.bots);
            if !all.iter().any(|it| it.found.is(&service.found)) {
                all.push(service);
            }
        }
        let ours = std::os::unix::process::parent_id();
        let mains: Vec<_> = all.iter().filter_map(|it| it.found.main).collect();
        let is_inner = |pid: &u32| *pid == ours || mains.contains(pid);
        all.retain(|it| {
            !it.occupant.pids.contains(&ours) && !it.occupant.pids.iter().skip(1).any(is_inner)
        });
        Self(all)
    }

    /// Those of one platform whose tokens were seen.
    pub fn accounts(&self, on_telegram: bool) -> impl Iterator<Item = UserId> {
        let all = self.0.iter().flat_map(|it| it.occupant.bots.iter().copied());
        all.filter(move |it| is_telegrams(*it) == on_telegram)
    }

    /// The known agent that has this account's token in its own files. One that was only handed it
    /// may have inherited it from a shell.
    pub fn agent_with(&self, account: UserId) -> Option<&Found> {
        self.0.iter().find(|it| it.occupant.in_files.contains(&account)).map(|it| &it.found)
    }

    /// Those that hold the bot's token.
    pub fn claims(&self, bot: UserId) -> impl Iterator<Item = &Service> {
        self.0.iter().filter(move |it| it.occupant.bots.contains(&bot))
    }

    /// A name that is alike is no proof, and a wrong guess would restart some other service.
    pub fn service_of(&self, bot: UserId) -> Option<&Service> {
        let [only] = self.claims(bot).collect::<Vec<_>>()[..] else { return None };
        let Occupant { bots, preset, is_guess, .. } = &only.occupant;
        let on_its_platform = bots.iter().filter(|it| is_telegrams(**it) == is_telegrams(bot));
        (!is_guess && (on_its_platform.count() == 1 || *preset == Some(SHARED))).then_some(only)
    }

    pub fn occupant_of(&self, found: &Found) -> Option<&Occupant> {
        self.0.iter().find(|it| it.found.is(found)).map(|it| &it.occupant)
    }
}

/// Telegram's numbers have 52 bits at most, and Discord's have more.
fn is_telegrams(account: UserId) -> bool {
    account.0 < 1 << 52
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bot_gets_a_service_only_if_no_other_could_be_its_own() {
        let service = |(name, preset, bots, pids): (&str, _, &[u64], &[u32])| {
            let mut found = Found::parse(name).unwrap();
            let pids: Vec<_> = pids.iter().map(|pid| u32::MAX - pid).collect();
            found.main = pids.first().copied();
            let bots = bots.iter().copied().map(UserId).collect();
            Service { found, occupant: Occupant { preset, bots, pids, ..Occupant::default() } }
        };
        let all = [
            ("pm2-ops", None, &[1][..], &[10, 11][..]),
            ("pm2=ceo", None, &[1, 1 << 60], &[11]),
            ("gateway", Some("openclaw"), &[2, 3], &[20]),
            ("docker=one-env-for-all", None, &[4, 5], &[]),
            ("tmux=a:agent", Some("claude-code"), &[6], &[30]),
            ("tmux=a:mine", Some("claude-code"), &[6], &[31]),
        ];
        let survey = Survey::of(all.into_iter().map(service));
        let names =
            (1..=7).map(|bot| survey.service_of(UserId(bot)).map_or("-", |it| &it.found.name));
        assert_eq!(
            Vec::from_iter(names),
            ["ceo", "gateway.service", "gateway.service", "-", "-", "-", "-"]
        );
    }
}
