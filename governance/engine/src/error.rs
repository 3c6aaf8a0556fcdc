//! The three ways in which a command can fail to say yes.

use std::fmt;

use saf_rules::contract::ContractError;
use saf_rules::problem::{Code, Problem};
use saf_rules::quote::shell;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Refused,
    Usage,
    CannotCheck,
}

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: Kind,
    pub problems: Vec<Problem>,
    /// What state the user has been left in, where that is not obvious.
    pub note: Option<String>,
}

impl Error {
    pub fn refused(problems: impl IntoIterator<Item = Problem>) -> Self {
        Self { kind: Kind::Refused, problems: problems.into_iter().collect(), note: None }
    }

    pub fn usage(message: impl ToString) -> Self {
        Self { kind: Kind::Usage, ..Problem::new(Code::Usage, message).into() }
    }

    pub fn cannot_check(message: impl ToString) -> Self {
        Self::unable([Problem::new(Code::CannotCheck, message)])
    }

    pub fn unable(problems: impl IntoIterator<Item = Problem>) -> Self {
        Self { kind: Kind::CannotCheck, ..Self::refused(problems) }
    }

    pub fn has(&self, code: Code) -> bool {
        self.problems.iter().any(|problem| problem.code == code)
    }
}

/// The messages of its problems, for use inside another.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.problems.iter().map(|problem| problem.message.as_str())).join("; "))
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self::refused([problem])
    }
}

impl From<ContractError> for Error {
    fn from(error: ContractError) -> Self {
        Self::refused(error.0.iter().map(|fault| Problem::new(Code::ContractInvalid, fault)))
    }
}

impl From<saf_repo::Error> for Error {
    fn from(error: saf_repo::Error) -> Self {
        match &error {
            saf_repo::Error::Unreachable { remote, .. } => {
                let problem = Problem::new(Code::LedgerUnreachable, &error);
                // A URL may hold a password, so only a remote's name goes into the command.
                let is_name = !remote.contains([':', '@']);
                Self::unable([problem.fix(if is_name {
                    format!("git ls-remote {}", shell(remote))
                } else {
                    "git remote -v".into()
                })])
            }
            saf_repo::Error::NotOwned(top) => {
                let trust =
                    format!("git config --global --add safe.directory {}", shell(top.as_os_str().as_encoded_bytes()));
                Self::unable([Problem::new(Code::CannotCheck, &error).fix(trust)])
            }
            _ => Self::cannot_check(error),
        }
    }
}

impl From<saf_store::Error> for Error {
    fn from(error: saf_store::Error) -> Self {
        use saf_store::Error as Store;

        const REPAIR: &str = "saf doctor --repair";
        let problem = |code| Problem::new(code, &error);
        let choose = |remote| format!("git config saf.remote {}", shell(remote));
        match &error {
            Store::LedgerRewritten { .. } => problem(Code::LedgerRewritten).fix(REPAIR).into(),
            Store::LedgerInvalid { .. } => Self::unable([problem(Code::LedgerInvalid).fix(REPAIR)]),
            Store::LedgerTooNew(_) => Self::unable([problem(Code::LedgerInvalid)]),
            Store::LedgerDeclined { .. } => Self {
                note: Some("If the host accepts only branches, set `ledger_ref` in .safrs/saf.json.".to_owned()),
                ..Self::unable([problem(Code::LedgerUnreachable)])
            },
            Store::WhichRemote { likely, .. } => Self::unable([problem(Code::SetupIncomplete).fix(choose(likely))]),
            Store::UpstreamSilent { instead, .. } => {
                Self::unable([problem(Code::LedgerUnreachable).fix("git ls-remote upstream").fix(choose(instead))])
            }
            Store::Damaged { .. } => Self::unable([problem(Code::CannotCheck).fix(REPAIR)]),
            Store::Io { .. } => Self::cannot_check(error),
            Store::Repo(error) => error.clone().into(),
        }
    }
}
