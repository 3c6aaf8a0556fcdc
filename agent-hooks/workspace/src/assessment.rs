//! How risky a change to one path is, as a journal stores it. `risk` has the rules.

use saf_rules::risk::Risk;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Level {
    Low,
    Medium,
    High,
    Deny,
}

impl Level {
    pub(crate) fn needs_confirmation(self) -> bool {
        matches!(self, Self::Medium | Self::High)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Low => "LOW",
            Self::Medium => "MEDIUM",
            Self::High => "HIGH",
            Self::Deny => "DENY",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    Write,
    Delete,
    Move,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assessment {
    pub level: Level,
    pub tier: Risk,
    pub reason: String,
    pub requires_approval: bool,
}

impl Assessment {
    pub(crate) fn new(level: Level, tier: Risk, reason: impl Into<String>) -> Self {
        Self { level, tier, reason: reason.into(), requires_approval: level.needs_confirmation() }
    }

    pub(crate) fn of_no_change() -> Self {
        Self::new(Level::Low, Risk::R0, "nothing changes")
    }

    /// The key by which one assessment is riskier than another.
    pub(crate) fn severity(&self) -> (Level, Risk) {
        (self.level, self.tier)
    }
}
