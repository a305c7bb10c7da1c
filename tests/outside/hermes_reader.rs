//! `admit hermes`, with the real Hermes as the reader of its edits.

use std::fs;

use crate::agent::LONG;
use crate::support::{Output, Process, Rig, installed};

const YAML: &str = ".hermes/config.yaml";
const ENV: &str = ".hermes/.env";

fn admit(yaml: &str, env: &str, prepare: impl FnOnce(&Rig)) -> (Rig, Output) {
    let rig = Rig::new();
    let bot = rig.discord.add_account("agent");
    rig.watch("agent", bot, "");
    rig.write(YAML, yaml);
    rig.write(ENV, format!("DISCORD_BOT_TOKEN={}\n{env}", rig.discord.token_of(bot)));
    prepare(&rig);
    let scratch = rig.path("scratch");
    fs::create_dir(&scratch).unwrap();
    let mut command = rig.command(&["admit", "hermes", "agent"]);
    command.env("PATH", installed("hermes/bin")).env("TMPDIR", &scratch);
    let output = Process::spawn(&mut command).wait_within(LONG);
    assert_eq!(fs::read_dir(scratch).unwrap().count(), 0, "a copy of its secrets was left");
    (rig, output)
}

#[test]
fn hermes_reads_its_edited_lists_as_they_were_and_the_probe_channel() {
    let yaml = "work: &work [5, '#ops']\nbase: &base\n  allowed_channels: *work\n\
                discord:\n  allowed_channels: [1]\ndiscord:\n  <<: *base\n  no_thread_channels: [1]\n";
    let env = "OPS=#ops\r\nexport DISCORD_NO_THREAD_CHANNELS=\"#general, 🛠️-it\\'s,\r\n${OPS}\" # mine\r\n\
               KEY='a\r\nDISCORD_ALLOWED_CHANNELS=6'";
    let (rig, output) = admit(yaml, env, |_| ());
    let said = output.success();
    assert!(said.contains("Checked by Hermes's own reader"), "{said}");

    let script = "import dotenv, yaml
print(dotenv.dotenv_values('.hermes/.env')['DISCORD_NO_THREAD_CHANNELS'])
print(yaml.safe_load(open('.hermes/config.yaml'))['discord']['allowed_channels'])";
    let mut python = rig.program(installed("hermes/bin/python"));
    let read = Process::spawn(python.args(["-X", "utf8", "-c", script])).wait().success();
    let probes = rig.discord.probes;
    assert_eq!(read, format!("#general, 🛠️-it's,\n#ops,{probes}\n[5, '#ops', '{probes}']\n"));
}

#[test]
fn hermes_is_left_alone_where_it_reads_a_file_otherwise_than_we_do() {
    for (yaml, why) in [
        // To YAML 1.1, which Hermes follows, that is a number in base 60.
        ("discord:\n  no_thread_channels:\n  - 1:30\n", "otherwise than it is meant"),
        ("discord:\n  no_thread_channels: [1,\t2]\n", "cannot read line 2 of config.yaml"),
    ] {
        let (rig, output) = admit(yaml, "", |_| ());
        assert!(output.stderr.contains(why), "{output:?}");
        assert_eq!(fs::read_to_string(rig.path(YAML)).unwrap(), yaml);
        assert_eq!(fs::read_dir(rig.path(".hermes")).unwrap().count(), 2);
    }
}

#[test]
fn hermes_is_left_alone_while_its_profiles_share_one_filter() {
    let (_, output) = admit("gateway:\n  multiplex_profiles: true\n", "", |rig| {
        let token = rig.discord.token_of(rig.discord.add_account("coder"));
        rig.write(".hermes/profiles/coder/.env", format!("DISCORD_BOT_TOKEN={token}"));
    });
    assert!(output.stderr.contains("for all the profiles"), "{output:?}");
}
