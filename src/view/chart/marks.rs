//! The things that happen at one moment. Each has a shape of its own, so colour only helps.

use super::canvas::{Canvas, Ink, Spot};
use crate::core::words::count;
use crate::core::{RestartRecord, Time, Verdict};
use crate::store::Counts;
use crate::view::History;

/// From a mark's middle to its edge.
pub const RADIUS: f32 = 13.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Miss,
    Void,
    Restart,
    FailedRestart,
    Recycle,
    OtherStart,
}

/// A row of marks above the panels.
pub struct Lane {
    pub mark: Mark,
    pub times: Vec<Time>,
    /// For the legend: `3 misses`.
    pub label: String,
}

/// The lanes that have something in them.
pub fn lanes(history: &History) -> Vec<Lane> {
    let probes = |mark, noun, number: fn(Counts) -> u64| Lane {
        mark,
        times: history.points.iter().filter(|it| number(it.counts) > 0).map(|it| it.at).collect(),
        label: count(number(history.counts) as usize, noun),
    };
    let events =
        |mark, noun, times: Vec<Time>| Lane { mark, label: count(times.len(), noun), times };
    let ours = |mark| {
        let restarts = history.restarts.iter().filter(|it| Mark::of(it) == mark);
        restarts.map(|it| it.started_at).collect()
    };
    let mut lanes = vec![
        events(Mark::Restart, "restart", ours(Mark::Restart)),
        events(Mark::FailedRestart, "failed restart", ours(Mark::FailedRestart)),
        events(Mark::Recycle, "recycle", ours(Mark::Recycle)),
        events(Mark::OtherStart, "other start", history.starts.iter().map(|it| it.at).collect()),
        probes(Mark::Miss, "miss", |counts| counts.missed),
        probes(Mark::Void, "void", |counts| counts.void),
    ];
    lanes.retain(|lane| !lane.times.is_empty());
    lanes
}

impl Mark {
    pub fn of(restart: &RestartRecord) -> Self {
        match restart.result {
            Verdict::Failed => Self::FailedRestart,
            _ if restart.trigger.is_recycle() => Self::Recycle,
            _ => Self::Restart,
        }
    }

    pub fn ink(self) -> Ink {
        match self {
            Self::Miss => Ink::Orange,
            Self::Void => Ink::Faint,
            Self::Restart | Self::FailedRestart => Ink::Yellow,
            Self::Recycle => Ink::Green,
            Self::OtherStart => Ink::Pink,
        }
    }

    pub fn draw(self, canvas: &mut Canvas, (x, y): Spot) {
        use std::f32::consts::FRAC_1_SQRT_2 as DIAGONAL;
        let distance = |(right, down): Spot| match self {
            // A cross.
            Self::Miss => {
                let (across, along) = ((right.abs() - down.abs()).abs(), right.abs() + down.abs());
                (across * DIAGONAL - 2.8).max(along * DIAGONAL - RADIUS)
            }
            // A hollow square.
            Self::Void => (right.abs().max(down.abs()) - 7.0).abs() - 1.5,
            // A triangle that points down.
            Self::Restart => (right.abs() * 0.87 + down * 0.5 - 6.5).max(-down - 10.0),
            // The same, hollow.
            Self::FailedRestart => {
                (right.abs() * 0.87 + down * 0.5 - 5.0).max(-down - 8.5).abs() - 1.5
            }
            // A ring.
            Self::Recycle => (right.hypot(down) - 8.5).abs() - 2.2,
            // A diamond.
            Self::OtherStart => (right.abs() + down.abs() - RADIUS) * DIAGONAL,
        };
        let reach = RADIUS + 2.0;
        canvas.shape((x - reach, y - reach), (x + reach, y + reach), self.ink(), |at| {
            distance((at.0 - x, at.1 - y))
        });
    }
}
