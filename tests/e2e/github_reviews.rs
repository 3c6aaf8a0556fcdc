//! Reviews on GitHub as approvals, in the gate `safrs.review`.

use serde_json::json;

use crate::github_kit::{Proposal, RISKY};
use crate::kit::github::Reply;
use crate::kit::github_replies::{pull_request, review};

const APPROVED: &str = "APPROVED";

#[test]
fn the_latest_review_that_takes_a_side_decides() {
    let proposal = Proposal::open(&[], &[RISKY]);
    proposal.review_gate().exits(1).says("someone with write access");
    for states in [&[APPROVED][..], &[APPROVED, "COMMENTED"], &[APPROVED, "PENDING"], &["CHANGES_REQUESTED", APPROVED]]
    {
        proposal.reviewed(&Vec::from_iter(states.iter().map(|state| ("bob", *state)))).review_gate().ok();
    }
    for (later, words) in [("CHANGES_REQUESTED", "@BOB requested changes"), ("DISMISSED", "dismissed")] {
        proposal.reviewed(&[("bob", APPROVED), ("BOB", later)]).review_gate().exits(1).says(words);
    }
    proposal.github.repo("/pulls/7/reviews", json!([review(1, "bob", APPROVED, &proposal.base)]));
    proposal.review_gate().exits(1).says("@bob approved another commit");
}

#[test]
fn every_page_is_read() {
    let proposal = Proposal::open(&[], &[RISKY]);
    let mut reviews = vec![("cy", "COMMENTED"); 250];
    reviews[120] = ("bob", APPROVED);
    proposal.github.paged("/pulls/7/reviews", &proposal.reviews(&reviews), 100);
    proposal.review_gate().ok();

    reviews[249] = ("bob", "CHANGES_REQUESTED");
    proposal.github.paged("/pulls/7/reviews", &proposal.reviews(&reviews), 100);
    proposal.review_gate().exits(1).says("requested changes");

    proposal.github.repo("/pulls/7/reviews?page=3", Reply::error(403, "Forbidden"));
    proposal.review_gate().exits(3).says("GITHUB_UNAVAILABLE");
}

#[test]
fn nobody_approves_their_own_work() {
    let proposal = Proposal::open(&[], &[RISKY]);
    let github = &proposal.github;
    github
        .person("ANA", "admin", None)
        .person("second", "write", Some("Ana@Example.com"))
        .person("guest", "read", None);
    github.repo("/pulls/7/commits", json!([{"author": {"login": "Bob"}, "committer": {"login": "cy"}}]));
    for login in ["ANA", "second", "bob", "cy"] {
        proposal.reviewed(&[(login, APPROVED)]).review_gate().exits(1).says("had a part in the change");
    }
    for login in ["guest", "stranger"] {
        proposal.reviewed(&[(login, APPROVED)]).review_gate().exits(1).says("no write access");
    }
    github.repo("/pulls/7/commits", json!([]));
    proposal.reviewed(&[("bob", APPROVED)]).review_gate().exits(1).says("lists 0 of the 1 commits");
}

#[test]
fn a_noreply_address_names_its_account() {
    let mut proposal = Proposal::open(&[], &[RISKY]);
    proposal.ana.sh("git commit -q --amend --no-edit --author 'B <12+Bob@users.noreply.github.com>'").ok();
    proposal.head = proposal.ana.head();
    proposal.github.repo("/pulls/7", pull_request(&proposal.head, &proposal.base));
    proposal.ci = proposal.ana.clone();
    proposal.reviewed(&[("bob", APPROVED)]).review_gate().exits(1).says("had a part in the change");
    proposal.reviewed(&[("cy", APPROVED)]).review_gate().ok();
}

#[test]
fn each_risky_path_needs_one_of_its_owners_on_the_base() {
    let owners = "* @acme/hidden\r\n/src/auth/ @Bob\r\n/deploy/ @acme/ops ops@example.com\r\n";
    let proposal = Proposal::open(&[(".github/CODEOWNERS", owners)], &[RISKY, "deploy/app.yml", "docs/api.md"]);
    let github = &proposal.github;
    proposal.reviewed(&[("bob", APPROVED)]).review_gate().exits(3).says("cannot see who is in @acme/ops");

    github.team("ops", &[("cy", "pending")]);
    proposal.reviewed(&[("bob", APPROVED), ("cy", APPROVED)]);
    proposal.review_gate().exits(1).says("`deploy/app.yml` needs the approval of @acme/ops or ops@example.com");
    github.person("cy", "write", Some("OPS@example.com"));
    proposal.review_gate().ok();
    github.person("cy", "write", None).team("ops", &[("cy", "active")]);
    proposal.review_gate().ok();
    proposal.reviewed(&[("cy", APPROVED)]).review_gate().exits(1).says("needs the approval of @Bob");
}

#[test]
fn a_workflow_finds_its_pull_request() {
    let proposal = Proposal::open(&[], &[RISKY]);
    let event = json!({"pull_request": pull_request(&proposal.head, &proposal.base)});
    proposal.ci.write("../event.json", event.to_string()).sh("git fetch -q").ok();
    let from_event = "GITHUB_EVENT_PATH=../event.json saf gate safrs.review";
    proposal.in_ci(from_event).exits(1);
    proposal.reviewed(&[("bob", APPROVED)]).in_ci(from_event).ok().never_says("not_applicable");

    proposal.ci.sh("git switch -q --detach origin/work").ok();
    proposal.in_ci("GITHUB_REF=refs/pull/7/merge GITHUB_BASE_REF=main saf gate safrs.review").ok();

    let asked = proposal.github.log().len();
    proposal.in_ci("GITHUB_REF=refs/heads/work saf gate safrs.review").exits(1);
    assert_eq!(proposal.github.log().len(), asked, "without a pull request, GitHub is not asked");
}
