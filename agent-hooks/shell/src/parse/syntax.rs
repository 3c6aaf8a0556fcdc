//! The syntax that every dialect is parsed into.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

/// The shell that an agent's command is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Dialect {
    Posix,
    PowerShell,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Posix,
    PowerShell,
    Cmd,
}

/// How deep constructs may nest in one text.
pub const MAX_NESTING: usize = 24;

pub type Script = Vec<Step>;
pub type Word = Vec<Part>;

#[derive(Debug, Default)]
pub struct Parsed {
    pub script: Script,
    /// Some of the text was not understood, and is missing from the script.
    pub is_partial: bool,
}

#[derive(Debug)]
pub struct Step {
    /// The line that it starts on, from 0. Only the POSIX parser counts lines.
    pub line: usize,
    /// How this step follows the one before.
    pub joint: Joint,
    pub command: Command,
    pub redirects: Vec<Redirect>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Joint {
    Then,
    And,
    Or,
    Pipe,
    /// The step before runs in the background.
    Meanwhile,
}

#[derive(Debug)]
pub enum Command {
    Simple {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
    },
    /// Words that are expanded and not run, as in a test. In PowerShell they are its output.
    Value(Vec<Word>),
    Group(Script),
    Subshell(Script),
    /// Scripts that may or may not run.
    Branches(Vec<Script>),
    For {
        name: String,
        words: Vec<Word>,
        body: Script,
    },
    While(Script),
    Function {
        name: String,
        body: Rc<Script>,
    },
}

#[derive(Debug)]
pub struct Assignment {
    pub name: String,
    pub values: Vec<Word>,
    pub is_array: bool,
    pub appends: bool,
}

#[derive(Debug)]
pub enum Redirect {
    From(Word),
    To {
        target: Word,
        is_stdout: bool,
        appends: bool,
    },
    /// A heredoc or a here-string.
    Text(Word),
}

#[derive(Debug)]
pub enum Part {
    /// Text in which braces, patterns and `~` are special.
    Bare(String),
    Quoted(String),
    /// `${name<operator><operand>}`
    Variable {
        name: String,
        operator: &'static str,
        operand: Word,
        is_quoted: bool,
    },
    Substitution {
        script: String,
        is_quoted: bool,
    },
    /// `<(script)` or `>(script)`
    Process {
        script: String,
        is_input: bool,
    },
    Arithmetic(Word),
}
