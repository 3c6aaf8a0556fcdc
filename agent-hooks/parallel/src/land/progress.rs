//! How far a worktree's landing has come, for `saf board` and `saf prune`.

use saf_engine::Context;
use saf_repo::Id;
use saf_rules::code::Code;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    /// `saf land` is running here, or waits for its turn.
    Landing,
    /// It stopped with this code, and the cause still holds as far as this clone knows.
    Stopped(Code),
    /// `head` has been offered for review, and has no approval that this clone knows of.
    AwaitsApproval { head: Id, fix: String },
}

/// `None` if nothing is under way in the worktree `cx`. It uses no network, and writes nothing.
pub fn progress(_cx: &Context) -> Option<Progress> {
    None
}

/// The commit that `saf land` last landed from the worktree `cx`.
pub fn last_landed(_cx: &Context) -> Option<Id> {
    None
}
