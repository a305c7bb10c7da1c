//! What we have to say about the files: faults, which stop the load, and warnings, which do not.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::core::words::{count, excerpt, list};

/// A file, and the line in it if one is to blame.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    file: Arc<str>,
    line: Option<usize>,
}

impl Place {
    /// Files under the working folder are named from there, which is shorter.
    pub(super) fn file(path: &Path) -> Self {
        let here = std::env::current_dir().ok().filter(|here| here.parent().is_some());
        let short = here.and_then(|here| path.strip_prefix(here).ok());
        let shown = short.filter(|short| !short.as_os_str().is_empty()).unwrap_or(path);
        Self::named(&shown.to_string_lossy())
    }

    /// Something that is no file, such as an environment variable.
    pub(super) fn named(name: &str) -> Self {
        Self { file: excerpt(name, 500).into(), line: None }
    }

    pub(super) fn is_in(&self, file: &Self) -> bool {
        self.file == file.file
    }

    pub(super) fn at(&self, line: usize) -> Self {
        Self { file: self.file.clone(), line: Some(line) }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))
    }
}

/// One fault. Nothing in it is a secret, or can steer a terminal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fault {
    place: Place,
    text: String,
    /// The line, as far as it is safe to show.
    snippet: Option<String>,
}

impl Fault {
    pub(super) fn new(place: &Place, text: impl AsRef<str>) -> Self {
        Self { place: place.clone(), text: excerpt(text.as_ref(), 1_000), snippet: None }
    }

    pub(super) fn showing(self, snippet: Option<String>) -> Self {
        Self { snippet: snippet.map(|snippet| excerpt(&snippet, 100)), ..self }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.text)?;
        match (self.place.line, &self.snippet) {
            (Some(line), Some(snippet)) => write!(f, "\n{line:>6} | {snippet}"),
            _ => Ok(()),
        }
    }
}

/// Everything that is wrong with the files. Its text names each fault's place and cure, and is fit
/// for a terminal, a log or a message.
#[derive(Clone, Debug)]
pub struct Faults(pub(super) BTreeSet<Fault>);

impl Faults {
    /// More than this come from a file that is no config at all, or from one mistake in many files.
    const MOST_SHOWN: usize = 100;

    pub(super) fn or_ok(faults: impl IntoIterator<Item = Fault>) -> Result<(), Self> {
        let faults = BTreeSet::from_iter(faults);
        if faults.is_empty() { Ok(()) } else { Err(Self(faults)) }
    }
}

impl From<Fault> for Faults {
    fn from(fault: Fault) -> Self {
        Self([fault].into())
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let (1, Some(fault)) = (self.0.len(), self.0.first()) {
            return fault.fmt(f);
        }
        write!(f, "the settings have {}:", count(self.0.len(), "fault"))?;
        self.0.iter().take(Self::MOST_SHOWN).try_for_each(|fault| write!(f, "\n{fault}"))?;
        match self.0.len().saturating_sub(Self::MOST_SHOWN) {
            0 => Ok(()),
            rest => write!(f, "\nand {rest} more"),
        }
    }
}

impl std::error::Error for Faults {}

impl miette::Diagnostic for Faults {}

/// A setting that works but is unwise, with its consequence. It is one line, however many files
/// share it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Warning {
    places: String,
    text: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.places, self.text)
    }
}

/// Collects remarks while the files are read, so that all are reported at once. `[defaults]` is
/// read once for each preset, and what it says twice is kept once.
#[derive(Default)]
pub(super) struct Remarks {
    faults: RefCell<BTreeSet<Fault>>,
    warnings: RefCell<BTreeMap<String, BTreeSet<Place>>>,
}

impl Remarks {
    pub(super) fn add(&self, fault: Fault) {
        self.faults.borrow_mut().insert(fault);
    }

    pub(super) fn fault(&self, place: &Place, text: impl AsRef<str>) {
        self.add(Fault::new(place, text));
    }

    pub(super) fn warn(&self, place: &Place, text: impl AsRef<str>) {
        let text = excerpt(text.as_ref(), 1_000);
        self.warnings.borrow_mut().entry(text).or_default().insert(place.clone());
    }

    pub(super) fn fault_count(&self) -> usize {
        self.faults.borrow().len()
    }

    pub(super) fn faults(&self) -> Faults {
        Faults(self.faults.borrow().clone())
    }

    pub(super) fn finish(self) -> Result<Vec<Warning>, Faults> {
        Faults::or_ok(self.faults.into_inner())?;
        let mut warnings: Vec<_> = self.warnings.into_inner().into_iter().collect();
        warnings.sort_by(|(_, a), (_, b)| a.cmp(b));
        let warning = |(text, places)| Warning { places: list(&places, 2), text };
        Ok(warnings.into_iter().map(warning).collect())
    }
}
