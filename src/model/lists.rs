//! Lists without repeats.

/// The items, each once, in ascending order.
pub fn sorted_distinct<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut all = Vec::from_iter(items);
    all.sort();
    all.dedup();
    all
}

/// The items, each once, in the order in which they were first seen.
pub fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}

/// The items of each key, in the order in which the keys were first seen. No group is empty.
pub fn grouped<K: PartialEq, T>(keyed: impl IntoIterator<Item = (K, T)>) -> Vec<(K, Vec<T>)> {
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    for (key, item) in keyed {
        match groups.iter_mut().find(|(known, _)| *known == key) {
            Some((_, alike)) => alike.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    groups
}
