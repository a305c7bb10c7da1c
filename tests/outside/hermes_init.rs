//! `init` at a terminal, with a real Hermes in a pane of tmux.

use std::fs;
use std::time::Duration;

use fake_discord::permission;

use crate::agent::hermes::{command, configure};
use crate::agent::{Agent, until};
use crate::support::{BINARY, wait_within};
use crate::tmux::Tmux;

#[test]
fn init_admits_the_canary_restarts_hermes_only_if_it_may_and_ends_with_its_answer() {
    let hermes = Agent::new("hermes", command);
    let (rig, discord) = (&hermes.rig, &hermes.rig.discord);
    configure(&hermes, "", "");
    fs::remove_file(rig.path("probes/agent.toml")).unwrap();
    rig.configure("defaults = { retry = '5s', timeout = '30s', restart.grace = '5m' }");
    discord.give_role(discord.canary, discord.add_role("builder", permission::MANAGE_CHANNELS));

    let mut gateway = command(&hermes);
    let words = [gateway.get_program()].into_iter().chain(gateway.get_args());
    let line = Vec::from_iter(words.map(|word| format!("{word:?}"))).join(" ");
    // So Hermes inherits the canary's token too, as it does from a shell that exports it.
    let canary = rig.command(&[]);
    gateway.envs(canary.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let tmux = Tmux::start(rig, &gateway);
    tmux.open("hermes", &format!("exec {line}"));
    until("Hermes to log in", || discord.is_online(hermes.id));
    hermes.answers_its_owner();

    let init = |window: &str, answers: &[(&str, &str)]| {
        tmux.open(window, &format!("{BINARY} init --make-channels; echo ended $?; read _"));
        let pane = format!("agents:{window}");
        let mut answers = answers.iter().peekable();
        let mut has_declined = false;
        let screen = wait_within(Duration::from_mins(3), "the end of init", || {
            let screen = tmux.run(&["capture-pane", "-p", "-J", "-S", "-", "-t", &pane]);
            if let Some((_, keys)) = answers.next_if(|(question, _)| screen.contains(question)) {
                tmux.run(&["send-keys", "-t", &pane, keys, "Enter"]);
            }
            // Only root on a machine with systemd is offered a service here.
            if screen.contains("Keep the canary running") && !has_declined {
                assert!(fs::exists("/run/systemd/system").unwrap(), "{screen}");
                tmux.run(&["send-keys", "-t", &pane, "no", "Enter"]);
                has_declined = true;
            }
            let screen = screen.trim().to_owned();
            if screen.contains("\nended ") { Ok(screen) } else { Err(screen) }
        });
        assert!(screen.contains("ended 0") && answers.next().is_none(), "{screen}");
        assert!(!screen.contains("FAULT") && !screen.contains("Most bots ignore"), "{screen}");
        screen
    };
    let before = tmux.pid("agents:hermes");
    let first =
        init("first", &[("Is that right", ""), ("Change which?", ""), ("Restart which?", "no")]);
    assert!(first.contains("hermes lets the canary in only after its next start"), "{first}");
    assert_eq!(tmux.pid("agents:hermes"), before);
    assert!(!rig.run(&["doctor"]).stdout.contains("No faults"));

    tmux.open("job", "sleep 3600");
    let (job, file) = (tmux.pid("agents:job"), fs::read(rig.path("probes/hermes.toml")).unwrap());
    rig.amend("probes/hermes.toml", "restart.tmux = 'agents:job'");
    let astray = init("astray", &[("Restart which?", "all")]);
    assert!(astray.contains("hermes could not be restarted"), "{astray}");
    assert_eq!(tmux.pid("agents:job"), job);
    rig.write("probes/hermes.toml", file);

    let second = init("second", &[("Restart which?", "")]);
    assert!(second.contains("hermes answered in") && !second.contains("Left to do"), "{second}");
    assert_eq!(discord.identifies(hermes.id), 2);
    let doctor = rig.run(&["doctor"]).success();
    assert!(
        doctor.contains("#probe-hermes is private") && doctor.contains("No faults"),
        "{doctor}"
    );
}
