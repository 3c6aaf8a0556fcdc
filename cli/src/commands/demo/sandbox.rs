//! Runs the demo's real commands in its own directory, without the user's Git configuration.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use saf_engine::{Error, Result};
use saf_rules::code::Code;
use saf_rules::quote::shell;
use serde_json::{Value, json};

use crate::ui::{Ui, to_stdout};

pub struct Sandbox<'u> {
    ui: &'u Ui,
    root: PathBuf,
    steps: Vec<Value>,
}

fn failed(error: io::Error) -> Error {
    Error::new(format!("cannot run the demo: {error}"))
}

impl<'u> Sandbox<'u> {
    pub fn new(ui: &'u Ui, root: &Path) -> Result<Self> {
        fs::create_dir_all(root).map_err(failed)?;
        Ok(Self { ui, root: std::path::absolute(root).map_err(failed)?, steps: Vec::new() })
    }

    /// The commands that were shown, for `--json`.
    pub fn steps(&self) -> &[Value] {
        &self.steps
    }

    pub fn explain(&self, text: &str) -> Result<()> {
        self.show(&format!("\n# {text}\n"))
    }

    pub fn write(&self, who: &str, path: &str, content: &str) -> Result<()> {
        let path = self.root.join(who).join(path);
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, content)).map_err(failed)
    }

    pub fn read(&self, path: &str) -> Result<String> {
        fs::read_to_string(self.root.join(path)).map_err(failed)
    }

    /// Runs a setup command without showing it. In every method, `who` is the directory of that worker's clone.
    pub fn run_hidden(&self, who: &str, words: &[&str]) -> Result<()> {
        self.execute(who, words, None).map(drop)
    }

    pub fn expect_accepted(&mut self, who: &str, words: &[&str]) -> Result<()> {
        self.step(who, words, None)
    }

    pub fn expect_refused(&mut self, who: &str, words: &[&str], code: Code) -> Result<()> {
        self.step(who, words, Some(code))
    }

    fn step(&mut self, who: &str, words: &[&str], refusal: Option<Code>) -> Result<()> {
        let command = Vec::from_iter(words.iter().map(shell)).join(" ");
        let output = self.execute(who, words, refusal)?;
        let is_checked_by_hooks = matches!(words, ["git", "commit" | "push", ..]) && refusal.is_none();
        let lines = output.trim_end().lines().chain(is_checked_by_hooks.then_some("accepted"));
        let shown: String = lines.map(|line| format!("    {line}").trim_end().to_owned() + "\n").collect();
        self.steps.push(
            json!({"who": who, "command": command, "accepted": refusal.is_none(), "code": refusal, "output": output}),
        );
        self.show(&format!("{who}$ {command}\n{shown}"))
    }

    /// Runs a command and returns what it printed. It must succeed, or with a `refusal` fail with that code.
    fn execute(&self, who: &str, words: &[&str], refusal: Option<Code>) -> Result<String> {
        let mut command = match words {
            ["saf", ..] => Command::new(std::env::current_exe().map_err(failed)?),
            _ => Command::new(words.first().unwrap_or(&"")),
        };
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"GIT") || name == "SAF_ACTOR")
        {
            command.env_remove(name);
        }
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CONFIG_GLOBAL", self.root.join("no-global-config"));
        let output = command.args(words.iter().skip(1)).current_dir(self.root.join(who)).output().map_err(failed)?;
        let printed = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
        match (refusal, output.status.success()) {
            (None, true) => Ok(printed),
            (Some(code), false) if printed.contains(code.name()) => Ok(printed),
            _ => Err(Error::new(format!("`{}` did not end as the demo expects: {printed}", words.join(" ")))),
        }
    }

    fn show(&self, text: &str) -> Result<()> {
        if self.ui.json { Ok(()) } else { to_stdout(text) }
    }
}
