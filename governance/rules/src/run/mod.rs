//! The rules of a Gaffer run: its settings, its plan, and each step. An item's commit is checked like any other.

mod limits;
mod plan;
mod settings;
mod steps;
#[cfg(test)]
mod tests;
mod verification;

pub use self::limits::Limits;
pub use self::plan::{Plan, Route, Work};
pub use self::settings::{Provider, RunSettings};
pub use self::steps::{
    NOT_SUMMED, budgets_left, check_attempt_left, check_lease, check_plan_risk, check_provider, check_review,
    check_worker_answer, failure_class, has_verdict, worst_failure_class,
};
pub use self::verification::{Outcome, fails_on_base, first_unstartable};
