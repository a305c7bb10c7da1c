use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::{batch, buttons, card_of, fleet, texts};
use crate::chat::button::Whom;
use crate::chat::commands::{incidents, new_conversation, status, why};
use crate::chat::discord::access;
use crate::chat::ledger::Ledger;
use crate::chat::outgoing::{Outgoing, size};
use crate::chat::samples::{
    ATLAS, NOW, SERVER, agent, alert, bot, cure, ended, incident, message, post_mortem, restart,
};
use crate::chat::{alert, board, card, text};
use crate::core::*;
use crate::view::{Incident, Incidents};

/// Each is the widest text once escaped, or would be markup, a link or a mention if it were not.
const PIECES: &[&str] = &[
    "_",
    "*",
    "𝔞",
    "\\",
    "```",
    "\n",
    "\n> ",
    "\n# ",
    "<@50>",
    "<@&60>",
    "@everyone",
    "\u{202e}",
    "[here](https://out.example)",
    "https://out.example",
    "||",
    "`",
    "`key`",
];

fn outside_text() -> impl Strategy<Value = String> {
    let mixed = prop::collection::vec(select(PIECES), 1..300).prop_map(|pieces| pieces.concat());
    prop_oneof![mixed, select(&PIECES[..4]).prop_map(|widest| widest.repeat(5_000))]
}

/// As long as a name may be.
fn long_name(number: usize, letter: &str) -> String {
    format!("{number:04}{}", letter.repeat(60))
}

fn loud_bot(name: &str, state: State, words: &str) -> BotStatus {
    BotStatus {
        service: Some(words.into()),
        schedule: words.to_owned(),
        origin: Origin::Rescheduled,
        held_until: Some(*NOW),
        other_starts_24h: u32::MAX,
        uptime_ms: Some(u64::MAX),
        agent: Some(agent(words)),
        ..bot(name, state, words)
    }
}

/// Returns its description.
#[track_caller]
fn fits(draft: &Outgoing) -> String {
    super::telegram::assert_fits(draft);
    let [content, title, body, footer] = texts(draft);
    assert!(size(&content) <= 2_000 && size(&title) <= 256 && size(&body) <= 4_096);
    assert!(size(&footer) <= 2_048 && size(&title) + size(&body) + size(&footer) <= 6_000);
    let ids = buttons(draft, "custom_id");
    assert!(ids.len() <= 5 && ids.iter().all(|id| id.len() <= 100), "{ids:?}");
    for text in [&content, &title, &body] {
        assert!(["<@50", "<@&60", "@everyone", "\u{202e}"].iter().all(|it| !text.contains(it)));
        let parts: Vec<_> = text.split("```").collect();
        assert!(parts.len() % 2 == 1, "a block is left open in {text}");
        for markdown in parts.iter().step_by(2) {
            assert!(!markdown.contains("https://out") && !markdown.contains("\n# "), "{markdown}");
        }
    }
    body
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_pages_of_status_hold_each_of_a_thousand_bots_once(
        words in outside_text(),
        letter in select(&["_", "𝔞"][..]),
        states in prop::collection::vec(select(State::ALL), 1_000),
    ) {
        let words = words::excerpt(&words, 200);
        let bots = states.iter().enumerate().map(|(n, state)| loud_bot(&long_name(n, letter), *state, &words));
        let mut fleet = fleet(bots.collect());
        fleet.condition.blind = Some((*NOW, words.clone()));
        fleet.condition.observing = Some(words);
        let mut seen = Vec::new();
        for page in 1.. {
            let draft = status::all(&fleet, Some(&Whom::word(&"*".repeat(40))), page);
            let body = fits(&draft);
            seen.extend(body.lines().filter_map(|line| line.split_once(" **")?.1.get(..4)?.parse::<usize>().ok()));
            if !buttons(&draft, "label").contains(&"Next".to_owned()) {
                break;
            }
        }
        seen.sort_unstable();
        prop_assert_eq!(seen, Vec::from_iter(0..1_000));
        prop_assert!(fits(&board::board(&fleet, None)).contains(" zombie: "));
        fits(&status::one(&fleet.bots[0]));
    }

    #[test]
    fn cards_and_incidents_fit_and_lose_no_line(words in outside_text(), letter in select(&["_", "𝔞"][..])) {
        let loud = |number: usize| IncidentRecord {
            cause: Cause::ALL[number % Cause::ALL.len()],
            quote: Some(words.clone()),
            reason: words.clone(),
            restarts: vec![RestartId(1)],
            missed_mentions: (0..50).map(message).collect(),
            cures: vec![CureRecord { detail: Some(words.clone()), ..cure(Cure::Drain, Verdict::Unverified) }; 9],
            post_mortem: Some(post_mortem(&words).into()),
            ..incident(u64::MAX - number as u64, &long_name(number, letter))
        };
        let failed = RestartRecord { detail: Some(words.clone()), ..restart(Verdict::Failed) };
        let bots = [loud_bot(&long_name(0, letter), State::Zombie, &words)];
        for record in [loud(0), ended(loud(0))] {
            let body = fits(&card_of(&record, std::slice::from_ref(&failed), &bots));
            prop_assert!(body.contains("50 mentions missed") && body.contains("failed"), "{}", body);
            prop_assert!(body.contains(&crate::chat::text::evidence(&record)) && body.contains("draining"), "{}", body);
        }

        let mut ledger = Ledger::default();
        (0..1_000).for_each(|n| ledger.incident(IncidentRecord { service: "one".into(), cause: Cause::Deaf, ..loud(n) }));
        let [gateway] = Vec::from_iter(ledger.cards.values())[..] else { panic!("not one card") };
        prop_assert!(fits(&card::card(gateway, &bots, &ATLAS)).contains("**You:**"));

        let mut ledger = Ledger::default();
        (0..1_000).for_each(|number| ledger.incident(loud(number)));
        let body = fits(&card::fold(ledger.fold.as_ref().unwrap()));
        prop_assert_eq!(body.matches('🔴').count(), Cause::ALL.len());

        let actions = vec![OperatorAction { at: *NOW, by: words.clone(), bot: None, what: words.clone() }; 9];
        let restarts = vec![restart(Verdict::Verifying); 20];
        let entry = |n| Incident { record: loud(n), down: DAY, restarts: restarts.clone(), actions: actions.clone() };
        let page = Incidents { incidents: (0..incidents::PER_PAGE as usize).map(entry).collect(), total: 1_000 };
        let body = fits(&incidents::list(&page, Some((std::slice::from_ref(&bots[0].name), &Whom::bot(&bots[0].name))), 2));
        prop_assert_eq!(body.matches('🔴').count(), page.incidents.len());
    }

    #[test]
    fn alerts_and_why_fit(words in outside_text(), kind in select(AlertKind::ALL), step in select(Step::ALL), state in select(State::ALL)) {
        let bot = loud_bot(&long_name(0, "_"), state, &words);
        let loud = Alert {
            title: words.clone(),
            text: words.clone(),
            quote: Some(words.clone()),
            channel: Some(ChannelId(u64::MAX >> 1)),
            incident: Some(IncidentId(u64::MAX)),
            links: (0..50).map(message).collect(),
            doing: words.clone(),
            advice: Some(step.told(&words)),
            page: Some((u64::MAX, Standing::Snoozed { by: words.clone(), until: *NOW })),
            ..alert(kind, Level::Page)
        };
        let recipe = "Do this. ".repeat(120);
        let operators = Vec::from_iter(u64::MAX - 500..u64::MAX);
        let audience = access::audience(&operators, None, &[], &SERVER);
        for alerts in [1, 200] {
            let page = alert::message(&batch(vec![loud.clone(); alerts]), Some(&bot), Some(&recipe), &ATLAS);
            let body = fits(&page.ping(&audience));
            prop_assert!(body.contains("<#") && body.contains("**You:**"), "{}", body);
        }

        let at = crate::view::LogsMoment { until: *NOW, incident: None };
        let log = crate::supervisor::Log { lines: vec![words::excerpt(&words, 400); 100], is_latest: false };
        prop_assert!(fits(&crate::chat::commands::logs::shown(&bot.name, &at, &log, 0)).ends_with("```"));

        let stuck = batch(vec![Alert { kind: AlertKind::Conversation, ..loud }]);
        fits(&alert::message(&stuck, Some(&bot), Some(&recipe), &ATLAS));
        fits(&new_conversation::question(&vec![(bot.name.clone(), ChannelId(u64::MAX >> 1)); 1_000]));

        let answer = |&guard| GuardAnswer { guard, objects: true, reason: words.clone(), until: Some(*NOW) };
        let (guards, facts) = (GuardName::ALL.iter().map(answer).collect(), vec![words.clone(); 30]);
        let case = Why { status: bot, advice: None, probes: Vec::new(), inside: facts.clone(), facts, guards, next: words.clone(), next_at: None };
        prop_assert!(fits(&why::case(&case, Some(&recipe), &ATLAS)).contains("**paused**"));
    }

    #[test]
    fn escaping_at_most_doubles_a_text(words in outside_text(), most in 1..200_usize) {
        prop_assert!(size(&text::plain(&words, most)) <= 2 * most);
    }
}
