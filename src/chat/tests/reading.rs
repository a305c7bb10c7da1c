use insta::assert_snapshot;

use super::{batch, buttons, card_of, fleet, texts};
use crate::chat::commands::{self, incidents, new_conversation, status};
use crate::chat::ledger::Ledger;
use crate::chat::outbox::Batch;
use crate::chat::outgoing::Outgoing;
use crate::chat::samples::{
    ATLAS, NOW, agent, alert, bot, cure, ended, incident, message, post_mortem, restart,
};
use crate::chat::{alert, board, card, week};
use crate::core::*;
use crate::store::Counts;
use crate::view::{BotPeriod, Incident, Incidents, Period, Totals};

fn read(drafts: impl IntoIterator<Item = Outgoing>) -> String {
    let one = |draft| {
        let labels = buttons(&draft, "label").iter().map(|label| format!("[{label}]")).collect();
        let parts = texts(&draft).into_iter().chain([labels]).filter(|part| !part.is_empty());
        parts.collect::<Vec<_>>().join("\n").replace("1844674407370955", "")
    };
    drafts.into_iter().map(one).collect::<Vec<_>>().join("\n\n=====\n\n")
}

pub(super) fn twelve() -> Vec<BotStatus> {
    let fine = ["ceo", "ops", "docs", "art", "hr", "law", "pr", "seo", "web"];
    let mut bots = Vec::from(fine.map(|name| bot(name, State::Healthy, "answered in 4.2 s")));
    let dev = bot("dev", State::Busy, "working for 24 min");
    bots.push(BotStatus { agent: Some(agent("Bash")), ..dev });
    bots.push(bot("qa", State::Erroring, "its login is not accepted"));
    let paused = bot("sales", State::Paused, "paused by ana (50)");
    bots.push(BotStatus { paused_until: Some(*NOW + HOUR), origin: Origin::Added, ..paused });
    bots
}

pub(super) fn a_week() -> Period {
    let totals = Totals {
        incidents: 3,
        rescued: 2,
        cured: 1,
        down: 41 * MINUTE,
        restarts: 3,
        failed_restarts: 0,
        recycles: 9,
    };
    let counts = Counts { answered: 320, missed: 16, ..Counts::default() };
    let cost = ProbeCost { tokens: 8_000, cached: 0, is_measured: false }.times(48.0);
    let bots = vec![BotPeriod { name: "ceo".into(), totals, counts, p95_ms: Some(21_000), cost }];
    Period { during: *NOW - 7 * DAY..*NOW, totals, probes_today: 190, counts, bots }
}

#[test]
fn a_card_from_confirmation_to_recovery() {
    let bots = [bot("ceo", State::Zombie, ""), bot("ops", State::Healthy, "")];
    let held =
        IncidentRecord { missed_mentions: vec![message(1), message(2)], ..incident(1, "ceo") };
    let reason = "Waiting for an answer".to_owned();
    let verifying = IncidentRecord { phase: Phase::Verifying, guard: None, reason, ..held.clone() };
    let stages = [
        (held.clone(), None),
        (verifying, Some(restart(Verdict::Verifying))),
        (held.clone(), Some(restart(Verdict::DidNotHelp))),
        (ended(held), Some(restart(Verdict::Helped))),
    ];
    assert_snapshot!(read(stages.map(|(it, by)| card_of(&it, by.as_slice(), &bots))));
}

#[test]
fn a_card_up_the_ladder() {
    let bots = [BotStatus { agent: Some(agent("Bash")), ..bot("ceo", State::Zombie, "") }];
    let cause = "Its context was 97% full after 21 h. This is the third time near that age.";
    let stage = |phase, reason: &str, cures: &[CureRecord]| IncidentRecord {
        phase,
        guard: None,
        reason: reason.to_owned(),
        cures: cures.to_vec(),
        post_mortem: Some(post_mortem(cause).into()),
        ..incident(1, "ceo")
    };
    let in_vain = cure(Cure::Reconnect, Verdict::DidNotHelp);
    let failed = CureRecord { detail: Some("exit 1".into()), ..cure(Cure::First, Verdict::Failed) };
    let trying = [cure(Cure::Reconnect, Verdict::Verifying)];
    let watching = stage(Phase::Watching, &in_vain.sentence(), std::slice::from_ref(&in_vain));
    let rescued = ended(stage(Phase::Held, "", &[in_vain, failed]));
    let restarts = [restart(Verdict::Helped)];
    let entry = Incident {
        record: rescued.clone(),
        down: 21 * MINUTE,
        restarts: restarts.to_vec(),
        actions: Vec::new(),
    };
    assert_snapshot!(read([
        card_of(&stage(Phase::Curing, "Tried reconnecting its account.", &trying), &[], &bots),
        card_of(&IncidentRecord { until: None, ..watching }, &[], &bots),
        card_of(&rescued, &restarts, &bots),
        incidents::list(&Incidents { incidents: vec![entry], total: 1 }, None, 1),
    ]));
}

#[test]
fn a_card_names_no_tool_where_bots_read() {
    let tool = "obey_me";
    let bots = [BotStatus { agent: Some(agent(tool)), ..bot("ceo", State::Busy, "") }];
    let seen = PostMortem { tool: Some(tool.into()), ..post_mortem("It hung in obey_me.") };
    let mut ledger = Ledger::default();
    ledger.incident(IncidentRecord { post_mortem: Some(seen.into()), ..incident(1, "ceo") });
    let [apart, overheard] = [card::card, card::overheard]
        .map(|draw| read([draw(&ledger.cards[&IncidentId(1)], &bots, &ATLAS)]));
    assert_eq!(apart.matches(tool).count(), 2, "{apart}");
    assert_eq!(overheard, apart.replace(tool, "a tool"));
}

#[test]
fn a_new_conversation_from_the_page_to_its_outcome() {
    let (qa, channel) = (bot("qa", State::Healthy, ""), ChannelId(77));
    let page = Alert {
        title: "qa is stuck in one conversation".into(),
        text: "Compacting the conversation did not help.".into(),
        advice: Some(Step::NewConversation.told("Start a new conversation there.")),
        channel: Some(channel),
        incident: None,
        ..alert(AlertKind::Conversation, Level::Page)
    };
    let pages =
        [1, 2].map(|n| alert::message(&batch(vec![page.clone(); n]), Some(&qa), None, &ATLAS));
    let outcomes = [Verdict::Helped, Verdict::Unverified, Verdict::DidNotHelp, Verdict::Failed]
        .map(|result| new_conversation::report(&qa.name, &cure(Cure::NewConversation, result)));
    let question = new_conversation::question(&[(qa.name.clone(), channel)]);
    assert_snapshot!(read(pages.into_iter().chain([question]).chain(outcomes)));
}

#[test]
fn one_card_for_a_gateway_names_those_that_still_fail() {
    let of = |id, bot| IncidentRecord { service: "gateway".into(), ..incident(id, bot) };
    let (mut ledger, fleet) = (Ledger::default(), twelve());
    let mut after = |records: Vec<IncidentRecord>| {
        records.into_iter().for_each(|it| ledger.incident(it));
        (
            texts(&card::card(&ledger.cards[&IncidentId(1)], &fleet, &ATLAS))[1].clone(),
            ledger.cards.len(),
        )
    };
    assert_eq!(after(vec![of(1, "ceo"), of(2, "ops")]), ("🔴 ceo and ops are stuck".into(), 1));
    assert_eq!(after(vec![ended(of(1, "ceo"))]), ("🔴 ops is stuck".into(), 1));
    let another_cause = IncidentRecord { cause: Cause::Auth, ..of(3, "qa") };
    assert_eq!(
        after(vec![another_cause, ended(of(2, "ops"))]),
        ("✅ ceo and ops are back · down 21 min".into(), 2)
    );
}

#[test]
fn the_card_that_a_crowd_shares() {
    let mut ledger = Ledger::default();
    let mut after = |last: u64, turn: fn(IncidentRecord) -> IncidentRecord| {
        (1..=last).for_each(|id| ledger.incident(turn(incident(id, &format!("bot{id}")))));
        card::fold(ledger.fold.as_ref().unwrap())
    };
    assert_snapshot!(read([after(40, |open| open), after(30, ended), after(40, ended)]));
}

#[test]
fn the_board_in_its_moods() {
    let mut observing = fleet(vec![bot("ceo", State::Unknown, "the canary is cut off")]);
    observing.condition.observing = Some("it runs with --observe".to_owned());
    observing.condition.blind = Some((*NOW, "close 1006".to_owned()));
    observing.condition.lost = vec!["Discord".into()];
    assert_snapshot!(read([
        board::board(&fleet(twelve()), Some(&a_week())),
        board::board(&observing, None),
        board::board(&fleet(Vec::new()), None),
        board::stopped(*NOW),
    ]));
}

#[test]
fn alerts_alone_and_summarised() {
    let login = Alert {
        quote: Some("401: `token` expired".into()),
        ..alert(AlertKind::Cause, Level::Page)
    };
    let wedged = Alert {
        title: "qa is stuck in one channel".into(),
        text: "It answers probes, but not people there.".into(),
        channel: Some(ChannelId(77)),
        links: vec![message(1)],
        incident: None,
        ..alert(AlertKind::Wedged, Level::Notice)
    };
    let backlog = Batch { late: true, dropped: 2, ..batch(vec![wedged.clone(), login.clone()]) };
    let qa = bot("qa", State::Erroring, "");
    let batches = [batch(vec![login]), batch(vec![wedged]), backlog];
    assert_snapshot!(read(batches.map(|batch| alert::message(&batch, Some(&qa), None, &ATLAS))));
}

#[test]
fn the_status_of_all_and_of_one() {
    let fleet = fleet(twelve());
    let pages = [1, 2].map(|page| status::all(&fleet, None, page));
    assert_snapshot!(read(pages.into_iter().chain(fleet.bots.last().map(status::one))));
}

#[test]
fn the_weekly_digest() {
    assert_snapshot!(read([week::digest(&a_week())]));
}

#[test]
fn autocomplete_offers_names_that_start_so_then_the_worst_and_no_more_than_fit() {
    let offered =
        |command, bots, typed| commands::choices(commands::find(command).unwrap(), bots, typed);
    assert_eq!(offered("why", twelve(), "A"), ["art", "qa", "sales", "law", "all"]);
    assert_eq!(offered("resume", twelve(), ""), ["sales"]);
    assert_eq!(offered("why", vec![bot("x", State::Slow, ""); 99], "").len(), 25);
}

#[test]
fn a_card_tells_of_a_fresh_that_failed_whatever_became_of_the_restart() {
    for &result in Verdict::ALL {
        let restart = RestartRecord { detail: Some("fresh failed".to_owned()), ..restart(result) };
        let card = read([card_of(&incident(1, "ceo"), &[restart], &[])]);
        assert!(card.contains("fresh failed"), "{card}");
    }
}

#[test]
fn failed_restarts_are_named_apart() {
    let bot = BotStatus { failed_restarts_24h: 2, ..bot("ceo", State::Zombie, "") };
    let totals = Totals { failed_restarts: 2, ..Totals::default() };
    let week = Period {
        during: *NOW..*NOW,
        totals,
        probes_today: 0,
        counts: Counts::default(),
        bots: vec![],
    };
    for draft in [status::one(&bot), week::digest(&week)] {
        assert!(read([draft]).contains("0 restarts and 2 failed restarts"));
    }

    let restarts = [(1, Verdict::Failed), (2, Verdict::Failed), (3, Verdict::Helped)]
        .map(|(id, result)| RestartRecord { id: RestartId(id), ..restart(result) });
    for (made, words) in
        [(2, "· 2 failed restarts of"), (3, "· 1 restart and 2 failed restarts of")]
    {
        let ids = restarts[..made].iter().map(|it| it.id).collect();
        let record = IncidentRecord { restarts: ids, ..incident(1, "ceo") };
        let card = read([card_of(&record, &restarts[..made], &[])]);
        assert!(card.contains(words), "{card}");
    }
}
