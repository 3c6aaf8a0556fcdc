//! The gate on the server: the rules of a push, with the server's clock and ledger.

use std::rc::Rc;

use saf_repo::{Commit, Id, short};
use saf_rules::judge::{Obstacle, Undo, is_wip};
use saf_rules::policy::{DEFAULT_LEDGER_REF, Policy};
use saf_rules::problem::{Code, Problem};
use saf_store::ledger::Ledger;

use super::push_advice::RefusedPush;
use super::ref_update::{Destination, RefUpdate, judge_update};
use crate::judge::{Finding, Judge, Site, Vantage, problems};
use crate::policy::{Protected, USUAL_BRANCHES, require_readable};
use crate::unchecked::{PROBE_ANSWER, PROBE_REF};
use crate::{Context, Error, Result};

struct Server {
    protected: Option<Protected>,
    policy: Rc<Policy>,
    /// Every branch but the ledger's.
    branches: Vec<(String, Id)>,
}

impl Server {
    fn of(cx: &Context) -> Result<Self> {
        let protected = cx.pick_protected(cx.repo.branch()?, |name| Ok(cx.repo.resolve(name)?))?;
        let policy = cx.strictest(protected.as_ref(), &[])?;
        let mut branches = cx.repo.refs("refs/heads/")?;
        branches.retain(|(name, _)| name != policy.settings.ledger_ref());
        Ok(Self { protected, policy, branches })
    }

    fn tips(&self, wanted: impl Fn(&str) -> bool) -> Vec<Id> {
        self.branches.iter().filter(|(name, _)| wanted(name)).map(|(_, tip)| *tip).collect()
    }

    /// Refuses a new branch that the policy would be read from instead, such as an unborn `HEAD`'s.
    /// It could start from a commit that has an old policy, and old reviewers.
    fn check_takeover(&self, cx: &Context, update: &RefUpdate) -> Result<Option<Problem>> {
        let governing = self.protected.as_ref().filter(|protected| protected.policy.is_some());
        let (Some(governing), None, Some(_)) = (governing, update.old, update.new) else { return Ok(None) };
        let first = cx
            .repo
            .branch()?
            .into_iter()
            .chain(USUAL_BRANCHES.map(str::to_owned))
            .find(|name| *name == update.name || self.branches.contains(&(name.clone(), governing.tip)));
        let message = format!(
            "`{}` would become the branch that the policy is read from; first point the server's `HEAD` at the present one",
            update.name
        );
        Ok((first.as_ref() == Some(&update.name)).then(|| Problem::new(Code::ProtectedRef, message)))
    }

    fn check_ledger_update(&self, cx: &Context, update: &RefUpdate) -> Result<Vec<Problem>> {
        let (None, Some(new)) = (update.ledger_rewind(cx), update.new) else {
            return Ok(Vec::from_iter(update.ledger_rewind(cx)));
        };
        let faults = match Ledger::check_update(&cx.repo, update.old, new, &self.policy) {
            Err(invalid @ saf_store::Error::LedgerInvalid { .. }) => vec![invalid.to_string()],
            checked => checked?,
        };
        Ok(faults.iter().map(|fault| Problem::new(Code::LedgerInvalid, fault)).collect())
    }
}

impl Destination for Server {
    fn branch_tips(&self) -> Result<Vec<Id>> {
        Ok(self.tips(|_| true))
    }

    fn accepted_tips(&self) -> Result<Vec<Id>> {
        Ok(self.tips(|name| !is_wip(name)))
    }

    fn reviewed_tips(&self, policy: &Policy) -> Result<Vec<Id>> {
        Ok(self.tips(|name| policy.protects(name)))
    }

    fn judge_new(&self, judge: &Judge, _tip: Id, commits: &[Rc<Commit>]) -> Result<Vec<Finding>> {
        Ok(judge.judge_commits(commits, Site::Push)?.findings)
    }
}

pub fn pre_receive(cx: &Context, mut updates: Vec<RefUpdate>) -> Result<()> {
    if matches!(&updates[..], [RefUpdate { name, old: None, new: None, .. }] if name == PROBE_REF) {
        return Err(Problem::new(Code::ProtectedRef, PROBE_ANSWER).into());
    }
    for update in &mut updates {
        // A push to an alias moves the ref behind it, and a deletion need not say what it deletes.
        update.name = cx.repo.symbolic_target(&update.name)?.unwrap_or_else(|| update.name.clone());
        update.old = update.old.or(cx.repo.resolve(&update.name)?.filter(|_| update.new.is_none()));
    }
    judge_receipt(cx, &updates).inspect_err(|error| cx.audit_refusal("receive", error))
}

fn judge_receipt(cx: &Context, updates: &[RefUpdate]) -> Result<()> {
    let server = Server::of(cx)?;
    let ledger_ref = server.policy.settings.ledger_ref();
    let (to_ledger, updates): (Vec<_>, Vec<_>) =
        updates.iter().partition(|update| [ledger_ref, DEFAULT_LEDGER_REF].contains(&update.name.as_str()));
    let (mut found, mut ledger_tip) = (Vec::new(), cx.repo.resolve(ledger_ref)?);
    for update in to_ledger {
        found.extend(server.check_ledger_update(cx, update)?);
        if found.is_empty() && update.name == ledger_ref {
            ledger_tip = update.new;
        }
    }

    let needs_ledger = updates.iter().any(|update| update.needs_ledger(&server.policy));
    let ledger = Ledger::at(&cx.repo, ledger_tip.filter(|_| needs_ledger))?;
    let judge = Judge::at(Vantage::Server, cx, ledger, server.protected.clone());
    let tips = cx.repo.present(updates.iter().filter_map(|update| update.new))?;
    // Only branches vouch for a commit. One that was parked on any other ref is judged when it leaves there.
    let unaccepted = cx.repo.new_commits(&tips, &server.accepted_tips()?)?;
    let unaccepted = unaccepted.iter().map(|commit| commit.id).collect();
    for update in updates {
        found.extend(server.check_takeover(cx, update)?);
        let findings = judge_update(&judge, &server, update, &unaccepted)?;
        if !findings.is_empty() {
            let explained = explain(&judge, &server, update, &findings)?;
            found.extend(Vec::from_iter(explained.into_iter().filter(|problem| !found.contains(problem))));
        }
    }
    if found.is_empty() { Ok(()) } else { Err(Error::refused(found)) }
}

/// The server cannot see the pusher's work tree, so it offers no command that changes one.
fn explain(judge: &Judge, server: &Server, update: &RefUpdate, findings: &[Finding]) -> Result<Vec<Problem>> {
    let mut advice = judge.advice(Undo::Blocked(Obstacle::Unseen), findings);
    if let Some(tip) = judge.cx.repo.present(update.new)?.pop() {
        let (remote, source) = ("origin".to_owned(), short(tip));
        let branches = &server.branches.iter().cloned().collect();
        let push = RefusedPush { judge, destination: server, branches, update, tip, remote, source };
        push.add_ways(&mut advice, None, findings)?;
    }
    Ok(problems(findings, &advice))
}

/// What would keep a server from letting good work in.
pub fn examine_server(cx: &Context) -> Result<Vec<Problem>> {
    let server = Server::of(cx)?;
    let ledger = Ledger::at(&cx.repo, cx.repo.resolve(server.policy.settings.ledger_ref())?);
    let faults = [require_readable(&server.policy), ledger.map(drop).map_err(Error::from)];
    let mut found: Vec<_> = faults.into_iter().filter_map(Result::err).flat_map(|error| error.problems).collect();
    // A code owner can approve only on a host that has pull requests.
    let signers = cx.allowed_signers(server.protected.map(|protected| protected.tip))?;
    if !server.policy.settings.solo && !saf_rules::judge::names_reviewer(signers.as_bytes()) {
        let message =
            "the protected branch names no reviewer in `.safrs/allowed_signers`, so nobody can approve R2 or R3 work";
        found.push(Problem::new(Code::SetupIncomplete, message));
    }
    Ok(found)
}
