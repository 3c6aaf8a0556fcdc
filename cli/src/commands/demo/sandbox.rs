//! Runs the demo's real commands in its own directory, without the user's Git configuration.

use std::io::Write;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use saf_engine::{Error, Result};
use saf_rules::code::Code;
use saf_rules::quote::shell;
use serde::Serialize;

use crate::ui::line::{BOLD, CYAN, Line, PLAIN, wrap};
use crate::ui::{Ui, to_stdout_styled};

const INDENT: usize = 4;
const NOTE_WIDTH: usize = 96;

pub struct Sandbox<'u> {
    ui: &'u Ui,
    root: PathBuf,
    steps: Vec<Step>,
}

/// An action that is shown.
#[derive(Serialize)]
pub struct Step {
    pub who: &'static str,
    pub command: String,
    pub accepted: bool,
    /// That of its refusal, or of the note that it brought.
    pub code: Option<Code>,
    pub output: String,
}

fn failed(error: io::Error) -> Error {
    Error::new(format!("cannot run the demo: {error}"))
}

pub fn command_line(words: &[&str]) -> String {
    Vec::from_iter(words.iter().map(shell)).join(" ")
}

impl<'u> Sandbox<'u> {
    pub fn new(ui: &'u Ui, root: &Path) -> Result<Self> {
        fs::create_dir_all(root).map_err(failed)?;
        Ok(Self { ui, root: dunce::canonicalize(root).map_err(failed)?, steps: Vec::new() })
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// In every method, `directory` is one directly in the sandbox.
    pub fn path(&self, directory: &str) -> PathBuf {
        self.root.join(directory)
    }

    pub fn explain(&self, text: &str) -> Result<()> {
        self.show(&format!("\n{}\n", Line::new(&format!("# {text}"), BOLD).styled()))
    }

    pub fn write(&self, directory: &str, path: &str, content: &str) -> Result<()> {
        let path = self.path(directory).join(path);
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, content)).map_err(failed)
    }

    pub fn read(&self, directory: &str, path: &str) -> Result<String> {
        fs::read_to_string(self.path(directory).join(path)).map_err(failed)
    }

    /// Runs a setup command without showing it.
    pub fn run_hidden(&self, directory: &str, words: &[&str]) -> Result<()> {
        self.execute(directory, words, None).map(drop)
    }

    /// Runs and shows a command. It must succeed, or with a `refusal` fail with that code.
    pub fn step(&mut self, who: &'static str, directory: &str, words: &[&str], refusal: Option<Code>) -> Result<()> {
        let output = self.execute(directory, words, refusal)?;
        let is_checked_by_hooks = matches!(words, ["git", "commit" | "push", ..]) && refusal.is_none();
        self.record(
            Step { who, command: command_line(words), accepted: refusal.is_none(), code: refusal, output },
            "$ ",
        )?;
        if is_checked_by_hooks { self.show(&format!("{:INDENT$}accepted\n", "")) } else { Ok(()) }
    }

    /// Shows `step`, with `prompt` between the worker and the action.
    pub fn record(&mut self, step: Step, prompt: &str) -> Result<()> {
        let mut text = Line::new(step.who, CYAN).then(prompt, CYAN).then(&step.command, PLAIN).styled() + "\n";
        let output = step.output.replace(&format!("{}{MAIN_SEPARATOR}", self.root.display()), "../");
        // The board has its own layout and colours. Other text may have a whole paragraph on a line.
        let is_board = step.command == "saf board";
        for line in output.trim_end().lines().filter(|line| is_board || !line.is_empty()) {
            let margin = line.len() - line.trim_start().len();
            let pieces = if is_board {
                vec![line[margin..].into()]
            } else {
                wrap(&line[margin..], NOTE_WIDTH.saturating_sub(margin))
            };
            text.extend(
                pieces.iter().map(|piece| format!("{:1$}{piece}", "", INDENT + margin).trim_end().to_owned() + "\n"),
            );
        }
        self.steps.push(step);
        self.show(&text)
    }

    /// Runs a client's hook on `payload`, and returns its answer.
    pub fn call_hook(&self, directory: &str, words: &[&str], payload: &str) -> Result<String> {
        let mut command = self.command(directory, words)?;
        let mut hook = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map_err(failed)?;
        hook.stdin.take().map_or(Ok(()), |mut stdin| stdin.write_all(payload.as_bytes())).map_err(failed)?;
        let output = hook.wait_with_output().map_err(failed)?;
        let answer = String::from_utf8_lossy(&output.stdout).into_owned();
        if output.status.success() { Ok(answer) } else { Err(Error::new(format!("the demo's hook failed: {answer}"))) }
    }

    fn execute(&self, directory: &str, words: &[&str], refusal: Option<Code>) -> Result<String> {
        let output = self.command(directory, words)?.output().map_err(failed)?;
        let printed = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
        match (refusal, output.status.success()) {
            (None, true) => Ok(printed),
            (Some(code), false) if printed.contains(code.name()) => Ok(printed),
            _ => Err(Error::new(format!("`{}` did not end as the demo expects: {printed}", words.join(" ")))),
        }
    }

    fn command(&self, directory: &str, words: &[&str]) -> Result<Command> {
        let saf = env::current_exe().map_err(failed)?;
        let mut command = match words {
            ["saf", ..] => Command::new(&saf),
            _ => Command::new(words.first().unwrap_or(&"")),
        };
        // These belong to the repository, and perhaps the agent, that the demo was started from.
        let is_foreign =
            |name: &str| ["GIT", "SAF_", "CLAUDE_PROJECT_DIR", "CLICOLOR"].iter().any(|it| name.starts_with(it));
        for (name, _) in env::vars_os().filter(|(name, _)| is_foreign(&name.to_string_lossy())) {
            command.env_remove(name);
        }
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CONFIG_GLOBAL", self.root.join("no-global-config"));
        // The hooks look for `saf` there, and it may not be installed yet.
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(saf.parent().map(Path::to_owned).into_iter().chain(env::split_paths(&inherited)));
        command.envs(path.map(|path| ("PATH", path)));
        command.envs((words == ["saf", "board"] && !self.ui.json).then_some(("CLICOLOR_FORCE", "1")));
        command.args(words.iter().skip(1)).current_dir(self.path(directory));
        Ok(command)
    }

    fn show(&self, text: &str) -> Result<()> {
        if self.ui.json { Ok(()) } else { to_stdout_styled(text).map(drop) }
    }
}
