//! Remembers large documents. A user's config lists every project, and `--recursive` meets it at each.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use super::{Format, Loaded, Node};
use crate::model::Source;

/// Anything smaller is quick to parse.
const LARGE: usize = 8 << 10;
const KEPT: usize = 8;

static RECENT: Mutex<VecDeque<(Arc<Source>, Format, Node)>> = Mutex::new(VecDeque::new());

/// The whole text is compared, so an edited file is never mistaken for its earlier self.
pub fn parsed(source: &Arc<Source>, format: Format, parse: impl FnOnce() -> Loaded) -> Loaded {
    if source.text.len() < LARGE {
        return parse();
    }
    let recent = || RECENT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((.., node)) = recent().iter().find(|(seen, read_as, _)| *read_as == format && seen == source)
    {
        return Loaded::Parsed(node.clone());
    }
    let loaded = parse();
    if let Loaded::Parsed(node) = &loaded {
        let mut recent = recent();
        recent.push_front((Arc::clone(source), format, node.clone()));
        recent.truncate(KEPT);
    }
    loaded
}
