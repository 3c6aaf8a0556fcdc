//! Risk tiers.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
// Deserialized through a string, so that the path in an error can name a map key such as `R2`.
#[serde(try_from = "String")]
pub enum Risk {
    #[default]
    R0,
    R1,
    R2,
    R3,
}

impl Risk {
    pub const ALL: [Self; 4] = [Self::R0, Self::R1, Self::R2, Self::R3];

    /// Whether work of this tier needs an approval to enter a protected ref.
    pub fn needs_approval(self) -> bool {
        self >= Self::R2
    }

    /// One line of `risk_reasons`. Contracts hash it, so its wording is part of the format.
    pub fn reason(self, dimension: &str, why: &str) -> String {
        format!("{dimension}: {why} ({self})")
    }
}

impl fmt::Display for Risk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl TryFrom<String> for Risk {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|risk| risk.to_string() == text);
        found.ok_or_else(|| format!("`{text}` is not a risk tier; expected R0, R1, R2 or R3"))
    }
}

impl FromStr for Risk {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.to_ascii_uppercase().try_into()
    }
}
