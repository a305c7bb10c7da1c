//! The store's files on the disk, and the losses among them that SQLite would pass over.
//!
//! SQLite takes a missing or empty file for a new store, and deletes the WAL beside it. It ignores a
//! WAL that it cannot read. Either would forget a pause without a word.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use super::Fault;

/// SQLite takes a file of one byte for an empty one.
const SMALLEST_PAGE: u64 = 512;
const WAL_HEADER: u64 = 32;
/// The fourth byte of a WAL varies with the machine.
const WAL_MAGIC: [u8; 3] = [0x37, 0x7f, 0x06];

/// The sizes of the file and of its WAL. Each is `None` if it does not exist.
pub(super) struct Parts {
    pub file: Option<u64>,
    pub wal: Option<u64>,
}

impl Parts {
    /// It opens neither the file nor its `-shm`: closing those would drop this process's locks.
    pub fn measure(path: &Path) -> io::Result<Self> {
        Ok(Self { file: size(path)?, wal: size(&beside(path, "-wal"))? })
    }

    /// The parts, unless one is lost or spoilt. A new store has none.
    pub fn verify(path: &Path) -> Result<Self, Fault> {
        // SQLite makes the `-shm` after the WAL, and removes it before. It is looked for twice, since
        // another process may be doing either.
        let has_index = || beside(path, "-shm").exists();
        let (had_index, parts) = (has_index(), Self::measure(path)?);
        let damage = match (parts.file, parts.wal) {
            (None, Some(1..)) => "it is missing, though its `-wal` file is there",
            (None, _) => return Ok(parts),
            (Some(0), _) => "it is empty",
            (Some(..SMALLEST_PAGE), _) => "it is shorter than one page",
            (Some(_), None) if had_index && has_index() => {
                "its `-wal` file is missing: to go on without the latest writes, delete its `-shm`"
            }
            (Some(_), Some(wal)) if wal > WAL_HEADER && is_spoilt(&beside(path, "-wal"))? => {
                "its `-wal` file is overwritten"
            }
            _ => return Ok(parts),
        };
        Err(Fault::Corrupt(damage.to_owned()))
    }

    /// SQLite reads the lost end of a page as zeros. Beside a WAL, a crash may leave half a page,
    /// which the WAL then holds whole.
    pub fn ends_within_a_page(&self, page_size: u64) -> bool {
        self.wal.unwrap_or(0) == 0 && !self.file.unwrap_or(0).is_multiple_of(page_size)
    }
}

/// SQLite keeps its other files beside the real file, and not beside a link to it.
fn beside(path: &Path, ending: &str) -> PathBuf {
    let mut name = path.canonicalize().unwrap_or_else(|_| path.to_owned()).into_os_string();
    name.push(ending);
    name.into()
}

fn size(path: &Path) -> io::Result<Option<u64>> {
    match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => Ok(Some(found?.len())),
    }
}

fn is_spoilt(wal: &Path) -> io::Result<bool> {
    let mut start = [0; WAL_MAGIC.len()];
    match File::open(wal).and_then(|mut file| file.read_exact(&mut start)) {
        // Its writer has just folded it into the file.
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::UnexpectedEof) => {
            Ok(false)
        }
        read => read.map(|()| start != WAL_MAGIC),
    }
}
