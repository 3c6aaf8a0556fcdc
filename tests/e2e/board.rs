//! `saf board --json`: its rows, and what needs a person.

use std::collections::BTreeSet;
use std::process::Stdio;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::kit::{Team, Worktree, eventually};

fn board(at: &Worktree) -> Value {
    at.sh("saf board --json").ok().json()
}

fn linked(main: &Worktree, name: &str) -> Worktree {
    main.sh_without_hooks(&format!("git worktree add -q -b {name} '../{name} tree'")).ok();
    let mut linked = main.clone();
    linked.dir = main.dir.with_file_name(format!("{name} tree"));
    linked
}

/// Each row as `BRANCH STATE`, with its detail if it has one.
fn states(at: &Worktree) -> Vec<String> {
    let words = |row: &Value| {
        Vec::from_iter(["branch", "state", "detail"].iter().filter_map(|key| row[key].as_str())).join(" ")
    };
    board(at)["workers"].as_array().unwrap().iter().map(words).collect()
}

/// The fixes of what needs a person, which must be of these kinds.
#[track_caller]
fn fixes(at: &Worktree, kinds: &[&str]) -> Vec<String> {
    let needs = board(at)["needs_you"].as_array().unwrap().clone();
    assert_eq!(Vec::from_iter(needs.iter().map(|need| need["kind"].as_str().unwrap())), kinds, "{needs:#?}");
    needs.iter().map(|need| need["fix"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn it_has_a_row_for_each_worktree_and_each_lease_elsewhere() {
    let team = Team::new();
    let (ana, ben) = (team.member("ana"), team.member("ben"));
    ben.sh("git switch -qc tax").ok();
    let bens = ben.claim("Tax", "--scope src/billing/");
    ben.commit("src/billing/invoice.py").ok();
    ben.sh("git push -q origin tax").ok();
    let paging = linked(&ana, "paging");
    let own = paging.claim("Paging", "--scope src/orders/");
    paging.commit("src/orders/list.py").ok();
    let agent = paging.agent("codex", "one");
    agent.write("src/orders/new.py", "x").ok();
    team.directory("founder").edit("README.md").sh_without_hooks("git commit -qm Read && git push -q origin main").ok();
    ana.sh("git fetch -q && mv ../origin.git ../gone && touch .git/index.lock").ok();

    let shown = board(&ana.cd("docs"));
    let keys = ["branch", "state", "task_id", "holder", "scopes", "paths", "ahead", "behind"];
    let rows = shown["workers"].as_array().unwrap().iter().map(|row| json!(keys.map(|key| &row[key])));
    let expected = [
        json!(["main", "idle", null, null, [], [], 0, 1]),
        json!(["paging", "working", own, null, ["src/orders/"], ["src/orders/list.py", "src/orders/new.py"], 1, 1]),
        json!(["tax", "working", bens, "ben@example.com", ["src/billing/"], ["src/billing/invoice.py"], 1, 1]),
    ];
    assert_eq!(Vec::from_iter(rows), expected);
    assert_eq!(shown["workers"][1]["worktree"], json!(paging.dir));
    assert_eq!(shown["workers"][1]["agents"][0]["name"], agent.name());
    assert_eq!(shown["needs_you"], json!([]));
    assert_eq!(board(&paging), shown);
    assert_eq!(ana.sh("chmod -R a-w .git; saf board --json; chmod -R u+w .git").json(), shown);
    assert_eq!(board(&team.directory("gone"))["workers"].as_array().unwrap().len(), 2);
}

#[cfg(unix)]
#[test]
fn the_uncommitted_paths_are_those_of_git_status() {
    let team =
        Team::with(&[(".gitignore", "*.log\n"), ("crlf/.gitattributes", "* text eol=crlf\n"), ("crlf/a", "a\n")]);
    let ana = team.member("ana");
    for step in [
        "touch README.md Cargo.lock && mkdir -p empty new/deep && echo x | tee a.log new/deep/a && mkfifo pipe",
        "tr 1 2 < README.md > x && cat x > README.md && rm x && chmod +x Cargo.lock && ln -s README.md link",
        "git mv docs/api.md docs/moved.md && rm -r src/auth && : > named && git add -N named",
        "git update-index --assume-unchanged src/orders/list.py && echo x > src/orders/list.py",
        "git init -q inner && git -C inner -c user.name=a -c user.email=a@b commit -q --allow-empty -m One",
        "git add -A 2>&1 && git commit -qm All && ln -sf Cargo.lock link",
        "git -C inner -c user.name=a -c user.email=a@b commit -q --allow-empty -m Two",
        "touch crlf/a",
        "printf 'b\\r\\n' > crlf/a && rm Cargo.lock && mkdir Cargo.lock && echo x > Cargo.lock/a",
    ] {
        ana.sh_without_hooks(&format!("{step} && git update-ref refs/remotes/origin/main HEAD")).ok();
        let status = ana.sh("git --no-optional-locks status --porcelain --no-renames -uall").stdout;
        let expected = BTreeSet::from_iter(status.lines().map(|line| &line[3..]));
        assert_eq!(board(&ana)["workers"][0]["paths"], json!(expected), "{step}");
    }
}

#[test]
fn a_worktree_in_an_odd_state_spoils_no_other() {
    let team = Team::new();
    let ana = team.member("ana");
    linked(&ana, "damaged").sh("echo x > \"$(git rev-parse --git-dir)/index\"").ok();
    linked(&ana, "deleted").commit("docs/api.md").ok();
    linked(&ana, "merging");
    linked(&ana, "rebasing").edit("README.md").sh_without_hooks("git commit -qm Mine").ok();
    linked(&ana, "unborn").sh("git switch -q --orphan none && echo x > new").ok();
    let more = "rm -r '../deleted tree' && echo x >> README.md && git commit -qam Other \
        && ! git -C '../rebasing tree' rebase -q main && git worktree add -q --detach nested \
        && git worktree add -q --no-checkout ../half && git worktree add -q --detach ../temporary/checkout \
        && touch ../temporary/saf-checkout.mutex";
    ana.sh_without_hooks(more).ok();

    let founder = team.directory("founder");
    founder.edit("Cargo.lock").sh_without_hooks("git commit -qm Lock && git push -q origin main").ok();
    ana.cd("../merging tree").sh_without_hooks("git fetch -q && git merge -q --no-ff --no-commit origin/main").ok();

    let rows = board(&ana)["workers"].as_array().unwrap().clone();
    let rows = rows.iter().map(|row| json!([row["branch"], row["state"], row["paths"], row["ahead"]]));
    let expected = [
        json!(["main", "idle", ["README.md"], 1]),
        json!(["damaged", "blocked", [], 0]),
        json!(["deleted", "blocked", ["docs/api.md"], 1]),
        json!(["half", "blocked", ["README.md"], 1]),
        json!(["merging", "idle", [], 0]),
        json!([null, "idle", ["README.md"], 1]),
        json!(["none", "idle", ["new"], 0]),
        json!(["rebasing", "idle", ["README.md"], 1]),
    ];
    assert_eq!(Vec::from_iter(rows), expected);
}

#[test]
fn merged_and_squashed_work_has_landed_until_there_is_more() {
    let team = Team::new();
    let ana = team.member("ana");
    let [_, merged, squashed, dropped] = ["fresh", "merged", "squashed", "undone"].map(|name| linked(&ana, name));
    merged.commit("README.md").ok();
    squashed.commit("docs/api.md").ok();
    dropped.edit("docs/new.md").sh_without_hooks("git commit -qm New && git reset -q --hard HEAD~").ok();
    let merge =
        "git merge -q merged && git merge -q --squash squashed && git commit -qm Squash && git push -q origin main";
    ana.sh_without_hooks(&format!("{merge} && git -C '../fresh tree' merge -q main")).ok();
    assert_eq!(states(&ana), ["main idle", "fresh idle", "merged landed", "squashed landed", "undone idle"]);
    merged.write("more", "x");
    squashed.commit("docs/api.md").ok();
    assert_eq!(states(&ana)[2..4], ["merged idle", "squashed idle"]);
}

#[test]
fn a_worktree_waits_for_the_holder_of_its_paths() {
    let team = Team::new();
    let ana = team.member("ana");
    let (holder, waiter) = (linked(&ana, "holder"), linked(&ana, "waiter"));
    holder.claim("Docs", "--scope docs/");
    let mut claim = waiter.command("saf");
    claim.args(["task", "claim", "--title", "Api", "--scope", "docs/api.md", "--wait"]).stderr(Stdio::null());
    let mut claim = claim.spawn().unwrap();
    eventually(|| states(&ana)[2] == "waiter waiting holder");
    claim.kill().unwrap();
    claim.wait().unwrap();
    assert_eq!(states(&ana)[2], "waiter idle");

    let agent = waiter.agent("codex", "one");
    agent.write("docs/api.md", "x").blocked("SCOPE_HELD");
    assert_eq!(states(&ana)[2], "waiter waiting holder");
    agent.write("README.md", "x").ok();
    assert_eq!(states(&ana)[2], "waiter working");
}

#[cfg(target_os = "linux")]
#[test]
fn an_agent_whose_client_has_exited_is_not_working() {
    let team = Team::new();
    let ana = team.member("ana");
    let agent = ana.agent("claude", "one");
    agent.start();
    assert_eq!(states(&ana), ["main working"]);
    // `timeout` stands for a client that resumes the conversation, and ends.
    ana.write("../start.json", agent.payload("SessionStart").to_string());
    ana.sh("timeout 60 saf guard --agent claude < ../start.json").ok();
    assert_eq!(states(&ana), ["main idle"]);
    agent.write("README.md", "x").ok();
    assert_eq!(states(&ana), ["main working"]);
}

#[test]
fn each_fix_for_a_request_a_budget_and_a_guard_works_where_the_board_was_run() {
    let team = Team::new();
    let ana = team.member("ana");
    let (asks, spent, here) = (linked(&ana, "asks"), linked(&ana, "spent"), ana.cd("docs"));
    let agent = asks.agent("codex", "one");
    agent.before(&agent.command_call("npm publish")).blocked("PUBLICATION");
    spent.claim("Docs", "--scope docs/");
    spent.sh("saf budget trip --reason Enough && saf init --agent claude").ok();
    ana.sh("saf init --agent claude && saf pause").ok();
    assert_eq!(states(&here), ["main blocked paused", "asks blocked needs saf allow", "spent blocked budget tripped"]);
    for fix in fixes(&here, &["allow", "budget", "guard"]) {
        here.sh(&fix).ok();
    }
    fixes(&here, &[]);
    assert_eq!(states(&here)[1..], ["asks working", "spent idle"]);

    ana.sh("saf uninstall").ok();
    assert_eq!(fixes(&here, &["guard"; 2])[0], "saf init");
}

#[cfg(unix)]
#[test]
fn a_client_that_is_set_up_nowhere_needs_the_guard_once_it_is_started() {
    let team = Team::new();
    let ana = team.member("ana");
    ana.sh("saf start plain && ln -s /usr/bin/true ../claude").ok();
    fixes(&ana, &[]);
    ana.sh("saf start paging -- ../claude").ok();
    assert!(fixes(&ana, &["guard"])[0].ends_with("ana.paging && saf init --agent claude)"));
}

#[test]
fn it_follows_a_land_from_its_stop_to_its_end() {
    let team = Team::with(&[(".safrs/saf.json", r#"{"solo": true}"#)]);
    let ana = team.member("ana");
    let login = linked(&ana, "login");
    login.edit("src/auth/login.py").agent("codex", "one").run("git commit -qm Login").ok();
    login.sh("saf land").refused("APPROVAL_REQUIRED");
    assert_eq!(states(&ana)[1], "login blocked awaits approval");
    ana.sh(&format!("{} --yes", fixes(&ana, &["approval"])[0])).ok();
    login.sh("saf land").ok();
    fixes(&ana, &[]);
    assert_eq!(states(&ana)[1], "login landed");
}

#[test]
fn a_refused_push_awaits_the_owners_approval() {
    let team = Team::with(&[(".safrs/saf.json", r#"{"solo": true}"#)]);
    let ana = team.member("ana");
    let login = linked(&ana, "login");
    login.claim("Login", "--scope src/auth/");
    login.commit("src/auth/login.py").ok();
    fixes(&ana, &[]);
    login.sh("git push origin HEAD:main").refused("APPROVAL_REQUIRED");
    assert_eq!(states(&ana)[1], "login blocked awaits approval");
    ana.sh(&format!("{} --yes", fixes(&ana, &["approval"])[0])).ok();
    fixes(&ana, &[]);
    assert_eq!(states(&ana)[1], "login idle");
}

#[test]
fn a_colleagues_risky_branch_awaits_the_reviewer() {
    let team = Team::reviewed_by(&["rita"], &[]);
    let (ana, rita) = (team.member("ana"), team.member("rita"));
    ana.commit("README.md").ok();
    ana.sh("git push -q origin HEAD:refs/heads/plain").ok();
    ana.commit("src/auth/login.py").ok();
    ana.sh("git push origin main").refused("APPROVAL_REQUIRED");
    ana.sh(&fixes(&ana, &["approval"])[0]).ok();
    rita.sh("git fetch -q").ok();
    let approve = fixes(&rita, &["approval"]);
    assert_eq!(fixes(&ana, &["approval"]), approve);
    rita.sh(&format!("{} --yes --key ../rita.key", approve[0])).ok();
    fixes(&rita, &[]);
    ana.sh("git fetch -q").ok();
    fixes(&ana, &[]);
}
