//! The image, and the archive in a container that holds nothing else but glibc 2.28.

use fake_discord::Behaviour;

use super::{DEMO_ENDS, VERSION};
use crate::systemd::guest::{rig, sh, wait_for_alert, wait_until_proven};

/// `image` ends with the program. Returns the user that it ran as.
fn plays_the_demo_and_rescues_a_bot(options: &str, image: &str) -> String {
    let run = format!(
        "docker run --network host --read-only --tmpfs /tmp --cap-drop ALL \
         --security-opt no-new-privileges {options}"
    );
    assert!(sh(&format!("{run} --rm {image} demo")).contains(DEMO_ENDS));

    let rig = rig();
    rig.configure("probes = 'probes'");
    let (bot, files, token) = (rig.add_bot("ceo", ""), rig.path(""), rig.discord.token());
    sh(&format!(
        "cd {files:?}; mv probes config; sed -i /^state/d config/botcanary.toml
         {run} -d --name canary -v $PWD/config:/etc/botcanary:ro -e DISCORD_TOKEN={token} {image} run"
    ));
    wait_until_proven(&rig, &bot);
    bot.set(Behaviour::Deaf);
    wait_for_alert(&rig, "ceo is back");
    assert_eq!(bot.restarts(), 1);
    let user = sh("stat -c %u /proc/$(pgrep -nx botcanary)");
    assert_eq!(
        sh("docker stop -t 60 canary >&2; docker wait canary; docker rm -v canary >&2"),
        "0"
    );
    user
}

#[test]
#[ignore = "runs in the guest"]
fn the_image_needs_no_root() {
    sh("docker load -i /job/image.tar.gz");
    let image = format!("botcanary:{VERSION}");
    assert_eq!(plays_the_demo_and_rescues_a_bot("", &image), "10001");
    sh(&format!(
        "docker run --rm --network none --entrypoint sh {image} -ec \
         'ssh -G box; test -s /etc/ssl/certs/ca-certificates.crt'"
    ));
}

#[test]
#[ignore = "runs in the guest"]
fn the_archive_needs_glibc_2_28_alone() {
    sh("mkdir /old; cd /old; tar -xf /job/archive.tar.gz --strip-components 1; cp -a /job/glibc lib64
        test -f lib64/libc-2.28.so; test -f share/man/man1/botcanary.1.gz; tar -c . | docker import - old");
    let options = "-e STATE_DIRECTORY=/tmp/state -v /etc/ssl:/etc/ssl:ro";
    plays_the_demo_and_rescues_a_bot(options, "old /bin/botcanary");
}
