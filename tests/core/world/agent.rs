//! A scripted bot: what it does with a mention, in health and in each kind of trouble.

use std::rc::Rc;
use std::time::Duration;

use botcanary::core::{BotName, BotSettings, ChannelId, Message, MessageId, Records, Time, UserId};

use super::inside::Inner;
use super::{CANARY, GENERAL, Pongs, World, time};

const WORK_FAILED: &str = "The model provider failed after retries.";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Condition {
    Healthy,
    /// Types, and never answers.
    Silent,
    Deaf,
    /// Answers everything with this text, with a rising number for `#` and a new word for `~`.
    Says(&'static str),
    Echoes,
    /// Answers with a picture and no text.
    Draws,
    /// Posts its answer as a draft, deletes that, and posts it again if `then_replies`.
    Drafts {
        then_replies: bool,
    },
    /// Answers each mention when the next one comes.
    Behind,
    /// Answers people only.
    IgnoresBots,
    /// Ignores this share of the mentions.
    Drops(f64),
}

/// What ends an agent's own trouble.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cure {
    Restart,
    /// A restart after `fresh`.
    Fresh,
    Nothing,
}

#[derive(Clone, Copy, Debug)]
pub struct Task {
    pub length: Duration,
    /// Mentions wait until it ends.
    pub blocks: bool,
    /// It writes to the general channel every two minutes.
    pub posts_progress: bool,
}

/// Plays an agent from what a real one has done.
pub trait Script {
    /// It may set the agent's condition, by which the mention is then answered.
    fn hear(&self, world: &mut World, mention: &Message);

    fn records(&self, world: &World) -> Option<Records>;
}

pub struct Agent {
    pub name: BotName,
    pub user: UserId,
    pub unit: usize,
    pub condition: Condition,
    pub cure: Cure,
    /// The smaller cure that ends it too.
    pub mended_by: Option<botcanary::core::Cure>,
    /// Trouble from outside, which no restart mends: a provider or a quota. With its report, if any.
    pub outside: Vec<(Condition, &'static str)>,
    pub latency: Duration,
    /// The sigma of the log-normal noise on `latency`.
    pub noise: f64,
    /// A channel in which it never answers.
    pub wedged_in: Option<ChannelId>,
    /// A channel whose conversation is too long for the model.
    pub overflows_in: Option<ChannelId>,
    pub pongs: Pongs,
    /// When its records say that it last heard.
    pub heard: Option<Time>,
    pub zombie_since: Option<Time>,
    /// When it last gave the canary a right answer, and last wrote anything in reply to it.
    pub last_right_answer: Option<Time>,
    pub last_reply: Option<Time>,
    pub tally: Tally,
    pub inner: Inner,
    pub script: Option<Rc<dyn Script>>,
    /// The task under way, by its number.
    task: Option<(u32, Task)>,
    queued: Vec<Message>,
    replies: u32,
    /// Since when each person has been waiting for it to work again.
    waiting: Vec<Time>,
}

#[derive(Default)]
pub struct Tally {
    pub zombie_time: Duration,
    pub tasks: u32,
    pub tasks_killed: u32,
    /// The canary's mentions that reached the model.
    pub turns: u32,
    /// The pings that were sent to it.
    pub pings: u32,
    /// How long people who mentioned it as a zombie waited until it was back.
    pub waits: Vec<Duration>,
}

impl Agent {
    pub(super) fn new(bot: &BotSettings, unit: usize) -> Self {
        Self {
            name: bot.name.clone(),
            user: bot.user,
            unit,
            condition: Condition::Healthy,
            cure: Cure::Restart,
            mended_by: None,
            outside: Vec::new(),
            latency: time("5s"),
            noise: 0.0,
            wedged_in: None,
            overflows_in: None,
            pongs: Pongs::Never,
            heard: None,
            zombie_since: None,
            last_right_answer: None,
            last_reply: None,
            tally: Tally::default(),
            inner: Inner::default(),
            script: None,
            task: None,
            queued: Vec::new(),
            replies: 0,
            waiting: Vec::new(),
        }
    }

    pub fn behaviour(&self) -> Condition {
        match (self.condition, self.outside.last()) {
            (Condition::Healthy | Condition::Drops(_), Some((symptom, _))) => *symptom,
            (own, _) => own,
        }
    }

    pub fn is_working(&self) -> bool {
        self.task.is_some()
    }

    pub(super) fn is_blocked(&self) -> bool {
        self.task.is_some_and(|(_, task)| task.blocks)
    }

    pub(super) fn task_length(&self) -> Option<Duration> {
        self.task.map(|(_, task)| task.length)
    }

    /// Its process ends.
    pub(super) fn stop(&mut self) {
        let killed = self.task.take().is_some() && self.condition == Condition::Healthy;
        self.tally.tasks_killed += u32::from(killed);
        self.queued.clear();
        (self.inner.fault, self.inner.stuck_since) = (None, None);
        self.inner.requests.clear();
        if self.inner.hung_in.take().is_some() {
            self.wedged_in = None;
        }
    }

    pub fn recover(&mut self, now: Time) {
        (self.condition, self.inner.stuck_since) = (Condition::Healthy, None);
        self.tally.zombie_time +=
            self.zombie_since.take().map_or(Duration::ZERO, |since| now.since(since));
        self.tally.waits.extend(self.waiting.drain(..).map(|since| now.since(since)));
    }
}

/// Draws from the log-normal distribution with this median.
pub fn log_normal(rng: &mut fastrand::Rng, median: Duration, sigma: f64) -> Duration {
    let normal = (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos();
    median.mul_f64((sigma * normal).exp())
}

/// Draws the gap to the next of events that come at random, once in `mean`.
pub fn exponential(rng: &mut fastrand::Rng, mean: Duration) -> Duration {
    mean.mul_f64(-(1.0 - rng.f64()).ln())
}

/// The newest code in a probe, without its dash.
fn solve(probe: &str) -> String {
    let is_code = |word: &&str| word.len() == 7 && word.as_bytes()[3] == b'-';
    probe.split_whitespace().rfind(is_code).map_or("pong".to_owned(), |code| code.replace('-', ""))
}

impl World {
    pub fn turns(&mut self, name: &str, condition: Condition) {
        self.afflict(self.index(name), condition);
    }

    pub fn afflict(&mut self, index: usize, condition: Condition) {
        let agent = &mut self.agents[index];
        if condition == Condition::Healthy {
            agent.recover(self.now);
        } else {
            agent.condition = condition;
            agent.zombie_since.get_or_insert(self.now);
        }
        let line = format!("{} turns {condition:?}", agent.name);
        self.note(line);
    }

    /// The owner asks it something in `channel`, and that turn hangs.
    pub fn hang_in(&mut self, index: usize, channel: ChannelId, is_in_full_view: bool) {
        let agent = &mut self.agents[index];
        (agent.wedged_in, agent.inner.hung_in) = (Some(channel), Some((self.now, is_in_full_view)));
        let user = agent.user;
        self.post(super::OWNER, channel, "a secret question", Some(user), None);
    }

    /// Starts a task, if the agent is able and free to.
    pub fn start_task(&mut self, index: usize, task: Task) {
        let agent = &mut self.agents[index];
        if agent.behaviour() != Condition::Healthy
            || agent.task.is_some()
            || !self.units[agent.unit].is_up()
        {
            return;
        }
        agent.tally.tasks += 1;
        let number = agent.tally.tasks;
        (agent.task, agent.inner.task_began) = (Some((number, task)), self.now);
        let is_on = move |agent: &Agent| {
            agent.task.is_some_and(|(current, _)| current == number)
                && agent.condition == Condition::Healthy
        };
        let posts =
            (1..).map(|n| time("2m") * n).take_while(|at| task.posts_progress && *at < task.length);
        for at in posts {
            self.after(at, move |world| {
                if is_on(&world.agents[index]) {
                    world.says(index, GENERAL, "Still at it.");
                }
            });
        }
        self.after(task.length, move |world| {
            // An agent that hangs in a task never ends it, and so goes on reporting `working`.
            if !is_on(&world.agents[index]) {
                return;
            }
            world.agents[index].task = None;
            world.says(index, GENERAL, "Done.");
            let queued = std::mem::take(&mut world.agents[index].queued);
            let newest_probe =
                queued.iter().rfind(|message| message.author == CANARY).map(|message| message.id);
            for message in
                queued.iter().filter(|it| it.author != CANARY || Some(it.id) == newest_probe)
            {
                world.hear(index, message);
            }
        });
    }

    pub fn says(&mut self, index: usize, channel: ChannelId, text: &str) -> MessageId {
        self.post(self.agents[index].user, channel, text, None, None).id
    }

    /// A mention reaches the agent.
    pub(super) fn hear(&mut self, index: usize, mention: &Message) {
        if let Some(script) = self.agents[index].script.clone() {
            script.hear(self, mention);
        }
        let agent = &mut self.agents[index];
        let (run, is_probe) = (self.units[agent.unit].run, mention.author == CANARY);
        if !is_probe && agent.zombie_since.is_some() {
            agent.waiting.push(self.now);
        }
        agent.record_mention(mention.channel, self.now);
        let reply = match agent.behaviour() {
            _ if !self.units[agent.unit].is_up() || agent.wedged_in == Some(mention.channel) => {
                return;
            }
            Condition::Deaf => return,
            Condition::IgnoresBots if mention.automated => return,
            Condition::Drops(share) if self.rng.f64() < share => return,
            Condition::Silent => None,
            Condition::Says(text) => {
                agent.replies += 1;
                let word = "la".repeat(agent.replies as usize);
                Some(text.replace('#', &agent.replies.to_string()).replace('~', &word))
            }
            Condition::Behind => std::mem::replace(&mut agent.queued, vec![mention.clone()])
                .first()
                .map(|earlier| format!("Here you are: {}", solve(earlier.text.unmasked()))),
            Condition::Echoes => Some(mention.text.unmasked().to_owned()),
            Condition::Draws => Some(super::discord::PICTURE.to_owned()),
            _ if agent.task.is_some_and(|(_, task)| task.blocks) => {
                agent.queued.push(mention.clone());
                None
            }
            _ if agent.overflows_in == Some(mention.channel) => Some("Context overflow".to_owned()),
            _ if !is_probe && agent.inner.work_fails.is_some() => Some(WORK_FAILED.to_owned()),
            _ if is_probe => Some(format!("Here you are: **{}**", solve(mention.text.unmasked()))),
            _ => Some("Happy to help.".to_owned()),
        };
        let (user, channel) = (agent.user, mention.channel);
        let delay = log_normal(&mut self.rng, agent.latency, agent.noise);
        self.types(user, channel);
        let Some(reply) = reply else { return };
        self.after(delay, move |world| {
            let agent = &mut world.agents[index];
            if world.units[agent.unit].run != run
                || !world.units[agent.unit].is_up()
                || world.discord.down
            {
                return;
            }
            if is_probe {
                agent.last_reply = Some(world.now);
                if reply.starts_with("Here you are") {
                    agent.last_right_answer = Some(world.now);
                    agent.tally.turns += 1;
                }
            }
            let message = world.says(index, channel, &reply);
            if let Condition::Drafts { then_replies } = world.agents[index].condition {
                world.after(time("2s"), move |world| world.delete(channel, message));
                if then_replies {
                    world.after(time("4s"), move |world| _ = world.says(index, channel, &reply));
                }
            }
        });
    }
}
