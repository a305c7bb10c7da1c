//! The curves: latency, memory and uptime, one above the other on one time axis.

use super::axis::Scale;
use super::canvas::{Canvas, Ink, Spot};
use crate::core::words::count;
use crate::core::{Bytes, Time};
use crate::store::Peak;
use crate::view::{History, millis};

pub const LATENCY_HEIGHT: f32 = 270.0;

pub struct Panel {
    pub title: &'static str,
    /// Across from the title.
    pub note: String,
    pub height: f32,
    pub scale: Scale,
    pub values: Vec<Value>,
    /// Times across which the curve is not joined, however near its values are.
    pub breaks: Vec<Time>,
    ink: Ink,
    tint: Option<Ink>,
}

/// The curve goes through `line`, and the tint reaches from there to `band`.
pub struct Value {
    pub at: Time,
    pub line: u64,
    pub band: u64,
}

/// A [`Value`] on the canvas.
pub struct Placed {
    pub line: Spot,
    pub band: f32,
}

/// Latency, then memory and uptime where they are known.
pub fn panels(history: &History) -> Vec<Panel> {
    let answers = history.points.iter();
    let values: Vec<_> = answers
        .filter_map(|it| Some(Value { at: it.at, line: it.median_ms?, band: it.p95_ms? }))
        .collect();
    let least = values.iter().map(|value| value.line).min();
    let most = values.iter().map(|value| value.band).max();
    let is_summed = history.points.iter().any(|point| point.counts.answered > 2);
    let latency = Panel {
        title: if is_summed { "time to answer: median, shaded to p95" } else { "time to answer" },
        note: count(history.counts.total() as usize, "probe"),
        height: LATENCY_HEIGHT,
        scale: Scale::latency(least.unwrap_or(2_000), most.unwrap_or(20_000)),
        values,
        breaks: history
            .points
            .iter()
            .filter(|it| it.counts.answered == 0)
            .map(|it| it.at)
            .collect(),
        ink: Ink::Blue,
        tint: Some(Ink::BlueTint),
    };
    let readings = |title,
                    read: fn(&Peak) -> Option<u64>,
                    scale: fn(u64) -> Scale,
                    say: fn(u64) -> String,
                    ink,
                    tint| {
        let known = history.peaks.iter().filter_map(|(at, peak)| Some((*at, read(peak)?)));
        let values: Vec<_> = known.map(|(at, line)| Value { at, line, band: 0 }).collect();
        let highest = values.iter().map(|value| value.line).max()?;
        let note = format!("peak {}", say(highest));
        Some(Panel {
            title,
            note,
            height: 84.0,
            scale: scale(highest),
            values,
            breaks: Vec::new(),
            ink,
            tint,
        })
    };
    let bytes = |peak: &Peak| peak.memory_bytes.map(|bytes| bytes.0);
    let memory = readings(
        "memory",
        bytes,
        Scale::memory,
        |bytes| Bytes(bytes).to_string(),
        Ink::Green,
        Some(Ink::GreenTint),
    );
    let uptime = readings("uptime", |peak| peak.uptime_ms, Scale::uptime, millis, Ink::Faint, None);
    [Some(latency), memory, uptime].into_iter().flatten().collect()
}

impl Panel {
    pub fn draw_band(&self, canvas: &mut Canvas, run: &[Placed]) {
        let Some(tint) = self.tint else { return };
        for [a, b] in run.array_windows() {
            for x in a.line.0.round() as u32..b.line.0.round() as u32 {
                let along = ((x as f32 + 0.5 - a.line.0) / (b.line.0 - a.line.0)).clamp(0.0, 1.0);
                let (line, band) =
                    (a.line.1 + (b.line.1 - a.line.1) * along, a.band + (b.band - a.band) * along);
                canvas.fill((x as f32, line.min(band)), (x as f32 + 1.0, line.max(band)), tint);
            }
        }
    }

    /// Values are dots while they are few enough to tell apart.
    pub fn draw_line(&self, canvas: &mut Canvas, run: &[Placed]) {
        let width = if self.values.len() > 500 { 2.5 } else { 4.0 };
        for [a, b] in run.array_windows() {
            canvas.line(a.line, b.line, width, self.ink);
        }
        if run.len() == 1 || self.values.len() <= 60 {
            run.iter().for_each(|value| canvas.line(value.line, value.line, 11.0, self.ink));
        }
    }
}
