//! A process, as the system's table shows it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

const SHELLS: [&str; 12] =
    ["sh", "bash", "zsh", "dash", "ksh", "ash", "mksh", "fish", "nu", "pwsh", "powershell", "cmd"];
const VERSIONED: [&str; 7] = ["python", "pypy", "pip", "ruby", "perl", "php", "node"];
/// Ids that are further apart than this have wrapped around.
const MAX_ID_DISTANCE: u32 = 1 << 14;

/// When a process started, and its id. Together they tell it from every other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Start {
    /// In the system's own unit, which is a hundredth of a second on Linux and a second elsewhere.
    pub time: u64,
    pub id: u32,
}

impl Start {
    /// Within one unit of time the ids tell, because all systems but Windows give them out in order.
    pub fn is_before(self, other: Self) -> bool {
        let has_earlier_id = !cfg!(windows) && (1..MAX_ID_DISTANCE).contains(&other.id.wrapping_sub(self.id));
        self.time < other.time || (self.time == other.time && has_earlier_id)
    }
}

#[derive(Clone, Debug)]
pub struct Process {
    pub start: Start,
    /// Its command line; empty if that cannot be read.
    pub words: Vec<String>,
    pub directory: Option<PathBuf>,
}

/// Where a shell gets its commands.
pub(super) enum Shell {
    /// From its input.
    Prompt,
    Script,
    /// From its command line. These are the texts there that may be the command.
    Lines(Vec<String>),
}

impl Process {
    /// `None` unless it is a shell.
    pub(super) fn shell(&self) -> Option<Shell> {
        shell_of(&self.words)
    }

    pub fn is_shell(&self) -> bool {
        self.shell().is_some()
    }

    pub(super) fn is_prompt(&self) -> bool {
        matches!(self.shell(), Some(Shell::Prompt))
    }

    /// The command lines that it runs as a shell, or has a shell run, as a sandbox does.
    pub(super) fn lines(&self) -> Vec<String> {
        match self.shell().or_else(|| shell_of(self.words.last_chunk::<3>()?)) {
            Some(Shell::Lines(lines)) => lines,
            _ => Vec::new(),
        }
    }
}

fn shell_of(words: &[String]) -> Option<Shell> {
    let (program, args) = words.split_first()?;
    // A login shell's name starts with a dash.
    if !SHELLS.contains(&program_name(program).trim_start_matches('-')) {
        return None;
    }
    let mut args = args.iter();
    while let Some(arg) = args.next() {
        let is_cluster = arg.len() <= 4 && arg.starts_with('-') && !arg.starts_with("--");
        match arg.to_ascii_lowercase().as_str() {
            "-noexit" | "/k" | "-s" => break,
            "-o" | "+o" | "--rcfile" | "--init-file" | "-executionpolicy" => _ = args.next(),
            flag if matches!(flag, "-command" | "-encodedcommand" | "/c") || (is_cluster && arg.contains('c')) => {
                // PowerShell and cmd join their arguments. A wrapper may get the command as a parameter.
                let joined = (args.len() > 1).then(|| args.as_slice().join(" "));
                return Some(Shell::Lines(args.cloned().chain(joined).collect()));
            }
            flag if flag.starts_with('-') || (flag.starts_with('/') && flag.len() == 2) => {}
            _ => return Some(Shell::Script),
        }
    }
    Some(Shell::Prompt)
}

/// The name without what a shim or a launcher may change: directory, letter case, extension and version.
pub(super) fn program_name(program: &str) -> String {
    let name = program.rsplit(['/', '\\']).next().unwrap_or(program).to_ascii_lowercase();
    let endings = [".exe", ".cmd", ".bat", "-cli.js", ".js", ".cjs", ".mjs"];
    let name = endings.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name);
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if VERSIONED.contains(&stem) { stem } else { name }.to_owned()
}
