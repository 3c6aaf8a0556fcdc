//! Times a run of four independent items beside a run of one. `tests/bench/run` runs it.

#![expect(clippy::unwrap_used, clippy::panic, reason = "a benchmark should stop at its first error")]

#[path = "../kit/mod.rs"]
mod kit;
#[expect(dead_code, reason = "this benchmark does not use `BUILD_NOTHING`")]
mod race;

use kit::{SAF, Team};
use race::{Contender, race};
use serde_json::json;

const ROUNDS: usize = 5;
const PROVIDER: &str = r#"item=$(sed -n 's/.*"item":{"id":"\(.\)".*/\1/p')
[ "$item" ] || exec echo "$PLAN"
sleep 5; echo done > $item; echo '{"status": "complete"}'
"#;

fn main() {
    let gaffer = json!({"providers": {"sh": {"command": ["sh", "provider.sh"]}}, "workers": {"STRONG": "sh"}});
    let settings = json!({"verify": [{"id": "test", "run": ["true"]}], "gaffer": gaffer}).to_string();
    let ana = &Team::with(&[(".safrs/saf.json", &settings), ("provider.sh", PROVIDER)]).member("ana");
    let contender = |name, ids: &[&str]| {
        let plan =
            json!({"items": Vec::from_iter(ids.iter().map(|id| json!({"id": id, "objective": id, "scopes": [id]})))});
        Contender::new(name, move || {
            let mut saf = ana.command(SAF);
            saf.args(["gaffer", "run", "Work", "--route", "DECOMPOSE"]).env("PLAN", plan.to_string());
            saf
        })
    };
    println!("\n`saf gaffer run`, with workers that sleep for 5 s\n");
    race(vec![contender("one item", &["a"]), contender("four independent items", &["a", "b", "c", "d"])], 0, ROUNDS);
}
