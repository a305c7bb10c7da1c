//! What a chart's signs mean, in as many rows as that takes.

use std::io;

use super::canvas::{Canvas, Ink, Type};
use super::marks::{Mark, RADIUS};
use super::{LINE, MARGIN, WIDTH};

#[derive(Clone, Copy)]
pub enum Sign {
    Mark(Mark),
    Hatch,
    /// With half its thickness.
    Bar(Ink, f32),
}

/// Each key with its place from the left.
pub struct Legend(Vec<Vec<(f32, Sign, String)>>);

impl Legend {
    pub fn new(keys: Vec<(Sign, String)>) -> io::Result<Self> {
        let ruler = Canvas::new(0, 0)?;
        let (mut rows, mut x) = (Vec::<Vec<_>>::new(), MARGIN);
        for (sign, label) in keys {
            let width = 3.0 * RADIUS + ruler.measure(&label, Type::Label);
            match rows.last_mut() {
                Some(row) if x + width <= WIDTH - MARGIN => row.push((x, sign, label)),
                _ => {
                    x = MARGIN;
                    rows.push(vec![(x, sign, label)]);
                }
            }
            x += width + MARGIN;
        }
        Ok(Self(rows))
    }

    pub fn height(&self) -> f32 {
        LINE * self.0.len() as f32
    }

    pub fn draw(&self, canvas: &mut Canvas, top: f32) {
        for (number, row) in self.0.iter().enumerate() {
            let y = top + LINE * (number as f32 + 0.65);
            for &(x, sign, ref label) in row {
                let end = x + 2.4 * RADIUS;
                match sign {
                    Sign::Mark(mark) => mark.draw(canvas, (x + RADIUS, y)),
                    Sign::Hatch => canvas.hatch((x, y - RADIUS), (end, y + RADIUS)),
                    Sign::Bar(ink, reach) => canvas.fill((x, y - reach), (end, y + reach), ink),
                }
                canvas.text((x + 3.0 * RADIUS, y), label, Type::Label, Ink::Text);
            }
        }
    }
}
