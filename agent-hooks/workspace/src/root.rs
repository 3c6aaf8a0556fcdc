//! The directory that a workspace changes, and the settings and rules that apply in it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, UNIX_EPOCH};

use saf_engine::{CommandResult, Context, Result, WorktreeStatus, work_tree_policy};
use saf_rules::code::Code;
use saf_rules::policy::WorkspaceSettings;
use saf_rules::quote::shell;
use saf_store::Local;

use crate::boundary::{PathRules, relative_to};
use crate::error::{collect_all, refusal};
use crate::risk::{AppliedPolicy, RiskRules};
use crate::settings;
use crate::store::Store;
use crate::tree::Tree;

#[derive(Clone)]
pub struct Options {
    /// Used instead of the settings in `.safrs/saf.json`.
    pub settings: Option<WorkspaceSettings>,
    pub state_directory: Option<PathBuf>,
    /// Milliseconds since the Unix epoch.
    pub clock: Rc<dyn Fn() -> u64>,
    /// How long a change waits for the lock.
    pub wait: Duration,
}

impl Default for Options {
    fn default() -> Self {
        let clock = || UNIX_EPOCH.elapsed().map_or(0, |since| u64::try_from(since.as_millis()).unwrap_or(0));
        Self { settings: None, state_directory: None, clock: Rc::new(clock), wait: Duration::from_secs(10) }
    }
}

pub(crate) struct Root {
    tree: Tree,
    cx: Option<Context>,
    local: Local,
    prefix: String,
    settings: WorkspaceSettings,
    risk: RiskRules,
    path_rules: PathRules,
    options: Options,
}

impl Root {
    pub fn open(path: &Path, options: Options) -> CommandResult<Self> {
        let tree = Tree::open(path)?;
        let path = tree.root();
        let invalid = |why| Err(refusal(Code::RootInvalid, &path.to_string_lossy(), why));
        let is_in_git = path.ancestors().any(|above| above.join(".git").exists());
        let cx = if is_in_git { Some(Context::open(path)?) } else { None };
        let (local, policy, prefix) = match &cx {
            Some(cx) if is_in_git_directory(cx, path) => return invalid("it is inside a Git directory"),
            Some(cx) => (
                cx.local().clone(),
                WorktreeStatus::of(cx)?.policy().clone(),
                String::from_utf8_lossy(&cx.repo().work_tree().prefix()).into_owned(),
            ),
            None => {
                let local =
                    options.state_directory.clone().map_or_else(|| Local::outside_git(path), Local::in_directory);
                (local, Rc::new(work_tree_policy(path)?), String::new())
            }
        };
        if store_for(&local, is_in_git, &options).directory().is_symlink() || local.own_directory().is_symlink() {
            return invalid("its state directory is a link");
        }
        let above = if is_in_git { Vec::new() } else { AppliedPolicy::all_above(path)? };
        let settings = match &options.settings {
            Some(given) => given.check().map(|()| given.clone()).map_err(settings::invalid)?,
            None => settings::of(&policy)?,
        };
        let risk = RiskRules::new(AppliedPolicy { prefix: prefix.clone(), settings: settings.clone(), policy }, above);
        let state_directory = options.state_directory.clone().map(|given| dunce::canonicalize(&given).unwrap_or(given));
        let path_rules = PathRules::new(settings.case_sensitive, state_directory);
        Ok(Self { tree, cx, local, prefix, settings, risk, path_rules, options })
    }

    /// The top of the Git work tree, or else the current directory.
    pub fn default_path() -> PathBuf {
        let top = Context::discover().ok().and_then(|cx| cx.repo().work_dir().map(Path::to_owned));
        top.unwrap_or_else(|| PathBuf::from("."))
    }

    pub fn path(&self) -> &Path {
        self.tree.root()
    }

    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// The repository, if the root is in one.
    pub fn git(&self) -> Option<&Context> {
        self.cx.as_ref()
    }

    pub fn local(&self) -> &Local {
        &self.local
    }

    /// The root's path from the top of the work tree: empty, or ending in `/`.
    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    pub fn settings(&self) -> &WorkspaceSettings {
        &self.settings
    }

    pub fn risk(&self) -> &RiskRules {
        &self.risk
    }

    pub fn path_rules(&self) -> &PathRules {
        &self.path_rules
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    pub fn store(&self) -> Store {
        store_for(&self.local, self.cx.is_some(), &self.options)
    }

    /// Returns `target` relative to the root, if both its name and what is there now are allowed.
    pub fn resolve(&self, target: &str, may_be_directory: bool) -> CommandResult<String> {
        let path = self.path_rules.check(self.path(), target)?;
        self.tree.check_boundary(&path, may_be_directory)?;
        Ok(path)
    }

    /// The paths that the caller means by `given`, in their comparable form.
    pub fn comparable_paths(&self, given: &[String]) -> CommandResult<HashSet<String>> {
        let meanings = collect_all(given.iter().map(|path| {
            let relative = relative_to(self.path(), path);
            if path.contains('\\') {
                // On Unix a command can make a name with a backslash in it, so the text counts as it is too.
                Ok(relative.into_iter().chain([path.trim_start_matches("./").to_owned()]).collect())
            } else {
                Ok(vec![relative?])
            }
        }))?;
        Ok(meanings.iter().flatten().map(|path| self.settings.comparable(path)).collect())
    }

    /// The paths under the root that Git ignores, without a trailing `/`.
    pub fn ignored_paths(&self) -> Result<Vec<String>> {
        let Some(cx) = &self.cx else { return Ok(Vec::new()) };
        let paths = cx.repo().work_tree().ignored_paths()?.into_iter().filter_map(|path| String::from_utf8(path).ok());
        Ok(paths.filter_map(|path| Some(path.strip_prefix(&self.prefix)?.trim_end_matches('/').to_owned())).collect())
    }

    /// A `saf workspace` command for this root, which a person can paste.
    pub fn command_line(&self, arguments: &str) -> String {
        if dunce::canonicalize(Self::default_path()).is_ok_and(|default| default == self.path()) {
            format!("saf workspace {arguments}")
        } else {
            format!("saf workspace --root {} {arguments}", shell(self.path().as_os_str().as_encoded_bytes()))
        }
    }
}

fn is_in_git_directory(cx: &Context, path: &Path) -> bool {
    cx.repo().work_dir().is_none() || (path.iter().any(|part| part == ".git") && path.starts_with(cx.repo().git_dir()))
}

fn store_for(local: &Local, is_in_git: bool, options: &Options) -> Store {
    match &options.state_directory {
        Some(given) => Store::at(given.clone()),
        None if is_in_git => Store::of_worktree(local),
        None => Store::outside_git(local),
    }
}
