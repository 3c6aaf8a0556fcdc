//! One run of `saf land`.
//!
//! All that can be known beforehand is found out before the turn is taken, and all that can wait is done after it has
//! been given up.

use saf_engine::hooks::landing::{Preview, check_entry};
use saf_engine::integrate::{Integrated, Integrator, Rebased, Target};
use saf_engine::landed::has_landed_on;
use saf_engine::tasks::end_landed_task;
use saf_engine::verify::Failure;
use saf_engine::{CommandError, CommandResult, Context, Kind, Result, current_policy};
use saf_repo::{Id, short};
use saf_report::land::{self, Offer};
use saf_report::{Problem, PushFixes};
use saf_rules::code::Code;
use saf_rules::ids::TaskId;
use saf_rules::land::{Method, WorkFacts};
use saf_rules::refs::short_branch;
use saf_rules::violation::{Violation, ViolationKind};
use serde_json::json;

use super::deliver::{self, Delivery};
use super::locks::Turn;
use super::record::{Offered, Record, Sha};
use super::worktree::Worktree;
use super::{checkout, offer, verification};

/// Each lost race is someone else's landing, so only a branch that never rests uses these up.
const MAX_ATTEMPTS: u32 = 200;

pub struct Landed {
    /// The target's full name.
    pub onto: String,
    /// What the target has now.
    pub head: Id,
    pub attempts: u32,
    /// False if the target had all the work already.
    pub is_news: bool,
    /// How many `verify` commands there are.
    pub commands: usize,
    pub ended_task: Option<TaskId>,
}

pub fn land_once(cx: &Context, named: Option<&str>, tell: &dyn Fn(&str)) -> CommandResult<Landed> {
    let worktree = Worktree::open(cx, named, tell)?;
    let target = fetch(cx, worktree.named())?;
    let integrator = Integrator::new(cx);
    let mut landing = Landing { cx, tell, worktree, target, integrator, last: None, attempts: 1, refusals: 0 };
    landing.check_history()?;
    landing.run().or_else(|error| {
        let lasting = [Code::ApprovalRequired, Code::PullRequestRequired, Code::VerificationFailed];
        let stopped =
            lasting.into_iter().find(|code| error.has(*code)).map(|code| (Sha(landing.worktree.head()), code));
        if error.kind == Kind::Refused {
            Record::update(cx, |record| record.stopped = stopped)?;
        }
        Err(error)
    })
}

fn fetch(cx: &Context, named: Option<&str>) -> CommandResult<Target> {
    let target = Target::fetch(cx, named)?;
    if target.remote.is_none()
        && let Some(checkout) = checkout::with_branch(cx, &target.name)?
    {
        checkout::finish_killed_move(&checkout)?;
        return Target::fetch(cx, named);
    }
    Ok(target)
}

struct Landing<'c> {
    cx: &'c Context,
    tell: &'c dyn Fn(&str),
    worktree: Worktree<'c>,
    target: Target,
    integrator: Integrator<'c>,
    /// The last rebase, with the tip and the work that it was of. Making it again would ask for a signature again.
    last: Option<([Id; 2], Rebased)>,
    attempts: u32,
    refusals: u32,
}

struct Plan {
    method: Method,
    /// Whether the checks are known to pass.
    is_checked: bool,
    /// The branch on the remote, and its tip, if the work has been pushed before.
    pushed: Option<(String, Id)>,
}

/// How a turn ended.
enum Outcome {
    Landed {
        is_news: bool,
    },
    /// Git must rebase the commits that this one lacks, or with none merge.
    NeedsGit(Option<Id>),
    Failed(Vec<Failure>),
    Declined(String),
}

impl Landing<'_> {
    fn check_history(&self) -> CommandResult<()> {
        let (repo, head, name) = (self.cx.repo(), self.worktree.head(), short_branch(&self.target.name));
        if repo.history().merge_base(self.target.tip, head)?.is_none() {
            let problem =
                Problem::new(Code::InputInvalid, format!("this branch has no commit in common with `{name}`"));
            let deepen = repo.history().is_cut_short(head)?.then_some("git fetch --unshallow");
            return Err(deepen.into_iter().fold(problem, Problem::fix).into());
        }
        let own = repo.refs().branch()?.filter(|own| self.target.remote.is_none() && *own != self.target.name);
        let policy = current_policy(self.cx)?;
        match own.filter(|own| policy.protects(own)) {
            Some(own) => {
                Err(Problem::new(Code::ProtectedRef, format!("landing on `{name}` would rewrite `{own}`")).into())
            }
            None => Ok(()),
        }
    }

    fn run(&mut self) -> CommandResult<Landed> {
        loop {
            let (plan, work) = (self.plan()?, self.worktree.work(&self.target)?);
            let outcome = match &plan {
                None => self.catch_up(),
                Some(plan) => self.take_turn(plan),
            };
            match outcome {
                Ok(Outcome::Landed { is_news }) => return self.finish(is_news, work, plan.and_then(|it| it.pushed)),
                Ok(Outcome::NeedsGit(upstream)) => self.worktree.hand_over(&self.target, upstream)?,
                Ok(Outcome::Failed(failures)) => {
                    return Err(verification::explain(self.cx, &self.target, self.worktree.head(), &failures));
                }
                Ok(Outcome::Declined(said)) => return Err(self.offer_for_pull_request(&said)?),
                Err(refusal) => return Err(self.offer_if_unapproved(refusal)?),
            }
        }
    }

    /// `None` if there is nothing to land. Work that needs a review ends here.
    fn plan(&mut self) -> CommandResult<Option<Plan>> {
        let (cx, work) = (self.cx, self.worktree.work(&self.target)?);
        if cx.repo().history().is_ancestor(work, self.target.tip)? {
            return Ok(None);
        }
        let target = self.target.clone();
        let preview = Preview::new(cx, &target)?;
        let pushed = offer::branch_name(cx, &target)?.and_then(|name| preview.remote_tip(&name).map(|tip| (name, tip)));
        let offered = Record::of(cx).offered.map(|offered| offered.head.0);
        let commits = cx.repo().history().new_commits(work, &[target.tip])?;
        let shown = Vec::from_iter(pushed.iter().map(|(_, tip)| *tip).chain(offered));
        let facts = WorkFacts {
            is_approved: preview.has_approval(work)?,
            has_own_merge: preview.has_own_merge(work)?,
            is_offered: commits.iter().any(|commit| shown.contains(&commit.id)),
        };
        let (method, rebased) = match facts.method() {
            Method::Rebase => (Method::Rebase, Some(self.rebase(work)?)),
            Method::Merge if has_landed_on(cx, target.tip, work)? => return Ok(None),
            Method::Merge => (Method::Merge, None),
        };
        let violations = match rebased {
            Some(Rebased::At(commit)) if commit == target.tip => return Ok(None),
            Some(Rebased::At(commit)) => preview.violations(commit)?,
            _ => preview.violations(work)?,
        };
        if violations.iter().any(|violation| violation.kind.is_about_approval()) {
            match rebased.filter(|_| facts.rebases_before_review()) {
                Some(Rebased::At(commit)) => self.worktree.move_to(commit)?,
                Some(Rebased::NeedsGit { upstream }) => self.worktree.hand_over(&target, Some(upstream))?,
                None => self.worktree.move_to(work)?,
            }
            if let Err(refusal) = check_entry(cx, &target, self.worktree.head(), false) {
                return Err(self.offer_if_unapproved(refusal)?);
            }
            // An approval may have come this very moment.
            if method == Method::Rebase && Preview::new(cx, &target)?.has_approval(self.worktree.head())? {
                return self.plan();
            }
        }
        Ok(Some(Plan { method, is_checked: violations.is_empty(), pushed }))
    }

    fn rebase(&mut self, work: Id) -> Result<Rebased> {
        let of = [self.target.tip, work];
        let known = self.last.filter(|(last, _)| *last == of).map(|(_, rebased)| rebased);
        let rebased = known.map_or_else(|| self.integrator.rebase(self.target.tip, work), Ok)?;
        self.last = Some((of, rebased));
        Ok(rebased)
    }

    /// Leaves the branch at the target, as a rebase would, when that has all its work.
    fn catch_up(&mut self) -> CommandResult<Outcome> {
        let (head, tip) = (self.worktree.head(), self.target.tip);
        let record = Record::of(self.cx);
        // A kill may have come after the push, or the host may have merged the branch.
        let was_offered = record.offered.is_some_and(|offered| offered.head.0 == head);
        if record.pushed == Some(Sha(head)) || was_offered || !self.cx.repo().history().is_ancestor(head, tip)? {
            Record::update(self.cx, |record| record.landed = Some(Sha(tip)))?;
        }
        self.worktree.move_to(tip)?;
        Ok(Outcome::Landed { is_news: false })
    }

    fn take_turn(&mut self, plan: &Plan) -> CommandResult<Outcome> {
        let (cx, name) = (self.cx, self.worktree.name());
        let turn = Turn::take(cx, &format!("`{name}`"), self.tell)?;
        let known = cx.repo().refs().resolve(&self.target.local_ref())?;
        if turn.has_waited || self.target.remote.is_none() || known != Some(self.target.tip) {
            self.target = fetch(cx, self.worktree.named())?;
        }
        loop {
            let (work, tip) = (self.worktree.work(&self.target)?, self.target.tip);
            let commit = match plan.method {
                Method::Rebase => match self.rebase(work)? {
                    Rebased::At(commit) => commit,
                    Rebased::NeedsGit { upstream } => return Ok(Outcome::NeedsGit(Some(upstream))),
                },
                Method::Merge => match self.integrator.merge(tip, work, &format!("Merge branch '{name}'"))? {
                    Integrated::At(commit) => commit,
                    Integrated::Conflicts(_) => return Ok(Outcome::NeedsGit(None)),
                },
            };
            if commit == tip {
                return self.catch_up();
            }
            if plan.method == Method::Merge {
                // Were the last merge still checked out when this one is noted, a kill would make it a part of the work.
                self.worktree.move_to(work)?;
                Record::update(cx, |record| record.merge = Some(Sha(commit)))?;
            }
            self.worktree.move_to(commit)?;
            if let Some(outcome) = self.verify_and_deliver(commit, plan.is_checked)? {
                return Ok(outcome);
            }
            let onto = short_branch(&self.target.name);
            if self.attempts == MAX_ATTEMPTS {
                return Err(CommandError::cannot_check(format!(
                    "`{onto}` has moved in each of {MAX_ATTEMPTS} attempts"
                )));
            }
            (self.tell)(&format!("`{onto}` has moved; starting again"));
            deliver::back_off(self.attempts.min(3));
            self.attempts += 1;
            self.target = fetch(cx, self.worktree.named())?;
        }
    }

    /// `None` if the target has moved meanwhile.
    fn verify_and_deliver(&mut self, commit: Id, is_checked: bool) -> CommandResult<Option<Outcome>> {
        let (cx, target) = (self.cx, &self.target);
        if !is_checked {
            check_entry(cx, target, commit, false)?;
        }
        if target.remote.is_none() {
            deliver::check_local(cx, target, commit)?;
        }
        let failures = verification::run(cx, self.worktree.lock(), target, commit)?;
        if !failures.is_empty() {
            return Ok(Some(Outcome::Failed(failures)));
        }
        // A lease or an approval may have ended during `verify`, and the hooks may be off.
        check_entry(cx, target, commit, true)?;
        Record::update(cx, |record| record.pushed = Some(Sha(commit)))?;
        let delivery = match &target.remote {
            Some(remote) => deliver::push(cx, target, remote, commit, &mut self.refusals)?,
            None => deliver::move_local(cx, target, commit)?,
        };
        Ok(match delivery {
            Delivery::Landed => Some(Outcome::Landed { is_news: true }),
            Delivery::Declined(said) => Some(Outcome::Declined(said)),
            Delivery::LostRace => None,
        })
    }

    /// The work has landed, so nothing that fails here is a failure of the command.
    fn finish(&self, is_news: bool, work: Id, pushed: Option<(String, Id)>) -> CommandResult<Landed> {
        let (cx, target, head) = (self.cx, &self.target, self.worktree.head());
        let _ = Record::update(cx, |record| {
            (record.offered, record.stopped) = (None, None);
            record.landed = is_news.then_some(Sha(head)).or(record.landed);
        });
        if is_news {
            let details = json!({"task_id": cx.bound_task_id(), "ref": target.name, "commit": head.to_string()});
            let _ = cx.audit("land", details);
        }
        if let Some((name, old)) = pushed {
            let _ = offer::follow_landing(cx, target, &name, old, [work, head]);
        }
        let ended_task = end_landed_task(cx, head, is_news).unwrap_or_else(|error| {
            (self.tell)(&format!("the task has not ended, so run `saf land` again: {error}"));
            None
        });
        let (onto, commands) = (target.name.clone(), target.verify_commands().len());
        Ok(Landed { onto, head, attempts: self.attempts, is_news, commands, ended_task })
    }

    /// Pushes the work for review if an approval is all that it lacks. Returns what to tell the user.
    fn offer_if_unapproved(&mut self, mut refusal: CommandError) -> CommandResult<CommandError> {
        let is_about_approval = |it: &Problem| matches!(it.code, Code::ApprovalRequired | Code::ApprovalInvalid);
        if !refusal.has(Code::ApprovalRequired) || !refusal.problems.iter().all(is_about_approval) {
            return Ok(refusal);
        }
        let (pushed, approve) = self.offer()?;
        let violations = Preview::new(self.cx, &self.target)?.violations(self.worktree.head())?;
        let risk = violations.iter().find_map(|Violation { kind, .. }| match kind {
            ViolationKind::ApprovalRequired { risk, .. } => Some(risk),
            _ => None,
        });
        let problem =
            self.place(pushed.as_ref()).approval_required(risk, &approve, &land::command(self.worktree.named()));
        refusal.problems.retain(|problem| problem.code != Code::ApprovalRequired);
        refusal.problems.insert(0, Problem { commit: Some(self.worktree.head().to_string()), ..problem });
        Ok(refusal)
    }

    fn offer_for_pull_request(&mut self, said: &str) -> CommandResult<CommandError> {
        let (pushed, problems) = self.offer().map_or_else(|error| (None, error.problems), |it| (it.0, Vec::new()));
        let declined = self.place(pushed.as_ref()).pull_request_required(said);
        Ok(CommandError::refused([declined].into_iter().chain(problems)))
    }

    fn place<'a>(&'a self, pushed: Option<&'a (String, String)>) -> Offer<'a> {
        Offer { onto: &self.target.name, pushed_to: pushed.map(|(remote, branch)| (remote.as_str(), branch.as_str())) }
    }

    /// Returns the remote and the branch that have the work now, and the reviewer's command.
    fn offer(&mut self) -> CommandResult<(Option<(String, String)>, String)> {
        let (cx, target, head) = (self.cx, &self.target, self.worktree.work(&self.target)?);
        self.worktree.move_to(head)?;
        let pushed = target.remote.as_ref().map(|remote| offer::push(cx, target, remote, head)).transpose()?;
        let base = (target.name != target.protected.name).then(|| short(target.tip));
        let approve = PushFixes::new("", short(head)).approve(base.as_deref());
        let branch = pushed.as_ref().map(|(_, branch)| branch.clone());
        let offered = Offered { head: Sha(head), base: Sha(target.tip), branch, approve: approve.clone() };
        Record::update(cx, |record| record.offered = Some(offered))?;
        Ok((pushed, approve))
    }
}
