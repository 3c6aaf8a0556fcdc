//! Claims tasks and moves them through their life.

mod authority_apply;
mod claim;
mod grants;
mod lifecycle;
mod scopes;
mod survey;

use std::fs::File;
use std::rc::Rc;

use saf_report::Problem;
use saf_rules::check::check_worktree;
use saf_rules::code::Code;
use saf_rules::ids::{TaskId, Text};
use saf_rules::lease::{Holder, State};
use saf_rules::policy::Policy;
use saf_rules::risk::Risk;
use saf_rules::scope::Scope;
use saf_rules::task::Task;
use saf_rules::time::{Timestamp, Ttl};
use saf_rules::violation::ViolationKind;
use saf_store::WorktreeState;
use saf_store::ledger::{Ledger, LedgerRemote};
use serde::Serialize;
use serde_json::{Value, json};

pub use self::authority_apply::authority_apply;
pub use self::claim::{Amendment, NewTask};
pub(crate) use self::grants::Grants;
pub use self::survey::{Snapshot, snapshot};
use crate::advice;
use crate::facts::Gatherer;
use crate::{CommandError, CommandResult, Context};

const DEFAULT_TTL_SECONDS: i64 = 8 * 3600;

/// What task commands print of a task.
#[derive(Debug, Serialize)]
pub struct TaskView {
    pub task_id: TaskId,
    pub actor: Text,
    pub state: State,
    pub scopes: Vec<Scope>,
    pub risk: Risk,
    pub fencing_token: u64,
    pub expires_at: Timestamp,
}

impl From<&Task> for TaskView {
    fn from(task: &Task) -> Self {
        let lease = task.lease().clone();
        Self {
            task_id: lease.task_id,
            actor: lease.actor,
            state: lease.next_state,
            scopes: lease.scope_prefixes,
            risk: task.contract.effective_risk,
            fencing_token: lease.fencing_token,
            expires_at: lease.expires_at,
        }
    }
}

/// When a lease is to end.
#[derive(Clone, Debug)]
pub enum Expiry {
    /// After 8 hours, or as long as it was last given if that is more; never beyond the policy's limit.
    Default,
    After(Ttl),
    At(Timestamp),
}

impl Expiry {
    fn resolve(&self, now: &Timestamp, last_term: Option<i64>, policy: &Policy) -> CommandResult<Timestamp> {
        let hours = policy.automation.max_expiry_hours.get();
        let expires_at = match self {
            Self::Default => {
                now.plus(last_term.unwrap_or(0).max(DEFAULT_TTL_SECONDS).min(policy.automation.longest_lease_seconds()))
            }
            Self::After(ttl) => now.plus(ttl.seconds()),
            Self::At(time) => time.clone(),
        };
        if expires_at.is_beyond(now, hours) {
            let message = format!(
                "a lease may last {hours} hours at most (`max_expiry_hours`), and this one would last until {expires_at}"
            );
            return Err(Problem::new(Code::ContractInvalid, message).into());
        }
        Ok(expires_at)
    }
}

/// The task commands of one worktree, which run one at a time.
pub struct TaskManager<'c> {
    cx: &'c Context,
    policy: Rc<Policy>,
    ledger_remote: LedgerRemote<'c>,
    _lock: File,
}

impl<'c> TaskManager<'c> {
    pub fn open(cx: &'c Context) -> CommandResult<Self> {
        cx.work_dir()?;
        let policy = crate::protected::current_policy(cx)?;
        Ok(Self { cx, ledger_remote: cx.ledger_remote(&policy), policy, _lock: cx.local().lock_worktree()? })
    }

    fn grants(&self) -> Grants<'_> {
        Grants { cx: self.cx, policy: &self.policy, run_url: None }
    }

    /// Has `edit` change a fresh ledger, and logs a refusal. Also returns the worktree's state as `edit` saw it.
    fn update<T>(
        &self,
        action: &str,
        mut edit: impl FnMut(&mut Ledger<'c>, &WorktreeState) -> CommandResult<T>,
    ) -> CommandResult<(T, WorktreeState)> {
        let updated = self.ledger_remote.update(|ledger| {
            let worktree = crate::binding::worktree_state(self.cx, ledger)?;
            // Whatever is done to the task, and so at its close, its totals go along.
            if let Some(binding) = &worktree.binding {
                crate::budget::publish(self.cx, ledger, &binding.lease.task)?;
            }
            Ok((edit(ledger, &worktree)?, worktree))
        });
        updated.map(|(outcome, _)| outcome).inspect_err(|error| self.cx.audit_refusal(action, error))
    }

    /// The same for an edit that ends with this worktree holding the task that it returns.
    fn take(
        &self,
        action: &str,
        details: Value,
        edit: impl FnMut(&mut Ledger<'c>, &WorktreeState) -> CommandResult<Rc<Task>>,
    ) -> CommandResult<Rc<Task>> {
        // The worktree's id is stored before the ledger names it, so a claim that is killed can be found.
        let mut before = self.cx.local().worktree()?;
        let was_claiming = std::mem::replace(&mut before.claiming, true);
        self.cx.local().save_worktree(&before)?;
        match self.update(action, edit) {
            Ok((task, mut worktree)) => {
                crate::binding::bind(self.cx, &mut worktree, &task, false)?;
                self.log(action, &task, details).map(|()| task)
            }
            Err(error) => {
                before.claiming = was_claiming || error.kind == crate::Kind::CannotCheck;
                self.cx.local().save_worktree(&before)?;
                Err(error)
            }
        }
    }

    fn log(&self, action: &str, task: &Task, mut details: Value) -> CommandResult<()> {
        let lease = task.lease();
        details["task_id"] = json!(lease.task_id);
        details["holder"] = json!(lease.actor);
        details["state"] = json!(lease.next_state);
        details["scopes"] = json!(lease.scope_prefixes);
        details["fencing_token"] = json!(lease.fencing_token);
        Ok(self.cx.audit(action, details)?)
    }

    fn holder(&self, worktree: &WorktreeState, actor: Option<&str>) -> CommandResult<Holder> {
        let actor = actor.map(str::to_owned).or_else(|| self.cx.actor()).and_then(|actor| actor.parse().ok());
        let unknown = || {
            let message = "saf does not know who you are; set Git's `user.email` or `SAF_ACTOR`, or give --owner-id";
            CommandError::unable([Problem::new(Code::SetupIncomplete, message)])
        };
        Ok(Holder {
            actor: actor.ok_or_else(unknown)?,
            worktree_id: worktree.id.parse().map_err(CommandError::cannot_check)?,
        })
    }

    /// The live task that this worktree holds.
    fn held(&self, ledger: &Ledger<'c>, worktree: &WorktreeState) -> CommandResult<Rc<Task>> {
        let binding = worktree.binding.as_ref().ok_or_else(no_task_here)?;
        let task = ledger.task(&binding.lease.task)?;
        match (check_worktree(binding, &worktree.id, task.as_deref(), &saf_store::now()), task) {
            (Some(kind), _) => Err(self.refusal(ledger, kind)?),
            (None, Some(task)) if !binding.joined => Ok(task),
            (None, _) => {
                let message =
                    format!("this worktree has only joined {}; its holder changes the lease", binding.lease.task);
                Err(Problem::new(Code::TaskHeld, message).fix("saf task leave").into())
            }
        }
    }

    fn refusal(&self, ledger: &Ledger<'c>, kind: ViolationKind) -> CommandResult<CommandError> {
        let gatherer = Gatherer::in_worktree(self.cx, ledger.clone(), None)?;
        Ok(CommandError::refused(advice::problems(&gatherer, &[kind.into()])))
    }

    /// Fails if this worktree is bound to a live lease, other than one on `except`.
    fn require_free(&self, ledger: &Ledger, worktree: &WorktreeState, except: Option<&TaskId>) -> CommandResult<()> {
        let Some(binding) = worktree.binding.as_ref().filter(|binding| Some(&binding.lease.task) != except) else {
            return Ok(());
        };
        let task = ledger.task(&binding.lease.task)?;
        if check_worktree(binding, &worktree.id, task.as_deref(), &saf_store::now()).is_some() {
            return Ok(());
        }
        let message = format!("this worktree already has {}, and a worktree holds one task", binding.lease.task);
        Err(Problem::new(Code::WorktreeBound, message)
            .fix(if binding.joined { "saf task leave" } else { "saf task close" })
            .into())
    }
}

pub(crate) fn no_task_here() -> CommandError {
    Problem::new(Code::NoTask, "this worktree has no task").fix("saf task list").into()
}

/// The task with this id, or the refusal that says there is none.
pub(crate) fn find(ledger: &Ledger, id: &TaskId) -> CommandResult<Rc<Task>> {
    let unknown = || Problem::new(Code::NoTask, format!("{id} is not in the ledger")).fix("saf task list --all").into();
    ledger.task(id)?.ok_or_else(unknown)
}
