//! What probes cost.

use std::fmt;
use std::iter::Sum;

use serde::{Deserialize, Serialize};

/// The default budget for one bot's scheduled probes in a day.
pub const DAILY_TOKENS: u64 = 500_000;

/// The tokens that a model reads for one probe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProbeCost {
    pub tokens: u64,
    /// The part of `tokens` that comes from the provider's cache.
    #[serde(default)]
    pub cached: u64,
    /// Whether the agent has recorded that. Otherwise it is the preset's estimate.
    pub is_measured: bool,
}

/// Of a day.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub probes: f64,
    pub tokens: f64,
    /// The part of `tokens` that comes from the provider's cache.
    #[serde(default)]
    pub cached: f64,
    /// The part of `tokens` that rests on no record.
    pub estimated: f64,
}

impl ProbeCost {
    pub fn times(self, probes: f64) -> Cost {
        let tokens = probes * self.tokens as f64;
        let estimated = if self.is_measured { 0.0 } else { tokens };
        Cost { probes, tokens, cached: probes * self.cached as f64, estimated }
    }

    /// What counts against a budget. Providers ask about a tenth of the price for a cached token.
    pub fn weighed(self) -> f64 {
        self.tokens as f64 - 0.9 * self.cached as f64
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), |sum, it| Self {
            probes: sum.probes + it.probes,
            tokens: sum.tokens + it.tokens,
            cached: sum.cached + it.cached,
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
        format!("{mark}{}", rounded(self.tokens))
    }
}

pub(crate) fn rounded(tokens: f64) -> String {
    match tokens {
        few if few < 9_999.5 => format!("{few:.0}"),
        some if some < 999_500.0 => format!("{:.0}k", some / 1e3),
        many => format!("{:.1}M", many / 1e6),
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
        write!(f, ", {} tokens", self.tokens())?;
        if self.cached > 0.0 {
            write!(f, ", {} of them cached", rounded(self.cached))?;
        }
        write!(f, " ({basis})")
    }
}
