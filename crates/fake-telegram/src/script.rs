//! Scripted bots, which live inside the fake Telegram and behave as they are told to. They hear
//! only what Telegram would deliver to them.

use std::collections::VecDeque;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use tokio::sync::mpsc;
use tokio::time::sleep;

use crate::posting::{Content, Manner};
use crate::world::{Shared, World};
use crate::{FakeTelegram, Message, Refusal};

const PING: &str = "botcanary-ping";
const PONG: &str = "🐤";
/// How many messages a bot remembers having heard.
const DEPTH: usize = 2_000;

static CODE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b([A-Z0-9]{3})-([A-Z0-9]{3})\b").expect("a valid pattern"));

/// What a working model makes of a probe: its last code, without the dash.
pub fn solve(text: &str) -> Option<String> {
    CODE.captures_iter(text).last().map(|code| code.extract::<2>().1.concat())
}

/// What a bot does with a message that is meant for it.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Behaviour {
    /// Answers after its delay: with the code if there is one, else with `pong`.
    #[default]
    Healthy,
    /// Hears, and so answers what needs no model, but ends no turn.
    Silent,
    /// Hears nothing.
    Deaf,
    /// Repeats what it was sent.
    Echo,
    /// Answers with this, such as an error.
    Says(String),
    /// Answers with a picture and no text.
    Picture,
}

/// The form that a bot's answers take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Plain,
    Reply,
    /// A placeholder, which is edited into the answer.
    Edits,
    /// A `rich_message`, which has no `text`.
    Rich,
}

impl Shape {
    pub const ALL: [Self; 4] = [Self::Plain, Self::Reply, Self::Edits, Self::Rich];
}

/// What a bot does with a command that it does not have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Commands {
    /// It goes to the model, as in OpenClaw. `/whoami` is heard and not answered.
    #[default]
    Answered,
    /// It says that the command is unknown, as Hermes does. It answers `/whoami` without a turn.
    Unknown,
    /// It says nothing, as Claude Code's plugin does.
    Dropped,
}

#[derive(Default)]
pub struct Script {
    behaviour: Behaviour,
    /// For the next few messages, before `behaviour` applies again.
    queued: VecDeque<Behaviour>,
    after_restart: Behaviour,
    shape: Shape,
    commands: Commands,
    is_guarded: bool,
    delay: Duration,
    restarts: usize,
    heard: VecDeque<Message>,
}

/// An answer that a scripted bot is working on.
pub struct Cue {
    bot: i64,
    /// A restart ends the work of the run before it.
    run: usize,
    question: Message,
    answer: Content,
    shape: Shape,
    delay: Duration,
}

/// A scripted bot.
#[derive(Clone)]
pub struct Bot {
    pub id: i64,
    /// Its username, without the `@`.
    pub name: String,
    telegram: FakeTelegram,
}

impl FakeTelegram {
    /// Adds a healthy bot to `probes`, which answers at once, in plain messages.
    pub fn add_bot(&self, username: &str) -> Bot {
        let id = self.add_account(username);
        self.world.write(|world| world.scripts.insert(id, Script::default()));
        Bot { id, name: self.username(id), telegram: self.clone() }
    }
}

impl Bot {
    fn script(&self, change: impl FnOnce(&mut Script)) -> &Self {
        self.telegram.world.write(|world| change(world.scripts.entry(self.id).or_default()));
        self
    }

    pub fn set(&self, behaviour: Behaviour) -> &Self {
        self.script(|script| script.behaviour = behaviour)
    }

    /// Behaves so for the next messages, one each, and then as before.
    pub fn queue(&self, behaviours: impl IntoIterator<Item = Behaviour>) -> &Self {
        self.script(|script| script.queued.extend(behaviours))
    }

    pub fn set_shape(&self, shape: Shape) -> &Self {
        self.script(|script| script.shape = shape)
    }

    pub fn set_commands(&self, commands: Commands) -> &Self {
        self.script(|script| script.commands = commands)
    }

    /// A guard answers the canary's ping, without a turn.
    pub fn set_guarded(&self, on: bool) -> &Self {
        self.script(|script| script.is_guarded = on)
    }

    /// How long a turn takes. A restart brings this back to zero.
    pub fn set_delay(&self, delay: Duration) -> &Self {
        self.script(|script| script.delay = delay)
    }

    /// What a restart leaves it as; healthy, unless this is called.
    pub fn set_after_restart(&self, behaviour: Behaviour) -> &Self {
        self.script(|script| script.after_restart = behaviour)
    }

    pub fn restart(&self) {
        self.telegram.world.write(|world| world.restart(&self.name));
    }

    /// The webhook that restarts it. It works in an outage too.
    pub fn restart_url(&self) -> String {
        format!("http://{}/hooks/restart/{}", self.telegram.address, self.name)
    }

    pub fn restarts(&self) -> usize {
        self.telegram.world.read(|world| world.scripts[&self.id].restarts)
    }

    /// The latest messages that were meant for it, and that it was not deaf to.
    pub fn heard(&self) -> Vec<Message> {
        self.telegram.world.read(|world| world.scripts[&self.id].heard.iter().cloned().collect())
    }

    pub fn say(&self, chat: i64, text: &str) -> Result<Message, Refusal> {
        self.telegram.say(self.id, chat, text)
    }

    /// Gives the right answer to `question` now, whatever its behaviour.
    pub fn answer(&self, question: &Message) -> Result<Message, Refusal> {
        self.say(question.chat, &right_answer(question))
    }
}

fn right_answer(question: &Message) -> String {
    solve(&question.text).unwrap_or_else(|| "pong".into())
}

impl World {
    /// Sets a scripted bot to work on a message that was delivered to it, if it is meant for it.
    pub fn cue(&mut self, bot: i64, message: &Message) {
        let is_meant = message.key.is_private()
            || self.is_addressed(bot, message)
            || message.text.contains(&format!("@{}", self.name(bot)));
        let is_cut_off = self.faults.outage || self.faults.half_dead.contains(&bot);
        // Two scripted bots would answer each other for ever.
        if !is_meant || is_cut_off || self.scripts.contains_key(&message.from) {
            return;
        }
        let Some(script) = self.scripts.get_mut(&bot) else { return };
        let behaviour = script.queued.pop_front().unwrap_or_else(|| script.behaviour.clone());
        if behaviour == Behaviour::Deaf {
            return;
        }
        if script.heard.len() == DEPTH {
            script.heard.pop_front();
        }
        script.heard.push_back(message.clone());

        let at_once = |text: &str| (Content::words(text), Shape::Reply, Duration::ZERO);
        let turn = |answer| (answer, script.shape, script.delay);
        let (answer, shape, delay) = match (message.command(), script.commands) {
            (Some(_), Commands::Dropped) | (Some(("whoami", _)), Commands::Answered) => return,
            _ if script.is_guarded && message.text.ends_with(PING) => at_once(PONG),
            (Some(("whoami", _)), Commands::Unknown) => at_once("You are a user of this group."),
            (Some((name, _)), Commands::Unknown) => at_once(&format!(
                "Unknown command /{name}. Type /commands to see what is available."
            )),
            _ => match behaviour {
                Behaviour::Silent | Behaviour::Deaf => return,
                Behaviour::Healthy => turn(Content::words(&right_answer(message))),
                Behaviour::Echo => turn(Content::words(&message.text)),
                Behaviour::Says(text) => turn(Content::words(&text)),
                Behaviour::Picture => {
                    turn(Content { photo: Some("PNG".into()), ..Content::default() })
                }
            },
        };
        let (run, question) = (script.restarts, message.clone());
        let _ = self.cues.send(Cue { bot, run, question, answer, shape, delay });
    }

    pub fn restart(&mut self, username: &str) {
        let id = self.names.iter().find(|(_, name)| *name == username).map(|(id, _)| *id);
        if let Some(script) = id.and_then(|id| self.scripts.get_mut(&id)) {
            script.restarts += 1;
            script.behaviour = script.after_restart.clone();
            script.delay = Duration::ZERO;
            script.queued.clear();
        }
    }
}

/// Plays each cue in a task of its own.
pub async fn direct(world: Shared, mut cues: mpsc::UnboundedReceiver<Cue>) {
    while let Some(cue) = cues.recv().await {
        tokio::spawn(cue.play(world.clone()));
    }
}

impl Cue {
    async fn play(self, world: Shared) -> Result<(), Refusal> {
        let Self { bot, run, question: Message { key, id, .. }, mut answer, shape, delay } = self;
        let placeholder = (shape == Shape::Edits)
            .then(|| world.write(|it| it.post(bot, key, Content::words("…"), Manner::default())))
            .transpose()?;
        if !delay.is_zero() {
            sleep(delay).await;
        }
        answer.rich = shape == Shape::Rich && answer.photo.is_none();
        let reply_to = (shape == Shape::Reply).then_some(id);
        let manner = Manner { reply_to, reply_is_optional: true, silent: false };
        world.write(|world| match placeholder {
            _ if world.faults.outage || world.scripts[&bot].restarts != run => Ok(()),
            Some(placeholder) => world.edit(bot, key, placeholder.id, |_| Ok(answer)).map(drop),
            None => world.post(bot, key, answer, manner).map(drop),
        })
    }
}
