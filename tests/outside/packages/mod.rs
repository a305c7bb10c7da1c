//! What `packaging/build` makes, each installed in a clean place.

mod containers;
mod deb;
mod new_user;

use std::path::PathBuf;

use fake_discord::Behaviour;

use crate::machine::passes_in_the_guest;
use crate::support::{Process, Rig, installed, source};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const DEMO_ENDS: &str = "nothing that worked was killed";

/// `{}` stands for the version.
fn package(name: &str) -> PathBuf {
    source("target/packages").join(name.replace("{}", VERSION))
}

#[test]
fn those_for_x86_64_pass_in_the_guest() {
    let files = [
        ("package.deb", package("botcanary_{}-1_amd64.deb")),
        ("archive.tar.gz", package("botcanary-{}-x86_64-unknown-linux-gnu.tar.gz")),
        ("image.tar.gz", package("botcanary-{}-image-amd64.tar.gz")),
        ("glibc", installed("glibc/x86_64-conda-linux-gnu/sysroot/lib64")),
        ("pm2", installed("pm2")),
        ("stores", source("tests/e2e/stores")),
    ];
    passes_in_the_guest("packages", &files);
}

#[test]
fn the_archive_for_arm64_asks_for_glibc_2_28_and_rescues_a_bot_under_emulation() {
    let rig = Rig::new();
    let sh =
        |script: &str| Process::spawn(rig.program("sh").args(["-ec", script])).wait().success();
    let [archive, image] = ["aarch64-unknown-linux-gnu", "image-arm64"]
        .map(|name| package(&format!("botcanary-{{}}-{name}.tar.gz")));
    let needs = sh(&format!(
        "tar -xf {archive:?} --strip-components 1; mkdir image root; tar -xf {image:?} -C image
         tar -xf image/*.tar -C root; cmp bin/botcanary root/usr/local/bin/botcanary
         licences=share/doc/botcanary/THIRD-PARTY-LICENCES; cmp $licences root/usr/local/$licences
         for words in '^serenity ' '^ring ' 'Bitstream Vera'; do grep -q \"$words\" $licences; done
         readelf -V bin/botcanary | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -1"
    ));
    assert_eq!(needs.trim(), "GLIBC_2.28");

    rig.configure(crate::systemd::guest::TIMINGS);
    let bot = rig.add_bot("ceo", "every = '1s'\ntimeout = '4s'\nslow = '3s'");
    let mut qemu = rig.program(installed("qemu-user-static/usr/bin/qemu-aarch64-static"));
    qemu.args(["-L", "root", "bin/botcanary", "run"]).env("DISCORD_TOKEN", rig.discord.token());
    let _daemon = rig.start_with(&mut qemu);
    rig.wait_for_outcome("ceo", "answered");
    bot.set(Behaviour::Deaf);
    rig.wait_for_incident("ceo", "rescued");
}
