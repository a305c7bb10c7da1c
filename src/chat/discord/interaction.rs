//! Reads the few fields of an interaction that we need, so that no new field can break it.

use serde::Deserialize;
use serde_json::Value;
use serenity::all::{InteractionType, MessageFlags};
use snowflake::{GuildId, RoleId};

use crate::chat::button;
use crate::chat::request::{Account, Options, Request, masked};
use crate::core::UserId;
use crate::discord::permissions::{self, Permissions};

/// It has no `Debug`, because `token` lets anyone speak as the canary.
pub struct Interaction {
    pub id: u64,
    pub token: String,
    pub kind: Kind,
    pub guild: Option<GuildId>,
    /// What the person has in that server.
    pub roles: Vec<RoleId>,
    pub permissions: Permissions,
    pub request: Request,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Command,
    Autocomplete,
    /// A button on a message that all can see.
    Button,
    /// A button on one of our private replies.
    PrivateButton,
}

impl Interaction {
    /// `None` if it is no command or button, or cannot be answered.
    pub fn read(raw: &Value) -> Option<Self> {
        let data = &raw["data"];
        let flags = MessageFlags::deserialize(&raw["message"]["flags"]).unwrap_or_default();
        let is_private = flags.contains(MessageFlags::EPHEMERAL);
        let kind = match InteractionType::deserialize(&raw["type"]).ok()? {
            InteractionType::Command => Kind::Command,
            InteractionType::Component if is_private => Kind::PrivateButton,
            InteractionType::Component => Kind::Button,
            InteractionType::Autocomplete => Kind::Autocomplete,
            _ => return None,
        };
        let (command, options) = match kind {
            Kind::Command | Kind::Autocomplete => subcommand(&data["options"][0]),
            Kind::Button | Kind::PrivateButton => button::read(data["custom_id"].as_str()?),
        };
        let member = &raw["member"];
        let from = account(&member["user"]).or_else(|| account(&raw["user"]))?;
        Some(Self {
            id: scalar(&raw["id"])?.parse().ok()?,
            token: scalar(&raw["token"])?,
            kind,
            guild: GuildId::deserialize(&raw["guild_id"]).ok(),
            roles: Vec::deserialize(&member["roles"]).unwrap_or_default(),
            permissions: permissions::parse(&scalar(&member["permissions"]).unwrap_or_default()),
            request: Request { from, command, options },
        })
    }
}

fn subcommand(raw: &Value) -> (String, Options) {
    let options = raw["options"].as_array().into_iter().flatten();
    let options =
        options.filter_map(|option| scalar(&option["name"]).zip(scalar(&option["value"])));
    (scalar(&raw["name"]).unwrap_or_default(), masked(options.collect()))
}

fn account(raw: &Value) -> Option<Account> {
    Some(Account {
        id: UserId::deserialize(&raw["id"]).ok()?,
        name: scalar(&raw["username"]).unwrap_or_else(|| "somebody".to_owned()),
    })
}

fn scalar(raw: &Value) -> Option<String> {
    match raw {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(raw.to_string()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn odd_and_unknown_fields_do_not_spoil_a_command() {
        let raw = json!({
            "type": 2, "id": 7, "token": "t", "guild_id": "5", "novelty": [{}],
            "member": { "user": { "id": "9" }, "roles": null, "permissions": 32 },
            "data": { "options": [{ "name": "pause", "options": [
                { "name": "all", "value": true }, { "name": "for", "value": " 1h " }, 3,
            ]}]},
        });
        let Interaction { request: read, permissions, .. } = Interaction::read(&raw).unwrap();
        assert_eq!((read.command.as_str(), read.option("for")), ("pause", Some("1h")));
        assert!(read.is_on("all") && permissions == Permissions::MANAGE_GUILD);
        assert_eq!(read.from.signature(), "somebody (9)");
    }

    #[test]
    fn permissions_past_64_bits_do_not_hide_the_others() {
        let member =
            json!({ "user": { "id": "9" }, "permissions": (1_u128 << 70 | 32).to_string() });
        let raw = json!({ "type": 2, "id": 7, "token": "t", "member": member });
        assert_eq!(Interaction::read(&raw).unwrap().permissions, Permissions::MANAGE_GUILD);
    }

    #[test]
    fn what_cannot_be_answered_is_ignored() {
        for raw in [json!(null), json!([]), json!({ "type": 2, "data": "x" }), json!({ "type": 5 })]
        {
            assert!(Interaction::read(&raw).is_none(), "{raw}");
        }
    }
}
