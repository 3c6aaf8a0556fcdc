//! Whether a pull request may be handed to auto-merge.

use serde::Serialize;
use serde_json::Value;

use super::{Approval, Attestation, Gate, Manifest, Record, Subject, Target, Verdict, is_same_person};
use crate::ids::GitId;
use crate::risk::Risk;
use crate::secrets::redact;
use crate::time::Timestamp;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Eligibility {
    pub eligible: bool,
    pub risk: Option<Risk>,
    /// Everything that is missing. A gate that has not passed is listed by its id.
    pub missing_gates: Vec<String>,
    pub head_sha: Option<GitId>,
    pub action: &'static str,
}

impl Eligibility {
    /// Adds what the caller has found to be missing.
    #[must_use]
    pub fn lacking(mut self, missing: impl IntoIterator<Item = String>) -> Self {
        self.missing_gates.extend(missing.into_iter().map(|what| redact(&what)));
        Self { eligible: self.missing_gates.is_empty(), ..self }
    }
}

/// `pull_request` has `head_sha`, `diff_digest`, `author_identity`, `authorized_reviewers` and `approvals`.
/// A null `evidence` or `platform` is a missing one.
pub fn evaluate_publication(pull_request: &Value, evidence: &Value, platform: &Value, now: &Timestamp) -> Eligibility {
    let mut missing = Vec::new();
    let manifest = read::<Manifest>("evidence", evidence, &mut missing);
    if let Some(manifest) = &manifest {
        missing.extend(check_manifest(pull_request, manifest));
        if manifest.effective_risk.needs_approval() {
            missing.extend(check_approvals(pull_request, manifest, now).map(|why| format!("approval: {why}")));
        }
    }
    if let Some(attestation) = read::<Attestation>("platform", platform, &mut missing) {
        missing.extend(attestation.drift(now).iter().map(|drift| format!("platform: {drift}")));
    }
    let eligibility = Eligibility {
        eligible: false,
        risk: manifest.map(|manifest| manifest.effective_risk),
        missing_gates: Vec::new(),
        head_sha: pull_request["head_sha"].as_str().and_then(|sha| sha.parse().ok()),
        action: "enable_auto_merge",
    };
    eligibility.lacking(missing)
}

/// Notes what is wrong with a record, and still returns one that has its fields, so that all faults show at once.
fn read<R: Record>(name: &str, value: &Value, missing: &mut Vec<String>) -> Option<R> {
    let faults = if value.is_null() { vec!["there is none".to_owned()] } else { R::verify(value) };
    missing.extend(faults.iter().map(|fault| format!("{name}: {fault}")));
    crate::document::from_value(value).ok()
}

fn check_manifest(pull_request: &Value, manifest: &Manifest) -> Vec<String> {
    let mut missing = Vec::new();
    for (field, sealed) in [("head_sha", manifest.head_sha.as_str()), ("diff_digest", manifest.diff_digest.as_str())] {
        if pull_request[field] != sealed {
            missing.push(format!("evidence: its `{field}` is not the pull request's"));
        }
    }
    for id in Gate::ALL.map(|gate| gate.to_string()) {
        let given = |verdict| {
            manifest.check_verdicts.iter().any(|check| check.check_id.as_str() == id && check.verdict == verdict)
        };
        if !given(Verdict::Pass) || given(Verdict::Fail) {
            missing.push(id);
        }
    }
    if manifest.execution.is_some() {
        missing.push("evidence: it records an R3 execution, which is never published automatically".to_owned());
    }
    missing
}

fn check_approvals(pull_request: &Value, manifest: &Manifest, now: &Timestamp) -> Option<String> {
    let Some(author) = pull_request["author_identity"].as_str() else {
        return Some("the pull request has no `author_identity`".to_owned());
    };
    let subject = Subject {
        task_id: manifest.task_id.clone(),
        contract_digest: manifest.contract_digest.to_string(),
        sha: manifest.head_sha.to_string(),
        target: Target::Diff { digest: manifest.diff_digest.to_string(), mixes_controls: false },
        participants: vec![author.to_owned()],
    };
    let listed = |field: &str| pull_request[field].as_array().into_iter().flatten();
    let mut why_not = vec![format!("{} work has no qualifying approval", manifest.effective_risk)];
    for value in listed("approvals") {
        let faults = Approval::read(value).map(|approval| {
            let (mut faults, reviewer) = (subject.check(&approval, now), approval.reviewer_identity.as_str());
            if !listed("authorized_reviewers").filter_map(Value::as_str).any(|known| is_same_person(known, reviewer)) {
                faults.push(format!("{reviewer} is not an authorized reviewer"));
            }
            if !manifest.approval_ids.contains(&approval.approval_id) {
                faults.push(format!("the manifest does not name {}", approval.approval_id));
            }
            faults
        });
        match faults {
            Ok(faults) if faults.is_empty() => return None,
            Ok(faults) | Err(faults) => why_not.extend(faults),
        }
    }
    Some(why_not.join("; "))
}
