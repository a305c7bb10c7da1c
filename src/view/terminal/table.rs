//! Columns of text that line up, and that cannot steer the terminal.

use std::fmt::{self, Display};

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use crate::core::words::excerpt;

/// Longer text is cut. `--json` has all of it.
const LONGEST: usize = 400;

/// One line of text, with control characters taken out. All text reaches the terminal through it.
#[derive(Clone, Default)]
pub struct Cell {
    text: String,
    style: Style,
}

pub fn plain(text: impl Display) -> Cell {
    styled(Style::new(), text)
}

pub fn styled(style: Style, text: impl Display) -> Cell {
    Cell { text: excerpt(&text.to_string(), LONGEST), style }
}

/// Empty for `None`.
pub fn maybe(text: Option<impl Display>) -> Cell {
    text.map(plain).unwrap_or_default()
}

impl Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{:#}", self.style, self.text, self.style)
    }
}

/// The rows under `header`. A column with nothing in it is left out.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [Cell; N]>,
) -> String {
    let mut rows: Vec<_> = rows.into_iter().collect();
    let header = std::array::from_fn(|column| match widest(&rows, column) {
        0 => Cell::default(),
        _ => styled(Style::new().dimmed(), header[column]),
    });
    rows.insert(0, header);
    aligned("", rows)
}

/// Rows without a header, each after `indent`.
pub fn aligned<const N: usize>(indent: &str, rows: impl IntoIterator<Item = [Cell; N]>) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let widths: [usize; N] = std::array::from_fn(|column| widest(&rows, column));
    let line = |row: &[Cell; N]| {
        let padded =
            row.iter().zip(widths).filter(|(_, width)| *width > 0).map(|(cell, width)| {
                format!("{cell}{}", " ".repeat(width - cell.text.width() + 2))
            });
        format!("{indent}{}", padded.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

fn widest<const N: usize>(rows: &[[Cell; N]], column: usize) -> usize {
    rows.iter().map(|row| row[column].text.width()).max().unwrap_or(0)
}
