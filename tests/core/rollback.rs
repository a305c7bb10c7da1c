//! Putting a config back: at a person's word, and as a rung of the ladder.

use crate::configs::configured;
use crate::story::*;
use crate::world::Quality::*;

const BY_ITSELF: &str = "rollback = true";
const HELPED: [(Rung, Verdict); 1] = [(Rung::Rollback, Verdict::Helped)];

impl World {
    fn ask_for_a_rollback(&mut self) -> CureRecord {
        let from = self.config().rollback.expect("none is offered").version;
        match self.ask(Command::Rollback { bot: "ceo".into(), from }) {
            Reply::Cured(cure) => *cure,
            other => panic!("{other:?}"),
        }
    }

    #[track_caller]
    fn leaves_the_config_alone(&mut self) {
        let before = self.files().on_disk;
        self.pass("6h");
        assert_eq!((self.files().on_disk, self.cures()), (before, vec![]));
    }
}

#[test]
fn by_default_a_page_names_the_change_and_only_offers_a_rollback() {
    for condition in [Says(AUTH), Deaf] {
        let mut world = configured(true, "");
        world.edit_config(Wrong(condition));
        world.leaves_the_config_alone();
        let page = world.pages()[0];
        assert!(page.text.contains("bot.json changed (key1)"), "{page:?}");
        assert_eq!(page.advice.as_ref().unwrap().step, Step::Rollback);
    }
}

#[test]
fn a_person_gets_the_last_version_that_was_answered_under_and_a_restart_only_if_it_is_needed() {
    for (rereads, quality, restarts) in [
        (true, Wrong(Says(AUTH)), 0),
        (false, Wrong(Says(AUTH)), 1),
        (false, Invalid, 0),
        (true, Fatal, 1),
    ] {
        let mut world = configured(rereads, "");
        world.edited(Sound);
        world.edited(quality);
        if restarts > 0 {
            world.restart_by_hand();
        }
        world.within("20m", |world| !world.pages().is_empty());
        let cure = world.ask_for_a_rollback();
        assert!(cure.result == Verdict::Helped && cure.detail.unwrap().contains("/state/replaced"));
        world.pass("1h");
        assert_eq!((world.files().on_disk, world.restarts().len()), (1, restarts), "{quality:?}");
        assert!(world.all_healthy() && world.open_pages().count() == 0);
    }
}

#[test]
fn an_agent_that_does_not_take_the_rollback_up_by_itself_is_restarted() {
    let mut world = configured(true, "");
    world.edit_config(Wrong(Says(AUTH)));
    world.within("20m", |world| !world.pages().is_empty());
    world.turns("ceo", Deaf);
    assert_eq!(world.ask_for_a_rollback().result, Verdict::Helped);
    assert_eq!(world.verdicts(), [Verdict::Helped]);
}

#[test]
fn an_edit_since_the_page_is_not_overwritten_unseen() {
    let mut world = configured(true, "");
    world.edit_config(Wrong(Says(AUTH)));
    world.within("20m", |world| !world.pages().is_empty());
    let shown = world.config().rollback.unwrap();
    assert!(!shown.is_newer_than_its_page);
    world.edit_config(Wrong(Says(AUTH)));
    assert_eq!(world.ask_for_a_rollback().result, Verdict::Failed);
    world.pass("2m");
    assert!(world.config().rollback.unwrap().is_newer_than_its_page);
    let reply = world.ask(Command::Rollback { bot: "ceo".into(), from: shown.version });
    assert!(matches!(reply, Reply::Refused(_)) && world.files().on_disk == 2, "{reply:?}");
}

#[test]
fn with_leave_it_is_a_rung_that_is_always_told_and_wakes_nobody() {
    for condition in [Says(AUTH), Deaf] {
        let mut world = configured(true, BY_ITSELF);
        world.edit_config(Wrong(condition));
        world.within("12m", |world| world.cures() == HELPED);
        world.pass("3h");
        assert_eq!((world.alert_kinds(), world.verdicts()), (vec![AlertKind::RolledBack], vec![]));
        assert!(world.alerts[0].text.contains("/state/replaced") && world.all_healthy());
    }
}

#[test]
fn the_rung_brings_back_a_service_that_its_config_has_taken_down() {
    for quality in [Invalid, Fatal] {
        for state in [ProcessState::Crashed, ProcessState::Misconfigured] {
            let mut world = configured(false, BY_ITSELF);
            world.files().ends_as = state;
            world.edited(quality);
            world.restart_by_hand();
            world.within("12m", |world| world.cures() == HELPED);
            world.pass("1m");
            assert_eq!((world.verdicts(), world.open_pages().count()), (vec![Verdict::Helped], 0));
        }
    }
}

#[test]
fn a_version_that_was_answered_under_is_never_undone() {
    for rereads in [true, false] {
        let mut world = configured(rereads, BY_ITSELF);
        world.edited(Sound);
        world.all_turn(Deaf, Cure::Nothing);
        world.leaves_the_config_alone();
    }
}

#[test]
fn an_answer_by_a_process_that_had_not_read_it_does_not_count() {
    let mut world = configured(false, BY_ITSELF);
    world.edited(Wrong(Deaf));
    world.restart_by_hand();
    world.within("20m", |world| world.cures() == HELPED);
}

#[test]
fn an_edit_after_the_failure_is_left_alone_and_so_is_a_broken_one_while_the_bot_answers() {
    let mut world = configured(true, BY_ITSELF);
    world.all_turn(Says(AUTH), Cure::Nothing);
    world.within("1h", |world| !world.pages().is_empty());
    world.edit_config(Sound);
    world.leaves_the_config_alone();

    let mut world = configured(true, BY_ITSELF);
    world.edit_config(Invalid);
    world.leaves_the_config_alone();
}

#[test]
fn an_edit_beside_which_the_provider_runs_out_is_left_alone() {
    let mut world = configured(true, BY_ITSELF);
    world.edit_config(Wrong(Says(QUOTA)));
    world.leaves_the_config_alone();
}

#[test]
fn the_rung_heeds_a_pause_and_observe() {
    let mut world = configured(true, BY_ITSELF);
    world.edit_config(Wrong(Deaf));
    world.within("10m", |world| world.status("ceo").misses == 2);
    world.pause("ceo", "7h");
    world.leaves_the_config_alone();

    let mut world = configured(true, BY_ITSELF);
    world.reload(Settings { mode: Mode::Observe, ..world.settings.clone() });
    world.edit_config(Wrong(Deaf));
    world.leaves_the_config_alone();
    assert!(world.pages()[0].title.contains("would try rolling back"), "{:?}", world.pages());
}

#[test]
fn an_agent_that_keeps_breaking_its_config_is_rolled_back_three_times_a_day() {
    let mut world = configured(true, BY_ITSELF);
    world.every("1h", |world| world.edit_config(Wrong(Says(AUTH))));
    world.pass("10h");
    assert_eq!(world.cures(), [HELPED[0]; 3]);
    assert!(!world.pages().is_empty());
}

#[test]
fn a_rollback_in_vain_is_tried_once_and_outlives_the_canary() {
    let mut world = configured(true, BY_ITSELF);
    world.edit_config(Sound);
    world.all_turn(Deaf, Cure::Nothing);
    world.until_cure("20m");
    world.kill_canary();
    world.pass("10s");
    world.start_canary();
    world.pass("6h");
    assert_eq!(
        (world.cures(), world.files().on_disk),
        (vec![(Rung::Rollback, Verdict::DidNotHelp)], 0)
    );
    assert!(world.alert_kinds().contains(&AlertKind::RolledBack) && !world.pages().is_empty());
}

#[test]
fn a_rollback_restarts_a_bot_whose_misses_all_fell_into_the_grace_of_a_restart() {
    let mut world = configured(true, "");
    world.edit_config(Wrong(Deaf));
    world.command(Command::Restart { bot: "ceo".into() });
    world.within("15m", |world| world.verdicts() == [Verdict::DidNotHelp]);
    world.turns("ceo", Deaf);
    assert_eq!(world.ask_for_a_rollback().result, Verdict::Helped);
    assert_eq!(world.verdicts(), [Verdict::DidNotHelp, Verdict::Helped]);
}
