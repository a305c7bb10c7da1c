//! What `init` could not finish, which it lists at its end.

use miette::Result;

use super::dialogue::heading;
use crate::cli::output::print;

/// Each thing that is amiss, with the step that mends it.
#[derive(Default)]
pub(super) struct Left(Vec<(String, String)>);

impl Left {
    pub fn add(&mut self, what: impl Into<String>, step: impl Into<String>) {
        self.0.push((what.into(), step.into()));
    }

    pub fn show(&self) -> Result<()> {
        if !self.0.is_empty() {
            heading("Left to do")?;
        }
        self.0.iter().try_for_each(|(what, step)| print(format_args!("  - {what}.\n    {step}")))
    }
}
