//! Scripted bots, which live inside the fake Discord and behave as they are told to.

use std::collections::{BTreeSet, VecDeque};
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::sleep;

use super::message::flag;
use super::payload::Payload;
use super::world::{Shared, World};
use super::{FakeDiscord, Message, Refusal, Request};
use botcanary_core::{ChannelId, PING, PONG, UserId};

static CODE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b([A-Z0-9]{3})-([A-Z0-9]{3})\b").expect("a valid pattern"));

/// What a working model makes of a probe: its last code, without the dash.
pub fn solve(text: &str) -> Option<String> {
    CODE.captures_iter(text).last().map(|code| code.extract::<2>().1.concat())
}

/// What a bot does when it is mentioned.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Behaviour {
    /// Types, and after its delay answers: with the code if there is one, else with `pong`.
    #[default]
    Healthy,
    /// Types, and never answers: the classic zombie.
    Silent,
    /// Does nothing at all.
    Deaf,
    /// Healthy to people, and deaf to bots.
    IgnoresBots,
    /// Repeats what it was sent.
    Echo,
    /// Answers with this, such as an error.
    Says(String),
    /// Answers with a picture and no text.
    Picture,
    /// Posts a draft that holds the right answer, deletes it after its delay, and says no more.
    DeletesDraft,
}

/// How a bot that hears answers a ping: the guards' own, or a mention with `!alive`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pong {
    #[default]
    Reaction,
    Reply,
}

/// What a bot posts for a mention.
enum Answer {
    Text(String),
    Picture,
    /// A text that it takes back.
    Draft(String),
}

/// The form that a bot's answers take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Plain,
    Reply,
    /// A reaction, and the answer in a thread that is named after the mention.
    Thread,
    /// A few words first, and the answer in a thread that it opens on those.
    OwnThread,
    /// Through a webhook of its application.
    Webhook,
    /// A placeholder, which is edited into the answer.
    Edits,
    Embed,
    /// Components V2.
    Components,
    /// A few words first, and the answer in a second message.
    Several,
}

impl Shape {
    pub const ALL: [Self; 9] = [
        Self::Plain,
        Self::Reply,
        Self::Thread,
        Self::OwnThread,
        Self::Webhook,
        Self::Edits,
        Self::Embed,
        Self::Components,
        Self::Several,
    ];
}

#[derive(Default)]
pub struct Script {
    behaviour: Behaviour,
    /// For the next few mentions, before `behaviour` applies again.
    queued: VecDeque<Behaviour>,
    after_restart: Behaviour,
    pong: Pong,
    shape: Shape,
    delay: Duration,
    restarts: usize,
}

/// A mention that a scripted bot is acting on.
pub struct Cue {
    guild: snowflake::GuildId,
    bot: UserId,
    /// A restart ends the work of the run before it.
    run: usize,
    mention: Message,
    answer: Answer,
    shape: Shape,
    delay: Duration,
}

/// A scripted bot.
#[derive(Clone)]
pub struct Bot {
    pub id: UserId,
    pub name: String,
    discord: FakeDiscord,
}

impl FakeDiscord {
    /// Adds a healthy bot that answers at once, in plain messages.
    pub fn add_bot(&self, name: &str) -> Bot {
        let id = self.add_account(name);
        self.world.write(|world| world.scripts.insert(id, Script::default()));
        Bot { id, name: name.into(), discord: self.clone() }
    }

    /// A webhook that restarts these bots together, as one service.
    pub fn restart_url(&self, bots: &[&Bot]) -> String {
        let names: Vec<_> = bots.iter().map(|bot| bot.name.as_str()).collect();
        self.hook_url(&format!("restart/{}", names.join("+")))
    }
}

impl Bot {
    fn script<T>(&self, change: impl FnOnce(&mut Script) -> T) -> T {
        self.discord.world.write(|world| change(world.scripts.entry(self.id).or_default()))
    }

    pub fn set(&self, behaviour: Behaviour) -> &Self {
        self.script(|script| script.behaviour = behaviour);
        self
    }

    /// Behaves so for the next mentions, one each, and then as before.
    pub fn queue(&self, behaviours: impl IntoIterator<Item = Behaviour>) -> &Self {
        self.script(|script| script.queued.extend(behaviours));
        self
    }

    pub fn set_shape(&self, shape: Shape) -> &Self {
        self.script(|script| script.shape = shape);
        self
    }

    pub fn set_pong(&self, pong: Pong) -> &Self {
        self.script(|script| script.pong = pong);
        self
    }

    /// How long it takes to answer. A restart brings this back to zero.
    pub fn set_delay(&self, delay: Duration) -> &Self {
        self.script(|script| script.delay = delay);
        self
    }

    /// What a restart leaves it as; healthy, unless this is called.
    pub fn set_after_restart(&self, behaviour: Behaviour) -> &Self {
        self.script(|script| script.after_restart = behaviour);
        self
    }

    /// The webhook that restarts it. Its route, for a fault, is `POST /hooks/restart/NAME`.
    pub fn restart_url(&self) -> String {
        self.discord.restart_url(&[self])
    }

    /// How many of the behaviours that were queued have yet to meet a mention.
    pub fn queued(&self) -> usize {
        self.discord.world.read(|world| world.scripts.get(&self.id).map_or(0, |it| it.queued.len()))
    }

    pub fn restarts(&self) -> usize {
        self.discord.world.read(|world| world.scripts.get(&self.id).map_or(0, |it| it.restarts))
    }

    /// The requests that its own [`restart_url`](Self::restart_url) has had.
    pub fn restart_calls(&self) -> Vec<Request> {
        self.discord.hook_calls(&format!("restart/{}", self.name))
    }

    pub fn say(&self, channel: ChannelId, text: &str) -> Result<Message, Refusal> {
        self.discord.say(self.id, channel, text)
    }

    /// Gives the right answer to `mention` now, whatever its behaviour.
    pub fn answer(&self, mention: &Message) -> Result<Message, Refusal> {
        self.say(mention.channel, &right_answer(mention))
    }
}

fn right_answer(mention: &Message) -> String {
    solve(&mention.content).unwrap_or_else(|| "pong".into())
}

impl World {
    /// Sets to work each scripted bot that `message` mentions, by name or by its managed role.
    pub fn cue(&mut self, message: &Message) {
        let by_role = message.pinged.roles.iter().filter_map(|id| self.guild.roles.get(id)?.bot);
        let bots: BTreeSet<_> = message.pinged.users.iter().copied().chain(by_role).collect();
        for bot in bots {
            let hears = bot != message.author && self.guild.may(bot, message.channel, 0);
            let Some(script) = self.scripts.get_mut(&bot).filter(|_| hears && !self.faults.outage)
            else {
                continue;
            };
            if message.content.ends_with(PING) || message.content.ends_with("!alive") {
                let (channel, alive) = (message.channel, json!({"content": "I am alive."}));
                let _ = match (&script.behaviour, script.pong) {
                    (Behaviour::Deaf | Behaviour::IgnoresBots, _) => continue,
                    (_, Pong::Reaction) => self.react(bot, channel, message.id, PONG),
                    (_, Pong::Reply) => self.post(bot, channel, alive.into()).map(drop),
                };
                continue;
            }
            let Script { shape, delay, restarts: run, .. } = *script;
            let answer = match script.queued.pop_front().unwrap_or_else(|| script.behaviour.clone())
            {
                Behaviour::Deaf => continue,
                Behaviour::IgnoresBots if self.guild.is_bot(message.author) => continue,
                Behaviour::Silent => None,
                Behaviour::Healthy | Behaviour::IgnoresBots => {
                    Some(Answer::Text(right_answer(message)))
                }
                Behaviour::Echo => Some(Answer::Text(message.content.clone())),
                Behaviour::Says(text) => Some(Answer::Text(text)),
                Behaviour::Picture => Some(Answer::Picture),
                Behaviour::DeletesDraft => Some(Answer::Draft(right_answer(message))),
            };
            let _ = self.start_typing(bot, message.channel);
            if let Some(answer) = answer {
                let _ = self.cues.send(Cue {
                    guild: self.guild.id,
                    bot,
                    run,
                    mention: message.clone(),
                    answer,
                    shape,
                    delay,
                });
            }
        }
    }

    /// The hook `restart/a+b` restarts the bots `a` and `b`. Other hooks do nothing.
    pub fn run_hook(&mut self, hook: &str) {
        let Some(names) = hook.strip_prefix("restart/") else { return };
        for (id, account) in &self.guild.accounts {
            let is_named = names.split('+').any(|name| name == account.name);
            if let Some(script) = self.scripts.get_mut(id).filter(|_| is_named) {
                script.restarts += 1;
                script.behaviour = script.after_restart.clone();
                script.delay = Duration::ZERO;
                script.queued.clear();
            }
        }
    }
}

/// Plays each cue in a task of its own.
pub async fn direct(world: Shared, mut cues: mpsc::UnboundedReceiver<Cue>) {
    while let Some(cue) = cues.recv().await {
        let world = world.within(cue.guild);
        tokio::spawn(cue.play(world));
    }
}

impl Cue {
    async fn play(self, world: Shared) -> Result<(), Refusal> {
        let payload = match &self.answer {
            Answer::Text(text) => self.words(text),
            Answer::Picture => self.picture(),
            Answer::Draft(text) => return self.draft(text, &world).await,
        };
        self.deliver(payload, &world).await.map(drop)
    }

    fn words(&self, text: &str) -> Payload {
        Payload::from(match self.shape {
            Shape::Reply => {
                json!({"content": text, "message_reference": {"message_id": self.mention.id}})
            }
            Shape::Embed => json!({"embeds": [{"description": text}]}),
            Shape::Components => json!({
                "flags": flag::COMPONENTS_V2,
                "components": [{"type": 17, "components": [{"type": 10, "content": text}]}],
            }),
            _ => json!({"content": text}),
        })
    }

    fn picture(&self) -> Payload {
        let picture = json!({"url": "https://cdn.invalid/picture.png"});
        match self.shape {
            Shape::Embed => Payload::from(json!({"embeds": [{"image": picture}]})),
            Shape::Components => Payload::from(json!({
                "flags": flag::COMPONENTS_V2,
                "components": [{"type": 12, "items": [{"media": picture}]}],
            })),
            _ => Payload { files: vec![("picture.png".into(), "PNG".into())], ..self.words("") },
        }
    }

    async fn draft(&self, text: &str, world: &Shared) -> Result<(), Refusal> {
        let channel = self.mention.channel;
        let draft = world.write(|world| world.post(self.bot, channel, self.words(text)))?;
        sleep(self.delay).await;
        world.write(|world| world.delete(self.bot, channel, draft.id))
    }

    async fn deliver(&self, payload: Payload, world: &Shared) -> Result<Message, Refusal> {
        let (bot, Message { channel, id, .. }) = (self.bot, &self.mention);
        let (channel, id) = (*channel, *id);
        let post = |world: &mut World, channel, body: Value| world.post(bot, channel, body.into());
        let placeholder = world.write(|world| match self.shape {
            Shape::Edits => post(world, channel, json!({"content": "…"})).map(Some),
            Shape::OwnThread => {
                post(world, channel, json!({"content": "See the thread."})).map(Some)
            }
            Shape::Several => post(world, channel, json!({"content": "Let me see."})).map(|_| None),
            Shape::Thread => world.react(bot, channel, id, "👀").map(|()| None),
            _ => Ok(None),
        })?;
        if !self.delay.is_zero() {
            sleep(self.delay).await;
        }
        world.write(|world| {
            let is_same_run = world.scripts.get(&bot).is_some_and(|it| it.restarts == self.run);
            if world.faults.outage || !is_same_run {
                return Err(Refusal::no_access());
            }
            let from = placeholder.map_or(id, |placeholder| placeholder.id);
            match self.shape {
                Shape::Edits => world.edit(bot, channel, from, payload),
                Shape::Webhook => world.execute_webhook(bot, channel, payload),
                Shape::Thread | Shape::OwnThread => {
                    let name: String = self.mention.content.chars().take(100).collect();
                    let thread = world.start_thread(bot, channel, from, &name)?;
                    world.post(bot, thread, payload)
                }
                _ => world.post(bot, channel, payload),
            }
        })
    }
}
