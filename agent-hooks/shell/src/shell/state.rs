//! The pretend shell: what it remembers, its limits, and what it has found.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use saf_rules::code::Code;

use crate::effect::{Analysis, Effect, HookInstaller, HookedCommand, World};
use crate::parse::Language;
use crate::parse::syntax::Script;
use crate::text::{GAPS, is_known, unknown};

/// The work that one analysis may do, in about the time that one byte of text takes.
const FUEL: usize = 8 << 20;
/// How many directory entries one search or pattern looks at, on a first look.
pub const MAX_ENTRIES: usize = 2048;
/// What a look at every file may spend: enough for some 400,000.
const THOROUGH_FUEL: usize = 16 * FUEL;
const MAX_DEPTH: usize = 48;
const MAX_HAZARDS: usize = 64;

/// What a subshell inherits, and cannot change for its parent.
#[derive(Clone)]
pub struct Scope {
    pub language: Language,
    pub cwd: PathBuf,
    /// When false, `cwd` is only the last directory that was known.
    pub knows_cwd: bool,
    /// Where `cd -` and `popd` go, each with whether that is known.
    pub previous_directory: Option<(PathBuf, bool)>,
    pub pushed_directories: Vec<(PathBuf, bool)>,
    /// Where the shell still is if a `cd` has failed or has not run, and whether steps that would run all the
    /// same have been reached.
    pub without_cd: Option<(PathBuf, bool)>,
    /// Whether `set -e` is in force.
    pub exits_on_error: bool,
    /// On another host or in a container, where paths are not ours.
    pub is_remote: bool,
    /// The positional parameters are under `@`.
    pub variables: BTreeMap<Rc<str>, Rc<[String]>>,
}

pub struct Shell<'a> {
    pub world: &'a dyn World,
    pub scope: Scope,
    pub(super) functions: HashMap<String, Rc<Script>>,
    pub aliases: HashMap<String, String>,
    pub git_aliases: HashMap<String, String>,
    /// What the command last checked out.
    pub switched_to: Option<String>,
    /// The scripts that are to run when the present one ends.
    pub traps: Vec<String>,
    /// Those that the command has run so far.
    pub hook_installers: Vec<HookInstaller>,
    /// The content of files that the command itself writes.
    pub(super) contents: HashMap<PathBuf, String>,
    pub(super) new_directories: HashSet<PathBuf>,
    /// Where each entry that the command moves came from.
    pub(super) origins: HashMap<PathBuf, PathBuf>,
    /// Words that came from a pattern or a search.
    pub matched: HashSet<String>,
    /// The pattern that each first match came from. In another directory it matches other files.
    pub(super) patterns: HashMap<String, String>,
    /// Whether something may act on the current command's output, so that it is worth working out.
    pub wants_output: bool,
    /// Whether the next step runs even if the current one fails.
    pub ignores_failure: bool,
    pub(super) analysis: Analysis,
    /// How many directory entries one search or pattern may look at.
    pub most_entries: usize,
    /// Whether a search or a pattern has stopped there, with files to come that could matter.
    pub has_stopped_early: bool,
    /// Whether a file that was not found has been acted on since.
    pub(super) needs_every_file: bool,
    hazards: Vec<Effect>,
    fuel: usize,
    depth: usize,
}

impl<'a> Shell<'a> {
    pub(super) fn new(cwd: &Path, world: &'a dyn World) -> Self {
        Self {
            world,
            scope: Scope {
                language: Language::Posix,
                cwd: cwd.into(),
                knows_cwd: true,
                previous_directory: None,
                pushed_directories: Vec::new(),
                without_cd: None,
                exits_on_error: false,
                is_remote: false,
                variables: BTreeMap::new(),
            },
            functions: HashMap::new(),
            aliases: HashMap::new(),
            git_aliases: HashMap::new(),
            switched_to: None,
            traps: Vec::new(),
            hook_installers: Vec::new(),
            contents: HashMap::new(),
            new_directories: HashSet::new(),
            origins: HashMap::new(),
            matched: HashSet::new(),
            patterns: HashMap::new(),
            wants_output: false,
            ignores_failure: false,
            analysis: Analysis { effects: Vec::new(), read_only: true, preview: true, hooked: Vec::new() },
            most_entries: MAX_ENTRIES,
            has_stopped_early: false,
            needs_every_file: false,
            hazards: Vec::new(),
            fuel: FUEL,
            depth: 0,
        }
    }

    /// A shell whose searches and patterns go to their end, or leave the command opaque.
    pub(super) fn thorough(self) -> Self {
        Self { most_entries: usize::MAX, fuel: THOROUGH_FUEL, ..self }
    }

    pub(super) fn finish(mut self) -> Analysis {
        self.analysis.effects.dedup();
        self.hazards.append(&mut self.analysis.effects);
        Analysis { effects: self.hazards, ..self.analysis }
    }

    /// Takes `amount` from the work that is left. Returns false when the analysis must wind down.
    pub fn spend(&mut self, amount: usize) -> bool {
        if self.fuel > 0 && self.fuel <= amount {
            self.opaque("the command is too large or too repetitive to follow");
        }
        self.fuel = self.fuel.saturating_sub(amount);
        self.fuel > 0
    }

    /// Guards everything that can recurse.
    pub fn nested(&mut self, run: impl FnOnce(&mut Self) -> String) -> String {
        if self.depth >= MAX_DEPTH {
            self.opaque("the command nests too deeply to follow");
            return unknown();
        }
        if !self.spend(128) {
            return unknown();
        }
        self.depth += 1;
        let output = run(self);
        self.depth -= 1;
        output
    }

    pub fn subshell<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.snapshot();
        let result = run(self);
        self.scope = outer;
        result
    }

    pub(super) fn snapshot(&mut self) -> Scope {
        self.spend(self.scope.variables.len() * 4 + self.scope.pushed_directories.len() * 64);
        self.scope.clone()
    }

    pub fn set(&mut self, name: &str, values: Vec<String>) {
        self.scope.variables.insert(self.variable_key(name).into(), values.into());
    }

    /// Returns the words of a variable, or `None` if neither the command nor the environment sets it.
    pub fn variable(&self, name: &str) -> Option<Vec<String>> {
        let name = self.variable_key(name);
        if let Ok(position) = name.parse::<std::num::NonZeroUsize>() {
            return Some(vec![self.scope.variables.get("@")?.get(position.get() - 1)?.clone()]);
        }
        if let Some(values) = self.scope.variables.get(if name == "*" { "@" } else { &*name }) {
            return Some(values.to_vec());
        }
        let value = match &*name {
            "$" | "!" | "?" | "RANDOM" | "BASHPID" | "PPID" | "PID" => Some("0".to_owned()),
            "NULL" if self.scope.language == Language::PowerShell => Some("/dev/null".to_owned()),
            _ if self.scope.is_remote => None,
            "PWD" => self.scope.knows_cwd.then(|| self.scope.cwd.to_string_lossy().into()),
            "SHELL" => self.world.variable("SHELL").or(Some("sh".to_owned())),
            "HOME" | "USERPROFILE" => self.world.home().map(|home| home.to_string_lossy().into()),
            "TMPDIR" | "TEMP" | "TMP" if self.scope.language != Language::Posix => Some(self.temporary_directory()),
            _ => self.world.variable(&name),
        };
        value.map(|value| vec![value])
    }

    fn variable_key(&self, name: &str) -> String {
        if self.scope.language == Language::Posix { name.to_owned() } else { name.to_ascii_uppercase() }
    }

    pub fn temporary_directory(&self) -> String {
        ["TMPDIR", "TEMP"].iter().find_map(|name| self.world.variable(name)).unwrap_or_else(|| "/tmp".to_owned())
    }

    /// The full name of the branch that would be checked out by now, if that is known.
    pub fn branch(&self) -> Option<String> {
        match &self.switched_to {
            Some(name) => (is_known(name) && name != "-").then(|| format!("refs/heads/{name}")),
            None => self.world.current_branch(),
        }
    }

    pub fn has_only_read(&self) -> bool {
        self.analysis.read_only
    }

    pub fn may_change_things(&mut self) {
        self.analysis.read_only = false;
        self.analysis.preview = false;
    }

    pub fn only_previews(&mut self) {
        self.analysis.read_only = false;
    }

    pub fn hazard(&mut self, code: Code, what: impl AsRef<str>) {
        self.may_change_things();
        let hazard = Effect::Hazard { code, what: what.as_ref().replace(GAPS, "…") };
        let is_new_code =
            || !self.hazards.iter().any(|it| matches!(it, Effect::Hazard { code: seen, .. } if *seen == code));
        if !self.hazards.contains(&hazard) && (self.hazards.len() < MAX_HAZARDS || is_new_code()) {
            self.hazards.push(hazard);
        }
    }

    pub fn opaque(&mut self, what: impl AsRef<str>) {
        self.hazard(Code::OpaqueCommand, what);
    }

    /// Records a Git command that runs hooks.
    pub fn runs_hooks(&mut self, is_push: bool) {
        let command = HookedCommand { directory: self.scope.cwd.clone(), is_push, after: self.hook_installers.clone() };
        if !self.scope.is_remote && !self.analysis.hooked.contains(&command) {
            self.analysis.hooked.push(command);
        }
    }

    /// Records a request to the host of a URL, or of `user@host:path`.
    pub fn contacts(&mut self, address: &str) {
        let host = crate::url::host_of(address).map(|host| host.replace(GAPS, "?"));
        self.analysis.effects.extend(host.map(Effect::Network));
    }
}
