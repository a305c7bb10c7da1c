//! The files that `config_files` lists, under the real daemon.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use fake_discord::{Behaviour, Bot};
use serde_json::Value;

use crate::support::{Process, Rig, wait_until};

pub const GOOD: &str = r#"{"model": "plum", "prefix": "!"}"#;

impl Rig {
    /// A bot whose config has been answered under. `toml` is laid over its file.
    pub fn with_config(&self, toml: &str) -> (Bot, Process) {
        let ceo = self.add_bot("ceo", "restart.config_files = ['../bot/bot.json', '../bot/.env']");
        self.amend("probes/ceo.toml", toml);
        self.write("bot/bot.json", GOOD);
        self.write("bot/.env", "KEY=quince");
        let daemon = self.start();
        self.wait_for_config("to be answered under", |it| it["is_answered"] == true);
        (ceo, daemon)
    }

    #[track_caller]
    pub fn wait_for_config(&self, what: &str, suits: impl Fn(&Value) -> bool) {
        self.wait_for_listed(&["status"], what, |it| suits(&it["config"]));
    }

    /// All the files under `state/configs`.
    pub fn copies(&self) -> String {
        let mut grep = self.program("grep");
        Process::spawn(grep.args(["-r", "", "state/configs"])).wait().success()
    }
}

#[test]
fn a_broken_config_pages_and_holds_each_restart_and_no_value_leaves_the_private_folder() {
    let rig = Rig::new();
    let (ceo, mut daemon) = rig.with_config("");
    rig.write("bot/bot.json", GOOD.replace("plum", "damson"));
    rig.write("bot/.env", "KEY=medlar");
    rig.wait_for_config("the change", |it| {
        it["is_answered"] == true && it["changes"][1].is_object()
    });
    assert!(rig.run(&["why", "ceo"]).success().contains("bot.json changed (model) and "));

    rig.write("bot/bot.json", "{\n\"model\": damson");
    assert!(rig.wait_for_page("The config of ceo is broken").contains("line 2 is not valid JSON"));
    let doctor = rig.run(&["doctor"]);
    assert!(doctor.code == Some(1) && doctor.stdout.contains("would be refused"), "{doctor:?}");
    let refused = rig.run(&["restart", "ceo"]);
    assert!(refused.code == Some(1) && refused.stderr.contains("--yes"), "{refused:?}");
    ceo.set(Behaviour::Deaf);
    rig.wait_for_page("cannot be restarted");
    assert_eq!(ceo.restarts(), 0);

    rig.write("bot/bot.json", GOOD);
    rig.wait_for_incident("ceo", "rescued");
    rig.run(&["backup", "backup.db"]).success();
    let shown = ["status", "history", "why"].map(|it| rig.run(&[it, "ceo"]).stdout);
    assert!(shown[0].contains("config changed") && shown[1].contains("(model)"), "{shown:?}");
    let backup = String::from_utf8_lossy(&fs::read(rig.path("backup.db")).unwrap()).into_owned();
    let kept =
        shown.concat() + &doctor.stdout + &backup + &daemon.stop().stderr + &rig.everything_kept();
    assert!(["plum", "damson", "quince", "medlar"].iter().all(|it| !kept.contains(it)));
    let copies = rig.copies();
    assert!(copies.contains("plum") && !copies.contains("quince") && !copies.contains("medlar"));
}

#[test]
fn a_process_that_exits_as_it_starts_pages_without_waiting_for_grace() {
    let rig = Rig::new();
    let ceo = rig.discord.add_bot("ceo");
    let start = "command = ['sh', '-c', 'echo $$ > ../bot.pid']";
    rig.watch("ceo", ceo.id, &format!("[restart]\n{start}\npid_file = '../bot.pid'\ngrace = '1h'"));
    let _daemon = rig.start();
    rig.wait_for_state("ceo", "healthy");
    ceo.set(Behaviour::Deaf);
    let said = rig.run(&["restart", "ceo"]);
    assert!(said.stdout.contains("exits as it starts"), "{said:?}");
    rig.wait_for_page("ceo is down: it exits as it starts");
}

#[test]
fn a_rollback_writes_through_a_link_keeps_what_it_replaces_and_overwrites_nothing_unseen() {
    let rig = Rig::new();
    let real = rig.write("dotfiles/bot.json", "");
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(rig.path("bot")).unwrap();
    symlink(&real, rig.path("bot/bot.json")).unwrap();
    let (ceo, _daemon) = rig.with_config("");
    assert!(rig.run(&["rollback", "ceo", "--yes"]).stderr.contains("nothing to roll back"));

    ceo.set(Behaviour::Says("Authentication failed".into()));
    rig.write("bot/bot.json", GOOD.replace("plum", "damson"));
    rig.wait_for_page("ceo is failing");
    rig.write("bot/bot.json", GOOD.replace('!', "medlar"));
    rig.write("bot/.env", "KEY=other");
    rig.wait_for_config("the second edit", |it| it["rollback"]["changes"][1].is_object());
    let unseen = rig.run(&["rollback", "ceo", "--yes"]);
    assert!(unseen.code == Some(1) && unseen.stdout.contains("(prefix)"), "{unseen:?}");
    assert!(fs::read_to_string(&real).unwrap().contains("medlar"));

    let version = rig.status("ceo")["config"]["rollback"]["version"].take();
    let said = rig.run(&["rollback", "ceo", "--from", version.as_str().unwrap()]).success();
    assert!(said.contains("This stays:") && said.contains("it was restarted"), "{said}");
    assert_eq!((fs::read_to_string(&real).unwrap().as_str(), ceo.restarts()), (GOOD, 1));
    assert!(
        rig.path("bot/bot.json").is_symlink() && real.metadata().unwrap().mode() & 0o777 == 0o640
    );
    assert_eq!(fs::read_to_string(rig.path("bot/.env")).unwrap(), "KEY=other");
    let kept = said.split_once("is kept in ").unwrap().1.trim();
    assert!(fs::read_to_string(format!("{kept}/1-bot.json")).unwrap().contains("medlar"));
}

#[test]
fn with_leave_the_canary_puts_back_a_file_that_has_gone_and_says_so() {
    let rig = Rig::new();
    let (ceo, _daemon) = rig.with_config("restart.rollback = true");
    fs::remove_file(rig.path("bot/bot.json")).unwrap();
    rig.wait_for_config("the loss", |it| it["refusal"]["why"] == "it is missing");
    ceo.set(Behaviour::Deaf);
    assert_eq!(rig.wait_for_incident("ceo", "cured")["cures"][0]["result"], "helped");
    assert_eq!(fs::read_to_string(rig.path("bot/bot.json")).unwrap(), GOOD);
    let alerts = || rig.discord.messages(rig.discord.alerts);
    wait_until("the notice", || alerts().iter().any(|it| it.text().contains("has rolled back")));
}

#[test]
fn a_restart_straight_after_an_edit_is_warned_of_the_broken_config() {
    let rig = Rig::new();
    let (ceo, _daemon) = rig.with_config("every = '1h'");
    rig.write("bot/bot.json", "{");
    let refused = rig.run(&["restart", "ceo"]);
    assert!(refused.code == Some(1) && refused.stderr.contains("--yes"), "{refused:?}");
    assert_eq!(ceo.restarts(), 0);
}
