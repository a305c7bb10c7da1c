//! The secrets that the canary itself holds, which are masked whatever they look like.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{PoisonError, RwLock};

use super::LONGEST_SECRET;
use crate::encode::url_segment;

/// A shorter one would match ordinary words and numbers.
const SHORTEST: usize = 8;
/// A shorter path is a word such as `/restart`.
const SHORTEST_PATH: usize = 16;
/// An agent may change its gateway's token without end.
const MOST: usize = 20_000;

/// One that a reload has replaced stays, since it may still open something.
static HELD: RwLock<BTreeSet<String>> = RwLock::new(BTreeSet::new());

/// Masks `secret` from now on, with the forms in which an error would repeat it.
pub(crate) fn hold(secret: &str) {
    let secret = secret.trim();
    let mut forms = vec![secret.to_owned()];
    match secret.split_once("://") {
        Some((_, address)) => {
            let path = address.trim_start_matches(|c| c != '/');
            if path.len() >= SHORTEST_PATH {
                forms.push(path.to_owned());
            }
        }
        None => {
            forms.push(url_segment(secret));
            // A Telegram token begins with its account's number, which is no secret.
            let numbered = secret.split_once(':').filter(|(id, _)| id.parse::<u64>().is_ok());
            forms.extend(numbered.map(|(_, rest)| rest.to_owned()));
            // A header's value begins with its scheme, as in `Bearer TOKEN`.
            forms.extend(secret.split_once(' ').map(|(_, token)| token.to_owned()));
        }
    }
    forms.retain(|form| (SHORTEST..=LONGEST_SECRET).contains(&form.len()));
    let mut held = HELD.write().unwrap_or_else(PoisonError::into_inner);
    if held.len() < MOST {
        held.extend(forms);
    }
}

pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let held = HELD.read().unwrap_or_else(PoisonError::into_inner);
    let found = held.iter().flat_map(|secret| text.match_indices(secret));
    found.map(|(start, secret)| start..start + secret.len()).collect()
}
