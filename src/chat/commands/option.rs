//! The options of a subcommand, as Discord is told of them.

use serde::Serialize;
use serde_json::{Value, json};

/// By Discord's numbers.
pub enum Kind {
    Subcommand = 1,
    Text = 3,
    Integer = 4,
    Switch = 5,
    User = 6,
    Channel = 7,
}

#[derive(Serialize)]
pub struct Parameter(Value);

impl Parameter {
    pub fn new(kind: Kind, name: &str, about: &str) -> Self {
        Self(json!({ "type": kind as u8, "name": name, "description": about }))
    }

    pub fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.0[field] = value.into();
        self
    }

    pub fn required(self) -> Self {
        self.with("required", true)
    }
}

pub fn text_option(name: &str, about: &str) -> Parameter {
    Parameter::new(Kind::Text, name, about).with("max_length", 200)
}

pub fn switch_option(name: &str, about: &str) -> Parameter {
    Parameter::new(Kind::Switch, name, about)
}

pub fn bot_option() -> Parameter {
    text_option("bot", "A bot, a group, a pattern such as support-*, or all")
        .with("autocomplete", true)
}

pub fn page_option() -> Parameter {
    Parameter::new(Kind::Integer, "page", "Which page").with("min_value", 1)
}
