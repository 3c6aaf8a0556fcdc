//! Text for the model that blocks nothing.

use saf_report::Problem;

/// The notes that one call of the hook has for its agent.
#[derive(Default)]
pub struct Notes {
    new: Vec<Problem>,
}

impl Notes {
    /// The agent hears it in this reply if its client can carry that, and else in the next. Its fixes must be
    /// commands that the agent may run. A note that the agent has had is not repeated.
    pub fn add(&mut self, note: Problem) {
        self.new.push(note);
    }
}
