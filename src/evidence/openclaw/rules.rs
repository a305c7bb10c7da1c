//! Whom OpenClaw's config lets speak in a Discord channel, or in a Telegram group.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::core::ChannelId;
use crate::platform;

pub(crate) fn entries(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    object.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

/// An id may be a number or a mention, or begin with `user:` or its platform's name.
pub(crate) fn listed(list: &Value) -> impl Iterator<Item = String> {
    list.as_array().into_iter().flatten().map(|it| match it.as_str() {
        Some(text) => bare(text).to_owned(),
        None => it.to_string(),
    })
}

pub(crate) fn bare(id: &str) -> &str {
    let id = id.trim();
    let prefixes = ["user:", "discord:", "telegram:", "tg:", "role:", "<@!", "<@&", "<@"];
    prefixes.iter().find_map(|it| id.strip_prefix(it)).unwrap_or(id).trim_end_matches('>')
}

/// The `groupPolicy` of the top level or of an account.
pub(crate) fn policy<'a>(config: &'a Value, section: &'a Value) -> &'a str {
    let levels = [section, &config["channels"]["discord"], &config["channels"]["defaults"]];
    levels.into_iter().find_map(|it| it["groupPolicy"].as_str()).unwrap_or("allowlist")
}

pub(crate) fn telegram_policy<'a>(config: &'a Value, section: &'a Value) -> &'a str {
    let levels = [section, &config["channels"]["telegram"], &config["channels"]["defaults"]];
    levels.into_iter().find_map(|it| it["groupPolicy"].as_str()).unwrap_or("allowlist")
}

/// An account's `groups` replace those of the `top` level. Empty ones do so only beside other accounts.
pub(crate) fn telegram_groups<'a>(top: &'a Value, section: &'a Value) -> &'a Value {
    let own = &section["groups"];
    let is_alone = entries(&top["accounts"]).count() < 2;
    if own.is_object() && !(is_alone && entries(own).next().is_none()) {
        own
    } else {
        &top["groups"]
    }
}

/// The users and the roles that are heard under a channel's `rule`. Each list replaces the server's.
fn voices(server: &Value, rule: &Value) -> [Vec<String>; 2] {
    let list = |key| if rule[key].is_array() { &rule[key] } else { &server[key] };
    ["users", "roles"].map(|key| listed(list(key)).collect())
}

/// Whether each channel of a server is for listed people alone. The role @everyone has its `id`.
pub(crate) fn is_closed((id, server): (&str, &Value)) -> bool {
    let is_closed = |rule: &Value| {
        let voices = voices(server, rule).concat();
        rule["enabled"] == false
            || !voices.is_empty() && voices.iter().all(|it| it != "*" && it != id)
    };
    let mut rules = entries(&server["channels"]).peekable();
    if rules.peek().is_some() {
        rules.all(|(_, it)| is_closed(it))
    } else {
        is_closed(&Value::Null)
    }
}

/// Where every account hears one user alone.
pub(super) fn private_channels(config: &Value) -> Vec<ChannelId> {
    [private_on_discord(config), private_on_telegram(config)].concat()
}

fn private_on_telegram(config: &Value) -> Vec<ChannelId> {
    let top = &config["channels"]["telegram"];
    let has_one = |rule: &Value| {
        let users = Vec::from_iter(listed(&rule["allowFrom"]));
        rule["topics"].is_null() && matches!(&users[..], [id] if id.parse::<u64>().is_ok())
    };
    let sections = [top].into_iter().chain(entries(&top["accounts"]).map(|it| it.1));
    let each = sections.filter_map(|section| {
        let groups = telegram_groups(top, section);
        let hears_anyone =
            entries(groups).next().is_some() || telegram_policy(config, section) == "open";
        let private = entries(groups).filter(|(_, rule)| has_one(rule));
        hears_anyone.then(|| BTreeSet::from_iter(private.filter_map(|it| platform::channel(it.0))))
    });
    each.reduce(|a, b| &a & &b).into_iter().flatten().collect()
}

/// An account's `guilds` replace the usual ones.
fn private_on_discord(config: &Value) -> Vec<ChannelId> {
    let discord = &config["channels"]["discord"];
    let in_server = |(_, server): (&str, &Value)| -> Vec<ChannelId> {
        let has_one = |rule: &Value| {
            let [users, roles] = voices(server, rule);
            roles.is_empty() && matches!(&users[..], [id] if id.parse::<u64>().is_ok())
        };
        let rules = entries(&server["channels"]).filter(|(_, rule)| has_one(rule));
        rules.filter_map(|(id, _)| id.parse().ok().map(ChannelId)).collect()
    };
    let sections = [discord].into_iter().chain(entries(&discord["accounts"]).map(|it| it.1));
    let each = sections.filter_map(|section| {
        let servers =
            [section, discord].into_iter().map(|it| &it["guilds"]).find(|it| it.is_object());
        let hears_anyone = servers.is_some() || policy(config, section) == "open";
        let private = servers.into_iter().flat_map(entries).flat_map(in_server);
        hears_anyone.then(|| private.collect::<BTreeSet<_>>())
    });
    each.reduce(|a, b| &a & &b).into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_group_is_private_only_if_no_account_lets_a_second_voice_in() {
        let private = |top: &Value, own: &Value| {
            let section = |rule: &Value| json!({"groups": {"-5": rule}});
            let mut telegram = section(top);
            telegram["accounts"] = json!({"a": section(own), "b": {}});
            private_channels(&json!({"channels": {"telegram": telegram}}))
        };
        let closed = json!({"allowFrom": ["tg:7"]});
        assert_eq!(private(&closed, &closed), [platform::channel("-5").unwrap()]);
        let with_a_topic = json!({"allowFrom": [7], "topics": {"3": {"allowFrom": [8]}}});
        for open in
            [json!({}), json!({"allowFrom": [7, 8]}), json!({"allowFrom": ["*"]}), with_a_topic]
        {
            assert_eq!([private(&closed, &open), private(&open, &closed)], [[], []], "{open}");
        }
    }

    #[test]
    fn a_channel_is_private_only_if_no_account_lets_a_second_voice_in() {
        let section = |rule: &Value| {
            let rules = json!({"1": {"users": ["7"], "roles": []}, "2": rule});
            json!({"guilds": {"g": {"roles": ["5"], "channels": rules}}})
        };
        let private = |mut top: Value, own: Value| {
            top["accounts"] = json!({"a": own, "b": {}});
            private_channels(&json!({"channels": {"discord": top}})).len()
        };
        let closed = || section(&json!({"users": ["<@7>"], "roles": []}));
        assert_eq!([private(closed(), closed()), private(json!({}), closed())], [2, 2]);
        for users in [json!([]), json!(["7", "8"]), json!(["*"]), json!(["accessGroup:7"])] {
            let open = || section(&json!({"users": users, "roles": []}));
            assert_eq!([private(closed(), open()), private(open(), closed())], [1, 1], "{users}");
        }
        assert_eq!(private(closed(), section(&json!({"users": ["7"]}))), 1);
        assert_eq!(private(json!({"groupPolicy": "open"}), closed()), 0);
    }
}
