mod faults;
mod keeping;
mod old_memory;
mod retention;

use super::{Reader, Tally, ever};
use crate::core::ProbeRecord;

fn probes(reader: &Reader) -> Vec<ProbeRecord> {
    reader.latest_probes(&"ceo".into(), &ever(), u16::MAX).unwrap().into_iter().rev().collect()
}

fn ids(reader: &Reader) -> Vec<u64> {
    probes(reader).iter().map(|probe| probe.id.0).collect()
}

#[track_caller]
fn assert_sums_match_probes(reader: &Reader) {
    let (mut summed, mut counted) = (Tally::default(), Tally::default());
    reader.each_hour(&"ceo".into(), &ever(), |_, hour| summed += &hour).unwrap();
    probes(reader).iter().for_each(|probe| counted.add(probe));
    assert_eq!(summed, counted);
}
