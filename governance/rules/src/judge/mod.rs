//! What a commit or a push may do. Callers gather the facts; these functions decide.

mod advice;
mod commands;
mod commit;
mod content;
mod holder;
mod refs;
mod refusal;
mod undo;

pub use self::advice::{Advice, Unblock, VoidApproval, task_ended, task_held};
pub use self::commands::{scopes_for, wider_scope};
pub use self::commit::{CommitFacts, Owner, check_budget, check_commit};
pub use self::content::{FileSecrets, check_policy, check_secrets};
pub use self::holder::{Binding, check_fence, check_worktree, is_within_lease};
pub use self::refs::{
    CODE_OWNERS_FILES, Work, check_approval, is_wip, names_reviewer, only_sets_up_review, reviewer_files,
};
pub use self::refusal::{Loss, Refusal};
pub use self::undo::{Committed, KEPT_REFS, Obstacle, RewindTo, Staged, StagedBase, Undo, keep_command};
