//! What the audit log says of an action.

use saf_rules::secrets::redact;
use saf_shell::without_input;

use crate::action::Action;

const MAX_CHARS: usize = 2000;
/// Redacting more could outlast the hook's deadline, and a part cannot be redacted safely.
const MAX_REDACTED_BYTES: usize = 1 << 20;
const HIDDEN: &str = "[REDACTED:ASSIGNMENT]";
/// Programs whose `-p` or `-a` takes a password.
const TAKE_PASSWORDS: [&str; 9] =
    ["docker", "mariadb", "mongo", "mongosh", "mysql", "mysqladmin", "mysqldump", "redis-cli", "sshpass"];

/// Leaves out here-documents, here-strings and what a file tool writes. The text is redacted before it is cut
/// short, since half a secret would not be recognized.
pub fn describe(action: &Action) -> String {
    let text = match action {
        Action::Command { text, .. } => match without_input(text) {
            shown if shown.len() > MAX_REDACTED_BYTES => format!("a command of {} bytes", text.len()),
            shown => hide_passwords(&shown),
        },
        Action::Read(paths) | Action::List(paths) | Action::Write(paths) => {
            Vec::from_iter(paths.iter().map(|path| path.to_string_lossy())).join(" ")
        }
        Action::Fetch(hosts) => hosts.join(" "),
        Action::Inert | Action::Unknown(_) => String::new(),
    };
    let redacted = redact(&text);
    match redacted.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{} [and {} bytes more]", &redacted[..end], redacted.len() - end),
        None => redacted,
    }
}

/// Hides the words that are passwords because of their position, as after `mysql -p`. `redact` cannot tell those.
fn hide_passwords(text: &str) -> String {
    let (mut out, mut previous, mut takes_password) = (String::new(), "", false);
    let mut open_quote = None;
    for piece in text.split_inclusive(char::is_whitespace) {
        let word = piece.trim_end();
        if let Some(quote) = open_quote {
            open_quote = (!word.contains(quote)).then_some(quote);
            continue;
        }
        let is_flag = |word: &str| takes_password && ["-p", "-a"].iter().any(|flag| word.starts_with(flag));
        let names_secret = ["secret_access_key", "password", "authtoken", "api_key"]
            .iter()
            .any(|name| previous.to_ascii_lowercase().ends_with(name));
        let is_login = matches!(previous, "-u" | "--user") && word.contains(':');
        let follows = names_secret || is_login || (is_flag(previous) && previous.len() == 2);
        if !word.is_empty() && (follows || (is_flag(word) && word.len() > 2)) {
            open_quote = ['\'', '"'].into_iter().find(|quote| word.matches(*quote).count() == 1);
            out.extend([HIDDEN, &piece[word.len()..]]);
        } else {
            out.push_str(piece);
        }
        takes_password |= TAKE_PASSWORDS.contains(&word.rsplit('/').next().unwrap_or(word));
        previous = if word.is_empty() { previous } else { word };
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::action::Dialect;

    #[test]
    fn no_password_or_document_is_logged() {
        let logged = |text: &str| describe(&Action::Command { text: text.to_owned(), dialect: Dialect::Posix });
        for command in [
            "curl -u bob:hunter2 https://example.com",
            "mysql -uroot -phunter2 shop",
            "sshpass -p 'my hunter2' ssh host",
            "aws configure set aws_secret_access_key hunter2",
            "cat > notes <<'EOF'\nhunter2\nEOF",
        ] {
            assert!(!logged(command).contains("hunter2"), "{}", logged(command));
        }
        assert_eq!(logged("a \"$(cat <<'E'\nhunter2\nE\n)\" && git push"), "a \"$(cat <<'E'\n)\" && git push");
        assert_eq!(logged("mkdir -p src && git push -u origin HEAD"), "mkdir -p src && git push -u origin HEAD");
    }

    #[test]
    fn only_the_size_of_a_huge_command_is_logged() {
        let huge = Action::Command { text: "a ".repeat(1 << 20), dialect: Dialect::Posix };
        assert_eq!(describe(&huge), "a command of 2097152 bytes");
    }
}
