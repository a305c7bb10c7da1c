//! No secret, and nothing that a person wrote, gets out.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use fake_discord::{Behaviour, HttpFault};
use serde_json::json;

use crate::support::{Process, Rig, Signal};

/// Any part of it that gets out holds `hush`.
const KEY: &str = "sk-hush1hush2hush3hush4hush5hush6";

const VARIABLES: [(&str, &str); 5] = [
    ("HOOK", "hush-in-the-url"),
    ("BEARER", "hush-in-a-header"),
    ("KEY", "hush-signing-key"),
    ("TOPIC", "hush-topic"),
    ("PULSE", "hush-heartbeat"),
];

#[test]
fn no_secret_reaches_a_log_an_error_a_message_the_store_or_a_child() {
    let rig = Rig::new();
    let discord = &rig.discord;
    let hook = |variable: &str| discord.hook_url(&format!("${{{variable}}}"));
    rig.configure(&format!(
        "[notify]\nwebhook = {:?}\nheartbeat = {:?}",
        hook("TOPIC"),
        hook("PULSE")
    ));
    let signed = "secret = '${KEY}'\nheaders = { Authorization = 'Bearer ${BEARER}' }";
    let web = rig.add_bot("web", &format!("[restart]\nwebhook = {:?}\n{signed}", hook("HOOK")));
    let dump = format!(
        "restart.command = ['sh', '-c', 'env | tee \"$0\"; exit 1', {:?}]",
        rig.path("env")
    );
    rig.watch("shell", discord.add_bot("shell").id, &dump);
    // Every request that carries a secret fails, so that each has an error to tell.
    discord.fail("POST /hooks/hush-in-the-url", HttpFault::Html(403), usize::MAX);
    discord.fail("POST /hooks/hush-topic", HttpFault::ResponseLost, 2);
    discord.fail("GET /hooks/hush-heartbeat", HttpFault::Html(500), usize::MAX);
    let command = |args: &[&str]| {
        let mut command = rig.command(args);
        command.envs(VARIABLES).env("RUST_LOG", "trace");
        command
    };
    let mut daemon = rig.start_with(&mut command(&["run", "--log-level", "trace"]));
    rig.wait_for_state("web", "healthy");

    web.set(Behaviour::Deaf);
    discord
        .say(discord.owner, discord.general, &format!("<@{}> hush, my own words", web.id))
        .unwrap();
    daemon.wait_for_log("notify.webhook failed");
    daemon.wait_for_log("notify.heartbeat failed");
    rig.wait_for_page("web");
    let mut seen = Vec::new();
    let commands: [&[&str]; 7] = [
        &["restart", "shell"],
        &["restart", "web"],
        &["check", "--json"],
        &["status", "--json"],
        &["why", "web"],
        &["incidents", "--json"],
        &["reload"],
    ];
    seen.extend(commands.map(|args| format!("{:?}", Process::spawn(&mut command(args)).wait())));
    rig.amend("probes/web.toml", "restart.webhook = 'ftp://hush-written-out/${HOOK}'");
    daemon.signal(Signal::HUP);
    rig.wait_for_page("reload");
    discord.revoke_token(discord.canary);
    seen.push(format!("{:?}", daemon.wait()));

    assert_eq!(
        discord.hook_calls("hush-in-the-url")[0].header("authorization"),
        Some("Bearer hush-in-a-header")
    );
    let environment = fs::read_to_string(rig.path("env")).unwrap();
    assert!(environment.contains("PATH="));
    seen.push(environment);
    seen.extend(discord.requests("*").iter().map(|request| request.text()));
    seen.extend(discord.hook_calls("hush-topic").iter().map(|request| request.text()));
    let store = fs::read_dir(rig.path("state")).unwrap().map(|file| fs::read(file.unwrap().path()));
    seen.extend(store.map(|bytes| String::from_utf8_lossy(&bytes.unwrap()).into_owned()));
    for line in seen.iter().flat_map(|text| text.split("\\n")) {
        assert!(!line.contains("hush") && !line.contains(&discord.token()), "{line}");
    }
}

#[test]
fn what_a_bot_says_cannot_forge_a_line_of_the_log() {
    let rig = Rig::new();
    rig.add_bot("ceo", "").set(Behaviour::Says("hi\r\nERROR forged\x1b[2J".into()));
    let daemon = rig.start();

    daemon.wait_for_log("forged");
    let log = daemon.log();
    assert!(!log.contains(['\x1b', '\r']) && !log.contains("\nERROR"), "{log}");
}

#[test]
fn what_a_failed_program_wrote_is_shown_to_its_operator_and_nowhere_else() {
    let rig = Rig::new();
    rig.notify_by_webhook();
    rig.write("said", "hush, a key of no known shape: Permission denied\x1b[2J\n");
    let script = format!("#!/bin/sh\ncat {0:?}; cat {0:?} >&2; exit 255\n", rig.path("said"));
    for program in ["bin/deploy", "bin/ssh", "bin/kubectl"] {
        fs::set_permissions(rig.write(program, &script), Permissions::from_mode(0o755)).unwrap();
    }
    let bots = [
        ("local", "command = ['deploy']"),
        ("far", "systemd = 'far'\nhost = '127.0.0.1'"),
        ("pod", "kubernetes = 'bots/deployment/pod'"),
    ]
    .map(|(name, restart)| {
        let bot = rig.discord.add_bot(name);
        rig.watch(name, bot.id, &format!("[restart]\n{restart}"));
        bot
    });
    let path = format!("{}:/usr/bin:/bin", rig.path("bin").display());
    let daemon = rig.start_with(rig.command(&["run", "--log-level", "trace"]).env("PATH", path));
    rig.wait_for_state("local", "healthy");
    bots[0].set(Behaviour::Deaf);
    rig.wait_for_page("could not be restarted");
    let mut seen = vec![rig.wait_for_notification("restart_failed").to_string()];
    assert_eq!(rig.status("local")["restarts_24h"], 0);
    assert!(rig.run(&["status"]).stdout.contains("failed restart"));

    for name in bots.iter().map(|bot| bot.name.as_str()) {
        let told = format!("{:?}", rig.run(&["restart", name]));
        assert!(told.contains("exit 255") && told.contains("Permission denied"), "{told}");
        assert!(told.contains(&format!("botcanary why {name} --output")), "{told}");
        let asked = rig.run(&["why", name, "--output"]).stdout;
        assert!(asked.contains("hush, a key") && !asked.contains('\x1b'), "{asked}");
        seen.extend([told, rig.json(&["why", name]).to_string()]);
    }
    seen.extend([daemon.log(), format!("{:?}", rig.list(&["incidents"]))]);
    seen.extend(rig.discord.requests("*").iter().map(|request| request.text()));
    let store = fs::read_dir(rig.path("state")).unwrap().map(|file| fs::read(file.unwrap().path()));
    seen.extend(store.flatten().map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
    assert!(!seen.concat().contains("hush"));
}

#[track_caller]
fn assert_hushed(surfaces: &[(&str, String)]) {
    for (surface, text) in surfaces {
        assert!(!text.contains("hush"), "{surface} has a secret: {text}");
    }
}

#[tokio::test]
async fn a_key_in_an_error_reply_is_in_no_log_store_card_why_or_webhook() {
    let rig = Rig::new();
    let discord = &rig.discord;
    rig.notify_by_webhook();
    let ceo = rig.add_bot("ceo", "");
    let mut daemon = rig.start_with(&mut rig.command(&["run", "--log-level", "trace"]));
    rig.wait_for_state("ceo", "healthy");

    // Were the quote cut first, too little of the second key would be left to know it by.
    let start = format!("Provider authentication failed for {KEY}. {}", "Sorry. ".repeat(17));
    ceo.set(Behaviour::Says(format!("{start}hush7Zq7Xw2Lm9Rt4Vb8Kd3Hs6Jp1Nc5")));
    let quoted = "Provider authentication failed for [masked]. Sorry.";
    let page = rig.wait_for_notification("cause").to_string();
    discord.wait_for_message(discord.alerts, "rejects the login").await;
    discord.wait_until("/canary", |discord| !discord.commands().is_empty()).await;
    let asked = discord.slash(discord.owner, "canary why", json!({"bot": "ceo"})).send();
    asked.reply_with("authentication failed").await;
    let sent = discord.requests("*").iter().map(|request| request.text()).collect();
    let mut surfaces = vec![
        ("the webhook", page),
        ("Discord", sent),
        ("why", rig.json(&["why", "ceo"]).to_string()),
        ("the history", format!("{:?}", rig.list(&["history", "ceo"]))),
        ("the store", rig.stored()),
    ];
    daemon.stop().success();
    surfaces.extend([("the closed store", rig.stored()), ("the log", daemon.log())]);

    assert_hushed(&surfaces);
    for (surface, text) in surfaces {
        assert!(text.contains(quoted), "{surface} lacks the error: {text}");
    }
}

#[test]
fn a_report_a_failed_program_and_the_canarys_own_secrets_are_masked_too() {
    let rig = Rig::new();
    let hook = rig.discord.hook_url("${TOPIC}");
    rig.configure(&format!("notify.webhook = {hook:?}"));
    let ceo = rig.discord.add_bot("ceo");
    let (report, said) = (rig.path("report"), rig.write("said", format!("no luck with {KEY}")));
    let restart = format!("command = ['sh', '-c', 'cat \"$0\"; exit 1', {said:?}]");
    rig.watch("ceo", ceo.id, &format!("[restart]\n{restart}\nreport_file = {report:?}"));
    let daemon = rig.start_with(rig.command(&["run"]).env("TOPIC", "hush-of-no-shape"));
    rig.wait_for_state("ceo", "healthy");

    rig.write("report", "auth: rejected hush-of-no-shape, and DB_PASSWORD_PROD=hush\n");
    ceo.set(Behaviour::Deaf);
    rig.wait_for_page("rejected");
    rig.run(&["restart", "ceo"]);
    let output = rig.run(&["why", "ceo", "--output"]).stdout;

    let sent = rig.discord.requests("POST /channels/*/messages");
    let sent: String = sent.iter().map(|request| request.text()).collect();
    assert!(sent.contains("rejected [masked], and DB_PASSWORD_PROD=[masked]"), "{sent}");
    assert!(output.contains("no luck with [masked]"), "{output}");
    assert_hushed(&[("why", output), ("the store", rig.stored()), ("the log", daemon.log())]);
}

#[test]
fn a_reply_is_judged_as_it_was_written_and_not_as_it_is_masked() {
    let rig = Rig::new();
    let dice = rig.add_bot("dice", "message = 'roll'\nexpect = '^token: [a-f0-9]{32}$'");
    dice.set(Behaviour::Says("token: 9f86d081884c7d659a2feaa0c55ad015".into()));
    let ceo = rig.add_bot("ceo", "errors.quota = ['key=sk-hush']");
    ceo.set(Behaviour::Says(format!("No more for key={KEY}")));
    let _daemon = rig.start();

    rig.wait_for_outcome("dice", "answered");
    let error = rig.wait_for_outcome("ceo", "error");
    assert_eq!(error["class"], "quota");
    assert_eq!(error["detail"], "No more for key=[masked]");
}
