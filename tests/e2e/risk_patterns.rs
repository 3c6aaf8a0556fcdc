//! Sensitive patterns on the real diff, with Git's own `.gitignore` as the reference.

use serde_json::json;

use crate::kit::Team;

const FILE: &str = ".safrs/sensitive-paths.json";
const LAND: &str = "git push -q origin HEAD:main";

#[test]
fn a_pattern_protects_what_its_author_meant() {
    let patterns = ["payments/**/*.py", "ledger", "**/*.{yml,yaml}", "db/[0-9]*.sql", "app/[id]/*"];
    let ana = Team::with(&[(FILE, &json!({"patterns": patterns}).to_string())]).member("ana");
    for path in ["payments/charge.py", "src/ledger/book.py", "ci.yaml", "db/1_init.sql", "app/[id]/page.tsx"] {
        ana.write(path, "new\n").sh("git add -A && git commit -qm Risky").passes();
        ana.sh(LAND).refused("APPROVAL_REQUIRED").says(path);
        ana.sh("git reset -q --hard origin/main").ok();
    }
    ana.commit("db/notes.sql").passes();
    ana.sh(LAND).passes();
}

#[test]
fn a_pattern_matches_all_that_git_would_ignore() {
    let mut rng = fastrand::Rng::with_seed(14);
    let mut join = |parts: &[&str], most| {
        Vec::from_iter((0..rng.usize(1..=most)).map(|_| parts[rng.usize(..parts.len())])).join("/")
    };
    let paths = Vec::from_iter((0..60).map(|_| join(&["a", "b", "ab", "1.py"], 4) + "/c.py"));
    let parts = ["a", "b", "*", "**", "a*", "?", "[ab]", "[!a]", "[0-9].py", "*.py", "c.py"];
    let here = Team::new().member("ana");
    here.write("../paths", paths.join("\n"));
    let mut compared = 0;
    for (before, after) in [("", ""), ("/", ""), ("", "/")].into_iter().cycle().take(90) {
        let pattern = format!("{before}{}{after}", join(&parts, 3));
        let ours = saf_rules::pattern::ProtectivePattern::of_paths(pattern.clone());
        let ignored = here.write(".gitignore", &pattern).sh("git check-ignore --stdin < ../paths");
        for path in ignored.stdout.lines() {
            assert!(ours.matches(&saf_rules::path::RepoPath::new(path)), "{pattern} misses {path}");
            compared += 1;
        }
    }
    assert!(compared > 500, "{compared}");
}

#[test]
fn doctor_names_a_misspelt_workspace_key() {
    let ana = Team::with(&[(".safrs/saf.json", r#"{"workspace": {"immutible": ["src"]}}"#)]).member("ana");
    ana.sh("saf doctor").refused("CONFIG_INVALID").says("immutible");
}

#[test]
fn a_misspelt_key_is_refused_and_its_repair_is_not() {
    let policy = |key: &str| json!({"patterns": [], key: [{"risk": "R3", "patterns": ["docs"]}]}).to_string();
    let ana = Team::with(&[(FILE, &policy("risk_override"))]).directory("founder");
    ana.sh("saf init").says("risk_overrides");
    ana.sh("saf doctor").exits(1).says("did you mean `risk_overrides`?");
    ana.commit("docs/api.md").refused("POLICY_INVALID");
    ana.write(FILE, policy("risk_overrides")).sh(&format!("git commit -qm Repair {FILE}")).passes();
}
