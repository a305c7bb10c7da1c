//! What the presets know.

use serde_json::json;
use snowflake::GuildId;

use super::*;
use crate::core::{ChannelId, ErrorClass};

fn class(preset: &str, text: &str) -> Option<ErrorClass> {
    let patterns = Preset::find(preset).unwrap().patterns();
    patterns.errors.iter().find(|(_, set)| set.is_match(text)).map(|(class, _)| *class)
}

#[test]
fn the_preset_files_have_no_faults() {
    let remarks = remark::Remarks::default();
    preset::read_all(&remarks);
    assert_eq!(remarks.finish().unwrap(), []);
    for preset in Preset::all() {
        preset.known().compile(|_, why| panic!("{preset:?}: {why}"));
        assert!(!preset.about.is_empty(), "{preset:?}");
        let files = ceo(&format!("preset = '{}'\nrestart.systemd = 'ceo'", preset.name));
        assert_eq!(files.warnings(), "", "{preset:?}");
    }
}

#[test]
fn each_frameworks_errors_are_known_to_it_and_to_the_general_presets() {
    use ErrorClass::*;
    let errors = [
        ("openclaw", Context, "⚠️ Auto-compaction could not recover this turn."),
        ("openclaw", Quota, "The model was rate-limited."),
        ("openclaw", Quota, "request failed (402): the provider returned a billing error"),
        ("openclaw", Auth, "Authentication failed (401)."),
        ("openclaw", Stuck, "Gateway is restarting."),
        ("openclaw", Other, "The request failed (500)."),
        ("openclaw", Stuck, "The run stopped making progress."),
        ("openclaw", Stuck, "Ended by the no-output watchdog."),
        ("openclaw", Stuck, "This task stopped responding."),
        ("openclaw", Quota, "The model needs a short break."),
        ("openclaw", Quota, "Your provider reported a billing problem."),
        ("openclaw", Quota, "The provider returned HTTP 429."),
        ("openclaw", Auth, "Couldn't sign in to the provider."),
        ("openclaw", Auth, "The provider needs a new login."),
        ("openclaw", Context, "Context is too large."),
        ("openclaw", Other, "The service is temporarily overloaded."),
        ("openclaw", Other, "I couldn’t finish this request."),
        ("openclaw", Other, "⚠️ The configured model is unavailable from the provider."),
        ("openclaw", Other, "LLM request failed: connection refused by the provider endpoint."),
        ("openclaw", Auth, "Authentication refresh failed."),
        ("hermes", Quota, "Billing or credits exhausted: HTTP 402"),
        ("hermes", Other, "⚠️ The model provider rejected the request."),
        ("hermes", Other, "⚠️ No reply: the model returned empty content after retries."),
        ("hermes", Stuck, "I seem to be stuck."),
        ("hermes", Stuck, "Another turn is still running."),
        ("hermes", Quota, "The AI model service is rate-limiting requests."),
        ("hermes", Quota, "The usage limit is reached."),
        ("hermes", Auth, "Sign-in to the AI model service failed."),
        ("hermes", Context, "This conversation has grown too long."),
        ("hermes", Other, "The AI model service kept failing."),
        ("hermes", Other, "I couldn't finish this reply."),
        ("hermes", Context, "Context length exceeded."),
        ("hermes", Stuck, "⏳ Gateway is restarting and is not accepting new work right now."),
        ("hermes", Quota, "The model provider is rate-limiting requests."),
        ("hermes", Auth, "Provider authentication failed."),
        ("hermes", Other, "The model provider failed after retries."),
    ];
    for (framework, right, text) in errors {
        for preset in [framework, "llm", "plain"] {
            assert_eq!(class(preset, text), Some(right), "{preset}: {text}");
        }
    }
    assert_eq!(class("llm", "K7Q4XD"), None);
}

#[test]
fn llm_knows_the_notices_of_the_frameworks() {
    for preset in ["hermes", "llm"] {
        let notices = &Preset::find(preset).unwrap().patterns().notices;
        assert!(notices.is_match("⏳ Working — 3 min") && !notices.is_match("Working on it"));
        assert!(notices.is_match("🗜️ Compressed 11 → 9 messages, retrying..."));
        for notice in
            ["↪ Redirected current run.", "Hermes is shutting down", "Hermes is restarting"]
        {
            assert!(notices.is_match(notice), "{preset}: {notice}");
        }
    }
}

#[test]
fn a_model_is_asked_for_the_code_and_a_plain_bot_for_anything() {
    for preset in Preset::all().iter().filter(|preset| preset.has_model) {
        let message = ceo(&format!("preset = '{}'", preset.name)).load().bots[0].message.clone();
        assert!(
            ["{code}", "no tools", "dash"].iter().all(|word| message.contains(word)),
            "{message}"
        );
        assert_eq!(class("llm", &message), None);
    }
    let plain = ceo("preset = 'plain'").json();
    let told = [&plain["message"], &plain["every_ms"], &plain["timeout_ms"]];
    assert_eq!(told, [&json!("ping"), &json!(60_000), &json!(15_000)]);
}

#[test]
fn a_full_context_is_restarted_only_where_that_can_help() {
    let restarts = |preset: &str, toml: &str| {
        let files = ceo(&format!("preset = '{preset}'\n[restart]\nsystemd = 'ceo'\n{toml}"));
        files.json()["restart"]["on"].as_array().unwrap().contains(&json!("context"))
    };
    assert!(restarts("claude-code", ""));
    for preset in ["openclaw", "hermes"] {
        assert!(!restarts(preset, ""));
        assert!(restarts(preset, "fresh = ['forget']") && restarts(preset, "on = ['context']"));
    }
}

#[test]
fn a_recipe_has_the_real_ids_says_what_it_opens_and_fits_an_embed() {
    let id = |last: u64| 1_234_567_890_123_456_780 + last;
    let ids = RecipeIds {
        guild: GuildId(id(1)),
        channel: ChannelId(id(2)),
        canary: UserId(id(3)),
        bot: UserId(id(4)),
        owner: UserId(id(5)),
    };
    let openclaw = recipe("openclaw", &ids);
    let line = openclaw.lines().find(|line| line.contains("allowFrom")).unwrap_or_default();
    assert!(line.contains(&id(5).to_string()), "commands are not kept to the owner: {openclaw}");
    let placeholder = regex::Regex::new(r"\{[a-z]+\}").unwrap();
    let in_a_group = RecipeIds { channel: crate::telegram::chat(-1_001_234_567_890), ..ids };
    let both = [(ids, id(2).to_string()), (in_a_group, "-1001234567890".to_owned())];
    for (preset, (ids, place)) in
        Preset::all().iter().flat_map(|it| both.iter().map(move |on| (it, on)))
    {
        let recipe = recipe(preset.name, ids);
        assert!(recipe.contains(place) && recipe.contains("opens"), "{recipe}");
        assert!(
            !placeholder.is_match(&recipe) && recipe.encode_utf16().count() <= 1_400,
            "{recipe}"
        );
    }
}

#[test]
fn bots_share_their_compiled_patterns_and_their_text() {
    let config = ceo("notices = ['^Hm']").bot("ops", "notices = ['^Hm']").load();
    let [ceo, ops] = &config.bots[..] else { panic!("two bots") };
    assert!((0..2).all(|layer| Arc::ptr_eq(&ceo.patterns[layer], &ops.patterns[layer])));
    assert!(Arc::ptr_eq(&ceo.message, &ops.message));
}
