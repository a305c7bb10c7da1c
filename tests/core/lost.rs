//! People learn that their mention was lost, once the bot is back.

use crate::story::*;

const STRANGER: UserId = UserId(100_000_000_000_000_009);

/// A zombie that the owner, whom it knows, and a stranger have each mentioned twice.
fn let_down(keys: &str) -> (World, MessageId) {
    let mut world = World::proven(&[("ceo", format!("{keys}\n{UNIT}"))]);
    world.owner_mentions("ceo", GENERAL);
    world.pass("1m");
    world.turns("ceo", Deaf);
    let ceo = Some(world.agents[0].user);
    let asked = [STRANGER, OWNER, OWNER, STRANGER].map(|person| {
        world.pass("20s");
        world.post(person, GENERAL, "a secret question", ceo, None).id
    });
    world.within("1h", |world| world.verdicts() == [Verdict::Helped]);
    (world, asked[2])
}

#[test]
fn a_person_whom_it_has_answered_before_is_told_once_even_if_the_canary_restarts() {
    let (mut world, latest) = let_down("");
    world.kill_canary();
    world.start_canary();
    world.pass("3h");
    let text = "ceo was down, and never answered this, or one earlier message of yours. It is back \
                now, so please ask again.";
    assert_eq!(world.store.lost, [(MessageRef { channel: GENERAL, message: latest }, text.into())]);
}

#[test]
fn nobody_is_told_if_the_bot_catches_up_or_the_file_says_not_to() {
    let (mut catches_up, _) = let_down("");
    catches_up.says(0, GENERAL, "Sorry for the wait. Here it is.");
    for mut world in [catches_up, let_down("reply_to_missed = false").0] {
        world.pass("3h");
        assert_eq!(world.store.lost, []);
    }
}

#[test]
fn an_answer_to_somebody_else_settles_nothing() {
    let (mut world, _) = let_down("");
    let ceo = Some(world.agents[0].user);
    world.post(STRANGER, GENERAL, "anyone?", ceo, None);
    world.pass("3h");
    assert_eq!(world.store.lost.len(), 1);
}
