use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use saf_parity::compare::compare;
use saf_parity::corpus::Corpus;
use saf_parity::encoder::{Encoder, Programs};
use saf_parity::platform;
use saf_parity::report::Report;

/// Check that every encoder gives the same bytes and digests on every platform
#[derive(Parser)]
enum Command {
    /// Run the corpus through the four encoders, and write the report of their platform
    Run {
        /// Where to write the report
        #[arg(long, value_name = "REPORT")]
        output: PathBuf,
        #[command(flatten)]
        programs: Programs,
    },
    /// Fail unless the reports are complete, agree, and hold the expected results
    Compare {
        /// A platform that must have a report; repeat it for each
        #[arg(long = "platform", value_name = "OS-ARCH", default_values_t = [platform::host()])]
        platforms: Vec<String>,
        /// Reports that `run` wrote
        #[arg(required = true)]
        reports: Vec<PathBuf>,
    },
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Run { output, programs } => run(&programs, &output),
        Command::Compare { platforms, reports } => compare_files(&platforms, &reports),
    };
    result.unwrap_or_else(|error| {
        eprintln!("saf-parity: {error:#}");
        ExitCode::from(3)
    })
}

fn run(programs: &Programs, output: &Path) -> Result<ExitCode> {
    let report = Report::gather(&Corpus::new()?, programs, &Encoder::ALL)?;
    report.write(output)?;
    write!(io::stdout(), "{report}")?;
    Ok(ExitCode::SUCCESS)
}

fn compare_files(platforms: &[String], files: &[PathBuf]) -> Result<ExitCode> {
    let reports = files.iter().map(|file| Report::read(file)).collect::<Result<Vec<_>>>()?;
    let corpus = Corpus::new()?;
    let mismatches = compare(&corpus, platforms, &reports);
    if !mismatches.is_empty() {
        mismatches.iter().try_for_each(|mismatch| writeln!(io::stderr(), "{mismatch}"))?;
        return Ok(ExitCode::FAILURE);
    }
    reports.iter().try_for_each(|report| write!(io::stdout(), "{report}"))?;
    writeln!(io::stdout(), "all agree on {} cases, corpus {}", corpus.cases.len(), corpus.digest())?;
    Ok(ExitCode::SUCCESS)
}
