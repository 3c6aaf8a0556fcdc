//! What may enter a protected ref.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::Refusal;
use crate::change::Change;
use crate::contract::Contract;
use crate::path::RepoPath;
use crate::policy::{PathRisk, Policy, PolicyFile};
use crate::problem::without_tokens;
use crate::risk::Risk;

/// Whether a ref is a parking place: checked for secrets alone, and never a source of accepted commits.
pub fn is_wip(ref_name: &str) -> bool {
    ref_name.starts_with("refs/heads/wip/")
}

/// Where hosts look for code owners. GitHub takes the first of the first three.
pub const CODE_OWNERS_FILES: [&str; 5] =
    [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS", ".gitea/CODEOWNERS"];

/// The files in which a branch can name its reviewers.
pub fn reviewer_files() -> impl Iterator<Item = &'static str> {
    CODE_OWNERS_FILES.into_iter().chain([crate::review::ALLOWED_SIGNERS])
}

/// Whether a reviewer file has a line with more than a comment or a bare pattern.
pub fn names_reviewer(content: &[u8]) -> bool {
    let lines = saf_canon::strip_bom(content).lines();
    lines.map(|line| line.fields().take_while(|word| !word.starts_with(b"#")).count()).any(|words| words > 1)
}

/// Whether a change touches nothing but reviewer files and, if `only_solo_differs`, the settings.
pub fn only_sets_up_review(changes: &[Change], only_solo_differs: bool) -> bool {
    changes.iter().all(|change| {
        reviewer_files().any(|file| change.path.as_bytes() == file)
            || (only_solo_differs && PolicyFile::at(&change.path) == Some(PolicyFile::Settings))
    })
}

/// The effective risk of a change, and what gives it that.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Work {
    pub risk: Risk,
    pub path: Option<RepoPath>,
    pub why: String,
}

impl Work {
    /// The higher of the real diff's risk and the contract's. A change of nothing is R0.
    pub fn assess(changes: &[Change], contract: Option<&Contract>, policy: &Policy) -> Self {
        let classified = changes.iter().map(|change| (&change.path, policy.sensitive.classify_change(change)));
        let Some((path, class)) = PathRisk::highest(classified) else {
            return Self::default();
        };
        match contract.filter(|contract| contract.effective_risk > class.risk()) {
            Some(Contract { task_id, effective_risk: risk, .. }) => {
                Self { risk: *risk, path: None, why: format!("the contract of {task_id} is {risk}") }
            }
            None if class == PathRisk::Ordinary => Self { risk: Risk::R1, path: None, why: "files change".to_owned() },
            None => Self { risk: class.risk(), path: Some(path.clone()), why: format!("{path} {}", class.why()) },
        }
    }

    /// The highest risk among `work`, and the reasons for it.
    pub fn highest(work: &[Self]) -> (Risk, Vec<String>) {
        let risk = work.iter().map(|work| work.risk).max().unwrap_or_default();
        let reasons = BTreeSet::from_iter(work.iter().filter(|work| work.risk == risk).filter_map(Self::reason));
        (risk, reasons.into_iter().map(without_tokens).collect())
    }

    /// The entry for `risk_reasons`; none for R0.
    pub fn reason(&self) -> Option<String> {
        let dimension = if self.path.is_none() && self.risk > Risk::R1 { "declared" } else { "actual_diff" };
        (self.risk > Risk::R0).then(|| self.risk.reason(dimension, &self.why))
    }
}

/// R2 and R3 work may not enter the protected ref `name`, unless it has no lease and the policy is `solo`.
#[must_use]
pub fn check_approval(name: &str, work: Work, has_lease: bool, policy: &Policy) -> Option<Refusal> {
    let exempt = policy.settings.solo && !has_lease;
    (work.risk.needs_approval() && !exempt).then(|| Refusal::ApprovalRequired {
        name: name.to_owned(),
        risk: work.risk,
        path: work.path,
        why: work.why,
    })
}
