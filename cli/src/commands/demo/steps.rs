//! The steps of the demo: two agents work in one clone, and a reviewer has another.

use saf_engine::Result;
use saf_rules::code::Code;
use saf_rules::review::ALLOWED_SIGNERS;
use serde_json::json;

use super::agent::Agent;
use super::sandbox::Sandbox;

const CLONE: &str = "shop";
const REVIEWER: &str = "reviewer";
const ORDERS: &str = "src/orders.py";
const ORDERS_AT_START: &str = "\
def list_orders(db):
    return db.orders()


def total(order):
    return order.net
";
const LISTING: &str = "    return db.orders()";
const MIGRATION: &str = "migrations/0002_tax.sql";

pub fn run(sandbox: &mut Sandbox) -> Result<()> {
    let can_sign =
        sandbox.run_hidden("", &["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", "key"]).is_ok();
    set_up(sandbox, can_sign)?;

    sandbox.explain("Two agents get a worktree each. The demo plays their part; every command and hook is real.")?;
    sandbox.step("you", CLONE, &["saf", "start", "paging"], None)?;
    sandbox.step("you", CLONE, &["saf", "start", "tax"], None)?;
    let claude = Agent::start(sandbox, "claude", "shop.paging")?;
    let codex = Agent::start(sandbox, "codex", "shop.tax")?;

    sandbox.explain("They change the same line, and hear of it before either has committed.")?;
    claude.edit(sandbox, ORDERS, (LISTING, "    return db.orders(limit=50)"), None)?;
    codex.edit(sandbox, ORDERS, (LISTING, "    return with_tax(db.orders())"), Some(Code::WillConflict))?;
    sandbox.step("you", CLONE, &["saf", "board"], None)?;

    sandbox.explain("One takes its change back, and makes it where the two will merge.")?;
    codex.run(sandbox, &["saf", "undo"], None)?;
    codex.edit(sandbox, ORDERS, ("    return order.net", "    return order.net + order.tax"), None)?;

    sandbox.explain("The other is about to commit a secret.")?;
    // It is put together here, so that no file of saf's holds what looks like a token.
    let token = format!("TOKEN = \"ghp_{}\"", "A1b2C3d4E".repeat(4));
    claude.edit(sandbox, "src/settings.py", ("TOKEN = None", &token), None)?;
    claude.run(sandbox, &["git", "commit", "-qam", "Add paging"], Some(Code::SecretFound))?;
    claude.run(sandbox, &["saf", "undo"], None)?;

    sandbox.explain("Without the secret it lands: rebased, tested and pushed.")?;
    claude.run(sandbox, &["git", "commit", "-qam", "Add paging"], None)?;
    claude.run(sandbox, &["saf", "land"], None)?;

    risky_work(sandbox, &claude, &codex, can_sign)
}

fn risky_work(sandbox: &mut Sandbox, claude: &Agent, codex: &Agent, can_sign: bool) -> Result<()> {
    sandbox.explain("A migration must have its paths to itself, so it is claimed.")?;
    let claim = ["saf", "task", "claim", "--title", "Tax", "--risk", "R2", "--scope", "migrations/", "--scope", ORDERS];
    codex.run(sandbox, &claim, None)?;
    claude.edit(
        sandbox,
        "migrations/0002_index.sql",
        ("", "CREATE INDEX by_day ON orders (day);"),
        Some(Code::ScopeHeld),
    )?;

    sandbox.explain("The claim binds its holder too, and skipping the hooks does not help.")?;
    sandbox.write("shop.tax", "src/settings.py", "TOKEN = None\nTAX = 0.2\n")?;
    sandbox.step("you", "shop.tax", &["git", "commit", "--no-verify", "-qam", "Add a rate"], Some(Code::OutOfScope))?;
    sandbox.run_hidden("shop.tax", &["git", "restore", "src/settings.py"])?;

    sandbox.explain("A migration is risky too, so it lands only with a second person's signed approval.")?;
    codex.edit(sandbox, MIGRATION, ("", "ALTER TABLE orders ADD tax INTEGER;"), None)?;
    sandbox.run_hidden("shop.tax", &["git", "add", MIGRATION])?;
    codex.run(sandbox, &["git", "commit", "-qam", "Add tax"], None)?;
    codex.run(sandbox, &["saf", "land"], Some(Code::ApprovalRequired))?;
    if !can_sign {
        return sandbox.explain("With OpenSSH's ssh-keygen, a reviewer would approve it now.");
    }
    sandbox.run_hidden(REVIEWER, &["git", "pull", "-q"])?;
    sandbox.step(REVIEWER, REVIEWER, &["saf", "approve", "origin/tax", "--key", "../key", "--yes"], None)?;

    sandbox.explain("The evidence is sealed, all eight gates pass, and the work lands.")?;
    codex.run(sandbox, &["saf", "evidence", "seal"], None)?;
    sandbox.run_hidden("shop.tax", &["saf", "gate", "--all"])?;
    codex.run(sandbox, &["saf", "land"], None)
}

fn set_up(sandbox: &Sandbox, can_sign: bool) -> Result<()> {
    sandbox.run_hidden("", &["git", "init", "-q", "--bare", "--initial-branch=main", "origin.git"])?;
    sandbox.run_hidden("origin.git", &["saf", "init", "--server"])?;
    clone(sandbox, CLONE, "you")?;
    let verify = json!([{"id": "test", "run": ["git", "grep", "-q", "def list_orders"]}]);
    sandbox.write(CLONE, ".safrs/saf.json", &format!("{:#}\n", json!({"version": 1, "verify": verify})))?;
    sandbox.run_hidden(CLONE, &["saf", "init", "--agent", "claude", "--agent", "codex"])?;
    sandbox.write(CLONE, ORDERS, ORDERS_AT_START)?;
    sandbox.write(CLONE, "src/settings.py", "TOKEN = None\n")?;
    if can_sign {
        sandbox.write(CLONE, ALLOWED_SIGNERS, &format!("{REVIEWER}@example.com {}", sandbox.read("", "key.pub")?))?;
    }
    sandbox.run_hidden(CLONE, &["git", "add", "."])?;
    sandbox.run_hidden(CLONE, &["git", "commit", "-qm", "Start"])?;
    sandbox.run_hidden(CLONE, &["git", "push", "-qu", "origin", "HEAD:main"])?;
    clone(sandbox, REVIEWER, REVIEWER)?;
    sandbox.run_hidden(REVIEWER, &["saf", "init"])
}

fn clone(sandbox: &Sandbox, directory: &str, user: &str) -> Result<()> {
    let (name, email) = (format!("user.name={user}"), format!("user.email={user}@example.com"));
    sandbox.run_hidden("", &["git", "clone", "-q", "-c", &name, "-c", &email, "origin.git", directory])
}
