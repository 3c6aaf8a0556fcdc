//! The one function that turns an action and the state of a worktree into a verdict.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use saf_engine::{CommandError, CommandResult, Context, WorktreeStatus};
use saf_rules::code::Code;

use crate::action::Action;
use crate::controls::{Approval, Controls, Method};
use crate::objection::{Objection, weigh};
use crate::surroundings::{Surroundings, real};
use crate::touches::Touches;
use crate::verdict::{Decision, Verdict};
use saf_shell::{Analysis, Effect, HookedCommand};

/// What is wrong with an action in itself, whatever the mode and the budget.
pub struct Assessment {
    pub objections: Vec<Objection>,
    read_only: bool,
    preview: bool,
    /// The files that a read-only command reads, which is how some agents read at all.
    reads: Vec<PathBuf>,
    pub network_requests: u64,
    pub hosts: Vec<String>,
    pub hooked: Vec<HookedCommand>,
}

pub struct Ruling {
    pub verdict: Verdict,
    /// `None` unless it is allowed.
    pub method: Option<Method>,
    /// How many steps of the running plan the action takes.
    pub plan_steps: usize,
}

pub struct Guard<'a> {
    pub standing: &'a WorktreeStatus<'a>,
    around: Surroundings<'a>,
    directory: PathBuf,
}

/// The verdict that an agent in the current directory would get. It records nothing.
pub fn preview(cx: &Context, action: &Action) -> CommandResult<Verdict> {
    let standing = WorktreeStatus::of(cx)?;
    let here = std::env::current_dir().map_err(CommandError::cannot_check)?;
    let guard = Guard::new(cx, &standing, &here)?;
    let assessment = guard.assess(action, None)?;
    let state = cx.local().read_guard()?;
    Ok(guard.rule(action, assessment, &state.controls()?, saf_engine::budget::stop_reason(&standing, &state)?)?.verdict)
}

impl<'a> Guard<'a> {
    /// A guard for actions that run in `directory`.
    pub fn new(cx: &'a Context, standing: &'a WorktreeStatus<'a>, directory: &Path) -> CommandResult<Self> {
        Ok(Self { standing, around: Surroundings::new(cx, standing.policy())?, directory: real(directory) })
    }

    pub fn assess(&self, action: &Action, agent: Option<&str>) -> CommandResult<Assessment> {
        let Analysis { effects, read_only, preview, hooked } = self.analyze(action);
        let by_command = matches!(action, Action::Command { .. });
        let mut objections = Touches { around: &self.around, standing: self.standing, by_command }.check(&effects)?;
        let mut hosts = Vec::new();
        let mut network_requests = u64::from(matches!(action, Action::Fetch(hosts) if hosts.is_empty()));
        for effect in &effects {
            match effect {
                Effect::Hazard { code, what } => objections.push(Objection::new(*code, what)),
                Effect::Network(host) if !is_this_machine(host) => {
                    network_requests += 1;
                    hosts.extend(Some(host.clone()).filter(|host| !host.trim().is_empty()));
                    let denying = self.standing.task().filter(|task| !task.contract.may_reach(host));
                    let what = denying.map(|task| format!("the contract of {} does not grant `{host}`", task.id()));
                    objections.extend(what.map(|what| Objection::new(Code::NetworkDenied, what)));
                }
                _ => {}
            }
        }
        if !read_only {
            objections.extend(
                self.standing
                    .lease_violation()?
                    .map(|found| self.standing.to_problem(&found))
                    .map(|problem| Objection::from_problem(problem.code, &problem)),
            );
            let disabled = agent.filter(|agent| !self.standing.policy().adapters.is_active(agent));
            let what =
                disabled.map(|agent| format!("`.safrs/adapter-capabilities.json` does not mark `{agent}` active"));
            objections.extend(what.map(|what| Objection::new(Code::AdapterDisabled, what)));
        }
        if weigh(&objections, read_only).decision >= Decision::Deny {
            network_requests = 0;
        }
        let reads = effects.into_iter().filter_map(|effect| match effect {
            Effect::Read(path) if read_only && by_command => Some(path),
            _ => None,
        });
        Ok(Assessment { objections, read_only, preview, reads: reads.collect(), network_requests, hosts, hooked })
    }

    /// Adds what a person has set, and the `breaker`: why the task is stopped, if it is.
    pub fn rule(
        &self,
        action: &Action,
        assessment: Assessment,
        controls: &Controls,
        breaker: Option<String>,
    ) -> CommandResult<Ruling> {
        let Assessment { mut objections, read_only, preview, reads, .. } = assessment;
        objections
            .extend(breaker.map(|why| Objection::new(Code::BudgetBreaker, format!("this task is stopped: {why}"))));
        objections.extend(controls.check_mode(read_only, preview));
        let from = |directory: &Path, path: &Path| real(&self.around.absolute(directory, path));
        let plan_steps = controls.running_plan().map_or(0, |plan| {
            let taken_by = |action: &Action| {
                plan.steps_taken_by(action, |path| from(self.around.root, path), |path| from(&self.directory, path))
            };
            match action {
                // The same words do something else in another directory.
                Action::Command { .. } if self.directory != self.around.root => taken_by(&Action::Read(reads)),
                Action::Command { .. } => taken_by(action).max(taken_by(&Action::Read(reads))),
                Action::List(paths) if !paths.iter().all(|path| from(&self.directory, path).is_dir()) => 0,
                _ => taken_by(action),
            }
        });
        let method = controls.approve(read_only, plan_steps > 0).map_err(|ask| objections.push(ask)).ok();

        let mut verdict = weigh(&objections, read_only);
        let method = method.filter(|_| verdict.decision == Decision::Allow);
        // An agent's own rules on hosts are not ours to waive.
        let is_local = !matches!(action, Action::Fetch(_));
        verdict.skips_prompt =
            method == Some(Method::ReadOnlyAuto) && controls.approval == Approval::PerStep && is_local;
        if verdict.decision > Decision::Allow && self.standing.has_uncommitted_policy()? {
            verdict.message += " (The policy in the work tree differs from the committed one, which is what counts.)";
        }
        Ok(Ruling { verdict, method, plan_steps })
    }

    pub fn analyze(&self, action: &Action) -> Analysis {
        let each = |paths: &[PathBuf], effect: fn(PathBuf) -> Effect| {
            Vec::from_iter(paths.iter().map(|path| effect(self.around.absolute(&self.directory, path))))
        };
        let (effects, read_only) = match action {
            Action::Command { text, dialect } => {
                return saf_shell::analyze(text, *dialect, &self.directory, &self.around);
            }
            Action::Read(paths) => (each(paths, Effect::Read), true),
            Action::List(_) | Action::Inert => (Vec::new(), true),
            Action::Fetch(hosts) => (hosts.iter().cloned().map(Effect::Network).collect(), true),
            Action::Write(paths) => (each(paths, |path| Effect::Write(path.components().collect())), false),
            Action::Unknown(paths) => (each(paths, Effect::Mention), false),
        };
        // Writing its plan down is what an agent in `plan` mode is there for.
        let is_note =
            |effect: &Effect| matches!(effect, Effect::Write(path) if self.around.is_agents_note(&real(path)));
        let preview = read_only || (!effects.is_empty() && effects.iter().all(is_note));
        Analysis { effects, read_only, preview, hooked: Vec::new() }
    }
}

fn is_this_machine(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
