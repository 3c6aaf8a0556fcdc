//! The eight gates.

use saf_repo::short;
use saf_rules::code::Code;
use saf_rules::contract::Contract;
use saf_rules::document;
use saf_rules::review::{Approval, Attestation, Gate, GateResult, Record};
use saf_rules::reviewer_files::CODE_OWNERS_FILES;
use saf_rules::violation::{Violation, ViolationKind};
use serde_json::{Value, json};

use super::approvals::Cover;
use super::{AskHost, Review, ReviewNeed};
use crate::advice::problems;
use crate::{CommandError, CommandResult};

/// A long list is cut, with a count.
const MAX_ERRORS: usize = 100;

impl Review<'_> {
    pub fn gate(&self, gate: Gate, ask_host: AskHost) -> CommandResult<GateResult> {
        let judged = match gate {
            Gate::Verification => Ok(self.verification_gate()?),
            Gate::Platform => self.platform_gate(),
            _ if let Err(fault) = self.require_ledger() => Err(fault.into()),
            Gate::Contract => self.contract_gate(),
            Gate::Lease => self.judged(gate, self.proposal.commits.len(), "commits", Vec::new()),
            Gate::Risk => self.risk_gate(),
            Gate::Budgets => self.budgets_gate(),
            Gate::Review => self.review_gate(ask_host).map(|(result, _)| result),
            Gate::Evidence => self.evidence_gate(false),
        };
        judged.or_else(|error: CommandError| match error.has(Code::LedgerInvalid) {
            true => {
                Ok(GateResult::new(gate, 0, "", &Vec::from_iter(error.problems.into_iter().map(|found| found.message))))
            }
            false => Err(error),
        })
    }

    /// The gate's answer, from its own `errors` and its share of what the hooks would refuse.
    fn judged(&self, gate: Gate, checked: usize, things: &str, mut errors: Vec<String>) -> CommandResult<GateResult> {
        // Under a broken policy nothing else has been looked at.
        let is_ours = |violation: &&Violation| {
            Gate::of(&violation.kind) == gate || matches!(violation.kind, ViolationKind::PolicyUnusable(_))
        };
        errors.extend(self.word(&Vec::from_iter(self.violations()?.iter().filter(is_ours).cloned())));
        Ok(GateResult::new(gate, checked, things, &errors))
    }

    fn word(&self, violations: &[Violation]) -> Vec<String> {
        let found = problems(&self.gatherer, violations);
        let lines = found.iter().take(MAX_ERRORS).map(|problem| {
            let path = problem.path.as_ref().map(|path| format!(" {path}")).unwrap_or_default();
            let commit = problem.commit.as_ref().map(|commit| format!(" in commit {commit:.12}")).unwrap_or_default();
            format!("{}{path}{commit}: {}", problem.code, problem.message)
        });
        lines.chain((found.len() > MAX_ERRORS).then(|| format!("and {} more", found.len() - MAX_ERRORS))).collect()
    }

    /// The contracts of the change's tasks, and those in `.safrs/contracts/`, each with its name.
    fn contracts(&self) -> CommandResult<Vec<(String, std::result::Result<Value, String>)>> {
        let of_tasks =
            self.proposal.tasks.iter().map(|task| (format!("the contract of {}", task.id()), Ok(json!(task.contract))));
        Ok(of_tasks.chain(self.records("contracts")?).collect())
    }

    fn contract_gate(&self) -> CommandResult<GateResult> {
        let (contracts, mut errors) = (self.contracts()?, Vec::new());
        for (name, contract) in &contracts {
            let faults =
                contract.as_ref().map_or_else(|error| Ok(vec![error.clone()]), |value| self.recompile(value))?;
            errors.extend(faults.iter().map(|fault| format!("{name}: {fault}")));
        }
        let misfits = self.proposal.tasks.iter().filter(|task| !task.fits_contract());
        errors.extend(misfits.map(|task| format!("the lease of {} has scopes that its contract has not", task.id())));
        let policy = self.gatherer.cx().policies().at(Some(self.head))?;
        errors.extend(policy.iter().flat_map(|policy| &policy.faults).map(ToString::to_string));
        let written = self.gatherer.cx().policies().files_in(&self.proposal.changes)?.len();
        self.judged(Gate::Contract, contracts.len() + written, "contracts and policy changes", errors)
    }

    fn risk_gate(&self) -> CommandResult<GateResult> {
        let (contracts, mut errors) = (self.contracts()?, Vec::new());
        for (name, value) in &contracts {
            let read =
                value.clone().and_then(|value| document::from_value::<Contract>(&value).map_err(|error| error.0));
            let faults = read.map_or_else(|error| vec![error], |contract| contract.risk_faults());
            errors.extend(faults.iter().map(|fault| format!("{name}: {fault}")));
        }
        self.judged(Gate::Risk, self.proposal.commits.len() + contracts.len(), "commits and contracts", errors)
    }

    fn budgets_gate(&self) -> CommandResult<GateResult> {
        let mut errors = Vec::new();
        for task in &self.proposal.tasks {
            let counters =
                crate::budget::meter(&self.gatherer, &self.gatherer.cx().local().read_guard()?, task)?.counters;
            let stopped = counters.stopped.clone().or_else(|| counters.excess(&task.contract));
            errors.extend(stopped.map(|why| format!("{} {} is stopped: {why}", Code::BudgetBreaker, task.id())));
        }
        self.judged(Gate::Budgets, self.proposal.tasks.len(), "tasks", errors)
    }

    /// Also returns the approvals that count.
    pub(super) fn review_gate(&self, ask_host: AskHost) -> CommandResult<(GateResult, Vec<Approval>)> {
        let (needing, mut cover, mut errors) = (self.needing_approval()?, self.signed_cover()?, Vec::new());
        if needing > 0 && cover.approvals.is_empty() {
            self.cover_by_merged_heads(&mut cover)?;
        }
        if needing > 0 && cover.approvals.is_empty() {
            self.cover_by_host(&mut cover, ask_host)?;
        }
        if needing > 0 && cover.approvals.is_empty() {
            let (risk, why) = (self.proposal.risk, self.proposal.risk_reasons.join("; "));
            errors.push(format!(
                "{} this {risk} change has no approval for commit {}: {why}",
                Code::ApprovalRequired,
                short(self.head)
            ));
            errors.extend(cover.objections);
        }
        let records = self.records("approvals")?;
        for (path, record) in &records {
            // One that has been revoked or has expired is sound, and only grants nothing.
            let faults = record.clone().map_or_else(|error| vec![error], |value| Approval::verify(&value));
            errors.extend(
                faults
                    .iter()
                    .filter(|fault| !fault.starts_with(Approval::REVOKED))
                    .map(|fault| format!("{path}: {fault}")),
            );
        }
        Ok((
            GateResult::new(Gate::Review, needing + records.len(), "risky commits and approval files", &errors),
            cover.approvals,
        ))
    }

    /// Merging an approved head needs nothing more, unless the merge has changes of its own.
    fn cover_by_merged_heads(&self, cover: &mut Cover) -> CommandResult<()> {
        let commits = self.proposal.commits.split_last().map_or(&[][..], |(_, earlier)| earlier);
        let earlier = super::approvals_among(&self.gatherer, Some(self.base), commits)?;
        let mut only_merges = true;
        for commit in self.proposal.commits.iter().filter(|commit| !earlier.commits.contains(&commit.id)) {
            only_merges =
                only_merges && commit.parents.len() > 1 && self.gatherer.commits().changes_of(commit)?.is_empty();
        }
        cover.objections.extend(earlier.objections);
        for approval in earlier.approvals {
            match only_merges {
                true => cover.approvals.push(approval),
                false => cover.objections.push(format!("commits were added after approval {}", approval.approval_id)),
            }
        }
        Ok(())
    }

    fn cover_by_host(&self, cover: &mut Cover, ask_host: AskHost) -> CommandResult<()> {
        let (repo, subject) = (self.gatherer.cx().repo(), &self.proposal.subject);
        let tree = repo.objects().commit(self.base)?.tree;
        let code_owners = CODE_OWNERS_FILES[..3]
            .iter()
            .find_map(|file| repo.objects().file_at(tree, file).transpose())
            .transpose()?;
        let reviews = ask_host(&ReviewNeed { subject, risky_paths: &self.proposal.risky_paths, code_owners })?;
        cover.objections.extend(reviews.objections);
        // They cover the risky paths together, so all must hold.
        let checked = reviews.approvers.iter().map(|reviewer| {
            let approval = subject.approval_by(reviewer)?;
            let faults = subject.check(&approval, self.gatherer.now());
            if faults.is_empty() { Ok(approval) } else { Err(faults) }
        });
        match checked.collect::<std::result::Result<Vec<_>, _>>() {
            Ok(approvals) => cover.approvals.extend(approvals),
            Err(faults) => cover.objections.extend(faults),
        }
        Ok(())
    }

    fn platform_gate(&self) -> CommandResult<GateResult> {
        let attestations = self.attestations()?;
        let faults = attestations.iter().flat_map(|content| {
            Attestation::from_bytes(content)
                .map_or_else(|faults| faults, |attestation| attestation.drift(self.gatherer.now()))
        });
        let errors = Vec::from_iter(faults.map(|fault| format!("{}: {fault}", Attestation::PATH)));
        Ok(GateResult::new(Gate::Platform, attestations.len(), "attestations", &errors))
    }
}
