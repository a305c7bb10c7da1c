//! The limits of `docs/config.md`: what is at one is taken, and what is past it is refused by name.

use crate::support::{Output, Rig};

const BOT: &str = "bot = 333333333333333333\n";

#[track_caller]
fn assert_refused(rig: &Rig, place: &str, limit: &str) {
    for command in ["check", "run"] {
        let Output { code, stderr, .. } = rig.run(&[command]);
        assert_eq!(code, Some(1), "{command}: {stderr}");
        assert!(stderr.contains(place) && stderr.contains(limit), "{stderr}");
        assert!(stderr.len() < 2_000, "it repeats what was too long: {stderr}");
    }
    assert_eq!(rig.discord.requests("*").len(), 0);
}

/// `toml` makes a probe file of some size.
#[track_caller]
fn assert_limit(most: usize, limit: &str, toml: impl Fn(usize) -> String) {
    let rig = Rig::new();
    rig.write("probes/ceo.toml", toml(most));
    rig.run(&["check"]).success();
    rig.write("probes/ceo.toml", toml(most + 1));
    assert_refused(&rig, "probes/ceo.toml", limit);
}

#[test]
fn a_file_may_have_256_kib() {
    assert_limit(256 << 10, "limit of 256K", |size| BOT.to_owned() + &"#".repeat(size - BOT.len()));
}

#[test]
fn a_file_of_a_terabyte_is_not_read_to_its_end() {
    let rig = Rig::new();
    std::fs::File::create(rig.path("probes/ceo.toml")).unwrap().set_len(1 << 40).unwrap();
    assert_refused(&rig, "probes/ceo.toml", "limit of 256K");
}

#[test]
fn more_than_ten_thousand_bots_are_refused_before_any_is_read() {
    let rig = Rig::new();
    let unreadable = rig.write("unreadable", "bot =");
    for number in 0..=10_000 {
        std::fs::hard_link(&unreadable, rig.path(&format!("probes/bot{number}.toml"))).unwrap();
    }
    assert_refused(&rig, "probes", "limit of 10000 bots");
}

#[test]
fn a_message_may_have_1900_characters() {
    for key in ["message", "restart.command = ['true']\nrestart.after_restart"] {
        let toml = |size| format!("{BOT}{key} = '{}'", "é".repeat(size));
        assert_limit(1_900, "the limit is 1900", toml);
    }
}

#[test]
fn a_pattern_may_have_a_thousand_characters_and_a_list_five_thousand() {
    let pattern = |size| format!("'{}'", "é".repeat(size));
    assert_limit(1_000, "limit of 1000 char", |size| format!("{BOT}expect = {}", pattern(size)));
    let five = vec![pattern(999); 5].join(", ");
    let list = |size| format!("{BOT}notices = [{five}, {}]", pattern(size - 5 * 999));
    assert_limit(5_000, "limit of 5000 char", list);
}

#[test]
fn a_short_pattern_that_would_compile_to_gigabytes_is_refused() {
    let rig = Rig::new();
    let huge = r"'((\w{99}){99}){99}'";
    for line in [format!("expect = {huge}"), format!("notices = [{huge}]")] {
        rig.write("probes/ceo.toml", format!("{BOT}{line}"));
        assert_refused(&rig, "probes/ceo.toml", "limit of 1M");
    }
}

#[test]
fn a_reload_past_a_limit_is_refused_and_the_old_settings_stay() {
    let rig = Rig::new();
    rig.add_bot("ceo", "");
    let _daemon = rig.start();
    rig.amend("probes/ceo.toml", &format!("message = '{}'", "a".repeat(1_901)));
    let Output { code, stderr, .. } = rig.run(&["reload"]);
    assert!(code == Some(1) && stderr.contains("1900"), "{stderr}");
    rig.wait_for_state("ceo", "healthy");
}
