//! A real ntfy server takes `notify.webhook` as it is.

use std::net::TcpListener;

use fake_discord::Behaviour;
use serde_json::Value;

use crate::support::{Process, Rig, get, installed, wait_for};

#[test]
fn a_page_reads_as_text_on_a_server_of_ones_own() {
    let rig = Rig::new();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let mut serve = rig.program(installed("ntfy/bin/ntfy"));
    serve.args(["serve", "--listen-http", &address, "--config"]).arg(rig.write("ntfy.yml", "{}"));
    // The polls of this test must not use up the requests that the canary needs.
    serve.args(["--visitor-request-limit-burst", "100000"]);
    let _ntfy = Process::spawn(&mut serve);
    wait_for("ntfy to listen", || get(&address, "/v1/health"));

    rig.configure(&format!("notify.webhook = 'http://{address}/fleet'"));
    let qa = rig.add_bot("qa", "");
    qa.queue([Behaviour::Healthy]).set(Behaviour::Says("Authentication failed {{.at}} é".into()));
    let _daemon = rig.start();

    let page: Value = wait_for("the page", || {
        serde_json::from_str(get(&address, "/fleet/json?poll=1")?.1.lines().next()?).ok()
    });
    assert!(page["title"].as_str().unwrap().starts_with("qa "), "{page}");
    assert!(
        page["message"].as_str().unwrap().starts_with("“Authentication failed {{.at}} é”\n"),
        "{page}"
    );
    assert_eq!(page["priority"], 4);

    qa.set(Behaviour::Healthy);
    let all_clear: Value = wait_for("the all-clear", || {
        serde_json::from_str(get(&address, "/fleet/json?poll=1")?.1.lines().nth(1)?).ok()
    });
    assert!(all_clear["title"].as_str().unwrap().starts_with("Over: qa "), "{all_clear}");
    assert_eq!(all_clear["priority"], 2);
}
