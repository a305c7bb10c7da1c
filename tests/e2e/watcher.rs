//! Who watches the watcher: `notify.webhook`, `notify.heartbeat` and the HTTP endpoints.

use std::time::Duration;

use fake_discord::{Behaviour, HttpFault};

use crate::faults::proven;
use crate::support::{CALM, Rig, wait_until};

#[test]
fn a_page_is_sent_to_the_webhook_until_it_is_taken_and_a_rescue_is_not() {
    let rig = Rig::new();
    rig.notify_by_webhook();
    rig.configure("discord.ready_timeout = '1s'");
    let ceo = rig.add_bot("ceo", "");
    let _daemon = rig.start();
    rig.wait_for_state("ceo", "healthy");
    ceo.set(Behaviour::Deaf);
    rig.wait_for_incident("ceo", "rescued");

    rig.discord.fail("POST /hooks/notify", HttpFault::Html(502), 1);
    rig.discord.fail("POST /hooks/notify", HttpFault::RateLimited(Duration::from_millis(200)), 1);
    ceo.set(Behaviour::Says("Provider authentication failed".into()));
    let page = rig.wait_for_notification("cause");
    for field in ["title", "text", "content"] {
        assert!(page[field].as_str().unwrap().contains("ceo"), "{page}");
    }
    let mut statuses: Vec<_> =
        rig.discord.hook_calls("notify").iter().map(|it| it.status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses[1..], [429, 502]);
}

/// The kinds of all that the webhook has taken.
fn kinds(rig: &Rig) -> Vec<String> {
    let taken = rig.discord.hook_calls("notify").into_iter().filter(|call| call.status < 300);
    taken.map(|call| call.json()["kind"].as_str().unwrap().to_owned()).collect()
}

fn logged_out() -> Behaviour {
    Behaviour::Says("Provider authentication failed".into())
}

#[test]
fn the_webhook_hears_the_end_of_a_page_though_the_canary_restarts_before_and_after_it() {
    let (rig, ceo, mut daemon) = proven();
    ceo.set(logged_out());
    let page = rig.wait_for_notification("cause");
    daemon.stop().success();

    rig.discord.fail("POST /hooks/notify", HttpFault::Html(502), usize::MAX);
    ceo.set(Behaviour::Healthy);
    let mut daemon = rig.start();
    daemon.wait_for_log("notify.webhook failed");
    daemon.stop().success();

    rig.discord.mend();
    let _daemon = rig.start();
    let end = rig.wait_for_notification("over");
    assert_eq!(end["title"], format!("Over: {}", page["title"].as_str().unwrap()));
    assert_eq!((&end["page"], &end["bots"]), (&page["page"], &page["bots"]));
    assert_eq!((&end["level"], &end["was"]), (&"notice".into(), &"cause".into()));
    assert_eq!(kinds(&rig), ["cause", "over"]);
}

#[test]
fn the_webhook_hears_the_end_of_an_outage_that_a_restart_of_the_canary_spans() {
    let rig = Rig::new();
    rig.notify_by_webhook();
    rig.configure("discord.ready_timeout = '1s'");
    rig.add_bot("ceo", CALM);
    let mut daemon = rig.start();
    rig.wait_for_state("ceo", "healthy");
    rig.discord.begin_outage();
    rig.wait_for_notification("blind");
    daemon.stop().success();

    rig.discord.mend();
    let mut daemon = rig.start();
    rig.wait_for_notification("sighted");
    rig.wait_for_state("ceo", "healthy");
    daemon.stop().success();
    assert_eq!(kinds(&rig), ["blind", "sighted"]);
}

#[test]
fn the_webhook_hears_no_end_of_a_page_that_it_refused() {
    let (rig, ceo, mut daemon) = proven();
    rig.discord.fail("POST /hooks/notify", HttpFault::Html(400), 1);
    ceo.set(logged_out());
    daemon.wait_for_log("notify.webhook lost an alert");
    ceo.set(Behaviour::Healthy);
    rig.wait_for_incident("ceo", "recovered");
    daemon.stop().success();
    assert_eq!(kinds(&rig), [""; 0]);
}

#[test]
fn in_an_outage_the_heartbeat_and_health_stop_but_the_canary_is_live() {
    let rig = Rig::new();
    let pulse = rig.discord.hook_url("pulse");
    rig.configure(&format!("notify = {{ heartbeat = {pulse:?}, heartbeat_every = '100ms' }}"));
    rig.notify_by_webhook();
    rig.configure("discord.ready_timeout = '1s'");
    rig.add_bot("ceo", "");
    let (_daemon, get) = rig.start_with_metrics();
    let beats = || rig.discord.hook_calls("pulse").len();
    wait_until("a few beats", || beats() >= 3);
    assert_eq!(get("/health"), (200, "ok\n".to_owned()));

    rig.discord.begin_outage();
    wait_until("bad health", || get("/health").0 == 503);
    let before = beats();
    rig.wait_for_notification("blind");
    assert!(beats() <= before + 1, "only a beat that was on its way may still arrive");
    assert_eq!(get("/live").0, 200);
    assert!(get("/metrics").1.contains("\nbotcanary_healthy 0\n"));

    rig.discord.mend();
    wait_until("new beats", || beats() >= before + 3);
    assert_eq!(get("/health").0, 200);
}

#[test]
fn the_metrics_count_what_the_store_holds() {
    let rig = Rig::new();
    let ceo = rig.add_bot("ceo", CALM);
    ceo.set_delay(Duration::from_millis(300));
    let (_daemon, get) = rig.start_with_metrics();
    rig.wait_for_state("ceo", "healthy");
    let (_, metrics) = get("/metrics");
    let value = |metrics: &str, series: &str| {
        let line = metrics.lines().find(|line| line.starts_with(&format!("botcanary_{series}")));
        line.and_then(|line| line.rsplit(' ').next()?.parse::<f64>().ok())
    };
    let latency = rig.status("ceo")["latency_ms"].as_f64().map(|millis| millis / 1_000.0);
    assert_eq!(value(&metrics, r#"probe_latency_seconds_sum{bot="ceo"}"#), latency, "{metrics}");
    for (top, count) in [("0.25", 0.0), ("90", 1.0), ("+Inf", 1.0)] {
        let bucket = format!(r#"probe_latency_seconds_bucket{{bot="ceo",le="{top}"}}"#);
        assert_eq!(value(&metrics, &bucket), Some(count), "{metrics}");
    }

    rig.run(&["restart", "ceo"]).success();
    let (_, metrics) = get("/metrics");
    assert_eq!(value(&metrics, r#"probes_total{bot="ceo",outcome="answered"}"#), Some(2.0));
    assert_eq!(value(&metrics, r#"probes_total{bot="ceo",outcome="deaf"}"#), Some(0.0));
    assert_eq!(value(&metrics, r#"bot_state{bot="ceo",state="healthy"}"#), Some(1.0));
    assert!(metrics.contains(r#"trigger="person",result="helped"} 1"#), "{metrics}");
}
