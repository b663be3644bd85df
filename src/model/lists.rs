//! Lists that keep the order in which each thing was first seen.

/// The items, each once.
pub fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}

/// The items of each key. No group is empty.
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
