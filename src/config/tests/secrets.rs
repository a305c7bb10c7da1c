//! Secrets come from the environment, and reach no message.

use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::supervisor::{How, Webhook};

const HOOK: &str = "[restart]\nwebhook = 'https://deploy.example/${PATH_KEY}'\n\
    headers = { Authorization = 'Bearer ${BEARER}', Price = '$${5}' }\nsecret = '${SIGNING}'";

fn webhook(config: &Config) -> &Webhook {
    match &config.services.values().next().unwrap().how {
        How::Webhook(webhook) => webhook,
        other => panic!("{other:?}"),
    }
}

fn with_variables(files: Files) -> Files {
    files
        .variable("PATH_KEY", "hunter1")
        .variable("BEARER", "hunter2\n")
        .variable("SIGNING", "hunter3")
}

#[test]
fn variables_are_filled_in_and_kept_from_children() {
    let files = with_variables(ceo(HOOK)).main("notify.heartbeat = '${BEAT}'");
    let config = files.variable("BEAT", "https://hc.example/hunter4").load();
    let Webhook { url, options, .. } = webhook(&config);
    let (headers, secret) = (&options.headers, &options.secret);
    assert_eq!(url.expose(), "https://deploy.example/hunter1");
    assert_eq!([headers[0].1.expose(), headers[1].1.expose()], ["Bearer hunter2", "${5}"]);
    assert_eq!(secret.as_ref().unwrap().expose(), "hunter3");
    assert_eq!(config.notify.heartbeat.as_ref().unwrap().expose(), "https://hc.example/hunter4");
    assert!(config.require_secrets().is_ok());
    let kept = [
        "DISCORD_TOKEN",
        "TELEGRAM_TOKEN",
        "CREDENTIALS_DIRECTORY",
        "BEARER",
        "BEAT",
        "PATH_KEY",
        "SIGNING",
    ];
    assert_eq!(config.secret_variables(), kept);
}

#[test]
fn an_unset_variable_is_a_warning_until_it_is_needed() {
    let files = with_variables(ceo(HOOK)).variable("SIGNING", "");
    let fault = "probes/ceo.toml:5: `secret` needs the environment variable SIGNING";
    says(files.warnings(), fault);
    says(files.shorten(files.load().require_secrets().unwrap_err()), fault);
}

#[test]
fn a_service_keeps_its_name_whatever_the_variables_hold() {
    let name = |files: Files| files.load().bots[0].service.clone();
    assert_eq!(name(ceo(HOOK)), name(with_variables(ceo(HOOK))));
}

#[test]
fn a_variable_without_braces_is_pointed_out() {
    says(ceo("restart = { webhook = 'http://a', secret = '$KEY' }").warnings(), "needs braces");
    says(ceo("restart.webhook = 'http://a/${KEY:-x}'").faults(), "write a variable as ${NAME}");
}

#[test]
fn no_fault_repeats_a_secret() {
    let token = token_of(CANARY);
    let lines = [
        "restart.webhook = 'deploy.example/hunter2'",
        "restart.webhook = https://deploy.example/hunter2",
        "restart.webhook = 'https://deploy.example/hunter2",
        "restart.webhok = 'hunter2'",
        "restart.webhook = '${BAD_URL}'",
        "restart.systemd = 'https://deploy.example/hunter2'",
        "restart = { webhook = 'http://a/hunter2', grace = '5M' }",
        "restart = { webhook = 'http://a', secret = ['hunter2'] }",
        "restart = { webhook = 'http://a', headers = ['Key: hunter2'] }",
        "restart = { webhook = 'http://a', headers = { 'Key: hunter2' = '' } }",
        "restart = { webhook = 'http://a', headers = { Key = \"hunter2\\n1\" } }",
        "restart = { webhook = 'http://a', Authorization = 'hunter2' }",
        "restart = { command = 'curl -u ops:hunter2' }",
        "restart = { command = ['x'], secret = 'hunter2' }",
        "[[restart]]\nsecret = 'hunter2'",
        "every = '5M' # the password is hunter2",
        "secret = 'hunter2'",
        "hunter2",
        "[restart]\nbody = '''\nhunter2 = 1",
        "token = 'TOKEN'",
        "channel = 'TOKEN'",
        "restart.host = 'Bot TOKEN'",
        "TOKEN",
    ];
    for line in lines {
        let faults = ceo(&line.replace("TOKEN", &token)).variable("BAD_URL", "hunter2").faults();
        assert!(
            !faults.contains("hunter2") && !faults.contains(&token[..12]),
            "{line} gave:\n{faults}"
        );
    }
    let faults = Files::new().discord(&format!("token_file = '{token}'")).faults();
    assert!(faults.contains("the token itself") && !faults.contains(&token), "{faults}");
}

#[test]
fn neither_the_effective_settings_nor_debug_output_hold_a_secret() {
    let files =
        with_variables(ceo(&format!("{HOOK}\nreport_file = 'r'\nfresh = ['/opt/x', 'hunter5']")))
            .bot("ops", "restart.command = ['/opt/curl', 'hunter6']")
            .main("notify.webhook = 'https://ntfy.example/hunter7'")
            .variable("DISCORD_TOKEN", "hunter8");
    let (config, folder) = (files.load(), files.path(""));
    let json = config.effective().to_string();
    assert!(!format!("{json}{config:?}").contains("hunter"), "{json}{config:?}");
    assert!(!json.contains("/opt") && !json.contains(folder.to_str().unwrap()), "{json}");
}

#[test]
fn a_token_may_be_pasted_with_what_was_around_it() {
    for pasted in [
        "a.b.c\n",
        "Bot a.b.c",
        "bot  a.b.c\r\n",
        "\"Bot a.b.c\"",
        "DISCORD_TOKEN='a.b.c'",
        "\u{feff}a.b.c",
    ] {
        let files = Files::new().discord("token_file = 'token'").file("config/token", pasted);
        assert_eq!(files.load().token().unwrap().expose(), "a.b.c", "{pasted:?}");
    }
    for junk in ["", "a.b.c d", "a.é.c"] {
        says(parse_token(junk).unwrap_err(), "the token and nothing else");
    }
}

#[test]
fn the_token_comes_from_the_variable_then_the_file_then_the_credential() {
    let token = |files: &Files| files.load().token().map(|token| token.expose().to_owned());
    let files = Files::new();
    says(token(&files).unwrap_err().to_string(), "there is no token");

    let credentials = files.path("run").display().to_string();
    let files = files
        .file("run/discord-token", "of.the.unit")
        .variable("CREDENTIALS_DIRECTORY", &credentials);
    let files = files.discord("token_file = 'token'");
    assert_eq!(token(&files).unwrap(), "of.the.unit", "the unit cannot see the file");

    let files = files.file("config/token", "of.the.file");
    assert_eq!(token(&files).unwrap(), "of.the.file");

    let files = files.variable("DISCORD_TOKEN", "of.the.variable");
    assert_eq!(token(&files).unwrap(), "of.the.variable");
    says(files.warnings(), "DISCORD_TOKEN holds another token");
}

#[test]
fn a_token_that_everyone_can_read_draws_a_warning() {
    let files = ceo("").discord("token_file = 'token'").file("config/token", "a.b.c");
    let with_mode = |mode| {
        fs::set_permissions(files.path("config/token"), fs::Permissions::from_mode(mode)).unwrap();
        files.warnings()
    };
    says(with_mode(0o644), "chmod 600");
    assert_eq!(with_mode(0o640), "");
}
