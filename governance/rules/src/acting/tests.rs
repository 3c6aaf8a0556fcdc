use super::*;

const CLIENT: Start = Start { time: 10, id: 500 };
const BEGAN: Start = Start { time: 100, id: 1000 };
const OPEN: Span = Span { began: BEGAN, ended: None };
const DURING: Start = Start { time: 101, id: 1010 };
const EARLIER: Start = Start { time: 50, id: 700 };

fn words(line: &str) -> Vec<String> {
    shlex::split(line).unwrap().into_iter().map(|word| word.replace('…', "\0")).collect()
}

/// `text` starts `programs`, in which `…` is a gap.
fn command(text: &str, programs: &[&str]) -> AllowedCommand {
    let invocations = Vec::from_iter(programs.iter().map(|line| Invocation { words: words(line) }));
    AllowedCommand {
        version: Version1,
        agent: "claude-aaaa".parse().unwrap(),
        session: Some("one".into()),
        fingerprint: Fingerprint::new(text, &invocations),
        directory: "/repo".into(),
        approved: Vec::new(),
        callers: vec![CLIENT],
        is_typed: false,
    }
}

/// The command lines of a process and its ancestors, each with its start. The last one's parent is the client.
fn lineage(lines: &[(&str, Start)]) -> ProcessFacts {
    let all = lines.iter().chain(&[("node client.js", CLIENT)]);
    let process =
        |(line, start): &(&str, Start)| Process { start: *start, words: words(line), directory: Some("/repo".into()) };
    ProcessFacts { lineage: all.map(process).collect(), sessions: Vec::new() }
}

fn is_agents(facts: &ProcessFacts, span: Span, command: &AllowedCommand) -> bool {
    acting_agent(facts, &[(span, command.clone())]).is_some()
}

fn runs(command: &AllowedCommand, lines: &[&str]) -> bool {
    is_agents(&lineage(&Vec::from_iter(lines.iter().map(|line| (*line, DURING)))), OPEN, command)
}

#[test]
fn each_clients_shell_is_recognized_by_the_text_alone() {
    let command = command("make 'a b' | tail", &[]);
    for (line, expected) in [
        (r#"sh -c "make 'a b' | tail""#, true),
        (r#"/bin/bash -lc "make 'a b' | tail""#, true),
        (r#"bwrap --ro-bind / / -- bash -lc "make 'a b' | tail""#, true),
        (
            r#"bash -c -l "source s.sh && { 'eval' 'x=1'; } && eval 'make '\"'\"'a b'\"'\"' | tail' < /dev/null && pwd -P >| f""#,
            true,
        ),
        (r#"zsh -c "source s.sh && eval \"make 'a b' < /dev/null | tail\" && pwd -P""#, true),
        (r#"bash -c "shopt -u extglob; { make 'a b' | tail; }; __code=\$?; exit""#, true),
        ("bash -c \"(\nmake 'a b' | tail\n); __code=$?\"", true),
        ("bash -c \"f=x\n(\n  trap 'jobs -p' EXIT\nmake 'a b' | tail\n)\nexit\"", true),
        (r#"bash -O extglob -c 'eval "$1"' -- "make 'a b' | tail""#, true),
        (r#"'C:\pwsh.exe' -NoProfile -Command make "'a b'" | tail"#, true),
        (r#"sh -c "make 'a b' | tail && git commit""#, false),
        (r#"sh -c "git commit -m \"fix (make 'a b' | tail); more\"""#, false),
        (r#"git commit -m "make 'a b' | tail""#, false),
    ] {
        assert_eq!(runs(&command, &["git commit", line]), expected, "{line}");
    }
}

#[test]
fn a_program_is_recognized_without_its_shell() {
    for (program, shown, expected) in [
        ("git commit -m x", "/usr/bin/git commit -m x", true),
        ("git commit -m x", "git commit -m y", false),
        ("git commit -m 'a b'", "git commit -m a b", false),
        ("git commit -m '' --allow-empty-message", "git commit -m --allow-empty-message", true),
        ("git commit -m 'Built …' -q", "git commit -m 'Built on Monday' -q", true),
        ("git commit -m 'Built …' -q", "git commit -m 'fix make' -q", false),
        ("git commit … -q", "git commit -q", true),
        ("git commit -m x …", "git commit -m x", true),
        ("…", "git commit", false),
        ("make", "git commit -m make", false),
        ("./x.sh a", "/bin/sh -e ./x.sh a", true),
        ("pytest -q", "/venv/bin/python3 /venv/bin/pytest -q", true),
        ("python x.py", "/pyenv/versions/3.12/bin/python3.12 x.py", true),
        ("./step1", "./step2", false),
        ("yarn test", "node /lib/yarn.js test", true),
        ("npm --prefix web run release --silent -- -f", "'npm run release -f'", true),
        ("npx changeset", "'npm exec changeset'", true),
        ("npm run build", "'npm run release'", false),
    ] {
        assert_eq!(runs(&command("unseen", &[program]), &[shown]), expected, "{program} as {shown}");
    }
}

#[test]
fn a_process_must_start_during_the_call() {
    let span = Span { began: BEGAN, ended: Some(Start { time: 102, id: 1020 }) };
    let is_ordered = !cfg!(windows);
    for (time, id, expected) in
        [(99, 990, false), (100, 999, !is_ordered), (100, 1001, true), (102, 1019, is_ordered), (102, 1021, false)]
    {
        let facts = lineage(&[("make", Start { time, id })]);
        assert_eq!(is_agents(&facts, span, &command("make", &["make"])), expected, "{time} {id}");
    }
    let mut sandboxed = lineage(&[("make", Start { time: 100, id: 2 })]);
    sandboxed.lineage.pop();
    assert!(is_agents(&sandboxed, span, &command("make", &["make"])));
}

#[test]
fn the_same_program_from_another_shell_is_a_persons() {
    let fresh = command("make && git push", &["make", "git push"]);
    let typed = AllowedCommand { is_typed: true, ..fresh.clone() };
    for (shell, start, for_fresh, for_typed) in [
        ("-zsh", EARLIER, false, true),
        ("bash --norc --noprofile", DURING, false, true),
        ("sh mine.sh", EARLIER, false, true),
        ("sh -c 'git push'", DURING, false, false),
        ("sh -c 'cd /repo && make && git push; exit'", DURING, true, true),
    ] {
        let facts = lineage(&[("git push", DURING), (shell, start)]);
        assert_eq!([&fresh, &typed].map(|command| is_agents(&facts, OPEN, command)), [for_fresh, for_typed], "{shell}");
    }
}

#[test]
fn a_persons_terminal_is_told_by_where_it_branches_off() {
    let caller = |id| Start { time: 5, id };
    let (shell, terminal) = (caller(3), caller(4));
    let callers = vec![caller(1), CLIENT, caller(2), shell, terminal];
    let fresh = AllowedCommand { callers, ..command("git push; true | bash", &["git push", "bash"]) };
    let typed = AllowedCommand { is_typed: true, ..fresh.clone() };
    for lines in [
        &[("git push", DURING), ("-zsh", shell)][..],
        &[("git push", DURING), ("sh release.sh", DURING), ("-zsh", EARLIER), ("tmux", terminal)],
        &[("saf resume", DURING), ("bash", DURING), ("tmux", terminal)],
    ] {
        assert!(!is_agents(&lineage(lines), OPEN, &fresh) && !is_agents(&lineage(lines), OPEN, &typed), "{lines:?}");
    }
    assert!(is_agents(&lineage(&[("saf resume", DURING), ("bash", DURING)]), OPEN, &fresh));
    assert!(is_agents(&lineage(&[("git push", DURING), ("bash", EARLIER), ("editor", caller(2))]), OPEN, &typed));
}

#[test]
fn a_variable_that_names_the_conversation_counts_only_during_its_call() {
    for (lines, session, expected) in [
        (&[("saf resume", DURING)][..], "one", true),
        (&[("saf resume", DURING)], "two", false),
        (&[("saf resume", EARLIER)], "one", false),
        (&[("saf resume", DURING), ("bash", EARLIER)], "one", false),
        (&[("saf resume", DURING), ("bash -c 'eval \"saf resume\"'", DURING)], "one", false),
    ] {
        let facts = ProcessFacts { sessions: vec![session.into()], ..lineage(lines) };
        assert_eq!(is_agents(&facts, OPEN, &command("./x.sh", &["./x.sh"])), expected, "{lines:?}");
    }
}

#[test]
fn hints_choose_between_two_agents_with_the_same_command() {
    let first = command("git push", &["git push"]);
    let second = AllowedCommand { agent: "codex-bbbb".parse().unwrap(), session: None, ..first.clone() };
    let later = Span { began: Start { time: 100, id: 1005 }, ended: None };
    let client = |sessions: &[&str], second: AllowedCommand| {
        let sessions = sessions.iter().map(|session| (*session).to_owned()).collect();
        let facts = ProcessFacts { sessions, ..lineage(&[("git push", DURING)]) };
        acting_agent(&facts, &[(OPEN, first.clone()), (later, second)]).unwrap().0.client().to_owned()
    };
    assert_eq!(client(&[], second.clone()), "codex");
    assert_eq!(client(&["one"], second.clone()), "claude");
    assert_eq!(client(&[], AllowedCommand { directory: "/second".into(), ..second.clone() }), "claude");
    assert_eq!(client(&[], AllowedCommand { callers: vec![EARLIER], ..second }), "claude");
}

#[test]
fn a_script_does_not_inherit_the_approval_of_a_declined_call() {
    let asked = AllowedCommand { approved: vec![Code::ScopeChange], ..command("saf task close", &["saf task close"]) };
    let commands = [(OPEN, asked), (OPEN, command("./x.sh", &["./x.sh"]))];
    let approved = |lines: &[(&str, Start)]| acting_agent(&lineage(lines), &commands).unwrap().1;
    assert_eq!(approved(&[("saf task close", DURING)]), [Code::ScopeChange]);
    assert_eq!(approved(&[("saf task close", DURING), ("/bin/sh ./x.sh", DURING)]), []);
}
