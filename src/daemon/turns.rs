//! Bounds how many cures, or how many restarts, run at once. The rest wait in order, and their
//! `timeout` begins with their turn.

use std::collections::VecDeque;

use crate::core::ServiceName;

/// A service gets a share of them only, so that one whose commands hang holds up no other.
const AT_ONCE: usize = 16;
const AT_ONCE_IN_A_SERVICE: usize = 4;

pub(super) struct Turns<T> {
    waiting: VecDeque<(ServiceName, T)>,
    running: Vec<ServiceName>,
}

impl<T: PartialEq> Turns<T> {
    pub fn new() -> Self {
        Self { waiting: VecDeque::new(), running: Vec::new() }
    }

    /// An order that is waiting already keeps its place, and runs once.
    pub fn add(&mut self, service: ServiceName, order: T) {
        if !self.waiting.iter().any(|(_, waiting)| *waiting == order) {
            self.waiting.push_back((service, order));
        }
    }

    /// The next order that may begin. It holds its turn until [`Self::end`] is called for it.
    pub fn begin(&mut self) -> Option<T> {
        if self.running.len() >= AT_ONCE {
            return None;
        }
        let running = |service| self.running.iter().filter(|it| *it == service).count();
        let next = self.waiting.iter().position(|(it, _)| running(it) < AT_ONCE_IN_A_SERVICE)?;
        let (service, order) = self.waiting.remove(next)?;
        self.running.push(service);
        Some(order)
    }

    pub fn end(&mut self, service: &ServiceName) {
        if let Some(index) = self.running.iter().position(|it| it == service) {
            self.running.swap_remove(index);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crowded_service_holds_up_no_other_and_all_together_are_bounded() {
        let mut turns = Turns::new();
        (0..100).for_each(|order| turns.add("gateway".into(), order));
        (100..200).for_each(|order| turns.add(order.to_string().as_str().into(), order));
        let begun = Vec::from_iter(std::iter::from_fn(|| turns.begin()));
        assert_eq!(begun, Vec::from_iter((0..4).chain(100..112)));
        turns.end(&"gateway".into());
        assert_eq!([turns.begin(), turns.begin()], [Some(4), None]);
    }
}
