//! An agent that does in the world what a real one did on a tape. Each turn that a probe begins plays
//! the next scene, and the last one repeats.

use std::cell::Cell;
use std::rc::Rc;

use super::tape::{Scene, Tape};
use crate::story::*;
use crate::world::Script;

/// The longest wait between two quick retries.
const LONGEST_RETRY: Duration = Duration::from_secs(40);

pub struct Player {
    tape: Tape,
    /// Whether a new message ends the turn under way.
    is_interrupted: bool,
    /// Whether it shows that it has seen a mention.
    hears: bool,
    playing: Cell<Option<Playing>>,
    /// When it last answered while it was well.
    answered: Cell<Time>,
    /// Whether the provider has come back, which the next mention will show.
    is_mended: Cell<bool>,
}

#[derive(Clone, Copy, PartialEq)]
struct Playing {
    scene: usize,
    since: Time,
    /// Of its service.
    run: u32,
}

impl Player {
    pub fn cast(world: &mut World, tape: Tape, is_interrupted: bool, hears: bool) -> Rc<Self> {
        let (playing, answered) = (Cell::new(None), Cell::new(world.now));
        let player = Rc::new(Self {
            tape,
            is_interrupted,
            hears,
            playing,
            answered,
            is_mended: Cell::new(false),
        });
        world.agents[0].script = Some(Rc::new(Rc::clone(&player)));
        player
    }

    /// The fault lasts for as long as the world takes the agent for a zombie.
    pub fn begin_fault(self: &Rc<Self>, world: &mut World) {
        world.afflict(0, Silent);
        if self.tape.is_of_work {
            self.play(world, 0);
        }
    }

    pub fn end_fault(&self, world: &mut World) {
        self.is_mended.set(true);
        if self.tape.is_of_work {
            world.owner_mentions("ceo", GENERAL);
        }
    }

    fn play(self: &Rc<Self>, world: &mut World, scene: usize) {
        let playing = Some(Playing { scene, since: world.now, run: world.units[0].run });
        self.playing.set(playing);
        for (after, line) in self.tape.scenes[scene].chat.clone() {
            let player = Rc::clone(self);
            world.after(after, move |world| {
                let channel = if line.is_in_probe_channel { PROBES } else { GENERAL };
                if !line.is_by_bot {
                    world.owner_mentions("ceo", channel);
                } else if player.playing.get() == playing && player.goes_on(world) {
                    world.says(0, channel, &line.text);
                }
            });
        }
    }

    /// An abort, a reconnect and a restart each end what the world takes for its stuck turn.
    fn goes_on(&self, world: &World) -> bool {
        let (agent, is_same_run) = (&world.agents[0], |it: Playing| it.run == world.units[0].run);
        let is_stuck = self.tape.is_of_work || !self.hears || agent.inner.stuck_since.is_some();
        agent.zombie_since.is_some() && is_stuck && self.playing.get().is_some_and(is_same_run)
    }

    fn scene(&self) -> Option<(&Scene, Playing)> {
        self.playing.get().map(|it| (&self.tape.scenes[it.scene], it))
    }
}

impl Script for Rc<Player> {
    fn hear(&self, world: &mut World, mention: &Message) {
        if self.is_mended.take() {
            world.afflict(0, Healthy);
        }
        if world.agents[0].zombie_since.is_none() {
            return self.answered.set(world.now);
        } else if !world.units[0].is_up() {
            return;
        }
        let is_probe = mention.author == CANARY;
        let is_busy = self.records(world).and_then(|it| it.turns).is_some_and(|it| !it.is_empty());
        if !self.tape.is_of_work && (self.is_interrupted || !is_busy) {
            let next = self.playing.get().map_or(0, |it| it.scene + 1);
            self.play(world, next.min(self.tape.scenes.len() - 1));
        }
        match self.scene().is_some_and(|(scene, _)| scene.answers_probes) && is_probe {
            true if self.tape.is_of_work => world.agents[0].condition = Healthy,
            true => {
                self.answered.set(world.now);
                world.afflict(0, Healthy);
            }
            false => world.agents[0].condition = if self.hears { Silent } else { Deaf },
        }
    }

    fn records(&self, world: &World) -> Option<Records> {
        if world.units[0].life == Life::Gone {
            return None;
        }
        let playing = self.scene().filter(|_| world.agents[0].zombie_since.is_some());
        let Some((scene, playing)) = playing else {
            let mut well = Records { turns: Some(Vec::new()), ..self.tape.well.clone() };
            well.requests.iter_mut().for_each(|it| it.age = world.now.since(self.answered.get()));
            return Some(well);
        };
        let played = world.now.since(playing.since);
        let (after, frame) = scene.frames.iter().rfind(|(after, _)| *after <= played)?;
        let (mut records, older) = (frame.clone()?, played - *after);
        let turns = records.turns.get_or_insert_default();
        // In the world, a probe that passes takes no time to speak of.
        turns.retain(|it| {
            self.goes_on(world) && !(scene.answers_probes && it.channel == Some(PROBES))
        });
        for turn in turns {
            turn.age += older;
            turn.progress.iter_mut().for_each(|it| *it += older);
        }
        records.requests.retain(|_| playing.run == world.units[0].run);
        for request in &mut records.requests {
            request.age = match &request.failure {
                // The world's probes may be further apart than those on the tape.
                _ if request.age > scene.offset + *after => world.now.since(self.answered.get()),
                Some(it) if scene.retries && !it.is_retried => request.age,
                Some(_) if scene.retries => request.age + older.min(LONGEST_RETRY),
                _ => request.age + older,
            };
        }
        records.faults.iter_mut().for_each(|it| it.age += older);
        Some(records)
    }
}
