//! Words what is wrong with a step of a Gaffer run, or with a capsule.
//!
//! The message of a failed step is one line that says why, and then perhaps a program's output. Its code is the
//! step's failure class, which decides whether the item is tried again.

use saf_rules::capsule::CONTRACT_FILE;
use saf_rules::code::Code;
use saf_rules::policy::PolicyFile;
use saf_rules::secrets::redact;
use saf_rules::violation::{ItemFault, PlanFault, ProviderFault, RunViolation};

use crate::gaffer::holder;
use crate::problem::Problem;

/// No fix of these depends on the reader's situation.
pub fn run_problem(violation: &RunViolation) -> Problem {
    use RunViolation as V;

    match violation {
        V::SettingsUnreadable(cause) => in_settings(Code::ConfigInvalid, format!("in `gaffer`: {cause}")),
        V::BudgetInvalid(name) => {
            in_settings(Code::ConfigInvalid, format!("in `gaffer`: `budgets.{name}` must be a known budget, from 1 up"))
        }
        V::NoStrongWorker => {
            let example = r#"{"providers": {"claude": {"builtin": "claude"}}, "workers": {"STRONG": "claude"}}"#;
            let message = format!("no provider is the STRONG worker; set `gaffer` to {example}, and commit that");
            in_settings(Code::GafferNoProvider, message)
        }
        V::NoVerification => {
            let example = r#"[{"id": "test", "run": ["make", "test"]}]"#;
            let message =
                format!("nothing would verify the work; set `verify` to {example} or the like, and commit that");
            in_settings(Code::GafferNoVerification, message)
        }
        V::ProviderUnknown(provider) => {
            in_settings(Code::GafferNoProvider, format!("`gaffer.providers` has no `{provider}`"))
        }
        V::ProviderMalformed(provider) => {
            let needs = "a `command`, or a `builtin` and perhaps a `model`";
            in_settings(Code::ConfigInvalid, format!("in `gaffer`: the provider `{provider}` needs {needs}"))
        }
        V::AdapterInactive(provider) => {
            let why = format!("`{}` does not mark it `active`", PolicyFile::Adapters.path());
            cannot_run(provider, &why).fix(edit_command(PolicyFile::Adapters))
        }
        V::ProgramMissing { provider, program } => {
            let why = format!("there is no program `{program}` that may be run");
            cannot_run(provider, &why).fix(edit_command(PolicyFile::Settings))
        }

        V::CapsuleNotFound { contract } => Problem::new(Code::CapsuleNotFound, format!("`HEAD` has no `{contract}`"))
            .fix(format!("git ls-files ':/*{CONTRACT_FILE}'")),
        V::CapsuleUnreadable { path, cause } => Problem::new(Code::InputInvalid, cause).at(path),
        V::CapsuleVersionUnknown => Problem::new(Code::InputInvalid, "`schemaVersion` must be 1"),
        V::CapsuleIdWrong { found, expected } => {
            Problem::new(Code::InputInvalid, format!("`id` is `{found}`, and must be its path, `{expected}`"))
        }
        V::CapsuleRiskUnknown => Problem::new(Code::InputInvalid, "`risk` must be R0, R1, R2 or R3"),

        V::RunNotFound(run_id) => {
            Problem::new(Code::NotFound, format!("there is no run `{run_id}`")).fix("saf gaffer status")
        }
        V::RunActive(run_id) => Problem::new(Code::RunActive, format!("another process is carrying out {run_id}"))
            .fix(format!("saf gaffer status {run_id}")),
        V::Paused => Problem::new(Code::Paused, "this worktree is paused").fix("saf resume"),
        V::RunOverBudget { why } => Problem::new(Code::BudgetExhausted, format!("the run is stopped: {why}")),
        V::VerifierCannotStart { output } => {
            let (how, printed) = output.split_once('\n').unwrap_or((output, ""));
            let said = printed.lines().next_back().map(|line| format!(": {line}")).unwrap_or_default();
            let advice = "Install what it lacks and resume, or correct `verify` or `setup` and start a new run";
            Problem::new(Code::EnvironmentFailure, format!("the verify command {how}{said}. {advice}"))
        }
        V::StillHeld { item, by, is_own: false } => {
            let message =
                format!("item `{item}` has waited for `timeout_seconds`, and {} still has its paths", holder(by));
            Problem::new(Code::ScopeHeld, message).fix(format!("saf task show {}", by.task_id))
        }
        V::StillHeld { item, by, is_own: true } => {
            let message = format!("item `{item}` needs paths of your own {}; close that, and resume", by.task_id);
            Problem::new(Code::ScopeHeld, message).fix(format!("saf task close {}", by.task_id))
        }

        V::PermissionChecksOff { provider, flag } => {
            Problem::new(Code::SecurityRisk, format!("`{flag}` turns off the permission checks of `{provider}`"))
        }
        V::ProviderFailed { provider, fault, output } => {
            let message = format!("the provider `{provider}` {}\n{output}", describe_provider_fault(fault));
            Problem::new(Code::EnvironmentFailure, message)
        }
        V::PlannerGaveNoAnswer => Problem::new(Code::PlanInvalid, "the provider gave no answer"),

        V::PlanInvalid(faults) => {
            Problem::new(Code::PlanInvalid, Vec::from_iter(faults.iter().map(describe_plan_fault)).join("; "))
        }
        V::PlanIsR3 { reasons } => Problem::new(
            Code::SecurityRisk,
            format!("the plan is R3: {}; a person must do R3 work", reasons.join("; ")),
        ),
        V::PlanNeedsReviewer { reasons } => {
            in_settings(Code::ReviewerRequired, needs_reviewer(&format!("the plan is R2: {}", reasons.join("; "))))
        }

        V::DependencyNotVerified(item) => Problem::new(Code::DependencyFailure, format!("`{item}` was not verified")),
        V::NoAttemptLeft { budget, limit } => {
            Problem::new(Code::BudgetExhausted, format!("another attempt would go over `{budget}`, {limit}"))
        }
        V::TaskAborted(task) => Problem::new(Code::BlockedRequirement, format!("{task} was aborted")),
        V::TaskOverBudget { task, why } => Problem::new(Code::BudgetExhausted, format!("{task} is stopped: {why}")),
        V::LeaseChanged(task) => Problem::new(
            Code::BlockedRequirement,
            format!("the lease on {task} has ended, or been changed or taken over"),
        ),
        V::WorkerGaveUp { status, summary } => Problem::new(Code::CapabilityMismatch, worker_said(status, summary)),
        V::WorkerBlocked { summary } => Problem::new(Code::BlockedRequirement, worker_said("blocked", summary)),
        V::WorkerStatusUnknown => {
            Problem::new(Code::EnvironmentFailure, "the worker's `status` is not complete, partial, failed or blocked")
        }
        V::NoChange => Problem::new(Code::NoChange, "the worker changed nothing"),
        V::RepositoryStaged(path) => {
            let message = format!("`{path}` was staged as a repository of its own; leave it unstaged");
            Problem::new(Code::EnvironmentFailure, message)
        }
        V::ChangeIsR3 { reasons } => {
            Problem::new(Code::SecurityRisk, format!("the change is R3: {}", reasons.join("; ")))
        }
        V::ChangeNeedsReviewer { reasons } => {
            Problem::new(Code::BlockedRequirement, needs_reviewer(&reasons.join("; ")))
        }
        V::ReviewerMissing { reasons } => in_settings(Code::ReviewerRequired, needs_reviewer(&reasons.join("; "))),
        V::VerificationFailed { output } => Problem::new(Code::TestFailure, output),
        V::MergeConflict { paths } => {
            let message = format!("its change conflicts with another item's in {}", paths.join(", "));
            Problem::new(Code::BlockedRequirement, message)
        }

        V::FinalVerificationFailed { output } => Problem::new(Code::FinalVerificationFailed, output),
        V::TooLargeToReview { max_bytes } => {
            Problem::new(Code::ReviewRejected, format!("its diff is over {} MiB, too large to review", max_bytes >> 20))
        }
        V::ReviewRejected { verdict, summary } => {
            Problem::new(Code::ReviewRejected, format!("the reviewer said {verdict}\n{}", summary.replace('\n', " ")))
        }
    }
}

/// A problem that is fixed by editing `saf.json`.
fn in_settings(code: Code, message: String) -> Problem {
    Problem::new(code, message).at(PolicyFile::Settings.path()).fix(edit_command(PolicyFile::Settings))
}

fn edit_command(file: PolicyFile) -> String {
    format!("${{EDITOR:-vi}} \"$(git rev-parse --show-toplevel)/{}\"", file.path())
}

fn cannot_run(provider: &str, why: &str) -> Problem {
    Problem::new(Code::AdapterUnavailable, format!("the provider `{provider}` cannot run: {why}"))
}

fn needs_reviewer(why: &str) -> String {
    format!("{why}, and R2 work needs a reviewer; set `gaffer.reviewer` to a provider, and commit that")
}

fn worker_said(status: &str, summary: &str) -> String {
    // Redact first: a secret that has been cut in two would not be recognized.
    format!("the worker said `{status}`\n{:.2000}", redact(summary).replace('\n', " "))
}

fn describe_provider_fault(fault: &ProviderFault) -> String {
    match fault {
        ProviderFault::NotStarted(cause) => format!("could not start: {cause}"),
        ProviderFault::Process(how) => how.clone(),
        ProviderFault::NoJson => "printed no JSON object".to_owned(),
        ProviderFault::NoJsonInReply => "ended its reply with no JSON object".to_owned(),
        ProviderFault::NoVerdict => "gave no `verdict` of SHIP, FIX_FIRST or RETHINK".to_owned(),
        ProviderFault::ReportedError => "reported an error".to_owned(),
        ProviderFault::UsageInvalid => "gave a `usage` that is not whole numbers".to_owned(),
    }
}

fn describe_plan_fault(fault: &PlanFault) -> String {
    match fault {
        PlanFault::Unreadable(cause) => cause.to_string(),
        PlanFault::ItemCount { count, max } => format!("a plan has from 1 to {max} items, not {count}"),
        PlanFault::Item { id, fault } => format!("item `{id}`: {}", describe_item_fault(fault)),
        PlanFault::Cycle(ids) => format!("these items wait in a cycle: {}", ids.join(", ")),
        PlanFault::NoContract(why) => why.clone(),
    }
}

fn describe_item_fault(fault: &ItemFault) -> String {
    match fault {
        ItemFault::IdInvalid => "its id must be 1 to 64 of `a-z`, `0-9` and `-`".to_owned(),
        ItemFault::IdRepeated => "its id is a duplicate".to_owned(),
        ItemFault::NoObjective => "it has no objective".to_owned(),
        ItemFault::NoScope => "it has no scope".to_owned(),
        ItemFault::UnknownDependency(id) => format!("it depends on the unknown `{id}`"),
        ItemFault::OutsideCapsule(scope) => format!("its scope `{scope}` is outside the capsule"),
    }
}
