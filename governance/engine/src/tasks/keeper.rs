//! Claims, renews, reclaims and ends a worktree's task for its agent, as `saf_rules::lease::upkeep` decides.

use std::rc::Rc;
use std::time::{Duration, Instant};

use saf_report::{Outdated, Problem};
use saf_rules::binding::{Binding, Extension};
use saf_rules::code::Code;
use saf_rules::ids::TaskId;
use saf_rules::lease::permission::{check_request, claimant};
use saf_rules::lease::upkeep::{Upkeep, UpkeepFacts, decide_upkeep};
use saf_rules::lease::{LeaseStatus, State};
use saf_rules::scope::Scope;
use saf_rules::task::Task;
use saf_rules::trailer::Trailer;
use saf_store::ledger::{Ledger, LedgerRemote};
use serde_json::json;

use super::extension::Extender;
use super::lease_writer::LeaseWriter;
use super::log::log_task;
use super::occasion::{Network, Occasion, UpkeepReport};
use super::outdated::outdated_paths;
use super::remote_pause::RemotePause;
use super::stranded;
use super::worktree_lease::WorktreeLease;
use crate::binding::{bind, binding_to, note_claiming, unbind};
use crate::budget;
use crate::context::Context;
use crate::error::{CommandError, CommandResult, Kind, Result};
use crate::worktree_status::WorktreeStatus;

/// Well within the guard's own deadline.
const REMOTE_TIMEOUT: Duration = Duration::from_secs(6);
/// Enough to end one task and claim the next, with news from the remote before each.
const MAX_STEPS: usize = 5;

#[derive(PartialEq, Eq)]
enum Next {
    DecideAgain,
    Stop,
}

/// What became of an extension in one ledger.
enum Outcome {
    Extended {
        task: Rc<Task>,
        held: Vec<Scope>,
    },
    /// Others hold what the work needs.
    Refused,
    /// The task has changed since the cached ledger, on which the decision rests.
    Outdated,
}

pub(super) struct Keeper<'a> {
    cx: &'a Context,
    occasion: &'a Occasion,
    deadline: Instant,
    has_remote_failed: bool,
    report: UpkeepReport,
}

impl<'a> Keeper<'a> {
    pub fn new(cx: &'a Context, occasion: &'a Occasion) -> Self {
        let deadline = Instant::now() + REMOTE_TIMEOUT;
        Self { cx, occasion, deadline, has_remote_failed: false, report: UpkeepReport::default() }
    }

    /// Takes every step that is due. The caller holds the worktree's lock.
    pub fn run(mut self) -> CommandResult<UpkeepReport> {
        for _ in 0..MAX_STEPS {
            if self.take_step(&WorktreeStatus::of(self.cx)?)? == Next::Stop {
                break;
            }
        }
        Ok(UpkeepReport { has_acted: true, ..self.report })
    }

    fn may_ask_remote(&self) -> bool {
        !self.has_remote_failed
            && match self.occasion.network {
                Network::Never => false,
                Network::Briefly => Instant::now() < self.deadline && !RemotePause::is_on(self.cx),
                Network::AsUsual => true,
            }
    }

    pub fn decide(&self, status: &WorktreeStatus, lease: &WorktreeLease) -> Result<Upkeep> {
        let Occasion { work, only_reads, is_approved, .. } = self.occasion;
        let has_work = work.needs_lease || !work.paths.is_empty();
        let adds = has_work && status.policy().settings.require_task;
        let is_permitted = || Ok::<_, crate::Error>(check_request(&lease.request_facts()?, &lease.request_to_add()));
        let facts = UpkeepFacts {
            agent: self.cx.agent().map(|agent| agent.name()),
            worktree: lease.facts(),
            policy: status.policy(),
            now: status.gatherer().now(),
            // Only the remote can end a live lease.
            is_done: lease.is_done()? && (lease.status() != Some(LeaseStatus::Live) || self.may_ask_remote()),
            is_lifted: lease.is_lifted(),
            has_stranded_task: has_work
                && lease.status().is_none()
                && stranded::find(status)?.is_some()
                && self.may_ask_remote(),
            may_add: adds && (*is_approved || is_permitted()?.is_none()),
        };
        let deferred = lease.facts().binding.as_ref().and_then(|binding| binding.deferred.as_ref());
        Ok(match decide_upkeep(&facts, work) {
            Upkeep::Extend(extension) if deferred == Some(&extension) && !self.may_ask_remote() => Upkeep::Nothing,
            Upkeep::Extend(_) if *only_reads && lease.stops_agent()? => Upkeep::Nothing,
            upkeep => upkeep,
        })
    }

    fn take_step(&mut self, status: &WorktreeStatus<'a>) -> CommandResult<Next> {
        let lease = status.lease()?;
        match (self.decide(status, &lease)?, status.task()) {
            (Upkeep::Nothing, _) => return Ok(Next::Stop),
            (Upkeep::Extend(_), Some(task)) if self.is_worn_out(status, &lease, task)? => {
                self.close(status, &lease, task)?;
            }
            (Upkeep::Extend(extension), _) => return self.extend(status, &lease, extension),
            (Upkeep::MoveHere, _) => self.move_here(status, &lease)?,
            (Upkeep::Close, Some(task)) => {
                if self.close(status, &lease, task)? {
                    self.report.notes.push(saf_report::merged_and_ended(task.id()));
                }
            }
            (Upkeep::Unbind | Upkeep::Close, task) => {
                let landed = !lease.is_given() && lease.is_done()?;
                unbind(self.cx, &mut lease.state().clone())?;
                self.cx.audit("leave", json!({"task_id": task.map(Task::id), "automatic": true}))?;
                self.report.notes.extend(task.filter(|_| landed).map(|task| saf_report::merged_and_ended(task.id())));
            }
        }
        Ok(Next::DecideAgain)
    }

    /// Pushes straight to the protected branch end no task, so one automatic task would gather a whole run's spending.
    /// Once it has used half of a budget and all its work has landed, the next work gets a new one.
    fn is_worn_out(&self, status: &WorktreeStatus, lease: &WorktreeLease, task: &Task) -> Result<bool> {
        let is_plain = |binding: &Binding| binding.automatic && binding.deferred.is_none();
        if !lease.facts().binding.as_ref().is_some_and(is_plain)
            || lease.status() != Some(LeaseStatus::Live)
            || !self.may_ask_remote()
            || !lease.has_all_landed()?
        {
            return Ok(false);
        }
        let budget = budget::budget_of(status.gatherer(), task)?;
        let is_half_used =
            |(name, used): (&&str, &u64)| task.contract.limit(name).is_some_and(|limit| *used > limit / 2);
        Ok(!budget.stopped && budget.used.iter().any(is_half_used))
    }

    /// Ends the task and lets go of it. Returns false if that must wait.
    fn close(&mut self, status: &WorktreeStatus<'a>, lease: &WorktreeLease, task: &Task) -> CommandResult<bool> {
        let (cx, id) = (self.cx, task.id());
        let closed = self.update(&cx.ledger_remote(status.policy()), |ledger| {
            let is_unchanged =
                |fresh: &Rc<Task>| fresh.lease() == task.lease() && fresh.lease().is_live(&saf_store::now());
            let Some(fresh) = ledger.task(id)?.filter(is_unchanged) else { return Ok(None) };
            budget::publish(cx, ledger, id)?;
            LeaseWriter::new(cx, status.policy(), None).release(ledger, &fresh, State::Closed).map(Some)
        })?;
        let Some(closed) = closed.flatten() else { return Ok(false) };
        unbind(cx, &mut lease.state().clone())?;
        log_task(cx, "close", &closed, json!({"automatic": true}))?;
        Ok(true)
    }

    fn move_here(&mut self, status: &WorktreeStatus<'a>, lease: &WorktreeLease) -> CommandResult<()> {
        let (cx, mut state) = (self.cx, lease.state().clone());
        let Some(found) = stranded::find(status)? else { return Ok(()) };
        let (writer, agent) = (LeaseWriter::new(cx, status.policy(), None), found.lease().label().agent);
        note_claiming(cx, &mut state, agent.clone())?;
        let moved = self.update(&cx.ledger_remote(status.policy()), |ledger| {
            stranded::move_to(&writer, ledger, &found, &state.id)
        })?;
        let Some(task) = moved.flatten() else { return Ok(()) };
        bind(cx, &mut state, binding_to(&task, saf_store::now(), agent))?;
        Ok(log_task(cx, "reclaim", &task, json!({"automatic": true}))?)
    }

    fn extend(
        &mut self,
        status: &WorktreeStatus<'a>,
        lease: &WorktreeLease,
        extension: Extension,
    ) -> CommandResult<Next> {
        let (cx, mut state, binding) = (self.cx, lease.state().clone(), self.next_binding(status, lease)?);
        let extender = Extender { cx, policy: status.policy(), worktree_id: &lease.state().id, binding: &binding };
        let ledger_remote = cx.ledger_remote(status.policy());
        let mut cached = ledger_remote.cached()?;
        let before = cached.task(&binding.lease.task)?;
        let occasion = self.occasion;
        let attempt = |ledger: &mut Ledger| try_extension(ledger, &extender, lease, &extension, occasion);

        if state.binding.is_none() && self.may_ask_remote() {
            note_claiming(cx, &mut state, binding.claimed_by.clone())?;
        }
        let online = self.update(&ledger_remote, |ledger| {
            let writer = extender.writer();
            if !binding.is_given() && binding.deferred.is_none() && !ledger.branches(&binding.lease.task)?.is_empty() {
                // This clone may not have fetched the merge yet. New work then belongs to a new task.
                writer.close_finished(ledger, Vec::from_iter(ledger.task(&binding.lease.task)?).as_slice())?;
            }
            if ledger.task(&binding.lease.task)?.as_deref().map(Task::lease) != before.as_deref().map(Task::lease) {
                return Ok(Outcome::Outdated);
            }
            let lapsed = before.iter().filter(|task| !task.lease().is_live(&saf_store::now()));
            let wanted =
                Vec::from_iter(lapsed.flat_map(|task| &task.lease().scope_prefixes).chain(&extension.scopes).cloned());
            writer.close_finished(ledger, &writer.in_the_way(ledger, Some(&binding.lease.task), &wanted)?)?;
            attempt(ledger)
        })?;
        let is_online = online.is_some();
        match online.map_or_else(|| attempt(&mut cached), Ok)? {
            Outcome::Outdated => return Ok(Next::DecideAgain),
            Outcome::Refused if is_online => {
                // The remote has answered, so no claim is in doubt, and no mere renewal is left to send.
                state.claiming = false;
                if let Some(binding) = &mut state.binding {
                    binding.deferred.take_if(|deferred| deferred.scopes.is_empty());
                }
                if state != cx.local().worktree()? {
                    cx.local().save_worktree(&state)?;
                }
            }
            Outcome::Refused => {}
            Outcome::Extended { task, held } => {
                if lease.status() == Some(LeaseStatus::Succeeded) {
                    self.report.notes.push(saf_report::merged_and_kept(&task, binding.is_given()));
                }
                self.report.held.extend(held);
                if is_online {
                    bind(cx, &mut state, Binding { lease: task.trailer(), deferred: None, ..binding.clone() })?;
                    self.report_granted(&ledger_remote, before.as_deref(), &task)?;
                } else {
                    bind(cx, &mut state, Binding { deferred: Some(extension.clone()), ..binding.clone() })?;
                }
            }
        }
        Ok(Next::Stop)
    }

    /// The binding that the worktree will have. A new task's id is random, because it may be chosen offline.
    fn next_binding(&self, status: &WorktreeStatus, lease: &WorktreeLease) -> Result<Binding> {
        let (agent, now) = (self.cx.agent().map(|agent| agent.name()), status.gatherer().now());
        match &lease.state().binding {
            // An agent takes over another's claim that ran out before it reached the remote.
            Some(binding) if !binding.is_given() && agent.is_some() && lease.status() != Some(LeaseStatus::Live) => {
                Ok(Binding { claimed_by: agent.cloned(), ..binding.clone() })
            }
            Some(binding) => Ok(binding.clone()),
            None => {
                let name = format!("{} {}", agent.map_or("", |name| name.as_str()), &saf_store::random_hex()[..6]);
                let trailer = Trailer { task: TaskId::from_title(&name, now), token: 1 };
                let claimed_by = claimant(&lease.request_facts()?, &lease.request_to_add());
                Ok(Binding {
                    automatic: claimed_by.is_some(),
                    claimed_by,
                    ..Binding::given(trailer, now.clone(), false)
                })
            }
        }
    }

    fn report_granted(&mut self, remote: &LedgerRemote, before: Option<&Task>, task: &Task) -> Result<()> {
        let action = match before.map(Task::lease) {
            None => "claim",
            Some(lease) if lease == task.lease() => return Ok(()),
            Some(lease) if lease.fencing_token == task.lease().fencing_token => "renew",
            Some(lease) if lease.is_live(&saf_store::now()) => "amend",
            Some(_) => "reclaim",
        };
        if action != "renew" {
            let is_new = |scope: &&Scope| {
                action != "amend" || before.is_none_or(|old| !old.lease().scope_prefixes.contains(scope))
            };
            let added = Vec::from_iter(task.lease().scope_prefixes.iter().filter(is_new).cloned());
            let look = || outdated_paths(self.cx, remote.last_answer().as_deref(), &added);
            let outdated: Option<Outdated> =
                self.cx.repo().with_network_deadline(self.deadline, look).unwrap_or_default();
            self.report.notes.extend(outdated.map(|outdated| Problem::new(Code::Ok, outdated)));
        }
        log_task(self.cx, action, task, json!({"automatic": true}))
    }

    /// Has `edit` change the remote's ledger. `None` if the remote cannot be used just now.
    fn update<T>(
        &mut self,
        remote: &LedgerRemote<'a>,
        edit: impl FnMut(&mut Ledger<'a>) -> CommandResult<T>,
    ) -> CommandResult<Option<T>> {
        if !self.may_ask_remote() {
            return Ok(None);
        }
        let started = Instant::now();
        let updated = match self.occasion.network {
            Network::AsUsual => remote.update(edit),
            _ => self.cx.repo().with_network_deadline(self.deadline, || remote.update(edit)),
        };
        match updated {
            Ok((outcome, _)) => Ok(Some(outcome)),
            Err(error) if is_remotes_fault(&error) => {
                self.has_remote_failed = true;
                RemotePause::after_failure(self.cx, started.elapsed());
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }
}

/// The agent's push will report it.
fn is_remotes_fault(error: &CommandError) -> bool {
    error.kind == Kind::CannotCheck || error.has(Code::LedgerRewritten)
}

fn try_extension(
    ledger: &mut Ledger,
    extender: &Extender,
    lease: &WorktreeLease,
    extension: &Extension,
    occasion: &Occasion,
) -> CommandResult<Outcome> {
    let promised = extender.binding.deferred.as_ref().map_or(&[][..], |deferred| &deferred.scopes);
    let mut new_are_free = extension.scopes.iter().skip(promised.len()).map(|scope| extender.is_free(ledger, scope));
    let is_refused = match lease.status() {
        _ if occasion.needs_every_path && !new_are_free.clone().all(|is_free| is_free) => true,
        None => !occasion.work.needs_lease && !new_are_free.any(|is_free| is_free),
        Some(_) => promised.is_empty() && lease.has_lost_its_place(ledger)?,
    };
    if is_refused {
        return Ok(Outcome::Refused);
    }
    let (task, held) = extender.apply(ledger, extension)?;
    Ok(Outcome::Extended { task, held })
}
