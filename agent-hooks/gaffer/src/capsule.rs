//! Finds the capsule that a run is confined to.

use saf_engine::{CommandResult, Context};
use saf_repo::Id;
use saf_rules::capsule::{CONTRACT_FILE, Capsule, DEFAULT_ROOT, POLICY_FILE};
use saf_rules::document;
use saf_rules::violation::RunViolation;
use serde_json::Value;

use crate::step::to_problem;

/// Reads the capsule `id` as `commit` has it.
pub fn find_capsule(cx: &Context, commit: Id, id: &str) -> CommandResult<Capsule> {
    let objects = cx.repo().objects();
    let tree = objects.commit(commit)?.tree;
    let unreadable = |path: &str, cause| to_problem(RunViolation::CapsuleUnreadable { path: path.to_owned(), cause });

    let policy: Value = match objects.file_at(tree, POLICY_FILE)? {
        Some(content) => document::from_bytes(&content).map_err(|cause| unreadable(POLICY_FILE, cause))?,
        None => Value::Null,
    };
    let root = policy["repository"]["project_capsule_root"].as_str().unwrap_or(DEFAULT_ROOT);
    let not_found = || to_problem(RunViolation::CapsuleNotFound { contract: format!("{root}/{id}/{CONTRACT_FILE}") });
    let path = Capsule::path_of(root, id).ok_or_else(not_found)?;
    let contract_path = format!("{path}/{CONTRACT_FILE}");
    let contract = objects.file_at(tree, &contract_path)?.ok_or_else(not_found)?;
    Ok(Capsule::read(id, path, &contract).map_err(|cause| unreadable(&contract_path, cause))?)
}
