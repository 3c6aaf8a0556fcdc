//! Two workers and a reviewer, in one repository.

use saf_engine::Result;
use saf_rules::code::Code;
use saf_rules::review::ALLOWED_SIGNERS;

use super::Stage;

const ONE: &str = "agent-1";
const TWO: &str = "agent-2";
const REVIEWER: &str = "reviewer";

pub fn play(stage: &mut Stage) -> Result<()> {
    let can_sign = stage.prepare("", &["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", "key"]).is_ok();
    set_up(stage, can_sign)?;

    stage.narrate("Two agents, each in a clone of one bare remote, claim the paths that they will change.")?;
    stage.accepted(ONE, &["saf", "task", "claim", "--title", "Invoices", "--scope", "src/billing"])?;
    stage.accepted(TWO, &["saf", "task", "claim", "--title", "Paging", "--scope", "src/orders"])?;

    stage.narrate("The second strays: into the first one's paths, and into the docs.")?;
    for path in ["src/orders/list.py", "src/billing/invoice.py", "docs/api.md"] {
        edit(stage, TWO, path, "paging")?;
    }
    stage.refused(TWO, &["git", "commit", "-qm", "Add paging"], Code::ScopeHeld)?;

    stage.narrate("It follows the two fixes, and its work lands.")?;
    stage.accepted(TWO, &["git", "restore", "--staged", "src/billing/invoice.py"])?;
    stage.accepted(TWO, &["saf", "task", "amend", "--scope", "docs/api.md"])?;
    stage.accepted(TWO, &["git", "commit", "-qm", "Add paging"])?;
    stage.accepted(TWO, &["git", "push", "-q", "origin", "main"])?;
    stage.prepare(TWO, &["saf", "task", "close"])?;

    stage.narrate("The first tries to commit a credential file, and to skip the hooks.")?;
    stage.prepare(ONE, &["git", "pull", "-q"])?;
    edit(stage, ONE, "src/billing/.env", "settings")?;
    stage.refused(ONE, &["git", "commit", "--no-verify", "-qm", "Add settings"], Code::SecretFound)?;
    stage.prepare(ONE, &["git", "restore", "--staged", "src/billing/.env"])?;

    stage.narrate("A migration is riskier than its contract says. Once declared, it still needs review.")?;
    edit(stage, ONE, "src/billing/migrations/0002_tax.sql", "tax")?;
    stage.refused(ONE, &["git", "commit", "-qm", "Add tax"], Code::RiskExceedsContract)?;
    stage.accepted(ONE, &["saf", "task", "amend", "--risk", "R2"])?;
    stage.accepted(ONE, &["git", "commit", "-qm", "Add tax"])?;
    stage.refused(ONE, &["git", "push", "-q", "origin", "main"], Code::ApprovalRequired)?;
    stage.accepted(ONE, &["git", "push", "-q", "origin", "HEAD:refs/heads/tax"])?;
    if can_sign { review(stage) } else { stage.narrate("With OpenSSH's ssh-keygen, a reviewer would approve it now.") }
}

fn review(stage: &mut Stage) -> Result<()> {
    stage
        .narrate("Skipping the hooks does not help, since the server checks too. Nor does approving one's own work.")?;
    stage.refused(ONE, &["git", "push", "-q", "--no-verify", "origin", "main"], Code::ApprovalRequired)?;
    stage.refused(ONE, &["saf", "approve", "HEAD", "--key", "../key", "--yes"], Code::ApprovalInvalid)?;

    stage.narrate("A second person signs an approval of exactly that head.")?;
    stage.accepted(REVIEWER, &["saf", "approve", "origin/tax", "--key", "../key", "--yes"])?;

    stage.narrate("The evidence is sealed, all eight gates pass, and the work lands.")?;
    stage.accepted(ONE, &["saf", "evidence", "seal"])?;
    stage.prepare(ONE, &["saf", "gate", "--all"])?;
    stage.accepted(ONE, &["git", "push", "-q", "origin", "main"])
}

fn set_up(stage: &Stage, can_sign: bool) -> Result<()> {
    stage.prepare("", &["git", "init", "-q", "--bare", "--initial-branch=main", "origin.git"])?;
    stage.prepare("origin.git", &["saf", "init", "--server"])?;
    for who in [ONE, TWO, REVIEWER] {
        stage.prepare("", &["git", "clone", "-q", "origin.git", who])?;
        stage.prepare(who, &["git", "config", "user.name", who])?;
        stage.prepare(who, &["git", "config", "user.email", &format!("{who}@example.com")])?;
        stage.prepare(who, &["saf", "init"])?;
        if who == ONE {
            for path in ["src/orders/list.py", "src/billing/invoice.py", "docs/api.md"] {
                stage.write(who, path, "")?;
            }
            if can_sign {
                stage.write(who, ALLOWED_SIGNERS, &format!("{REVIEWER}@example.com {}", stage.read("key.pub")?))?;
            }
            stage.prepare(who, &["git", "add", "."])?;
            stage.prepare(who, &["git", "commit", "-qm", "Start"])?;
            stage.prepare(who, &["git", "push", "-qu", "origin", "HEAD:main"])?;
        }
    }
    Ok(())
}

fn edit(stage: &Stage, who: &str, path: &str, subject: &str) -> Result<()> {
    stage.write(who, path, &format!("# {subject}\n"))?;
    stage.prepare(who, &["git", "add", "--force", path])
}
