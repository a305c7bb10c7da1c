use super::*;
use crate::core::{HOUR, Provider};

const KEY: &str = "agent:a:discord:channel:7";

/// A line of its log, this many seconds after 1970.
fn line(second: u32, said: Value) -> String {
    json!({"time": format!("1970-01-01T01:00:{second:02}+01:00"), "traceId": "t", "1": said})
        .to_string()
}

fn fails(second: u32, reason: &str, error: &str) -> String {
    let event = json!({"event": "embedded_run_agent_end", "runId": "r", "provider": "p", "model": "m",
                       "failoverReason": reason, "rawErrorPreview": error});
    line(second, event)
}

fn gives_up(second: u32, run: &str, reason: &str, error: &str) -> String {
    let event = json!({"event": "model_fallback_decision", "decision": "candidate_failed", "runId": run,
                       "candidateProvider": "p", "candidateModel": "m", "reason": reason, "status": 408,
                       "errorPreview": error});
    line(second, event)
}

fn running() -> Value {
    json!({"hasActiveRun": true, "status": "running"})
}

fn ended(run: &str, status: &str, error: Option<&str>) -> Value {
    json!({"status": status, "endedAt": 40_000, "lastRunId": run, "lastRunError": error})
}

/// A look at one conversation, whose latest try began at second 1, made at second 50.
fn look(memory: &mut Memory, mut session: Value, lines: &[String]) -> Records {
    let usual = json!({"key": KEY, "startedAt": 1_000, "modelProvider": "p", "model": "m"});
    session.as_object_mut().unwrap().extend(usual.as_object().unwrap().clone());
    let events =
        json!({"events": [{"occurredAt": 1_000, "action": "agent.run.started", "runId": "r"}]});
    let run =
        (session["hasActiveRun"] == true).then(|| json!({"session": session, "events": events}));
    let told = json!({"accounts": [], "recent": [session], "runs": Vec::from_iter(run), "log": {"lines": lines}});
    let config = json!({"models": {"providers": {"p": {"baseUrl": "http://sam:hush@llm:81/v1"}}}});
    replay(&told, &config, (&[], HOUR), memory, Time::from_millis(50_000)).unwrap()
}

/// The status and the code of its one request, and whether that is retried.
fn facts(records: &Records) -> Option<(Option<u16>, &str, bool)> {
    let failure = records.requests[0].failure.as_ref()?;
    Some((failure.status, failure.code.as_deref().unwrap_or("-"), failure.is_retried))
}

fn awaits(records: &Records) -> Option<Provider> {
    records.turns.as_ref()?[0].awaits.clone()
}

#[test]
fn a_run_that_sleeps_on_a_limit_tells_of_it_at_each_look_and_awaits_no_model() {
    let memory = &mut Memory::default();
    let provider = Provider { host: Some("llm:81".into()), model: Some("m".into()) };
    assert_eq!(awaits(&look(memory, running(), &[])), Some(provider.clone()));

    let sleeps =
        line(2, "transient same-model retry 1/9 for p/m reason=rate_limit: delayMs=3000000".into());
    look(
        memory,
        running(),
        &[fails(2, "rate_limit", "429 Slow down; Retry-After: 3000 seconds"), sleeps],
    );
    let later = look(memory, running(), &[]);
    assert_eq!((facts(&later), awaits(&later)), (Some((Some(429), "rate_limit", true)), None));
    let request = &later.requests[0];
    assert_eq!((request.age.as_secs(), &request.provider), (48, &provider));
    assert_eq!(request.failure.as_ref().unwrap().lasts, Some(Duration::from_secs(3_000)));
}

#[test]
fn a_broken_connection_has_the_systems_code_and_no_status() {
    let lines = [
        line(
            2,
            "[model-fetch] error provider=p code=undefined causeCode=ECONNREFUSED message=no"
                .into(),
        ),
        fails(2, "timeout", "Connection error."),
        gives_up(3, "r", "timeout", "Connection error."),
    ];
    let records = look(&mut Memory::default(), ended("r", "failed", Some("No")), &lines);
    assert_eq!(facts(&records), Some((None, "ECONNREFUSED", false)));
}

#[test]
fn a_cool_down_keeps_the_error_that_began_it_and_a_fallback_ends_it() {
    let memory = &mut Memory::default();
    let lines = [
        fails(2, "auth", "401 Bad key"),
        gives_up(30, "next", "billing", "Provider p is in cooldown"),
    ];
    let barred = look(memory, ended("next", "failed", Some("No")), &lines);
    assert_eq!(facts(&barred), Some((Some(401), "auth", false)));

    let mut served = ended("r", "done", None);
    (served["activeModelProvider"], served["activeModel"]) = ("other".into(), "spare".into());
    let served = look(memory, served, &[]);
    assert_eq!(facts(&served), None);
    assert_eq!(
        served.requests[0].provider,
        Provider { host: None, model: Some("other/spare".into()) }
    );
}

#[test]
fn without_its_log_a_providers_error_is_told_from_its_own() {
    let failed = |error, lines: &[String]| {
        look(&mut Memory::default(), ended("r", "failed", Some(error)), lines)
    };
    let login = failed("Authentication failed (provider returned HTTP 401).", &[]);
    assert_eq!(facts(&login), Some((Some(401), "-", false)));
    let own = "session file locked";
    assert_eq!(failed(own, &[gives_up(3, "r", "unknown", own)]).requests, []);
}

#[test]
fn each_account_tells_when_it_last_heard_and_a_start_is_no_hearing() {
    let accounts = json!([
        {"accountId": "a", "bot": {"id": "1"}, "lastInboundAt": 47_000, "lastEventAt": 49_000},
        {"accountId": "b", "bot": {"id": "2"}, "lastInboundAt": null, "lastStartAt": 49_000},
        {"accountId": "c", "lastInboundAt": 47_000},
    ]);
    let told = json!({"accounts": accounts, "recent": [], "runs": []});
    let now = Time::from_millis(50_000);
    let records = replay(&told, &json!({}), (&[], HOUR), &mut Memory::default(), now).unwrap();
    let heard = Vec::from_iter(records.heard.iter().map(|it| (it.bot.0, it.age.as_secs())));
    assert_eq!(heard, [(1, 3)]);
}

#[test]
fn an_account_that_has_not_learned_its_own_id_is_known_by_its_token() {
    let tokens = [("Ceo".to_owned(), Some(crate::core::UserId(7)))];
    let user =
        |told| Account::deserialize(told).unwrap().or_by_token(&tokens).user().map(|it| it.0);
    assert_eq!(user(json!({"accountId": "ceo"})), Some(7));
    assert_eq!(user(json!({"accountId": "ceo", "bot": {"id": "8"}})), Some(8));
    assert_eq!(user(json!({"accountId": "ops"})), None);
}
