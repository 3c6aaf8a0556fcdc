//! Shows a reviewer what they approve, and signs it.

use std::path::Path;

use saf_report::Problem;
use saf_rules::change::Change;
use saf_rules::code::Code;
use saf_rules::document;
use saf_rules::ids::TaskId;
use saf_rules::review::{
    ALLOWED_SIGNERS, APPROVAL_SECONDS, Approval, ApprovalKind, Reviewer, Subject, is_same_person, principals_of,
};
use saf_rules::risk::Risk;
use saf_rules::secrets::without_tokens;
use saf_rules::time::Ttl;
use saf_store::ledger::LedgerRemote;
use serde::Serialize;
use serde_json::json;

use super::Review;
use super::approvals::Cover;
use super::ssh::Key;
use crate::{CommandError, CommandResult, Context};

/// How a reviewer signs.
pub struct Signing<'a> {
    pub key: Option<&'a Path>,
    pub ttl: Option<Ttl>,
    /// Asks the person, once nothing else stands in the way.
    pub confirm: &'a dyn Fn() -> CommandResult<()>,
}

/// What a reviewer sees before signing.
#[derive(Serialize)]
pub struct Summary {
    pub head_sha: String,
    pub base_sha: Option<String>,
    pub task_id: TaskId,
    pub kind: ApprovalKind,
    pub risk: Risk,
    pub risk_reasons: Vec<String>,
    pub commits: usize,
    /// Each as `A`, `D` or `M`, and its path.
    pub changes: Vec<String>,
}

#[derive(Serialize)]
pub struct ApprovalCheck {
    pub head_sha: String,
    pub risk: Risk,
    /// Whether a push to a protected ref would ask for one.
    pub required: bool,
    pub approvals: Vec<Approval>,
    pub problems: Vec<Problem>,
}

impl Review<'_> {
    pub fn summary(&self) -> Summary {
        let line = |change: &Change| {
            let letter = change.old.as_ref().map_or('A', |_| change.new.as_ref().map_or('D', |_| 'M'));
            without_tokens(format!("{letter} {}", change.path))
        };
        let proposal = &self.proposal;
        Summary {
            head_sha: proposal.subject.sha.clone(),
            base_sha: proposal.merge_base.map(|base| base.to_string()),
            task_id: proposal.subject.task_id.clone(),
            kind: proposal.subject.kind(false),
            risk: proposal.risk,
            risk_reasons: proposal.risk_reasons.clone(),
            commits: proposal.commits.len(),
            changes: proposal.changes.iter().map(line).collect(),
        }
    }

    pub fn approve(&self, signing: &Signing) -> CommandResult<Approval> {
        self.require_ledger()?;
        if self.proposal.commits.is_empty() {
            return Err(invalid(["the base already has this head, so there is nothing to approve".to_owned()]));
        }
        sign(self.gatherer.cx(), &self.ledger_remote, &self.signers()?, &self.proposal.subject, signing)
    }

    /// The signed approvals that hold for exactly this head.
    pub fn check_approvals(&self) -> CommandResult<ApprovalCheck> {
        self.require_ledger()?;
        let (Cover { approvals, objections, .. }, head_sha) = (self.signed_cover()?, self.proposal.subject.sha.clone());
        let mut problems = Vec::new();
        if approvals.is_empty() {
            problems.push(self.missing_approval()?);
            problems.extend(invalid(objections).problems);
        }
        Ok(ApprovalCheck {
            required: self.needing_approval()? > 0,
            risk: self.proposal.risk,
            head_sha,
            approvals,
            problems,
        })
    }

    /// Only someone who could approve is given the command.
    fn missing_approval(&self) -> CommandResult<Problem> {
        let subject = &self.proposal.subject;
        let mut message = format!("no approval holds for commit {:.12}", subject.sha);
        message.extend(
            super::void_approval(&self.gatherer, Some(self.base), self.head)?.map(|approval| format!("; {approval}")),
        );
        let user = self.gatherer.cx().actor().unwrap_or_default();
        let is_listed = self.signers()?.split([' ', '\t', '\n', ',', '"']).any(|name| is_same_person(name, &user));
        Ok(if is_listed && !user.is_empty() && subject.conflict_of(&user).is_none() {
            Problem::new(Code::ApprovalRequired, message).fix(format!("saf approve {:.12}", subject.sha))
        } else {
            Problem::new(Code::ApprovalRequired, message + "; ask a reviewer who had no part in it to approve it")
        })
    }
}

pub(super) fn invalid(faults: impl IntoIterator<Item = String>) -> CommandError {
    CommandError::refused(faults.into_iter().map(|fault| Problem::new(Code::ApprovalInvalid, fault)))
}

/// Signs an approval of `subject` and stores it, if it would hold.
pub(super) fn sign(
    cx: &Context,
    ledger_remote: &LedgerRemote,
    signers: &str,
    subject: &Subject,
    signing: &Signing,
) -> CommandResult<Approval> {
    let (key, user) = (Key::find(cx, signing.key)?, cx.actor().unwrap_or_default());
    let names = principals_of(signers, &key.public()?);
    if let Some(conflict) = names.iter().chain([&user.as_str()]).find_map(|name| subject.conflict_of(name)) {
        return Err(invalid([conflict]));
    }
    // A key may also be listed by a pattern or through its certificate, and then the user says who they are.
    let identity = names.iter().find(|name| is_same_person(name, &user)).or(names.first()).map_or(&*user, |name| name);
    if !saf_rules::reviewer_files::names_reviewer(signers.as_bytes()) {
        return Err(invalid([format!("the protected branch names no reviewer in `{ALLOWED_SIGNERS}`")]));
    }
    (signing.confirm)()?;

    let issued_at = saf_store::now();
    let approval_id = format!("APR-{}-{:.8}", issued_at.compact_date(), saf_store::random_hex().to_uppercase());
    let reviewer = Reviewer {
        identity: identity.to_owned(),
        is_code_owner: false,
        approval_id: approval_id.clone(),
        source_url: "urn:saf:approve".to_owned(),
        expires_at: issued_at.plus(signing.ttl.map_or(APPROVAL_SECONDS, Ttl::seconds)),
        issued_at,
    };
    let approval = subject.approval_by(&reviewer).map_err(invalid)?;
    let record = document::stored_form(&approval).map_err(CommandError::cannot_check)?.into_bytes();
    let signature = key.sign(&record)?;
    if !super::ssh::verify(signers, identity, &record, &signature)? {
        return Err(invalid([format!(
            "the protected branch's `{ALLOWED_SIGNERS}` does not list this key for {identity}"
        )]));
    }
    ledger_remote.update(|ledger| ledger.add_approval(&approval, &signature).map_err(CommandError::from))?;
    let details = json!({"task_id": approval.task_id, "approval_id": approval_id, "commit": approval.subject_sha});
    cx.audit("approve", details)?;
    Ok(approval)
}
