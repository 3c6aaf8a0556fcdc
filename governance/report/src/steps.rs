//! Tells an agent which of a refusal's fixes it may run itself, and which takes a person.

use saf_rules::code::Code;
use saf_rules::ids::AgentName;
use saf_rules::{quote, secrets};

use crate::problem::Problem;

pub struct Steps {
    own: Vec<String>,
    /// The best of those that the guard would not allow the agent.
    persons: Option<String>,
}

impl Steps {
    pub fn sort(fixes: Vec<String>, may_run: impl Fn(&str) -> bool) -> Self {
        let (own, others): (Vec<_>, Vec<_>) = fixes.into_iter().partition(|fix| may_run(fix));
        Self { own, persons: others.into_iter().next() }
    }

    /// Sentences that can follow a message, each with a space before it.
    pub fn sentences(&self) -> String {
        let own = Vec::from_iter(self.own.iter().map(|fix| format!("`{fix}`"))).join(" or ");
        let own = (!own.is_empty()).then(|| format!(" You may run {own}."));
        own.into_iter().chain(self.persons_sentence().map(|sentence| format!(" {sentence}."))).collect()
    }

    /// An agent that has a step of its own must not read that it needs a person.
    fn persons_sentence(&self) -> Option<String> {
        let who = if self.own.is_empty() { "A person must" } else { "Only a person may" };
        Some(format!("{who} run or approve `{}`", self.persons.as_ref()?))
    }
}

/// `problem` as an agent should read it: each fix is one that it may run, and a person's step is in the message.
pub fn for_agent(problem: Problem, may_run: impl Fn(&str) -> bool) -> Problem {
    let mut steps = Steps::sort(problem.fixes(), may_run);
    let mut problem = Problem { fix: None, alternatives: Vec::new(), ..problem };
    steps.persons.take_if(|fix| problem.message.contains(&owner_must_run(fix)));
    problem.message.extend(steps.persons_sentence().map(|sentence| format!(". {sentence}")));
    steps.own.into_iter().fold(problem, Problem::fix)
}

/// A server and a gate cannot tell who reads this, so it says to everyone that it takes a person.
pub(crate) fn owner_must_run(command: &str) -> String {
    format!("that takes a person: the owner must run `{command}`")
}

/// The last words of an `ask`. Nothing follows the command, so that it can be copied to the end of the line.
pub fn ask_a_person(request_id: &str, client_can_ask: bool) -> String {
    let when = if client_can_ask { "If nobody can be asked here," } else { "Nobody can be asked here, so" };
    format!(" {when} tell the user. The same action passes after a person runs: saf allow {request_id}")
}

/// saf's refusal to run for `agent` with these arguments.
pub fn human_only(agent: &AgentName, args: &[String]) -> Problem {
    let command = secrets::redact(&args.iter().fold("saf".to_owned(), |line, arg| line + " " + &quote::shell(arg)));
    let message = format!("the agent {agent} started this command, and may not. A person must run `{command}`");
    Problem::new(Code::HumanOnly, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_is_offered_only_what_it_may_run() {
        let problem = ["saf a", "git b", "saf c", "git d"].into_iter().fold(Problem::new(Code::Ok, "no"), Problem::fix);
        let is_git = |fix: &str| fix.starts_with("git");
        let read = for_agent(problem.clone(), is_git);
        assert_eq!(read.fixes(), ["git b", "git d"]);
        assert_eq!(read.message, "no. Only a person may run or approve `saf a`");
        assert_eq!(for_agent(problem.clone(), |_| false).message, "no. A person must run or approve `saf a`");
        let said = Problem::new(Code::Ok, owner_must_run("saf a"));
        assert_eq!(for_agent(said.clone().fix("saf a"), is_git), said);
        assert_eq!(for_agent(problem.clone(), |_| true), problem);
        assert_eq!(
            Steps::sort(problem.fixes(), is_git).sentences(),
            " You may run `git b` or `git d`. Only a person may run or approve `saf a`."
        );
        assert_eq!(Steps::sort(Vec::new(), is_git).sentences(), "");
    }
}
