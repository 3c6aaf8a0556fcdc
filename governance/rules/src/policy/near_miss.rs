//! Finds misspelt keys. Other tools keep their own keys in the policy files, so an unknown key is
//! ignored, unless it looks like a misspelling of one of ours, which would switch a rule off by mistake.

use serde_json::Value;

use super::file::PolicyFile;
use crate::budget::DIMENSIONS;
use crate::document::DocumentError;

/// A path to some JSON objects, in which `*` matches every item or member, and the keys that saf reads in them.
type KnownKeys = (&'static [&'static str], &'static [&'static str]);

fn known_keys(file: PolicyFile) -> &'static [KnownKeys] {
    match file {
        // Outside `checks`, every unknown key in this file is an error already.
        PolicyFile::Settings => &[(&["checks"], &["memory"])],
        PolicyFile::SensitivePaths => &[
            (
                &[],
                &[
                    "version",
                    "minimum_risk",
                    "review_base_ref",
                    "patterns",
                    "verification_control_patterns",
                    "risk_overrides",
                ],
            ),
            (&["risk_overrides", "*"], &["risk", "patterns"]),
        ],
        PolicyFile::Automation => &[
            (
                &[],
                &[
                    "version",
                    "risk_order",
                    "max_expiry_hours",
                    "operations",
                    "data_classification_risk",
                    "capability_risk",
                    "budgets",
                    "approval_defaults",
                    "verification_checks",
                    "r3",
                ],
            ),
            (&["operations", "*"], &["min_risk"]),
            (&["capability_risk"], &["network_egress", "disposable_resources", "sensitive_write_scope"]),
            (&["budgets"], &["required_dimensions", "maximums", "spend_unmetered_allowed"]),
            (&["budgets", "maximums"], &DIMENSIONS),
            (
                &["r3"],
                &["prepare_only", "execution_authority", "production_adapters_enabled", "free_form_shell_forbidden"],
            ),
        ],
        PolicyFile::Tools => &[
            (&[], &["version", "default_network_policy", "tools"]),
            (&["tools", "*"], &["id", "allowed_operations", "network_endpoints", "review_status"]),
        ],
        PolicyFile::Adapters => &[
            (&[], &["version", "adapters"]),
            (&["adapters", "*"], &["enforceable_pre_action_hooks", "activation", "hook_entry"]),
        ],
    }
}

/// Names each misspelt key in `content`, with the key that was meant.
pub(super) fn check(file: PolicyFile, content: &Value) -> Result<(), DocumentError> {
    let mut found = Vec::new();
    for (path, known) in known_keys(file) {
        search(content, path, known, &mut Vec::new(), &mut found);
    }
    if found.is_empty() { Ok(()) } else { Err(DocumentError(found.join("; "))) }
}

fn search(value: &Value, path: &[&str], known: &[&str], place: &mut Vec<String>, found: &mut Vec<String>) {
    let mut enter = |step: String, child, rest| {
        place.push(step);
        search(child, rest, known, place, found);
        place.pop();
    };
    match (path, value) {
        (["*", rest @ ..], Value::Array(items)) => {
            items.iter().enumerate().for_each(|(index, item)| enter(format!("[{index}]"), item, rest));
        }
        ([step, rest @ ..], Value::Object(members)) => {
            for (key, member) in members.iter().filter(|(key, _)| *step == "*" || key == step) {
                enter(format!(".{key}"), member, rest);
            }
        }
        ([], Value::Object(members)) => {
            for key in members.keys().filter(|key| !known.contains(&key.as_str()) && !is_comment(key)) {
                // If the known key is present too, a shorter or longer name is probably another tool's key.
                let is_like = |name: &str| is_shortened(key, name) || is_shortened(name, key);
                let shortened = || known.iter().find(|name| !members.contains_key(**name) && is_like(name));
                if let Some(meant) = known.iter().find(|name| is_misspelt(key, name)).or_else(shortened) {
                    let name = format!("{}.{key}", place.concat());
                    found.push(format!("`{}` is not a known key; did you mean `{meant}`?", &name[1..]));
                }
            }
        }
        _ => {}
    }
}

/// JSON has no comments, so people write notes under keys such as `_patterns` and `// patterns`.
fn is_comment(key: &str) -> bool {
    ["_", "/", "#", "$", "x-"].iter().any(|start| key.starts_with(start))
}

/// Whether `key` differs from `known` only in letter case, separators and a few typing errors.
fn is_misspelt(key: &str, known: &str) -> bool {
    let [key, known] = [key, known].map(|name| words(name).concat());
    let errors = match known.len() {
        0..4 => 0,
        4..10 => 1,
        _ => 2,
    };
    key.chars().count().abs_diff(known.len()) <= errors && strsim::osa_distance(&key, &known) <= errors
}

/// Whether `key` abbreviates the words of `known`, as `min_risk` does `minimum_risk`. It may leave out words that
/// make up less than half of the letters.
fn is_shortened(key: &str, known: &str) -> bool {
    let (key, known) = (words(key), words(known));
    let is_alike = |a: &str, b: &str| a.len().min(b.len()) >= 3 && (a.starts_with(b) || b.starts_with(a));
    let mut left = known.iter();
    let shared: Option<usize> = key.iter().map(|word| left.find(|it| is_alike(word, it)).map(String::len)).sum();
    shared.is_some_and(|letters| 2 * letters > known.concat().len())
}

/// The words of a name in snake, kebab or camel case, in lowercase.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (letter, before) in name.chars().zip(" ".chars().chain(name.chars())) {
        spaced.extend((letter.is_uppercase() && before.is_lowercase()).then_some(' '));
        spaced.push(if letter.is_alphanumeric() { letter } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::PolicyFile::{Adapters, Automation, SensitivePaths, Settings, Tools};
    use super::*;

    /// The fault of the default `file` with `key` added to the object at `pointer`.
    fn with_key(file: PolicyFile, pointer: &str, key: &str) -> Option<String> {
        let mut content: Value = file.built_in();
        content.pointer_mut(pointer).unwrap()[key] = 1.into();
        file.check(content.to_string().as_bytes()).err().map(|fault| fault.to_string())
    }

    #[test]
    fn a_near_miss_names_the_key_that_was_meant() {
        for (file, pointer, key, meant) in [
            (SensitivePaths, "", "risk_override", "risk_overrides"),
            (SensitivePaths, "", "riskOverrides", "risk_overrides"),
            (SensitivePaths, "", "risk_overides", "risk_overrides"),
            (SensitivePaths, "", "Patterns", "patterns"),
            (SensitivePaths, "", "pattenrs", "patterns"),
            (SensitivePaths, "", "minimum-risk", "minimum_risk"),
            (SensitivePaths, "", "review_base", "review_base_ref"),
            (SensitivePaths, "/risk_overrides/0", "pattern", "patterns"),
            (Automation, "/budgets/maximums", "changed_file", "changed_files"),
            (Automation, "/capability_risk", "NETWORK_EGRESS", "network_egress"),
            (Automation, "/operations/pr.open", "minRisk", "min_risk"),
            (Tools, "/tools/1", "review_satus", "review_status"),
            (Adapters, "/adapters/codex", "activaton", "activation"),
        ] {
            let fault = with_key(file, pointer, key).unwrap_or_default();
            assert!(fault.ends_with(&format!("{key}` is not a known key; did you mean `{meant}`?")), "{key}: {fault}");
        }
        for (file, content, expected) in [
            (SensitivePaths, r#"{"patterns": [], "min_risk": "R3", "weight": 0.5}"#, "`minimum_risk`"),
            (SensitivePaths, r#"{"patterns": [], "minimum_risk_level": "R3"}"#, "`minimum_risk`"),
            (SensitivePaths, r#"{"patterns": [], "overrides": []}"#, "`risk_overrides`"),
            (SensitivePaths, r#"{"patterns": [], "verification_patterns": []}"#, "`verification_control_patterns`"),
            (SensitivePaths, r#"{"risk_overrides": [{"Risk": "R3"}]}"#, "`risk_overrides[0].Risk`"),
            (Settings, r#"{"checks": {"memroy": []}}"#, "`checks.memroy`"),
        ] {
            let fault = file.check(content.as_bytes()).unwrap_err().to_string();
            assert!(fault.contains(expected), "{fault}");
        }
    }

    #[test]
    fn other_unknown_keys_are_ignored() {
        for (file, pointer, keys) in [
            (SensitivePaths, "", "$schema description _patterns //patterns patterns_note risk owners reviewers é"),
            (SensitivePaths, "/risk_overrides/0", "reason id rank paths"),
            (Automation, "", "r2 notes data_classification"),
            (Tools, "/tools/0", "ip uid owners"),
            (Adapters, "/adapters/codex", "note notes name"),
        ] {
            for key in keys.split(' ') {
                assert_eq!(with_key(file, pointer, key), None, "{key}");
            }
        }
    }
}
