//! How far a worktree's landing has come, for `saf board` and `saf prune`.

use saf_engine::Context;
use saf_engine::hooks::landing::is_approved;
use saf_engine::protected::has_landed;
use saf_engine::tasks::is_landing;
use saf_repo::Id;
use saf_rules::code::Code;

use super::record::Record;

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
pub fn progress(cx: &Context) -> Option<Progress> {
    if is_landing(cx) {
        return Some(Progress::Landing);
    }
    let record = Record::of(cx);
    if record.handover.is_some_and(|handover| handover.is_under_way(cx)) {
        return Some(Progress::Stopped(Code::LandConflict));
    }
    let (head, code) = record.stopped.map(|(head, code)| (head.0, code))?;
    if cx.repo().refs().head().ok()? != Some(head) || has_landed(cx, head).ok()? {
        return None;
    }
    match record.offered.filter(|offered| code == Code::ApprovalRequired && offered.head.0 == head) {
        Some(offered) if is_approved(cx, offered.base.0, head).unwrap_or(false) => None,
        Some(offered) => Some(Progress::AwaitsApproval { head, fix: offered.approve }),
        None => Some(Progress::Stopped(code)),
    }
}

/// The commit that `saf land` last landed from the worktree `cx`.
pub fn last_landed(cx: &Context) -> Option<Id> {
    Record::of(cx).landed.map(|landed| landed.0)
}
