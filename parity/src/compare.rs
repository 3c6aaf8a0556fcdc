//! Compares the reports of several platforms, and lists every way in which they are incomplete or disagree.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::corpus::{Case, Corpus, Expected};
use crate::diff;
use crate::encoder::{Answer, Encoder};
use crate::report::Report;

#[derive(Debug, PartialEq, Eq)]
pub enum Mismatch {
    MissingPlatform(String),
    DuplicatePlatform(String),
    OtherCorpus { platform: String, digest: String },
    MissingEncoder { platform: String, encoder: Encoder },
    MissingCases { platform: String, encoder: Encoder, count: usize, first: String },
    Differences { platform: String, encoder: Encoder, count: usize, first: String, detail: String },
}

pub fn compare(corpus: &Corpus, required_platforms: &[String], reports: &[Report]) -> Vec<Mismatch> {
    let mut mismatches = check_platforms(required_platforms, reports);
    let digest = corpus.digest();
    let (comparable, others): (Vec<_>, Vec<_>) = reports.iter().partition(|report| report.corpus_digest == digest);
    for report in others {
        mismatches
            .push(Mismatch::OtherCorpus { platform: report.platform.clone(), digest: report.corpus_digest.clone() });
    }
    let references: Vec<_> = corpus.cases.iter().map(|case| (case, Reference::of(case, &comparable))).collect();
    for report in comparable {
        mismatches.extend(Encoder::ALL.into_iter().flat_map(|encoder| check_encoder(report, encoder, &references)));
    }
    mismatches
}

fn check_platforms(required: &[String], reports: &[Report]) -> Vec<Mismatch> {
    let mut seen = BTreeSet::new();
    let repeated = reports.iter().map(|report| &report.platform).filter(|platform| !seen.insert(*platform));
    let mut mismatches: Vec<_> = repeated.cloned().map(Mismatch::DuplicatePlatform).collect();
    mismatches
        .extend(required.iter().filter(|platform| !seen.contains(platform)).cloned().map(Mismatch::MissingPlatform));
    mismatches
}

fn check_encoder(report: &Report, encoder: Encoder, references: &[(&Case, Reference)]) -> Vec<Mismatch> {
    let platform = || report.platform.clone();
    let Some(results) = report.encoders.get(&encoder) else {
        return vec![Mismatch::MissingEncoder { platform: platform(), encoder }];
    };
    let (mut missing, mut different) = (Vec::new(), Vec::new());
    for (case, reference) in references.iter().filter(|(case, _)| encoder.performs(case.operation)) {
        match results.answers.get(&case.name) {
            None => missing.push(case),
            Some(answer) if !reference.allows(answer) => different.push((case, reference, answer)),
            Some(_) => {}
        }
    }
    let missing = missing.first().map(|case| Mismatch::MissingCases {
        platform: platform(),
        encoder,
        count: missing.len(),
        first: case.name.clone(),
    });
    let different = different.first().map(|(case, reference, answer)| Mismatch::Differences {
        platform: platform(),
        encoder,
        count: different.len(),
        first: case.name.clone(),
        detail: format!("  input: {}\n{}", diff::excerpt(&case.input), reference.explain(answer)),
    });
    missing.into_iter().chain(different).collect()
}

/// What each answer to a case is compared with.
enum Reference<'a> {
    Rejection,
    Vector(&'a str),
    /// The most common output; `None` if every encoder rejected a valid input.
    Majority(Option<&'a str>),
}

impl<'a> Reference<'a> {
    fn of(case: &'a Case, reports: &[&'a Report]) -> Self {
        match &case.expected {
            Expected::Rejected => Self::Rejection,
            Expected::Output(output) => Self::Vector(output),
            Expected::Accepted => {
                let mut votes = BTreeMap::<&str, usize>::new();
                let all_results = reports.iter().flat_map(|report| report.encoders.values());
                for output in all_results.filter_map(|results| results.answers.get(&case.name)?.as_deref()) {
                    *votes.entry(output).or_default() += 1;
                }
                Self::Majority(votes.into_iter().max_by_key(|&(_, count)| count).map(|(output, _)| output))
            }
        }
    }

    fn allows(&self, answer: &Answer) -> bool {
        match *self {
            Self::Rejection => answer.is_none(),
            Self::Vector(output) | Self::Majority(Some(output)) => answer.as_deref() == Some(output),
            Self::Majority(None) => false,
        }
    }

    fn explain(&self, answer: &Answer) -> String {
        match (self, answer) {
            (Self::Vector(output), Some(actual)) => diff::first_difference("the vector", output, actual),
            (Self::Majority(Some(output)), Some(actual)) => diff::first_difference("the majority", output, actual),
            (_, Some(actual)) => format!("  it must be rejected, but gave: {}\n", diff::excerpt(actual.as_bytes())),
            (_, None) => "  it is valid, but was rejected\n".to_owned(),
        }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MissingPlatform(platform) => write!(f, "{platform}: no report"),
            Self::DuplicatePlatform(platform) => write!(f, "{platform}: more than one report"),
            Self::OtherCorpus { platform, digest } => {
                write!(f, "{platform}: the report is of another corpus, {digest}; run it again from this commit")
            }
            Self::MissingEncoder { platform, encoder } => write!(f, "{platform}: {encoder} was not run"),
            Self::MissingCases { platform, encoder, count, first } => {
                write!(f, "{platform}: {encoder} has no answer to {count} of the cases, first `{first}`")
            }
            Self::Differences { platform, encoder, count, first, detail } => {
                write!(f, "{platform}: {encoder} differs on {count} of the cases, first `{first}`\n{detail}")
            }
        }
    }
}
