//! What a worker is doing, as `saf board` shows it.

use crate::action::is_active;
use crate::code::Code;
use crate::spending::MAX_WORKING_GAP_SECONDS;

/// An agent that still acts this long after it has asked a person has gone on without the answer.
const GONE_ON_SECONDS: i64 = 60;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Activity {
    Working,
    Idle,
    /// For those who are named.
    Waiting(Vec<String>),
    Blocked(Obstacle),
    Landing,
    Landed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Deleted,
    NotCheckedOut,
    /// With the cause.
    Unreadable(String),
    Budget,
    LeaseLost,
    Paused,
    Request,
    Approval,
    LandStopped(Code),
}

/// For whom `saf approve` works.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhoApproves {
    Reader,
    Others,
    NobodyListed,
}

/// Times are Unix seconds.
#[derive(Clone, Debug, Default)]
pub struct AgentFacts {
    pub last_active: i64,
    pub client_has_exited: bool,
    /// Whether a command of its has begun and not ended.
    pub runs_command: bool,
    /// The time of its newest request that waits for `saf allow`.
    pub asked_at: Option<i64>,
    /// Who still holds the paths that the guard has refused it, if it has changed nothing since.
    pub held_up_by: Vec<String>,
}

impl AgentFacts {
    pub fn is_present(&self, now: i64) -> bool {
        !self.client_has_exited && is_active(self.last_active, now)
    }

    fn is_working(&self, now: i64) -> bool {
        self.is_present(now) && (self.runs_command || now.saturating_sub(self.last_active) <= MAX_WORKING_GAP_SECONDS)
    }

    fn needs_an_answer(&self, now: i64) -> bool {
        let has_gone_on = |asked| self.is_working(now) && self.last_active.saturating_sub(asked) > GONE_ON_SECONDS;
        self.asked_at.is_some_and(|asked| !has_gone_on(asked))
    }
}

#[derive(Clone, Debug, Default)]
pub struct WorktreeFacts {
    /// What stops any work there.
    pub obstacle: Option<Obstacle>,
    pub is_landing: bool,
    /// What has kept its commits from landing.
    pub landing_obstacle: Option<Obstacle>,
    /// Whether it has made commits, and the protected branch has them all.
    pub commits_have_landed: bool,
    pub has_uncommitted_changes: bool,
    /// Who holds the paths that a running `--wait` wants.
    pub waits_for: Option<Vec<String>>,
    pub agents: Vec<AgentFacts>,
}

/// Where several states are true, it is the one that says most about what comes next.
pub fn of_worktree(facts: &WorktreeFacts, now: i64) -> Activity {
    let agents = || facts.agents.iter();
    if facts.is_landing {
        return Activity::Landing;
    }
    if let Some(obstacle) = &facts.obstacle {
        return Activity::Blocked(obstacle.clone());
    }
    if agents().any(|agent| agent.needs_an_answer(now)) {
        return Activity::Blocked(Obstacle::Request);
    }
    let held_up = agents().find(|agent| agent.is_present(now) && !agent.held_up_by.is_empty());
    if let Some(holders) = facts.waits_for.as_ref().or(held_up.map(|agent| &agent.held_up_by)) {
        return Activity::Waiting(holders.clone());
    }
    match &facts.landing_obstacle {
        _ if facts.commits_have_landed && !facts.has_uncommitted_changes => Activity::Landed,
        Some(obstacle) if !facts.commits_have_landed => Activity::Blocked(obstacle.clone()),
        _ if agents().any(|agent| agent.is_working(now)) => Activity::Working,
        _ => Activity::Idle,
    }
}

/// Of a lease that is held elsewhere, only its events are known, and they are rarer than its holder's actions.
pub fn of_lease(last_event: i64, is_stopped: bool, now: i64) -> Activity {
    if is_stopped {
        Activity::Blocked(Obstacle::Budget)
    } else if is_active(last_event, now) {
        Activity::Working
    } else {
        Activity::Idle
    }
}

#[cfg(test)]
mod tests {
    use super::Activity::{Blocked, Idle, Landed, Landing, Waiting, Working};
    use super::Obstacle::{Approval, Budget, LandStopped, Paused, Request};
    use super::*;

    const NOW: i64 = 100_000;

    fn acted(minutes_ago: i64) -> AgentFacts {
        AgentFacts { last_active: NOW - minutes_ago * 60, ..AgentFacts::default() }
    }

    #[test]
    fn a_worktree_has_the_state_that_says_most() {
        let with = |agent: AgentFacts| WorktreeFacts { agents: vec![acted(600), agent], ..WorktreeFacts::default() };
        let (busy, ana) = (|| with(acted(0)), || vec!["ana".to_owned()]);
        let landed = || WorktreeFacts { commits_have_landed: true, ..busy() };
        let asked = |minutes_ago: i64, agent| with(AgentFacts { asked_at: Some(NOW - minutes_ago * 60), ..agent });
        let conflict = LandStopped(Code::LandConflict);
        let cases = [
            ("no agent", WorktreeFacts::default(), Idle),
            ("an action just now", busy(), Working),
            ("a long pause", with(acted(6)), Idle),
            ("a long command", with(AgentFacts { runs_command: true, ..acted(20) }), Working),
            ("an end that was never reported", with(AgentFacts { runs_command: true, ..acted(31) }), Idle),
            ("an exit", with(AgentFacts { client_has_exited: true, runs_command: true, ..acted(0) }), Idle),
            ("a request", asked(0, acted(0)), Blocked(Request)),
            ("a request overnight", asked(600, AgentFacts { client_has_exited: true, ..acted(590) }), Blocked(Request)),
            ("work after a request", asked(10, acted(1)), Working),
            ("a held path", with(AgentFacts { held_up_by: ana(), ..acted(10) }), Waiting(ana())),
            ("a held path long ago", with(AgentFacts { held_up_by: ana(), ..acted(31) }), Idle),
            ("a wait", WorktreeFacts { waits_for: Some(ana()), ..landed() }, Waiting(ana())),
            ("a pause", WorktreeFacts { obstacle: Some(Paused), waits_for: Some(ana()), ..busy() }, Blocked(Paused)),
            ("a person lands", WorktreeFacts { obstacle: Some(Paused), is_landing: true, ..busy() }, Landing),
            ("a conflict", WorktreeFacts { landing_obstacle: Some(conflict.clone()), ..busy() }, Blocked(conflict)),
            ("landed just now", landed(), Landed),
            ("merged on the host", WorktreeFacts { landing_obstacle: Some(Approval), ..landed() }, Landed),
            ("an edit after landing", WorktreeFacts { has_uncommitted_changes: true, ..landed() }, Working),
        ];
        for (name, facts, expected) in cases {
            assert_eq!(of_worktree(&facts, NOW), expected, "{name}");
        }
    }

    #[test]
    fn a_lease_elsewhere_goes_by_its_last_event() {
        for (age, is_stopped, expected) in [(600, false, Working), (3600, false, Idle), (0, true, Blocked(Budget))] {
            assert_eq!(of_lease(NOW - age, is_stopped, NOW), expected);
        }
    }
}
