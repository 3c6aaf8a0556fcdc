//! `--wait`: repeats a claim, an amend or a reclaim once the paths that it was refused are free.

use std::collections::HashSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use saf_report::{Situation, Undo};
use saf_rules::code::Code;
use saf_rules::ids::TaskId;
use saf_rules::lease::{Lease, Reaction, WaitNotice};
use saf_rules::policy::Policy;
use saf_rules::scope::Scope;
use saf_rules::task::Task;
use saf_rules::violation::TaskViolation;
use saf_store::ledger::{Ledger, LedgerRemote};

use super::lease_writer::LeaseWriter;
use super::upkeep::renew_while_waiting;
use super::wanted::announce;
use crate::context::Context;
use crate::error::{CommandError, CommandResult, Kind, Result};
use crate::merged::finished_among;
use crate::protected::current_policy;

const MIN_PAUSE: Duration = Duration::from_millis(250);
const MAX_PAUSE: Duration = Duration::from_secs(5);
/// While the remote's branches stand still, only a local change can finish a task. Looking for one starts Git.
const MERGE_CHECK_INTERVAL: Duration = Duration::from_secs(3);

/// Calls `attempt`, and again whenever the scopes that were held are free, until `limit` is over. `attempt` must keep
/// no lock once it has returned. `tell` is for news that does not end the wait.
pub fn wait_for_paths<T>(
    cx: &Context,
    limit: Duration,
    tell: &dyn Fn(&str),
    attempt: impl Fn() -> CommandResult<T>,
) -> CommandResult<T> {
    let started = Instant::now();
    loop {
        let outcome = attempt();
        let Some(wanted) = outcome.as_ref().err().and_then(held_scopes).filter(|_| started.elapsed() < limit) else {
            return outcome;
        };
        let mut waiter = Waiter::new(cx, wanted, tell)?;
        let (mut pause, mut announced) = (Duration::ZERO, None);
        while started.elapsed() < limit {
            announced = announced.or_else(|| announce(cx.local(), &waiter.wanted));
            std::thread::sleep(pause.min(limit.saturating_sub(started.elapsed())));
            let asked = Instant::now();
            renew_while_waiting(cx);
            match waiter.is_free() {
                // A pause, in case the attempt is refused for what the poll cannot see.
                Ok(true) if pause.is_zero() => std::thread::sleep(MIN_PAUSE),
                Ok(true) => break,
                Err(error) if error.kind == Kind::Refused => return Err(error),
                // The remote may be back before the time is over. If not, the last attempt says so.
                Ok(false) | Err(_) => {}
            }
            pause = pause_after(asked, started);
        }
    }
}

/// How long to pause after a poll that began at `asked`, in a wait that `started` then.
pub fn pause_after(asked: Instant, started: Instant) -> Duration {
    (asked.elapsed() * 10).max(started.elapsed() / 100).clamp(MIN_PAUSE, MAX_PAUSE)
}

/// One poll for a waiter that holds nothing itself: for each list of scopes, the leases that a claim would be refused
/// for.
pub fn holders_of(cx: &Context, wanted: &[Vec<Scope>]) -> CommandResult<Vec<Vec<Lease>>> {
    let policy = current_policy(cx)?;
    let (ledger, writer) = (cx.ledger_remote(&policy).peek()?, LeaseWriter::new(cx, &policy, None));
    let holders: Vec<_> =
        wanted.iter().map(|scopes| writer.in_the_way(&ledger, None, scopes)).collect::<Result<_>>()?;
    let finished = finished_among(cx, &ledger, &holders.concat()).unwrap_or_default();
    let is_open = |task: &&Rc<Task>| finished.iter().all(|other| other.id() != task.id());
    Ok(holders.iter().map(|tasks| tasks.iter().filter(is_open).map(|task| task.lease().clone()).collect()).collect())
}

/// The scopes that others hold, if nothing else is wrong.
pub(super) fn held_scopes(refusal: &CommandError) -> Option<Vec<Scope>> {
    let held = refusal.problems.iter().map(|problem| problem.path.as_ref().filter(|_| problem.code == Code::ScopeHeld));
    held.map(|path| path?.parse().ok()).collect::<Option<Vec<_>>>().filter(|scopes| !scopes.is_empty())
}

struct Waiter<'c> {
    cx: &'c Context,
    policy: Rc<Policy>,
    ledger_remote: LedgerRemote<'c>,
    wanted: Vec<Scope>,
    tell: &'c dyn Fn(&str),
    own: Option<TaskId>,
    /// The ledger at the last poll.
    seen: Option<Ledger<'c>>,
    /// The tasks that have been in the way. A new one may close a cycle, so it calls for a new notice.
    holders: HashSet<TaskId>,
    /// The ids of the notices that this has written or passed on.
    written: HashSet<String>,
    /// The tasks that have started to wait since this one did.
    later: Vec<TaskId>,
    has_told: bool,
    merges_checked_at: Option<Instant>,
}

impl<'c> Waiter<'c> {
    fn new(cx: &'c Context, wanted: Vec<Scope>, tell: &'c dyn Fn(&str)) -> Result<Self> {
        let policy = current_policy(cx)?;
        Ok(Self {
            cx,
            ledger_remote: cx.ledger_remote(&policy),
            policy,
            wanted,
            tell,
            own: cx.bound_task_id(),
            seen: None,
            holders: HashSet::new(),
            written: HashSet::new(),
            later: Vec::new(),
            has_told: false,
            merges_checked_at: None,
        })
    }

    /// Asks the remote once. It is a refusal if this worktree's task must give way to one that it waits for.
    fn is_free(&mut self) -> CommandResult<bool> {
        let ledger = self.ledger_remote.peek()?;
        let writer = LeaseWriter::new(self.cx, &self.policy, None);
        let holders = writer.in_the_way(&ledger, self.own.as_ref(), &self.wanted)?;
        if holders.is_empty() || self.are_finished(&ledger, &holders) {
            return Ok(true);
        }
        let notices = self.seen.as_ref().map_or(Ok(Vec::new()), |seen| ledger.waits_since(seen))?;
        // Nobody waits for a worker who holds nothing.
        let own = self.own.as_ref().map_or(Ok(None), |id| ledger.task(id))?;
        if let Some(own) = own.filter(|task| task.lease().is_live(&saf_store::now())) {
            for notice in notices {
                self.react(&ledger, own.lease(), notice)?;
            }
            if holders.iter().any(|task| !self.holders.contains(task.id())) {
                self.write(WaitNotice::new(saf_store::random_hex(), own.id(), &self.wanted))?;
                self.holders.extend(holders.iter().map(|task| task.id().clone()));
            }
        }
        self.seen = Some(ledger);
        Ok(false)
    }

    fn are_finished(&mut self, ledger: &Ledger, holders: &[Rc<Task>]) -> bool {
        let branches = |ledger: &Ledger| ledger.remote_refs().map(|refs| refs.listing.refs.clone());
        let is_unchanged = self.seen.as_ref().is_some_and(|seen| branches(seen) == branches(ledger));
        if is_unchanged && self.merges_checked_at.is_some_and(|time| time.elapsed() < MERGE_CHECK_INTERVAL) {
            return false;
        }
        self.merges_checked_at = Some(Instant::now());
        finished_among(self.cx, ledger, holders).is_ok_and(|finished| finished.len() == holders.len())
    }

    fn react(&mut self, ledger: &Ledger, own: &Lease, notice: WaitNotice) -> CommandResult<()> {
        let Some(first) = notice.tasks.first().map_or(Ok(None), |id| ledger.task(id))? else { return Ok(()) };
        let is_known = self.written.contains(&notice.id);
        match &notice.tasks[..] {
            [_] if is_known && *first.id() == own.task_id => self.later.clear(),
            [other] if *other != own.task_id => self.later.push(other.clone()),
            _ => {}
        }
        match notice.reaction(own, first.lease(), &self.later) {
            Reaction::PassOn if !is_known => self.write(notice.passed_on(&own.task_id, &self.wanted))?,
            Reaction::GiveWay(scopes) if is_known => {
                let is_all = scopes.len() == own.scope_prefixes.len();
                let cycle = TaskViolation::WaitCycle { tasks: notice.tasks, scopes, is_all };
                let directory = self.cx.repo().work_tree().prefix();
                let situation = Situation { directory, ..Situation::new(saf_store::now(), Undo::Nothing) };
                return Err(saf_report::to_problem(&cycle.into(), &situation).into());
            }
            Reaction::WaitOn if !self.has_told => {
                self.has_told = true;
                (self.tell)(&saf_report::wait_cycle_note(&notice.tasks));
            }
            _ => {}
        }
        Ok(())
    }

    fn write(&mut self, notice: WaitNotice) -> CommandResult<()> {
        self.ledger_remote.update(|ledger| ledger.add_wait(&notice).map_err(CommandError::from))?;
        self.written.insert(notice.id);
        Ok(())
    }
}
