//! The decisions of `saf land`.

use bstr::ByteSlice;

/// How often the same commit is pushed while the branch stays where it is.
const MAX_PUSHES: u32 = 8;
/// How often a hook may say no, and that be put down to a branch that moved at the same time.
const MAX_REFUSALS: u32 = 3;

#[derive(Clone, Copy, Debug, Default)]
pub struct WorkFacts {
    /// Whether one of its commits has an approval that holds.
    pub is_approved: bool,
    /// Whether it has a merge with changes of its own.
    pub has_own_merge: bool,
    /// Whether a reviewer may be looking at its commits.
    pub is_offered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Rebase,
    Merge,
}

impl WorkFacts {
    /// A rebase would void an approval, and drop what a merge itself changes.
    pub fn method(self) -> Method {
        if self.is_approved || self.has_own_merge { Method::Merge } else { Method::Rebase }
    }

    /// Conflicts are best resolved before a review, but one that has begun must keep its commits.
    pub fn rebases_before_review(self) -> bool {
        self.method() == Method::Rebase && !self.is_offered
    }
}

/// Why a push did not go through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rejection {
    /// The branch was not where it was expected, or was locked.
    Race,
    LocalHook,
    Remote,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    StartAgain,
    PushAgain,
    No,
}

/// `pushes` counts those of this commit, and `refusals` those of this landing that were no race.
pub fn retry(why: Rejection, has_moved: bool, pushes: u32, refusals: u32) -> Retry {
    match why {
        Rejection::Race if has_moved => Retry::StartAgain,
        Rejection::Race if pushes < MAX_PUSHES => Retry::PushAgain,
        _ if has_moved && refusals < MAX_REFUSALS => Retry::StartAgain,
        _ => Retry::No,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskEnding {
    Close,
    /// Frees its paths and leaves the worktree bound, as a merge does: a given task still bounds its agent.
    Release,
    Keep,
}

/// `may_close` is the caller's permission, and `is_needed` says that another worktree works on the task.
pub fn task_ending(may_close: bool, has_landed_work: bool, is_needed: bool) -> TaskEnding {
    match (is_needed, may_close, has_landed_work) {
        (false, true, _) => TaskEnding::Close,
        (false, false, true) => TaskEnding::Release,
        _ => TaskEnding::Keep,
    }
}

/// Whether `resolved` has a conflict marker that none of the merged `sides` had.
pub fn has_new_marker(resolved: &[u8], sides: &[Vec<u8>]) -> bool {
    let is_marker = |line: &&[u8]| {
        let Some(sign) = line.first().filter(|sign| b"<>|".contains(sign)) else { return false };
        let length = line.iter().take_while(|byte| *byte == sign).count();
        length >= 7 && line.get(length) == Some(&b' ')
    };
    resolved.lines().filter(is_marker).any(|marker| !sides.iter().any(|side| side.lines().any(|line| line == marker)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_is_rebased_unless_that_would_lose_something() {
        for ((is_approved, has_own_merge, is_offered), expected) in [
            ((false, false, false), (Method::Rebase, true)),
            ((false, false, true), (Method::Rebase, false)),
            ((true, false, false), (Method::Merge, false)),
            ((false, true, false), (Method::Merge, false)),
        ] {
            let facts = WorkFacts { is_approved, has_own_merge, is_offered };
            assert_eq!((facts.method(), facts.rebases_before_review()), expected, "{facts:?}");
        }
    }

    #[test]
    fn only_a_race_is_tried_again_for_long() {
        for (why, has_moved, pushes, refusals, expected) in [
            (Rejection::Race, true, 99, 99, Retry::StartAgain),
            (Rejection::Race, false, 1, 0, Retry::PushAgain),
            (Rejection::Race, false, MAX_PUSHES, 0, Retry::No),
            (Rejection::Remote, false, 1, 1, Retry::No),
            (Rejection::Remote, true, 1, 1, Retry::StartAgain),
            (Rejection::LocalHook, true, 1, MAX_REFUSALS, Retry::No),
        ] {
            assert_eq!(retry(why, has_moved, pushes, refusals), expected, "{why:?} {has_moved} {pushes} {refusals}");
        }
    }

    #[test]
    fn landing_nothing_ends_no_task_that_the_caller_may_not_close() {
        for (may_close, has_landed_work, is_needed, expected) in [
            (true, false, false, TaskEnding::Close),
            (false, true, false, TaskEnding::Release),
            (false, false, false, TaskEnding::Keep),
            (true, true, true, TaskEnding::Keep),
        ] {
            assert_eq!(task_ending(may_close, has_landed_work, is_needed), expected);
        }
    }

    #[test]
    fn markers_that_a_side_had_are_content() {
        let sides = [b"<<<<<<< example\n".to_vec()];
        for (resolved, expected) in [
            ("a\n<<<<<<< HEAD\r\nb\n", true),
            (">>>>>>>>>> 1a2b3c (Change)\n", true),
            ("<<<<<<< example\r\n", false),
            ("Title\n=======\n>>> 1 + 1\n<<<<<<<<<<\n", false),
        ] {
            assert_eq!(has_new_marker(resolved.as_bytes(), &sides), expected, "{resolved}");
        }
    }
}
