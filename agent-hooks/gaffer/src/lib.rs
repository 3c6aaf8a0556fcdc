//! Turns an intent into verified commits, with agents working in parallel.
//!
//! It has no rules of its own: leases, the diff, budgets and evidence are judged as they are for any worker.

mod attempt;
mod branch;
mod built_in;
mod capsule;
mod drive;
mod evidence;
mod item;
mod journal;
mod judging;
mod lease;
mod plan;
mod provider;
mod report;
mod run;
mod runs;
mod schedule;
mod settings;

pub use self::plan::Route;
pub use self::report::{Report, Status};
pub use self::run::Progress;
pub use self::runs::{Request, resume, runs, start, status};
