use super::{Home, assert_has};
use crate::support::Process;

const YAML: &str = ".hermes/config.yaml";
const ENV: &str = ".hermes/.env";

fn hermes(yaml: &str, env: &str) -> Home {
    Home::new(&[(YAML, yaml), (ENV, env)])
}

#[test]
fn it_keeps_its_comments_and_its_lists() {
    let mut all = String::new();
    for yaml in [
        "# mine\nmodel: x # cheap\ndiscord:\n  # quiet\n  no_thread_channels:\n  - 5\n  - '6' # six\nplugins:\n  enabled:\n  - mine\n\n# end\n",
        "plugins: {}\ngateway:\nmodel: x",
        "\u{feff}discord:\r\n  group_allow_admin_from: [1]\r\n  allowed_channels: '3,4'\r\n",
        "# nothing yet\n",
        "---\ndiscord:\n    group_allow_admin_from: []\n    allowed_channels: [3, 4]\n    prompt: |\n      Hi\n\ngateway: ~\n",
    ] {
        let env = "DISCORD_BOT_TOKEN=A_SECRET\nDISCORD_ALLOW_BOTS=none\nDISCORD_ALLOWED_USERS=7, 8";
        let after = hermes(yaml, env).admitted("hermes a");
        all += &format!("{}\n{}\n----\n", after[YAML], after[ENV]);
    }
    insta::assert_snapshot!(all);
}

#[test]
fn a_list_in_the_env_gains_the_channel_and_keeps_all_else_as_it_is_written() {
    // The channel belongs where the bar is.
    for env in [
        "NAME=\"#general, #support, #ops|\"\n",
        "export NAME = '🛠️-ops,it\\'s|' # mine\r\nA=1\r\n",
        "\u{feff}A=1\nNAME=5, 6| # mine",
        "NAME=\"5,\n6|\"\n",
        "NAME=4\nNAME=5|\nKEY=\"one\nNAME=6\n\"\n#NAME=7\n",
        "NAME=5|\nNAME=\"broken\" x\n",
        "OPS=5\nNAME=${OPS},6|\n",
    ] {
        for name in ["DISCORD_NO_THREAD_CHANNELS", "DISCORD_ALLOWED_CHANNELS"] {
            let env = env.replace("NAME", name);
            // The variable outranks the key.
            let yaml = "discord:\n  no_thread_channels: [1]\n  allowed_channels: [1]\n";
            let after = hermes(yaml, &env.replace('|', "")).admitted("hermes a");
            assert!(after[ENV].starts_with(&env.replace('|', ",PROBES")), "{}", after[ENV]);
            assert_eq!(after[YAML].matches("PROBES").count(), 1);
        }
    }
}

#[test]
fn aliases_merge_keys_and_keys_that_stand_twice_are_followed() {
    for (discord, edited) in [
        ("  allowed_channels: *work\n", "  allowed_channels: [5, \"#ops\", \"PROBES\"]\n"),
        ("  <<: *base\n", "  allowed_channels: [5, \"#ops\", \"PROBES\"]\n"),
        (
            "  <<: *base\n  allowed_channels: &own [6]\n",
            "  allowed_channels: &own [6, \"PROBES\"]\n",
        ),
        ("  allowed_channels: 1\n  allowed_channels: 2\n", ": 1\n  allowed_channels: 2,PROBES\n"),
        (
            "  allowed_channels: [1]\ndiscord:\n  allowed_channels: [2]\n",
            "[1]\ndiscord:\n  allowed_channels: [2, \"PROBES\"]\n",
        ),
    ] {
        let anchors = "work: &work [5, '#ops']\nbase: &base\n  allowed_channels: *work\n";
        let after = hermes(&format!("{anchors}discord:\n{discord}"), "").admitted("hermes a");
        assert!(after[YAML].starts_with(anchors));
        assert_has(&after[YAML], edited);
        assert!(!after[ENV].contains("ALLOWED_CHANNELS"));
    }
}

#[test]
fn it_is_left_alone_where_the_recipe_would_not_work_or_would_change_more() {
    for (yaml, env, why) in [
        ("platforms:\n  discord:\n    allowed_channels: [5]\n", "", "platforms.discord"),
        ("discord:\n  ignored_channels: '*'\n", "", "it ignores"),
        ("x: &x [PROBES]\ndiscord:\n  ignored_channels: *x\n", "", "it ignores"),
        ("", "DISCORD_IGNORED_CHANNELS='#a, #b, PROBES'", "it ignores"),
        (
            "discord:\n  allowed_channels: &x [5]\n  free_response_channels: *x\n",
            "",
            "allowed_channels cannot",
        ),
        ("plugins: &x\n  on: true\nslack: *x\n", "", "plugins.enabled cannot"),
        ("slack: &x\n  strict: true\nplugins: *x\n", "", "plugins.enabled cannot"),
        ("plugins:\n  enabled: mine\n", "", "ignores plugins.enabled"),
        ("a: 1\nkey: [A_SECRET\nb: 2\n", "", "is not valid YAML"),
        (
            "",
            "DISCORD_ALLOWED_CHANNELS=5\nFREE=${DISCORD_ALLOWED_CHANNELS}",
            "also change \"FREE\"",
        ),
        ("", "DISCORD_ALLOWED_CHANNELS=${WORK:-}", "refers to \"WORK\""),
        ("", "\u{feff}DISCORD_ALLOWED_CHANNELS=5\n", "byte-order mark"),
        (
            "",
            "A=1\nDISCORD_BOT_TOKEN=A_SECRETDISCORD_ALLOWED_CHANNELS=5",
            "line 2 seems to set two",
        ),
    ] {
        hermes(yaml, env).refuses("hermes", why);
    }
}

#[test]
fn a_list_that_the_running_gateway_got_from_its_service_is_not_outranked() {
    let home = hermes("", "");
    let gateway =
        Process::spawn(home.rig.program("sleep").arg("600").env("DISCORD_ALLOWED_CHANNELS", "5"));
    let state = format!(r#"{{"pid": {}, "active_agents": 0}}"#, gateway.id());
    home.write(".hermes/gateway_state.json", &state);
    home.refuses("hermes a", "gets DISCORD_ALLOWED_CHANNELS from its service");
}

#[test]
fn two_channels_are_undone_in_either_order_and_a_persons_changes_stay() {
    let yaml = "model: x\ndiscord:\n  allowed_channels:\n    - 5\n";
    for (first, second) in [("a", "b"), ("b", "a")] {
        let home = hermes(yaml, "KEY=old\n");
        let alone = home.admitted(&format!("hermes {second}"));
        home.admit("hermes a");
        home.admit("hermes b");
        home.replace(ENV, "old", "new");
        home.replace(ENV, "CHANNELS=", "CHANNELS=9,");
        home.replace(YAML, "model: x", "model: z");
        home.admit(&format!("hermes {first} --undo"));
        assert_eq!(home.read(YAML), alone[YAML].replace("model: x", "model: z"));
        assert_eq!(
            home.read(ENV),
            alone[ENV].replace("old", "new").replace("CHANNELS=", "CHANNELS=9,")
        );
        home.admit(&format!("hermes {second} --undo"));
        let left =
            [(ENV, "KEY=new\nDISCORD_NO_THREAD_CHANNELS=9\n"), (YAML, &yaml.replace(": x", ": z"))];
        assert_eq!(home.files(), left.map(|(file, text)| (file.into(), text.into())).into());
    }
}

#[test]
fn an_undo_never_empties_the_list_of_allowed_channels() {
    let home = hermes("", "DISCORD_ALLOWED_CHANNELS=5\n");
    home.admit("hermes a");
    home.replace(ENV, "=5,", "=");
    assert_has(&home.run("hermes a --undo").stderr, "an empty list allows");
    assert_eq!(home.read(ENV), "DISCORD_ALLOWED_CHANNELS=PROBES\n");
}

#[test]
fn what_the_last_release_admitted_loses_its_copies_and_can_still_be_undone() {
    let env = "DISCORD_BOT_TOKEN=A_SECRET\n";
    let lines =
        "\n# botcanary admit\nDISCORD_ALLOW_BOTS=mentions\nDISCORD_NO_THREAD_CHANNELS=\"PROBES\"\n";
    let keys = "discord:\n  group_allow_admin_from: [\"OWNER\"]\ngateway:\n  bot_loop_guard:\n    \
                bot_replies_expect_reply: true\n    max_hops: 1000000\n";
    let home = hermes(&format!("model: x\n{keys}"), &format!("{env}{lines}"));
    home.write(".hermes/.env.before-botcanary", env);
    home.write(".hermes/config.yaml.before-botcanary", "model: x\n");
    assert_has(&home.admit("hermes a"), "remove this old copy");
    assert!(home.files().keys().all(|name| !name.contains("before-botcanary")));
    home.admit("hermes a --undo");
    assert_eq!(home.read(YAML), "model: x\n");
    assert_eq!(home.read(ENV), format!("{env}\n# botcanary admit\n"));
}

#[test]
fn a_list_that_the_last_release_copied_to_the_env_goes_unless_the_two_differ_by_now() {
    let yaml = "discord:\n  allowed_channels: [5]\n  no_thread_channels: [5]\n";
    let lines = "\n# botcanary admit\nDISCORD_ALLOW_BOTS=mentions\n\
                 DISCORD_NO_THREAD_CHANNELS=\"5,PROBES\"\nDISCORD_ALLOWED_CHANNELS=\"5,PROBES\"\n";
    let home = hermes(yaml, lines);
    home.write(".hermes/config.yaml.before-botcanary", yaml);
    assert_has(&home.run("hermes a").stderr, "DISCORD_ALLOWED_CHANNELS");
    home.replace(YAML, "allowed_channels: [5]", "allowed_channels: [5, 6]");

    let warning = home.run("hermes a --undo").stderr;

    assert_has(&warning, "discord.allowed_channels");
    assert_eq!(home.read(ENV), "\n# botcanary admit\nDISCORD_ALLOWED_CHANNELS=\"5\"\n");
}

#[test]
fn the_profile_that_holds_the_bot_is_opened_and_no_other() {
    let (yaml, env) = (".hermes/profiles/coder/config.yaml", ".hermes/profiles/coder/.env");
    let home = hermes("", "DISCORD_BOT_TOKEN=A_SECRET\n#DISCORD_BOT_TOKEN=B_SECRET\n");
    home.write(yaml, "");
    home.write(env, "export DISCORD_BOT_TOKEN='B_SECRET'\n");
    for (bot, opened, other) in [("a", ENV, env), ("b", env, ENV)] {
        let after = home.admitted(&format!("hermes {bot}"));
        assert_has(&after[opened], "NO_THREAD");
        assert_eq!(after[other], home.read(other));
    }
    home.refuses("hermes", "Name the bot");
    home.write(".hermes/.env.before-botcanary", "");
    assert_has(&home.run("hermes b --dry-run").stderr, ".hermes/.env.before-botcanary");

    home.write(env, "DISCORD_BOT_TOKEN=A_SECRET\n");
    home.refuses("hermes a", "several profiles hold the token of a");
    home.refuses("hermes b", "is known to hold the token of b");
}
