use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use super::{Home, assert_has};
use crate::support::Process;

const MAIN: &str = ".openclaw/openclaw.json";
const PART: &str = ".openclaw/parts/part.json5";
const CLOSED: &str = "guilds: {'GUILD': {users: ['7']}}";
const RULE: &str = r#""PROBES": {"users": ["CANARY"], "skills": [], "tools": {"deny": ["*"]}}"#;

fn config(discord: &str) -> String {
    format!("// mine\n{{\n  channels: {{\n    discord: {{\n{discord}\n    }},\n  }},\n}}\n")
}

fn openclaw(discord: &str) -> Home {
    Home::new(&[(MAIN, &config(discord))])
}

#[test]
fn it_keeps_its_comments_and_its_people_and_is_put_back_as_it_was() {
    let discord = "      token: 'A_SECRET', // the main one
      allowFrom: ['discord:7'],
      guilds: {
        'GUILD': { // ours
          users: [333333333333333333],
        },
      },
      accounts: {
        ops: {
          token: 'B_SECRET',
          allowBots: false,
          guilds: {'GUILD': {channels: {'5': { users: ['8'] }}}},
        },
      },";
    let after = &openclaw(discord).admitted("openclaw a")[MAIN];
    insta::assert_snapshot!(after);

    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let home = Home::new(&[(MAIN, &saved(&config(discord)))]);
    assert_eq!(home.admitted("openclaw a")[MAIN], saved(after));
}

#[test]
fn it_is_left_alone_where_the_recipe_would_let_other_bots_in() {
    for (discord, why) in [
        ("guilds: {'GUILD': {requireMention: true}}", "guilds.GUILD lets anyone"),
        ("groupPolicy: 'open', guilds: {'GUILD': {users: ['7']}}", "any bot could"),
        ("guilds: {'GUILD': {users: ['7']}, '9': {channels: {'1': {}}}}", "guilds.9 lets anyone"),
        ("guilds: {'GUILD': {users: ['7']}}, accounts: {a: {guilds: {'*': {}}}}", "any bot could"),
        ("guilds: {'GUILD': {users: ['*']}}", "any bot could"),
        ("guilds: {'GUILD': {users: ['7'], users: ['*']}}", "any bot could"),
        ("guilds: {'GUILD': {users: ['7'], channels: {'1': {roles: ['5']}}}}", "the role 5"),
        ("guilds: {'GUILD': {roles: ['GUILD']}}", "any bot could"),
        ("guilds: {'GUILD': {users: ['7'], channels: {'1': {users: []}}}}", "any bot could"),
        ("guilds: {'GUILD': {users: [7]}}}}, commands: {allowFrom: {'*': ['*']", "run commands"),
        ("groupPolicy: 'disabled', guilds: {'GUILD': {users: ['7']}}", "disabled"),
        ("guilds: {'GUILD': {users: ['${WHO}']}}", "depends on ${WHO}"),
        ("guilds: {'GUILD': {users: ['${ALL}']}}}}, env: {vars: {ALL: '*'", "any bot could"),
        ("$include: './discord.json'", "discord.json"),
        ("$include: './openclaw.json'", "in a circle"),
        ("token: 'A_SECRET", "is not valid JSON5"),
        ("a: 1 b: 2", "line 5 is not valid JSON5"),
    ] {
        openclaw(discord).refuses("openclaw", why);
    }
}

#[test]
fn what_an_include_opens_at_any_level_is_seen() {
    for (discord, part) in [
        ("guilds: {'GUILD': {users: ['7'], $include: 'parts/part.json5'}}", "{users: ['*']}"),
        ("guilds: {'GUILD': {users: {$include: 'parts/part.json5'}, roles: ['5']}}", "['*']"),
        (
            "guilds: {'GUILD': {users: ['7'], channels: {$include: 'parts/part.json5'}}}",
            "{'5': {users: []}}",
        ),
        (
            "guilds: {'GUILD': {users: ['7']}}, $include: ['parts/part.json5']",
            "{groupPolicy: 'open'}",
        ),
        ("guilds: {'GUILD': {users: ['7']}}, $include: 'parts/part.json5'", "{guilds: {'9': {}}}"),
    ] {
        Home::new(&[(MAIN, &config(discord)), (PART, part)]).refuses("openclaw", "any bot could");
    }
}

#[test]
fn an_included_file_is_edited_unless_it_is_merged_or_shared() {
    let include = |discord, part| {
        let deeper = (".openclaw/deeper.json5", "{'5': {}}");
        Home::new(&[(MAIN, &config(discord)), (PART, part), deeper]).admitted("openclaw a")
    };
    let server = "{users: ['7'], channels: {'5': {}}}";
    let edited = format!("{{users: ['7'], channels: {{{RULE}, '5': {{}}}}}}");
    assert_eq!(
        include("guilds: {'GUILD': {$include: './parts/part.json5'}}", server)[PART],
        edited
    );

    let part = "{guilds: {'GUILD': {users: ['7'], channels: {$include: '../deeper.json5'}}}}";
    let after = include("$include: './parts/part.json5'", part);
    assert_eq!(after[".openclaw/deeper.json5"], format!("{{{RULE}, '5': {{}}}}"));
    assert_eq!(after[PART], part.replacen('{', r#"{"allowBots": "mentions", "#, 1));

    for discord in [
        "guilds: {'GUILD': {$include: 'parts/part.json5', requireMention: true}}",
        "guilds: {'GUILD': {$include: ['parts/part.json5']}}",
        "guilds: {'GUILD': {$include: 'parts/part.json5'}, '9': {$include: './parts/part.json5'}}",
    ] {
        let after = include(discord, server);
        assert_eq!(after[PART], server);
        assert_has(&after[MAIN], &format!("'GUILD': {{\"channels\": {{{RULE}}}, $include"));
    }
}

#[test]
fn only_the_bots_own_account_comes_to_hear_bots() {
    let secrets = r#"{"a": "A_SECRET"}"#;
    for token in [
        "'A_SECRET'",
        "'${TOKEN}'",
        "{source: 'file', provider: 'f', id: '/a'}",
        "{source: 'exec'}",
    ] {
        let others = "quiet: {token: 'B_SECRET'}, off: {token: 'B_SECRET', allowBots: false}";
        let accounts = format!("accounts: {{{others}, mine: {{token: {token}}}}}");
        let text = config(&format!("{CLOSED}, {accounts}"));
        let providers = "secrets: {providers: {f: {path: '~/.openclaw/secrets.json'}}}, channels:";
        let home = Home::new(&[
            (MAIN, &text.replace("channels:", providers)),
            (".openclaw/.env", "TOKEN=A_SECRET"),
            (".openclaw/secrets.json", secrets),
        ]);
        let after = &home.admitted("openclaw a")[MAIN];
        assert_has(after, &format!(r#"{others}, mine: {{"allowBots": "mentions", token"#));
        assert_eq!(after.matches("mentions").count(), 1);
        home.refuses("openclaw", "Name the bot");
    }
    let unknown = "accounts: {x: {token: '${X}'}, b: {token: '${Y}'}}";
    let home = openclaw(&format!("{CLOSED}, {unknown}"));
    home.refuses("openclaw a", "do not tell which of its accounts (x and b) is a");
    assert_has(&home.admitted("openclaw b")[MAIN], r#"b: {"allowBots": "mentions""#);
    openclaw(&format!("{CLOSED}, token: 'B_SECRET'")).refuses("openclaw a", "has the token of a");
}

#[test]
fn an_account_that_hears_bots_already_keeps_its_roles_but_for_the_probe_channel() {
    let discord =
        "allowBots: true, guilds: {'GUILD': {roles: ['5']}}, accounts: {a: {token: 'A_SECRET'}}";
    let after = &openclaw(discord).admitted("openclaw a")[MAIN];
    assert_has(after, r#""tools": {"deny": ["*"]}, "roles": []}"#);
    assert_has(after, "roles: ['5']}}, accounts: {a: {token");
}

#[test]
fn people_who_are_listed_by_a_variable_keep_their_commands() {
    let text = config("guilds: {'GUILD': {users: ['${WHO}']}}");
    let after = Home::new(&[(MAIN, &text), (".openclaw/.env", "WHO=7")]).admitted("openclaw");
    assert_has(&after[MAIN], "\"user:7\"");
    assert_has(&after[MAIN], "users: ['${WHO}']");
}

#[test]
fn the_running_gateways_environment_outranks_its_files() {
    let text = config("guilds: {'GUILD': {users: ['${WHO}']}}");
    let home = Home::new(&[(MAIN, &text), (".openclaw/.env", "WHO=7")]);
    let gateway = Process::spawn(home.rig.program("sleep").arg("600").env("WHO", "*"));
    let user = home.rig.path(MAIN).metadata().unwrap().uid();
    let lock = format!(r#"{{"pid": {}, "port": 1, "configPath": ""}}"#, gateway.id());
    home.write(&format!(".openclaw/tmp/openclaw-{user}/gateway.state.lock"), &lock);
    home.refuses("openclaw", "any bot could");
}

#[test]
fn of_a_key_that_stands_twice_the_last_is_edited() {
    let first = "allowBots: true, guilds: {'GUILD': {users: ['6']}}";
    let after =
        &openclaw(&format!("{first}, allowBots: false, {CLOSED}")).admitted("openclaw")[MAIN];
    let last =
        format!(r#"guilds: {{'GUILD': {{"channels": {{{RULE}, "*": {{}}}}, users: ['7']}}}}"#);
    assert_has(after, &format!("{first}, allowBots: \"mentions\", {last}"));
}

#[test]
fn two_bots_are_undone_in_either_order_and_a_persons_changes_stay() {
    let discord =
        format!("{CLOSED}, accounts: {{x: {{token: 'A_SECRET'}}, y: {{token: 'B_SECRET'}}}}");
    for (first, second) in [("a", "b"), ("b", "a")] {
        let home = openclaw(&discord);
        let alone = home.admitted(&format!("openclaw {second}")).remove(MAIN).unwrap();
        home.admit("openclaw a");
        home.admit("openclaw b");
        home.replace(MAIN, "['7']", "['7', '8']");
        home.admit(&format!("openclaw {first} --undo"));
        assert_eq!(home.read(MAIN), alone.replace("['7']", "['7', '8']"));
        home.admit(&format!("openclaw {second} --undo"));
        assert_eq!(
            home.files(),
            [(MAIN.into(), config(&discord).replace("'7'", "'7', '8'"))].into()
        );
    }

    let home = openclaw(&discord);
    home.rig.amend("probes/b.toml", &format!("channel = {}", home.rig.discord.probes));
    for words in ["openclaw a", "openclaw b", "openclaw a --undo", "openclaw b --check"] {
        home.admit(words);
    }
    assert_has(&home.read(MAIN), "x: {token");
}

#[test]
fn an_undo_neither_shuts_people_out_nor_opens_channels() {
    let home = openclaw(CLOSED);
    home.admit("openclaw");
    home.replace(MAIN, r#""*": {}"#, r#""*": {}, '5': {requireMention: false}"#);
    home.replace(MAIN, "\"user:7\"", "\"user:7\", \"user:8\"");
    assert_has(&home.run("openclaw --undo").stderr, "allowFrom.discord has been changed since");
    assert_has(&home.read(MAIN), r#""channels": {"*": {}, '5'"#);
    assert!(!home.read(MAIN).contains("allowBots"));

    let home = openclaw("guilds: {'GUILD': {channels: {'5': {users: ['7']}}}}");
    home.admit("openclaw");
    home.replace(MAIN, ", '5': {users: ['7']}", "");
    assert_has(&home.run("openclaw --undo").stderr, "an empty list allows");
    assert_has(&home.read(MAIN), RULE);
}

#[test]
fn what_the_last_release_admitted_loses_its_copy_and_can_still_be_undone() {
    let before = config(&format!("token: 'A_SECRET', {CLOSED}"));
    let after = before
        .replace("['7']", &format!("['7'], channels: {{'*': {{}}, {RULE}}}"))
        .replace("token:", "allowBots: 'mentions', token:")
        .replace("  },\n}", "  },\n  commands: {allowFrom: {discord: ['user:7']}},\n}");
    let home = Home::new(&[(MAIN, &after), (".openclaw/openclaw.json.before-botcanary", &before)]);
    assert_has(&home.admit("openclaw a"), "remove this old copy");
    assert_eq!(home.read(MAIN), after);
    assert_eq!(home.files().values().filter(|it| it.contains("A_SECRET")).count(), 1);
    home.admit("openclaw a --undo");
    assert_eq!(home.files(), [(MAIN.into(), before)].into());
}

#[test]
fn a_link_stays_one_and_its_target_keeps_its_mode_and_gets_no_copy() {
    let home = Home::new(&[("dotfiles/openclaw.json", &config(CLOSED)), (".openclaw/.env", "")]);
    let target = home.rig.path("dotfiles/openclaw.json");
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&target, home.rig.path(MAIN)).unwrap();
    home.admit("openclaw");
    assert_has(&home.read("dotfiles/openclaw.json"), RULE);
    assert!(home.rig.path(MAIN).is_symlink());
    assert_eq!(target.metadata().unwrap().mode() & 0o777, 0o640);
    assert_eq!(fs::read_dir(home.rig.path("dotfiles")).unwrap().count(), 1);
}
