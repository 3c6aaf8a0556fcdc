//! Runs from the plan to the result branch, with providers that are real processes.

use serde_json::{Value, json};

use crate::gaffer_kit::{Crew, states, text};
use crate::kit::fake_token;

#[test]
fn a_result_is_on_its_branch_passes_the_hooks_and_gates_and_leaves_the_caller_alone() {
    let crew = Crew::new();
    crew.edit("README.md").write("notes.txt", "mine");
    crew.home.write("verify.sh", "echo built > docs/built.txt");
    let mine = || crew.out("git rev-parse HEAD && git status --porcelain --branch && git diff HEAD");
    let before = mine();
    let result = crew.solo("docs/", "echo new > docs/new.md").ready();
    assert_eq!((crew.changed(&result), mine()), ("docs/new.md".into(), before));
    assert_eq!((&result["route"], &result["risk"], &result["review"]), (&json!("SOLO"), &json!("R1"), &Value::Null));
    let (item, branch) = (&result["items"][0], text(&result["branch"]));
    assert_eq!(
        (&item["class"], &item["changed_files"], &item["commit"]),
        (&json!("STRONG"), &json!(["docs/new.md"]), &result["head_sha"])
    );
    crew.sh(&format!("git log -1 {branch}")).says(&format!("Safrs-Lease: {}#1", text(&item["task_id"])));
    crew.saf(&["evidence", "verify", text(&result["evidence"])]).ok();
    crew.sh("saf log").ok().says("gaffer");
    assert_eq!(crew.team.origin.out("git branch --format='%(refname:short)'"), "main");

    crew.sh(&format!("git push -q origin {branch}")).passes();
    crew.team.ci(branch).sh("saf gate --all").ok();
    assert_eq!(crew.gaffer(&format!("resume {}", text(&result["run_id"]))).ok().json(), result);
    assert_eq!(crew.requests("worker").len(), 1);
}

#[test]
fn independent_items_run_at_once_and_a_dependent_one_sees_their_files() {
    let crew = Crew::new();
    crew.team.origin.sh("saf init --server").ok();
    crew.plan(&[
        ("both", "c.txt", &["a", "b"], "cat a.txt b/b.txt > c.txt"),
        ("a", "a.txt", &[], "touch ~/a; wait_for b; echo a > a.txt"),
        ("b", "b/", &[], "touch ~/b; wait_for a; mkdir b; echo b > b/b.txt; git add -A; git commit -qm Own"),
    ]);
    let result = crew.ready();
    let branch = text(&result["branch"]);
    assert_eq!(crew.out(&format!("git show {branch}:c.txt && git rev-list --count HEAD..{branch}")), "a\nb\n3");
    assert_eq!((&result["route"], &result["items"][0]["class"]), (&json!("DECOMPOSE"), &json!("ECONOMY")));
    crew.sh(&format!("git push -q origin {branch}")).passes();
    crew.team.ci(branch).sh("saf gate --all").ok();
    crew.sh(&format!("git merge -q {branch} && git push -q")).passes();
}

#[test]
fn items_with_overlapping_scopes_take_turns_and_all_of_them_land() {
    let crew = Crew::new();
    let alone = "mkdir ~/busy || exit 1; echo more >> docs/api.md; sleep 0.3; rmdir ~/busy";
    let result = crew.plan(&[("a", "docs", &[], alone), ("b", "docs/api.md", &[], alone)]).ready();
    let branch = text(&result["branch"]);
    assert_eq!(
        (crew.out(&format!("git show {branch}:docs/api.md | grep -c more")), crew.requests("worker").len()),
        ("2".into(), 2)
    );
    crew.sh(&format!("git push -q origin {branch}")).passes();
    crew.team.ci(branch).sh("saf gate --all").ok();
}

#[test]
fn what_a_worker_says_never_passes_it() {
    let crew = Crew::new();
    let result = crew.solo("docs/", "true").blocked("NO_CHANGE");
    assert_eq!((states(&result), &result["items"][0]["attempts"]), (vec!["FAILED NO_CHANGE".to_owned()], &json!(2)));

    let own_commit = "echo x > out.txt; git add -A; git -c core.hooksPath=/dev/null commit -qm Out";
    for stray in [
        "echo x > out.txt",
        own_commit,
        "rm README.md",
        "git update-index --assume-unchanged README.md; echo x > README.md",
    ] {
        let result = crew.solo("docs/", &format!("echo new > docs/new.md; {stray}")).blocked("SCOPE_VIOLATION");
        assert_eq!(
            (states(&result), crew.changed(&result)),
            (vec!["BLOCKED SCOPE_VIOLATION".to_owned()], String::new())
        );
        crew.saf(&["evidence", "verify", text(&result["evidence"])]).ok();
    }
    crew.solo("docs/", "saf task amend --scope out.txt >&2; echo x > out.txt").blocked("BLOCKED_REQUIREMENT");
    crew.solo("docs/", r#"echo new > docs/new.md; echo '{"status": "blocked"}'; exit"#).blocked("BLOCKED_REQUIREMENT");
}

#[test]
fn a_nested_repository_and_a_link_are_integrated_as_files_and_signed_if_asked() {
    let crew = Crew::with(json!({"max_attempts": 1}), &[]);
    crew.make_key("ana");
    crew.sh("git config gpg.format ssh && git config user.signingKey ~/../ana.key && git config commit.gpgSign yes")
        .ok();
    let nested = "git init -q x/n; echo w > x/n/w; git -C x/n add w; git -C x/n -c user.name=a -c user.email=a@example.com commit -qm w";
    let result =
        crew.solo("x/", &format!("{nested}; git init -q x/n/m; touch x/n/m/v; ln -s ../README.md x/l")).ready();
    assert_eq!(crew.changed(&result), "x/l x/n/m/v x/n/w");
    crew.sh(&format!("git cat-file -p {}", text(&result["branch"]))).says("gpgsig");
    crew.solo("x/", &format!("{nested}; git add -A")).blocked("ENVIRONMENT_FAILURE");
}

#[test]
fn a_large_diff_is_whole_for_the_reviewer_and_in_a_kept_patch() {
    let crew = Crew::with(json!({"reviewer": "script"}), &[]);
    crew.home.write("reviewer", r#"{"verdict": "SHIP"}"#);
    let work = r"echo first > docs/a; printf 'a\0b' > docs/b; seq -f %0200g 6000 > docs/z";
    crew.solo("docs/", work).ready();
    assert!(text(&crew.requests("reviewer")[0]["diff"]).contains("+first"));
    let result = crew.solo("docs/", &format!("{work}; touch out")).blocked("SCOPE_VIOLATION");
    crew.sh(&format!("git apply {}", text(&result["evidence"]).replace("evidence.json", "attempts/solo-1.patch"))).ok();
    assert_eq!(crew.read("docs/b"), "a\0b");
}

#[test]
fn what_is_verified_is_what_is_committed() {
    let crew = Crew::with(json!({"max_attempts": 1}), &[(".gitignore", "*.local\n")]);
    crew.home.write("verify.sh", "test -e docs/needed.local");
    let result =
        crew.solo("docs/", "echo new > docs/new.md; touch docs/needed.local").blocked("FINAL_VERIFICATION_FAILED");
    assert_eq!(crew.changed(&result), "docs/new.md");
}

#[test]
fn a_secret_blocks_and_is_kept_nowhere() {
    let (crew, token) = (Crew::new(), fake_token());
    let key = format!("-----BEGIN RSA {0}-----\nMIIEowIBAAKCAQEAsecretbody\n-----END RSA {0}-----\n", "PRIVATE KEY");
    crew.home.write("token", &token).write("key", key);
    crew.solo("docs/", "cp ~/token ~/key docs; echo hunter2 > docs/.env; echo kept > docs/new.md")
        .blocked("SECURITY_RISK");
    crew.home.write("verify.sh", "cat ~/token; false");
    crew.solo("docs/", "echo new > docs/new.md").blocked("TEST_FAILURE");
    let stored = crew.sh("find .git/safrs-control-plane/gaffer -type f | xargs cat; saf log --json; cat ~/requests");
    stored.says("+kept").never_says(&token).never_says("secretbody").never_says("hunter2");
}

#[test]
fn two_failures_escalate_with_feedback_and_each_attempt_has_a_run_contract() {
    let crew = Crew::new();
    crew.home.write("verify.sh", "! grep ECONOMY docs/class");
    crew.solo("docs/", "echo $class >> docs/class");
    let result = crew.gaffer("run Work --route DECOMPOSE").ok().json();
    let requests = crew.requests("worker");
    let seen = json!(Vec::from_iter(requests.iter().map(|it| [
        &it["attempt"],
        &it["class"],
        &it["feedback"]["failure_class"]
    ])));
    assert_eq!(seen, json!([[1, "ECONOMY", null], [2, "ECONOMY", "TEST_FAILURE"], [3, "STRONG", "TEST_FAILURE"]]));
    assert!(text(&requests[2]["feedback"]["output"]).contains("ECONOMY"));
    assert_eq!(
        (&requests[0]["version"], &requests[0]["intent"], &requests[0]["base_sha"]),
        (&json!(1), &json!("Work"), &json!(crew.head()))
    );
    for (attempt, state) in [(1, "FAILED"), (3, "COMPLETED")] {
        let path = text(&result["evidence"]).replace("evidence.json", &format!("attempts/solo-{attempt}.json"));
        let record: Value = serde_json::from_str(&crew.read(&path)).unwrap();
        assert_eq!((&record["state"], &record["fencing_token"]), (&json!(state), &json!(attempt)));
        assert_eq!(record["task_id"], result["items"][0]["task_id"]);
    }
    crew.sh(&format!("git push -q origin {}", text(&result["branch"]))).passes();
    crew.team.ci(text(&result["branch"])).sh("saf gate --all").ok();

    crew.solo("docs/", r#"echo '{"status": "partial"}'; exit"#);
    let item = &crew.gaffer("run Work --route DECOMPOSE").exits(1).json()["items"][0];
    assert_eq!(
        (&item["attempts"], &item["state"], &item["failure_class"]),
        (&json!(2), &json!("FAILED"), &json!("CAPABILITY_MISMATCH"))
    );
}

#[test]
fn a_bad_plan_starts_no_worker() {
    let crew = Crew::new();
    crew.plan(&[("a", "a", &["b"], ""), ("b", "b", &["a"], "")]).blocked("PLAN_INVALID");
    crew.plan(&[("a", "a", &[], ""), ("a", "b", &[], "")]).blocked("PLAN_INVALID");
    crew.plan(&[("a", "a", &["c"], "")]).blocked("PLAN_INVALID");
    crew.plan(&[("A", "a", &[], "")]).blocked("PLAN_INVALID");
    crew.plan(&[]).blocked("PLAN_INVALID");
    for scope in ["../up", "/etc", "src/*"] {
        crew.solo(scope, "").blocked("PLAN_INVALID");
    }
    crew.solo("deploy/production/", "").blocked("SECURITY_RISK");
    crew.solo("src/auth/", "").blocked("REVIEWER_REQUIRED");
    assert_eq!((crew.requests("worker").len(), crew.out("git branch --list 'gaffer/*'")), (0, String::new()));
}

#[test]
fn a_held_scope_blocks_only_its_item_and_those_that_need_it() {
    let crew = Crew::new();
    crew.team.member("bob").claim("Docs", "--scope docs");
    crew.plan(&[("a", "docs/a", &[], ""), ("b", "b", &["a"], ""), ("c", "c", &[], "echo c > c")]);
    let result = crew.blocked("BLOCKED_REQUIREMENT");
    assert_eq!(states(&result), ["BLOCKED BLOCKED_REQUIREMENT", "BLOCKED DEPENDENCY_FAILURE", "VERIFIED"]);
    assert_eq!(crew.changed(&result), "c");
}

#[test]
fn a_lease_that_is_taken_away_is_not_integrated() {
    let crew = Crew::new();
    crew.team.member("bob");
    let abort = "echo new > docs/new.md; cd ~/../bob; saf task close $(saf task list | grep -o 'TASK-[A-Z0-9-]*') --force --reason No >&2";
    assert_eq!(crew.changed(&crew.solo("docs/", abort).blocked("BLOCKED_REQUIREMENT")), "");
}

#[test]
fn items_that_pass_alone_may_fail_together() {
    let crew = Crew::new();
    crew.home.write("verify.sh", "! ls a b");
    crew.plan(&[
        ("a", "a", &[], "touch ~/a; wait_for b; echo a > a"),
        ("b", "b", &[], "touch ~/b; wait_for a; echo b > b"),
    ]);
    assert_eq!(states(&crew.blocked("FINAL_VERIFICATION_FAILED")), ["VERIFIED"; 2]);
}

#[test]
fn one_budget_covers_all_items() {
    let two: [(_, _, &[&str], _); 2] = [("a", "a", &[], "seq 3 > a"), ("b", "b", &[], "seq 3 > b")];
    let crew = Crew::with(json!({"max_worker_calls": 1}), &[]);
    crew.plan(&two).blocked("BUDGET_EXHAUSTED");
    assert_eq!(crew.requests("worker").len(), 1);

    let crew = Crew::with(json!({"budgets": {"diff_lines": 5, "model_calls": 9}}), &[]);
    assert_eq!(crew.changed(&crew.plan(&two).blocked("BUDGET_EXHAUSTED")).len(), 1);
    let costly = r#"seq 1 > a; echo '{"status": "complete", "usage": {"model_calls": 9}}'; exit"#;
    assert_eq!(crew.solo("a", costly).blocked("BUDGET_EXHAUSTED")["usage"]["model_calls"], 10);
}

#[test]
fn risk_that_shows_only_in_the_diff_needs_the_reviewer_who_is_no_approval() {
    let login = "echo more >> src/auth/login.py";
    let result = Crew::new().solo("src/", login).gaffer("run Work").exits(1).json();
    assert!(result["problems"].as_array().unwrap().iter().any(|problem| problem["code"] == "REVIEWER_REQUIRED"));

    let crew = Crew::with(json!({"reviewer": "script"}), &[]);
    crew.home.write("reviewer", r#"{"verdict": "FIX_FIRST", "summary": "Too short"}"#);
    assert_eq!(crew.solo("src/", login).blocked("REVIEW_REJECTED")["review"]["summary"], "Too short");
    crew.home.write("reviewer", r#"{"verdict": "SHIP"}"#);
    let result = crew.ready();
    assert!(result["risk"] == "R2" && text(&crew.requests("reviewer")[1]["diff"]).contains("+more"));
    let branch = text(&result["branch"]);
    crew.sh(&format!("git push -q origin {branch}")).passes();
    crew.sh(&format!("git push origin {branch}:main")).refused("APPROVAL_REQUIRED");
}

#[test]
fn a_credential_file_is_in_no_kept_patch() {
    let crew = Crew::new();
    crew.solo("src/", "echo swordfish > keystore.p12; echo marlin > src/credentials.json; echo kept > src/a")
        .blocked("SCOPE_VIOLATION");
    crew.sh("cat .git/safrs-control-plane/gaffer/*/attempts/*.patch")
        .says("+kept")
        .never_says("swordfish")
        .never_says("marlin");
}

#[test]
fn a_staged_repository_is_no_submodule_for_being_named_like_one() {
    let crew =
        Crew::with(json!({"max_attempts": 1}), &[(".gitmodules", "[submodule \"a\"]\n\tpath = vendor/libfoo\n")]);
    let script = "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib && mkdir lib";
    assert!(crew.solo("lib/", script).blocked("ENVIRONMENT_FAILURE").to_string().contains("repository of its own"));
}

#[test]
fn a_reviewer_is_asked_again_for_a_verdict_and_not_while_paused() {
    let crew = Crew::with(json!({"reviewer": "script"}), &[]);
    crew.home.write("reviewer", "{}");
    crew.solo("src/", "echo a > src/a").blocked("REVIEW_REJECTED");
    assert_eq!(crew.requests("reviewer").len(), 2);

    crew.home.write("reviewer", r#"{"verdict": "SHIP"}"#);
    let paused = crew.solo("src/", "echo a > src/a; (cd ~/../ana && saf pause >&2)").gaffer("run Work").json();
    assert_eq!((&paused["status"], crew.requests("reviewer").len()), (&json!("INTERRUPTED"), 2));
    crew.sh("saf resume").ok();
    assert_eq!(crew.gaffer(&format!("resume {}", text(&paused["run_id"]))).ok().json()["status"], "READY");
}
