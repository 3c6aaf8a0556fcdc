//! The guard, for a tool that carries out actions itself. It also serves a directory that is in no repository.

use std::path::{Path, PathBuf};

use saf_engine::{CommandResult, Context, WorktreeStatus};
use saf_rules::budget::{NETWORK_REQUESTS, TOOL_CALLS};
use saf_rules::code::Code;
use saf_rules::secrets::is_credential_path;

use crate::action::{Action, Dialect};
use crate::controls::Method;
use crate::judge::Guard;
use crate::objection::{Objection, weigh};
use crate::place::is_harmless_device;
use crate::surroundings::real;
use crate::verdict::{Decision, Verdict};
use saf_shell::{Analysis, Effect, Reach, World};

/// Words that stand for everything, or for the home directory, as their author meant them.
const SWEEPING: [&str; 5] = ["~", "~/", "~/*", "/*", "$HOME"];

pub struct Gatekeeper<'a> {
    root: &'a Path,
    git: Option<(&'a Context, Guard<'a>)>,
}

/// What a command would do, as far as its words tell.
pub struct CommandTraits {
    pub read_only: bool,
    pub reaches_network: bool,
    pub publishes: bool,
    /// It is `git reset --hard`, or deletes all of `/` or `~`.
    pub is_ruinous: bool,
}

/// The action of running `argv` without a shell.
pub fn command_action(argv: &[String]) -> Action {
    let quoted = |word: &String| match SWEEPING.contains(&word.as_str()) {
        true => word.clone(),
        false => saf_shell::quote(word),
    };
    Action::Command { text: Vec::from_iter(argv.iter().map(quoted)).join(" "), dialect: Dialect::Posix }
}

impl<'a> Gatekeeper<'a> {
    pub fn new(root: &'a Path, git: Option<(&'a Context, &'a WorktreeStatus<'a>)>) -> CommandResult<Self> {
        let git = git.map(|(cx, standing)| Guard::new(cx, standing, root).map(|guard| (cx, guard))).transpose()?;
        Ok(Self { root, git })
    }

    pub fn examine(&self, action: &Action) -> CommandTraits {
        let Analysis { effects, read_only, .. } = self.analyze(action);
        let home = std::env::home_dir().map(|home| real(&home));
        let is_ruinous = |effect: &Effect| match effect {
            Effect::Hazard { what, .. } => what.starts_with("`git reset --hard`"),
            Effect::Delete(path, Reach::Recursive) => real(path).parent().is_none() || Some(real(path)) == home,
            _ => false,
        };
        CommandTraits {
            read_only,
            reaches_network: effects.iter().any(|effect| matches!(effect, Effect::Network(_))),
            publishes: effects.iter().any(|effect| matches!(effect, Effect::Hazard { code: Code::Publication, .. })),
            is_ruinous: effects.iter().any(is_ruinous),
        }
    }

    /// What is wrong with an action in itself, whatever the mode and the budget.
    pub fn weigh(&self, action: &Action) -> CommandResult<Verdict> {
        let objections = match &self.git {
            Some((_, guard)) => guard.assess(action, None)?.objections,
            None => self.analyze(action).effects.iter().filter_map(|effect| self.object_outside_git(effect)).collect(),
        };
        Ok(weigh(&objections, false))
    }

    /// The whole verdict. If that lets the action go ahead, it is counted against the budget and the plan.
    /// With `is_approved`, a person has answered whatever the guard would ask.
    pub fn admit(&self, action: &Action, is_approved: bool) -> CommandResult<Verdict> {
        let Some((cx, guard)) = &self.git else { return self.weigh(action) };
        let (assessment, state) = (guard.assess(action, None)?, cx.local().lock_guard()?);
        let amounts = [(TOOL_CALLS, 1), (NETWORK_REQUESTS, assessment.network_requests)];
        let ruling = guard.rule(
            action,
            assessment,
            &state.controls()?,
            saf_engine::budget::stop_reason(guard.standing, &state)?,
        )?;
        if ruling.verdict.decision > if is_approved { Decision::Ask } else { Decision::Allow } {
            return Ok(ruling.verdict);
        }
        if let Some(why) = saf_engine::budget::spend_on_action(guard.standing, &state, &amounts, false)? {
            return Ok(weigh(&[Objection::new(Code::BudgetBreaker, format!("this task is stopped: {why}"))], false));
        }
        if ruling.method == Some(Method::PlanStep) || ruling.verdict.decision == Decision::Ask {
            crate::hook::advance(&state, ruling.plan_steps)?;
        }
        Ok(ruling.verdict)
    }

    fn analyze(&self, action: &Action) -> Analysis {
        match (&self.git, action) {
            (Some((_, guard)), _) => guard.analyze(action),
            (None, Action::Command { text, dialect }) => {
                let world = PlainDirectory { root: self.root, home: std::env::home_dir() };
                saf_shell::analyze(text, *dialect, self.root, &world)
            }
            (None, _) => Analysis::default(),
        }
    }

    fn object_outside_git(&self, effect: &Effect) -> Option<Objection> {
        let (path, is_change) = match effect {
            Effect::Hazard { code, what } => return Some(Objection::new(*code, what)),
            Effect::Network(_) => return None,
            Effect::Read(path) | Effect::Mention(path) => (path, false),
            Effect::Write(path) | Effect::Delete(path, _) => (path, !is_harmless_device(path)),
        };
        let resolved = real(path);
        let below = resolved.strip_prefix(self.root);
        if is_credential_path(&below.as_ref().map_or(resolved.as_path(), |below| below).to_string_lossy()) {
            return Some(Objection::new(Code::CredentialAccess, format!("`{}` holds credentials", path.display())));
        }
        let outside = || Objection::new(Code::OutsideRepository, format!("`{}` is outside the root", path.display()));
        (is_change && below.is_err()).then(outside)
    }
}

struct PlainDirectory<'a> {
    root: &'a Path,
    home: Option<PathBuf>,
}

impl World for PlainDirectory<'_> {
    fn home(&self) -> Option<&Path> {
        self.home.as_deref()
    }

    fn root(&self) -> &Path {
        self.root
    }

    fn git_alias(&self, _name: &str) -> Option<String> {
        None
    }

    fn is_revision(&self, _word: &str) -> bool {
        false
    }

    fn current_branch(&self) -> Option<String> {
        None
    }

    fn protects(&self, _ref_name: &str) -> bool {
        true
    }

    fn ledger_ref(&self) -> &str {
        saf_rules::policy::DEFAULT_LEDGER_REF
    }
}
