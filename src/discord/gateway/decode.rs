//! Turns the gateway's events into the core's, and remembers the little that this takes.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use snowflake::{GuildId, RoleId};

use super::Incoming;
use crate::core::{ChannelId, LinkEvent, MessageId, PONG, Receipt, UserId};
use crate::discord::members::Members;
use crate::discord::message::WireMessage;
use crate::discord::model::{Channel, Role, User, lenient};
use crate::discord::servers::Absence;
use crate::discord::{Rest, Servers};

/// How many of each kind of thing are remembered. A server has at most 1,000 active threads.
const REMEMBERED: usize = 2_048;
/// Of how many servers they are remembered before those are served, as a reload may make them.
const MOST_SERVERS: usize = 100;

pub(crate) struct Decoder {
    home: GuildId,
    servers: Servers,
    layouts: BTreeMap<GuildId, Layout>,
    /// The authors of bots' messages, for edits that do not name one.
    authors: Newest<MessageId, UserId>,
    members: Members,
}

#[derive(Default)]
struct Layout {
    thread_parents: Newest<ChannelId, ChannelId>,
    role_bots: Newest<RoleId, UserId>,
}

/// A map that forgets its lowest ids, which are the oldest.
struct Newest<K, V>(BTreeMap<K, V>);

impl<K, V> Default for Newest<K, V> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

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

/// The events that list roles, channels or threads. `GUILD_CREATE` names the server as `id`.
#[derive(Deserialize)]
struct Listing {
    id: Option<GuildId>,
    guild_id: Option<GuildId>,
    #[serde(default, deserialize_with = "lenient")]
    role: Option<Role>,
    #[serde(default, deserialize_with = "lenient")]
    roles: Vec<Role>,
    #[serde(default, deserialize_with = "lenient")]
    channels: Vec<Channel>,
    #[serde(default, deserialize_with = "lenient")]
    threads: Vec<Channel>,
}

/// A server is gone: for a while if it is `unavailable`, and otherwise the canary was removed.
#[derive(Deserialize)]
struct Departure {
    id: GuildId,
    #[serde(default, deserialize_with = "lenient")]
    unavailable: bool,
}

#[derive(Deserialize)]
struct WireReceipt {
    guild_id: GuildId,
    user_id: UserId,
    channel_id: ChannelId,
    message_id: Option<MessageId>,
    #[serde(default)]
    emoji: Value,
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
    pub fn new(home: GuildId) -> Self {
        let (servers, layouts, authors, members): (Servers, _, _, _) = Default::default();
        servers.set_home(home);
        Self { home, servers, layouts, authors, members }
    }

    /// It will hear the servers that `rest` serves, and tell it of their channels and their bots.
    pub(super) fn telling(self, rest: &Rest) -> Self {
        rest.servers.set_home(self.home);
        Self { members: rest.members.clone(), servers: rest.servers.clone(), ..self }
    }

    /// `None` for an event that is unreadable, of no use to the core, or from no served server.
    pub fn decode(&mut self, name: &str, data: &str) -> Option<Incoming> {
        match name {
            "MESSAGE_CREATE" => {
                let wire: WireMessage = parse(name, data)?;
                wire.guild_id.inspect(|guild| self.servers.heard(*guild, wire.id));
                self.message(wire)
            }
            "MESSAGE_UPDATE" => {
                // A pin, a new thread and a link's preview send the whole message again, however
                // old, with no time of edit. Only what we have heard from a bot is safe to repeat.
                let wire: WireMessage = parse(name, data)?;
                let is_known = self.authors.get(wire.id).is_some();
                if is_known || wire.edited_timestamp.is_some() { self.message(wire) } else { None }
            }
            "TYPING_START" | "MESSAGE_REACTION_ADD" => {
                let WireReceipt { guild_id, user_id, channel_id, message_id, emoji } =
                    parse(name, data)?;
                let thread_of = Some(snowflake::start_of(channel_id));
                let receipt = Receipt {
                    user: user_id,
                    channel: channel_id,
                    thread_of,
                    message: message_id,
                    is_pong: emoji["name"] == PONG,
                };
                let is_ours = self.servers.note(channel_id, guild_id);
                is_ours.then_some(Incoming::Link(LinkEvent::Receipt(receipt)))
            }
            "INTERACTION_CREATE" => {
                let interaction: Value = parse(name, data)?;
                let guild = GuildId::deserialize(interaction.get("guild_id")?).ok()?;
                self.servers.serves(guild).then_some(Incoming::Interaction(interaction))
            }
            "CHANNEL_CREATE" | "THREAD_CREATE" | "THREAD_UPDATE" => {
                let channel: Channel = parse(name, data)?;
                self.learn(channel.guild_id?, &[], &[channel]);
                None
            }
            "GUILD_CREATE" | "GUILD_ROLE_CREATE" | "GUILD_ROLE_UPDATE" | "THREAD_LIST_SYNC" => {
                let mut listing: Listing = parse(name, data)?;
                let guild = listing.guild_id.or(listing.id)?;
                listing.roles.extend(listing.role);
                listing.channels.append(&mut listing.threads);
                self.learn(guild, &listing.roles, &listing.channels);
                if name == "GUILD_CREATE" {
                    self.servers.regain(guild);
                }
                None
            }
            "GUILD_DELETE" => {
                let Departure { id, unavailable } = parse(name, data)?;
                self.servers.lose(id, if unavailable { Absence::Outage } else { Absence::Removed });
                self.layouts.remove(&id);
                None
            }
            _ => None,
        }
    }

    /// One event for each message that a deletion names. `None` as for [`Self::decode`].
    pub fn deletions(&self, name: &str, data: &str) -> Option<Vec<LinkEvent>> {
        let Deletion { guild_id, channel_id: channel, id, mut ids } = parse(name, data)?;
        if !self.servers.serves(guild_id) {
            return None;
        }
        ids.extend(id);
        Some(ids.into_iter().map(|message| LinkEvent::Deleted { channel, message }).collect())
    }

    fn message(&mut self, mut wire: WireMessage) -> Option<Incoming> {
        if let Some(id) = self.authors.get(wire.id) {
            wire.author.get_or_insert(User { id, username: String::new(), bot: true });
            wire.guild_id = wire.guild_id.or_else(|| self.servers.of(wire.channel_id));
        }
        let guild = wire.guild_id.filter(|guild| self.servers.note(wire.channel_id, *guild))?;
        wire.tell(guild, &self.members);
        let layout = self.layouts.entry(guild).or_default();
        let parent = layout.thread_parents.get(wire.channel_id);
        let mut message = wire.into_speech(parent, |role| layout.role_bots.get(role))?;
        if self.servers.is_foreign(message.author, guild) {
            return None;
        }
        message.mentions.retain(|user| !self.servers.is_foreign(*user, guild));
        if message.automated {
            self.authors.insert(message.id, message.author);
        }
        Some(Incoming::Link(LinkEvent::Message(message)))
    }

    fn learn(&mut self, guild: GuildId, roles: &[Role], channels: &[Channel]) {
        for channel in channels {
            self.servers.note(channel.id, guild);
        }
        let has_room = self.layouts.len() < MOST_SERVERS || self.layouts.contains_key(&guild);
        if !has_room && !self.servers.serves(guild) {
            return;
        }
        let layout = self.layouts.entry(guild).or_default();
        for (role, bot) in roles.iter().filter_map(|role| Some((role.id, role.bot()?))) {
            layout.role_bots.insert(role, bot);
        }
        for (thread, parent) in channels.iter().filter_map(|it| Some((it.id, it.thread_of()?))) {
            layout.thread_parents.insert(thread, parent);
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
    fn a_bot_is_heard_and_mentioned_only_in_the_servers_of_its_own_channels() {
        let mut decoder = Decoder::new(OURS);
        decoder.servers.name_channels([(UserId(30), [ChannelId(11)].into())].into());
        let listing = json!({"id": "2", "channels": [{"id": "11", "type": 0}]});
        decoder.decode("GUILD_CREATE", &listing.to_string());
        for (guild, is_its_own) in [("1", false), ("2", true)] {
            let own = message(json!({"guild_id": guild}));
            assert_eq!(hear(&mut decoder, &own).is_some(), is_its_own);
            let (author, mentions) = (json!({"id": "5"}), json!([{"id": "30"}]));
            let to_it = message(json!({"guild_id": guild, "author": author, "mentions": mentions}));
            assert_eq!(hear(&mut decoder, &to_it).unwrap().mentions.len(), usize::from(is_its_own));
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
        assert_eq!(decoder.layouts[&OURS].thread_parents.0.len(), REMEMBERED);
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
