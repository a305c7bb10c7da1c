//! The fleet as a picture: a row for each bot, the most troubled first.

use std::io;
use std::ops::Range;

use chrono_tz::Tz;

use super::canvas::{Canvas, Ink, Type};
use super::legend::{Legend, Sign};
use super::marks::Mark;
use super::{LINE, MARGIN, WIDTH, axis};
use crate::core::words::{count, excerpt};
use crate::core::{Time, span};
use crate::view::{Row, Timeline};

const LEFT: f32 = 250.0;
const RIGHT: f32 = 790.0;
const TOP: f32 = 176.0;
/// So that the shortest incident is seen.
const NARROWEST: f32 = 9.0;

/// The PNG file. Its times are in `zone`.
pub fn fleet_chart(timeline: &Timeline, zone: Tz) -> io::Result<Vec<u8>> {
    let Timeline { period, rows, .. } = timeline;
    let legend = Legend::new(keys(timeline))?;
    let hidden = period.bots.len() - rows.len();
    let bottom = TOP + LINE * 1.1 * rows.len().max(1) as f32;
    let height =
        bottom + LINE * (1 + usize::from(hidden > 0)) as f32 + legend.height() + MARGIN / 2.0;
    let mut chart =
        Chart { canvas: Canvas::new(WIDTH as u32, height as u32)?, during: &period.during };

    chart.header(timeline, zone);
    for (time, label) in axis::time_ticks(&period.during, zone) {
        let x = chart.x(time);
        chart.canvas.fill((x - 1.0, TOP), (x + 1.0, bottom), Ink::Grid);
        chart.canvas.label((x, bottom + LINE * 0.55), 0.5, &label);
    }
    for (from, to) in chart.all_ends(&timeline.blind) {
        chart.canvas.hatch((from, TOP), (to, bottom));
    }
    for (number, row) in rows.iter().enumerate() {
        chart.row(row, &timeline.blind, TOP + LINE * 1.1 * (number as f32 + 0.65));
    }
    if rows.is_empty() {
        chart.canvas.label(
            ((LEFT + RIGHT) / 2.0, TOP + LINE / 2.0),
            0.5,
            "no probes in this range",
        );
    } else if hidden > 0 {
        let text = format!("and {} with no more trouble than these", count(hidden, "bot"));
        chart.canvas.label((MARGIN, bottom + LINE * 1.5), 0.0, &text);
    }
    legend.draw(&mut chart.canvas, height - legend.height() - MARGIN / 2.0);
    chart.canvas.png()
}

fn keys(Timeline { rows, blind, .. }: &Timeline) -> Vec<(Sign, String)> {
    let has = |mark| rows.iter().any(|row| marks(row).any(|(it, _)| it == mark));
    let keys = [
        (Sign::Bar(Ink::Green, 4.0), "answering", true),
        (Sign::Bar(Ink::Orange, 11.0), "down", rows.iter().any(|row| !row.down.is_empty())),
        (Sign::Mark(Mark::Miss), "a miss", has(Mark::Miss)),
        (Sign::Mark(Mark::Restart), "restart", has(Mark::Restart)),
        (Sign::Mark(Mark::FailedRestart), "failed restart", has(Mark::FailedRestart)),
        (Sign::Mark(Mark::Recycle), "recycle", has(Mark::Recycle)),
        (Sign::Bar(Ink::Hatch, 1.0), "not probed", true),
        (Sign::Hatch, "could not tell", !blind.is_empty()),
    ];
    keys.into_iter().filter(|key| key.2).map(|(sign, label, _)| (sign, label.to_owned())).collect()
}

fn marks(row: &Row) -> impl Iterator<Item = (Mark, Time)> {
    let restarts = row.restarts.iter().map(|it| (Mark::of(it), it.started_at));
    row.misses.iter().map(|at| (Mark::Miss, *at)).chain(restarts)
}

struct Chart<'a> {
    canvas: Canvas,
    during: &'a Range<Time>,
}

impl Chart<'_> {
    fn x(&self, time: Time) -> f32 {
        LEFT + (RIGHT - LEFT) * axis::along(self.during, time)
    }

    fn all_ends(&self, stretches: &[Range<Time>]) -> Vec<(f32, f32)> {
        let ends = |stretch: &Range<Time>| {
            let (from, to) = (self.x(stretch.start), self.x(stretch.end));
            let spare = (NARROWEST - (to - from)).max(0.0) / 2.0;
            (from - spare, to + spare)
        };
        stretches.iter().map(ends).collect()
    }

    fn header(&mut self, Timeline { period, .. }: &Timeline, zone: Tz) {
        self.canvas.text((MARGIN, 48.0), &count(period.bots.len(), "bot"), Type::Title, Ink::Text);
        let end = self.during.end.utc().with_timezone(&zone).format("%-d %b %H:%M %Z");
        let range = format!("{} to {end}", span(self.during.end.since(self.during.start)));
        self.canvas.label((WIDTH - MARGIN, 53.0), 1.0, &range);
        self.canvas.text((MARGIN, 108.0), &period.totals.trouble(), Type::Label, Ink::Text);
        self.canvas.label((WIDTH - MARGIN, TOP - 18.0), 1.0, "down");
    }

    fn row(&mut self, row: &Row, blind: &[Range<Time>], y: f32) {
        let name = self.shorten(row.name.as_str());
        self.canvas.text((MARGIN, y), &name, Type::Label, Ink::Text);
        let (down, ink) = match row.time_down {
            none if none.is_zero() => ("–".to_owned(), Ink::Faint),
            down => (span(down), Ink::Text),
        };
        let x = WIDTH - MARGIN - self.canvas.measure(&down, Type::Label);
        self.canvas.text((x, y), &down, Type::Label, ink);

        self.canvas.fill((LEFT, y - 1.0), (RIGHT, y + 1.0), Ink::Hatch);
        for (from, to) in self.all_ends(&row.well) {
            self.canvas.fill((from, y - 4.0), (to, y + 4.0), Ink::Green);
        }
        for (from, to) in self.all_ends(blind) {
            self.canvas.erase((from, y - 5.0), (to, y + 5.0));
            self.canvas.hatch((from, y - 5.0), (to, y + 5.0));
        }
        for (from, to) in self.all_ends(&row.down) {
            self.canvas.fill((from, y - 11.0), (to, y + 11.0), Ink::Orange);
        }
        let mut last = (Mark::Void, 0.0);
        for (mark, at) in marks(row) {
            // Marks that overlap would lose their shape.
            let x = self.x(at);
            if mark != last.0 || x - last.1 >= 20.0 {
                mark.draw(&mut self.canvas, (x, if mark == Mark::Miss { y } else { y - 15.0 }));
                last = (mark, x);
            }
        }
    }

    /// Names in a fleet tend to differ at their ends, so the middle goes.
    fn shorten(&self, name: &str) -> String {
        let letters: Vec<_> = excerpt(name, 64).chars().collect();
        let cut = |kept: usize| {
            let (head, tail) = (&letters[..kept / 2], &letters[letters.len() - kept.div_ceil(2)..]);
            head.iter()
                .chain((kept < letters.len()).then_some(&'…'))
                .chain(tail)
                .collect::<String>()
        };
        let fits = |name: &String| self.canvas.measure(name, Type::Label) <= LEFT - MARGIN - 14.0;
        (0..=letters.len()).rev().map(cut).find(fits).unwrap_or_default()
    }
}
