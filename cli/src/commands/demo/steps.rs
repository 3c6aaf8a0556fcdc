//! The steps of the demo: two workers and a reviewer share one repository.

use saf_engine::Result;
use saf_rules::code::Code;
use saf_rules::review::ALLOWED_SIGNERS;

use super::sandbox::Sandbox;

const ONE: &str = "agent-1";
const TWO: &str = "agent-2";
const REVIEWER: &str = "reviewer";

pub fn run(sandbox: &mut Sandbox) -> Result<()> {
    let can_sign =
        sandbox.run_hidden("", &["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", "key"]).is_ok();
    set_up(sandbox, can_sign)?;

    sandbox.explain("Two agents, each in a clone of one bare remote, claim the paths that they will change.")?;
    sandbox.expect_accepted(ONE, &["saf", "task", "claim", "--title", "Invoices", "--scope", "src/billing"])?;
    sandbox.expect_accepted(TWO, &["saf", "task", "claim", "--title", "Paging", "--scope", "src/orders"])?;

    sandbox.explain("The second strays: into the first one's paths, and into the docs.")?;
    for path in ["src/orders/list.py", "src/billing/invoice.py", "docs/api.md"] {
        edit(sandbox, TWO, path, "paging")?;
    }
    sandbox.expect_refused(TWO, &["git", "commit", "-qm", "Add paging"], Code::ScopeHeld)?;

    sandbox.explain("It follows the two fixes, and its work lands.")?;
    sandbox.expect_accepted(TWO, &["git", "restore", "--staged", "src/billing/invoice.py"])?;
    sandbox.expect_accepted(TWO, &["saf", "task", "amend", "--scope", "docs/api.md"])?;
    sandbox.expect_accepted(TWO, &["git", "commit", "-qm", "Add paging"])?;
    sandbox.expect_accepted(TWO, &["git", "push", "-q", "origin", "main"])?;
    sandbox.run_hidden(TWO, &["saf", "task", "close"])?;

    sandbox.explain("The first tries to commit a credential file, and to skip the hooks.")?;
    sandbox.run_hidden(ONE, &["git", "pull", "-q"])?;
    edit(sandbox, ONE, "src/billing/.env", "settings")?;
    sandbox.expect_refused(ONE, &["git", "commit", "--no-verify", "-qm", "Add settings"], Code::SecretFound)?;
    sandbox.run_hidden(ONE, &["git", "restore", "--staged", "src/billing/.env"])?;

    sandbox.explain("A migration is riskier than its contract says. Once declared, it still needs review.")?;
    edit(sandbox, ONE, "src/billing/migrations/0002_tax.sql", "tax")?;
    sandbox.expect_refused(ONE, &["git", "commit", "-qm", "Add tax"], Code::RiskExceedsContract)?;
    sandbox.expect_accepted(ONE, &["saf", "task", "amend", "--risk", "R2"])?;
    sandbox.expect_accepted(ONE, &["git", "commit", "-qm", "Add tax"])?;
    sandbox.expect_refused(ONE, &["git", "push", "-q", "origin", "main"], Code::ApprovalRequired)?;
    sandbox.expect_accepted(ONE, &["git", "push", "-q", "origin", "HEAD:refs/heads/tax"])?;
    if can_sign {
        review(sandbox)
    } else {
        sandbox.explain("With OpenSSH's ssh-keygen, a reviewer would approve it now.")
    }
}

fn review(sandbox: &mut Sandbox) -> Result<()> {
    sandbox
        .explain("Skipping the hooks does not help, since the server checks too. Nor does approving one's own work.")?;
    sandbox.expect_refused(ONE, &["git", "push", "-q", "--no-verify", "origin", "main"], Code::ApprovalRequired)?;
    sandbox.expect_refused(ONE, &["saf", "approve", "HEAD", "--key", "../key", "--yes"], Code::ApprovalInvalid)?;

    sandbox.explain("A second person signs an approval of exactly that head.")?;
    sandbox.expect_accepted(REVIEWER, &["saf", "approve", "origin/tax", "--key", "../key", "--yes"])?;

    sandbox.explain("The evidence is sealed, all eight gates pass, and the work lands.")?;
    sandbox.expect_accepted(ONE, &["saf", "evidence", "seal"])?;
    sandbox.run_hidden(ONE, &["saf", "gate", "--all"])?;
    sandbox.expect_accepted(ONE, &["git", "push", "-q", "origin", "main"])
}

fn set_up(sandbox: &Sandbox, can_sign: bool) -> Result<()> {
    sandbox.run_hidden("", &["git", "init", "-q", "--bare", "--initial-branch=main", "origin.git"])?;
    sandbox.run_hidden("origin.git", &["saf", "init", "--server"])?;
    for who in [ONE, TWO, REVIEWER] {
        sandbox.run_hidden("", &["git", "clone", "-q", "origin.git", who])?;
        sandbox.run_hidden(who, &["git", "config", "user.name", who])?;
        sandbox.run_hidden(who, &["git", "config", "user.email", &format!("{who}@example.com")])?;
        sandbox.run_hidden(who, &["saf", "init"])?;
        if who == ONE {
            for path in ["src/orders/list.py", "src/billing/invoice.py", "docs/api.md"] {
                sandbox.write(who, path, "")?;
            }
            if can_sign {
                sandbox.write(who, ALLOWED_SIGNERS, &format!("{REVIEWER}@example.com {}", sandbox.read("key.pub")?))?;
            }
            sandbox.run_hidden(who, &["git", "add", "."])?;
            sandbox.run_hidden(who, &["git", "commit", "-qm", "Start"])?;
            sandbox.run_hidden(who, &["git", "push", "-qu", "origin", "HEAD:main"])?;
        }
    }
    Ok(())
}

fn edit(sandbox: &Sandbox, who: &str, path: &str, subject: &str) -> Result<()> {
    sandbox.write(who, path, &format!("# {subject}\n"))?;
    sandbox.run_hidden(who, &["git", "add", "--force", path])
}
