//! `admit openclaw` and `admit hermes`, on files as people keep them.

use std::fs;

use crate::support::Rig;

const OPENCLAW: &str = ".openclaw/openclaw.json";
const HERMES: [&str; 2] = [".hermes/config.yaml", ".hermes/.env"];

/// With names in place of the ids.
fn read(rig: &Rig, file: &str) -> String {
    let it = &rig.discord;
    let names = [
        (it.guild.0, "GUILD"),
        (it.probes.0, "PROBES"),
        (it.canary.0, "CANARY"),
        (it.owner.0, "OWNER"),
    ];
    let text = fs::read_to_string(rig.path(file)).unwrap();
    names.iter().fold(text, |text, (id, name)| text.replace(&id.to_string(), name))
}

fn openclaw(discord: &str) -> (Rig, String) {
    let rig = Rig::new();
    let text =
        format!("// mine\n{{\n  channels: {{\n    discord: {{\n{discord}\n    }},\n  }},\n}}\n");
    rig.write(OPENCLAW, text.replace("GUILD", &rig.discord.guild.to_string()));
    (rig, text)
}

#[test]
fn openclaw_keeps_its_comments_and_its_people_and_is_put_back_as_it_was() {
    let (rig, before) = openclaw(
        "      token: 'hush', // the main one
      allowFrom: ['discord:7'],
      guilds: {
        'GUILD': {
          users: [333333333333333333],
        },
      },
      accounts: {
        ops: {
          allowBots: false,
          guilds: {
            'GUILD': {
              channels: {
                '5': { users: ['8'] },
              },
            },
          },
        },
      },",
    );
    assert_eq!(rig.run(&["admit", "openclaw", "--check"]).code, Some(1));
    assert!(!rig.run(&["admit", "openclaw"]).success().contains("hush"));
    insta::assert_snapshot!(read(&rig, OPENCLAW));
    rig.run(&["admit", "openclaw", "--check"]).success();
    rig.run(&["admit", "openclaw", "--undo"]).success();
    assert_eq!(read(&rig, OPENCLAW), before);
}

#[test]
fn openclaw_is_left_alone_where_the_recipe_would_let_other_bots_in() {
    for (discord, why) in [
        ("guilds: {'GUILD': {requireMention: true}}", "any bot could"),
        ("groupPolicy: 'open', guilds: {'GUILD': {users: ['7']}}", "any bot could"),
        ("guilds: {'GUILD': {users: ['7']}, '9': {channels: {'1': {}}}}", "any bot could"),
        ("guilds: {'GUILD': {users: ['7']}}, accounts: {a: {guilds: {'*': {}}}}", "any bot could"),
        ("guilds: {'GUILD': {users: ['*']}}", "any bot could"),
        ("guilds: {'GUILD': {roles: ['GUILD']}}", "any bot could"),
        ("guilds: {'GUILD': {users: ['7'], channels: {'1': {users: []}}}}", "any bot could"),
        ("guilds: {'GUILD': {users: [7]}}}}, commands: {allowFrom: {'*': ['*']", "run commands"),
        ("groupPolicy: 'disabled', guilds: {'GUILD': {users: ['7']}}", "disabled"),
        ("$include: './discord.json'", "does not name the server"),
        ("token: 'hush", "is not valid JSON5"),
    ] {
        let (rig, before) = openclaw(discord);
        let refusal = rig.run(&["admit", "openclaw"]).stderr;
        assert!(refusal.contains(why) && !refusal.contains("hush"), "{discord}: {refusal}");
        assert_eq!(read(&rig, OPENCLAW), before);
    }
}

#[test]
fn hermes_keeps_its_comments_its_lists_and_later_changes() {
    let mut all = String::new();
    for yaml in [
        "# mine\nmodel: x # cheap\ndiscord:\n  # quiet\n  no_thread_channels:\n  - 5\n  - '6'\ngateway:\n  strict: true\n\n# end\n",
        "discord: {}\ngateway:\nmodel: x",
        "discord:\r\n  group_allow_admin_from: [1]\r\n  allowed_channels: '3,4'\r\n",
        "# nothing yet\n",
    ] {
        let (rig, before) =
            (Rig::new(), [yaml, "DISCORD_ALLOW_BOTS=none\nDISCORD_ALLOWED_USERS=7, 8"]);
        HERMES.iter().zip(before).for_each(|(file, text)| drop(rig.write(file, text)));
        assert!(rig.run(&["admit", "hermes"]).success().contains("EVERY bot"));
        all += &format!("{}\n{}----\n", read(&rig, HERMES[0]), read(&rig, HERMES[1]));
        rig.run(&["admit", "hermes", "--check"]).success();
        rig.run(&["admit", "hermes", "--undo"]).success();
        assert_eq!(HERMES.map(|file| read(&rig, file)), before);

        rig.run(&["admit", "hermes"]).success();
        rig.write(HERMES[1], "MINE=1");
        assert!(rig.run(&["admit", "hermes", "--undo"]).stderr.contains("changed since"));
        assert_eq!(read(&rig, HERMES[1]), "MINE=1");
    }
    insta::assert_snapshot!(all);
}

#[test]
fn hermes_is_left_alone_where_the_recipe_would_not_work_and_a_new_env_is_undone() {
    let rig = Rig::new();
    for (yaml, why) in [
        ("platforms:\n  discord:\n    allowed_channels: [5]\n", "platforms.discord"),
        ("discord:\n  ignored_channels: '*'\n", "it ignores"),
    ] {
        rig.write(HERMES[0], yaml);
        assert!(rig.run(&["admit", "hermes"]).stderr.contains(why), "{yaml}");
        assert_eq!(read(&rig, HERMES[0]), yaml);
    }
    rig.write(HERMES[0], "discord:\n  allow_from: ['<@7>']\n  no_thread_channels: '*'\n");
    rig.run(&["admit", "hermes"]).success();
    assert!(read(&rig, HERMES[0]).contains(r#""OWNER", "7""#));
    assert!(read(&rig, HERMES[1]).contains("*,PROBES"));
    rig.run(&["admit", "hermes", "--undo"]).success();
    assert_eq!(read(&rig, HERMES[1]), "");
}
