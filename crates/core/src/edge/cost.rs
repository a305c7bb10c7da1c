//! What probes cost.

use std::fmt;
use std::iter::Sum;

use serde::{Deserialize, Serialize};

/// The tokens that a model reads for one probe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProbeCost {
    pub tokens: u64,
    /// Whether the agent has recorded that. Otherwise it is the preset's estimate.
    pub is_measured: bool,
}

/// Of a day.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub probes: f64,
    pub tokens: f64,
    /// The part of `tokens` that rests on no record.
    pub estimated: f64,
}

impl ProbeCost {
    pub fn times(self, probes: f64) -> Cost {
        let tokens = probes * self.tokens as f64;
        Cost { probes, tokens, estimated: if self.is_measured { 0.0 } else { tokens } }
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), |sum, it| Self {
            probes: sum.probes + it.probes,
            tokens: sum.tokens + it.tokens,
            estimated: sum.estimated + it.estimated,
        })
    }
}

impl Cost {
    /// Whole, unless it would round to nearly nothing.
    pub fn probes(self) -> String {
        let unit = if self.probes < 10.0 { 100.0 } else { 1.0 };
        ((self.probes * unit).round() / unit).to_string()
    }

    /// `384k`, with `~` in front if any of it is an estimate.
    pub fn tokens(self) -> String {
        let mark = if self.estimated > 0.0 { "~" } else { "" };
        match self.tokens {
            few if few < 9_999.5 => format!("{mark}{few:.0}"),
            some if some < 999_500.0 => format!("{mark}{:.0}k", some / 1e3),
            many => format!("{mark}{:.1}M", many / 1e6),
        }
    }
}

/// `48 probes a day, ~384k tokens (an estimate)`.
impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let probes = self.probes();
        write!(f, "{probes} probe{} a day", if probes == "1" { "" } else { "s" })?;
        let basis = match self.estimated {
            _ if self.tokens == 0.0 => return Ok(()),
            0.0 => "measured",
            part if part < self.tokens => "in part an estimate",
            _ => "an estimate",
        };
        write!(f, ", {} tokens ({basis})", self.tokens())
    }
}
