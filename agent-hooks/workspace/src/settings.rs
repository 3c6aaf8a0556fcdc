//! `workspace` in `.safrs/saf.json`.

use saf_guard::tool_effects::ToolEffect;
use saf_rules::code::Code;
use saf_rules::document;
use saf_rules::path::RepoPath;
use saf_rules::policy::Policy;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, Validator};

pub const DEFAULT_HIGH_RISK_EXTENSIONS: [&str; 8] = [".sh", ".ps1", ".bat", ".cmd", ".exe", ".dll", ".so", ".sys"];

/// Whether this system's file names are expected to ignore letter case.
pub(crate) const IGNORES_CASE: bool = cfg!(any(windows, target_os = "macos"));

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub immutable: Vec<String>,
    pub protected_paths: Vec<String>,
    pub sensitive_areas: Vec<String>,
    pub high_risk_extensions: Vec<String>,
    pub medium_diff_bytes: u64,
    pub case_sensitive: bool,
    pub operation_ttl_ms: u64,
    /// In octal.
    pub new_file_mode: String,
    /// For one file.
    pub max_checkpoint_bytes: u64,
    pub retention_hours: u64,
    pub validate: Vec<Validator>,
    pub commands: Vec<Declaration>,
}

/// What the commands that start with `argv` do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Declaration {
    pub argv: Vec<String>,
    pub effects: Vec<ToolEffect>,
}

impl Default for Settings {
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

impl Settings {
    /// The strictest of the settings that `policy` was made from.
    pub(crate) fn of(policy: &Policy) -> Result<Self> {
        let read = policy.settings.workspace.versions().iter().map(|version| {
            let settings: Self = document::from_value(version).map_err(invalid)?;
            settings.check().map(|()| settings)
        });
        Ok(Error::gather(read)?.into_iter().reduce(Self::stricter).unwrap_or_default())
    }

    pub(crate) fn check(&self) -> Result<()> {
        let prefixes = [&self.immutable, &self.protected_paths, &self.sensitive_areas].into_iter().flatten();
        let bad_prefixes = prefixes.filter(|prefix| {
            let is_absolute = prefix.starts_with(['/', '\\']) || prefix.get(1..2) == Some(":");
            is_absolute
                || prefix.contains(['\0', '*'])
                || prefix.trim() != *prefix
                || segments(prefix).next().is_none()
                || segments(prefix).any(|part| part == "..")
        });
        let mut faults = Vec::from_iter(
            bad_prefixes
                .map(|prefix| format!("`{prefix}` is not a path below the root, without `*` or space around it")),
        );
        let others = [
            (self.case_sensitive && IGNORES_CASE, "`case_sensitive` cannot be true on this system"),
            (self.mode().is_none(), "`new_file_mode` must be an octal mode that its owner may read, such as 0644"),
            (
                self.commands.iter().any(|it| it.argv.is_empty() || it.effects.is_empty()),
                "a command needs `argv` and `effects`",
            ),
            (self.validate.iter().any(|it| !it.is_sound()), "a validation needs `argv`, and a timeout from 1 up"),
            (self.high_risk_extensions.iter().any(|it| it.trim_matches('.').is_empty()), "an extension is empty"),
        ];
        faults.extend(others.iter().filter(|(is_so, _)| *is_so).map(|(_, fault)| (*fault).to_owned()));
        Error::gather::<()>(faults.into_iter().map(|fault| Err(invalid(fault)))).map(drop)
    }

    pub(crate) fn mode(&self) -> Option<u32> {
        u32::from_str_radix(&self.new_file_mode, 8).ok().filter(|mode| (0o400..=0o777).contains(mode))
    }

    /// `path` as this workspace compares it.
    pub(crate) fn comparable(&self, path: &str) -> String {
        if self.case_sensitive { path.to_owned() } else { RepoPath::new(path).folded().to_owned() }
    }

    /// The one of `prefixes` that `path` starts with, by whole segments.
    pub(crate) fn prefix_of<'p>(&self, prefixes: &'p [String], path: &str) -> Option<&'p String> {
        prefixes.iter().find(|prefix| {
            let (prefix, path) = (self.comparable(prefix), self.comparable(path));
            let mut parts = segments(&path);
            segments(&prefix).all(|part| parts.next() == Some(part))
        })
    }

    fn stricter(mut self, other: Self) -> Self {
        fn unite<T: PartialEq>(these: &mut Vec<T>, mut those: Vec<T>) {
            those.retain(|item| !these.contains(item));
            these.extend(those);
        }
        self.new_file_mode = format!("{:04o}", self.mode().unwrap_or(0) & other.mode().unwrap_or(0));
        unite(&mut self.immutable, other.immutable);
        unite(&mut self.protected_paths, other.protected_paths);
        unite(&mut self.sensitive_areas, other.sensitive_areas);
        unite(&mut self.high_risk_extensions, other.high_risk_extensions);
        unite(&mut self.validate, other.validate);
        // What only one side declares counts as able to do anything, and not as a shorter prefix says.
        let disputed: Vec<_> = self
            .commands
            .iter()
            .chain(&other.commands)
            .filter(|it| !(self.commands.contains(it) && other.commands.contains(it)))
            .collect();
        let disputed =
            Vec::from_iter(disputed.iter().map(|it| Declaration { argv: it.argv.clone(), effects: Vec::new() }));
        self.commands.extend(disputed);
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

/// The parts of a path, with either kind of slash.
pub(crate) fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."))
}

fn invalid(fault: impl std::fmt::Display) -> Error {
    Error::at(Code::ConfigInvalid, ".safrs/saf.json", format!("in `workspace`: {fault}"))
}
