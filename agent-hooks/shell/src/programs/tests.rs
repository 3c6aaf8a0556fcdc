use std::collections::BTreeSet;

use super::{PROGRAMS, RULES, is_known_program, read_only};
use crate::Dialect;
use crate::tests::analysis;

pub fn names() -> impl Iterator<Item = &'static str> {
    PROGRAMS.iter().copied().flatten().flat_map(|(names, _)| names.split(' '))
}

fn assert_class(commands: &[&str], read_only: bool, preview: bool) {
    let differs = |command: &&&str| {
        let analysis = analysis(command, Dialect::Posix);
        (analysis.read_only, analysis.preview) != (read_only, preview)
    };
    let misses: Vec<_> = commands.iter().filter(differs).collect();
    assert!(misses.is_empty(), "{misses:#?}");
}

#[test]
fn every_known_program_declares_its_effects_once() {
    let mut seen = BTreeSet::new();
    for name in names() {
        assert!(seen.insert(name) && !name.is_empty() && name == name.to_lowercase(), "{name}");
    }
    let actions = read_only::ACTIONS.iter().map(|action| action.0);
    let lists = actions.chain(read_only::DRY_RUNS.iter().map(|row| row.0)).chain([read_only::TOOLS]);
    let undeclared: Vec<_> = lists.flat_map(|list| list.split(' ')).filter(|name| !is_known_program(name)).collect();
    assert!(undeclared.is_empty(), "{undeclared:?}");
}

#[test]
fn rules_are_in_lowercase_as_they_are_matched() {
    for (programs, pattern, _) in RULES.iter().flat_map(|(_, rules)| *rules) {
        let mut words = pattern.split([' ', '|', '!']).filter(|word| word.len() != 2 || !word.starts_with('-'));
        let has_capital = |text: &str| text.contains(char::is_uppercase);
        assert!(!has_capital(programs) && !words.any(has_capital), "{programs} {pattern}");
    }
}

#[test]
fn only_the_allowlists_are_read_only() {
    let is_listed = |name: &str| {
        let mut lists = read_only::ACTIONS.iter().map(|action| action.0).chain([read_only::TOOLS]);
        lists.any(|list| list.split(' ').any(|entry| entry == name))
    };
    for name in names().filter(|name| !is_listed(name)) {
        assert!(!analysis(&format!("{name} frobnicate frobnicate"), Dialect::Posix).read_only, "{name}");
    }
}

#[test]
fn read_only_commands() {
    #[rustfmt::skip]
    let commands = [
        "", "ls -la | head -3", "cat README.md 2>/dev/null", "cd src && rg -n 'a|b' . 2>&1", "sed -n '1,5p;/we/p' a",
        "awk '$1 > 2 { print $1 }' a", "find . -name '*.py'", "sort -u a | uniq -c", "git status --short", "git st",
        "git -C src --no-pager log -3", "git diff --output-indicator-new=+", "git branch -avv", "git branch --list 'a*'",
        "git tag", "git stash list", "git remote -v", "git config --get a.b", "git config user.name", "saf status",
        "saf --json task list", "saf check --base main", "saf mode", "saf guard --write a", "bash -lc 'git diff | wc -l'",
        "timeout 5 cat a", "for f in src/*; do wc -l \"$f\"; done", "echo $(git rev-parse HEAD)", "date +%s", "node --version",
        "ls | xargs wc -l", "pwsh -c 'gci | select -First 1'", "command -v git",
    ];
    assert_class(&commands, true, true);
}

#[test]
fn previews() {
    #[rustfmt::skip]
    let commands = [
        "git clean -nd", "git push --dry-run", "npm publish --dry-run", "terraform plan", "ls && cargo publish --dry-run",
        "kubectl apply -f a --dry-run=client", "Remove-Item src -WhatIf",
    ];
    assert_class(&commands, false, true);
}

#[test]
fn everything_else_may_change_things() {
    #[rustfmt::skip]
    let commands = [
        "frobnicate", "frobnicate --help", "frobnicate --dry-run", "./ls", "/tmp/cat a", "ls > a", "ls >> $UNSET", "ls &> a",
        "echo $(touch a)", "cat <(touch a)", "ls | tee a", "PAGER=x git log", "PAGER=x; git log", "PATH=.; ls",
        "for PATH in .; do ls; done", "env A=b ls", "export A=b", "sudo ls", "ls() { :; }", "git branch new",
        "git branch -D a", "git branch -m a", "git tag v1", "git stash", "git remote add a b", "git config a.b c",
        "git config --unset a.b", "git -c a.b=c status", "git diff --output=a", "git log --out=a", "git grep -Ox a",
        "git reflog expire", "git symbolic-ref HEAD a", "git fetch", "find . -delete", "find . -exec ls {} +",
        "find . -fprint a", "find . $UNSET", "sort -o a b", "sort -uo a b", "uniq a b", "sed -i s/a/b/ a", "sed 'w a' b",
        "sed s/a/b/e a", "sed -f a b", "awk '{ print > \"a\" }'", "awk 'BEGIN { system(a) }'", "rg --pre x a", "tree -o a",
        "yq -i .a=1 b", "date -s now", "hostname a", "curl example.com", "cat < /dev/tcp/example.com/80", "python", "make",
        "bash", "sh a.sh", "source a", "saf mode plan", "saf doctor --repair", "saf task claim", "saf guard --agent claude",
        "npm test", "npm publish --dry-run=false", "git commit -m --dry-run", "terraform plan -out=a", "test -v 'a[$(b)]'",
        "[ a > b ]", "echo 'open", "pwsh -c '$a.Kill()'", "pwsh -c 'gci | % { $_.Delete() }'", "pwsh -c '$env:PATH = 1; ls'",
    ];
    assert_class(&commands, false, false);
}
