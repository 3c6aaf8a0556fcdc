//! Capsules: directories that a `project.contract.json` marks, and that would still work outside the repository.
//!
//! Gaffer confines a run to one, and the Python checkers check that nothing in one reaches outside it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::document::{self, DocumentError};
use crate::policy::VerifyCommand;
use crate::risk::Risk;
use crate::scope::Scope;
use crate::violation::RunViolation;

pub const CONTRACT_FILE: &str = "project.contract.json";
/// The file whose `repository.project_capsule_root` says where the capsules are.
pub const POLICY_FILE: &str = ".safrs/policy.json";
pub const DEFAULT_ROOT: &str = "projects";

/// The commands of a contract that verify work, in the order in which they run.
const VERIFY_COMMANDS: [&str; 4] = ["lint", "typecheck", "test", "build"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Capsule {
    pub id: String,
    /// From the top of the repository, without a final `/`.
    pub path: String,
    pub risk: Risk,
    pub commands: Vec<VerifyCommand>,
}

#[derive(Deserialize)]
struct Contract {
    risk: Option<Risk>,
    #[serde(default)]
    commands: BTreeMap<String, Option<Command>>,
}

#[derive(Deserialize)]
struct Command {
    program: Option<String>,
    args: Option<Vec<String>>,
}

impl Capsule {
    /// Where the capsule `id` would be; `None` if that is no directory of the repository.
    pub fn path_of(root: &str, id: &str) -> Option<String> {
        let directory: Scope = format!("{root}/{id}/").parse().ok()?;
        Some(directory.as_str().trim_end_matches('/').to_owned())
    }

    /// Reads the capsule at `path` from the content of its contract.
    pub fn read(id: &str, path: String, contract: &[u8]) -> Result<Self, DocumentError> {
        let contract: Contract = document::from_bytes(contract)?;
        let mut commands = Vec::new();
        for name in VERIFY_COMMANDS {
            if let Some(Some(Command { program: Some(program), args })) = contract.commands.get(name) {
                let run = Vec::from_iter([program].into_iter().chain(args.iter().flatten()));
                // A capsule sets no timeout, so the run's own applies.
                commands.push(document::from_value(&json!({"id": name, "run": run, "timeout_seconds": u32::MAX}))?);
            }
        }
        Ok(Self { id: id.trim_matches('/').to_owned(), path, risk: contract.risk.unwrap_or_default(), commands })
    }

    pub fn contains(&self, scope: &Scope) -> bool {
        scope.as_str().starts_with(&format!("{}/", self.path))
    }
}

/// Whether a directory, given from the capsules' root, is a capsule if it has a contract. It must be one or two
/// levels down, and a name that starts with `_` marks a template.
pub fn is_capsule_id(id: &str) -> bool {
    id.split('/').count() <= 2 && id.split('/').all(|name| !name.is_empty() && !name.starts_with('_'))
}

/// Checks the fields of a contract that say what it is. `expected_id` is the capsule's path from the root.
#[must_use]
pub fn check_contract(version: Option<u64>, id: &str, risk: Option<&str>, expected_id: &str) -> Vec<RunViolation> {
    let mut violations = Vec::new();
    if version != Some(1) {
        violations.push(RunViolation::CapsuleVersionUnknown);
    }
    if id != expected_id {
        violations.push(RunViolation::CapsuleIdWrong { found: id.to_owned(), expected: expected_id.to_owned() });
    }
    if risk.is_some_and(|risk| Risk::try_from(risk.to_owned()).is_err()) {
        violations.push(RunViolation::CapsuleRiskUnknown);
    }
    violations
}

/// Whether the path `target` leads out of a capsule, if it is read in `directory`, which is given from the capsule's
/// top. Going out and back in by the capsule's name counts, since that breaks when the capsule is moved.
pub fn reaches_outside(directory: &str, target: &str) -> bool {
    let target = target.replace('\\', "/");
    let mut depth = 0;
    for name in directory.split('/').chain(target.split('/')) {
        match name {
            "" | "." => {}
            ".." if depth == 0 => return true,
            ".." => depth -= 1,
            _ => depth += 1,
        }
    }
    is_absolute(&target)
}

/// Whether a path starts at the root, the home directory or a Windows drive. Only `/` separates its names.
pub fn is_absolute(path: &str) -> bool {
    match path.as_bytes() {
        [b'/', ..] | [b'~'] | [b'~', b'/', ..] => true,
        [drive, b':', b'/', ..] => drive.is_ascii_alphabetic(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_capsule_is_one_or_two_levels_down_and_no_template() {
        for (id, expected) in
            [("shop", true), ("web/shop", true), ("a/b/c", false), ("_new", false), ("web/_new", false), ("", false)]
        {
            assert_eq!(is_capsule_id(id), expected, "{id}");
        }
        assert_eq!(Capsule::path_of("./projects", "shop/").as_deref(), Some("projects/shop"));
        assert_eq!(Capsule::path_of("projects", "../.."), None);
    }

    #[test]
    fn a_path_reaches_outside_by_going_up_or_by_being_absolute() {
        for (directory, target, expected) in [
            (".", "src/../a", false),
            ("app", "../a", false),
            (".", "a..b/~", false),
            (".", "~a", false),
            (".", "../shop/a", true),
            ("app", r"..\..", true),
            ("..", "a", true),
            (".", "/etc", true),
            (".", "~", true),
            (".", r"C:\data", true),
        ] {
            assert_eq!(reaches_outside(directory, target), expected, "{target} in {directory}");
        }
    }

    #[test]
    fn a_contract_has_version_one_its_path_as_its_id_and_a_known_risk() {
        let wrong_id = RunViolation::CapsuleIdWrong { found: "a".into(), expected: "shop".into() };
        for (version, id, risk, expected) in [
            (1, "shop", None, None),
            (1, "shop", Some("R3"), None),
            (2, "shop", None, Some(RunViolation::CapsuleVersionUnknown)),
            (1, "a", None, Some(wrong_id)),
            (1, "shop", Some("r1"), Some(RunViolation::CapsuleRiskUnknown)),
        ] {
            assert_eq!(check_contract(Some(version), id, risk, "shop"), Vec::from_iter(expected));
        }
    }

    #[test]
    fn only_the_verifying_commands_that_have_a_program_are_read() {
        let contract = br#"{"commands": {"build": {"program": "make"}, "test": {"program": "t", "args": ["-q"]},
            "lint": {"program": null}, "typecheck": null, "deploy": {"program": "d"}}}"#;
        let capsule = Capsule::read("shop", "projects/shop".into(), contract).unwrap();
        assert_eq!(Vec::from_iter(capsule.commands.iter().map(|command| command.run.join(" "))), ["t -q", "make"]);
    }
}
