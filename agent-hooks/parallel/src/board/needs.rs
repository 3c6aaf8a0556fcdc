//! Finds what waits for a person.

use std::collections::HashSet;
use std::path::Path;

use saf_engine::review::{AwaitingReview, Unapproved, last_refused_head};
use saf_engine::{Context, Result};
use saf_guard::configure::{self, Coverage};
use saf_guard::presence::last_started;
use saf_repo::{Id, short};
use saf_report::board::{Need, Place};
use saf_report::{Problem, PushFixes};
use saf_rules::action::requests::AllowRequest;
use saf_rules::board::WhoApproves;

use super::agents::Agents;
use super::leases::{BoundTask, Leases};
use super::worktree::{BoardWorktree, Files};
use crate::land::Progress;

pub struct Needs<'a> {
    pub cx: &'a Context,
    pub current_directory: Option<&'a Path>,
    pub worktrees: &'a [BoardWorktree],
    /// `None` if there is no protected branch.
    pub review: Option<&'a AwaitingReview<'a>>,
}

impl Needs<'_> {
    pub fn requests(&self, requests: &[AllowRequest]) -> Vec<Need> {
        let need = |request: &AllowRequest| {
            let top = &request.question.worktree;
            let worktree = self.worktrees.iter().find(|worktree| worktree.top == Path::new(top));
            Need::allow(request, &worktree.map_or(top.clone(), BoardWorktree::name))
        };
        requests.iter().map(need).collect()
    }

    /// The worktree's tip, if a push of it was refused for want of an approval that it still lacks.
    pub fn was_refused(&self, worktree: &BoardWorktree) -> Option<(Id, Unapproved)> {
        let head = last_refused_head(&worktree.local).filter(|head| Some(*head) == worktree.commits.tip)?;
        Some((head, self.review?.at(head).ok()??))
    }

    pub fn approvals(&self) -> Result<Vec<Need>> {
        let Some(review) = self.review else { return Ok(Vec::new()) };
        let approve = |head| format!("saf approve {}", short(head));
        let (mut needs, mut heads) = (Vec::new(), HashSet::new());
        for (worktree, files) in self.readable().filter(|(worktree, _)| !worktree.commits.have_landed) {
            let name = worktree.name();
            if let Some(Progress::AwaitsApproval { head, fix }) = &files.landing {
                let who = review.at(*head).ok().flatten().map_or(WhoApproves::Reader, |it| it.who_approves);
                needs.extend(heads.insert(*head).then(|| Need::approval(&name, fix.clone(), who)));
            } else if let Some((head, found)) = self.was_refused(worktree).filter(|(head, _)| heads.insert(*head)) {
                needs.push(
                    match self
                        .cx
                        .home_remote()
                        .filter(|_| found.who_approves != WhoApproves::Reader && !found.is_pushed)
                    {
                        Some(remote) => {
                            let branch = format!("refs/heads/review/{}", short(head));
                            let push = PushFixes::new(&remote, short(head)).push(&branch);
                            Need::push_for_review(&self.place(worktree, &name), &push)
                        }
                        None => Need::approval(&name, approve(head), found.who_approves),
                    },
                );
            }
        }
        let pushed = review.branches_for_user()?.into_iter().filter(|(_, head)| heads.insert(*head));
        needs.extend(pushed.map(|(name, head)| Need::approval(&name, approve(head), WhoApproves::Reader)));
        Ok(needs)
    }

    pub fn budgets(&self, leases: &Leases) -> Vec<Need> {
        let (mut needs, mut tasks) = (Vec::new(), HashSet::new());
        for (worktree, _) in self.readable() {
            if let Ok(Some(BoundTask { id, stop_reason: Some(reason), is_lost: false, .. })) =
                leases.bound_in(&worktree.local)
                && tasks.insert(id.clone())
            {
                needs.push(Need::budget(&self.place(worktree, &worktree.name()), &id, &reason));
            }
        }
        needs
    }

    /// Where no client is set up or started at all, only Git's hooks are expected.
    pub fn guards(&self, agents: &Agents) -> Result<Vec<Need>> {
        let tops = Vec::from_iter(self.readable().map(|(worktree, _)| worktree.top.as_path()));
        let (mut coverage, mut needs) = (Coverage::of(self.cx, &tops)?, self.inactive_git_hooks());
        for (BoardWorktree { top, local, .. }, _) in self.readable() {
            // A client that has called the guard may have it in the user's own settings.
            if let Some(client) = last_started(local).filter(|client| !agents.has_called(*client, top)) {
                coverage.add_use(top, client);
            }
        }
        for (worktree @ BoardWorktree { top, .. }, _) in self.readable() {
            let name = worktree.name();
            let (present, missing): (Vec<_>, Vec<_>) =
                coverage.clients_in(top).into_iter().partition(|client| configure::is_present(top, *client));
            if !missing.is_empty() {
                let clients = Vec::from_iter(missing.iter().map(|client| client.name()));
                needs.push(Need::guard(&self.place(worktree, &name), &clients));
            }
            // These fixes name files from the top of the work tree.
            let place = Place { directory: Some(top), ..self.place(worktree, &name) };
            let problems = present.into_iter().filter_map(|client| configure::inspect(top, client).into_iter().next());
            needs.extend(problems.filter_map(|problem| Need::hooks(&place, 0, &problem)));
        }
        Ok(needs)
    }

    /// Worktrees share their hooks, so one cause is one need.
    fn inactive_git_hooks(&self) -> Vec<Need> {
        let mut causes: Vec<(&Problem, Vec<&BoardWorktree>)> = Vec::new();
        for (worktree, files) in self.readable() {
            let Some(problem) = &files.hooks_problem else { continue };
            match causes.iter_mut().find(|(known, _)| *known == problem) {
                Some((_, worktrees)) => worktrees.push(worktree),
                None => causes.push((problem, vec![worktree])),
            }
        }
        let needs = causes.into_iter().filter_map(|(problem, worktrees)| {
            let nearest = worktrees.iter().find(|worktree| self.is_here(worktree)).or(worktrees.first())?;
            Need::hooks(&self.place(nearest, &nearest.name()), worktrees.len() - 1, problem)
        });
        needs.collect()
    }

    /// No command can run in the others.
    fn readable(&self) -> impl Iterator<Item = (&BoardWorktree, &Files)> {
        self.worktrees.iter().filter_map(|worktree| Some((worktree, worktree.files.as_ref().ok()?)))
    }

    fn is_here(&self, worktree: &BoardWorktree) -> bool {
        self.cx.repo().work_dir() == Some(&worktree.top)
    }

    fn place<'p>(&'p self, worktree: &'p BoardWorktree, name: &'p str) -> Place<'p> {
        Place { name, directory: (!self.is_here(worktree)).then_some(&worktree.top), reader: self.current_directory }
    }
}
