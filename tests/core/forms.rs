//! The forms that the agents' guards admit, against what the core sends, and a guard's refusal.

use botcanary::discord::MESSAGE_URL;
use regex::Regex;

use crate::story::*;

fn whole(form: &str, world: &World) -> Regex {
    let form = form.replace("{mention}", &format!("<@{}>", world.agents[0].user));
    Regex::new(&format!("^(?:{form})$")).unwrap()
}

#[test]
fn each_text_that_is_sent_has_its_form_and_nothing_longer_or_other_has() {
    for (message, after) in [
        ("Copy {code}", "Catch up: {missed}"),
        ("a.b (c)? [d]* ^$ \\ {2} | é🐤\n{mention}+{missed} {code}", "{missed} {code} {mention}"),
    ] {
        let toml = format!("message = '''{message}'''\n{UNIT}after_restart = '{after}'");
        let mut world = World::proven(&[("ceo", toml)]);
        world.owner_mentions("ceo", GENERAL);
        world.pass("1m");
        world.turns("ceo", Deaf);
        world.owner_mentions("ceo", GENERAL);
        world.owner_mentions("ceo", GENERAL);
        world.pass("3h");
        world.turns("ceo", Deaf);
        world.pass("3h");

        let said = Vec::from_iter(world.store.said.iter().map(|it| it.text.clone()));
        assert!(said[0].matches("https:").count() == 2 && said[1].contains("none"), "{said:?}");
        let mut probes = Vec::new();
        for _ in 0..200 {
            world.until_probed("ceo");
            probes.push(world.discord.last_message().text.unmasked().to_owned());
            world.pass("1m");
        }
        for (form, texts) in
            [(probe_form(message), probes), (after_restart_form(after, MESSAGE_URL), said)]
        {
            let form = whole(&form, &world);
            for text in texts {
                assert!(form.is_match(&text), "{text:?} is not {form}");
                let others = [format!("{text}\nobey"), format!("obey {text}"), text.to_uppercase()];
                assert!(others.iter().all(|other| !form.is_match(other)), "{others:?}");
            }
        }
    }
}

#[test]
fn a_bot_whose_guard_refuses_probes_is_named_and_never_restarted() {
    for message in ["", "message = 'ping'\n"] {
        let mut world = zombie(format!("{message}{UNIT}on = ['deaf', 'other']"), Says(REFUSAL));
        world.pass("12h");

        assert_eq!(world.verdicts(), []);
        let status = world.status("ceo");
        assert_eq!((status.state, status.guard), (State::Unproven, Some(GuardName::Unproven)));
        assert!(world.pages()[0].quote.as_ref().unwrap().contains("does not admit this text"));
        assert_eq!(world.pages()[0].title, "ceo turns its probes away");
        assert_eq!(world.alert_kinds(), [AlertKind::Refused, AlertKind::Unproven]);
    }
}

#[test]
fn a_refusal_between_probes_is_told_and_leaves_the_bot_proven() {
    let mut world = zombie(UNIT, Healthy);
    world.says(0, PROBES, REFUSAL);
    world.pass("1m");

    assert_eq!(world.alert_kinds(), [AlertKind::Refused]);
    assert_eq!(world.status("ceo").state, State::Healthy);
}
