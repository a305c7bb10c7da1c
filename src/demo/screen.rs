//! The demo's terminal: the story scrolls, and under it a live strip shows each bot's probes.

use std::collections::BTreeSet;
use std::io::{IsTerminal, Write};
use std::time::Instant;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};

use super::stage::Scene;
use crate::core::{BotName, BotStatus, Outcome, PingState, ProbeRecord, State, Time};

const WIDTH: usize = 80;
/// How many probes a strip shows.
const STRIP: usize = 50;
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

#[derive(Clone, Copy)]
pub enum Tone {
    Good,
    Doubtful,
    Bad,
    Acting,
    Neutral,
}

impl Tone {
    pub fn of(state: State) -> Self {
        match state {
            State::Healthy => Self::Good,
            State::Slow | State::Suspect => Self::Doubtful,
            State::Zombie | State::Erroring | State::Down => Self::Bad,
            State::Starting => Self::Acting,
            State::Paused | State::Unknown | State::Unproven | State::Busy => Self::Neutral,
        }
    }

    fn paint(self, text: impl std::fmt::Display) -> String {
        let colour = match self {
            Self::Good => AnsiColor::Green,
            Self::Doubtful => AnsiColor::Yellow,
            Self::Bad => AnsiColor::Red,
            Self::Acting => AnsiColor::Magenta,
            Self::Neutral => AnsiColor::Cyan,
        };
        let style = colour.on_default();
        format!("{style}{text}{style:#}")
    }
}

/// One character for a probe. An answer is a bar as tall as it was slow.
pub fn glyph(probe: &ProbeRecord) -> (Tone, char) {
    match (probe.latency_ms, probe.outcome) {
        (Some(millis), _) => {
            let height = usize::try_from(millis / 200).unwrap_or(usize::MAX);
            let bar = "▁▂▃▄▅▆▇".chars().nth(height).unwrap_or('█');
            (Tone::Good, bar)
        }
        (None, Outcome::Void) => (Tone::Neutral, '?'),
        (None, _) => (Tone::Bad, '✗'),
    }
}

pub struct Screen {
    began: Instant,
    chapters: u32,
    /// Whether the cursor can be moved.
    is_live: bool,
    /// The lines of the live strip that are on the screen.
    footer: Vec<String>,
    /// When each bot was seen to answer a ping. The store keeps no pings.
    pings: BTreeSet<(BotName, Time)>,
}

impl Screen {
    pub fn new() -> Self {
        let stdout = std::io::stdout();
        let is_live = stdout.is_terminal() && AutoStream::choice(&stdout) != ColorChoice::Never;
        Self {
            began: Instant::now(),
            chapters: 0,
            is_live,
            footer: Vec::new(),
            pings: BTreeSet::new(),
        }
    }

    pub fn title(&mut self, text: &str) {
        self.print(&format!("\n{BOLD}{text}{BOLD:#}\n"));
    }

    pub fn chapter(&mut self, text: &str) {
        self.chapters += 1;
        self.title(&format!("{}. {text}", self.chapters));
    }

    pub fn prose(&mut self, text: &str) {
        let lines = wrap(text, WIDTH - 3).into_iter().map(|line| format!("   {line}\n"));
        self.print(&lines.collect::<String>());
    }

    pub fn event(&mut self, tone: Tone, mark: char, who: &str, text: &str) {
        let seconds = self.began.elapsed().as_secs_f32();
        let head =
            format!("{DIM}{seconds:7.1} s{DIM:#}  {} {BOLD}{who:<5}{BOLD:#}", tone.paint(mark));
        let lines: Vec<_> = wrap(text, WIDTH - 18).iter().map(|line| tone.paint(line)).collect();
        self.print(&format!("{head}{}\n", lines.join(&format!("\n{:18}", ""))));
    }

    pub fn quote(&mut self, speaker: &str, text: &str) {
        let speakers = [speaker].into_iter().chain(std::iter::repeat(""));
        let lines = text.lines().flat_map(|line| wrap(line, WIDTH - 13)).zip(speakers);
        let lines = lines.map(|(line, speaker)| format!("{DIM}{speaker:>10} │{DIM:#} {line}\n"));
        self.print(&lines.collect::<String>());
    }

    pub fn show_fleet(&mut self, scene: &Scene) {
        for bot in scene.bots.iter().filter(|bot| bot.ping.state == PingState::Works) {
            self.pings.extend(bot.last_heard_at.map(|at| (bot.name.clone(), at)));
        }
        if self.is_live {
            self.redraw("", fleet(scene, &self.pings));
        }
    }

    /// Leaves the strip on the screen as part of the story.
    pub fn finish(&mut self, scene: &Scene) {
        self.redraw(&(fleet(scene, &self.pings).join("\n") + "\n"), Vec::new());
    }

    fn print(&mut self, text: &str) {
        self.redraw(text, self.footer.clone());
    }

    /// Wipes the strip, adds `text` to the story, and draws `footer` under it, all in one write.
    fn redraw(&mut self, text: &str, footer: Vec<String>) {
        if text.is_empty() && footer == self.footer {
            return;
        }
        let mut frame = "\x1b[A\x1b[2K".repeat(self.footer.len()) + text;
        for line in &footer {
            // A line that wrapped in a narrow window would not be wiped in full.
            frame += &format!("\x1b[?7l{line}\x1b[?7h\n");
        }
        self.footer = footer;
        // A reader that has gone away changes nothing about what happened.
        let _ = anstream::stdout().lock().write_all(frame.as_bytes());
    }
}

fn fleet(scene: &Scene, pings: &BTreeSet<(BotName, Time)>) -> Vec<String> {
    let row = |bot: &BotStatus| {
        let probes = scene.probes_of(bot.name.as_str()).map(|probe| (probe.sent_at, glyph(probe)));
        let restarts = scene.restarts.iter().filter(|restart| restart.bots.contains(&bot.name));
        let restarts = restarts.map(|restart| (restart.started_at, (Tone::Acting, '↻')));
        let incidents = scene.incidents.iter().filter(|incident| incident.bot == bot.name);
        let cures =
            incidents.flat_map(|it| &it.cures).map(|it| (it.started_at, (Tone::Acting, '+')));
        let pings = pings.iter().filter(|(name, _)| *name == bot.name);
        let pings = pings.map(|(_, at)| (*at, (Tone::Good, '·')));
        let mut marks: Vec<_> = restarts.chain(cures).chain(probes).chain(pings).collect();
        marks.sort_by_key(|(at, _)| *at);
        let latest = marks.iter().skip(marks.len().saturating_sub(STRIP));
        let strip: String = latest.map(|(_, (tone, mark))| tone.paint(mark)).collect();
        let state = Tone::of(bot.state).paint(format!("● {:<9}", bot.state));
        format!("   {BOLD}{:<5}{BOLD:#}{state}{strip}", bot.name.as_str())
    };
    let key =
        format!("   {DIM}▁▄█ time to answer   · ping   ✗ miss   + small cure   ↻ restart{DIM:#}");
    [String::new()].into_iter().chain(scene.bots.iter().map(row)).chain([key]).collect()
}

/// Breaks `text` at spaces into lines of at most `width` characters, where it can.
fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.chars().count() + word.chars().count() < width => {
                *line += &format!(" {word}");
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}
