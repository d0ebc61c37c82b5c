//! The earlier values of something that can change from a given day, such as a project's department.

use serde::{Deserialize, Serialize};

use crate::{Instant, Period};

/// Each value held until its instant, and the earliest comes first. The current value is kept elsewhere.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Former<T>(pub Vec<(T, Instant)>);

impl<T> Default for Former<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Clone + PartialEq> Former<T> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn at<'a>(&'a self, current: &'a T, at: Instant) -> &'a T {
        self.0.iter().find(|(_, until)| at < *until).map_or(current, |(value, _)| value)
    }

    /// The instants at which the value changed.
    pub fn changes(&self) -> impl Iterator<Item = Instant> {
        self.0.iter().map(|(_, until)| *until)
    }

    /// Each value with the time for which it holds, the current one last.
    pub fn stretches<'a>(&'a self, current: &'a T) -> impl Iterator<Item = (&'a T, Period)> {
        let values = self.0.iter().map(|(value, until)| (value, *until)).chain([(current, Instant::LATEST)]);
        let starts = [Instant::EARLIEST].into_iter().chain(self.changes());
        values.zip(starts).map(|((value, end), start)| (value, Period { start, end }))
    }

    /// Makes whatever changed after an instant have changed at it.
    pub fn end_by(&mut self, at: Instant) {
        self.0.truncate(self.0.partition_point(|(_, until)| *until < at) + 1);
        self.0.iter_mut().for_each(|(_, until)| *until = at.min(*until));
    }

    /// Returns the history as it is once `new` has replaced everything from an instant on.
    pub fn replaced_from(&self, current: &T, new: &T, from: Instant) -> Self {
        let earlier = self.stretches(current).filter(|(_, period)| period.start < from);
        let mut kept: Vec<_> = earlier.map(|(value, period)| (value.clone(), period.end.min(from))).collect();
        kept.pop_if(|(value, _)| value == new);
        Self(kept)
    }
}
