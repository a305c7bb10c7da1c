//! The plugin's `access.json`: who may talk to the agent, in which channel.
//!
//! A channel's empty `allowFrom` means everyone. So adding to one would lock people out, and
//! leaving one empty would let the whole server in.

use miette::{Result, bail};
use serde_json::{Value, json};

use super::{Pass, Proposal, json};
use crate::core::words::list;
use crate::platform;

pub(super) fn admit(text: Option<&str>, pass: &Pass) -> Result<Proposal> {
    let mut access = json::parse(text)?;
    if access.get("dmPolicy").is_some_and(|policy| policy == "disabled") {
        bail!(
            help = "Set it to \"allowlist\", which turns strangers' direct messages away.",
            "its \"dmPolicy\" is \"disabled\", which drops every message, probes too"
        );
    }
    let canary = Value::from(pass.sender());
    let groups = json::object(&mut access, "groups")?;
    let mut opened = Vec::new();
    for channel in pass.gates().into_iter().map(platform::written) {
        if groups.contains_key(&channel) {
            let group = json::object(groups, &channel)?;
            if group.get("allowFrom").is_none_or(Value::is_null) {
                continue;
            }
            let allowed = json::array(group, "allowFrom")?;
            if allowed.is_empty() || allowed.contains(&canary) {
                continue;
            }
            allowed.push(canary.clone());
        } else {
            groups.insert(channel.clone(), json!({"requireMention": true, "allowFrom": [canary]}));
        }
        opened.push(channel);
    }
    if opened.is_empty() {
        return Ok(Proposal::keep("already allows the canary in the probe channel"));
    }
    let summary = format!("allow {} in channel {}", pass.sender(), list(opened, 5));
    Ok(Proposal::change(json::print(access, text), summary))
}

pub(super) fn allows(text: Option<&str>, pass: &Pass) -> bool {
    admit(text, pass).is_ok_and(|proposal| proposal.text.is_none())
}

/// Whether the canary is allowed in a probe channel under its own id, or as anyone is.
pub(super) fn is_open(text: Option<&str>, pass: &Pass) -> bool {
    let access = Value::Object(json::parse(text).unwrap_or_default());
    let canary = Value::from(pass.canary.to_string());
    pass.gates().into_iter().any(|channel| {
        let group = &access["groups"][platform::written(channel)];
        let allowed = group["allowFrom"].as_array();
        group.is_object() && allowed.is_none_or(|all| all.is_empty() || all.contains(&canary))
    })
}

pub(super) fn undo(text: Option<&str>, pass: Option<&Pass>) -> Result<Proposal> {
    let Some(pass) = pass else {
        return Ok(Proposal::keep(
            "not looked at, as no edit names a canary: give --canary and --channel to clean it",
        ));
    };
    let mut access = json::parse(text)?;
    let canary = Value::from(pass.sender());
    let groups = json::object(&mut access, "groups")?;
    let mut closed = Vec::new();
    for channel in pass.gates().into_iter().map(platform::written) {
        let allowed = groups.get_mut(&channel).and_then(|group| group.get_mut("allowFrom"));
        let Some(Value::Array(allowed)) = allowed else { continue };
        if allowed.contains(&canary) {
            allowed.retain(|id| *id != canary);
            if allowed.is_empty() {
                groups.shift_remove(&channel);
            }
            closed.push(channel);
        }
    }
    if closed.is_empty() {
        return Ok(Proposal::keep("does not name the canary in the probe channel"));
    }
    let summary = format!("take {} out of channel {}", pass.sender(), list(closed, 5));
    Ok(Proposal::change(json::print(access, text), summary))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::{ChannelId, UserId};

    fn pass() -> Pass {
        Pass { canary: UserId(1), channels: [ChannelId(2)].into(), parent: None }
    }

    fn changed(proposal: Result<Proposal>) -> Option<Value> {
        proposal.unwrap().text.map(|text| serde_json::from_str(&text).unwrap())
    }

    fn with_group(group: &Value) -> Value {
        json!({"allowFrom": ["9"], "groups": {"5": {"allowFrom": ["1"]}, "2": group}})
    }

    #[test]
    fn the_canary_joins_a_list_of_people_and_leaves_it_as_it_was() {
        let before = with_group(&json!({"requireMention": false, "allowFrom": ["9"]}));
        let after = changed(admit(Some(&before.to_string()), &pass())).unwrap();
        assert_eq!(after, with_group(&json!({"requireMention": false, "allowFrom": ["9", "1"]})));
        assert_eq!(changed(undo(Some(&after.to_string()), Some(&pass()))), Some(before));
    }

    #[test]
    fn a_channel_that_is_open_to_everyone_stays_so() {
        for group in [json!({"allowFrom": []}), json!({"allowFrom": null}), json!({})] {
            let text = with_group(&group).to_string();
            assert_eq!(changed(admit(Some(&text), &pass())), None);
            assert_eq!(changed(undo(Some(&text), Some(&pass()))), None);
        }
    }

    #[test]
    fn undo_never_leaves_an_empty_list_which_would_mean_everyone() {
        let admitted = changed(admit(None, &pass())).unwrap().to_string();
        assert_eq!(changed(undo(Some(&admitted), Some(&pass()))), Some(json!({"groups": {}})));
    }

    #[test]
    fn a_file_that_would_drop_probes_or_has_another_shape_is_refused() {
        for (text, said) in [
            (r#"{"dmPolicy": "disabled"}"#, "drops every message"),
            (r#"{"groups": []}"#, "\"groups\" should be an object"),
            (r#"{"groups": {"2": true}}"#, "\"2\" should be an object"),
            (r#"{"groups": {"2": {"allowFrom": "9"}}}"#, "\"allowFrom\" should be an array"),
            ("[]", "one JSON object"),
            ("{\n\"groups\": {,}", "line 2"),
            (&"[".repeat(100_000), "recursion limit"),
        ] {
            let refusal = admit(Some(text), &pass()).unwrap_err().to_string();
            assert!(refusal.contains(said), "{refusal}");
        }
    }
}
