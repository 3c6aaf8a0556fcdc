//! The analysis of a command line, as POSIX shell, PowerShell and cmd. The text is never run.

#![no_main]

use std::path::Path;

use saf_guard::action::Dialect;
use saf_guard::effect::{Analysis, Effect, World};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let for_cmd = format!("cmd /c '{}'", text.replace('\'', "''"));
    for (text, dialect) in [(text, Dialect::Posix), (text, Dialect::PowerShell), (&for_cmd, Dialect::PowerShell)] {
        check(&saf_guard::analyze(text, dialect, Path::new("/repo"), &Repository));
    }
});

fn check(analysis: &Analysis) {
    assert!(analysis.preview || !analysis.read_only, "{analysis:?}");
    for effect in &analysis.effects {
        match effect {
            Effect::Read(path) | Effect::Mention(path) => assert!(path.is_absolute(), "{analysis:?}"),
            Effect::Write(path) | Effect::Delete(path, _) => {
                assert!(path.is_absolute() && !analysis.read_only, "{analysis:?}");
            }
            Effect::Network(host) => assert_eq!(*host, host.to_ascii_lowercase()),
            Effect::Hazard { what, .. } => assert!(!what.is_empty() && !analysis.preview, "{analysis:?}"),
        }
    }
}

/// A made-up repository, so that no run depends on the machine's files or environment.
struct Repository;

const FILES: [&str; 4] = ["/repo/.env", "/repo/README.md", "/repo/dist/app.js", "/repo/src/app.py"];

impl World for Repository {
    fn home(&self) -> Option<&Path> {
        Some(Path::new("/home/ana"))
    }

    fn variable(&self, name: &str) -> Option<String> {
        (name == "PAGER").then(|| "less".to_owned())
    }

    fn root(&self) -> &Path {
        Path::new("/repo")
    }

    fn list(&self, directory: &Path) -> Vec<String> {
        let below = FILES.iter().filter_map(|file| Path::new(file).strip_prefix(directory).ok()?.iter().next());
        let mut names: Vec<String> = below.map(|name| name.to_string_lossy().into()).collect();
        names.dedup();
        names
    }

    fn exists(&self, path: &Path) -> bool {
        FILES.iter().any(|file| Path::new(file).starts_with(path))
    }

    fn is_directory(&self, path: &Path) -> bool {
        !self.list(path).is_empty()
    }

    fn git_alias(&self, name: &str) -> Option<String> {
        (name == "st").then(|| "status".to_owned())
    }

    fn is_revision(&self, word: &str) -> bool {
        word == "main"
    }

    fn current_branch(&self) -> Option<String> {
        Some("refs/heads/feature".to_owned())
    }

    fn protects(&self, ref_name: &str) -> bool {
        ref_name == "refs/heads/main"
    }

    fn ledger_ref(&self) -> &str {
        "refs/safrs/ledger"
    }
}
