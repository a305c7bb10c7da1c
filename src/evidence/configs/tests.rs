use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use tempfile::TempDir;

use super::agent::{Agent, Kind};
use super::difference::{changes, own_refusal};
use super::file::{Place, Role};
use super::format::Format;
use super::put_back::Plan;
use super::shelf::Shelf;
use super::site::{Site, Snapshot};
use super::validator::{self, Verdict};
use crate::core::{Change, Version};

pub(super) const SALT: &str = "salt";

pub(super) struct Home(TempDir);

impl Home {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let home = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| home.write(name, text));
        home
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn site(&self, listed: &[&str], agent: Option<Agent>) -> Site {
        let listed = listed.iter().map(|name| self.path(name)).collect();
        Site {
            listed,
            agent,
            earlier: Vec::new(),
            was_contained: false,
            is_contained: false,
            salt: SALT.into(),
        }
    }

    fn listed(&self, names: &[&str]) -> Snapshot {
        self.site(names, None).read(None, &[]).unwrap()
    }

    pub fn agent(&self) -> Agent {
        let main = Place::new(self.path("openclaw.json"), Format::Json5, Role::Main);
        Agent {
            kind: Kind::OpenClaw,
            version: Some("1.0".into()),
            user: rustix::process::geteuid().as_raw(),
            group: rustix::process::getegid().as_raw(),
            places: vec![main.ignoring(&["meta"]), Place::secrets(self.path(".env"))],
            program: Vec::new(),
            variables: Vec::new(),
        }
    }

    pub fn openclaw(&self) -> Snapshot {
        self.site(&[], Some(self.agent())).read(None, &[]).unwrap()
    }

    /// Without the folder.
    fn short(&self, text: &str) -> String {
        text.replace(&format!("{}/", super::file::name(self.0.path())), "")
    }

    fn told(&self, old: &Snapshot, new: &Snapshot) -> String {
        self.short(&Change::clause(&changes(old, new, false)))
    }

    fn refusal(&self, new: &Snapshot, good: Option<&Snapshot>) -> Option<String> {
        own_refusal(new, good).map(|it| self.short(&it.to_string()))
    }
}

#[test]
fn what_an_agent_rewrites_by_itself_is_no_change() {
    let home = Home::with(&[("openclaw.json", r#"{"a": 1, "b": [2], "meta": {"at": 1}}"#)]);
    let before = home.openclaw();
    home.write("openclaw.json", "// mine\n{meta: {at: 2}, b: [2,], a: 1}");
    let after = home.openclaw();
    assert_eq!(before.digest_of_meaning(SALT), after.digest_of_meaning(SALT));
    assert_ne!(before.exact_digest(SALT), after.exact_digest(SALT));
    assert_ne!(before.digest_of_meaning(SALT), before.digest_of_meaning("another"));
}

#[test]
fn a_change_names_its_keys_in_each_format_and_no_value() {
    for (name, old, new, told) in [
        (
            "a.json",
            r#"{"m": {"n": "x", "o": 1}}"#,
            r#"{"m": {"n": "hush", "o": 1}, "p": []}"#,
            " (m.n and p)",
        ),
        ("a.json", "{a: 1} // mine", "{a: 2} // mine", " (a)"),
        ("a.yaml", "m:\n  n: x\nl: [1]", "m:\n  n: hush\nl: [1, 2]", " (l and m.n)"),
        ("a.toml", "[m]\nn = 'x'\no = 1", "[m]\nn = 'hush'", " (m.n and m.o)"),
        ("a.ini", "n = x", "n = hush", ""),
    ] {
        let home = Home::with(&[(name, old)]);
        let before = home.listed(&[name]);
        home.write(name, new);
        assert_eq!(home.told(&before, &home.listed(&[name])), format!("{name} changed{told}"));
    }
}

#[test]
fn a_key_that_may_be_a_secret_is_not_named() {
    let home = Home::with(&[("a.yaml", "users: {}\napi_keys: {}\nm: {}")]);
    let before = home.listed(&["a.yaml"]);
    let key = "sk-ant-api03-Zx8Qw3Er7Ty1Ui5Op9As2Df6Gh0Jk4Lz";
    home.write(
        "a.yaml",
        &format!("users: {{{key}: 1}}\napi_keys: {{hunter2: 1}}\nm: {{pass:hunter2}}"),
    );
    let told = home.told(&before, &home.listed(&["a.yaml"]));
    assert_eq!(told, "a.yaml changed (api_keys, m.[masked] and users.[masked])");
}

#[test]
fn an_include_is_watched_for_as_long_as_it_is_included() {
    let home = Home::with(&[("openclaw.json", "{a: 1}"), ("parts/b.json5", "{c: 1}")]);
    let alone = home.openclaw();
    home.write("openclaw.json", "{a: 1, b: {$include: 'parts/b.json5'}}");
    let both = home.openclaw();
    assert_eq!(home.told(&alone, &both), "openclaw.json changed (b) and parts/b.json5 was added");
    assert!(home.told(&both, &alone).ends_with("parts/b.json5 was taken out"));

    home.write("parts/b.json5", "{c: 2}");
    assert_eq!(home.told(&both, &home.openclaw()), "parts/b.json5 changed (c)");
    home.write("parts/b.json5", "{\nc: 2");
    assert!(home.refusal(&home.openclaw(), None).unwrap().starts_with("parts/b.json5: line "));
    fs::remove_file(home.path("parts/b.json5")).unwrap();
    assert_eq!(home.refusal(&home.openclaw(), None).unwrap(), "parts/b.json5: it is missing");
    home.write("openclaw.json", "{a: 1, b: {$inc");
    assert_eq!(home.told(&both, &home.openclaw()), "openclaw.json changed");
    home.write("openclaw.json", "{$include: 'openclaw.json'}");
    assert!(home.refusal(&home.openclaw(), None).unwrap().contains("in a circle"));
}

#[test]
fn a_listed_file_is_refused_only_for_a_fault_that_it_did_not_have_while_it_worked() {
    let home = Home::with(&[("a.json", "{}"), ("b.yaml", "a: {{ template ]")]);
    let names = ["a.json", "b.yaml", "c.toml"];
    let good = home.listed(&names);
    assert_eq!(home.refusal(&good, Some(&good)), None);
    for (text, why) in [("{\n\"a\": 1,}", "line 2 is not valid JSON"), ("", "it is empty")] {
        home.write("a.json", text);
        assert_eq!(home.refusal(&home.listed(&names), Some(&good)), Some(format!("a.json: {why}")));
    }
}

#[test]
fn a_file_of_secrets_alone_is_noted_and_never_copied() {
    let secrets = [
        ("bot.env", "a=hush"),
        ("secrets.json", r#"{"a": "hush"}"#),
        ("defaults", "# mine\nexport BOT_TOKEN=hush"),
        ("discord.txt", "hush-hush-hush-hush\n"),
        ("real/.env", "a=hush"),
    ];
    let home = Home::with(&secrets);
    symlink(home.path("real/.env"), home.path("linked")).unwrap();
    let names = ["bot.env", "secrets.json", "defaults", "discord.txt", "linked"];
    let before = home.listed(&names);
    assert!(!serde_json::to_string(&before).unwrap().contains("hush"));
    home.write("bot.env", "a=other");
    let found = changes(&before, &home.listed(&names), false);
    assert!(matches!(found[..], [Change::Noted { .. }]), "{found:?}");
}

#[test]
fn the_shelf_is_private_and_small_and_gives_back_no_damaged_copy() {
    let home = Home::with(&[]);
    let shelf = Shelf(home.path("state/configs/ceo"));
    let version = |number: u32| Version(number.to_string());
    for number in 0..10 {
        home.write("a.json", &format!("[{number}]"));
        shelf.keep(&version(number), &home.listed(&["a.json"]), &[&version(2)], SALT).unwrap();
    }
    assert_eq!(shelf.0.read_dir().unwrap().count(), 2);
    assert_eq!(shelf.get(&version(2), SALT).unwrap().files[0].text(), Some("[2]"));
    let copy = shelf.0.join("version-2/1-a.json");
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([mode(&home.path("state/configs")), mode(&copy)], [0o700, 0o600]);
    fs::write(copy, "[").unwrap();
    assert!(shelf.get(&version(2), SALT).is_none());
}

#[test]
fn what_was_found_in_a_container_is_never_looked_for_outside_it() {
    let home = Home::with(&[("openclaw.json", "{}")]);
    let site = Site { was_contained: true, ..home.site(&[], Some(home.agent())) };
    assert!(site.read(None, &[]).is_err());
}

#[tokio::test]
async fn a_validator_runs_as_the_agents_user_and_its_words_lose_the_configs_values() {
    let issue = r#"{"path": "model.id", "message": "no model \"plum\" for %s (allowed: a)"}"#;
    let script = format!(
        "printf '{{\"valid\": false, \"issues\": [{}]}}' \"$(id -u)\"",
        issue.replace('\\', r"\\")
    );
    let home = Home::with(&[("openclaw.json", "{model: {id: 'plum'}}")]);
    let mut snapshot = home.openclaw();
    let agent = snapshot.agent.as_mut().unwrap();
    agent.program = ["/bin/sh", "-c", &script].map(PathBuf::from).into();
    // Only root can be another.
    agent.user = if agent.user == 0 { 4_321 } else { agent.user };
    let why = format!("no model \"[masked]\" for {} (at model.id)", agent.user);
    let verdict = validator::ask(&snapshot, &[]).await;
    assert!(matches!(&verdict, Verdict::Refuses(it) if it.why == why), "{verdict:?}");
}

#[test]
fn a_rollback_restores_includes_and_writes_nothing_over_a_later_edit() {
    let main = "{b: {$include: 'b.json5'}} // mine";
    let home = Home::with(&[("openclaw.json", main), ("b.json5", "{c: 1}"), (".env", "A=1")]);
    let good = home.openclaw();
    fs::remove_file(home.path("b.json5")).unwrap();
    home.write("openclaw.json", "{d: 1, b: {$include: 'b.json5'}}");
    home.write(".env", "A=2");
    let plan = Plan::new(&good, &home.openclaw(), false, SALT);
    home.write("openclaw.json", "{e: 1, b: {$include: 'b.json5'}}");
    assert!(plan.carry_out().unwrap_err().contains("has changed again"));
    assert!(!home.path("b.json5").exists());

    Plan::new(&good, &home.openclaw(), false, SALT).carry_out().unwrap();
    let texts =
        ["openclaw.json", "b.json5", ".env"].map(|it| fs::read_to_string(home.path(it)).unwrap());
    assert_eq!(texts, [main, "{c: 1}", "A=2"]);
}

#[test]
fn a_link_that_has_been_pointed_at_another_file_is_told_and_a_new_mode_is_kept() {
    let home = Home::with(&[("v1.json", r#"{"a": 1}"#), ("v2.json", r#"{"a": 2}"#)]);
    symlink("v1.json", home.path("a.json")).unwrap();
    let (shelf, version) = (Shelf(home.path("shelf")), Version("1".into()));
    for mode in [0o644, 0o600] {
        fs::set_permissions(home.path("v1.json"), fs::Permissions::from_mode(mode)).unwrap();
        shelf.keep(&version, &home.listed(&["a.json"]), &[], SALT).unwrap();
    }
    let good = shelf.get(&version, SALT).unwrap();
    assert_eq!(good.files[0].owner.map(|it| it.mode), Some(0o600));

    fs::remove_file(home.path("a.json")).unwrap();
    symlink("v2.json", home.path("a.json")).unwrap();
    let told = home.listed(&["a.json"]).moved_link(&good).map(|it| home.short(&it));
    assert_eq!(told.as_deref(), Some("a.json leads to v2.json, and no longer to v1.json"));
}

#[test]
fn an_exit_line_shows_no_value_and_several_yaml_documents_are_no_fault() {
    let home = Home::with(&[("a.yaml", "port: hush-hush\nlog: on")]);
    let good = home.listed(&["a.yaml"]);
    let line = validator::hide_values("cannot listen on 'hush-hush'".into(), &good);
    assert_eq!(line, "cannot listen on '[masked]'");
    home.write("a.yaml", "port: 1\n---\nport: 2");
    assert_eq!(home.refusal(&home.listed(&["a.yaml"]), Some(&good)), None);
}
