//! Puts a bug into a copy of a real encoder, and checks that the comparison finds it.
#![cfg(test)]

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use pretty_assertions::assert_eq;
use saf_parity::compare::{Mismatch, compare};
use saf_parity::corpus::Corpus;
use saf_parity::encoder::{Encoder, Programs, SCRIPTS};
use saf_parity::report::Report;

static CORPUS: LazyLock<Corpus> = LazyLock::new(|| Corpus::new().unwrap());
static CORRECT: LazyLock<Report> =
    LazyLock::new(|| Report::gather(&CORPUS, &programs(SCRIPTS.as_ref()), &Encoder::ALL).unwrap());

fn programs(scripts: &Path) -> Programs {
    Programs { saf: "saf".into(), python: "python".into(), node: "node".into(), runner: None, scripts: scripts.into() }
}

/// Runs `encoders` from a copy of the scripts in which `file` has `faulty` in place of `correct`.
fn run_edited(encoders: &[Encoder], file: &str, correct: &str, faulty: &str) -> anyhow::Result<Report> {
    let copy = tempfile::tempdir()?;
    for language in ["node", "python"] {
        fs::create_dir(copy.path().join(language))?;
        for entry in fs::read_dir(Path::new(SCRIPTS).join(language))?.flatten().filter(|entry| entry.path().is_file()) {
            fs::copy(entry.path(), copy.path().join(language).join(entry.file_name()))?;
        }
    }
    let source = fs::read_to_string(copy.path().join(file))?;
    assert!(source.contains(correct), "{file} does not hold {correct}");
    fs::write(copy.path().join(file), source.replace(correct, faulty))?;
    Report::gather(&CORPUS, &programs(copy.path()), encoders)
}

/// Runs `encoder` with the bug, and returns the one mismatch that it causes.
fn mismatch_with_bug(encoder: Encoder, file: &str, correct: &str, faulty: &str) -> Mismatch {
    let mut report = CORRECT.clone();
    report.encoders.extend(run_edited(&[encoder], file, correct, faulty).unwrap().encoders);
    let mut mismatches = compare(&CORPUS, &[], &[report]);
    assert_eq!(mismatches.len(), 1, "{faulty}: {mismatches:?}");
    mismatches.remove(0)
}

#[test]
#[ignore = "needs Node, and the wheel that tests/run installs"]
fn the_four_encoders_agree_on_this_platform() {
    assert_eq!(compare(&CORPUS, &[saf_parity::platform::host()], std::slice::from_ref(&CORRECT)), []);
}

#[test]
#[ignore = "needs Node, and the wheel that tests/run installs"]
fn sorting_by_code_point_is_shown_as_a_diff() {
    let mismatch =
        mismatch_with_bug(Encoder::Python, "python/canonical.py", "sorted(value, key=code_units)", "sorted(value)");
    let text = mismatch.to_string();
    assert!(text.contains("python differs") && text.contains("`vectors/canonical/UTF-16 key order`"), "{text}");
    assert!(text.lines().any(|line| line.starts_with("  - ") && line.contains("<f0><9f><98><80>")), "{text}");
    assert!(text.lines().any(|line| line.starts_with("  + ") && line.contains("<ef><bd><9e>")), "{text}");
}

#[test]
#[ignore = "needs Node, and the wheel that tests/run installs"]
fn each_bug_is_found_in_its_encoder_by_the_cases_meant_for_it() {
    use Encoder::{Node, Python, SafrsCanon};
    for (edited, file, correct, faulty, kind) in [
        (Node, "node/canonical.mjs", r#"reject("a fraction")"#, "return 0", "vectors/canonical/fraction"),
        (Node, "node/canonical.mjs", "MAX_DEPTH = 128", "MAX_DEPTH = 129", "bad-nesting/"),
        (Node, "node/canonical.mjs", r#".replace(/^\ufeff/, "")"#, "", "files/"),
        (Node, "node/canonical.mjs", r#"reject("not UTF-8")"#, "", "bad-utf8/"),
        (Node, "node/independent.mjs", r#".replaceAll("\\", "/")"#, r#".replace("\\", "/")"#, "scopes/"),
        (Python, "python/independent.py", ".lower()", ".casefold()", "leases/"),
        (Python, "python/independent.py", "in scopes), key=code_units)", "in scopes))", "leases/"),
        (Python, "python/independent.py", "names.sort(key=code_units)", "pass", "contracts/"),
        (Node, "node/independent.mjs", r#", "status"]"#, "]", "operation-contract/"),
        (SafrsCanon, "python/binding.py", r#"(value)}\n""#, r#"(value)}\r\n""#, "vectors/canonical/"),
    ] {
        let mismatch = mismatch_with_bug(edited, file, correct, faulty);
        assert!(
            matches!(&mismatch, Mismatch::Differences { encoder, first, .. } if *encoder == edited && first.starts_with(kind)),
            "{correct}: {mismatch}"
        );
    }
}

#[test]
#[ignore = "needs Node, and the wheel that tests/run installs"]
fn a_dropped_case_is_caught() {
    let mismatch = mismatch_with_bug(Encoder::Node, "node/driver.mjs", r#""utf8")))"#, r#""utf8")).slice(0, -1))"#);
    assert!(matches!(mismatch, Mismatch::MissingCases { encoder: Encoder::Node, count: 1, .. }), "{mismatch}");
}

#[test]
#[ignore = "needs Node, and the wheel that tests/run installs"]
fn encoders_on_two_platforms_make_no_report() {
    let error = run_edited(&[Encoder::Python, Encoder::Node], "node/driver.mjs", "process.arch", r#""mips""#).err();
    assert!(error.as_ref().is_some_and(|error| error.to_string().contains("-mips, but")), "{error:?}");
}

#[test]
#[cfg(unix)]
#[ignore = "needs Node, and the wheel that tests/run installs"]
fn a_fault_of_the_executable_is_not_hidden_by_a_batch() {
    let batchable = Corpus::new().unwrap().cases.into_iter().filter(|case| case.name.starts_with("keys/"));
    let corpus = Corpus { cases: batchable.collect() };
    let runner = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/faulty-runner");
    let programs = Programs { runner: Some(runner.into()), ..programs(SCRIPTS.as_ref()) };

    let error = Report::gather(&corpus, &programs, &[Encoder::Saf]).err().unwrap();
    assert_eq!(format!("{error:#}"), "cannot run saf: the digest of a batch is not that of its canonical form");
}
