//! Boots the qemu guest with this very test binary on a disk, to run there the tests that are ignored
//! everywhere else. `GUEST_FILTER=ssh` picks some of them.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crate::support::{BINARY, Process, installed, source};

/// A guest takes both cores.
static TURN: Mutex<()> = Mutex::new(());

/// Runs the `job` in the folder of `module`, with `files` beside it in `/job`.
pub fn passes_in_the_guest(module: &str, files: &[(&str, PathBuf)]) {
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    fs::create_dir(at("job")).unwrap();
    let always = [
        ("job", source(&format!("tests/outside/{module}/job"))),
        ("bot", source("tests/outside/systemd/bot")),
        ("tests", std::env::current_exe().unwrap()),
    ];
    for (name, file) in always.iter().chain(files) {
        Process::spawn(Command::new("cp").arg("-r").arg(file).arg(at("job").join(name)))
            .wait()
            .success();
    }
    fs::write(at("job/built-at"), BINARY).unwrap();
    fs::write(at("job/filter"), std::env::var("GUEST_FILTER").unwrap_or_default()).unwrap();
    let mut tar = Command::new("tar");
    tar.args(["--mode=755", "-cf", "job.tar", "-C", "job", "."]).current_dir(&folder);
    Process::spawn(&mut tar).wait().success();

    let disk = installed("guest/disk");
    let mut qemu = Command::new("qemu-system-x86_64");
    qemu.args("-accel tcg -smp 2 -m 2G -nic none -display none -no-reboot".split(' '))
        .args(["-serial", "file:console", "-serial", "file:results", "-kernel"])
        .arg(installed("guest/kernel"))
        .arg("-initrd")
        .arg(installed("guest/initrd"))
        .args(["-append", "root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off apparmor=0 systemd.unit=job.service"])
        .args(["-drive", &format!("file={},format=raw,if=virtio,snapshot=on", disk.display())])
        .args(["-drive", "file=job.tar,format=raw,if=virtio"]);
    Process::spawn(qemu.current_dir(&folder)).wait_within(Duration::from_mins(20)).success();

    let read = |name| String::from_utf8_lossy(&fs::read(at(name)).unwrap()).replace('\r', "");
    let results = read("results");
    println!("{results}");
    let passed = results.contains("test result: ok.") && !results.contains("ok. 0 passed");
    assert!(passed, "the guest's console:\n{}", read("console"));
}
