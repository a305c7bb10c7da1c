//! The real agents' configs: one that is invalid, one that is valid and wrong, and a rollback of each.

use std::fs;

use serde_json::{Value, json};

use crate::agent::{Agent, LONG, NAME, hermes};
use crate::support::wait_within;

const WATCHED: &str = "every = '20s'\ntimeout = '40s'\nslow = '39s'\nretry = '16s'\nfailures = 2\nrestart.grace = '3m'";

impl Agent {
    #[track_caller]
    fn config_comes_to(&self, what: &str, suits: impl Fn(&Value) -> bool) -> Value {
        wait_within(LONG, what, || {
            let config = self.rig.status(NAME)["config"].take();
            if suits(&config) { Ok(config) } else { Err(config.to_string()) }
        })
    }

    #[track_caller]
    fn pages_with(&self, fragment: &str) -> String {
        let discord = &self.rig.discord;
        let page = wait_within(LONG, fragment, || {
            let pages = Vec::from_iter(
                discord.pings(discord.alerts, discord.owner).iter().map(|it| it.text()),
            );
            pages.iter().find(|it| it.contains(fragment)).cloned().ok_or_else(|| pages.join("\n"))
        });
        println!("{page}\n");
        page
    }

    fn is_watched_with_its_validator(&mut self) {
        self.start();
        self.answers_its_owner();
        self.watch_inside(WATCHED, &[]);
        self.config_comes_to("its config to be answered under", |it| it["is_answered"] == true);
        let doctor = self.rig.run(&["doctor"]).stdout;
        assert!(doctor.contains("own validator takes them"), "{doctor}");
    }

    /// With no restart, since both agents read the file again.
    fn is_rolled_back_to(&self, file: &str, good: &str) {
        let said = self.rig.spawn(&["rollback", NAME, "--yes"]).wait_within(LONG).success();
        println!("{said}");
        assert_eq!(fs::read_to_string(self.rig.path(file)).unwrap(), good);
        self.config_comes_to("all to be well", |it| {
            it["is_answered"] == true && it["refusal"].is_null()
        });
    }
}

/// By this name, `.ci/outside` leaves it to the suite that installs OpenClaw.
mod openclaw {
    use super::*;
    use crate::agent::openclaw;

    #[test]
    fn openclaw_is_not_restarted_into_an_invalid_config_and_is_rolled_back_from_a_wrong_one() {
        const PART: &str = ".openclaw/agents.json5";
        let mut agent = Agent::new("openclaw", openclaw::command);
        openclaw::install(&agent);
        agent.rig.run(&["admit", "openclaw", NAME]).success();
        let mut good = String::new();
        openclaw::amend(&agent, |config| {
            good = std::mem::replace(&mut config["agents"], json!({"$include": "agents.json5"}))
                .to_string();
        });
        agent.rig.write(PART, &good);
        agent.is_watched_with_its_validator();

        agent.rig.write(PART, good.replace("\"heartbeat\"", "\"hartbeat\""));
        assert!(agent.pages_with("is broken").contains("does not know hartbeat"));
        assert_eq!(agent.rig.run(&["doctor"]).code, Some(1));
        agent.is_rolled_back_to(PART, &good);

        agent.rig.write(PART, good.replace("mock/m", "nosuch/m"));
        agent.pages_with("(defaults.model.primary)");
        agent.is_rolled_back_to(PART, &good);

        // Its program must be found, and asked, while it is down.
        agent.rig.run(&["pause", NAME]).success();
        agent.stop();
        openclaw::amend(&agent, |config| config["gateway"]["port"] = json!("medlar"));
        agent.config_comes_to("the refusal", |it| {
            it["refusal"]["why"].to_string().contains("gateway.port")
        });
        agent.rig.run(&["resume", NAME]).success();
        agent.pages_with("cannot be restarted");
        assert!(!agent.is_asked_to_restart());
        let mut rollback = agent.rig.spawn(&["rollback", NAME, "--yes"]);
        agent.restart_when_asked();
        assert!(rollback.wait_within(LONG).success().contains("it was restarted"));
        assert!(!agent.rig.everything_kept().contains("medlar"));
    }
}

#[test]
fn hermes_has_an_invalid_config_paged_for_and_is_rolled_back_from_a_wrong_one() {
    const FILE: &str = ".hermes/config.yaml";
    let mut agent = Agent::new("hermes", hermes::command);
    hermes::install(&agent);
    agent.is_watched_with_its_validator();
    let good = fs::read_to_string(agent.rig.path(FILE)).unwrap();

    // Only its own validator objects to this.
    agent.rig.write(FILE, format!("{good}\nfallback_model: medlar\n"));
    assert!(agent.pages_with("is broken").contains("should be a dict"));
    agent.is_rolled_back_to(FILE, &good);

    agent.rig.write(FILE, good.replace(&agent.model.url, &format!("{}/medlar", agent.model.url)));
    agent.pages_with("(model.base");
    agent.is_rolled_back_to(FILE, &good);
    assert!(!agent.is_asked_to_restart());
}
