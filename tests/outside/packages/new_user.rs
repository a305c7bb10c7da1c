//! From the package to a rescue under four supervisors, with no file edited by hand.
//! With `GUEST_FILTER=new_user`, the bots turn zombie and the canary rescues them by itself.

use std::time::{Duration, Instant};

use fake_discord::Behaviour;

use crate::support::{Rig, wait_within};
use crate::systemd::guest::{as_user, eventually, sh, wait_for_text};

const NAMES: [&str; 4] = ["unit", "boxed", "node", "pane"];

#[test]
#[ignore = "runs in the guest"]
fn a_new_user_has_a_rescue_under_systemd_docker_pm2_and_tmux() {
    let rig = Rig::new();
    let (discord, bots) = (&rig.discord, NAMES.map(|name| rig.discord.add_bot(name)));
    let port = url::Url::parse(&discord.api_url()).unwrap().port().unwrap();
    let [unit, boxed, node, pane] = bots.each_ref().map(|bot| discord.token_of(bot.id));
    sh("useradd --create-home --groups docker --shell /bin/bash eve; loginctl enable-linger eve
        systemctl start user@$(id -u eve); cd /; tar -c bin lib lib64 | docker import - empty
        cp -r /job/pm2 /opt; ln -s /opt/pm2/node_modules/pm2/bin/pm2 /usr/local/bin");
    let eve = |script: &str| {
        rig.write("script", script);
        let (eve, script) = (as_user("eve"), rig.path("script"));
        sh(&format!("cd ~eve; {eve} PM2_DISABLE_VERSION_CHECK=true sh -e <{script:?}"))
    };
    eve(&format!(
        "mkdir -p .pm2 .config/systemd/user; touch .pm2/touch
         printf '[Service]\\nEnvironment=T={unit}\\nExecStart=/job/bot {port} unit\\nRestart=always' \
             >.config/systemd/user/unit.service
         systemctl --user start unit
         docker run -d --name boxed --network host -v /usr:/usr:ro -v /job:/job:ro -e T={boxed} empty \
             /job/bot {port} boxed
         T={node} pm2 start /job/bot --name node --interpreter bash -- {port} node </dev/null
         tmux new-session -d -x 160 -y 200 -s agents -n pane 'T={pane} exec /job/bot {port} pane'"
    ));
    let starts = || bots.each_ref().map(fake_discord::Bot::restarts);
    eventually("four bots", || (starts() == [1; 4]).then_some(()).ok_or(format!("{:?}", starts())));

    let began = Instant::now();
    let init = format!("botcanary init --api-url {}; echo ended $?; read _", discord.api_url());
    eve(&format!("tmux new-window -d -t agents: -n init '{init}'"));
    let screen =
        |text: &str| wait_for_text(text, || eve("tmux capture-pane -p -J -S - -t agents:init"));
    let answer = |question: &str, keys: &str| {
        screen(question);
        eve(&format!("tmux send-keys -t agents:init '{keys}' Enter"));
    };
    answer("Paste the token", &discord.token());
    answer("Is that right", "unit:plain boxed:plain node:plain pane:plain");
    answer("pane                     plain", "");
    answer("The two channels", "");
    answer("Keep the canary running", "");
    println!("{}", screen("ended 0"));
    println!("Set up after {:?}", began.elapsed());

    // Default timings take minutes, so CI holds the fire drill that `init` suggests.
    if std::fs::read_to_string("/job/filter").unwrap() == "new_user" {
        for bot in &bots {
            eve(&format!("botcanary probe {}", bot.name));
        }
        let is_back = |name| {
            discord
                .messages(discord.alerts)
                .iter()
                .any(|it| it.text().contains(&format!("{name} is back")))
        };
        // If most failed at once, the canary would suspect a common cause.
        for pair in [0..2, 2..4] {
            bots[pair.clone()].iter().for_each(|bot| _ = bot.set(Behaviour::Deaf));
            for name in &NAMES[pair] {
                wait_within(Duration::from_mins(10), name, || {
                    is_back(name).then_some(()).ok_or_else(String::new)
                });
                println!("{name} is back after {:?}", began.elapsed());
            }
        }
    } else {
        let drills =
            NAMES.map(|name| format!("botcanary probe {name} && botcanary restart {name} &"));
        assert_eq!(eve(&format!("{} wait", drills.join(" "))).matches("restart helped").count(), 4);
    }
    assert_eq!(starts(), [2; 4]);

    let canary = || eve("systemctl --user show --value -p MainPID botcanary");
    let before = canary();
    sh("dpkg --install /job/package.deb");
    assert!(![before.as_str(), "0"].contains(&canary().as_str()), "an upgrade restarts her canary");
}
