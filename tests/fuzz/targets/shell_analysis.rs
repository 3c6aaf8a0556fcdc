//! The analysis of a command line, as POSIX shell, PowerShell and cmd. The text is never run.

#![no_main]

#[path = "../../../agent-hooks/guard/src/shell/tests/fixture.rs"]
mod fixture;

use std::path::Path;

use saf_guard::action::Dialect;
use saf_guard::effect::{Analysis, Effect, World};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let for_cmd = format!("cmd /c '{}'", text.replace('\'', "''"));
    for (text, dialect) in [(text, Dialect::Posix), (text, Dialect::PowerShell), (&for_cmd, Dialect::PowerShell)] {
        check(&saf_guard::analyze(text, dialect, Path::new("/repo"), &fixture::Fixture));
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
