//! `workspace` in `.safrs/saf.json`: the settings of `saf workspace`.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::document::{self, DocumentError};
use crate::path::{fold, segments};

const DEFAULT_HIGH_RISK_EXTENSIONS: [&str; 8] = [".sh", ".ps1", ".bat", ".cmd", ".exe", ".dll", ".so", ".sys"];

/// Whether this system's file names are expected to ignore letter case.
const IGNORES_CASE: bool = cfg!(any(windows, target_os = "macos"));

/// The `workspace` section of each policy that applies, the protected branch's first.
///
/// A fault in it is kept here and not in `Policy::faults`, so that it stops only the workspace, and no commit.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Map<String, Value>")]
pub struct WorkspaceSection(Vec<Result<WorkspaceSettings, Vec<DocumentError>>>);

impl Default for WorkspaceSection {
    fn default() -> Self {
        Self(vec![Ok(WorkspaceSettings::default())])
    }
}

impl From<Map<String, Value>> for WorkspaceSection {
    fn from(fields: Map<String, Value>) -> Self {
        let parsed = document::from_value::<WorkspaceSettings>(&fields.into()).map_err(|fault| vec![fault]);
        Self(vec![parsed.and_then(|settings| settings.check().map(|()| settings))])
    }
}

impl WorkspaceSection {
    /// The settings that allow only what every policy allows, or the faults of all policies.
    pub fn strictest(&self) -> Result<WorkspaceSettings, Vec<DocumentError>> {
        let faults: Vec<_> = self.0.iter().filter_map(|version| version.clone().err()).flatten().collect();
        if !faults.is_empty() {
            return Err(faults);
        }
        Ok(self.0.iter().flatten().cloned().reduce(WorkspaceSettings::stricter).unwrap_or_default())
    }

    pub(super) fn stricter(&self, other: &Self) -> Self {
        let mut versions = self.0.clone();
        add_missing(&mut versions, other.0.clone());
        Self(versions)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WorkspaceSettings {
    pub immutable: Vec<String>,
    pub protected_paths: Vec<String>,
    pub sensitive_areas: Vec<String>,
    pub high_risk_extensions: Vec<String>,
    pub medium_diff_bytes: u64,
    pub case_sensitive: bool,
    pub operation_ttl_ms: u64,
    /// In octal.
    pub new_file_mode: String,
    /// The limit for one file.
    pub max_checkpoint_bytes: u64,
    pub retention_hours: u64,
    pub validate: Vec<Validator>,
    pub commands: Vec<Declaration>,
}

impl Default for WorkspaceSettings {
    fn default() -> Self {
        Self {
            immutable: Vec::new(),
            protected_paths: Vec::new(),
            sensitive_areas: Vec::new(),
            high_risk_extensions: DEFAULT_HIGH_RISK_EXTENSIONS.map(str::to_owned).to_vec(),
            medium_diff_bytes: 16 << 10,
            case_sensitive: !IGNORES_CASE,
            operation_ttl_ms: 300_000,
            new_file_mode: "0600".to_owned(),
            max_checkpoint_bytes: 256 << 20,
            retention_hours: 24,
            validate: Vec::new(),
            commands: Vec::new(),
        }
    }
}

impl WorkspaceSettings {
    /// Checks the values that their types do not.
    pub fn check(&self) -> Result<(), Vec<DocumentError>> {
        let mut faults = Vec::new();
        for prefix in [&self.immutable, &self.protected_paths, &self.sensitive_areas].into_iter().flatten() {
            if !is_valid_prefix(prefix) {
                let fault = format!("`{prefix}` is not a path below the root, without `*` or space around it");
                faults.push(DocumentError(fault));
            }
        }
        for (is_faulty, fault) in [
            (self.case_sensitive && IGNORES_CASE, "`case_sensitive` cannot be true on this system"),
            (self.file_mode().is_none(), "`new_file_mode` must be an octal mode that its owner may read, such as 0644"),
            (
                self.commands.iter().any(|it| it.argv.is_empty() || it.effects.is_empty()),
                "a command needs `argv` and `effects`",
            ),
            (self.validate.iter().any(|it| !it.is_valid()), "a validation needs `argv`, and a timeout from 1 up"),
            (self.high_risk_extensions.iter().any(|it| it.trim_matches('.').is_empty()), "an extension is empty"),
        ] {
            if is_faulty {
                faults.push(DocumentError(fault.to_owned()));
            }
        }
        if faults.is_empty() { Ok(()) } else { Err(faults) }
    }

    /// `new_file_mode` as a number, if it is valid.
    pub fn file_mode(&self) -> Option<u32> {
        u32::from_str_radix(&self.new_file_mode, 8).ok().filter(|mode| (0o400..=0o777).contains(mode))
    }

    /// A form of `path` that is equal for all spellings of the same file.
    pub fn comparable(&self, path: &str) -> String {
        if self.case_sensitive { path.to_owned() } else { fold(path) }
    }

    /// The first of `prefixes` that `path` starts with. Only whole segments match.
    pub fn matching_prefix<'p>(&self, prefixes: &'p [String], path: &str) -> Option<&'p String> {
        prefixes.iter().find(|prefix| {
            let (prefix, path) = (self.comparable(prefix), self.comparable(path));
            let mut parts = segments(&path);
            segments(&prefix).all(|part| parts.next() == Some(part))
        })
    }

    /// The effects of the longest declaration that `argv` starts with. Of two equally long, the later counts.
    pub fn declared_effects(&self, argv: &[String]) -> &[ToolEffect] {
        let matching = self.commands.iter().filter(|it| argv.starts_with(&it.argv));
        matching.max_by_key(|it| it.argv.len()).map_or(&[], |it| &it.effects)
    }

    fn stricter(mut self, other: Self) -> Self {
        self.new_file_mode = format!("{:04o}", self.file_mode().unwrap_or(0) & other.file_mode().unwrap_or(0));
        add_missing(&mut self.immutable, other.immutable);
        add_missing(&mut self.protected_paths, other.protected_paths);
        add_missing(&mut self.sensitive_areas, other.sensitive_areas);
        add_missing(&mut self.high_risk_extensions, other.high_risk_extensions);
        add_missing(&mut self.validate, other.validate);
        // A command that the two policies do not declare alike becomes undeclared. It gets a declaration without
        // effects, because removing it would let a declaration with a shorter `argv` apply.
        let mut undeclared = Vec::new();
        for command in self.commands.iter().chain(&other.commands) {
            if !(self.commands.contains(command) && other.commands.contains(command)) {
                undeclared.push(Declaration { argv: command.argv.clone(), effects: Vec::new() });
            }
        }
        self.commands.extend(undeclared);
        Self {
            medium_diff_bytes: self.medium_diff_bytes.min(other.medium_diff_bytes),
            case_sensitive: self.case_sensitive && other.case_sensitive,
            operation_ttl_ms: self.operation_ttl_ms.min(other.operation_ttl_ms),
            max_checkpoint_bytes: self.max_checkpoint_bytes.min(other.max_checkpoint_bytes),
            retention_hours: self.retention_hours.max(other.retention_hours),
            ..self
        }
    }
}

fn is_valid_prefix(prefix: &str) -> bool {
    let is_absolute = prefix.starts_with(['/', '\\']) || prefix.get(1..2) == Some(":");
    !is_absolute
        && !prefix.contains(['\0', '*'])
        && prefix.trim() == prefix
        && segments(prefix).next().is_some()
        && segments(prefix).all(|part| part != "..")
}

fn add_missing<T: PartialEq>(list: &mut Vec<T>, mut more: Vec<T>) {
    more.retain(|item| !list.contains(item));
    list.extend(more);
}

/// A command that must succeed after a change, or the change is rolled back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Validator {
    pub argv: Vec<String>,
    #[serde(default = "five_minutes")]
    pub timeout_seconds: u64,
}

fn five_minutes() -> u64 {
    300
}

impl Validator {
    pub fn is_valid(&self) -> bool {
        !self.argv.is_empty() && (1..=saf_canon::MAX_SAFE_INTEGER).contains(&self.timeout_seconds)
    }
}

/// What the commands that start with `argv` do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Declaration {
    pub argv: Vec<String>,
    pub effects: Vec<ToolEffect>,
}

/// A kind of thing that a command, or one of the workspace's MCP tools, does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolEffect {
    ReadsWorkspace,
    WritesWorkspace,
    CreatesFiles,
    DeletesFiles,
    ExecutesProcesses,
    StartsPersistentProcesses,
    AccessesNetwork,
    MutatesGit,
    MutatesExternalState,
    HandlesSecrets,
    PotentiallyDestructive,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn section(fields: Value) -> WorkspaceSection {
        serde_json::from_value(fields).unwrap()
    }

    #[test]
    fn a_fault_is_kept_until_the_settings_are_asked_for() {
        for (fields, expected) in [
            (json!({"other": 1}), "unknown field `other`"),
            (json!({"retention_hours": "1"}), "`retention_hours`: invalid type"),
            (json!({"immutable": [""]}), "not a path below the root"),
            (json!({"immutable": ["vendor/**"]}), "not a path below the root"),
            (json!({"immutable": ["vendor "]}), "not a path below the root"),
            (json!({"sensitive_areas": ["a/../b"]}), "not a path below the root"),
            (json!({"protected_paths": ["C:a"]}), "not a path below the root"),
            (json!({"new_file_mode": "0200"}), "`new_file_mode`"),
            (json!({"commands": [{"argv": ["make"], "effects": []}]}), "a command needs"),
            (json!({"validate": [{"argv": ["make"], "timeout_seconds": 0}]}), "a validation needs"),
            (json!({"high_risk_extensions": ["."]}), "an extension is empty"),
        ] {
            let faults = WorkspaceSection::default().stricter(&section(fields)).strictest().unwrap_err();
            assert!(faults.len() == 1 && faults[0].0.contains(expected), "{faults:?}");
        }
    }

    #[test]
    fn the_strictest_settings_allow_only_what_both_allow() {
        let make = json!({"argv": ["make"], "effects": ["reads_workspace"]});
        let deploy = json!({"argv": ["make", "deploy"], "effects": ["accesses_network"]});
        let a = section(json!({"immutable": ["a"], "new_file_mode": "0660", "commands": [make, deploy]}));
        let b = section(json!({"operation_ttl_ms": 5, "new_file_mode": "0644", "commands": [make]}));
        for both in [a.stricter(&b), b.stricter(&a)] {
            let settings = both.strictest().unwrap();
            assert_eq!((settings.file_mode(), settings.operation_ttl_ms), (Some(0o640), 5));
            assert!(settings.matching_prefix(&settings.immutable, "a/x").is_some());
            assert!(settings.matching_prefix(&settings.immutable, "ab/x").is_none());
            assert_eq!(settings.declared_effects(&["make".into(), "test".into()]), [ToolEffect::ReadsWorkspace]);
            assert_eq!(settings.declared_effects(&["make".into(), "deploy".into()]), []);
        }
    }
}
