//! The rules of saf, as pure functions: no files, environment, processes or clock.

pub mod autonomy;
pub mod budget;
pub mod change;
pub mod contract;
pub mod document;
pub mod ids;
pub mod judge;
pub mod lease;
pub mod path;
pub mod pattern;
pub mod policy;
pub mod problem;
pub mod quote;
pub mod review;
pub mod risk;
pub mod schema;
pub mod scope;
pub mod secrets;
pub mod spending;
pub mod task;
pub mod time;
pub mod trailer;
