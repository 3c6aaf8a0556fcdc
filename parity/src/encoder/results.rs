//! What one encoder answered.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// An encoder's output for a case; `None` if it rejected the input.
pub type Answer = Option<String>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Results {
    pub runtime: String,
    /// By the name of the case.
    pub answers: BTreeMap<String, Answer>,
}
