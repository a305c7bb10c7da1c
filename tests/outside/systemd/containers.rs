//! Containers, under real Docker and real Podman. Their image is empty, and borrows the guest's `/usr`.

use fake_discord::Behaviour;

use super::guest::{
    eventually, rig, sh, status_file, wait_for_alert, wait_for_doctor, wait_for_text,
};
use super::ssh::{HOST, trust};

const RECORDS: &str = "and Claude Code's records";

/// `name` is how the config names the container `container`, which `options` help to start.
fn is_seen_rescued_and_left_stopped(engine: &str, container: &str, name: &str, options: &str) {
    let rig = rig();
    let bot = rig.discord.add_bot(container);
    let port = url::Url::parse(&rig.discord.api_url()).unwrap().port().unwrap();
    let (token, status) = (rig.discord.token_of(bot.id), status_file("/dev/shm", "1"));
    sh(&format!(
        "cd /; tar -c bin lib lib64 | {engine} import - empty
         {engine} run -d --name {container} --network host -v /usr:/usr:ro -v /job:/job:ro \
             -e T={token} -e HOME=/dev/shm {options} empty \
             /bin/sh -c 'echo started with token=hush >&2; {status} && exec \
                 setpriv --reuid 4242 --regid 4242 --clear-groups /job/bot {port} {container}'"
    ));
    eventually("its start", || (bot.restarts() == 1).then_some(()).ok_or_else(String::new));
    let run = |args: &[&str]| rig.spawn(args).wait_within(super::guest::PATIENCE).stdout;
    let agent = format!("preset = 'claude-code'\nrestart.docker = '{name}'");
    if engine == "docker" {
        // That user may not enter the container, so it asks the botcanary in there.
        trust();
        rig.watch("bot", bot.id, &format!("{agent}\nrestart.host = '{HOST}'"));
        wait_for_doctor(&rig, RECORDS);
    }
    rig.watch("bot", bot.id, &agent);
    let doctor = wait_for_doctor(&rig, RECORDS);
    assert!(doctor.contains(&format!("docker {name} may be restarted")), "{doctor}");
    assert!(doctor.contains("the canary sees 2 processes"), "{doctor}");

    rig.watch("bot", bot.id, &format!("restart.docker = '{name}'"));
    let daemon = rig.spawn(&["run"]);
    wait_for_text("outcome=answered", || daemon.log());
    bot.set(Behaviour::Silent);
    wait_for_text("phase=rescued", || daemon.log());
    assert_eq!((bot.restarts(), rig.status("bot")["other_starts_24h"].as_u64()), (2, Some(0)));
    let logs = run(&["logs", "bot"]);
    assert_eq!(logs.matches("started with token=[masked]").count(), 1, "{logs}");

    sh(&format!("{engine} stop {container}"));
    bot.set(Behaviour::Deaf);
    wait_for_alert(&rig, &format!("docker {name} is stopped"));
    assert_eq!(bot.restarts(), 2);
}

#[test]
#[ignore = "runs in the guest"]
fn a_compose_service_of_docker_and_then_a_container_of_podman() {
    sh("systemctl start docker");
    let labels = "-l com.docker.compose.project=bots -l com.docker.compose.service=ceo \
        -l com.docker.compose.container-number=1";
    let options = format!("{labels} --restart unless-stopped");
    is_seen_rescued_and_left_stopped("docker", "bots-ceo-1", "bots/ceo", &options);
    // It has no botcanary on its path.
    is_seen_rescued_and_left_stopped("podman", "dice", "dice", "-e PATH=/usr/bin:/bin");
}
