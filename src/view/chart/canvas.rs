//! A picture of one byte a pixel, with smooth edges.
//!
//! A pixel is an ink and one of sixteen strengths, which is also its place in the PNG's palette.
//! That is a third of the memory of RGB, and the daemon draws charts inside its own small budget.

use std::io;

use ab_glyph::{Font, FontRef, ScaleFont, point};
use memmap2::MmapMut;

pub type Spot = (f32, f32);

/// The chart brings its own background, so it reads the same on a dark and a light theme.
const PAPER: [u8; 3] = [0x1c, 0x1f, 0x26];
const FULL: u8 = 15;

#[derive(Clone, Copy)]
pub enum Ink {
    Text,
    Faint,
    Grid,
    Hatch,
    Blue,
    BlueTint,
    Orange,
    Yellow,
    Green,
    GreenTint,
    Pink,
}

/// In the order of [`Ink`]. The hues are Okabe and Ito's, which most colour-blind people tell
/// apart.
const INKS: [[u8; 3]; 11] = [
    [0xf4, 0xf5, 0xf7],
    [0xb4, 0xba, 0xc6],
    [0x36, 0x3b, 0x47],
    [0x62, 0x69, 0x78],
    [0x56, 0xb4, 0xe9],
    [0x27, 0x45, 0x5c],
    [0xff, 0x7f, 0x3a],
    [0xf0, 0xe4, 0x42],
    [0x1f, 0xc2, 0x96],
    [0x1c, 0x41, 0x3d],
    [0xe0, 0x8f, 0xbc],
];

#[derive(Clone, Copy)]
pub enum Type {
    Title,
    Figure,
    Label,
}

pub struct Canvas {
    width: u32,
    height: u32,
    /// Mapped, so that the kernel gets them back. The allocator would keep them.
    pixels: MmapMut,
    font: FontRef<'static>,
}

impl Canvas {
    pub fn new(width: u32, height: u32) -> io::Result<Self> {
        let font =
            FontRef::try_from_slice(dejavu::sans_condensed::regular()).map_err(io::Error::other)?;
        Ok(Self { width, height, pixels: MmapMut::map_anon((width * height) as usize)?, font })
    }

    /// `coverage` is from 0 to 1. A faint edge gives way to a strong pixel that is already there.
    fn paint(&mut self, x: u32, y: u32, ink: Ink, coverage: f32) {
        let strength = (coverage.min(1.0) * f32::from(FULL) + 0.5) as u8;
        if x < self.width && y < self.height && strength > 0 {
            let (pixel, ink) = (&mut self.pixels[(y * self.width + x) as usize], ink as u8);
            if strength > *pixel & FULL || (*pixel >> 4 != ink && strength > FULL / 3) {
                *pixel = ink << 4 | strength;
            }
        }
    }

    /// Paints, within a box, wherever the distance to a shape is below zero.
    pub fn shape(&mut self, from: Spot, to: Spot, ink: Ink, distance: impl Fn(Spot) -> f32) {
        for y in from.1.round() as u32..(to.1.round() as u32).min(self.height) {
            for x in from.0.round() as u32..(to.0.round() as u32).min(self.width) {
                self.paint(x, y, ink, 0.5 - distance((x as f32 + 0.5, y as f32 + 0.5)));
            }
        }
    }

    pub fn fill(&mut self, from: Spot, to: Spot, ink: Ink) {
        self.shape(from, to, ink, |_| -1.0);
    }

    pub fn erase(&mut self, from: Spot, to: Spot) {
        for row in
            self.pixels.chunks_mut(self.width as usize).take(to.1 as usize).skip(from.1 as usize)
        {
            row.iter_mut().take(to.0 as usize).skip(from.0 as usize).for_each(|pixel| *pixel = 0);
        }
    }

    pub fn hatch(&mut self, from: Spot, to: Spot) {
        self.shape(from, to, Ink::Hatch, |(x, y)| ((x + y) % 18.0 - 9.0).abs() - 2.0);
    }

    /// With round ends, so a line of no length is a dot.
    pub fn line(&mut self, a: Spot, b: Spot, width: f32, ink: Ink) {
        let (dx, dy, reach) = (b.0 - a.0, b.1 - a.1, width / 2.0 + 1.0);
        let from = (a.0.min(b.0) - reach, a.1.min(b.1) - reach);
        let to = (a.0.max(b.0) + reach, a.1.max(b.1) + reach);
        self.shape(from, to, ink, |(x, y)| {
            let along = ((x - a.0) * dx + (y - a.1) * dy) / (dx * dx + dy * dy).max(f32::EPSILON);
            let along = along.clamp(0.0, 1.0);
            (x - a.0 - along * dx).hypot(y - a.1 - along * dy) - width / 2.0
        });
    }

    pub fn measure(&self, text: &str, size: Type) -> f32 {
        let font = self.font.as_scaled(size.height());
        text.chars().map(|c| font.h_advance(font.glyph_id(c))).sum()
    }

    /// `at` is the left end of the text, half way up its capitals.
    pub fn text(&mut self, at: Spot, text: &str, size: Type, ink: Ink) {
        let font = self.font.clone().into_scaled(size.height());
        let mut pen = point(at.0, (at.1 + size.height() * 0.31).round());
        for id in text.chars().map(|c| font.glyph_id(c)) {
            if let Some(glyph) = font.outline_glyph(id.with_scale_and_position(font.scale, pen)) {
                let corner = glyph.px_bounds().min;
                glyph.draw(|x, y, coverage| {
                    self.paint(
                        (corner.x + x as f32) as u32,
                        (corner.y + y as f32) as u32,
                        ink,
                        coverage,
                    );
                });
            }
            pen.x += font.h_advance(id);
        }
    }

    /// `anchor` says which part of the text is at `x`: 0 its left end, 1 its right.
    pub fn label(&mut self, (x, y): Spot, anchor: f32, text: &str) {
        let width = self.measure(text, Type::Label);
        let x = (x - width * anchor).min(self.width as f32 - super::MARGIN / 2.0 - width).max(4.0);
        self.text((x, y), text, Type::Label, Ink::Faint);
    }

    pub fn png(&self) -> io::Result<Vec<u8>> {
        let shade = |ink: [u8; 3], strength: u8| {
            let share = f32::from(strength) / f32::from(FULL);
            let mix = move |(ink, paper)| {
                (f32::from(ink) * share + f32::from(paper) * (1.0 - share)) as u8
            };
            ink.into_iter().zip(PAPER).map(mix)
        };
        let shades = |ink| (0..=FULL).flat_map(move |strength| shade(ink, strength));
        let mut png = Vec::new();
        let mut encoder = png::Encoder::new(&mut png, self.width, self.height);
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette(INKS.into_iter().flat_map(shades).collect::<Vec<_>>());
        encoder.set_filter(png::Filter::NoFilter);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&self.pixels)?;
        writer.finish()?;
        Ok(png)
    }
}

impl Type {
    /// A phone shows the chart at about two fifths of its size.
    fn height(self) -> f32 {
        match self {
            Self::Title => 48.0,
            Self::Figure => 54.0,
            Self::Label => 32.0,
        }
    }
}
