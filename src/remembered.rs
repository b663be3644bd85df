//! The results of a pure function, for work that every host and project of a run repeats.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

/// Past this many results it starts afresh, so that memory does not grow with the run.
const KEPT: usize = 256;

pub struct Remembered<V>(Mutex<BTreeMap<String, V>>);

impl<V: Clone> Remembered<V> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    /// `key` must hold all that `compute` depends on.
    pub fn get_or(&self, key: &str, compute: impl FnOnce() -> V) -> V {
        let results = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = results().get(key) {
            return known.clone();
        }
        let value = compute();
        let mut results = results();
        if results.len() >= KEPT {
            results.clear();
        }
        results.insert(key.to_owned(), value.clone());
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_is_reused_until_many_others_have_come() {
        let remembered = Remembered::new();
        assert_eq!(remembered.get_or("a", || 1), 1);
        assert_eq!(remembered.get_or("a", || 2), 1);
        for other in 0..KEPT {
            assert_eq!(remembered.get_or(&other.to_string(), || other), other);
        }
        assert_eq!(remembered.get_or("a", || 3), 3);
    }
}
