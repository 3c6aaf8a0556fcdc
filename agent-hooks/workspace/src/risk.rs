//! How risky a change to one path is.

use std::path::Path;

use saf_rules::code::Code;
use saf_rules::path::RepoPath;
use saf_rules::policy::{DIRECTORY, PathRisk, Policy};
use saf_rules::risk::Risk;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, Settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Level {
    Low,
    Medium,
    High,
    Deny,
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
    fn new(level: Level, tier: Risk, reason: impl Into<String>) -> Self {
        Self { level, tier, reason: reason.into(), requires_approval: matches!(level, Level::Medium | Level::High) }
    }

    pub(crate) fn of_reading() -> Self {
        Self::new(Level::Low, Risk::R0, "nothing changes")
    }
}

/// The risk of a `write`, `delete`, `move` or `read` of `path`, where the larger of its two sizes is `bytes`.
pub fn classify_risk(
    path: &str,
    operation: &str,
    bytes: u64,
    settings: &Settings,
    policy: &Policy,
) -> Result<Assessment> {
    let invalid = |why: &str| Error::at(Code::RiskInputInvalid, path, why);
    settings.check().map_err(|error| invalid(error.message()))?;
    let normalized = crate::boundary::normalize(Path::new("/\0"), path).map_err(|error| invalid(error.message()))?;
    if normalized.is_empty() || bytes > saf_canon::MAX_SAFE_INTEGER || !policy.faults.is_empty() {
        return Err(invalid("the path is the root, the size is impossible, or the policy is unreadable"));
    }
    match serde_json::from_value(operation.into()) {
        Ok(operation) => Ok(assess(&normalized, operation, bytes, settings, policy)),
        Err(_) if operation == "read" => Ok(Assessment::of_reading()),
        Err(_) => Err(invalid("the operation must be write, delete, move or read")),
    }
}

pub(crate) fn assess(path: &str, operation: Operation, bytes: u64, settings: &Settings, policy: &Policy) -> Assessment {
    let under =
        |prefixes, what| settings.prefix_of(prefixes, path).map(|prefix| format!("it is under the {what} `{prefix}`"));
    if let Some(why) = under(&settings.immutable, "immutable") {
        return Assessment::new(Level::Deny, Risk::R3, why);
    }
    let name = RepoPath::new(path);
    let class = policy.sensitive.classify(&name);
    let mut extensions =
        settings.high_risk_extensions.iter().map(|it| format!(".{}", it.trim_start_matches('.').to_lowercase()));
    let high = (class != PathRisk::Ordinary)
        .then(|| format!("it {}", class.why()))
        .or_else(|| under(&settings.protected_paths, "protected path"))
        .or_else(|| under(&settings.sensitive_areas, "sensitive area"))
        .or_else(|| (name.folded().split('/').next() == Some(DIRECTORY)).then(|| "it is part of the policy".to_owned()))
        .or_else(|| extensions.find(|it| name.folded().ends_with(it)).map(|it| format!("`{it}` files can be run")))
        .or_else(|| (operation == Operation::Delete).then(|| "it is deleted".to_owned()))
        .or_else(|| (operation == Operation::Move).then(|| "it is one end of a move".to_owned()));
    match high {
        Some(why) => Assessment::new(Level::High, class.risk().max(Risk::R2), why),
        None if bytes >= settings.medium_diff_bytes => {
            Assessment::new(Level::Medium, Risk::R1, format!("it has {bytes} bytes"))
        }
        None => Assessment::new(Level::Low, Risk::R1, "it is a small change"),
    }
}
