//! The states of a task, and the moves between them.

use std::collections::VecDeque;
use std::fmt;
use std::str::FromStr;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum State {
    Proposed,
    Claimed,
    Planned,
    Executing,
    Verifying,
    Review,
    Blocked,
    Conflict,
    Merged,
    Failed,
    Closed,
    Aborted,
    Superseded,
}

impl State {
    pub fn is_terminal(self) -> bool {
        matches!(self, Self::Merged | Self::Closed | Self::Failed | Self::Aborted | Self::Superseded)
    }

    /// The states that a `TRANSITION` may go to from this one.
    pub fn successors(self) -> Vec<Self> {
        use State::*;
        let onward: &[Self] = match self {
            Proposed => &[Claimed],
            Claimed => &[Planned, Executing, Blocked],
            Planned => &[Executing, Blocked],
            Executing => &[Verifying, Blocked, Conflict, Failed],
            Verifying => &[Review, Executing, Failed, Blocked],
            Review => &[Merged, Executing, Blocked],
            Blocked => &[Claimed, Planned, Executing],
            Conflict => &[Executing],
            Merged => &[Closed],
            Failed | Closed | Aborted | Superseded => &[],
        };
        let early_ends: &[Self] = if self.is_terminal() { &[] } else { &[Aborted, Superseded] };
        [onward, early_ends].concat()
    }

    /// The fewest transitions that lead from this state to `goal`.
    pub fn route_to(self, goal: Self) -> Option<Vec<Self>> {
        let mut seen = vec![self];
        let mut routes = VecDeque::from([(self, Vec::new())]);
        while let Some((state, route)) = routes.pop_front() {
            if state == goal {
                return Some(route);
            }
            for next in state.successors() {
                if !seen.contains(&next) {
                    seen.push(next);
                    routes.push_back((next, [&route[..], &[next]].concat()));
                }
            }
        }
        None
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for State {
    type Err = serde::de::value::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(text.to_ascii_uppercase().into_deserializer())
    }
}
