//! Recognizes hook managers (pre-commit, prek, lefthook, husky) by their scripts and configuration.
//!
//! A manager knows its own script by a marker string, and overwrites any hook that contains it. On Windows saf's hooks
//! are this binary, so it must not contain those markers. The scripts are recognized by other text.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::files;

const MAX_SCRIPT_BYTES: u64 = 256 * 1024;

/// Whether `hook` is the script of pre-commit or prek, which runs `<hook>.legacy` first.
pub fn runs_legacy(hook: &Path) -> bool {
    files::runnable(hook).is_some() && is_pre_commit(&code_of(hook))
}

/// Whether the next `npm install` in this worktree would set `core.hooksPath` or delete hook files. Neither harms saf's
/// forwarding directory, so the installer then uses that from the start.
pub fn will_displace_hooks(top: &Path) -> bool {
    let package = code_of(&top.join("package.json"));
    top.join(".husky").is_dir() || ["\"husky\"", "\"simple-git-hooks\""].iter().any(|name| package.contains(name))
}

/// The code that the hook at `path` runs: its own text and, if it is a husky stub, the script that the stub calls.
pub fn code_run_by(path: &Path) -> String {
    code_of(path) + &husky_script(path).map(|script| code_of(&script)).unwrap_or_default()
}

/// Whether the hook at `path` is known to run `saf hook NAME`, itself or through its configuration.
pub fn calls_saf(path: &Path, hook: &str, work_dir: Option<&Path>) -> bool {
    if files::runnable(path).is_none() {
        return false;
    }
    let script = code_of(path);
    let needs_input = matches!(hook, "pre-push" | "reference-transaction");
    let in_work_dir = |name: &str| work_dir.map(|top| code_of(&top.join(name))).unwrap_or_default();
    if is_lefthook(&script) {
        let mut configs = lefthook_configs().map(|name| in_work_dir(&name));
        configs.any(|config| has_call(&config, hook) && (!needs_input || config.contains("use_stdin")))
    } else if is_pre_commit(&script) {
        // pre-commit and prek do not pass Git's stdin on, so they cannot run a saf hook that needs it.
        !needs_input && [".pre-commit-config.yaml", "prek.toml"].iter().any(|name| has_call(&in_work_dir(name), hook))
    } else {
        has_call(&code_run_by(path), hook)
    }
}

fn is_lefthook(script: &str) -> bool {
    script.contains("lefthook run")
}

fn is_pre_commit(script: &str) -> bool {
    script.contains("hook-impl") && script.contains("--hook-dir")
}

fn lefthook_configs() -> impl Iterator<Item = String> {
    let stems = ["lefthook", ".lefthook", ".config/lefthook", "lefthook-local", ".lefthook-local"];
    stems.into_iter().flat_map(|stem| ["yml", "yaml", "toml", "json"].map(|format| format!("{stem}.{format}")))
}

/// husky's `.husky/_/NAME` runs `.husky/NAME`.
fn husky_script(stub: &Path) -> Option<PathBuf> {
    let stubs = stub.parent().filter(|dir| dir.ends_with("_"))?;
    Some(stubs.parent()?.join(stub.file_name()?))
}

fn has_call(code: &str, hook: &str) -> bool {
    let words = code.split(|c: char| c.is_whitespace() || "\"',;()[]{}".contains(c)).filter(|word| !word.is_empty());
    let is_saf = |word: &str| matches!(word.rsplit(['/', '\\']).next(), Some("saf" | "saf.exe"));
    let words: Vec<_> = words.collect();
    words.windows(3).any(|call| matches!(call, [program, "hook", name] if is_saf(program) && *name == hook))
}

/// A text file without its comment lines; empty for anything else.
fn code_of(path: &Path) -> String {
    let mut content = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_SCRIPT_BYTES).read_to_end(&mut content));
    if read.is_err() || content.contains(&0) {
        return String::new();
    }
    let text = String::from_utf8_lossy(&content);
    text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with('#')).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_names_saf_and_the_hook() {
        for call in ["saf hook pre-push \"$@\"", "run: '/opt/bin/saf' hook pre-push {1}", "[saf, hook, pre-push]"] {
            assert!(has_call(call, "pre-push"), "{call}");
        }
        for other in ["saf hook pre-commit", "unsaf hook pre-push", "saf hook pre-push-x", "saf hook"] {
            assert!(!has_call(other, "pre-push"), "{other}");
        }
    }
}
