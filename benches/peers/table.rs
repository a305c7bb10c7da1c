//! The result, as Markdown.

use std::fmt;

pub const HEAD: &str = "| figure | botcanary | peers | aim | met |\n|---|---|---|---|---|";

pub struct Row {
    pub figure: &'static str,
    pub ours: String,
    /// Empty where the peers have nothing like it.
    pub peers: String,
    pub aim: &'static str,
    pub is_met: bool,
}

impl Row {
    pub fn new(figure: &'static str, ours: String, aim: &'static str, is_met: bool) -> Self {
        Self { figure, ours, peers: String::new(), aim, is_met }
    }

    pub fn beside(self, peers: String) -> Self {
        Self { peers, ..self }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { figure, ours, peers, aim, is_met } = self;
        let verdict = if *is_met { "yes" } else { "**no**" };
        write!(f, "| {figure} | {ours} | {peers} | {aim} | {verdict} |")
    }
}
