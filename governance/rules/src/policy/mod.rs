//! The policy files in `.safrs/`, and what they say together.

mod adapters;
mod automation;
pub mod gaffer;
mod near_miss;
mod sensitive;
mod settings;
mod tools;

use serde::de::DeserializeOwned;

pub use self::adapters::AdapterCapabilities;
pub use self::automation::{Approval, AutomationPolicy};
pub use self::sensitive::{PathRisk, SensitivePaths};
pub use self::settings::{DEFAULT_LEDGER_REF, Settings, VerifyCommand, differ_only_in_solo};
pub use self::tools::{ReviewStatus, ToolInventory};
use crate::document::{self, DocumentError};
use crate::path::RepoPath;

pub const DIRECTORY: &str = ".safrs";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PolicyFile {
    Settings,
    SensitivePaths,
    Automation,
    Tools,
    Adapters,
}

impl PolicyFile {
    pub const ALL: [Self; 5] = [Self::Settings, Self::SensitivePaths, Self::Automation, Self::Tools, Self::Adapters];

    pub fn name(self) -> &'static str {
        match self {
            Self::Settings => "saf.json",
            Self::SensitivePaths => "sensitive-paths.json",
            Self::Automation => "automation-policy.json",
            Self::Tools => "tool-inventory.json",
            Self::Adapters => "adapter-capabilities.json",
        }
    }

    pub fn path(self) -> String {
        format!("{DIRECTORY}/{}", self.name())
    }

    /// The policy file at `path`, if it is one.
    pub fn at(path: &RepoPath) -> Option<Self> {
        let name = path.as_bytes().strip_prefix(DIRECTORY.as_bytes())?.strip_prefix(b"/")?;
        Self::ALL.into_iter().find(|file| file.name().as_bytes() == name)
    }

    /// What a missing file means, and what `saf init` writes.
    pub fn default_text(self) -> &'static str {
        match self {
            Self::Settings => include_str!("../../defaults/saf.json"),
            Self::SensitivePaths => include_str!("../../defaults/sensitive-paths.json"),
            Self::Automation => include_str!("../../defaults/automation-policy.json"),
            Self::Tools => include_str!("../../defaults/tool-inventory.json"),
            Self::Adapters => include_str!("../../defaults/adapter-capabilities.json"),
        }
    }

    /// Git's SHA-1 id of that text. Most files stay as they were written, and then a hook need not read them.
    pub fn default_blob(self) -> &'static str {
        match self {
            Self::Settings => "80b645b61048495defa974f0afc4fb22b542c137",
            Self::SensitivePaths => "85cca2c8ad83980362702c41dc2b88326974f97c",
            Self::Automation => "00b76126eafeef267e63f6c3f6b0e3b29899a9ba",
            Self::Tools => "91569a3a1c9c9144800624fb48160ce1ac489511",
            Self::Adapters => "d8d5f08dfd324ff7a56d4a3fec2779c7890c3d9e",
        }
    }

    /// Checks that `content` can be read as this file.
    pub fn check(self, content: &[u8]) -> Result<(), PolicyError> {
        let fault = match self {
            Self::Settings => self.read::<Settings>(content).1,
            Self::SensitivePaths => self.read::<SensitivePaths>(content).1,
            Self::Automation => self.read::<AutomationPolicy>(content).1,
            Self::Tools => self.read::<ToolInventory>(content).1,
            Self::Adapters => self.read::<AdapterCapabilities>(content).1,
        };
        fault.map_or(Ok(()), Err)
    }

    /// What the file says, and what is wrong with it. One with a misspelt key gives both, so that its
    /// other rules hold for the repair, and contracts that were compiled under it still verify.
    fn read<T: DeserializeOwned>(self, content: &[u8]) -> (Option<T>, Option<PolicyError>) {
        let mut policy = document::from_bytes(content);
        let tree = match saf_canon::parse(content) {
            // In a map, serde lets the later of two keys win.
            Err(error) if error.kind() == saf_canon::ErrorKind::DuplicateKey => {
                policy = policy.and(Err(error.into()));
                None
            }
            // A key that we ignore may hold a fraction.
            tree => tree.ok().or_else(|| document::from_bytes(content).ok()),
        };
        let misspelt = tree.and_then(|tree| near_miss::check(self, &tree).err());
        let cause = misspelt.or_else(|| policy.as_ref().err().cloned());
        (policy.ok(), cause.map(|cause| PolicyError { file: self, cause }))
    }

    #[expect(clippy::expect_used, reason = "a test reads each built-in file")]
    fn built_in<T: DeserializeOwned>(self) -> T {
        document::from_bytes(self.default_text().as_bytes()).expect("the built-in policy is valid")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{}` is unreadable: {cause}", file.path())]
pub struct PolicyError {
    pub file: PolicyFile,
    pub cause: DocumentError,
}

/// The policy at one commit.
#[derive(Clone, Debug)]
pub struct Policy {
    pub settings: Settings,
    pub sensitive: SensitivePaths,
    pub automation: AutomationPolicy,
    pub tools: ToolInventory,
    pub adapters: AdapterCapabilities,
    /// Files that could not be read. Defaults stand in for them only to judge their repair.
    pub faults: Vec<PolicyError>,
}

impl Policy {
    /// Reads the files that are present; a missing one means its defaults.
    pub fn from_files(files: &[(PolicyFile, Vec<u8>)]) -> Self {
        fn load<T: DeserializeOwned>(
            file: PolicyFile,
            files: &[(PolicyFile, Vec<u8>)],
            faults: &mut Vec<PolicyError>,
        ) -> T {
            let content = files.iter().find(|(present, _)| *present == file);
            let (policy, fault) = content.map_or((None, None), |(_, content)| file.read(content));
            faults.extend(fault);
            policy.unwrap_or_else(|| file.built_in())
        }
        let mut faults = Vec::new();
        Self {
            settings: load(PolicyFile::Settings, files, &mut faults),
            sensitive: load(PolicyFile::SensitivePaths, files, &mut faults),
            automation: load(PolicyFile::Automation, files, &mut faults),
            tools: load(PolicyFile::Tools, files, &mut faults),
            adapters: load(PolicyFile::Adapters, files, &mut faults),
            faults,
        }
    }

    /// The policy that allows only what both allow. Where neither is stricter, `self` decides.
    #[must_use]
    pub fn stricter(&self, other: &Self) -> Self {
        let mut faults = self.faults.clone();
        faults.extend(other.faults.iter().filter(|fault| !self.faults.contains(fault)).cloned());
        Self {
            settings: self.settings.stricter(&other.settings),
            sensitive: self.sensitive.stricter(&other.sensitive),
            automation: self.automation.stricter(&other.automation),
            tools: self.tools.stricter(&other.tools),
            adapters: self.adapters.stricter(&other.adapters),
            faults,
        }
    }

    /// Why `file` could not be read, if it could not.
    pub fn fault_in(&self, file: PolicyFile) -> Option<&PolicyError> {
        self.faults.iter().find(|fault| fault.file == file)
    }

    /// Whether `path` is neither a verification control, nor documentation, nor the agents' memory.
    pub fn is_implementation(&self, path: &RepoPath) -> bool {
        !(self.sensitive.is_verification_control(path)
            || path.folded().starts_with("docs/")
            || self.settings.is_memory(path))
    }

    /// Whether pushes to the ref with this full name are protected.
    pub fn protects(&self, ref_name: &str) -> bool {
        let name = RepoPath::new(ref_name);
        self.settings.protected_refs.iter().any(|pattern| pattern.matches(&name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::risk::Risk;

    fn with(file: PolicyFile, content: &str) -> Policy {
        Policy::from_files(&[(file, content.as_bytes().to_vec())])
    }

    #[test]
    fn the_built_in_files_are_valid() {
        for file in PolicyFile::ALL {
            assert_eq!(file.check(file.default_text().as_bytes()), Ok(()));
        }
    }

    #[test]
    fn the_default_paths_suit_any_repository() {
        let policy = Policy::from_files(&[]);
        for (path, risk) in [
            ("src/author.rs", Risk::R1),
            ("Cargo.lock", Risk::R1),
            ("web/package-lock.json", Risk::R1),
            (".agents/HANDOFF.md", Risk::R1),
            ("docs/requirements/overview.txt", Risk::R1),
            ("docs/deploy/guide.md", Risk::R1),
            ("lefthook.yml", Risk::R2),
            ("web/package.json", Risk::R2),
            ("a/b/Auth/login.py", Risk::R2),
            (".safrs/saf.json", Risk::R2),
            (".github/CODEOWNERS", Risk::R2),
            (".claude/settings.json", Risk::R2),
            ("deploy/staging/app.yml", Risk::R2),
            ("deploy/production/app.yml", Risk::R3),
            ("infrastructure/aws/production/main.tf", Risk::R3),
        ] {
            assert_eq!(policy.sensitive.classify(&RepoPath::new(path)).risk(), risk, "{path}");
        }
        assert!(policy.settings.is_shared(&RepoPath::new("web/package-lock.json")));
    }

    #[test]
    fn a_fault_names_the_file_and_the_place() {
        for (content, expected) in [
            ("{\"solo\": \"yes\"}", "`solo`: invalid type"),
            ("{\"sollo\": true}", "unknown field `sollo`"),
            ("{\n\"solo\": true,\n}", "line 3"),
            ("{\"solo\": true, \"solo\": false}", "duplicate field `solo`"),
            ("{\"ledger_ref\": \"--upload-pack=x\"}", "`ledger_ref`"),
            (r#"{"workspace": {"immutable": ["a"], "immutable": []}}"#, "`$.workspace.immutable`: duplicate key"),
            (r#"{"protected_refs": ["main"]}"#, "such as refs/heads/main"),
            ("[]", "expected a JSON object"),
            ("", "EOF"),
        ] {
            let message = with(PolicyFile::Settings, content).faults[0].to_string();
            assert!(message.contains(".safrs/saf.json") && message.contains(expected), "{message}");
        }
    }

    #[test]
    fn a_pattern_that_can_match_nothing_is_a_fault() {
        for (pattern, advice) in [
            ("", "take it out"),
            ("deploy/** ", "the space"),
            (r"deploy\**", "write `/`"),
            ("./deploy/**", "start it without"),
            ("/", "write `**`"),
        ] {
            let content = serde_json::json!({"patterns": ["a", pattern]}).to_string();
            let message = with(PolicyFile::SensitivePaths, &content).faults[0].to_string();
            assert!(message.contains("`patterns[1]`") && message.contains(advice), "{message}");
        }
    }

    #[test]
    fn an_exemption_is_read_as_in_safrs_alone() {
        let policy = with(PolicyFile::Settings, r#"{"shared_paths": ["gen"], "secret_allowlist": ["*.{a,b}"]}"#);
        assert!(policy.faults.is_empty() && !policy.settings.is_shared(&RepoPath::new("gen/a")));
        assert!(!policy.settings.may_hold_secrets(&RepoPath::new("x.a")));
        for pattern in ["gen/", "/gen/**"] {
            let content = serde_json::json!({"shared_paths": [pattern]}).to_string();
            assert!(with(PolicyFile::Settings, &content).faults[0].to_string().contains("would match nothing"));
        }
    }

    #[test]
    fn the_other_rules_of_a_file_with_a_misspelt_key_hold() {
        let policy = with(PolicyFile::SensitivePaths, r#"{"patterns": ["a"], "minimum_risk": "R3", "Version": 1}"#);
        assert_eq!((policy.faults.len(), policy.sensitive.classify(&RepoPath::new("a")).risk()), (1, Risk::R3));
    }

    #[test]
    fn another_encoding_is_named_as_the_fault() {
        for content in [&b"\xff\xfe{\0}\0"[..], b"{\"shared_paths\": [\"caf\xe9\"]}"] {
            let message = PolicyFile::Settings.check(content).unwrap_err().to_string();
            assert!(message.contains("is not UTF-8"), "{message}");
        }
    }

    #[test]
    fn a_byte_order_mark_and_crlf_read_like_a_clean_file() {
        let policy = with(PolicyFile::Settings, "\u{feff}{\r\n\"solo\": true\r\n}\r\n");
        assert!(policy.faults.is_empty() && policy.settings.solo);
    }

    #[test]
    fn the_stricter_policy_allows_only_what_both_allow() {
        let lax = with(
            PolicyFile::Settings,
            r#"{"solo": true, "protected_refs": [], "shared_paths": ["**"], "secret_allowlist": ["**"]}"#,
        );
        let strict = with(PolicyFile::Settings, r#"{"require_task": true}"#);
        for both in [lax.stricter(&strict), strict.stricter(&lax)] {
            let path = RepoPath::new("src/a.rs");
            assert!(!both.settings.solo && both.settings.require_task && both.protects("refs/heads/main"));
            assert!(!both.settings.is_shared(&path) && !both.settings.may_hold_secrets(&path));
            assert!(both.settings.is_shared(&RepoPath::new("Cargo.lock")));
        }
    }
}
