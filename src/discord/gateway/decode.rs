//! Turns the gateway's events into the core's, and remembers the little that this takes.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use snowflake::{GuildId, RoleId};

use super::Incoming;
use crate::core::{ChannelId, LinkEvent, MessageId, Receipt, UserId};
use crate::discord::members::Members;
use crate::discord::message::WireMessage;
use crate::discord::model::{Channel, Role, User, lenient};

/// How many of each kind of thing are remembered. A server has at most 1,000 active threads.
const REMEMBERED: usize = 2_048;

pub(crate) struct Decoder {
    guild: GuildId,
    thread_parents: Newest<ChannelId, ChannelId>,
    role_bots: Newest<RoleId, UserId>,
    /// The authors of bots' messages, for edits that do not name one.
    authors: Newest<MessageId, UserId>,
    members: Members,
}

/// A map that forgets its lowest ids, which are the oldest.
struct Newest<K, V>(BTreeMap<K, V>);

impl<K: Ord, V: Copy> Newest<K, V> {
    fn insert(&mut self, key: K, value: V) {
        if self.0.len() >= REMEMBERED && !self.0.contains_key(&key) {
            self.0.pop_first();
        }
        self.0.insert(key, value);
    }

    fn get(&self, key: K) -> Option<V> {
        self.0.get(&key).copied()
    }
}

/// The events that list roles or threads. `GUILD_CREATE` names the server as `id`.
#[derive(Deserialize)]
struct Listing {
    id: Option<GuildId>,
    guild_id: Option<GuildId>,
    #[serde(default, deserialize_with = "lenient")]
    role: Option<Role>,
    #[serde(default, deserialize_with = "lenient")]
    roles: Vec<Role>,
    #[serde(default, deserialize_with = "lenient")]
    threads: Vec<Channel>,
}

#[derive(Deserialize)]
struct WireReceipt {
    guild_id: GuildId,
    user_id: UserId,
    channel_id: ChannelId,
    message_id: Option<MessageId>,
}

/// A deletion names one message in `id`, and a bulk deletion several in `ids`.
#[derive(Deserialize)]
struct Deletion {
    guild_id: GuildId,
    channel_id: ChannelId,
    id: Option<MessageId>,
    #[serde(default)]
    ids: Vec<MessageId>,
}

impl Decoder {
    pub fn new(guild: GuildId) -> Self {
        Self {
            guild,
            thread_parents: Newest(BTreeMap::new()),
            role_bots: Newest(BTreeMap::new()),
            authors: Newest(BTreeMap::new()),
            members: Members::default(),
        }
    }

    /// It will note in `members` what messages say of the bots that they mention.
    pub(super) fn telling(self, members: Members) -> Self {
        Self { members, ..self }
    }

    /// `None` for an event that is unreadable, of no use to the core, or not from our server.
    pub fn decode(&mut self, name: &str, data: &str) -> Option<Incoming> {
        match name {
            "MESSAGE_CREATE" => self.message(parse(name, data)?),
            "MESSAGE_UPDATE" => {
                // A pin, a new thread and a link's preview send the whole message again, however
                // old, with no time of edit. Only what we have heard from a bot is safe to repeat.
                let wire: WireMessage = parse(name, data)?;
                let is_known = self.authors.get(wire.id).is_some();
                if is_known || wire.edited_timestamp.is_some() { self.message(wire) } else { None }
            }
            "TYPING_START" | "MESSAGE_REACTION_ADD" => {
                let WireReceipt { guild_id, user_id, channel_id, message_id } = parse(name, data)?;
                let thread_of = Some(snowflake::start_of(channel_id));
                let receipt =
                    Receipt { user: user_id, channel: channel_id, thread_of, message: message_id };
                (guild_id == self.guild).then_some(Incoming::Link(LinkEvent::Receipt(receipt)))
            }
            "INTERACTION_CREATE" => {
                let interaction: Value = parse(name, data)?;
                let guild = GuildId::deserialize(interaction.get("guild_id")?).ok()?;
                (guild == self.guild).then_some(Incoming::Interaction(interaction))
            }
            "THREAD_CREATE" | "THREAD_UPDATE" => {
                let thread: Channel = parse(name, data)?;
                if thread.guild_id == Some(self.guild) {
                    self.learn(&[], &[thread]);
                }
                None
            }
            "GUILD_CREATE" | "GUILD_ROLE_CREATE" | "GUILD_ROLE_UPDATE" | "THREAD_LIST_SYNC" => {
                let mut listing: Listing = parse(name, data)?;
                if listing.guild_id.or(listing.id) == Some(self.guild) {
                    listing.roles.extend(listing.role);
                    self.learn(&listing.roles, &listing.threads);
                }
                None
            }
            _ => None,
        }
    }

    /// One event for each message that a deletion names. `None` as for [`Self::decode`].
    pub fn deletions(&self, name: &str, data: &str) -> Option<Vec<LinkEvent>> {
        let Deletion { guild_id, channel_id: channel, id, mut ids } = parse(name, data)?;
        if guild_id != self.guild {
            return None;
        }
        ids.extend(id);
        Some(ids.into_iter().map(|message| LinkEvent::Deleted { channel, message }).collect())
    }

    fn message(&mut self, mut wire: WireMessage) -> Option<Incoming> {
        if let Some(id) = self.authors.get(wire.id) {
            wire.author.get_or_insert(User { id, username: String::new(), bot: true });
        } else if wire.guild_id != Some(self.guild) {
            return None;
        }
        wire.tell(&self.members);
        let parent = self.thread_parents.get(wire.channel_id);
        let message = wire.into_speech(parent, |role| self.role_bots.get(role))?;
        if message.automated {
            self.authors.insert(message.id, message.author);
        }
        Some(Incoming::Link(LinkEvent::Message(message)))
    }

    fn learn(&mut self, roles: &[Role], threads: &[Channel]) {
        for (role, bot) in roles.iter().filter_map(|role| Some((role.id, role.bot()?))) {
            self.role_bots.insert(role, bot);
        }
        for (thread, parent) in threads.iter().filter_map(|it| Some((it.id, it.thread_of()?))) {
            self.thread_parents.insert(thread, parent);
        }
    }
}

fn parse<'a, T: Deserialize<'a>>(name: &str, data: &'a str) -> Option<T> {
    // The parser's error may quote what somebody wrote, so it stays out of the log.
    let unreadable = |_: &_| tracing::debug!(event = name, "skipped an unreadable event");
    serde_json::from_str(data).inspect_err(unreadable).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;
    use crate::core::Message;

    const OURS: GuildId = GuildId(1);

    /// A bot's message in our server, with `changes`.
    fn message(changes: Value) -> String {
        let mut message = json!({
            "id": "20", "channel_id": "10", "guild_id": OURS, "type": 0, "content": "hello",
            "author": {"id": "30", "bot": true},
        });
        message.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        message.to_string()
    }

    fn hear(decoder: &mut Decoder, data: &str) -> Option<Message> {
        hear_as("MESSAGE_CREATE", decoder, data)
    }

    fn hear_as(event: &str, decoder: &mut Decoder, data: &str) -> Option<Message> {
        match decoder.decode(event, data)? {
            Incoming::Link(LinkEvent::Message(message)) => Some(message),
            other => panic!("{other:?}"),
        }
    }

    fn hear_once(changes: Value) -> Option<Message> {
        hear(&mut Decoder::new(OURS), &message(changes))
    }

    #[test]
    fn only_speech_in_our_own_server_is_heard() {
        assert!(hear_once(json!({"type": 19})).is_some());
        assert_eq!(hear_once(json!({"type": 18})), None);
        assert_eq!(hear_once(json!({"guild_id": "2"})), None);
        assert_eq!(hear_once(json!({"guild_id": null})), None);
        for guild in [json!("2"), Value::Null] {
            let data = json!({"guild_id": guild, "user_id": "3", "channel_id": "4"}).to_string();
            assert!(Decoder::new(OURS).decode("INTERACTION_CREATE", &data).is_none());
            assert!(Decoder::new(OURS).decode("TYPING_START", &data).is_none());
        }
    }

    #[test]
    fn text_comes_from_content_embeds_and_components_and_not_from_their_ids() {
        let heard = hear_once(json!({
            "embeds": [{"title": "a", "url": "x", "fields": [{"name": "b", "value": "c"}]}],
            "components": [{"type": 17, "components": [{
                "type": 9,
                "components": [{"type": 10, "content": "d"}],
                "accessory": {"type": 2, "label": "e", "custom_id": "x"},
            }]}],
        }));
        assert_eq!(heard.unwrap().text.unmasked(), "hello\na\nb\nc\nd\ne");
    }

    #[test]
    fn the_preview_of_a_link_is_not_the_bots_words() {
        let embeds = json!([{"type": "article", "title": "a"}, {"type": "rich", "title": "b"}]);
        assert_eq!(hear_once(json!({"embeds": embeds})).unwrap().text.unmasked(), "hello\nb");
    }

    #[test]
    fn a_file_a_sticker_or_a_bare_picture_is_media_and_an_icon_or_a_preview_is_not() {
        let picture = json!({"url": "x"});
        let cases = [
            (json!({"attachments": [{"id": "1"}]}), true),
            (json!({"sticker_items": [{"id": "1"}]}), true),
            (json!({"embeds": [{"type": "rich", "image": picture}]}), true),
            (json!({"components": [{"type": 17, "components": [{"type": 12}]}]}), true),
            (json!({"attachments": [], "sticker_items": null}), false),
            (json!({"embeds": [{"title": "Error", "thumbnail": picture}]}), false),
            (json!({"embeds": [{"type": "article", "thumbnail": picture}]}), false),
        ];
        for (change, has_media) in cases {
            assert_eq!(hear_once(change.clone()).unwrap().has_media, has_media, "{change}");
        }
    }

    #[test]
    fn a_bots_old_message_is_news_when_it_is_edited_and_not_when_it_is_pinned() {
        let update = |change| hear_as("MESSAGE_UPDATE", &mut Decoder::new(OURS), &message(change));
        assert_eq!(update(json!({"pinned": true, "edited_timestamp": null})), None);
        assert!(update(json!({"edited_timestamp": "2026-01-02T03:04:05.678000+00:00"})).is_some());
    }

    #[test]
    fn an_application_speaks_through_a_webhook_only_if_the_webhook_is_the_author() {
        let author = |change| hear_once(change).unwrap().author;
        assert_eq!(author(json!({"webhook_id": "30", "application_id": "7"})), UserId(7));
        assert_eq!(author(json!({"webhook_id": "30"})), UserId(30));
        // A reply to a slash command has its bot as the author already.
        assert_eq!(author(json!({"webhook_id": "7", "application_id": "7"})), UserId(30));
    }

    #[test]
    fn an_odd_field_does_not_cost_the_message() {
        let odd = json!({"nonce": 77, "embeds": 5, "mentions": "?", "edited_timestamp": "soon"});
        let heard = hear_once(odd).unwrap();
        assert_eq!((heard.text.unmasked(), heard.nonce.as_deref()), ("hello", Some("77")));
    }

    #[test]
    fn an_edit_without_an_author_is_its_messages_authors() {
        let mut decoder = Decoder::new(OURS);
        let edit = json!({"id": "20", "channel_id": "10", "content": "K7Q4XD"}).to_string();
        assert_eq!(hear_as("MESSAGE_UPDATE", &mut decoder, &edit), None);
        hear(&mut decoder, &message(json!({}))).unwrap();
        let heard = hear_as("MESSAGE_UPDATE", &mut decoder, &edit).unwrap();
        assert_eq!((heard.author, heard.text.unmasked()), (UserId(30), "K7Q4XD"));
    }

    #[test]
    fn only_the_newest_threads_are_remembered() {
        let mut decoder = Decoder::new(OURS);
        for id in 100..10_000 {
            let thread = json!({"id": id, "type": 11, "guild_id": OURS, "parent_id": "10"});
            decoder.decode("THREAD_CREATE", &thread.to_string());
        }
        assert_eq!(decoder.thread_parents.0.len(), REMEMBERED);
        let heard = hear(&mut decoder, &message(json!({"channel_id": "9999"})));
        assert_eq!(heard.unwrap().parent, Some(ChannelId(10)));
    }

    #[test]
    fn components_nested_without_end_overflow_no_stack() {
        let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
        let data = message(json!({"components": "DEEP"})).replace("\"DEEP\"", &deep);
        assert_eq!(hear(&mut Decoder::new(OURS), &data).unwrap().text.unmasked(), "hello");
    }

    const FIELDS: &str = "(id|channel_id|guild_id|user_id|author|bot|type|content|embeds|\
        components|edited_timestamp|mentions|mention_roles|nonce|roles?|threads|tags|permissions)";

    fn any_json() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            Just(Value::Null),
            any::<i64>().prop_map(Value::from),
            any::<f64>().prop_map(Value::from),
            "[0-9]{1,21}|.{0,8}".prop_map(Value::from),
        ];
        leaf.prop_recursive(3, 16, 4, |inner| {
            let list = prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from);
            prop_oneof![
                list,
                prop::collection::vec((FIELDS, inner), 0..4).prop_map(Value::from_iter)
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_event_panics_and_only_a_vital_field_can_cost_a_message(
            field in FIELDS,
            value in any_json(),
        ) {
            let (mut decoder, data) = (Decoder::new(OURS), message(json!({&field: value})));
            for name in ["GUILD_CREATE", "THREAD_CREATE", "TYPING_START", "INTERACTION_CREATE"] {
                decoder.decode(name, &data);
            }
            let is_vital = ["id", "channel_id", "guild_id", "author", "type"].contains(&&*field);
            prop_assert!(hear(&mut decoder, &data).is_some() || is_vital);
        }
    }
}
