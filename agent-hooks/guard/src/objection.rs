//! Each reason code's decision, and what the agent should do instead.

use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::secrets::redact;

use crate::verdict::{Decision, Verdict};

/// From the gravest to the mildest. Of several objections, the first in this table is the verdict.
const CODES: [(Code, Decision, &str); 29] = [
    (Code::BudgetBreaker, Decision::Stop, "Stop and tell the user; only a person can reset it."),
    (Code::LeaseLost, Decision::Stop, "Stop and tell the user."),
    (Code::LeaseExpired, Decision::Stop, "Stop and tell the user."),
    (Code::CannotCheck, Decision::Deny, "Tell the user."),
    (Code::UnknownEvent, Decision::Deny, "Tell the user to run `saf init --agent NAME` again, or to upgrade saf."),
    (Code::ForcePush, Decision::Deny, "Push without force, or with `--force-with-lease` to your own branch."),
    (Code::HookBypass, Decision::Deny, "Leave the checks on, and mend what they report."),
    (Code::HumanOnly, Decision::Deny, "Ask the user to run it."),
    (Code::CredentialAccess, Decision::Deny, "Use a template such as `.env.example`, or ask the user."),
    (Code::CredentialRead, Decision::Deny, "Read a template such as `.env.example`, or ask the user."),
    (Code::CredentialWrite, Decision::Deny, "Change a template such as `.env.example`, or ask the user."),
    (Code::UnrestrictedAutonomy, Decision::Deny, "Start it with its permission checks on."),
    (Code::AdapterDisabled, Decision::Deny, "Only read, and tell the user what you would change."),
    (Code::ModeReadOnly, Decision::Deny, "Only read, and tell the user what you would change."),
    (Code::OutsideRepository, Decision::Deny, "Write inside this work tree, or in a temporary directory."),
    (Code::ScopeHeld, Decision::Deny, "Leave it alone, and tell the user if you need it."),
    (Code::OutOfScope, Decision::Deny, "Stay inside the task's scopes, or ask to widen them."),
    (Code::NetworkDenied, Decision::Deny, "Do without that host, or ask the user for a contract that grants it."),
    (Code::DiscardsWork, Decision::Ask, "Commit the work first, or let the user decide."),
    (Code::DbDestructive, Decision::Ask, "Let the user decide."),
    (Code::Publication, Decision::Ask, "Use a dry run, or let the user decide."),
    (Code::ScopeChange, Decision::Ask, "Say why it is needed, and let the user decide."),
    (Code::CredentialMention, Decision::Ask, "Leave the credential out, or let the user decide."),
    (Code::OpaqueCommand, Decision::Ask, "Spell out what runs, and save a download to read it first."),
    (Code::Paused, Decision::Ask, "Wait for the user."),
    (Code::PlanDeviation, Decision::Ask, "Take that step, or let the user decide."),
    (Code::StepApproval, Decision::Ask, "Let the user decide."),
    (Code::VerificationR2, Decision::Allow, "Keep it apart from other work; it will need review."),
    (Code::SensitiveR2, Decision::Allow, "It will need review."),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Objection {
    code: Code,
    /// What is wrong, as a clause.
    what: String,
    /// Commands for a person. The guard would refuse most of them, or ask first.
    remedies: Vec<String>,
}

impl Objection {
    pub fn new(code: Code, what: impl Into<String>) -> Self {
        Self { code, what: what.into(), remedies: Vec::new() }
    }

    /// A problem that the engine found. Of its fixes, saf's own commands are kept.
    pub fn from_problem(code: Code, problem: &Problem) -> Self {
        let subject = problem.path.as_ref().filter(|_| problem.code != Code::PolicyInvalid);
        let what = subject.map_or_else(|| problem.message.clone(), |path| format!("`{path}`: {}", problem.message));
        let fixes = problem.fix.iter().chain(&problem.alternatives).filter(|fix| fix.starts_with("saf "));
        Self { code, what, remedies: fixes.map(|fix| format!("`{fix}`")).collect() }
    }

    fn row(&self) -> (usize, Decision, &'static str) {
        let found = CODES.iter().enumerate().find(|(_, (code, ..))| *code == self.code);
        found
            .map_or((0, Decision::Deny, "Tell the user."), |(rank, (_, decision, instead))| (rank, *decision, *instead))
    }
}

/// The verdict on an action with these objections.
pub fn weigh(objections: &[Objection], read_only: bool) -> Verdict {
    let (decision, reason_code, message) = match objections.iter().min_by_key(|objection| objection.row().0) {
        None => (Decision::Allow, Code::Ok, "no objection".to_owned()),
        Some(gravest) => {
            let (_, decision, instead) = gravest.row();
            let remedies = gravest.remedies.join(" or ");
            let remedy = if remedies.is_empty() { remedies } else { format!(" To mend it, a person runs {remedies}") };
            (decision, gravest.code, format!("{}. {instead}{remedy}", redact(&gravest.what)))
        }
    };
    Verdict { decision, reason_code, message, read_only, skips_prompt: false, hosts: Vec::new() }
}
