//! Finds the secrets in a table, where the name stands in the cell before or in the heading above.

use std::ops::Range;

use super::label;
use super::value::{self, Holds};

const BARS: [char; 2] = ['|', '│'];
/// A cell with more words than this is a sentence, and names nothing.
const LONGEST_NAME: usize = 4;

pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    let (mut above, mut headings) = (Vec::new(), Vec::new());
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let row = cells(line, start);
        start += line.len();
        if row.iter().all(|cell| is_rule(&text[cell.clone()])) {
            // A line with no cells ends the table, and a rule makes headings of the row above it.
            headings = if row.is_empty() { Vec::new() } else { above };
            above = Vec::new();
            continue;
        }
        let names: Vec<_> = row.iter().map(|cell| &text[cell.clone()]).collect();
        // The heading `Key` stands over names, beside the heading `Value`.
        let is_key = |name: &str| name.trim_matches('*').eq_ignore_ascii_case("key");
        for (column, cell) in row.iter().enumerate() {
            let own = names[column];
            let by_row = column.checked_sub(1).and_then(|before| holds(names[before]));
            let by_heading = headings.get(column).copied().flatten();
            if let Some(holds) = by_row.or(by_heading)
                && !own.trim_matches('*').eq_ignore_ascii_case("value")
                && !value::is_harmless(own, holds)
            {
                secrets.push(cell.clone());
            }
        }
        above = names.iter().map(|name| if is_key(name) { None } else { holds(name) }).collect();
    }
    secrets
}

/// What stands between each two bars of a line that begins at `start`, without its padding.
fn cells(line: &str, start: usize) -> Vec<Range<usize>> {
    let bars: Vec<_> = line.match_indices(BARS).collect();
    let between = |pair: &[(usize, &str)]| {
        let (from, to) = (pair[0].0 + pair[0].1.len(), pair[1].0);
        let cell = line[from..to].trim_start();
        let first = start + to - cell.len();
        first..first + cell.trim_end().len()
    };
    bars.windows(2).map(between).collect()
}

fn is_rule(cell: &str) -> bool {
    cell.contains('-') && cell.chars().all(|sign| "-:+".contains(sign))
}

fn holds(cell: &str) -> Option<Holds> {
    if cell.split_whitespace().count() > LONGEST_NAME { None } else { label::holds(cell) }
}
