//! A config that changes, one that would be refused, and a service that exits as it starts.

use crate::story::*;
use crate::world::Quality::{self, *};

/// A proven bot whose config is watched, with `keys` in its [restart].
pub fn configured(rereads: bool, keys: &str) -> World {
    let file = format!("{UNIT}{keys}");
    let mut world = World::new(settings("", &[("ceo", file)]), 1).with_config(rereads);
    world.start_canary();
    world.pass("2m");
    assert!(world.config().is_answered);
    world
}

impl World {
    pub fn config(&self) -> ConfigStatus {
        self.status("ceo").config.unwrap()
    }

    fn probes_for_changes(&self) -> usize {
        self.probes("ceo").iter().filter(|it| it.purpose == Purpose::Change).count()
    }

    pub fn edited(&mut self, quality: Quality) {
        self.edit_config(quality);
        self.pass("2m");
    }

    pub fn restart_by_hand(&mut self) {
        self.restart_unit(0, false);
    }
}

#[test]
fn each_change_is_probed_at_once_and_is_in_the_history_and_wakes_nobody() {
    let mut world = configured(true, "");
    for changes in 1..=3 {
        world.edited(Sound);
        assert_eq!((world.probes_for_changes(), world.store.changes.len()), (changes, changes));
        assert!(world.config().is_answered);
    }
    assert_eq!(Change::clause(&world.config().changes), "bot.json changed (key3)");
    assert_eq!(world.alert_kinds(), []);
}

#[test]
fn a_version_is_answered_under_even_if_each_look_is_slower_than_the_probes() {
    let file = format!("every = '20s'\ntimeout = '15s'\nslow = '14s'\nretry = '5s'\n{UNIT}");
    let mut world = World::new(settings("", &[("ceo", file)]), 1).with_config(true);
    world.units[0].looks_lag = time("25s");
    world.start_canary();
    world.pass("5m");
    assert!(world.config().is_answered);
}

#[test]
fn a_file_that_changes_all_day_leaves_the_probes_that_a_rescue_needs() {
    let mut world = configured(true, "");
    world.every("50s", |world| world.edit_config(Sound));
    world.pass("20h");
    assert_eq!((world.probes_for_changes(), world.store.changes.len()), (20, 100));
    world.turns("ceo", Deaf);
    world.until_restart("40m");
}

#[test]
fn a_change_while_the_canary_was_down_is_noticed() {
    let mut world = configured(true, "");
    world.kill_canary();
    world.edited(Invalid);
    world.start_canary();
    world.pass("1m");
    assert_eq!((world.store.changes.len(), world.page_kinds()), (1, vec![AlertKind::Config]));
}

#[test]
fn a_refused_config_pages_once_while_the_bot_answers_and_that_ends_when_it_is_mended() {
    let mut world = configured(true, "");
    world.edited(Invalid);
    assert!(world.pages()[0].text.contains("bot.json: key1 is unknown"), "{:?}", world.pages());
    world.pass("5h");
    assert_eq!((world.page_kinds(), world.state("ceo")), (vec![AlertKind::Config], State::Healthy));
    assert!(!world.config().is_answered, "the process has not loaded it");
    world.edited(Sound);
    assert_eq!(world.open_pages().count(), 0);
}

#[test]
fn a_file_that_is_seen_half_written_wakes_nobody() {
    let mut world = configured(true, "");
    world.edit_config(Invalid);
    world.within("2m", |world| world.config().refusal.is_some());
    world.pass("5s");
    world.edited(Sound);
    assert_eq!(world.page_kinds(), []);
}

#[test]
fn no_zombie_is_restarted_into_a_refused_config_until_that_is_mended() {
    let mut world = configured(true, "");
    world.edited(Invalid);
    world.turns("ceo", Deaf);
    world.until_held("ceo", GuardName::Config, "1h");
    world.kill_canary();
    world.start_canary();
    world.pass("5h");
    assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::Config; 2]));
    world.edit_config(Sound);
    world.within("8m", |world| world.verdicts() == [Verdict::Helped]);
}

#[test]
fn no_recycle_goes_into_a_refused_config() {
    let mut world = configured(true, "max_uptime = '2h'");
    world.edited(Invalid);
    world.pass("12h");
    assert_eq!(world.verdicts(), []);
    world.edit_config(Sound);
    world.until_restart("5m");
}

#[test]
fn a_cure_inside_the_process_needs_no_sound_config() {
    let settings = offering(settings("", &[("ceo", UNIT)]), &[Rung::Reconnect]);
    let mut world = World::new(settings, 1).with_config(true);
    world.start_canary();
    world.pass("2m");
    world.edited(Invalid);
    world.needs("ceo", Deaf, Rung::Reconnect);
    world.within("1h", |world| world.cures() == [(Rung::Reconnect, Verdict::Helped)]);
}

#[test]
fn a_restart_waits_for_a_file_that_is_being_written_but_not_for_ever() {
    let mut world = configured(true, "");
    world.turns("ceo", Deaf);
    world.within("1h", |world| world.status("ceo").misses == 2);
    let timeout = world.settings.bots[0].timeout;
    world.run(world.settings.bots[0].retry + timeout - time("5s"));
    world.files().is_being_written = true;
    world.until_held("ceo", GuardName::Config, "1m");
    world.until_restart("10m");
}

#[test]
fn a_start_that_answers_shows_a_validator_to_be_too_strict() {
    let mut world = configured(false, "");
    world.edited(Frowned);
    world.restart_by_hand();
    world.pass("5m");
    assert_eq!((world.page_kinds(), world.open_pages().count()), (vec![AlertKind::Config], 0));
    world.turns("ceo", Deaf);
    world.until_restart("40m");
}

#[test]
fn a_config_that_it_was_found_running_with_wakes_nobody() {
    let mut world = World::new(settings("", &[("ceo", UNIT)]), 1).with_config(true);
    world.files().versions = vec![Frowned];
    world.start_canary();
    world.pass("1h");
    assert_eq!((world.page_kinds(), world.config().refusal), (vec![], None));
}

#[test]
fn an_answer_says_nothing_of_a_version_that_the_agent_has_yet_to_load() {
    let mut world = configured(false, "");
    world.files().tells_if_pending = true;
    world.edited(Sound);
    world.pass("2h");
    assert!(!world.config().is_answered);
    world.restart_by_hand();
    world.pass("5m");
    assert!(world.config().is_answered);
}

#[test]
fn a_restart_of_ours_that_ends_in_an_exit_pages_at_once_with_the_status_and_the_line() {
    for state in [ProcessState::Crashed, ProcessState::Misconfigured, ProcessState::StartLimit] {
        let mut world = configured(false, "");
        world.files().ends_as = state;
        world.edited(Fatal);
        world.turns("ceo", Deaf);
        world.until_restart("1h");
        world.within("20s", |world| !world.pages().is_empty());
        let page = world.pages()[0].clone();
        assert_eq!(page.title, "ceo is down: it exits as it starts (exit 78)");
        assert_eq!(page.quote.as_deref(), Some("Error: no such port"));
        assert!(page.text.contains("bot.json changed (key1)"), "{page:?}");
        assert_eq!(world.verdicts(), [Verdict::DidNotHelp]);

        let found = world.incident().diagnosis.clone().unwrap();
        assert_eq!((found.problem, found.quote), (Problem::ExitsAtStart, page.quote.clone()));

        world.pass("3m");
        world.edit_config(Sound);
        world.within("8m", |world| world.all_healthy());
        assert_eq!((world.page_kinds(), world.open_pages().count()), (vec![page.kind], 0));
    }
}

#[test]
fn so_does_a_start_by_someone_else_and_a_crash_after_an_answer_does_not() {
    let mut world = configured(false, "");
    world.restart_by_hand();
    world.within("5m", |world| world.store.starts.len() == 1 && world.all_healthy());
    world.stop_unit(0, ProcessState::Crashed);
    world.is_rescued_within("40m");

    world.edited(Fatal);
    world.restart_by_hand();
    world.within("70s", |world| world.page_kinds() == [AlertKind::Exits]);
}
