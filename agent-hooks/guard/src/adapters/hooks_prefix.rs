//! The statement that saf puts before a command of Gemini's, to give Git a hooks directory.
//!
//! It is a statement of its own, so that Gemini's rules still see each of the agent's commands as it was written.

use std::path::Path;

use saf_shell::Dialect;
use saf_store::STATE_DIRECTORY;

/// What `git -c` sets. It outranks the variables in which Gemini empties `core.hooksPath`.
pub const HOOKS_VARIABLE: &str = "GIT_CONFIG_PARAMETERS";
/// A prefix in Gemini's allow-lists matches only if a space follows it.
const END: &str = " ; ";

fn start(dialect: Dialect) -> String {
    if dialect == Dialect::Posix { format!("export {HOOKS_VARIABLE}=") } else { format!("$env:{HOOKS_VARIABLE}=") }
}

pub fn add(directory: &Path, command: &str, dialect: Dialect) -> String {
    let path = directory.to_string_lossy();
    let path = if dialect == Dialect::Posix { path.into_owned() } else { path.replace('\\', "/") };
    // Git reads the variable as words in single quotes.
    let setting = format!("'core.hooksPath={}'", path.replace('\'', r"'\''"));
    let mut value = String::new();
    for character in setting.chars() {
        match (dialect == Dialect::Posix, character) {
            (true, '"' | '$' | '`' | '\\') => value.push('\\'),
            (false, '\'' | '\u{2018}'..='\u{201b}') => value.push(character),
            _ => {}
        }
        value.push(character);
    }
    let quote = if dialect == Dialect::Posix { '"' } else { '\'' };
    format!("{}{quote}{value}{quote}{END}{command}", start(dialect))
}

/// The command that [`add`] was given, if `text` came from it.
pub fn remove(text: &str, dialect: Dialect) -> Option<&str> {
    let (_, rest) = text.strip_prefix(&start(dialect))?.split_once(STATE_DIRECTORY)?;
    Some(rest.split_once(END)?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_shell_gets_the_path_as_text() {
        for (dialect, directory, prefix) in [
            (
                Dialect::Posix,
                "/a ; $b's/safrs-control-plane/bin",
                r#"export GIT_CONFIG_PARAMETERS="'core.hooksPath=/a ; \$b'\\''s/safrs-control-plane/bin'" ; "#,
            ),
            (
                Dialect::PowerShell,
                r"C:\$b's\safrs-control-plane\bin",
                r"$env:GIT_CONFIG_PARAMETERS='''core.hooksPath=C:/$b''\''''s/safrs-control-plane/bin''' ; ",
            ),
        ] {
            let text = add(Path::new(directory), "a ; b", dialect);
            assert_eq!(text, format!("{prefix}a ; b"));
            assert_eq!((remove(&text, dialect), remove("a ; b", dialect)), (Some("a ; b"), None));
        }
    }
}
