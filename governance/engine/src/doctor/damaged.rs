//! Moves damaged state out of the way.

use saf_store::set_aside;

use crate::error::Result;

pub(super) const REPAIR: &str = "saf doctor --repair";

/// Sets aside each file that `read` finds damaged, and returns whether there was one.
pub fn set_aside_while_damaged<T>(done: &mut Vec<String>, read: impl Fn() -> saf_store::Result<T>) -> Result<bool> {
    let before = done.len();
    while let Err(saf_store::Error::Damaged { path, .. }) = read() {
        done.push(format!("Moved a damaged file to {}", set_aside(&path)?.display()));
    }
    Ok(done.len() > before)
}
