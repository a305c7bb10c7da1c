//! A real discord.js bot under real PM2, and under supervisord by the recipe of the docs.

use std::ffi::OsString;
use std::fs;
use std::process::Command;

use botcanary::core::UserId;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;

use crate::own_bots::{JS_BOT, TIMINGS, assert_rescued_once, break_with, log_in};
use crate::support::{Process, Rig, installed, source, wait_for};

/// The `command` line of the docs that runs `program`.
fn recipe(program: &str) -> String {
    let docs = fs::read_to_string(source("docs/supervisors.md")).unwrap();
    let line = docs.lines().find(|line| line.starts_with(&format!("command = [\"{program}\"")));
    format!("[restart]\n{}", line.expect("the docs have no such recipe"))
}

pub fn path_with(folder: &str) -> OsString {
    let ours = std::env::var_os("PATH").unwrap();
    std::env::join_paths([installed(folder)].into_iter().chain(std::env::split_paths(&ours)))
        .unwrap()
}

/// A process manager gives its children process groups of their own, so it must end them itself.
struct Manager {
    process: Process,
    shut_down: Command,
}

impl Drop for Manager {
    fn drop(&mut self) {
        if self.shut_down.output().is_ok_and(|output| output.status.success()) {
            self.process.wait();
        }
    }
}

fn a_hung_bot_is_rescued(rig: &Rig, bot: UserId, daemon: &mut Command) {
    rig.configure(TIMINGS);
    let _daemon = rig.start_with(daemon);
    break_with(rig, bot, "hang");
    assert_rescued_once(rig, bot);
}

#[test]
fn a_zombie_under_pm2_is_restarted_and_verified() {
    let rig = Rig::new();
    let bot = rig.discord.add_account("bot");
    // Without this file and the last variable, PM2 asks its makers for updates.
    rig.write("pm2/touch", "");
    let environment = [
        ("PATH", path_with("pm2/node_modules/.bin")),
        ("PM2_HOME", rig.path("pm2").into()),
        ("PM2_DISABLE_VERSION_CHECK", "true".into()),
    ];
    let [mut start, mut shut_down] = [(); 2].map(|()| rig.program("pm2"));
    shut_down.envs(environment.clone()).arg("kill");
    start.envs(environment.clone()).env("NODE_PATH", installed("discordjs/node_modules"));
    start.args(["start", "--no-daemon", "--name=ceo"]).arg(source(JS_BOT));
    let _pm2 = Manager { process: log_in(&mut start, &rig.discord, bot), shut_down };

    let run = |command: &mut Command| Process::spawn(command.envs(environment.clone())).wait();
    let canary = |args: &[&str]| run(&mut rig.command(args)).success();
    canary(&["init", "--found", "--no-probe"]);
    assert!(canary(&["doctor"]).contains("pm2 ceo may be restarted"));
    rig.configure(TIMINGS);
    rig.configure("defaults.restart.grace = '15s'");
    let _daemon = rig.start_with(rig.command(&["run"]).envs(environment.clone()));
    break_with(&rig, bot, "hang");
    assert_rescued_once(&rig, bot);
    let status = rig.status("bot");
    assert!(status["memory_bytes"].as_u64() > Some(10 << 20) && status["other_starts_24h"] == 0);
    fs::write(rig.path("pm2/logs/ceo-error.log"), "heap out of memory\n").unwrap();
    assert!(canary(&["logs", "bot"]).contains("heap out of memory"));

    run(rig.program("pm2").args(["restart", "ceo"])).success();
    rig.wait_for_listed(&["status"], "a start not ours", |it| it["other_starts_24h"] == 1);
    run(rig.program("pm2").args(["stop", "ceo"])).success();
    rig.wait_for_page("pm2 ceo is stopped");

    let script = rig.write("idle.js", "setInterval(() => {}, 1000)");
    run(rig.program("pm2").args(["start", "--name=pair", "--instances=2"]).arg(script)).success();
    run(rig.program("pm2").args(["stop", "1"])).success();
    let pids = || run(rig.program("pm2").args(["pid", "pair"])).success();
    let before = pids();
    rig.watch("pair", rig.discord.add_bot("pair").id, "restart.pm2 = 'pair'");
    canary(&["reload"]);
    canary(&["restart", "pair"]);
    let after = pids();
    assert!(after != before && after.starts_with("0\n"), "{before} then {after}");

    let nowhere = Process::spawn(rig.command(&["doctor"]).env("PATH", &environment[0].1)).wait();
    assert!(nowhere.stdout.contains("PM2 does not run for this user"), "{nowhere:?}");
    assert!(!rig.path(".pm2").exists(), "a second daemon was started");
}

fn supervisord(rig: &Rig, bot: UserId) -> Manager {
    let settings = format!(
        "[supervisord]\nnodaemon = true\nchildlogdir = %(here)s\n\
         [unix_http_server]\nfile = %(here)s/supervisor.sock\n\
         [rpcinterface:supervisor]\n\
         supervisor.rpcinterface_factory = supervisor.rpcinterface:make_main_rpcinterface\n\
         [supervisorctl]\nserverurl = unix://%(here)s/supervisor.sock\n\
         [program:ceo]\ncommand = node \"{}\"\n",
        source(JS_BOT).display()
    );
    rig.write("supervisord.conf", settings);
    let mut start = rig.program(installed("supervisord/bin/supervisord"));
    start.args(["-c", "supervisord.conf"]).env("NODE_PATH", installed("discordjs/node_modules"));
    let mut shut_down = rig.program(installed("supervisord/bin/supervisorctl"));
    shut_down.args(["-c", "supervisord.conf", "shutdown"]);
    Manager { process: log_in(&mut start, &rig.discord, bot), shut_down }
}

#[test]
fn a_zombie_under_supervisord_is_restarted_and_verified() {
    let rig = Rig::new();
    let bot = rig.discord.add_account("bot");
    let _supervisord = supervisord(&rig, bot);
    let recipe =
        recipe("supervisorctl").replace("/etc/supervisor", rig.path(".").to_str().unwrap());
    rig.watch("bot", bot, &recipe);
    a_hung_bot_is_rescued(
        &rig,
        bot,
        rig.command(&["run"]).env("PATH", path_with("supervisord/bin")),
    );
}

const SECRET: &str = "a secret of the two";

/// The example receiver on a free port, and its URL.
fn receiver(rig: &Rig, command: &[&str]) -> (Process, String) {
    let mut python = rig.program(installed("supervisord/bin/python"));
    python.env("PATH", path_with("supervisord/bin")).env("WEBHOOK_SECRET", SECRET);
    let process = Process::spawn(
        python.arg(source("docs/deploy/receiver.py")).arg("127.0.0.1:0").args(command),
    );
    let port: u16 = wait_for("its port", || {
        process.stdout().strip_suffix('\n')?.rsplit(' ').next()?.parse().ok()
    });
    (process, format!("http://127.0.0.1:{port}/"))
}

#[test]
fn the_example_receiver_passes_a_signed_restart_on_to_supervisord() {
    let rig = Rig::new();
    let bot = rig.discord.add_account("bot");
    let _supervisord = supervisord(&rig, bot);
    let (_receiver, url) =
        receiver(&rig, &["supervisorctl", "-c", "supervisord.conf", "restart", "ceo"]);
    rig.watch("bot", bot, &format!("[restart]\nwebhook = {url:?}\nsecret = '${{CEO_SECRET}}'"));
    a_hung_bot_is_rescued(&rig, bot, rig.command(&["run"]).env("CEO_SECRET", SECRET));
}

#[tokio::test]
async fn the_example_receiver_keeps_wrong_old_and_repeated_requests_from_supervisord() {
    let rig = Rig::new();
    let (_receiver, url) = receiver(&rig, &["sh", "-c", "echo \"ran$WEBHOOK_SECRET\" >>runs"]);
    let client = botcanary::http::client(&url.parse().unwrap()).unwrap();
    let send = async |secret: &str, body: &str| {
        let mac =
            Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(body);
        let hex: Vec<_> =
            mac.finalize().into_bytes().iter().map(|byte| format!("{byte:02x}")).collect();
        let request =
            client.post(&url).header("X-Hub-Signature-256", format!("sha256={}", hex.concat()));
        request.body(body.to_owned()).send().await.unwrap().status().as_u16()
    };
    let now = botcanary::clock::wall();
    let [fresh, old] =
        [now, now - botcanary::core::HOUR].map(|time| json!({ "time": time }).to_string());
    assert_eq!(send("another secret", &fresh).await, 401);
    assert_eq!(send(SECRET, "[]").await, 400);
    assert_eq!(send(SECRET, &old).await, 409);
    assert_eq!(send(SECRET, &fresh).await, 204);
    assert_eq!(send(SECRET, &fresh).await, 409);
    assert_eq!(fs::read_to_string(rig.path("runs")).unwrap(), "ran\n");
}
