//! One attempt at an item: lease, worktree, worker, judgement, verification, integration, release.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use saf_engine::check::usage_of;
use saf_engine::{CommandError, CommandResult, Context, WorktreeStatus, budget};
use saf_guard::controls::Mode;
use saf_repo::Id;
use saf_rules::budget::{NETWORK_REQUESTS, TOOL_CALLS};
use saf_rules::code::Code;
use saf_rules::review::{Record, RunContract, RunState};
use saf_rules::task::Task;
use saf_rules::time::Timestamp;
use saf_rules::trailer::Trailer;
use serde_json::{Value, json};

use crate::branch::{check_submodules, tree_of_worktree};
use crate::drive::reviewer_required;
use crate::item::{Failure, Item, State};
use crate::journal::write_json;
use crate::judging::check_commit;
use crate::lease::{check_fence, fresh_task};
use crate::provider::Role;
use crate::run::{Run, Setback, Step, heed_controls};

struct Attempt<'a> {
    run: &'a Run<'a>,
    cx: &'a Context,
    top: &'a Path,
    index: usize,
    /// As it was when the attempt began, with this attempt counted.
    item: Item,
    base: Id,
    base_tree: Id,
    task: Rc<Task>,
    started_at: Timestamp,
    /// What the worker has left in the worktree.
    tree: Option<Id>,
}

impl Run<'_> {
    /// Makes attempts at an item until it is verified, has failed or is blocked.
    pub fn work_on(&self, index: usize) -> CommandResult<()> {
        while self.journal().items[index].state == State::Ready {
            let caller = Context::open(&self.root)?;
            heed_controls(&caller, Mode::Execute)?;
            let outcome = self.attempt(index);
            let item = self.journal().items[index].clone();
            match outcome {
                Ok(()) => {}
                Err(Setback::Failed(failure)) => {
                    self.update_item(index, |item| item.fail(failure, self.settings.max_attempts))?
                }
                Err(Setback::Interrupted(error)) => return Err(error),
            }
            if item.may_hold_lease {
                self.release_leftover(&caller, index, &item.task_id)?;
            }
        }
        Ok(())
    }

    fn attempt(&self, index: usize) -> Step<()> {
        let item = self.journal().items[index].clone();
        let (worktree, base) = self.worktree()?;
        let (top, cx) = (worktree.path(), &Context::open(worktree.path())?);
        self.check_verifiers(top)?;
        self.check_calls_left(&item)?;
        let base_tree = cx.repo().objects().commit(base)?.tree;
        let task = self.claim(cx, index, &item, base)?;
        let outcome = self.begin_attempt(index).and_then(|item| {
            let mut attempt = Attempt {
                run: self,
                cx,
                top,
                index,
                item,
                base,
                base_tree,
                task,
                started_at: saf_store::now(),
                tree: None,
            };
            let outcome = self.renewing(top, || attempt.carry_out());
            attempt.conclude(&outcome)?;
            outcome
        });
        // If the worker has wrecked its worktree, the lease is ended once that is gone.
        let _ = self.release(cx, index, &item.task_id);
        outcome
    }

    fn check_calls_left(&self, item: &Item) -> Step<()> {
        self.spend(&[])?;
        let journal = self.journal();
        let own = [("attempts", item.attempts + 1), ("retries", item.attempts)]
            .map(|(name, next)| (name, next, journal.contract.limit(name)));
        let limits = own.into_iter().chain([(
            "max_worker_calls",
            journal.worker_calls + 1,
            Some(self.settings.max_worker_calls),
        )]);
        match limits.filter_map(|(name, next, limit)| Some((name, limit.filter(|limit| next > *limit)?))).next() {
            Some((name, limit)) => {
                Err(Failure::new(Code::BudgetExhausted, format!("another attempt would go over `{name}`, {limit}"))
                    .into())
            }
            None => Ok(()),
        }
    }

    /// Counts the attempt. Another item may have taken the last call since this one looked.
    fn begin_attempt(&self, index: usize) -> Step<Item> {
        let _turn = self.take_turn();
        let item = self.journal().items[index].clone();
        self.check_calls_left(&item)?;
        Ok(self.update(|journal| {
            journal.worker_calls += 1;
            let item = &mut journal.items[index];
            (item.attempts, item.state) = (item.attempts + 1, State::Running);
            item.clone()
        })?)
    }
}

impl Attempt<'_> {
    fn carry_out(&mut self) -> Step<()> {
        let (run, cx) = (self.run, self.cx);
        self.record(RunState::Executing, None)?;
        let feedback =
            self.item.failure.as_ref().map(|it| json!({"failure_class": it.failure_class, "output": it.output}));
        let request = json!({"item": self.item.work, "class": self.item.class, "attempt": self.item.attempts, "feedback": feedback});
        let answer = run.call(run.settings.worker(self.item.class), Role::Worker, request, self.top);
        let wrecked = |error: CommandError| Failure::caused_by(Code::EnvironmentFailure, error.problems);
        let tree = tree_of_worktree(cx).inspect(|tree| self.tree = Some(*tree));
        let (answer, tree) = (answer?, tree.map_err(wrecked)?);
        // A worker that has widened its own task has another token.
        check_fence(&self.task, WorktreeStatus::of(cx)?.task())?;
        self.count_guarded_actions()?;
        check_status(&answer)?;
        if tree == self.base_tree {
            return Err(Failure::new(Code::NoChange, "the worker changed nothing").into());
        }

        check_submodules(cx, self.base_tree, tree)?;
        let mut commit = run.commit(cx, &self.item, &self.lease(), tree, self.base)?;
        let check = check_commit(cx, self.base, commit)?;
        if check.risk > self.task.contract.effective_risk {
            if run.settings.reviewer.is_none() {
                let cause = reviewer_required(&check.risk_reasons.join("; "));
                return Err(Failure {
                    causes: vec![cause.clone()],
                    ..Failure::new(Code::BlockedRequirement, cause.message)
                }
                .into());
            }
            self.task = run.raise_risk(cx, check.risk)?;
            commit = run.commit(cx, &self.item, &self.lease(), tree, self.base)?;
        }

        run.update_item(self.index, |item| item.state = State::Verifying)?;
        self.record(RunState::Verifying, None)?;
        run.verify(self.top, commit)?.map_or(Ok(()), |output| Err(Failure::new(Code::TestFailure, output)))?;

        let _turn = run.take_turn();
        // Verification may have done anything to the worktree.
        let caller = &Context::open(&run.root)?;
        check_fence(&self.task, fresh_task(caller, self.task.id())?.as_deref())?;
        let commit = run.rebased(caller, &self.item, &self.lease(), commit)?;
        run.spend(&usage_of(caller, commit)?)?;
        run.update(|journal| {
            (journal.head_sha, journal.risk) = (commit.to_string(), journal.risk.max(check.risk));
            let item = &mut journal.items[self.index];
            (item.state, item.failure, item.changed_files) = (State::Verified, None, check.paths);
            item.commit = Some((commit.to_string(), check.diff_digest));
        })?;
        Ok(run.move_branch()?)
    }

    fn lease(&self) -> Trailer {
        Trailer { task: self.task.id().clone(), token: self.task.lease().fencing_token }
    }

    /// Adds what the agent guard has counted for the item's task to the run's counters.
    fn count_guarded_actions(&self) -> Step<()> {
        let view = budget::show(self.cx)?;
        let amounts = self.run.update_item(self.index, |item| {
            [TOOL_CALLS, NETWORK_REQUESTS].map(|name| {
                let total = view.used.get(name).copied().unwrap_or(0);
                (name, total.saturating_sub(item.metered.insert(name.to_owned(), total).unwrap_or(0)))
            })
        })?;
        self.run.charge(&amounts)?;
        view.stop_reason.map_or(Ok(()), |why| {
            Err(Failure::new(Code::BudgetExhausted, format!("{} is stopped: {why}", view.task_id)).into())
        })
    }

    /// Records how it ended, and keeps the work of an attempt that was not integrated.
    fn conclude(&self, outcome: &Step<()>) -> CommandResult<()> {
        let (state, reason) = match outcome {
            Ok(()) => return self.record(RunState::Completed, None),
            Err(Setback::Failed(failure)) if failure.failure_class == Code::BudgetExhausted => {
                (RunState::Stopped, Some(failure))
            }
            Err(Setback::Failed(failure)) => (RunState::Failed, Some(failure)),
            Err(Setback::Interrupted(_)) => (RunState::RecoveryRequired, None),
        };
        let was_scanned =
            reason.is_some_and(|failure| matches!(failure.failure_class, Code::ScopeViolation | Code::TestFailure));
        let patch = self.tree.map(|tree| self.run.patch(self.base_tree, tree, was_scanned)).transpose()?.flatten();
        if let Some(patch) = patch.filter(|patch| !patch.is_empty()) {
            saf_store::replace_private_file(&self.file("patch"), patch.as_bytes())?;
        }
        self.record(state, reason)
    }

    fn file(&self, extension: &str) -> PathBuf {
        self.run.directory.join(format!("attempts/{}-{}.{extension}", self.item.work.id, self.item.attempts))
    }

    /// Writes the attempt's run contract.
    fn record(&self, state: RunState, failure: Option<&Failure>) -> CommandResult<()> {
        let (journal, lease, contract) = (self.run.journal().clone(), self.task.lease(), &self.task.contract);
        let grants = json!({"write_scopes": contract.write_scopes, "budgets": contract.budgets});
        let record = RunContract::seal_value(saf_rules::secrets::redact_value(&json!({
            "schema_version": 1,
            "run_id": journal.run_id,
            "task_id": lease.task_id,
            "contract_digest": contract.contract_digest,
            "attempt_id": self.item.attempts,
            "provider": self.run.settings.worker(self.item.class).name,
            "adapter_version": env!("CARGO_PKG_VERSION"),
            "actor_identity": lease.actor,
            "base_sha": self.base.to_string(),
            "head_sha": journal.items[self.index].commit.as_ref().map(|(id, _)| id),
            "branch": journal.branch(),
            "worktree_id": lease.worktree_id,
            "lease_id": lease.lease_id,
            "fencing_token": lease.fencing_token,
            "runner_class": "local",
            "started_at": self.started_at,
            "deadline_at": self.started_at.plus(self.run.settings.timeout_seconds.cast_signed()),
            "budget_snapshot": journal.usage(),
            "grants_digest": saf_canon::digest(&grants).map_err(CommandError::cannot_check)?,
            "heartbeat_at": saf_store::now(),
            "state": state,
            "stop_reason": failure.map(|failure| format!("{}: {}", failure.failure_class, failure.output)),
            "evidence_uri": null,
            "evidence_digest": null,
        })));
        write_json(
            &self.file("json"),
            &record.map_err(|found| CommandError::cannot_check(saf_report::record_messages(&found).join("; ")))?,
        )
    }
}

/// What a worker says can fail its attempt, and never pass it.
fn check_status(answer: &Value) -> Step<()> {
    let status = answer["status"].as_str().unwrap_or_default();
    let class = match status {
        "complete" => return Ok(()),
        "partial" | "failed" => Code::CapabilityMismatch,
        "blocked" => Code::BlockedRequirement,
        _ => {
            return Err(Failure::new(
                Code::EnvironmentFailure,
                "the worker's `status` is not complete, partial, failed or blocked",
            )
            .into());
        }
    };
    let summary = saf_rules::secrets::redact(answer["summary"].as_str().unwrap_or_default());
    Err(Failure::new(class, format!("the worker said `{status}`\n{:.2000}", summary.replace('\n', " "))).into())
}
