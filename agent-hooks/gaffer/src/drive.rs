//! A run from its plan to its evidence. Each step skips what the journal says is done.

use std::path::Path;

use saf_engine::{CommandError, CommandResult, Context, WorktreeStatus};
use saf_guard::controls::Mode;
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::review::GateStatus;
use saf_rules::risk::Risk;
use saf_rules::secrets::redact;
use serde_json::{Value, json};

use crate::branch::LARGEST_PATCH;
use crate::item::{Class, Failure, Item, State};
use crate::lease::Terms;
use crate::plan::Plan;
use crate::provider::{Provider, Role};
use crate::run::{Run, Setback, Step, heed_controls, id_of};
use crate::settings::{EDIT_SETTINGS, SETTINGS_FILE};
use crate::{Report, Route, Status};

pub fn reviewer_required(why: &str) -> Problem {
    let message = format!("{why}, and R2 work needs a reviewer; set `gaffer.reviewer` to a provider, and commit that");
    Problem::new(Code::ReviewerRequired, message).at(SETTINGS_FILE).fix(EDIT_SETTINGS)
}

fn lacks_verdict(role: Role, answer: &Value) -> bool {
    matches!(role, Role::Reviewer) && !matches!(answer["verdict"].as_str(), Some("SHIP" | "FIX_FIRST" | "RETHINK"))
}

impl Run<'_> {
    pub fn drive(&self, mode: Mode) -> (Report, Option<CommandError>) {
        let interruption = self.drive_to_the_end(mode).err().map(|mut error| {
            // What cannot be cleared now is cleared by `resume`, or by the next run.
            let _ = self.clear();
            let resume = format!("saf gaffer resume {}", self.journal().run_id);
            error.problems = error.problems.into_iter().map(|problem| problem.fix(&resume)).collect();
            error
        });
        (self.journal().report(Status::Interrupted), interruption)
    }

    fn drive_to_the_end(&self, mode: Mode) -> CommandResult<()> {
        self.clear()?;
        let temporary = saf_engine::review::directory_for_checkouts(Context::open(&self.root)?.repo())?;
        let scratch = temporary.join(format!("saf-gaffer-{}", saf_store::random_hex()));
        self.update(|journal| journal.scratch = Some(scratch.clone()))?;
        saf_store::create_private_directory(&scratch)?;

        let is_stopped = || !self.journal().problems.is_empty();
        if !is_stopped() && self.journal().items.is_empty() {
            self.stopping_on_failure("the plan", self.plan())?;
        }
        if !is_stopped() && mode == Mode::Execute {
            self.update(|journal| journal.has_branch = true)?;
            self.move_branch()?;
            self.work_through_items()?;
        }
        let is_done = || self.journal().items.iter().all(|item| item.state == State::Verified);
        if !is_stopped() && is_done() {
            self.stopping_on_failure("the result", self.verify_and_review())?;
        }
        self.clear()?;
        let evidence = self.seal()?;
        let (outcome, word) = match mode {
            _ if !is_stopped() && is_done() => (Status::Ready, "ready"),
            Mode::Plan if !is_stopped() => (Status::Planned, "planned"),
            _ => (Status::Blocked, "blocked"),
        };
        self.announce(word)?;
        self.update(|journal| (journal.outcome, journal.evidence) = (Some(outcome), evidence))
    }

    fn stopping_on_failure(&self, subject: &str, step: Step<()>) -> CommandResult<()> {
        match step {
            Ok(()) => Ok(()),
            Err(Setback::Failed(failure)) => self.update(|journal| journal.problems.extend(failure.problems(subject))),
            Err(Setback::Interrupted(error)) => Err(error),
        }
    }

    /// Removes the run's worktrees, ends its leases, and sets its unfinished attempts back.
    pub fn clear(&self) -> CommandResult<()> {
        let Some(scratch) = self.journal().scratch.clone() else { return Ok(()) };
        let cx = Context::open(&self.root)?;
        cx.repo().worktrees().remove_checkouts(&scratch)?;
        self.release_leftovers(&cx)?;
        self.update(|journal| {
            journal.scratch = None;
            for item in journal.items.iter_mut().filter(|item| matches!(item.state, State::Running | State::Verifying))
            {
                item.state = State::Ready;
            }
        })
    }

    /// Asks a provider whose edits count for nothing, again if it does not answer.
    fn consult(
        &self,
        provider: &Provider,
        role: Role,
        request: &Value,
        directory: &Path,
        unanswered: Code,
    ) -> Step<Value> {
        let mut tries_left = self.settings.max_attempts;
        loop {
            tries_left -= 1;
            let needed = if matches!(role, Role::Planner) { Mode::Plan } else { Mode::Execute };
            heed_controls(&Context::open(&self.root)?, needed)?;
            match self.call(provider, role, request.clone(), directory) {
                Ok(answer) if tries_left > 0 && lacks_verdict(role, &answer) => {}
                Err(Setback::Failed(failure)) if failure.failure_class == Code::EnvironmentFailure => {
                    if tries_left == 0 {
                        let causes = vec![Problem::new(unanswered, "the provider gave no answer")];
                        return Err(Failure { causes, ..failure }.into());
                    }
                }
                outcome => return outcome,
            }
        }
    }

    fn plan(&self) -> Step<()> {
        self.announce("planning")?;
        let (journal, cx) = (self.journal().clone(), Context::open(&self.root)?);
        let (worktree, base) = self.worktree()?;
        let answer = self.consult(
            &self.settings.planner,
            Role::Planner,
            &json!({"route": journal.route}),
            worktree.path(),
            Code::PlanInvalid,
        )?;
        drop(worktree);

        let invalid = |faults: Vec<String>| Failure::new(Code::PlanInvalid, faults.join("; "));
        let tree = cx.repo().objects().commit(base)?.tree;
        let is_directory = |path: &str| {
            cx.repo().objects().entry_at(tree, path).is_ok_and(|entry| entry.is_some_and(|entry| entry.is_tree()))
        };
        let plan = Plan::read(&answer, journal.capsule.as_ref(), is_directory).map_err(invalid)?;
        let policy = WorktreeStatus::of(&cx)?.policy().clone();
        let terms = Terms {
            task_id: &journal.contract.task_id,
            objective: &journal.intent,
            scopes: &[],
            risk: journal.risk,
            base,
            limits: &self.settings.budgets,
        };
        let compile = |terms: Terms| {
            terms
                .compile(&cx, &policy)
                .map_err(|error| invalid(error.problems.into_iter().map(|it| it.message).collect()))
        };
        let contract = compile(Terms { scopes: &plan.scopes(), ..terms })?;

        let (route, works) = plan.routed(journal.route, &journal.intent);
        let mut items = Vec::new();
        for work in works {
            let task_id = format!("{}-{}", contract.task_id, work.id.to_uppercase())
                .parse()
                .map_err(CommandError::cannot_check)?;
            let risk = compile(Terms { task_id: &task_id, objective: &work.objective, scopes: &work.scopes, ..terms })?
                .effective_risk;
            let is_hard = route == Route::Solo || risk.needs_approval() || !work.risk_tags.is_empty();
            items.push(Item::new(work, task_id, if is_hard { Class::Strong } else { Class::Economy }));
        }
        let (risk, why) = (
            contract.effective_risk,
            format!("the plan is {}: {}", contract.effective_risk, contract.risk_reasons.join("; ")),
        );
        let problem = match risk {
            Risk::R3 => Some(Problem::new(Code::SecurityRisk, format!("{why}; a person must do R3 work"))),
            Risk::R2 if self.settings.reviewer.is_none() => Some(reviewer_required(&why)),
            _ => None,
        };
        Ok(self.update(|journal| {
            (journal.route, journal.risk, journal.contract, journal.items) = (Some(route), risk, contract, items);
            journal.problems.extend(problem);
        })?)
    }

    fn verify_and_review(&self) -> Step<()> {
        if self.journal().verification != GateStatus::Pass {
            self.announce("verifying the result")?;
            let failure = self.worktree().and_then(|(worktree, head)| self.verify(worktree.path(), head))?;
            self.update(|journal| {
                journal.verification = if failure.is_some() { GateStatus::Fail } else { GateStatus::Pass }
            })?;
            failure.map_or(Ok(()), |output| Err(Failure::new(Code::FinalVerificationFailed, output)))?;
        }
        let Some(reviewer) = &self.settings.reviewer else { return Ok(()) };
        let journal = self.journal().clone();
        let review = journal.review.clone().map_or_else(
            || {
                self.announce("reviewing")?;
                let (worktree, head) = self.worktree()?;
                let too_large = || {
                    Failure::new(
                        Code::ReviewRejected,
                        format!("its diff is over {} MiB, too large to review", LARGEST_PATCH >> 20),
                    )
                };
                let repo = saf_repo::Repo::open(&self.root)?;
                let (from, to) =
                    (repo.objects().commit(id_of(&journal.base_sha)?)?.tree, repo.objects().commit(head)?.tree);
                let diff = self.patch(from, to, false)?.ok_or_else(too_large)?;
                let items = Vec::from_iter(journal.items.iter().map(|item| &item.work));
                let request = json!({"items": items, "head_sha": journal.head_sha, "diff": diff});
                let answer = self.consult(reviewer, Role::Reviewer, &request, worktree.path(), Code::ReviewRejected)?;
                let [verdict, summary] = ["verdict", "summary"].map(|field| answer[field].as_str().map(redact));
                Step::Ok(
                    self.update(|journal| {
                        journal.review.insert(json!({"verdict": verdict, "summary": summary})).clone()
                    })?,
                )
            },
            Ok,
        )?;
        let said = format!(
            "the reviewer said {}\n{}",
            review["verdict"],
            review["summary"].as_str().unwrap_or_default().replace('\n', " ")
        );
        if review["verdict"] == "SHIP" { Ok(()) } else { Err(Failure::new(Code::ReviewRejected, said).into()) }
    }
}
