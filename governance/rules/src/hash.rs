//! A quick hash, for caches.

use std::hash::{DefaultHasher, Hash, Hasher};

/// It is the same in every process of one build. Another build may differ, so store it only where a miss does no harm.
pub fn quick_hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
