//! What a check of the live set-up found.

/// A cure may have several lines, and may hold text to paste.
#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    Fine(String),
    /// It works, and could work better.
    Advice {
        what: String,
        cure: String,
    },
    /// It would not work.
    Fault {
        what: String,
        cure: String,
    },
}

impl Finding {
    pub fn advice(what: impl Into<String>, cure: impl Into<String>) -> Self {
        Self::Advice { what: what.into(), cure: cure.into() }
    }

    pub fn fault(what: impl Into<String>, cure: impl Into<String>) -> Self {
        Self::Fault { what: what.into(), cure: cure.into() }
    }
}
