//! macOS 15 and later keep a launch agent off the local network, but not a terminal, nor root. So
//! `doctor` may reach a machine that the service cannot.

use crate::config::Config;
use crate::core::words::list;
use crate::supervisor::Finding;

/// These supervisors may be on another machine without a `host`.
const REMOTE_KINDS: [&str; 2] = ["webhook", "kubernetes"];

pub(super) fn examine_local_network(config: &Config) -> Option<Finding> {
    let is_kept_off = cfg!(target_os = "macos") && !rustix::process::geteuid().is_root();
    if is_kept_off { advice(config) } else { None }
}

/// A name may lead anywhere, so the advice does not claim that any of them is local.
fn advice(config: &Config) -> Option<Finding> {
    let is_remote = |service| {
        config.services.get(service).is_some_and(|spec| {
            spec.host().is_some() || REMOTE_KINDS.contains(&spec.how.kind().key)
        })
    };
    let bots = config.bots.iter().filter(|bot| is_remote(&bot.service));
    let mut remote = Vec::from_iter(bots.map(|bot| format!("the supervisor of {}", bot.name)));
    for (key, url) in [("webhook", &config.notify.webhook), ("heartbeat", &config.notify.heartbeat)]
    {
        if url.is_some() {
            remote.push(format!("`notify.{key}`"));
        }
    }
    if remote.is_empty() {
        return None;
    }
    Some(Finding::advice(
        format!(
            "macOS may keep the canary's launch agent off the local network, which this terminal \
             can reach. See whether that is the way to {}",
            list(remote, 5)
        ),
        "If so, allow botcanary under System Settings, Privacy & Security, Local Network. If it is \
         not listed there, start `botcanary run` from Terminal or over ssh. Then hold a fire drill \
         with `botcanary restart NAME`.",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_may_be_on_another_machine_draws_the_advice() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("botcanary.toml");
        std::fs::create_dir(folder.path().join("probes")).unwrap();
        std::fs::write(&path, "probes = 'probes'\ndiscord.channel = 222222222222222222").unwrap();
        let advice_on = |restart: &str| {
            let bot = format!("bot = 333333333333333333\n[restart]\n{restart}");
            std::fs::write(folder.path().join("probes/ceo.toml"), bot).unwrap();
            advice(&Config::load(&path).unwrap()).map(|finding| format!("{finding:?}"))
        };
        assert_eq!(advice_on("launchd = 'ceo'"), None);
        for remote in ["systemd = 'ceo'\nhost = 'box2'", "webhook = 'https://nas.local/ceo'"] {
            assert!(advice_on(remote).unwrap().contains("the supervisor of ceo"), "{remote}");
        }
    }
}
