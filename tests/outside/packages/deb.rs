//! The life of the .deb: installed, upgraded, removed.

use std::fs;

use fake_discord::Behaviour;
use serde_json::Value;

use super::DEMO_ENDS;
use crate::support::Transplant;
use crate::systemd::guest::{rig, sh, wait_for_alert, wait_until_proven};

#[test]
#[ignore = "runs in the guest"]
fn it_is_upgraded_over_each_releases_store_and_leaves_the_data_when_it_goes() {
    sh("grep -q '^tokio ' /usr/share/doc/botcanary/THIRD-PARTY-LICENCES");
    assert!(sh("botcanary demo").contains(DEMO_ENDS));
    assert!(sh("man botcanary-why").contains("--json"));
    sh("cd /usr/share; grep -q new-conversation bash-completion/completions/botcanary \
        zsh/vendor-completions/_botcanary fish/vendor_completions.d/botcanary.fish");
    ["0.1.0", "0.2.0"].into_iter().for_each(upgrade_from);
}

fn upgrade_from(version: &str) {
    sh("rm -rf /earlier /var/lib/botcanary/*");
    let (rig, facts) = (rig(), fs::read_to_string(format!("/job/stores/{version}.json")).unwrap());
    rig.configure("probes = 'probes'\nstate = '/var/lib/botcanary'");
    let [ceo, ops, dev] = ["ceo", "ops", "dev"].map(|name| rig.add_bot(name, ""));
    let (it, files) = (&rig.discord, rig.path(""));
    let ids = vec![it.guild.0, it.owner.0, it.probes.0, it.alerts.0, ceo.id.0, ops.id.0, dev.id.0];
    Transplant::new(&facts, ids)
        .store(&rig.write("old.db", fs::read(format!("/job/stores/{version}.db")).unwrap()));
    sh(&format!(
        "cd {files:?}; mkdir /etc/botcanary; cp -r config/* probes /etc/botcanary
         echo {} >/etc/botcanary/discord-token",
        it.token()
    ));
    let lines = |script: &str| sh(&format!("{script} | grep -v '^#'"));
    assert_eq!(lines("cat /usr/lib/systemd/system/botcanary.service"), lines("botcanary unit"));

    // The earlier package's program only holds the service's place.
    sh(&format!(
        "dpkg-deb --raw-extract /job/package.deb /earlier; cd /earlier
         sed -i 's/^Version: .*/Version: {version}/' DEBIAN/control
         printf '#!/bin/sh\\nexec sleep infinity' >usr/bin/botcanary
         sed -i '/^Type=\\|^WatchdogSec=/d' usr/lib/systemd/system/botcanary.service
         dpkg-deb --build -Znone . /earlier.deb; dpkg --install /earlier.deb
         systemctl enable --now botcanary
         install -o botcanary {files:?}/old.db /var/lib/botcanary/botcanary.db
         dpkg --install /job/package.deb"
    ));
    wait_until_proven(&rig, &ceo);
    let (then, now) = (facts.parse::<Value>().unwrap(), sh("botcanary history ceo --json"));
    let outcomes = |it: &Value| -> Vec<_> {
        it.as_array().unwrap().iter().map(|probe| probe["outcome"].clone()).collect()
    };
    assert!(outcomes(&now.parse().unwrap()).starts_with(&outcomes(&then["history"])));
    let status = sh("botcanary status --json");
    assert!(status.contains("\"paused\"") && status.contains("every 15 min"), "{status}");
    ceo.set(Behaviour::Deaf);
    wait_for_alert(&rig, "1 restart");
    crate::systemd::guest::eventually("its rescue", || {
        let incidents = sh("botcanary incidents --json");
        incidents.contains("\"rescued\"").then_some(()).ok_or(incidents)
    });

    sh("dpkg --purge botcanary; test -s /var/lib/botcanary/botcanary.db");
    assert_eq!(sh("systemctl show --value -p MainPID botcanary"), "0");
    sh(
        "systemctl disable botcanary || true; rm -r /etc/botcanary; dpkg --install /job/package.deb",
    );
}
