//! Which scopes a lease gets when saf extends it for an agent.

use std::collections::HashSet;

use crate::policy::Policy;
use crate::scope::Scope;
use crate::task::Task;

/// Every event lists all of a lease's scopes, and every hook reads all of its task's events. So after this many
/// amendments a new file brings its directory, if that is free.
const MAX_EXACT_AMENDMENTS: u64 = 128;
/// The same for one change of very many files. A lease that has this many scopes all the same gets top directories.
const MAX_EXACT_SCOPES: usize = 256;

pub struct ScopeFacts<'a> {
    /// `None` for a new one.
    pub task: Option<&'a Task>,
    pub is_live: bool,
    pub is_given: bool,
    pub policy: &'a Policy,
    /// Whether no other live lease is in the way of a scope.
    pub is_free: &'a dyn Fn(&Scope) -> bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct NextScopes {
    pub lease: Vec<Scope>,
    /// A given task's keeps what others hold for now, because that is the agent's boundary.
    pub contract: Vec<Scope>,
    /// Those that the lease had, or was to get, and another has.
    pub held: Vec<Scope>,
}

/// Whether others have taken the place of a lease that ran out. A given task is one piece of work, so any path counts.
/// An agent's own is only a reservation, and goes on with what is left.
pub fn is_taken(task: &Task, is_given: bool, is_free: impl Fn(&Scope) -> bool) -> bool {
    let scopes = &task.lease().scope_prefixes;
    let taken = scopes.iter().filter(|scope| !is_free(scope)).count();
    taken > 0 && (is_given || taken == scopes.len())
}

pub fn next_scopes(facts: &ScopeFacts, wanted: &[Scope]) -> NextScopes {
    let present = facts.task.iter().flat_map(|task| &task.lease().scope_prefixes).cloned();
    let (mut lease, mut held): (Vec<_>, Vec<_>) = present.partition(|scope| facts.is_live || (facts.is_free)(scope));
    let amendments = facts.task.map_or(0, |task| task.lease().fencing_token);
    let is_long = amendments >= MAX_EXACT_AMENDMENTS || lease.len() + wanted.len() > MAX_EXACT_SCOPES;
    // One script may change very many files, so the search for a scope that covers one must not grow with them.
    let mut folded: HashSet<_> = lease.iter().map(|scope| scope.folded().to_owned()).collect();
    for scope in wanted {
        if folded.contains(scope.folded()) || directories(scope.folded()).any(|above| folded.contains(above)) {
            continue;
        }
        if !(facts.is_free)(scope) {
            held.push(scope.clone());
            continue;
        }
        let to_the_top = lease.len() > MAX_EXACT_SCOPES;
        let wider = (is_long && !facts.is_given).then(|| widen(facts, scope, to_the_top)).flatten();
        let added = wider.unwrap_or_else(|| scope.clone());
        if added.as_str().ends_with('/') {
            lease.retain(|own| !added.includes(own));
        }
        folded.insert(added.folded().to_owned());
        lease.push(added);
    }
    let boundary = facts.task.filter(|_| facts.is_given).map_or(&[][..], |task| &task.contract.write_scopes);
    let beyond = lease.iter().filter(|scope| !boundary.iter().any(|own| own.folded() == scope.folded()));
    let contract = Vec::from_iter(boundary.iter().chain(beyond).cloned());
    NextScopes { lease, contract, held }
}

/// The directories above a scope, from the top.
fn directories(scope: &str) -> impl DoubleEndedIterator<Item = &str> {
    scope.match_indices('/').map(|(slash, _)| &scope[..=slash])
}

/// A free directory around `scope` that is no riskier than it.
fn widen(facts: &ScopeFacts, scope: &Scope, to_the_top: bool) -> Option<Scope> {
    let risk = |scope: &Scope| facts.policy.sensitive.classify(&scope.as_path()).risk();
    let upwards = directories(scope.as_str()).rev().take(if to_the_top { usize::MAX } else { 1 });
    let upwards = upwards.filter_map(|text| text.parse().ok());
    upwards.take_while(|directory| risk(directory) <= risk(scope) && (facts.is_free)(directory)).last()
}
