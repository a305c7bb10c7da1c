//! A `command`, or a `fresh`.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::core::words::excerpt;

/// A program and its arguments. No shell reads them.
#[derive(Clone, PartialEq)]
pub struct Program {
    words: Vec<String>,
    folder: PathBuf,
}

impl Program {
    /// It will run in `folder`, that of the file that names it, unless it runs on another host.
    pub fn parse(words: Vec<String>, folder: &Path) -> Result<Self, String> {
        const EXAMPLE: &str = r#"as in ["docker", "restart", "ceo"]"#;
        match words.as_slice() {
            _ if words.first().is_none_or(|program| program.trim().is_empty()) => {
                Err(format!("name a program and then its arguments, {EXAMPLE}"))
            }
            [line] if line.contains(' ') && !folder.join(line).exists() => {
                Err(format!("no shell splits this line: quote each word by itself, {EXAMPLE}"))
            }
            _ if words.iter().any(|word| word.contains('\0')) => {
                Err("a program's arguments cannot hold a NUL character: remove it".to_owned())
            }
            _ => Ok(Self { words, folder: folder.to_owned() }),
        }
    }

    /// The program, then its arguments.
    pub fn words(&self) -> &[String] {
        &self.words
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The program without its folder and arguments: the part that is safe to show.
    pub fn name(&self) -> String {
        let program = self.words.first().and_then(|path| path.rsplit('/').next());
        excerpt(program.and_then(|name| name.split(' ').next()).unwrap_or_default(), 40)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Program({})", self.name())
    }
}
