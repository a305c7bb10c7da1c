//! The history as a picture, made for a phone: large type, and shapes rather than colours.

mod axis;
mod canvas;
mod fleet;
mod legend;
mod marks;
mod panels;
#[cfg(test)]
mod tests;

use std::io;

use chrono_tz::Tz;

use self::canvas::{Canvas, Ink, Type};
pub use self::fleet::fleet_chart;
use self::legend::{Legend, Sign};
use self::marks::{Lane, Mark, RADIUS};
use self::panels::{Panel, Placed};
use super::{History, millis, percent};
use crate::core::words::excerpt;
use crate::core::{Time, span};

const WIDTH: f32 = 960.0;
const MARGIN: f32 = 28.0;
/// The ends of the time axis.
const LEFT: f32 = 132.0;
const RIGHT: f32 = WIDTH - MARGIN - RADIUS;

const HEADER: f32 = 204.0;
const LANE: f32 = 32.0;
/// The height of a line of labels.
const LINE: f32 = 48.0;

/// The PNG file. Its times are in `zone`.
pub fn chart(history: &History, zone: Tz) -> io::Result<Vec<u8>> {
    let (lanes, panels) = (marks::lanes(history), panels::panels(history));
    let mut keys: Vec<_> =
        lanes.iter().map(|lane| (Sign::Mark(lane.mark), lane.label.clone())).collect();
    if !history.blind.is_empty() {
        keys.push((Sign::Hatch, format!("could not tell: {}", span(history.time_blind()))));
    }
    let legend = Legend::new(keys)?;

    let panels_top = HEADER + LANE * lanes.len() as f32;
    let bottom = panels_top + panels.iter().map(|panel| LINE + panel.height).sum::<f32>();
    let height = bottom + LINE + legend.height() + MARGIN / 2.0;
    let mut chart = Chart { canvas: Canvas::new(WIDTH as u32, height as u32)?, history };

    chart.header(zone);
    let mut top = panels_top;
    for panel in &panels {
        chart.panel(panel, top + LINE, &lanes, zone);
        top += LINE + panel.height;
    }
    chart.explain_emptiness(panels_top + LINE + panels::LATENCY_HEIGHT / 2.0);
    for (row, lane) in lanes.iter().enumerate() {
        chart.lane(lane, HEADER + LANE * (row as f32 + 0.5));
    }
    chart.time_labels(bottom + LINE * 0.65, zone);
    legend.draw(&mut chart.canvas, bottom + LINE);
    chart.canvas.png()
}

/// In one unit, so that it fits a column.
fn ago(age: std::time::Duration) -> String {
    match age.as_secs() {
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..3_600 => format!("{} min", seconds / 60),
        seconds @ ..86_400 => format!("{} h", seconds / 3_600),
        seconds => format!("{} d", seconds / 86_400),
    }
}

struct Chart<'a> {
    canvas: Canvas,
    history: &'a History,
}

impl Chart<'_> {
    fn x(&self, time: Time) -> f32 {
        LEFT + (RIGHT - LEFT) * axis::along(&self.history.during, time)
    }

    fn header(&mut self, zone: Tz) {
        let history = self.history;
        let end = history.during.end.utc().with_timezone(&zone).format("%-d %b %H:%M %Z");
        let range = format!("{} to {end}", span(history.range));
        let room = WIDTH - 3.0 * MARGIN - self.canvas.measure(&range, Type::Label);
        let mut names = (1..=40).rev().map(|most| excerpt(history.bot.as_str(), most));
        let name = names.find(|name| self.canvas.measure(name, Type::Title) <= room);
        self.canvas.text((MARGIN, 48.0), &name.unwrap_or_default(), Type::Title, Ink::Text);
        self.canvas.label((WIDTH - MARGIN, 53.0), 1.0, &range);

        let latency =
            |value| format!("{}{}", if history.approximate { "~" } else { "" }, millis(value));
        let heard = history.last_heard_at.map(|at| ago(history.during.end.since(at)));
        let figures = [
            ("availability", history.availability.map(percent)),
            ("coverage", history.coverage.map(percent)),
            ("median", history.median_ms.map(latency)),
            ("p95", history.p95_ms.map(latency)),
        ];
        let heard = heard.map(|ago| ("last heard", Some(ago)));
        let figures = Vec::from_iter(figures.into_iter().chain(heard));
        let width = (WIDTH - 2.0 * MARGIN) / figures.len() as f32;
        for (column, (name, figure)) in figures.into_iter().enumerate() {
            let x = MARGIN + width * column as f32;
            self.canvas.text((x, 122.0), figure.as_deref().unwrap_or("–"), Type::Figure, Ink::Text);
            self.canvas.label((x, 166.0), 0.0, name);
        }
    }

    fn panel(&mut self, panel: &Panel, top: f32, lanes: &[Lane], zone: Tz) {
        let bottom = top + panel.height;
        let y = |value| bottom - panel.height * panel.scale.place(value);
        let place = |value: &panels::Value| Placed {
            line: (self.x(value.at), y(value.line)),
            band: y(value.band),
        };
        let runs: Vec<Vec<_>> =
            self.runs(panel).map(|run| run.iter().map(place).collect()).collect();

        for (time, _) in axis::time_ticks(&self.history.during, zone) {
            self.canvas.fill((self.x(time) - 1.0, top), (self.x(time) + 1.0, bottom), Ink::Grid);
        }
        for (value, label) in &panel.scale.ticks {
            self.canvas.fill((LEFT, y(*value) - 1.0), (RIGHT, y(*value) + 1.0), Ink::Grid);
            self.canvas.label((LEFT - 16.0, y(*value)), 1.0, label);
        }
        runs.iter().for_each(|run| panel.draw_band(&mut self.canvas, run));
        for blind in &self.history.blind {
            // Wide enough to be seen, however short it was.
            let (from, to) = (self.x(blind.from), self.x(blind.to));
            let spare = (6.0 - (to - from)).max(0.0) / 2.0;
            self.canvas.hatch((from - spare, top), (to + spare, bottom));
        }
        let starts = lanes.iter().filter(|lane| !matches!(lane.mark, Mark::Miss | Mark::Void));
        // Many dotted lines would hide the curves that they are there to explain.
        for lane in starts.filter(|lane| lane.times.len() <= 6) {
            for x in lane.times.iter().map(|time| self.x(*time).round()).collect::<Vec<_>>() {
                self.canvas.shape((x - 1.0, top), (x + 1.0, bottom), lane.mark.ink(), |(_, y)| {
                    y % 14.0 - 6.0
                });
            }
        }
        runs.iter().for_each(|run| panel.draw_line(&mut self.canvas, run));

        self.canvas.text((LEFT, top - LINE * 0.45), panel.title, Type::Label, Ink::Text);
        self.canvas.label((RIGHT, top - LINE * 0.45), 1.0, &panel.note);
    }

    /// Says why the latency panel, or much of it, is empty.
    fn explain_emptiness(&mut self, y: f32) {
        let history = self.history;
        let (text, end) = match history.first_probe_at {
            _ if history.counts.total() == 0 => ("no probes in this range", RIGHT),
            _ if history.counts.answered == 0 => ("no answers in this range", RIGHT),
            first => ("no earlier probes", first.map_or(LEFT, |first| self.x(first))),
        };
        let (middle, reach) =
            ((LEFT + end) / 2.0, self.canvas.measure(text, Type::Label) / 2.0 + RADIUS);
        if middle - reach > LEFT {
            self.canvas.erase((middle - reach, y - LINE / 2.0), (middle + reach, y + LINE / 2.0));
            self.canvas.label((middle, y), 0.5, text);
        }
    }

    /// Stretches of values to join. A curve must not suggest what nobody saw, so it breaks where
    /// values are missing.
    fn runs<'p>(&self, panel: &'p Panel) -> impl Iterator<Item = &'p [panels::Value]> {
        let mut gaps: Vec<_> =
            panel.values.array_windows().map(|[a, b]| self.x(b.at) - self.x(a.at)).collect();
        gaps.sort_by(f32::total_cmp);
        let widest = gaps.get(gaps.len() / 2).map_or(0.0, |usual| usual * 1.8).max(12.0);
        panel.values.chunk_by(move |a, b| {
            self.x(b.at) - self.x(a.at) <= widest
                && !panel.breaks.iter().any(|at| (a.at..b.at).contains(at))
        })
    }

    fn lane(&mut self, lane: &Lane, y: f32) {
        self.canvas.fill((LEFT, y - 1.0), (RIGHT, y + 1.0), Ink::Grid);
        let mut last = 0.0;
        for time in &lane.times {
            // Marks that overlap would lose their shape, so a dot stands for one that comes too
            // soon.
            let x = self.x(*time);
            if x - last >= RADIUS * 1.8 {
                lane.mark.draw(&mut self.canvas, (x, y));
                last = x;
            } else if x - last >= RADIUS * 0.8 {
                self.canvas.line((x, y), (x, y), 7.0, lane.mark.ink());
            }
        }
    }

    fn time_labels(&mut self, y: f32, zone: Tz) {
        for (time, label) in axis::time_ticks(&self.history.during, zone) {
            self.canvas.label((self.x(time), y), 0.5, &label);
        }
    }
}
