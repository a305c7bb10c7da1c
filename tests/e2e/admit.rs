//! `admit claude-code` and the hook that it installs, on small files of our own writing.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{BINARY, Rig};

const CANARY: &str = "111111111111111111";
const CHANNEL: &str = "222222222222222222";
const IDS: [&str; 4] = ["--canary", CANARY, "--channel", CHANNEL];

pub const SERVER: &str = "plugins/cache/claude-plugins-official/discord/0.0.4/server.ts";
const ACCESS: &str = "channels/discord/access.json";
pub const STOCK: &str = "client.on('messageCreate', msg => {\n  if (msg.author.bot) return\n  \
    relay(msg)\n})\nconst STATE_DIR = '.'\nfunction gate() {}\n";

/// A home folder with an agent in `.claude`.
struct Home(TempDir);

impl Home {
    fn new() -> Self {
        let home = Self(tempfile::tempdir().unwrap());
        home.install(".claude");
        home
    }

    fn install(&self, folder: &str) {
        let write = |name: &str, text: &str| self.write(&format!("{folder}/{name}"), text);
        let copy = self.path(folder).join(SERVER).parent().unwrap().to_owned();
        let list = json!({"plugins": {"discord@claude-plugins-official": [{"installPath": copy}]}});
        write("plugins/installed_plugins.json", &list.to_string());
        write(SERVER, STOCK);
        write(ACCESS, r#"{"dmPolicy": "allowlist", "allowFrom": ["9"], "groups": {}}"#);
        write(
            "settings.json",
            r#"{"env": {"KEY": "hush"}, "hooks": {"Stop": [{"hooks": [{"command": "beep"}]}]}}"#,
        );
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// Every file, with its mode and its text.
    fn files(&self) -> BTreeMap<PathBuf, (u32, String)> {
        let (mut files, mut folders) = (BTreeMap::new(), vec![self.path("")]);
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                if path.is_dir() {
                    folders.push(path);
                } else {
                    files.insert(path.clone(), (mode(&path), fs::read_to_string(path).unwrap()));
                }
            }
        }
        files
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("HOME", self.path("")).current_dir(self.path(""));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn botcanary(&self, args: &[&str]) -> Command {
        let mut command = self.command(BINARY);
        command.args(args);
        command
    }

    fn admit(&self, args: &[&str]) -> Ran {
        self.botcanary(&["admit", "claude-code"]).args(args).output().unwrap().into()
    }

    fn admit_by_ids(&self, args: &[&str]) -> Ran {
        self.admit(&[&IDS, args].concat())
    }

    /// Runs the hook that the settings have for `event`, as Claude Code does.
    fn fire(&self, event: &Value) -> Ran {
        let settings = self.json(".claude/settings.json");
        let groups = settings["hooks"][event["hook_event_name"].as_str().unwrap()].as_array();
        let hook = groups.unwrap().last().unwrap()["hooks"][0]["command"].as_str().unwrap();
        feed(self.command("/bin/sh").args(["-c", hook]), event.to_string().as_bytes())
    }
}

struct Ran {
    code: Option<i32>,
    stdout: String,
    /// Both streams, with the wrapping of long lines undone.
    said: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let stdout = String::from_utf8(output.stdout).unwrap();
        let both = stdout.clone() + &String::from_utf8(output.stderr).unwrap();
        let words: Vec<_> = both.split_whitespace().collect();
        Self { code: output.status.code(), stdout, said: words.join(" ") }
    }
}

impl Ran {
    #[track_caller]
    fn ends(self, code: i32, saying: &str) -> Self {
        assert!(self.said.contains(saying), "no {saying:?} in: {}", self.said);
        assert_eq!(self.code, Some(code), "{}", self.said);
        self
    }

    #[track_caller]
    fn leaves_the_agent_be(self) {
        assert_eq!((self.code, self.stdout.as_str()), (Some(0), ""), "{}", self.said);
    }
}

/// Gives `input` to a command, and keeps its standard input open until it has ended.
fn feed(command: &mut Command, input: &[u8]) -> Ran {
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let _ = stdin.write_all(input);
    child.wait_with_output().unwrap().into()
}

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[test]
fn the_canary_is_admitted_with_only_its_ids_and_undo_gives_back_every_byte() {
    let home = Home::new();
    let (server, access) = (format!(".claude/{SERVER}"), format!(".claude/{ACCESS}"));
    fs::set_permissions(home.path(&server), Permissions::from_mode(0o755)).unwrap();
    fs::set_permissions(home.path(&access), Permissions::from_mode(0o600)).unwrap();
    let before = home.files();

    home.admit_by_ids(&[]).ends(0, "Admitted.");

    assert_eq!(
        home.read(&server).lines().nth(1).unwrap(),
        "  if (msg.author.bot && !(msg.author.id === '111111111111111111' \
         && ['222222222222222222'].includes(msg.channelId) \
         && botcanary(msg))) return // botcanary admit"
    );
    assert_eq!(
        home.json(&access),
        json!({"dmPolicy": "allowlist", "allowFrom": ["9"],
               "groups": {CHANNEL: {"requireMention": true, "allowFrom": [CANARY]}}})
    );
    assert_eq!(
        home.json(".claude/settings.json")["hooks"]["Stop"][0]["hooks"][0]["command"],
        "beep"
    );
    let after = home.files();
    for path in [&server, &access, ".claude/settings.json"].map(|name| home.path(name)) {
        assert_eq!(after[&path].0, before[&path].0, "the mode of {path:?}");
        assert_eq!(after.get(&path.with_added_extension("before-botcanary")), None);
    }

    home.admit(&["--undo"]).ends(0, "Undone.");
    assert_eq!(home.files(), before);
    home.admit(&["--undo"]).ends(0, "nothing to undo");
}

#[test]
fn a_bots_name_gives_the_ids_and_the_report_file() {
    let (home, rig) = (Home::new(), Rig::new());
    let (channel, report) = (rig.discord.add_channel("ceo-probes"), rig.path("ceo.report"));
    rig.add_bot("ceo", &format!("channel = {channel}\nrestart.report_file = {report:?}"));
    rig.add_bot("qa", "");
    let admit = |name| {
        let mut command = rig.command(&["admit", "claude-code", name]);
        Ran::from(command.env("CLAUDE_CONFIG_DIR", home.path(".claude")).output().unwrap())
    };

    admit("cfo").ends(1, "ceo and qa");
    admit("ceo").ends(0, "Admitted.");

    let groups = &home.json(&format!(".claude/{ACCESS}"))["groups"];
    assert_eq!(groups[channel.to_string()]["allowFrom"], json!([rig.discord.canary]));
    home.fire(&json!({"hook_event_name": "Stop"})).leaves_the_agent_be();
    assert_eq!(fs::read_to_string(report).unwrap(), "idle\n");
}

#[test]
fn a_dry_run_and_a_check_change_nothing_and_show_no_secret() {
    let home = Home::new();
    let before = home.files();

    let dry_run = home.admit_by_ids(&["--dry-run"]).ends(0, "- if (msg.author.bot) return + if");
    home.admit_by_ids(&["--check"]).ends(1, "Not all is in place");

    assert!(!dry_run.said.contains("hush"));
    assert_eq!(home.files(), before);
}

#[test]
fn a_second_run_changes_nothing_until_an_update_drops_the_edit() {
    let home = Home::new();
    home.admit_by_ids(&[]).ends(0, "Admitted.");
    let admitted = home.files();
    home.admit_by_ids(&[]).ends(0, "All is in place");
    home.admit_by_ids(&["--check"]).ends(0, "All is in place");
    assert_eq!(home.files(), admitted);

    let updated = format!(".claude/{SERVER}").replace("0.0.4", "0.0.5");
    let list = ".claude/plugins/installed_plugins.json";
    home.write(&updated, STOCK);
    home.write(list, &home.read(list).replace("0.0.4", "0.0.5"));

    home.admit_by_ids(&["--check"]).ends(1, "0.0.5");
    home.admit_by_ids(&[]).ends(0, "Admitted.");
    assert!(home.read(&updated).contains(CANARY));
}

#[test]
fn undo_keeps_what_the_user_has_changed_since() {
    let home = Home::new();
    let access = format!(".claude/{ACCESS}");
    home.admit_by_ids(&[]).ends(0, "Admitted.");
    home.write(&access, &home.read(&access).replace("\"9\"", "\"9\", \"8\""));

    home.admit(&["--undo"]).ends(0, "Undone.");

    let expected = json!({"dmPolicy": "allowlist", "allowFrom": ["9", "8"], "groups": {}});
    assert_eq!(home.json(&access), expected);
}

#[test]
fn settings_are_never_copied_and_undo_keeps_what_the_user_had_left_empty() {
    for settings in [
        r#"{"apiKeyHelper": "echo hush", "hooks": {}}"#,
        r#"{"hooks": {"PreToolUse": [], "Stop": [{"hooks": [{"headers": {"A": "hush"}}]}]}}"#,
        "{\n  \"hooks\": {\n    \"PreToolUse\": []\n  }\n}\n",
        "{\n  \"hooks\": {}\n}\n",
        "{}\n",
        "{}",
    ] {
        let home = Home::new();
        home.write(".claude/settings.json", settings);
        let before = home.files();

        home.admit_by_ids(&[]).ends(0, "Admitted.");
        home.admit_by_ids(&[]).ends(0, "All is in place");
        home.fire(&json!({"hook_event_name": "Stop"})).leaves_the_agent_be();
        fs::remove_file(home.path(".claude/botcanary.report")).unwrap();
        assert!(home.files().values().filter(|(_, text)| text.contains("hush")).count() <= 1);

        home.admit(&["--undo"]).ends(0, "Undone.");
        assert_eq!(home.read(".claude/settings.json"), settings);
        assert_eq!(home.files(), before);
    }
}

#[test]
fn the_last_releases_copy_goes_and_what_it_shows_was_empty_stays() {
    for is_admitted_again in [false, true] {
        let (home, copy) = (Home::new(), ".claude/settings.json.before-botcanary");
        home.write(".claude/settings.json", r#"{"model": "new"}"#);
        home.admit_by_ids(&[]).ends(0, "Admitted.");
        home.write(copy, r#"{"apiKeyHelper": "echo hush", "hooks": {"Stop": []}}"#);

        if is_admitted_again {
            home.admit_by_ids(&[]).ends(0, "remove this old copy");
            assert!(!home.path(copy).exists());
        }
        home.admit(&["--undo"]).ends(0, "Undone.");

        assert!(!home.path(copy).exists());
        let expected = json!({"model": "new", "hooks": {"Stop": []}});
        assert_eq!(home.json(".claude/settings.json"), expected);
    }
}

#[test]
fn one_file_that_cannot_be_edited_leaves_every_agent_as_it_was() {
    let huge = " ".repeat(5 << 20);
    let custom = STOCK.replace("bot)", "bot && !FRIENDS.has(msg.author.id))");
    for (file, text, saying) in [
        (SERVER, &*custom, "but is: if (msg.author.bot && !FRIENDS.has(msg.author.id)) return"),
        (ACCESS, r#"{"dmPolicy": "disabled"}"#, "probes too"),
        ("settings.json", "{\n// a comment\n}", "line 2"),
        ("settings.json", r#"{"hooks": {"Stop": {}}}"#, "\"Stop\" should be an array"),
        ("settings.json", &*huge, "larger than 4 MiB"),
        ("plugins/installed_plugins.json", "{}", "/plugin install"),
    ] {
        let home = Home::new();
        home.install("qa");
        home.write(&format!("qa/{file}"), text);
        let before = home.files();

        home.admit_by_ids(&["--claude-dir", ".claude", "--claude-dir", "qa"]).ends(1, saying);

        assert!(home.files() == before, "{file} was refused, but something changed");
    }
}

#[test]
fn each_agent_gets_a_report_of_its_own_and_linked_files_stay_links() {
    let home = Home::new();
    home.install("qa");
    let (link, shared) = (home.path("qa").join(SERVER), home.path(".claude").join(SERVER));
    fs::remove_file(&link).unwrap();
    symlink(&shared, &link).unwrap();
    let before = home.files();
    let both = ["--claude-dir", ".claude", "--claude-dir", "qa"];

    home.admit_by_ids(&both).ends(0, "Admitted.");

    assert!(link.is_symlink() && fs::read_to_string(&link).unwrap().contains(CANARY));
    for folder in [".claude", "qa"] {
        assert!(home.read(&format!("{folder}/{ACCESS}")).contains(CANARY));
        let settings = home.read(&format!("{folder}/settings.json"));
        assert!(settings.contains(&format!("{folder}/botcanary.report")));
    }
    home.admit(&[&both[..], &["--undo"]].concat()).ends(0, "Undone.");
    assert_eq!(home.files(), before);
}

#[test]
fn agents_that_share_a_folder_may_all_be_admitted_at_once() {
    let home = Home::new();
    let channels: Vec<_> = (1..=4).map(|n| format!("22222222222222222{n}")).collect();
    let start = |channel: &String| {
        let args = ["admit", "claude-code", "--canary", CANARY, "--channel", channel];
        let mut admit = home.botcanary(&args);
        admit.env("BOTCANARY_REPORT_FILE", home.path(channel).join("report"));
        admit.env("DISCORD_STATE_DIR", home.path(channel)).spawn().unwrap()
    };

    for child in channels.iter().map(start).collect::<Vec<_>>() {
        Ran::from(child.wait_with_output().unwrap()).ends(0, "Admitted.");
    }

    for channel in &channels {
        let access = format!("{channel}/access.json");
        assert!(home.read(&format!(".claude/{SERVER}")).contains(channel));
        assert_eq!(home.json(&access)["groups"][channel]["allowFrom"], json!([CANARY]));
        assert_eq!(mode(&home.path(&access)), 0o600);
    }
}

#[test]
fn a_second_agent_never_takes_over_or_shares_the_first_ones_report() {
    let home = Home::new();
    home.admit_by_ids(&["--report-file", "ceo.report"]).ends(0, "Admitted.");
    home.install("linked");
    fs::remove_file(home.path("linked/settings.json")).unwrap();
    symlink(home.path(".claude/settings.json"), home.path("linked/settings.json")).unwrap();
    let before = home.files();

    for second in [
        &["--report-file", "qa.report"][..],
        &["--state-dir", "qa"],
        &["--state-dir", "qa", "--report-file", "qa.report"],
        &["--claude-dir", "linked"],
        &["--claude-dir", ".claude", "--claude-dir", "linked"],
    ] {
        home.admit_by_ids(second).ends(1, "--settings");
        assert_eq!(home.files(), before, "{second:?}");
    }

    let second = ["--state-dir", "qa", "--report-file", "qa.report"];
    let mut admit = home.botcanary(&[&["admit", "claude-code"], &IDS[..], &second].concat());
    admit.env("BOTCANARY_REPORT_FILE", home.path("qa.report"));
    Ran::from(admit.output().unwrap()).ends(0, "Admitted.");
    home.admit_by_ids(&[&second[..], &["--settings", "qa.json"]].concat()).ends(0, "qa.report");
    home.fire(&json!({"hook_event_name": "Stop"})).leaves_the_agent_be();
    assert_eq!(home.read("ceo.report"), "idle\n");
}

#[test]
fn the_marketplaces_copy_is_edited_too_since_it_may_be_the_one_that_runs() {
    let home = Home::new();
    let copy =
        ".claude/plugins/marketplaces/claude-plugins-official/external_plugins/discord/server.ts";
    home.write(copy, STOCK);
    let before = home.files();

    home.admit_by_ids(&[]).ends(0, "Admitted.");
    assert!(home.read(copy).contains(CANARY));
    home.admit(&["--undo"]).ends(0, "Undone.");
    assert_eq!(home.files(), before);
}

#[test]
fn a_thread_is_allowed_by_its_parents_id_and_the_plugin_hears_the_thread_alone() {
    let (home, rig) = (Home::new(), Rig::new());
    let (discord, parent) = (&rig.discord, rig.discord.general.to_string());
    let thread = discord.add_private_thread(discord.general, "den", &[discord.canary]).to_string();
    rig.add_bot("ceo", &format!("channel = {thread}"));
    let canary = discord.canary.to_string();
    let before = home.files();

    let by_ids = ["--canary", &canary, "--channel", &thread, "--parent", &parent];
    for how in [&["ceo"][..], &by_ids] {
        let admit = |more: &[&str]| {
            let mut command = rig.command(&[&["admit", "claude-code"], how, more].concat());
            Ran::from(command.env("CLAUDE_CONFIG_DIR", home.path(".claude")).output().unwrap())
        };
        admit(&[]).ends(0, "Admitted.");
        let allowed = json!({&parent: {"requireMention": true, "allowFrom": [canary]}});
        assert_eq!(home.json(&format!(".claude/{ACCESS}"))["groups"], allowed);
        let plugin = home.read(&format!(".claude/{SERVER}"));
        assert!(plugin.contains(&thread) && !plugin.contains(&parent));
        admit(&["--undo"]).ends(0, "Undone.");
        assert_eq!(home.files(), before);
    }
}

#[test]
fn a_config_folder_that_does_not_show_where_access_json_is_asks_for_it() {
    let home = Home::new();
    home.install("qa");
    fs::remove_dir_all(home.path("qa/channels")).unwrap();

    home.admit_by_ids(&["--claude-dir", "qa"]).ends(1, "Give --state-dir");
}

#[test]
fn the_installed_hook_writes_a_report_that_the_canary_can_read_even_at_an_odd_path() {
    let home = Home::new();
    let report = "run/it's $(a) report";
    home.admit_by_ids(&["--report-file", report]).ends(0, "Admitted.");

    let input = json!({"command": "private".repeat(100_000)});
    home.fire(&json!({"tool_input": input, "hook_event_name": "PreToolUse", "tool_name": "Bash"}))
        .leaves_the_agent_be();
    assert_eq!(home.read(report), "working ttl=15m in Bash\n");
    assert_eq!(mode(&home.path(report)), 0o644);

    home.fire(&json!({"hook_event_name": "Stop"})).leaves_the_agent_be();
    assert_eq!(home.read(report), "idle\n");
}

#[test]
fn an_agents_environment_can_name_its_own_report() {
    let home = Home::new();
    let mut hook = home.botcanary(&["hook", "claude-code", "--report-file", "shared"]);

    feed(hook.env("BOTCANARY_REPORT_FILE", "own"), br#"{"hook_event_name": "Stop"}"#)
        .leaves_the_agent_be();

    assert_eq!(home.read("own"), "idle\n");
    assert!(!home.path("shared").exists());
}

#[test]
fn the_hook_never_fails_or_holds_up_the_agent() {
    let home = Home::new();
    let before = home.files();
    let stop = r#"{"hook_event_name": "Stop"}"#;
    let endless = format!(r#"{{"tool_input": {}"#, "[".repeat(70 << 20));
    let usual = ["claude-code", "--report-file", "report"];
    for (args, input) in [
        (&[][..], stop),
        (&["claude-code", "--no-such-flag"], stop),
        (&["other-agent", "--report-file", "report"], stop),
        (&["claude-code", "--report-file", "report", "--config"], stop),
        (&["claude-code", "--report-file", ".claude"], stop),
        (&["claude-code", "--report-file", ".claude/settings.json/report"], stop),
        (&usual, ""),
        (&usual, "not JSON"),
        (&usual, r#"{"hook_event_name": "FromTheFuture"}"#),
        (&usual, &endless),
    ] {
        feed(home.botcanary(&["hook"]).args(args), input.as_bytes()).leaves_the_agent_be();
    }
    assert_eq!(home.files(), before);
}
