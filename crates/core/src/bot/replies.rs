//! A reply that comes again with the same shape is canned: no model wrote it.

use serde::{Deserialize, Serialize};

use crate::ProbeId;
use crate::shape::Shape;

const MOST_REPLIES: usize = 6;

/// The shapes of what it has said to probes since it last answered one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Replies(Vec<(Shape, ProbeId)>);

impl Replies {
    pub fn shapes(&self) -> impl Iterator<Item = Shape> {
        self.0.iter().map(|(shape, _)| *shape)
    }

    pub fn has(&self, shape: Shape) -> bool {
        self.shapes().any(|known| known == shape)
    }

    pub fn came_before(&self, shape: Shape, probe: ProbeId) -> bool {
        self.0.iter().any(|known| known.0 == shape && known.1 != probe)
    }

    pub fn add(&mut self, shape: Shape, probe: ProbeId) {
        if !self.has(shape) {
            self.0.push((shape, probe));
            self.0.drain(..self.0.len().saturating_sub(MOST_REPLIES));
        }
    }
}
