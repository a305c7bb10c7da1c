//! How real models answer the default probe, as the real core judges them.
//!
//! `cargo bench --bench models -- MODEL...` needs a `python3` with torch and transformers.
//! `MESSAGE` tries another wording, `SEED` other codes, and `SHOW=1` prints each miss.
//! `docs/benchmarks.md` has the figures.

#[allow(dead_code, unused_imports, reason = "the stories use parts that the benchmark does not")]
#[path = "../../tests/core/world/mod.rs"]
mod world;

use std::env;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use botcanary::core::{MessageId, Outcome};
use serde_json::{Value, json};
use world::{CANARY, Condition, PROBES, World, settings};

const TRIALS: u64 = 50;
/// Enough for an incident to open, and for the guards to be asked.
const MOST_TURNS: usize = 5;

struct Model(Child);

impl Model {
    fn start(name: &str, seed: u64) -> Self {
        let mut python = Command::new("python3");
        python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/models/answer.py"));
        python.args([name, &seed.to_string()]).stdin(Stdio::piped()).stdout(Stdio::piped());
        Self(python.spawn().expect("python3 should be on the PATH"))
    }

    fn answer(&mut self, conversations: &[&Vec<Value>]) -> Vec<String> {
        writeln!(self.0.stdin.as_mut().unwrap(), "{}", json!(conversations)).unwrap();
        let mut line = String::new();
        BufReader::new(self.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        serde_json::from_str(&line).expect("the model should answer")
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        _ = self.0.wait();
    }
}

/// A bot that has answered before, so that it may be restarted, and now has the model answer for it.
struct Trial {
    world: World,
    conversation: Vec<Value>,
    heard: MessageId,
    is_answered: bool,
}

impl Trial {
    fn new(seed: u64) -> Self {
        let message = env::var("MESSAGE").map(|it| format!("message = {it:?}")).unwrap_or_default();
        let file = format!("{message}\nrestart.systemd = 'NAME'");
        let mut world = World::new(settings("", &[("bot", file)]), seed);
        world.start_canary();
        world.within("1h", |world| !world.store.probes.is_empty());
        world.turns("bot", Condition::Deaf);
        let heard = world.discord.last_message().id;
        Self { world, conversation: Vec::new(), heard, is_answered: false }
    }

    fn hear(&mut self) {
        let heard = self.heard;
        self.world.within("2h", |world| {
            let last = world.discord.last_message();
            last.author == CANARY && last.channel == PROBES && last.id > heard
        });
        let probe = self.world.discord.last_message();
        // Frameworks take their own mention out.
        let text = probe.text.unmasked().replace(&format!("<@{}>", self.world.agents[0].user), "");
        self.conversation.push(json!({"role": "user", "content": text.trim()}));
        self.heard = probe.id;
    }

    fn say(&mut self, reply: &str) {
        self.conversation.push(json!({"role": "assistant", "content": reply}));
        self.world.pass("5s");
        if !reply.trim().is_empty() {
            self.world.says(0, PROBES, reply);
        }
        self.world.pass("5s");
        let mut probes = self.world.store.probes.values().skip(1);
        self.is_answered = probes.any(|probe| probe.outcome == Outcome::Answered);
        if !self.is_answered && env::var_os("SHOW").is_some() {
            eprintln!("{}: {reply:?}", self.conversation.len() / 2);
        }
    }

    fn is_restarted(&self) -> bool {
        !self.world.store.restarts.is_empty()
    }
}

fn main() {
    let seed = env::var("SEED").map_or(1, |seed| seed.parse().unwrap());
    println!("| of {TRIALS} | right at once | within three | incidents | restarted |");
    println!("|---|--:|--:|--:|--:|");
    for name in env::args().skip(1).filter(|arg| !arg.starts_with('-')) {
        let mut model = Model::start(&name, seed);
        let mut trials: Vec<_> = (0..TRIALS).map(|n| Trial::new(seed * TRIALS + n)).collect();
        let mut right = Vec::new();
        for _ in 0..MOST_TURNS {
            let mut open: Vec<_> = trials.iter_mut().filter(|it| !it.is_answered).collect();
            if !open.is_empty() {
                open.iter_mut().for_each(|trial| trial.hear());
                let replies =
                    model.answer(&open.iter().map(|it| &it.conversation).collect::<Vec<_>>());
                open.iter_mut().zip(replies).for_each(|(trial, reply)| trial.say(&reply));
            }
            right.push(trials.iter().filter(|it| it.is_answered).count());
        }
        let incidents = trials.iter().filter(|it| !it.world.store.incidents.is_empty()).count();
        let restarted = trials.iter().filter(|it| it.is_restarted()).count();
        println!("| {name} | {} | {} | {incidents} | {restarted} |", right[0], right[2]);
    }
}
