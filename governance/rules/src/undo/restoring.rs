//! How an agent's undo of one path differs from any other write to it.

use super::attribution::Attribution;

#[derive(Clone, Copy, Debug)]
pub struct RestoreFacts {
    /// The change is listed under the agent that undoes it.
    pub is_callers_change: bool,
    pub attribution: Attribution,
    /// The change left uncommitted content at the path, which the undo replaces.
    pub holds_work: bool,
    /// That content came out of a stash that is not the agent's own, and is gone.
    pub came_from_others_stash: bool,
    /// The undo makes the path what `HEAD` has.
    pub restores_committed_state: bool,
    /// The leases did not allow the change when it was made.
    pub was_out_of_scope: bool,
}

impl RestoreFacts {
    pub fn discards_others_work(&self) -> bool {
        let may_be_others = self.attribution < Attribution::Undoable || self.came_from_others_stash;
        !self.is_callers_change || (self.holds_work && may_be_others)
    }

    pub fn is_exempt_from_scopes(&self) -> bool {
        self.restores_committed_state || (self.is_callers_change && self.was_out_of_scope)
    }
}
