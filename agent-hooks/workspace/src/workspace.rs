//! A root, with its settings and its state.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, UNIX_EPOCH};

use saf_engine::{Context, WorktreeStatus, work_tree_policy};
use saf_guard::action::Action;
use saf_guard::controls::{Controls, Mode};
use saf_guard::gatekeeper::Gatekeeper;
use saf_guard::tool_effects::WORKSPACE_TOOLS;
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::document::Version1;
use saf_rules::policy::Policy;
use saf_rules::secrets::redact;
use saf_store::Local;
use serde_json::{Value, json};

use crate::commands::Capability;
use crate::enclosing::Enclosing;
use crate::error::io_error;
use crate::fail_point::step;
use crate::journal::{Journal, Store};
use crate::state::Entry;
use crate::tree::Tree;
use crate::{Error, PathRules, Result, Settings, Stage};

const LARGEST_READ: u64 = 8 << 20;
const RULES: [&str; 4] = [
    "DENY: under `immutable`",
    "HIGH: under `protected_paths`, `sensitive_areas` or `.safrs/`, a sensitive path, a high-risk extension, a delete, a move",
    "MEDIUM: `medium_diff_bytes` or more, before or after",
    "LOW: the rest",
];

#[derive(Clone)]
pub struct Options {
    /// By default the repository's.
    pub settings: Option<Settings>,
    pub state_directory: Option<PathBuf>,
    /// Milliseconds since the Unix epoch.
    pub clock: Rc<dyn Fn() -> u64>,
    /// How long a mutation waits for the lease.
    pub wait: Duration,
}

impl Default for Options {
    fn default() -> Self {
        let clock = || UNIX_EPOCH.elapsed().map_or(0, |since| u64::try_from(since.as_millis()).unwrap_or(0));
        Self { settings: None, state_directory: None, clock: Rc::new(clock), wait: Duration::from_secs(10) }
    }
}

pub struct Workspace {
    pub(crate) tree: Tree,
    pub(crate) cx: Option<Context>,
    local: Local,
    /// The root from the top of the work tree: empty, or ending in `/`. The policy's paths start at the top.
    pub(crate) prefix: String,
    pub(crate) policy: Rc<Policy>,
    pub(crate) settings: Settings,
    pub(crate) enclosing: Vec<Enclosing>,
    pub(crate) options: Options,
    pub(crate) rules: PathRules,
    pub(crate) store: Store,
}

impl Workspace {
    pub fn open(root: &Path, options: Options) -> Result<Self> {
        let tree = Tree::open(root)?;
        let root = tree.root();
        let invalid = |why| Err(Error::at(Code::RootInvalid, &root.to_string_lossy(), why));
        let is_in_git = root.ancestors().any(|above| above.join(".git").exists());
        let cx = is_in_git.then(|| Context::open(root)).transpose()?;
        let (local, policy, prefix) = match &cx {
            Some(cx)
                if cx.repo().work_dir().is_none()
                    || root.iter().any(|part| part == ".git") && root.starts_with(cx.repo().git_dir()) =>
            {
                return invalid("it is inside a Git directory");
            }
            Some(cx) => (
                cx.local().clone(),
                WorktreeStatus::of(cx)?.policy().clone(),
                String::from_utf8_lossy(&cx.repo().work_tree().prefix()).into_owned(),
            ),
            None => {
                let local =
                    options.state_directory.clone().map_or_else(|| Local::outside_git(root), Local::in_directory);
                (local, Rc::new(work_tree_policy(root)?), String::new())
            }
        };
        let store = match (&options.state_directory, &cx) {
            (Some(given), _) => Store::at(given.clone()),
            (None, Some(_)) => Store::of(&local),
            (None, None) => Store::at(Store::of(&local).directory),
        };
        if store.directory.is_symlink() || local.own_directory().is_symlink() {
            return invalid("its state directory is a link");
        }
        let enclosing = if is_in_git { Vec::new() } else { Enclosing::all(root)? };
        let settings =
            options.settings.clone().map_or_else(|| Settings::of(&policy), |given| given.check().map(|()| given))?;
        let state_directory = options.state_directory.clone().map(|given| dunce::canonicalize(&given).unwrap_or(given));
        let rules = PathRules { case_sensitive: settings.case_sensitive, secret_patterns: None, state_directory };
        Ok(Self { tree, cx, local, prefix, policy, settings, enclosing, options, rules, store })
    }

    /// The top of the Git work tree, or else the current directory.
    pub fn default_root() -> PathBuf {
        let top = Context::discover().ok().and_then(|cx| cx.repo().work_dir().map(Path::to_owned));
        top.unwrap_or_else(|| PathBuf::from("."))
    }

    /// Whether the work tree's policy files, which count for nothing, differ from the committed ones.
    pub fn has_uncommitted_policy(&self) -> Result<bool> {
        Ok(self.cx.as_ref().map_or(Ok(false), |cx| WorktreeStatus::of(cx)?.has_uncommitted_policy())?)
    }

    /// `{root, mode, lease, pending, unresolved}`.
    pub fn status(&self) -> Result<Value> {
        let pending = self.journals()?.into_iter().filter(|journal| self.stage_of(journal) == Stage::Proposed);
        Ok(json!({
            "root": self.tree.root().to_string_lossy(),
            "mode": self.mode()?,
            "lease": self.lease()?,
            "pending": Vec::from_iter(pending.map(|journal| journal.id)),
            "unresolved": Vec::from_iter(self.interrupted()?.map(|journal| journal.id)),
            "uncommitted_policy": self.has_uncommitted_policy()?,
        }))
    }

    /// `{settings, rules, tools}`.
    pub fn policy(&self) -> Value {
        let tools = Value::from_iter(WORKSPACE_TOOLS.map(|(name, effects)| (name, json!(effects))));
        saf_rules::secrets::redact_value(&json!({"settings": self.settings, "rules": RULES, "tools": tools}))
    }

    /// `{path, content, sha256, redacted}`. The hash is that of the real bytes.
    pub fn read(&self, target: &str) -> Result<Value> {
        let path = self.resolve(target, false)?;
        let verdict =
            self.with_gatekeeper(|guard| Ok(guard.weigh(&Action::Read(vec![self.tree.root().join(&path)]))?))?;
        Error::unless_empty(Vec::from_iter(crate::authorize::denial(&verdict).map(|problem| problem.at(&path))))?;
        let mut content = Vec::new();
        match self.tree.reader(&path).and_then(|file| file.take(LARGEST_READ + 1).read_to_end(&mut content)) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                Err(Error::at(Code::NotFound, &path, "there is no such file"))
            }
            Ok(size) if size as u64 > LARGEST_READ => {
                Err(Error::at(Code::InputInvalid, &path, "it is larger than the limit of 8 MiB"))
            }
            read => read.map_err(io_error(&path)),
        }?;
        let shown = redact(&String::from_utf8_lossy(&content));
        Ok(
            json!({"path": path, "redacted": shown.as_bytes() != content, "content": shown, "sha256": crate::sha256(&content)}),
        )
    }

    pub(crate) fn resolve(&self, target: &str, may_be_directory: bool) -> Result<String> {
        let path = self.rules.check(self.tree.root(), target)?;
        self.tree.check_boundary(&path, may_be_directory).map(|()| path)
    }

    fn mode(&self) -> Result<Mode> {
        Ok(self.cx.as_ref().map(Controls::of).transpose()?.unwrap_or_default().mode)
    }

    pub(crate) fn require_mode(&self, needed: Mode) -> Result<()> {
        Ok(self.mode()?.require(needed)?)
    }

    pub(crate) fn with_gatekeeper<T>(&self, act: impl FnOnce(&Gatekeeper) -> Result<T>) -> Result<T> {
        let standing = self.cx.as_ref().map(WorktreeStatus::of).transpose()?;
        act(&Gatekeeper::new(self.tree.root(), self.cx.as_ref().zip(standing.as_ref()))?)
    }

    pub(crate) fn new_journal(&self, entries: Vec<Entry>) -> Journal {
        let now = (self.options.clock)();
        Journal {
            version: Version1,
            id: format!("TX-{}-{:.12}", saf_store::now().compact_date(), saf_store::random_hex().to_uppercase()),
            root: self.prefix.clone(),
            stage: Stage::Proposed,
            created_at_ms: now,
            updated_at_ms: now,
            expires_at_ms: now.saturating_add(self.settings.operation_ttl_ms).min(saf_canon::MAX_SAFE_INTEGER),
            was_confirmed: false,
            capability: Capability::Full,
            entries,
            checkpoint: None,
            validate: Vec::new(),
            validation: Vec::new(),
            command: None,
            ignored: None,
            displaced: Vec::new(),
            not_restored: Vec::new(),
            watched: None,
            ceiling: None,
            is_restore: false,
        }
    }

    /// The transaction `id`, if it is one of this root's.
    pub(crate) fn journal(&self, id: &str) -> Result<Option<Journal>> {
        Ok(self.store.load(id)?.filter(|journal| journal.root == self.prefix))
    }

    pub(crate) fn journals(&self) -> Result<Vec<Journal>> {
        Ok(self.store.load_all()?.into_iter().filter(|journal| journal.root == self.prefix).collect())
    }

    pub(crate) fn find(&self, id: &str) -> Result<Journal> {
        self.journal(id)?.ok_or_else(|| unknown(id))
    }

    pub(crate) fn find_under_any_root(&self, id: &str) -> Result<Journal> {
        self.store.load(id)?.ok_or_else(|| unknown(id))
    }

    /// Journals the next stage. If that fails, the transaction is at the stage that it had.
    pub(crate) fn advance(&self, journal: &mut Journal, stage: Stage) -> Result<()> {
        let before = (journal.stage, journal.was_confirmed);
        (journal.stage, journal.updated_at_ms) = (stage, (self.options.clock)());
        journal.was_confirmed |= stage == Stage::Confirmed;
        // A validator's words may hold a secret, and a finished transaction does not run them again.
        let spent =
            matches!(stage, Stage::Confirmed | Stage::RolledBack).then(|| std::mem::take(&mut journal.validate));
        self.store.save(journal).inspect_err(|_| {
            (journal.stage, journal.was_confirmed) = before;
            journal.validate.extend(spent.into_iter().flatten());
        })
    }

    /// Logs what is done to a transaction, or with `refusal` why it is not. Never any content.
    pub(crate) fn audit(&self, action: &str, journal: &Journal, refusal: Option<&Error>) -> Result<()> {
        const MAX_LOGGED: usize = 20;
        let problems = refusal.iter().flat_map(|error| &error.problems).take(MAX_LOGGED);
        let details = json!({
            "action": action,
            "id": journal.id,
            "task_id": self.cx.as_ref().and_then(Context::bound_task_id),
            "command": journal.command,
            "paths": Vec::from_iter(journal.changed().take(MAX_LOGGED).map(|entry| &entry.path)),
            "changes": journal.changed().count(),
            "problems": Vec::from_iter(problems.map(|problem| json!({"code": problem.code, "path": problem.path}))),
        });
        let logged = step().map_err(io_error("the audit log")).and_then(|()| match &self.cx {
            Some(cx) => Ok(cx.audit("workspace", details)?),
            None => Ok(self.local.audit_log().append("workspace", &details)?),
        });
        logged.map_err(|cause| {
            Error::new(Code::AuditFailed, format!("the audit log cannot be written: {}", cause.message()))
        })
    }

    /// The transaction after `outcome`, or the refusal with it. A refusal stands even if it cannot be logged.
    pub(crate) fn conclude(&self, action: &str, journal: &Journal, outcome: Result<()>) -> Result<crate::Transaction> {
        outcome.map(|()| self.view(journal)).map_err(|error| {
            let _ = self.audit(action, journal, Some(&error));
            error.with(self.view(journal))
        })
    }
}

fn unknown(id: &str) -> Error {
    Problem::new(Code::NotFound, format!("there is no transaction `{id}`")).fix("saf workspace transactions").into()
}
