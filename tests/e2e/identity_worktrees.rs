//! An agent takes its task along into the clone's other worktrees.

use pretty_assertions::assert_eq;

use crate::kit::{CLIENTS, Team, Worktree};

fn with_second_worktree(settings: &str) -> (Team, Worktree, Worktree) {
    let team = Team::with(&[(".safrs/saf.json", settings)]);
    let ana = team.member("ana");
    ana.sh("git worktree add -q ../second").ok();
    let second = team.directory("second");
    (team, ana, second)
}

fn trailer(worktree: &Worktree) -> String {
    worktree.out("git log -1 '--format=%(trailers:key=Safrs-Lease,valueonly)'")
}

#[test]
fn the_scopes_and_the_trailer_follow_an_agent_of_any_client() {
    let (_team, ana, second) = with_second_worktree(r#"{"require_task": true}"#);
    let id = ana.claim("Paging", "--scope src/orders");
    for client in CLIENTS {
        let agent = ana.agent(client, "one").at(&second);
        agent.write("docs/api.md", "x").blocked("OUT_OF_SCOPE");
        agent.write("src/orders/list.py", client).ok();
        agent.run("git commit -qam Paging").ok();
        assert_eq!(trailer(&second), format!("{id}#1"), "{client}");
    }
    let agent = ana.agent("claude", "one");
    agent.at(&second).run("git push -q origin second").ok();
    agent.at(&second).run("saf status").ran().says(&format!("Working on {id}"));

    agent.run("cd ../second && echo x >> docs/api.md").blocked("OUT_OF_SCOPE");
    agent.write("../second/src/orders/list.py", "x").blocked("OUTSIDE_REPOSITORY");
    agent.run("cd ../second && echo x >> src/orders/list.py && git commit -qam More").ok();
    assert_eq!(trailer(&second), format!("{id}#1"));

    // The hook is started in the new worktree, and nothing names the old one.
    let moved = second.agent("codex", "one");
    moved.write("docs/api.md", "x").blocked("OUT_OF_SCOPE");
    second.edit("docs/api.md");
    moved.run("git commit -qm Docs").ran().refused("OUT_OF_SCOPE");

    second.sh("git commit -qm Docs").refused("TASK_REQUIRED");
    ana.sh("saf mode observe").ok();
    moved.write("src/orders/list.py", "x").blocked("MODE_READ_ONLY");
}

#[test]
fn task_commands_act_on_the_task_and_leave_nothing_behind() {
    let (_team, ana, second) = with_second_worktree("{}");
    ana.agent("claude", "one").run("saf task claim --title Paging --scope src/orders").ok();
    let agent = ana.agent("claude", "one").at(&second);
    agent.run("saf task renew && saf task amend --scope docs").ok();
    assert_eq!(ana.sh("saf status --json").ok().json()["task"]["scopes"].as_array().unwrap().len(), 2);

    second.commit("README.md").passes();
    assert_eq!(trailer(&second), "");

    agent.run("saf task close").ok();
    assert_eq!(ana.tasks().len(), 0);
    agent.write("src/billing/invoice.py", "x").ok();
    agent.run("git commit -qam Billing").ok();
    assert_eq!(trailer(&second), "");
}

#[test]
fn only_an_agents_own_task_follows_it() {
    let (_team, ana, second) = with_second_worktree("{}");
    // It has only looked into a worktree with a task.
    second.claim("Docs", "--scope docs");
    let visitor = ana.agent("codex", "one");
    visitor.at(&second).run("ls").ok();
    visitor.write("docs/api.md", "x").blocked("SCOPE_HELD");
    visitor.write("README.md", "x").ok();
    second.sh("saf task close").ok();

    // Another agent has claimed the task of the worktree that it comes from.
    ana.agent("claude", "two").run("saf task claim --title Paging --scope src/orders").ok();
    visitor.at(&second).write("src/orders/list.py", "x").blocked("SCOPE_HELD");
    visitor.at(&second).run("saf task claim --title Billing --scope src/billing").ok();
    second.sh("saf status").ok().says("Working on TASK").says(&visitor.name());
}
