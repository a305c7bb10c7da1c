//! What `botcanary unit` prints. Whether it works is for the tests with a real systemd.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use botcanary::core::UserId;

use crate::support::{Process, Rig};

/// A bot for each `[restart]` table.
fn fleet(restarts: &[&str]) -> Rig {
    let rig = Rig::new();
    for (number, restart) in (1..).zip(restarts) {
        let id = UserId(333_333_333_333_333_330 + number);
        rig.watch(&format!("bot{number}"), id, &format!("[restart]\n{restart}"));
    }
    rig
}

#[test]
fn the_sandbox_opens_only_as_far_as_the_supervisors_need() {
    let has =
        |restart, line| fleet(&[restart]).run(&["unit"]).success().lines().any(|it| it == line);
    let (local, remote) = ("systemd = 'ceo'", "systemd = 'ceo'\nhost = 'box2'\nfresh = ['true']");
    assert!(has(local, "MemoryDenyWriteExecute=yes") && has(local, "ProtectSystem=strict"));
    assert!(!has(remote, "MemoryDenyWriteExecute=yes") && has(remote, "NoNewPrivileges=yes"));
    for runs_programs in ["command = ['true']", "systemd = 'ceo'\nfresh = ['true']"] {
        assert!(
            !has(runs_programs, "NoNewPrivileges=yes") && has(runs_programs, "KillMode=process")
        );
    }
    assert!(has("systemd = 'ceo'\nreport_file = '/home/ceo/report'", "ProtectHome=read-only"));
    assert!(!has("systemd = 'ceo'\nreport_file = '/tmp/report'", "PrivateTmp=yes"));
}

#[test]
fn a_user_unit_needs_no_variable_to_know_its_user() {
    let rig = fleet(&[]);
    let name = Process::spawn(rig.program("id").arg("-un")).wait().success();
    let unit = rig.run(&["unit", "--user"]).success();
    assert!(unit.ends_with(&format!("enable-linger {name}")), "{unit}");
}

#[test]
fn a_unit_that_spares_its_children_ends_its_own_ssh_connections_and_nobody_elses() {
    let hosts = ["systemd = 'ceo'\nhost = 'ops@box2'", "systemd = 'qa'\nhost = 'ops@box2'"];
    let rig = fleet(&[hosts[0], hosts[1], "command = ['true']"]);
    let hang_ups = |args| rig.run(args).success().matches("-O exit -- ops@box2\n").count();
    assert_eq!((hang_ups(&["unit"]), hang_ups(&["unit", "--run-as", "alice"])), (1, 0));
}

#[test]
fn each_rule_names_the_system_units_of_its_own_machine_and_no_others() {
    let rig = fleet(&[
        "systemd = 'here'",
        "systemd = 'mine'\nuser = true",
        "systemd = 'far'\nhost = 'ops@box2'",
    ]);
    let names = |args: &[&str]| {
        let text = rig.run(args).success();
        let all = ["here.service", "mine.service", "far.service", "\"ops\"", "\"botcanary\""];
        all.into_iter().filter(|name| text.contains(name)).collect::<Vec<_>>()
    };
    assert_eq!(names(&["unit", "--polkit"]), ["here.service", "\"botcanary\""]);
    assert_eq!(names(&["unit", "--host", "ops@box2"]), ["far.service", "\"ops\""]);
    assert_eq!(names(&["unit", "--sudoers"]), ["here.service"]);
    assert!(rig.run(&["unit"]).stderr.contains("--user"), "its own user cannot reach a user unit");
}

#[test]
fn an_install_can_be_repeated_holds_no_token_and_replaces_nobodys_file() {
    let rig = fleet(&["systemd = 'ceo'"]);
    let install = ["unit", "--install", "--root", "image"];
    rig.run(&install).success();
    rig.run(&install).success();
    let path = rig.path("image/etc/systemd/system/botcanary.service");
    let unit = fs::read_to_string(&path).unwrap();
    assert!(unit.contains("LoadCredential=discord-token:") && !unit.contains(&rig.discord.token()));

    fs::write(&path, "mine").unwrap();
    assert_eq!(rig.run(&install).code, Some(1));
    assert_eq!(fs::read_to_string(&path).unwrap(), "mine");
}

#[test]
fn an_install_writes_through_a_link_and_keeps_each_text_that_it_replaces() {
    let rig = fleet(&["systemd = 'ceo'"]);
    let install = ["unit", "--install", "--root", "image"];
    rig.run(&install).success();
    let link = rig.path("image/etc/systemd/system/botcanary.service");
    let (target, unit) = (rig.path("image/mine.service"), fs::read_to_string(&link).unwrap());
    fs::rename(&link, &target).unwrap();
    std::os::unix::fs::symlink(&target, &link).unwrap();

    let copies = ["botcanary.service.1.old", "botcanary.service.2.old"];
    for copy in copies {
        fs::write(&target, format!("{unit}# {copy}\n")).unwrap();
        assert!(rig.run(&install).success().contains(copy));
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&target).unwrap(), unit);
    }
    for copy in copies {
        let kept = fs::read_to_string(link.with_file_name(copy)).unwrap();
        assert_eq!(kept, format!("{unit}# {copy}\n"));
    }
    assert!(!rig.run(&install).success().contains(".old"));

    // The link leads nowhere at first, and then out of the image.
    let outside = rig.path("outside.service");
    fs::rename(&target, &outside).unwrap();
    assert_eq!(rig.run(&install).code, Some(1));
    std::os::unix::fs::symlink(&outside, &target).unwrap();
    assert_eq!(rig.run(&install).code, Some(1));
    assert!(link.is_symlink());
}

#[test]
fn a_path_with_spaces_and_specifiers_stays_one_path() {
    let rig = fleet(&[]);
    rig.configure("state = '/srv/100% bots'");
    assert!(rig.run(&["unit"]).success().contains("\nReadWritePaths=\"/srv/100%% bots\"\n"));
    rig.configure("state = \"/srv/a\\nUser=root\"");
    assert_eq!(rig.run(&["unit"]).code, Some(1));
}

#[test]
fn an_install_keeps_the_shells_proxy_and_certificates_and_shows_no_password() {
    let rig = fleet(&["systemd = 'ceo'"]);
    let install = |variables: &[(&str, &str)]| {
        let mut command = rig.command(&["unit", "--install", "--root", "image"]);
        let output = Process::spawn(command.envs(variables.iter().copied())).wait();
        let unit = fs::read_to_string(rig.path("image/etc/systemd/system/botcanary.service"));
        (output, unit.unwrap())
    };
    let (output, unit) = install(&[("HTTPS_PROXY", "http://me:hush@127.0.0.1:1")]);
    assert!(output.stdout.contains("HTTPS_PROXY") && !format!("{output:?}{unit}").contains("hush"));
    let named = unit.lines().find_map(|line| line.strip_prefix("EnvironmentFile=-/")).unwrap();
    let file = rig.path("image").join(named);
    assert!(!file.exists(), "an image gets no password");

    let proxy = ("all_proxy", "socks5h://127.0.0.1:1");
    let (_, unit) = install(&[proxy, ("SSL_CERT_DIR", "/home/me/ca:ca")]);
    let here = rig.path("").canonicalize().unwrap();
    let lines =
        format!("all_proxy='{}'\nSSL_CERT_DIR='/home/me/ca:{}/ca'\n", proxy.1, here.display());
    assert!(fs::read_to_string(&file).unwrap().ends_with(&lines));
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(unit.contains("ProtectHome=read-only"));

    // As under sudo, which drops the variables.
    fs::rename(&file, format!("/{named}")).unwrap();
    assert_eq!(install(&[]).1, unit);
    assert!(fs::read_to_string(&file).unwrap().ends_with(&lines));

    let (refused, _) = install(&[("HTTPS_PROXY", "http://me:hush'\nPATH=/@127.0.0.1:1")]);
    assert!(refused.stderr.contains("HTTPS_PROXY") && !refused.stderr.contains("hush"));
}

#[test]
fn a_second_fleet_gets_a_service_of_its_own_and_uninstalling_it_leaves_the_first() {
    let (rig, other) = (fleet(&["systemd = 'ceo'"]), fleet(&["systemd = 'ops'"]));
    let root = rig.path("root").display().to_string();
    let files = || Process::spawn(rig.program("find").args([&root, "-type", "f"])).wait().stdout;
    rig.run(&["unit", "--install", "--root", &root]).success();
    let first = files();
    for change in ["--install", "--uninstall"] {
        assert!(other.run(&["unit", change, "--root", &root]).stderr.contains("is the service of"));
    }

    other.configure("state = '/var/lib/botcanary-work'");
    other.run(&["unit", "--install", "--root", &root]).success();
    let unit = fs::read_to_string(rig.path("root/etc/systemd/system/botcanary-work.service"));
    assert!(unit.unwrap().contains("\nStateDirectory=botcanary-work\n"));
    other.run(&["unit", "--uninstall", "--root", &root]).success();
    assert_eq!(files().lines().count(), first.lines().count());
    rig.run(&["unit", "--uninstall", "--root", &root]).success();
    assert_eq!(files(), "");
}

#[test]
fn a_service_for_pm2_runs_as_its_user() {
    assert!(fleet(&["pm2 = 'ceo'"]).run(&["unit"]).stderr.contains("could not reach the pm2 ceo"));
}

#[test]
fn a_service_finds_the_programs_that_doctor_found() {
    let has_path = |restart| {
        let rig = fleet(&[restart]);
        let mut unit =
            Process::spawn(rig.command(&["unit", "--user"]).env("PATH", "/my/bin:/usr/bin"));
        unit.wait().success().contains("\nEnvironment=\"PATH=/my/bin:/usr/bin\"\n")
    };
    for restart in [
        "pm2 = 'ceo'",
        "command = ['true']",
        "systemd = 'ceo'\nfresh = ['true']",
        "kubernetes = 'bots/deployment/ceo'",
    ] {
        assert!(has_path(restart), "{restart}");
    }
    assert!(!has_path("systemd = 'ceo'"));
}
