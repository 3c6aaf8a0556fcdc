//! What a worker really did, judged by the rules of any commit, by the guard and by the verification commands.

use std::num::NonZeroU64;
use std::path::Path;

use saf_engine::check::{Check, check_range};
use saf_engine::review::{Isolation, run_verifier};
use saf_engine::{CommandResult, Context, WorktreeStatus};
use saf_guard::action::Action;
use saf_guard::gatekeeper::{Gatekeeper, command_action};
use saf_guard::verdict::{Decision, Verdict};
use saf_repo::Id;
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::policy::VerifyCommand;
use saf_rules::risk::Risk;

use crate::item::Failure;
use crate::provider::Provider;
use crate::run::{Run, Step};

/// The failure classes from the gravest down, each with the problems that amount to it. Any other blocks.
const CLASSES: [(Code, &[Code]); 3] = [
    (Code::SecurityRisk, &[Code::SecretFound, Code::PolicyInvalid]),
    (Code::ScopeViolation, &[Code::OutOfScope, Code::ScopeHeld]),
    (Code::BudgetExhausted, &[Code::BudgetExceeded]),
];

fn risky(verdict: &Verdict) -> Failure {
    Failure::caused_by(Code::SecurityRisk, vec![Problem::new(verdict.reason_code, &verdict.message)])
}

/// Judges `commit` as `saf check` does. That its risk exceeds the contract is left to the caller, unless it is R3.
pub fn check_commit(cx: &Context, base: Id, commit: Id) -> Step<Check> {
    let check = check_range(cx, Some(&base.to_string()), &commit.to_string())?;
    for (class, codes) in CLASSES {
        let causes = Vec::from_iter(check.problems.iter().filter(|problem| codes.contains(&problem.code)).cloned());
        if !causes.is_empty() {
            return Err(Failure::caused_by(class, causes).into());
        }
    }
    let others = Vec::from_iter(check.problems.iter().filter(|it| it.code != Code::RiskExceedsContract).cloned());
    if !others.is_empty() {
        return Err(Failure::caused_by(Code::BlockedRequirement, others).into());
    }
    if check.risk == Risk::R3 {
        return Err(
            Failure::new(Code::SecurityRisk, format!("the change is R3: {}", check.risk_reasons.join("; "))).into()
        );
    }
    let (standing, root) = (WorktreeStatus::of(cx)?, cx.work_dir()?);
    // Making a link writes nothing to what it points at.
    let writing =
        Action::Write(check.paths.iter().map(|path| root.join(path)).filter(|path| !path.is_symlink()).collect());
    let verdict = Gatekeeper::new(root, Some((cx, &standing)))?.weigh(&writing)?;
    if verdict.decision == Decision::Allow { Ok(check) } else { Err(risky(&verdict).into()) }
}

pub fn check_provider(provider: &Provider) -> Step<()> {
    let program = Path::new(&provider.argv[0]).file_stem().unwrap_or_default().to_string_lossy();
    match saf_rules::autonomy::unrestricted_flag(&program, &provider.argv) {
        Some(flag) => Err(Failure::new(
            Code::SecurityRisk,
            format!("`{flag}` turns off the permission checks of `{}`", provider.name),
        )
        .into()),
        None => Ok(()),
    }
}

impl Run<'_> {
    /// Refuses a verification command that does a hazardous act. Where it writes is its own business.
    pub fn check_verifiers(&self, top: &Path) -> Step<()> {
        for (directory, verifier) in &self.settings.verify {
            let verdict = Gatekeeper::new(&top.join(directory), None)?.weigh(&command_action(&verifier.run))?;
            if verdict.decision > Decision::Allow
                && !matches!(verdict.reason_code, Code::OutsideRepository | Code::OpaqueCommand)
            {
                return Err(risky(&verdict).into());
            }
        }
        Ok(())
    }

    /// Runs every verification command in the checkout of `commit` at `top`, and returns what those that failed printed.
    pub fn verify(&self, top: &Path, commit: Id) -> CommandResult<Option<String>> {
        let isolation = Isolation::new(Context::open(&self.root)?.repo(), top, commit)?;
        let longest = NonZeroU64::new(self.settings.timeout_seconds).unwrap_or(NonZeroU64::MIN);
        let failures = Vec::from_iter(self.settings.verify.iter().filter_map(|(directory, verifier)| {
            let verifier = VerifyCommand { timeout_seconds: verifier.timeout_seconds.min(longest), ..verifier.clone() };
            run_verifier(&verifier, &top.join(directory), &isolation)
        }));
        Ok((!failures.is_empty()).then(|| failures.join("\n")))
    }
}
