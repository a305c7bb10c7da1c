//! The same views as Telegram shows them.

use chrono_tz::Tz;
use insta::assert_snapshot;

use super::reading::{a_week, twelve};
use super::{batch, card_of, fleet};
use crate::chat::commands::{logs, status};
use crate::chat::outgoing::{Outgoing, Tone};
use crate::chat::samples::{ATLAS, NOW, alert, bot, ended, incident, message};
use crate::chat::telegram::markup::{GAP, Reader, Rich};
use crate::chat::telegram::{self, render};
use crate::chat::{alert, board, text, week};
use crate::core::*;

fn rich(draft: &Outgoing) -> Rich {
    render::text(draft, &Reader { atlas: &ATLAS, zone: Tz::Europe__Berlin }, true)
}

/// With a tag around each entity but the times, and a row of buttons in each line.
fn read(draft: &Outgoing) -> String {
    let Rich { text, entities, .. } = rich(draft);
    let entities = Vec::from_iter(entities.iter().filter(|it| it.kind != "date_time"));
    let (mut shown, mut at) = (String::new(), 0);
    for c in text.chars().chain(['\n']) {
        for ended in entities.iter().rev().filter(|it| it.offset + it.length == at) {
            shown += &ended.url.as_ref().map_or("›".to_owned(), |url| format!(" → {url}›"));
        }
        let begun = entities.iter().filter(|it| it.offset == at);
        shown.extend(begun.map(|it| format!("‹{} ", it.kind.trim_start_matches("text_"))));
        shown.push(if c == GAP { '¦' } else { c });
        at += c.len_utf16();
    }
    for row in render::keyboard(&draft.buttons)["inline_keyboard"].as_array().unwrap() {
        shown.extend(
            row.as_array()
                .unwrap()
                .iter()
                .map(|key| format!("[{}]", key["text"].as_str().unwrap())),
        );
        shown.push('\n');
    }
    shown
}

#[track_caller]
pub(super) fn assert_fits(draft: &Outgoing) {
    let rich = rich(draft);
    assert!(rich.size() <= render::TEXT && rich.entities.len() <= 100, "{rich:?}");
    assert!(rich.entities.iter().flat_map(|it| &it.url).all(|url| !url.contains("out.example")));
}

#[test]
fn a_night_on_telegram() {
    let group = crate::telegram::chat(-1_001_234_567_890);
    let missed_mentions = vec![MessageRef { channel: group, message: MessageId(77) }, message(2)];
    let held = IncidentRecord { missed_mentions, ..incident(1, "ceo") };
    let bots = [BotStatus { channel: group, ..bot("ceo", State::Zombie, "it does not answer") }];
    let page = |standing| Alert {
        quote: Some("401: see https://example.com, or ask @admin".into()),
        channel: Some(ChannelId(77)),
        page: Some((1, standing)),
        ..alert(AlertKind::Cause, Level::Page)
    };
    let qa = bot("qa", State::Erroring, "");
    let told = |alerts| alert::message(&batch(alerts), Some(&qa), None, &ATLAS);
    let taken = Standing::Taken { by: "ann (501)".into(), at: *NOW };
    let drafts = [
        board::board(&fleet(twelve()), Some(&a_week())),
        card_of(&held, &[], &bots),
        card_of(&ended(held), &[], &bots),
        told(vec![page(Standing::Open)]).ping(&telegram::audience(&[501])),
        told(vec![page(taken)]),
        told(vec![page(Standing::Over(*NOW + HOUR))]),
        told(vec![page(Standing::Open); 2]).ping(&telegram::audience(&[501, 502])),
        status::one(&bots[0]),
        week::digest(&a_week()),
    ];
    assert_snapshot!(drafts.each_ref().map(read).join("\n=====\n\n"));
}

#[test]
fn outside_text_is_no_markup_link_mention_or_command() {
    let said =
        "<b>**a**</b> [b](https://c.example) /restart@ceo_bot #tag $USD 10.0.0.1 <t:1:R> 4.2 s";
    let shown = read(&Outgoing::embed(Tone::Neutral, "").line(text::plain(said, 200)));
    assert_eq!(
        shown.trim_end(),
        "<b>**a**</¦b> [b](https:¦//¦c.¦example) /¦restart@¦ceo_bot #¦tag $¦USD 10.0.0.¦1 <t:1:R> 4.2 s"
    );
}

#[test]
fn the_longest_log_keeps_its_last_line_and_a_section_that_does_not_fit_goes_whole() {
    let lines = Vec::from_iter((0..1_000).map(|number| format!("line {number}")));
    let (log, name) = (crate::supervisor::Log { lines, is_latest: false }, "𝔞".repeat(64));
    let at = crate::view::LogsMoment { until: *NOW, incident: Some(IncidentId(u64::MAX)) };
    assert!(
        rich(&logs::shown(&name.as_str().into(), &at, &log, render::FRAME))
            .text
            .contains("line 999")
    );

    let page = Outgoing::embed(Tone::Bad, "").content("x".repeat(500)).line("What is wrong");
    let text = rich(&alert::with_recipe(page, &"qa".into(), Some(&"Do this.\n".repeat(440)))).text;
    assert!(text.ends_with("What is wrong\n…"), "{text}");
}
