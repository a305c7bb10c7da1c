//! What a config file means, as far as its format is known.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy};

use crate::evidence::openclaw::config;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Format {
    Json,
    Json5,
    Yaml,
    Toml,
    /// Only its bytes are compared.
    Other,
}

impl Format {
    pub fn of(path: &Path) -> Self {
        match path.extension().and_then(|it| it.to_str()).unwrap_or_default() {
            "json" => Self::Json,
            "json5" | "jsonc" => Self::Json5,
            "yaml" | "yml" => Self::Yaml,
            "toml" => Self::Toml,
            _ => Self::Other,
        }
    }

    /// `None` for a format that is not known. The error is a clause that quotes nothing.
    pub fn read(self, text: &str) -> Option<Result<Value, String>> {
        let text = text.trim_start_matches('\u{feff}');
        Some(match self {
            Self::Json if text.trim().is_empty() => Err("it is empty".to_owned()),
            Self::Json => serde_json::from_str(text)
                .map_err(|error| format!("line {} is not valid JSON", error.line())),
            Self::Json5 => config::parse(text).map_err(|error| error.to_string()),
            Self::Yaml => yaml(text),
            Self::Toml => toml(text),
            Self::Other => return None,
        })
    }
}

/// An empty document is an empty map. The error quotes nothing.
pub(crate) fn yaml(text: &str) -> Result<Value, String> {
    let options = serde_saphyr::options! {
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
    };
    let read = serde_saphyr::from_str_with_options::<Value>(text, options);
    let value = read.map_err(|error| match error.location() {
        Some(place) => format!("line {} is not valid YAML", place.line()),
        None => "it is not one valid YAML document".to_owned(),
    })?;
    Ok(if value.is_null() { Map::new().into() } else { value })
}

fn toml(text: &str) -> Result<Value, String> {
    let table = text.parse::<toml::Table>().map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        format!("line {} is not valid TOML", before.matches('\n').count() + 1)
    })?;
    serde_json::to_value(table).map_err(|_| "it is not valid TOML".to_owned())
}
