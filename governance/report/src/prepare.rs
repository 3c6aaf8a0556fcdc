//! Words what happens when a new checkout is prepared.

use saf_rules::code::Code;

use crate::problem::Problem;

/// `output` is a line that names the command and says how it failed, and then the end of what it printed.
pub fn setup_failed(output: &str) -> Problem {
    Problem::new(Code::SetupFailed, format!("the setup command {}", output.trim_end()))
}

/// For a user whose work tree has its own version of each of `names`.
pub fn not_in_effect(names: &[&str]) -> String {
    let names = Vec::from_iter(names.iter().map(|name| format!("`{name}`"))).join(" and ");
    format!("your change to {names} counts only once it is committed and on the protected branch")
}
