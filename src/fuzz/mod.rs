//! What `tests/fuzz/run` fuzzes: each of our own parsers, and what must hold of its result.
//!
//! Each line of a file in `seeds/` is an input that the fuzzer starts from, and that `cargo test`
//! replays. Where an input is a run of events, tabs part them.

use std::time::Duration;

use chrono_tz::{TZ_VARIANTS, Tz};
use snowflake::GuildId;

use crate::chat::discord::interaction::Interaction;
use crate::chat::telegram::markup::{GAP, Reader};
use crate::chat::telegram::update::{Kind, Update};
use crate::chat::text::{plain, quote};
use crate::chat::{self, Atlas};
use crate::core::{
    BotName, ChannelId, Cron, DAY, Failure, HOUR, LinkEvent, QuietHours, Report, Time, UserId,
    parse_span, span,
};
use crate::discord::frame::{Frame, Frames};
use crate::discord::{Decoder, Incoming, http_url};
use crate::evidence::{claude, hermes, openclaw, provider, table::Table};
use crate::mask::{mask, said};
use crate::supervisor::{self, Found};
use crate::{admit, config};

/// Panics if `input` shows a fault in `target`.
pub fn run(target: &str, input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    match target {
        "frame" => frame(&text),
        "gateway" => gateway(&text),
        "interaction" => interaction(&text),
        "update" => update(&text),
        "typed" => typed(&text),
        "markup" => markup(&text),
        "poll" => poll(&text),
        "telegram" => telegram_values(&text),
        "cron" => cron(&text),
        "duration" => duration(&text),
        "report" => report(&text),
        "hook" => hook(input),
        "transcript" => transcript(&text),
        "openclaw" => openclaw(&text),
        "hermes" => hermes(&text),
        "provider" => error_of_provider(&text),
        "answer" => answer(&text),
        "jobs" => jobs(&text),
        "ps" => ps(&text),
        "quiet" => quiet(&text),
        "selection" => selection(&text),
        "recipes" => recipes(&text),
        "service" => service(&text),
        "supervisor" => supervisor(&text),
        "mask" => masked(&text),
        _ => panic!("there is no target {target}"),
    }
}

/// Whole frames. None makes us beat without rest, resume from too early, or give up TLS.
fn frame(text: &str) {
    let mut frames = Frames::new(Decoder::new(GuildId(1)));
    let api = "https://api.example".parse().unwrap();
    for text in text.split('\t') {
        let before = frames.session.clone();
        match frames.read(text, "wss://gateway.example") {
            Some(Frame::Hello(interval)) => {
                assert!((Duration::from_millis(50)..=HOUR).contains(&interval));
            }
            Some(Frame::Opened(LinkEvent::Ready { .. }) | Frame::InvalidSession) => {}
            _ => match (&before, &frames.session) {
                (Some(old), Some(new)) => assert!(old.id == new.id && old.sequence <= new.sequence),
                (old, new) => assert!(old.is_none() && new.is_none()),
            },
        }
        match frames.session.as_ref().map(|session| http_url(&session.url, &api)) {
            Some(Ok(url)) => assert_eq!(url.scheme(), "https"),
            Some(Err(error)) => assert_inert(&error),
            None => {}
        }
    }
}

/// Events, each its name and its JSON.
fn gateway(text: &str) {
    let mut decoder = Decoder::new(GuildId(1));
    for (name, data) in text.split('\t').filter_map(|event| event.split_once(' ')) {
        if let Some(Incoming::Link(LinkEvent::Message(message))) = decoder.decode(name, data) {
            assert!(message.mentions.is_sorted_by(|a, b| a < b));
            assert_inert_in_chat(message.text.unmasked());
        }
    }
}

fn interaction(text: &str) {
    let Some(read) = serde_json::from_str(text).ok().as_ref().and_then(Interaction::read) else {
        return;
    };
    assert_inert(&read.request.from.signature());
    for value in read.request.options.values() {
        assert_inert_in_chat(value);
        duration(value);
    }
}

/// What Telegram hands to chat. A bot, or somebody who speaks for a chat, is nobody.
fn update(text: &str) {
    let raw: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
    let Some(Update { request, kind, .. }) = Update::read(&raw, "canary_bot") else { return };
    assert_inert(&request.from.signature());
    request.options.values().for_each(|value| assert_inert_in_chat(value));
    if let Kind::Typed { line, .. } = kind {
        assert!(
            raw["message"]["from"]["is_bot"] == false && raw["message"]["sender_chat"].is_null()
        );
        typed(&line);
    }
}

/// What follows a command on Telegram. It sets no option that only a button may, such as a yes.
fn typed(text: &str) {
    for command in chat::commands::ALL {
        let options = (command.options)();
        match chat::telegram::typed::read(text, &options, &["ceo", "ops agent", "7"]) {
            Ok(found) => assert!(found.keys().all(|name| options.iter().any(|it| it.name == name))),
            Err(why) => assert_inert(&why),
        }
    }
}

/// Any markup at all, with tabs for line breaks. Each entity lies within its text.
fn markup(text: &str) {
    for block in
        (Reader { atlas: &Atlas::default(), zone: Tz::UTC }).blocks(&text.replace('\t', "\n"))
    {
        assert_eq!(block.size(), block.text.encode_utf16().count());
        assert!(
            block.entities.iter().all(|it| it.length > 0 && it.offset + it.length <= block.size())
        );
    }
    assert_inert_in_chat(text);
}

/// An update as the poller reads it. No bot gives a command, and no edit or notice does.
fn poll(text: &str) {
    use crate::telegram::update::Update;
    let Ok(json) = serde_json::from_str::<serde_json::Value>(text) else { return };
    if let Some(Update::Written(written)) = Update::read(&json, "canary_bot") {
        let message = written.message;
        assert!(message.mentions.is_sorted_by(|a, b| a < b) && message.id.0 > 0);
        assert!(!written.is_command || !message.automated && message.edited.is_none());
        assert_inert(&message.text.quote());
    }
}

/// What is pasted for Telegram. A name and a token hold nothing that could end them in a message or
/// a URL, and no error repeats a token.
fn telegram_values(text: &str) {
    let is_word = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let (name, token) = (config::parse_username(text), config::parse_telegram_token(text));
    let chat = config::parse_chat(text);
    if let Ok(name) = &name {
        assert!(is_word(&name[1..]) && config::parse_username(name).as_ref() == Ok(name));
    }
    if let Ok(token) = &token {
        assert!(is_word(&token.expose().replacen(':', "", 1)));
    }
    if let Ok(chat) = chat {
        assert_eq!(config::parse_chat(&chat.to_string()), Ok(chat));
    }
    for error in [name.err(), token.err(), chat.err()].into_iter().flatten() {
        assert!(crate::secret::token_owners(&error).is_empty());
        assert_inert(&error);
    }
}

/// A line, then perhaps a tab, a time in seconds, a tab and the number of a time zone.
fn timed(text: &str) -> (&str, Time, Tz) {
    let mut parts = text.split('\t');
    let line = parts.next().unwrap_or_default();
    let mut number = || parts.next().and_then(|part| part.parse::<u64>().ok()).unwrap_or_default();
    let time = Time::default() + Duration::from_secs(number());
    (line, time, TZ_VARIANTS[number() as usize % TZ_VARIANTS.len()])
}

/// They read back as they are shown, and hold no page for days.
fn quiet(text: &str) {
    let (line, time, zone) = timed(text);
    match QuietHours::parse(line, zone) {
        Err(error) => assert_inert(&error),
        Ok(hours) => {
            assert_eq!(QuietHours::parse(&hours.to_string(), zone).as_ref(), Ok(&hours));
            assert!(hours.until(time).is_none_or(|end| end > time && end.since(time) <= 2 * DAY));
        }
    }
}

/// A word with no wildcard stands for a bot only by its name or its group.
fn selection(text: &str) {
    let (bot, groups) = (BotName::from("sup-1"), ["night".to_owned()]);
    let chosen = config::Selection::of(text, [(&bot, &groups[..])].into_iter());
    let is_named =
        ["sup-1", "night", "all"].contains(&text.trim().to_uppercase().to_lowercase().as_str());
    assert!(chosen.is_none() || is_named || text.contains(['*', '?']));
}

/// The files of OpenClaw and Hermes. What a recipe has written, it has no need to change again.
fn recipes(text: &str) {
    let (canary, owner) = (UserId(1), UserId(4));
    let (guild, channel, text) = (GuildId(2), ChannelId(3), &text.replace('\t', "\n"));
    let server = Some(admit::Server { id: guild, owner });
    let guest = &admit::Guest { canary, channel, server, bot: None };
    let in_a_group =
        &admit::Guest { canary, channel: ChannelId(u64::MAX), server: None, bot: None };
    let visitor = &admit::hermes::Guest { canary, channel, bot: None, texts: None };
    let all: [&dyn Fn(&str) -> _; 4] = [
        &|text| admit::openclaw::rehearse(text, guest),
        &|text| admit::openclaw::rehearse(text, in_a_group),
        &|text| admit::hermes::rehearse(text, "", visitor).map(|[yaml, _]| yaml),
        &|text| admit::hermes::rehearse("", text, visitor).map(|[_, env]| env),
    ];
    for recipe in all {
        if let Ok(once) = recipe(text) {
            assert_eq!(recipe(&once).unwrap(), once);
        }
    }
}

/// A service's name, as `init` takes it for any supervisor.
fn service(text: &str) {
    match Found::parse(text) {
        Err(error) => assert_inert(&error),
        Ok(found) => {
            assert_inert(&found.to_string());
            assert!(found.lines().parse::<toml::Table>().unwrap().len() <= 2);
        }
    }
}

/// What `launchctl`, `tmux` or another host's `systemctl` prints, with `¶` for a line break.
fn supervisor(text: &str) {
    for process in supervisor::seen_in(&text.replace('¶', "\n")) {
        process.last_exit.iter().for_each(|exit| assert_inert(exit));
        process.uptime.iter().for_each(|uptime| assert_inert(&span(*uptime)));
        process.memory.iter().for_each(|memory| assert_inert(&memory.to_string()));
    }
}

fn cron(text: &str) {
    let (line, time, zone) = timed(text);
    match Cron::parse(line, zone) {
        Err(error) => assert_inert(&error),
        Ok(cron) => {
            assert_inert(&cron.to_string());
            assert_eq!(Cron::parse(&cron.to_string(), zone).as_ref(), Ok(&cron));
            assert!(cron.per_day() > 0.0 && cron.per_day() <= DAY.as_secs_f64());
            assert!(Duration::ZERO < cron.shortest_gap());
            assert!(cron.shortest_gap() <= cron.longest_gap());
            if let Some(next) = cron.next_after(time) {
                assert!(next > time);
                assert_eq!(cron.next_after(next - Duration::from_millis(1)), Some(next));
            }
        }
    }
}

fn duration(text: &str) {
    if let Ok(length) = parse_span(text) {
        assert_inert(&span(length));
    }
    match config::parse_duration(text) {
        Ok(length) => assert!((Duration::from_millis(100)..=3_660 * DAY).contains(&length)),
        Err(error) => assert_inert(&error),
    }
}

fn report(text: &str) {
    if let Some(report) = Report::parse(&said(text.into())) {
        let shown = report.to_string();
        assert_inert(&shown);
        assert!(shown.chars().count() <= 210);
        assert_eq!(Report::parse(&said(shown)).map(|again| again.activity), Some(report.activity));
    }
    assert_inert_in_chat(text);
}

/// Claude Code's events. Whatever they hold, the file is one short line that we can read back.
fn hook(input: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("report");
    for event in input.split(|byte| *byte == b'\t') {
        let _ = admit::report::record(event, &path, None);
        if let Ok(written) = std::fs::read_to_string(&path) {
            assert_inert(written.strip_suffix('\n').unwrap());
            assert!(
                written.len() < 128 && Report::parse(&said(written.clone())).is_some(),
                "{written}"
            );
        }
    }
}

/// Claude Code's records.
fn transcript(text: &str) {
    let records = text.replace('\t', "\n");
    claude::usage::of_plain_reply(records.as_bytes());
    let ending = claude::transcript::parse(records.as_bytes(), None, Time::default());
    ending.iter().flat_map(|it| &it.calls).for_each(|(tool, _)| assert_name(tool));
    let request = ending.and_then(|it| it.request(None, true, Time::default()));
    request.iter().flat_map(|it| &it.failure).for_each(assert_failure);
}

/// Its config, or all that one look was told.
fn openclaw(text: &str) {
    let _ = openclaw::config::load("/openclaw.json".as_ref(), &|_| Ok(text.to_owned()));
    if let Ok(told) = serde_json::from_str::<openclaw::records::Told>(text) {
        let records =
            told.records(&[], HOUR, &Default::default(), &mut Default::default(), Time::default());
        records.requests.iter().flat_map(|it| &it.failure).for_each(assert_failure);
        records.turns.iter().flatten().flat_map(|it| &it.tool).for_each(|tool| assert_name(tool));
        records.context.iter().for_each(|context| assert_inert(&context.to_string()));
    }
}

/// The lines of its log of errors.
fn hermes(text: &str) {
    let (log, written) = (text.replace('\t', "\n"), Time::default() + DAY);
    for failed in hermes::errors::parse(&log, written).values().flat_map(|it| &it.failed) {
        assert!(failed.at <= written);
        assert_failure(&failed.failure);
    }
}

/// A provider's error, or its address. What a body holds beside its error is never taken.
fn error_of_provider(text: &str) {
    assert_failure(&provider::failure(&text.replace('\t', "\n"), Time::default()));
    let body = serde_json::json!({"request": {"message": text}, "error": {"message": "No"}});
    let line = provider::failure(&format!("400 {body}"), Time::default()).line;
    assert!(["No", "…"].contains(&line.as_str()), "{line}");
    let named = provider::named(Some(text), Some(text));
    assert!(named.host.iter().all(|host| !host.contains(['@', '/', '?', '#'])));
    named.host.iter().chain(&named.model).for_each(|name| assert_inert(name));
}

/// The list of jobs of either agent. A job's name is one short line.
fn jobs(text: &str) {
    let now = Time::default() + 20_000 * DAY;
    let hermes = hermes::jobs::parse(text.as_bytes(), &Default::default(), now);
    let openclaw = serde_json::from_str::<openclaw::jobs::List>(text).map(|list| list.jobs(now));
    for job in hermes.into_iter().chain(openclaw).flatten() {
        assert_inert(&job.name);
        assert!(job.name.chars().count() <= 48);
        assert!(job.late_by.is_zero() || job.due_in == Some(Duration::ZERO));
        job.run.iter().flat_map(|run| run.period).for_each(|period| assert_inert(&span(period)));
    }
}

/// The lines of another host's `ps`. However its parents loop, each process counts once.
fn ps(text: &str) {
    let family = Table::parse(&text.replace('\t', "\n")).family(1, &[2]);
    assert!(family.len() <= text.split(['\t', '\n']).count());
}

/// The lines that came from the far side. What is taken from them can be shown, and added up.
fn answer(text: &str) {
    let (texts, ages) = crate::evidence::far::wire::taken_from(&text.replace('\t', "\n"));
    for text in texts {
        assert_inert(&text);
        assert!(text.chars().count() <= 1_024);
    }
    ages.into_iter().for_each(|age| assert_inert(&span(age * 8)));
}

/// Whatever precedes it in its line, a key does not get through.
fn masked(text: &str) {
    let key = "Zq7Xw2Lm9Rt4Vb8Kd3Hs6Jp1Nc5Yf0Ga";
    assert!(!mask(&format!("{text} {key}")).contains(key));
}

#[track_caller]
fn assert_failure(failure: &Failure) {
    assert_inert(&failure.line);
    assert!(failure.line.chars().count() <= provider::LONGEST_LINE);
    assert!(failure.lasts.is_none_or(|lasts| lasts <= 32 * DAY));
    failure.code.iter().for_each(|code| assert_name(code));
}

#[track_caller]
fn assert_name(name: &str) {
    assert!(
        name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    );
}

/// It is one line, which cannot steer a terminal.
#[track_caller]
fn assert_inert(text: &str) {
    assert!(!text.contains(char::is_control), "{text:?}");
}

/// Shown in chat, it mentions nobody, makes no link, stays in its block and has a bounded size.
fn assert_inert_in_chat(text: &str) {
    let (line, block) = (plain(text, 100), quote(text));
    assert_inert(&line);
    assert!(line.chars().count() <= 200 && !line.replace("\\:", "_").contains("://"), "{line}");
    assert_eq!(block.matches('`').count(), 6, "{block}");
    let reader = Reader { atlas: &Atlas::default(), zone: Tz::UTC };
    assert!(
        matches!(&reader.blocks(&block)[..], [only] if only.entities.iter().all(|it| it.kind == "pre"))
    );
    for rich in reader.blocks(&line) {
        assert!(rich.entities.iter().all(|it| it.kind == "code"), "{rich:?}");
        let chars = Vec::from_iter(rich.text.chars());
        let is_live = |[sign, next]: &[char; 2]| "@/".contains(*sign) && next.is_alphanumeric();
        assert!(!chars.array_windows().any(is_live), "{}", rich.text.replace(GAP, "·"));
    }
    for shown in [line, block] {
        let shown = shown.replace("@\u{200b}", "_");
        assert!(!["<@", "@everyone", "@here"].iter().any(|it| shown.contains(it)), "{shown}");
    }
}

#[test]
fn every_seed_passes_its_target() {
    let seeds = concat!(env!("CARGO_MANIFEST_DIR"), "/src/fuzz/seeds");
    for file in std::fs::read_dir(seeds).unwrap().map(Result::unwrap) {
        for input in std::fs::read(file.path()).unwrap().split(|byte| *byte == b'\n') {
            run(file.file_name().to_str().unwrap(), input);
        }
    }
}
