//! Keeps the content of credential files out of a command's output. `grep -r` reads them without naming them.

use std::collections::HashSet;
use std::io::Read;

use saf_rules::secrets::redact;

use crate::Workspace;

const MASK: &str = "[REDACTED:CREDENTIAL]";
const LARGEST_READ: u64 = 64 << 10;
/// A shorter line, such as `{`, is found in any text.
const SHORTEST_LINE: usize = 8;

impl Workspace {
    /// `outputs`, redacted, and without the lines of the credential files under the root.
    pub(crate) fn without_credentials<const N: usize>(&self, outputs: [&str; N]) -> [String; N] {
        let mut lines = if outputs.iter().all(|text| text.is_empty()) { Vec::new() } else { self.credential_lines() };
        // A line may be the start of another.
        lines.sort_by_key(|line| std::cmp::Reverse(line.len()));
        outputs.map(|text| {
            let mut text = String::from_iter(text.split_inclusive('\n').map(|line| self.without_match(line)));
            for line in &lines {
                if text.contains(line) {
                    text = text.replace(line, MASK);
                }
            }
            redact(&text)
        })
    }

    /// A search prints `PATH:TEXT`, also for part of a line or a file in an ignored directory.
    fn without_match(&self, line: &str) -> String {
        match line.split_once(':') {
            Some((path, _)) if self.rules.is_secret_like(path) && self.tree.root().join(path).is_file() => {
                format!("{path}:{MASK}\n")
            }
            _ => line.to_owned(),
        }
    }

    fn credential_lines(&self) -> Vec<String> {
        let ignored = HashSet::<_>::from_iter(self.ignored().unwrap_or_default());
        let (mut lines, mut pending) = (Vec::new(), vec![String::new()]);
        while let Some(directory) = pending.pop() {
            for (name, is_directory) in self.tree.list(&directory).unwrap_or_default() {
                let Some(name) = name else { continue };
                let path = if directory.is_empty() { name } else { format!("{directory}/{name}") };
                if is_directory {
                    let is_skipped = ignored.contains(&path) || self.rules.is_reserved(self.tree.root(), &path);
                    pending.extend((!is_skipped).then_some(path));
                } else if self.rules.is_secret_like(&path) {
                    let mut content = Vec::new();
                    let _ = self.tree.reader(&path).and_then(|file| file.take(LARGEST_READ).read_to_end(&mut content));
                    lines.extend(String::from_utf8_lossy(&content).lines().map(|line| line.trim().to_owned()));
                }
            }
        }
        // `redact` knows a key by its first and last lines.
        lines.retain(|line| line.len() >= SHORTEST_LINE && !line.starts_with("-----"));
        lines
    }
}
