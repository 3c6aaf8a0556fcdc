//! Signed approvals, and every way in which one does not count.

use serde_json::json;

use crate::kit::{Team, Worktree, wait_for_next_second};

const APPROVE: &str = "saf approve origin/work --key ../rita.key --yes";
const LAND: &str = "git push -q origin HEAD:main";
const RECORD: &str = "approvals/*/*/*.json";

/// Ana has pushed R2 work to `work`, and Rita may approve it.
fn awaiting_approval() -> (Team, Worktree, Worktree) {
    let team = Team::reviewed_by(&["rita", "ana"], &[]);
    let ana = team.member("ana");
    ana.sh("git switch -qc work").ok();
    ana.claim("Login", "--scope src/auth --scope docs");
    ana.commit("src/auth/login.py").passes();
    ana.sh("git push -q origin work").passes();
    let rita = team.member("rita");
    (team, ana, rita)
}

/// `pre-push`, the review gate and the server all refuse the work, and say `why`.
#[track_caller]
fn assert_refused_everywhere(team: Team, ana: &Worktree, why: &str) {
    ana.sh(LAND).refused("APPROVAL_REQUIRED").says(why);
    ana.sh("saf approval verify HEAD").exits(1);
    ana.sh("saf gate review").exits(1).says(why);
    let _team = team.check_on_server();
    ana.sh_without_hooks(LAND).says("APPROVAL_REQUIRED").says(why).exits(1);
}

#[test]
fn risky_work_lands_with_a_second_persons_approval() {
    let (team, ana, rita) = awaiting_approval();
    let team = team.check_on_server();
    ana.sh(LAND).refused("APPROVAL_REQUIRED");
    rita.sh("saf approve origin/work --key ../rita.key").refused("HUMAN_ONLY");
    rita.sh(APPROVE).ok().says("M src/auth/login.py").says("R2_INDEPENDENT");
    assert_eq!(
        ana.sh("saf approval verify HEAD --json").ok().json()["approvals"][0]["reviewer_identity"],
        "rita@example.com"
    );
    ana.sh("saf evidence seal").ok();
    team.ci("work").sh("saf gate --all").ok();
    ana.sh(LAND).passes();
}

#[test]
fn the_stored_signature_verifies_with_ssh_keygen() {
    let (team, _ana, rita) = awaiting_approval();
    rita.sh(APPROVE).ok();
    team.forge_ledger(|ledger| {
        let signers = "../rita/.safrs/allowed_signers";
        let verify = format!("ssh-keygen -Y verify -f {signers} -I rita@example.com -n safrs-approval -s $f.sig < $f");
        ledger.sh(&format!("f=$(ls {RECORD}) && {verify} && touch seen")).ok().says("Good");
    });
}

#[cfg(unix)]
#[test]
fn a_key_in_the_agent_signs_as_a_file_or_as_gits_literal_key() {
    let (_team, ana, rita) = awaiting_approval();
    let with_agent = |key: &str| {
        let script = format!(
            "git config user.signingkey \"{key}\" && ssh-add -q ../rita.key && cp ../rita.key.pub only.pub && saf approve work --yes"
        );
        crate::kit::Run::of(rita.command("ssh-agent").args(["sh", "-c", &script]))
    };
    with_agent("only.pub").ok();
    with_agent("key::$(cat ../rita.key.pub)").ok();
    assert_eq!(ana.sh("saf approval list --json").ok().json()["approvals"].as_array().unwrap().len(), 2);
    ana.sh(LAND).passes();
}

#[test]
fn ones_own_approval_is_refused_in_any_letter_case_and_under_any_name() {
    let (team, ana, rita) = awaiting_approval();
    ana.sh("saf approve HEAD --key ../ana.key --yes").refused("APPROVAL_INVALID");
    rita.sh("saf approve origin/work --key ../ana.key --yes").refused("APPROVAL_INVALID");

    // Rita approves, and then her key is also listed under the author's address.
    rita.sh(APPROVE).ok();
    let founder = team.directory("founder");
    founder.sh_without_hooks("echo \"ANA@Example.COM $(cat ../rita.key.pub)\" >> .safrs/allowed_signers && git commit -qam Alias && git push -q origin main").ok();
    ana.sh("git pull -q --no-rebase --no-edit origin main").passes();
    assert_refused_everywhere(team, &ana, "cannot approve it");
}

#[test]
fn a_reviewer_who_committed_cannot_approve() {
    let (_team, ana, rita) = awaiting_approval();
    ana.sh("GIT_COMMITTER_EMAIL=RITA@example.com git commit -q --amend --no-edit && git push -qf origin work").passes();
    rita.sh(&format!("git fetch -q && {APPROVE}")).refused("APPROVAL_INVALID");
}

#[test]
fn a_key_that_the_base_does_not_list_grants_nothing_even_if_the_change_adds_it() {
    let (team, ana, rita) = awaiting_approval();
    let line = ana.make_key("eve");
    ana.sh("saf task amend --scope .safrs/allowed_signers").ok();
    ana.write(".safrs/allowed_signers", ana.read(".safrs/allowed_signers") + &line);
    ana.sh("git commit -qam 'Add a reviewer' && git push -q origin work").passes();
    let eve = team.member("eve");
    eve.sh("git switch -q work && saf approve HEAD --key ../eve.key --yes").refused("APPROVAL_INVALID");

    rita.sh(&format!("git fetch -q && {APPROVE}")).ok().says("VERIFICATION_INTEGRITY");
    team.plant_in_ledger(|ledger| {
        ledger.edit_record(RECORD, Some("approval_digest"), |record| {
            record["reviewer_identity"] = json!("eve@example.com")
        });
        ledger.sh(&format!("rm {RECORD}.sig && ssh-keygen -q -Y sign -n safrs-approval -f ../eve.key {RECORD}")).ok();
    });
    assert_refused_everywhere(team, &ana, "is not signed by a key");
}

#[test]
fn an_edited_record_grants_nothing() {
    for (digest, why) in [(None, "does not match"), (Some("approval_digest"), "it was edited")] {
        let (team, ana, rita) = awaiting_approval();
        rita.sh(APPROVE).ok();
        team.plant_in_ledger(|ledger| {
            ledger.edit_record(RECORD, digest, |record| record["expires_at"] = json!("2099-01-01T00:00:00Z"))
        });
        assert_refused_everywhere(team, &ana, why);
    }
}

#[test]
fn an_unsigned_record_grants_nothing_in_the_ledger_or_in_a_file() {
    let (team, ana, rita) = awaiting_approval();
    rita.sh(APPROVE).ok();
    team.plant_in_ledger(|ledger| {
        ledger
            .sh(&format!("rm {RECORD}.sig && mkdir ../ana/.safrs/approvals && cp {RECORD} ../ana/.safrs/approvals"))
            .ok();
    });
    assert_refused_everywhere(team, &ana, "it is not signed");
}

#[test]
fn an_expired_approval_grants_nothing() {
    let (team, ana, rita) = awaiting_approval();
    rita.sh(&format!("{APPROVE} --ttl 1s")).ok();
    wait_for_next_second();
    assert_refused_everywhere(team, &ana, "it expired");
}

#[test]
fn a_revoked_approval_grants_nothing() {
    let (team, ana, rita) = awaiting_approval();
    let id = rita.sh(&format!("{APPROVE} --json")).ok().json()["approval_id"].take();
    rita.saf(&["approval", "revoke", id.as_str().unwrap()]).ok();
    rita.sh("saf approval revoke APR-0").refused("NOT_FOUND");
    ana.sh("saf approval list").ok().says("revoked at");
    assert_refused_everywhere(team, &ana, "it was revoked");
}

#[test]
fn a_revocation_that_is_taken_out_of_the_ledger_is_noticed_and_restored() {
    let (team, ana, rita) = awaiting_approval();
    let id = rita.sh(&format!("{APPROVE} --json")).ok().json()["approval_id"].take();
    rita.saf(&["approval", "revoke", id.as_str().unwrap()]).ok();
    team.plant_in_ledger(|ledger| drop(ledger.out("rm approvals/*/*/*.revoked")));
    rita.sh("saf approval list").refused("LEDGER_REWRITTEN");
    rita.sh("saf doctor --repair").ok();
    ana.sh(LAND).refused("APPROVAL_INVALID").says("revoked");
}

#[test]
fn a_commit_added_after_the_approval_needs_another() {
    let (team, ana, rita) = awaiting_approval();
    rita.sh(APPROVE).ok();
    ana.commit("docs/api.md").passes();
    ana.sh("saf gate review").exits(1).says("commits were added after");
    assert_refused_everywhere(team, &ana, "APPROVAL_REQUIRED");
}

#[test]
fn an_amended_contract_or_a_narrower_base_is_not_what_was_approved() {
    let (_team, ana, rita) = awaiting_approval();
    ana.commit("docs/api.md").passes();
    ana.sh("git push -q origin work").passes();
    rita.sh(&format!("git fetch -q && {APPROVE} --base origin/work~1")).ok();
    ana.sh(LAND).refused("APPROVAL_INVALID").says("another diff");
    rita.sh(APPROVE).ok();
    ana.sh("saf task amend --scope README.md").ok();
    ana.sh(LAND).refused("APPROVAL_INVALID").says("another contract");
}

#[test]
fn merging_an_approved_head_needs_nothing_more_unless_the_merge_has_changes() {
    let (team, ana, rita) = awaiting_approval();
    let team = team.check_on_server();
    rita.sh(APPROVE).ok();
    ana.sh("saf task close").ok();
    let max = team.member("max");
    max.commit("README.md").passes();
    max.sh("git push -q && git merge -q --no-commit origin/work").passes();
    max.edit("src/auth/extra.py")
        .sh("git commit -qm Merge && git push -q")
        .refused("APPROVAL_REQUIRED")
        .says("extra.py");
    max.sh("git reset -q --hard origin/main && git merge -q --no-edit origin/work && saf gate review && git push -q")
        .passes();
}

#[test]
fn work_without_a_lease_is_approved_as_unclaimed() {
    let team = Team::reviewed_by(&["rita"], &[]).check_on_server();
    // As an editor on Windows saves it.
    let founder = team.directory("founder");
    founder.write(
        ".safrs/allowed_signers",
        format!("\u{feff}{}", founder.read(".safrs/allowed_signers").replace('\n', "\r\n")),
    );
    founder.sh("git commit -qam 'Save on Windows' && git push -q origin HEAD:refs/heads/work").passes();
    let rita = team.member("rita");
    let approval = rita.sh(&format!("{APPROVE} --json")).ok().json();
    assert_eq!(
        (&approval["task_id"], &approval["contract_digest"]),
        (&json!("TASK-00000000-UNCLAIMED"), &json!("0".repeat(64)))
    );
    founder.sh(LAND).passes();

    founder.commit("src/auth/login.py").passes();
    founder.sh("git push -q origin HEAD:work").passes();
    rita.sh(&format!("saf approve {} --key ../rita.key --yes", founder.head())).ok();
    founder.sh(LAND).passes();
}

#[test]
fn closing_the_task_keeps_the_approval_of_commits_without_a_trailer() {
    let (_team, ana, rita) = awaiting_approval();
    ana.sh_without_hooks("git commit -q --amend -m Plain && git push -qf origin work").ok();
    rita.sh("git fetch -q && git branch work origin/main && saf approve work --key ../rita.key --yes")
        .says("will not cover");
    rita.sh(APPROVE).ok().says("LOGIN");
    ana.sh(&format!("saf task close && {LAND}")).passes();
}
