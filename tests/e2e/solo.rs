//! Under `solo`, an agent's risky work waits for the owner.

use serde_json::json;

use crate::github_kit::PullRequest;
use crate::kit::github_replies::pull_request;
use crate::kit::{CLIENTS, Team, Worktree};

const LOGIN: &str = "src/auth/login.py";
const SOLO: (&str, &str) = (".safrs/saf.json", r#"{"solo": true}"#);
const UNCHECKED_PUSH: &str = "git push -q --no-verify origin HEAD:main";

fn agent_commits(here: &Worktree, path: &str) {
    here.edit(path).agent("claude", "one").run("git commit -qm Work").ok();
}

#[test]
fn each_clients_risky_commit_waits_for_the_owner() {
    let team = Team::with(&[SOLO]).check_on_server();
    let ana = team.member("ana");
    for client in CLIENTS {
        let agent = ana.edit(LOGIN).agent(client, "one");
        agent.run("git commit -qm Login").ok();
        ana.sh("git push")
            .refused("APPROVAL_REQUIRED")
            .says(&agent.name())
            .says("the owner must run `saf approve HEAD`");
    }
    ana.sh(UNCHECKED_PUSH).exits(1).says("APPROVAL_REQUIRED").says("the owner must run `saf approve ");
    ana.sh("saf gate review").exits(1).says("the owner must run");
    ana.sh("saf approve HEAD").refused("HUMAN_ONLY");
    ana.sh("saf approve HEAD --yes && saf approval verify HEAD && saf gate review && git push -q").ok();

    ana.commit(LOGIN).passes();
    agent_commits(&ana, "docs/api.md");
    ana.sh("git push -q").passes();
    ana.claim("Login", "--scope src/auth");
    ana.commit(LOGIN).passes();
    ana.sh(&format!("{} --yes && git push -q", ana.sh("git push").fix("APPROVAL_REQUIRED"))).ok();
}

#[test]
fn once_a_reviewer_is_named_an_approval_needs_a_signature() {
    let team = Team::with(&[SOLO]).check_on_server();
    let ana = team.member("ana");
    ana.sh("git switch -qc work").ok();
    agent_commits(&ana, LOGIN);
    ana.sh("saf approve HEAD --yes && git switch -q main").ok();
    ana.write(".safrs/allowed_signers", ana.make_key("ana"))
        .sh("git add -A && git commit -qm Key && git push -q")
        .passes();

    ana.sh("git switch -q work && git merge -q --no-edit main").passes();
    for line in ["git push origin HEAD:main", UNCHECKED_PUSH, "saf gate review", "saf approval verify HEAD~"] {
        ana.sh(line).exits(1).says("it is not signed");
    }
    ana.sh("saf approve HEAD --yes").refused("SETUP_INCOMPLETE");
    ana.sh("saf approve HEAD --yes --key ../ana.key && git push -q origin HEAD:main").ok();
}

#[test]
fn an_agent_cannot_start_review_or_solo() {
    let ana = Team::new().member("ana");
    for (path, content) in [SOLO, ("CODEOWNERS", "* @ana\n"), (".safrs/allowed_signers", "ana ssh-ed25519 AAAA\n")] {
        ana.sh("git reset -q --hard origin/main").ok();
        ana.write(path, content).sh("git add -A").ok();
        ana.agent("claude", "one").run("git commit -qm Policy").ok();
        ana.sh("git push").refused("APPROVAL_REQUIRED");
    }
    ana.sh("saf approve HEAD --yes").refused("SETUP_INCOMPLETE");
}

#[test]
fn init_turns_it_on_later_and_says_how_to_land_that() {
    let settings = "{\n\t\"require_task\": true,  \"solo\": false\n}\n";
    for is_at_work in [false, true] {
        let team = Team::with(&[(".safrs/saf.json", settings)]).check_on_server();
        let ana = team.member("ana");
        if is_at_work {
            ana.claim("Docs", "--scope docs");
            ana.commit("docs/api.md").passes();
        }
        let before = ana.tasks();
        let printed = ana.out("saf init --solo");
        let steps = printed.lines().find_map(|line| line.split_once("Run:  ")).unwrap().1;
        ana.cd("docs").sh(steps).passes();
        assert_eq!(team.origin.sh("git show main:.safrs/saf.json").stdout, settings.replace("false", "true"));
        assert_eq!((ana.tasks(), ana.out("git status -sb").starts_with("## main")), (before, true));
    }
}

#[test]
fn in_a_first_push_the_policy_goes_ahead_of_the_agents_work() {
    let team = Team::new();
    let ana = team.repository("ana");
    team.bare("new.git");
    ana.sh("git remote add origin ../new.git && saf init --solo && git add -A && git commit -qm Start").ok();
    agent_commits(&ana, LOGIN);
    ana.sh(&ana.sh("git push origin main").fix("APPROVAL_REQUIRED")).passes();
    ana.sh("saf approve HEAD --yes && git push -q origin main").ok();
}

#[test]
fn the_gate_on_github_holds_an_agents_commit_that_has_no_task() {
    let pull = PullRequest::open(&[SOLO], &["docs/api.md"]);
    let update = || {
        pull.ana.sh("git push -qf origin work").ok();
        pull.team.origin.sh("git update-ref refs/pull/7/head work").ok();
        pull.github.repo("/pulls/7", pull_request(&pull.ana.head(), &pull.base)).repo("/pulls/7/reviews", json!([]));
    };
    pull.ana.sh("saf task close && git reset -q --hard origin/main").ok();
    pull.ana.commit(LOGIN).passes();
    update();
    pull.review_gate().ok();

    agent_commits(&pull.ana, LOGIN);
    update();
    pull.review_gate().exits(1).says("the owner must run `saf approve ");
    pull.ana.sh("saf approve HEAD --yes").ok();
    pull.review_gate().ok();
}
