//! What `compare` reports for sets of made-up reports.
#![cfg(test)]

use std::collections::BTreeSet;
use std::process::Command;

use pretty_assertions::assert_eq;
use saf_parity::compare::compare;
use saf_parity::corpus::{Case, Corpus, Expected, Operation};
use saf_parity::encoder::{Encoder, Results};
use saf_parity::report::Report;

fn corpus() -> Corpus {
    let case = |(name, input, expected): (&str, &str, _)| Case {
        name: name.into(),
        operation: Operation::Canon,
        input: input.into(),
        expected,
        may_batch: false,
    };
    let vector = ("vector", "1e0", Expected::Output("1".into()));
    Corpus {
        cases: [vector, ("valid", "[1, -0]", Expected::Accepted), ("bad", "1.5", Expected::Rejected)].map(case).into(),
    }
}

/// A report in which every encoder gives `outputs`, one for each case.
fn report(platform: &str, outputs: [Option<&str>; 3]) -> Report {
    let answers = corpus().cases.into_iter().zip(outputs).map(|(case, output)| (case.name, output.map(String::from)));
    let results = Results { runtime: "test".into(), answers: answers.collect() };
    let encoders = Encoder::ALL.map(|encoder| (encoder, results.clone())).into();
    Report { platform: platform.into(), runner: None, corpus_digest: corpus().digest(), encoders }
}

const CORRECT: [Option<&str>; 3] = [Some("1"), Some("[1,0]"), None];

fn mismatches(reports: &[Report]) -> Vec<String> {
    compare(&corpus(), &["a".into(), "b".into()], reports).iter().map(ToString::to_string).collect()
}

#[test]
fn each_required_platform_needs_exactly_one_report() {
    assert_eq!(mismatches(&["b", "a", "c"].map(|platform| report(platform, CORRECT))), [""; 0]);
    assert_eq!(mismatches(&[report("a", CORRECT), report("a", CORRECT)]), ["a: more than one report", "b: no report"]);
}

#[test]
fn a_report_needs_every_encoder_and_case() {
    let mut partial = report("b", CORRECT);
    partial.encoders.remove(&Encoder::SafrsCanon);
    partial.encoders.get_mut(&Encoder::Saf).unwrap().answers.remove("bad");
    assert_eq!(
        mismatches(&[report("a", CORRECT), partial]),
        ["b: safrs_canon was not run", "b: saf has no answer to 1 of the cases, first `bad`"]
    );
}

#[test]
fn reports_of_another_corpus_are_refused_even_if_they_agree() {
    let mut other = corpus();
    other.cases[1].input.push(b' ');
    let reports = ["a", "b"].map(|platform| Report { corpus_digest: other.digest(), ..report(platform, CORRECT) });
    assert_eq!(mismatches(&reports).iter().filter(|mismatch| mismatch.contains("another corpus")).count(), 2);
}

#[test]
fn a_platform_that_agrees_only_with_itself_is_shown_as_a_diff() {
    let odd = report("b", [Some("1"), Some("[1,-0]"), None]);
    let mismatches = mismatches(&[report("a", CORRECT), odd, report("c", CORRECT)]);
    assert_eq!(mismatches.len(), Encoder::ALL.len());
    assert_eq!(
        Vec::from_iter(mismatches[0].lines()),
        [
            "b: python differs on 1 of the cases, first `valid`",
            "  input: [1, -0]",
            "  at byte 3, - the majority, + this encoder:",
            "    [1,",
            "  - 0]",
            "  + -0]",
        ]
    );
}

#[test]
fn agreeing_on_a_wrong_answer_is_not_enough() {
    for (outputs, reason) in [
        ([Some("1.0"), Some("[1,0]"), None], "- the vector"),
        ([Some("1"), None, None], "it is valid, but was rejected"),
        ([Some("1"), Some("[1,0]"), Some("1.5")], "it must be rejected"),
    ] {
        let mismatches = mismatches(&[report("a", outputs), report("b", outputs)]);
        assert_eq!(mismatches.iter().filter(|mismatch| mismatch.contains(reason)).count(), 8, "{mismatches:?}");
    }
}

#[test]
fn the_command_fails_on_a_mismatch_and_on_a_damaged_report() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("report.json");
    let run = || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_saf-parity"));
        let output = command.args(["compare", "--platform", "b"]).arg(&file).output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    };
    report("a", CORRECT).write(&file).unwrap();
    let (code, message) = run();
    assert_eq!((code, message.lines().next()), (Some(1), Some("b: no report")));

    std::fs::write(&file, "{").unwrap();
    let (code, message) = run();
    assert!(code == Some(3) && message.contains("is not a report"), "{code:?} {message}");
}

#[test]
fn the_corpus_is_large_varied_and_repeatable() {
    let corpus = Corpus::new().unwrap();
    let seeded = corpus.cases.iter().filter(|case| !case.name.starts_with("vectors/"));
    assert!(BTreeSet::from_iter(seeded.map(|case| &case.input)).len() >= 10_000);
    assert_eq!(BTreeSet::from_iter(corpus.cases.iter().map(|case| &case.name)).len(), corpus.cases.len());
    assert_eq!(corpus.digest(), Corpus::new().unwrap().digest());
}
