//! The rules that say how risky a change to one path is.

use std::path::Path;
use std::rc::Rc;

use saf_engine::{CommandResult, work_tree_policy};
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::path::RepoPath;
use saf_rules::policy::{DIRECTORY, PathRisk, Policy, WorkspaceSettings};
use saf_rules::risk::Risk;

use crate::assessment::{Assessment, Level, Operation};
use crate::entry::Entry;
use crate::error::{collect_all, invalid_settings};

/// The rules of `assess`, as `saf workspace policy` shows them.
pub(crate) const RULES: [&str; 4] = [
    "DENY: under `immutable`",
    "HIGH: under `protected_paths`, `sensitive_areas` or `.safrs/`, a sensitive path, a high-risk extension, a delete, a move",
    "MEDIUM: `medium_diff_bytes` or more, before or after",
    "LOW: the rest",
];

/// A policy that applies in the root. It may belong to a directory above the root.
pub(crate) struct AppliedPolicy {
    /// The root's path from the policy's directory: empty, or ending in `/`.
    pub prefix: String,
    pub settings: WorkspaceSettings,
    pub policy: Rc<Policy>,
}

impl AppliedPolicy {
    /// The policies of the directories above `root`. Outside Git they apply too, so that choosing a lower root does
    /// not escape them.
    pub fn all_above(root: &Path) -> CommandResult<Vec<Self>> {
        collect_all(root.ancestors().skip(1).filter(|above| above.join(DIRECTORY).is_dir()).map(|above| {
            let below = root.iter().skip(above.iter().count());
            let prefix = below.map(|part| format!("{}/", part.to_string_lossy())).collect();
            let policy = Rc::new(work_tree_policy(above)?);
            Ok(Self { prefix, settings: policy.settings.workspace.strictest().map_err(invalid_settings)?, policy })
        }))
    }

    fn assess(&self, entry: &Entry, operation: Operation) -> Assessment {
        let bytes = entry.before.bytes().max(entry.after.bytes());
        assess(&format!("{}{}", self.prefix, entry.path), operation, bytes, &self.settings, &self.policy)
    }
}

/// All the policies that apply in the root. A change gets the highest risk that any of them gives it.
pub(crate) struct RiskRules {
    own: AppliedPolicy,
    above: Vec<AppliedPolicy>,
}

impl RiskRules {
    pub fn new(own: AppliedPolicy, above: Vec<AppliedPolicy>) -> Self {
        Self { own, above }
    }

    /// `entry`, marked as a change by `operation` with its risk.
    pub fn assessed(&self, entry: Entry, operation: Operation) -> Entry {
        Entry { change: Some((operation, self.highest(&entry, operation))), ..entry }
    }

    /// The problem with changing `entry`, if its path is immutable.
    pub fn check_not_immutable(&self, entry: &Entry) -> Option<Problem> {
        let risk = self.highest(entry, Operation::Write);
        (risk.level == Level::Deny).then(|| Problem::new(Code::PolicyDenied, risk.reason).at(&entry.path))
    }

    fn highest(&self, entry: &Entry, operation: Operation) -> Assessment {
        let mut highest = self.own.assess(entry, operation);
        for policy in &self.above {
            let risk = policy.assess(entry, operation);
            if risk.severity() > highest.severity() {
                highest = risk;
            }
        }
        highest
    }
}

fn assess(path: &str, operation: Operation, bytes: u64, settings: &WorkspaceSettings, policy: &Policy) -> Assessment {
    let under = |prefixes| settings.matching_prefix(prefixes, path);
    if let Some(prefix) = under(&settings.immutable) {
        return Assessment::new(Level::Deny, Risk::R3, format!("it is under the immutable `{prefix}`"));
    }
    let name = RepoPath::new(path);
    let class = policy.sensitive.classify(&name);
    let mut extensions =
        settings.high_risk_extensions.iter().map(|it| format!(".{}", it.trim_start_matches('.').to_lowercase()));
    let why_high = if class != PathRisk::Ordinary {
        format!("it {}", class.why())
    } else if let Some(prefix) = under(&settings.protected_paths) {
        format!("it is under the protected path `{prefix}`")
    } else if let Some(prefix) = under(&settings.sensitive_areas) {
        format!("it is under the sensitive area `{prefix}`")
    } else if name.folded().split('/').next() == Some(DIRECTORY) {
        "it is part of the policy".to_owned()
    } else if let Some(extension) = extensions.find(|it| name.folded().ends_with(it)) {
        format!("`{extension}` files can be run")
    } else if operation == Operation::Delete {
        "it is deleted".to_owned()
    } else if operation == Operation::Move {
        "it is one end of a move".to_owned()
    } else if bytes >= settings.medium_diff_bytes {
        return Assessment::new(Level::Medium, Risk::R1, format!("it has {bytes} bytes"));
    } else {
        return Assessment::new(Level::Low, Risk::R1, "it is a small change");
    };
    Assessment::new(Level::High, class.risk().max(Risk::R2), why_high)
}

#[cfg(test)]
mod tests {
    use super::Operation::{Delete, Move, Write};
    use super::*;

    #[test]
    fn the_first_rule_that_matches_gives_the_level() {
        let settings = WorkspaceSettings {
            immutable: vec!["vendor".into()],
            protected_paths: vec!["src/core".into()],
            sensitive_areas: vec!["billing/".into()],
            medium_diff_bytes: 10,
            ..WorkspaceSettings::default()
        };
        let policy = Policy::from_files(&[]);
        for (path, operation, bytes, level, tier) in [
            ("vendor/run.sh", Delete, 0, Level::Deny, Risk::R3),
            ("vendored/a", Write, 9, Level::Low, Risk::R1),
            ("a", Write, 10, Level::Medium, Risk::R1),
            ("a", Delete, 0, Level::High, Risk::R2),
            ("a", Move, 0, Level::High, Risk::R2),
            ("RUN.SH", Write, 0, Level::High, Risk::R2),
            ("src/core/a", Write, 0, Level::High, Risk::R2),
            ("billing/a", Write, 0, Level::High, Risk::R2),
            (".safrs/notes", Write, 0, Level::High, Risk::R2),
            ("deploy/production/app.yml", Write, 0, Level::High, Risk::R3),
        ] {
            assert_eq!(assess(path, operation, bytes, &settings, &policy).severity(), (level, tier), "{path}");
        }
    }
}
