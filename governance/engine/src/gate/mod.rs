//! The places where a change is stopped: the commit, the branch, the push, the server, and `saf check`.

mod approval;
mod branch;
mod check;
mod commit;
mod message;
mod overrides;
mod push;
mod push_advice;
mod push_record;
mod receive;
mod ref_update;
mod remote_view;

pub use self::branch::{accept_next_commit, branch_deleted, branch_moving};
pub use self::check::{Check, check_range, check_staged, usage_of};
pub use self::commit::pre_commit;
pub use self::message::{commit_is_pending, head_moving, prepare_message};
pub use self::overrides::grant_override;
pub use self::push::{Push, pre_push};
pub use self::receive::{examine_server, pre_receive};
pub use self::ref_update::RefUpdate;
