//! One canary with bots in several Discord servers.

use fake_discord::{Behaviour, Bot, FakeDiscord, permission};

use crate::support::{Rig, wait_until};

/// A bot of `server`, probed there.
fn add_bot(rig: &Rig, server: &FakeDiscord, name: &str, toml: &str) -> Bot {
    let bot = server.add_bot(name);
    let (channel, url) = (server.probes, bot.restart_url());
    rig.watch(name, bot.id, &format!("channel = {channel}\nrestart.webhook = {url:?}"));
    rig.amend(&format!("probes/{name}.toml"), toml);
    bot
}

#[test]
fn a_zombie_in_a_server_that_a_reload_adds_is_rescued_and_told_what_it_missed_there() {
    let rig = Rig::new();
    let (other, ceo) = (rig.discord.add_server(), rig.add_bot("ceo", ""));
    let _daemon = rig.start();
    rig.wait_for_state("ceo", "healthy");

    let keys = "restart.after_restart = 'Missed: {missed}'\ntimeout = '2s'\nrestart.grace = '1m'";
    let ops = add_bot(&rig, &other, "ops", keys);
    assert_eq!(rig.run(&["reload"]).code, Some(0));
    rig.wait_for_state("ops", "healthy");
    let ask = || other.say(other.owner, other.general, &format!("<@{}> well?", ops.id)).unwrap();
    ask();
    wait_until("its answer", || other.messages(other.general).len() == 2);

    ops.set(Behaviour::Deaf);
    let lost = ask();
    rig.wait_for_incident("ops", "rescued");
    let link =
        format!("https://discord.com/channels/{}/{}/{}", other.guild, other.general, lost.id);
    wait_until("the link", || {
        other.messages(other.probes).iter().any(|it| it.text().contains(&link))
    });
    assert_eq!((ops.restarts(), ceo.restarts()), (1, 0));
}

#[test]
fn an_outage_of_one_server_or_a_removal_from_it_voids_only_the_probes_there() {
    let rig = Rig::new();
    let other = rig.discord.add_server();
    let ceo = rig.add_bot("ceo", "restart.grace = '1m'");
    let ops = add_bot(&rig, &other, "ops", "failures = 1\ntimeout = '4s'");
    let _daemon = rig.start();
    let spoil = |cut: &dyn Fn(), mend: &dyn Fn(), reason: &str| {
        rig.wait_for_state("ops", "healthy");
        // A probe that is out when the server goes, and is judged when it is back.
        ops.queue([Behaviour::Deaf]);
        wait_until("an unanswered probe", || ops.queued() == 0);
        cut();
        mend();
        rig.wait_for_listed(&["history", "ops"], reason, |probe| {
            probe["outcome"] == "void" && probe.to_string().contains(reason)
        });
    };
    spoil(&|| other.set_available(false), &|| other.set_available(true), "had an outage");
    let rejoin = || other.join(other.canary, permission::PIN);
    spoil(&|| other.leave(other.canary), &rejoin, "was removed from");

    other.set_available(false);
    ceo.set(Behaviour::Deaf);
    rig.wait_for_incident("ceo", "rescued");
    other.set_available(true);
    rig.wait_for_state("ops", "healthy");
    assert_eq!((ops.restarts(), ceo.restarts()), (0, 1));
}

#[test]
fn doctor_checks_each_bot_by_the_roles_of_its_own_server() {
    let rig = Rig::new();
    rig.configure("discord.ready_timeout = '20s'");
    let other = rig.discord.add_server();
    rig.add_bot("ceo", "");
    let ops = add_bot(&rig, &other, "ops", "");
    rig.configure(&format!("discord.operators = [{}]", other.owner));
    let finds = |code, fragment: &str| {
        let output = rig.run(&["doctor"]);
        assert!(output.stdout.contains(fragment), "no {fragment:?} in\n{}", output.stdout);
        assert!(output.stdout.contains("ceo may see and write in #probes"), "{}", output.stdout);
        assert_eq!(output.code, Some(code), "{}", output.stdout);
    };
    finds(0, "ops may see and write in #probes");
    finds(0, "will not name the bots of other servers");
    other.leave(ops.id);
    finds(1, "ops is not in the server Example 2");
    other.leave(other.canary);
    finds(1, &format!("cannot see a channel {}", other.probes));
}
