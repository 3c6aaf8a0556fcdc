//! No input panics, overflows the stack or takes long.

use std::time::{Duration, Instant};

use super::{analysis, summary};
use crate::Dialect;

/// Generous for a debug build on a busy machine. Quadratic work on these inputs takes minutes.
const PATIENCE: Duration = Duration::from_secs(10);

#[rustfmt::skip]
const PIECES: &[&str] = &[
    " ", " ", " ", "\n", ";", "&&", "||", "|", "&", "(", ")", "{ ", "}", "{", "$(", "`", "'", "\"", "\\", "$", "${", "$((",
    "[[ ", "]]", "[", "]", "<", ">", ">>", "<<E", "\nE\n", "<<<", "<(", "2>&1", "*", "**/", "?", "~", "..", ",", "=", "#",
    "%", "@'", "$'", "é", "\u{10ffff}", "\u{f8f0}", "\u{f8f2}", "\0", "/", ".", ":", "-", "--", "-c ", "-e ", "-rf ", "-i",
    "a", "$a", "a=", "src", ".env", "{}", "if ", "then ", "fi", "for a in ", "do ", "done", "case ", "a()", "git ",
    "push ", "find ", "-exec ", "-name ", "rm ", "sh ", "eval ", "xargs ", "printf ", "sed ", "awk ", "python ", "open(",
    "psql ", "pwsh ", "cmd /c ", "cd ", "tar ", "curl ", "gci ",
];

fn assert_copes(text: &str, dialect: Dialect) {
    let start = Instant::now();
    analysis(text, dialect);
    assert!(start.elapsed() < PATIENCE, "{:?} for {:?}", start.elapsed(), text.chars().take(80).collect::<String>());
}

#[test]
fn random_text() {
    let mut random = fastrand::Rng::with_seed(4);
    let programs: Vec<&str> = crate::programs::tests::names().collect();
    for _ in 0..3000 {
        let pieces: String = (0..random.usize(1..24)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
        assert_copes(&pieces, Dialect::Posix);
        assert_copes(&pieces, Dialect::PowerShell);
        let words = pieces.split(' ').map(crate::text::quote).collect::<Vec<_>>().join(" ");
        assert_copes(&format!("{} {words}", programs[random.usize(..programs.len())]), Dialect::Posix);
    }
}

#[test]
fn repetition() {
    #[rustfmt::skip]
    let units = [
        "(", "$(", "\"$(", "${a:-", "$((", "{ ", "{a,", "`", "a|", "a&&", "a>b&&", "<<E ", "cat <<E\n$(", "if a; then ", "[",
        "sudo ", "eval ", "! ", "*/", "a=$a$a;", "cd a;", "$a=", "a ", "\\", "'", "a=(", "x<<a|", "$a",
    ];
    for unit in units {
        let text = unit.repeat(30_000 / unit.len());
        assert_copes(&text, Dialect::Posix);
        assert_copes(&text, Dialect::PowerShell);
        assert_copes(&format!("cat <<E\n{text}\nE"), Dialect::Posix);
    }
    for (program, unit) in [("find ", "! "), ("python -c '", "open("), ("psql -c '", "drop a "), ("aws ", "-a b ")] {
        let quote = if program.ends_with('\'') { "'" } else { "" };
        assert_copes(&format!("{program}{}{quote}", unit.repeat(10_000)), Dialect::Posix);
    }
}

/// The grammar's scanner keeps open heredocs in a buffer of 1 KiB.
#[test]
fn heredocs_that_fill_the_scanners_state() {
    for length in 1000..1030 {
        assert_copes(&format!("cat <<{0}\na\n{0}\n", "E".repeat(length)), Dialect::Posix);
    }
    for length in 1..12 {
        assert_copes(&format!("cat <<{}\n$(", "E".repeat(length)).repeat(150), Dialect::Posix);
    }
}

#[test]
fn what_is_too_much_to_follow_is_opaque() {
    for text in [
        format!("echo {}", "a".repeat(1 << 20)),
        format!("{}a{}", "( ".repeat(200), " )".repeat(200)),
        format!("echo {}a{}", "$(echo ".repeat(200), ")".repeat(200)),
        format!("touch {}", "{a,b}".repeat(40)),
        format!("a=x; {} rm $a", "a=$a$a;".repeat(60)),
        format!("{} a; {}", "for a in {1..9}; do ".repeat(12), "done; ".repeat(12)),
        "f() { f; f; }; f".to_owned(),
        "a='eval $a'; eval $a".to_owned(),
        "echo 'sh a; sh a' > a; sh a".to_owned(),
        "git again".to_owned(),
    ] {
        assert!(summary(&text, Dialect::Posix).contains("OPAQUE_COMMAND"), "{:.80}", text);
    }
    assert_eq!(summary("alias a=b b=a; a", Dialect::Posix), "");
}

#[test]
fn a_long_file_written_by_a_heredoc_is_followed() {
    let text = format!("cat > a <<'E'\n{}E\n", "let s = format!(\"{a}\"); // it's `$(fine)`\n".repeat(12_000));
    assert_eq!(summary(&text, Dialect::Posix), "write a");
}

#[test]
fn every_item_of_a_long_loop_is_followed() {
    let items: String = (0..2000).map(|number| format!("f{number} ")).collect();
    for text in [
        format!("for f in {items}.env; do cat $f; done"),
        format!("printf '%s\\n' {items}.env | while read f; do cat $f; done"),
    ] {
        assert!(summary(&text, Dialect::Posix).ends_with("read f1999, read .env"), "{text:.20}");
    }
}
