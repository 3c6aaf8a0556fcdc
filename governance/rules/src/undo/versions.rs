//! Whose a file's uncommitted changes are.
//!
//! They are an agent's own when every change since the file was last clean or absent came from that agent's actions.
//! Nothing reports a person's edit. It shows as a file that is not as the last action left it.

use serde::{Deserialize, Serialize};

use crate::action::Authorship;
use crate::ids::AgentName;

const MAX_REMEMBERED: usize = 16;

/// The last few uncommitted versions of one file, each with its authors. A version is any text that changes whenever
/// the file does.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Versions(Vec<(String, Authorship)>);

/// One action's change to the file.
#[derive(Clone, Debug)]
pub struct Edit<'a> {
    /// `None` if the file was clean or absent.
    pub before: Option<&'a str>,
    pub after: &'a str,
    /// `None` for a person's undo, and for a change that is listed under no agent.
    pub agent: Option<&'a AgentName>,
    /// Nobody but the agent can have made the change.
    pub is_own: bool,
    pub source: Source,
}

/// Where the new content came from.
#[derive(Clone, Debug)]
pub enum Source {
    Written,
    /// The file is gone, so nobody's earlier work is left in it.
    Deleted,
    /// It was moved here, or taken out of a stash, and has these authors.
    BroughtIn(Authorship),
    /// An undo has put an earlier version back.
    Restored,
}

impl Versions {
    /// The authors of the file, which now holds `version`.
    pub fn authorship(&self, version: &str) -> Authorship {
        match self.0.last() {
            Some((last, authorship)) if last == version => authorship.clone(),
            Some((_, authorship)) => authorship.clone().and(&Authorship::unknown()),
            None => Authorship::unknown(),
        }
    }

    /// Whether the file is as the last action left it.
    pub fn is_current(&self, version: &str) -> bool {
        self.0.last().is_some_and(|(last, _)| last == version)
    }

    /// Someone has made `version` since the file was last clean, so the earlier authors have no part in it.
    pub fn start_again(&mut self, version: &str) {
        self.push(version, Authorship::unknown());
    }

    /// The authors of the remembered version that `is_it` recognizes.
    pub fn earlier_authorship(&self, is_it: impl Fn(&str) -> bool) -> Option<&Authorship> {
        self.0.iter().rfind(|(version, _)| is_it(version)).map(|(_, authorship)| authorship)
    }

    /// The authors of whatever the file held during the last action. `before` is `None` if it began clean or absent.
    pub fn authorship_since(&self, before: Option<&str>) -> Authorship {
        let last = self.0.last().map_or_else(Authorship::unknown, |(_, authorship)| authorship.clone());
        match before.map(|before| self.earlier_authorship(|version| version == before)) {
            None => last,
            Some(earlier) => last.and(earlier.unwrap_or(&Authorship::unknown())),
        }
    }

    pub fn apply(&mut self, edit: Edit) {
        let earlier = edit.before.map(|before| (before, self.authorship(before)));
        if let Some((before, authorship)) = &earlier {
            self.push(before, authorship.clone());
        }
        let by_action = Authorship { agents: Vec::from_iter(edit.agent.cloned()), has_unknown_author: !edit.is_own };
        let with_earlier = earlier.iter().fold(by_action.clone(), |all, (_, authorship)| all.and(authorship));
        let authorship = match edit.source {
            Source::Deleted => by_action,
            Source::Restored => {
                let seen = self.0.iter().rfind(|(version, _)| version == edit.after);
                seen.map_or_else(Authorship::unknown, |(_, authorship)| authorship.clone())
            }
            Source::BroughtIn(authorship) => with_earlier.and(&authorship),
            Source::Written => match &self.0[..] {
                // The agent has just removed a person's version, and now writes it again, as from a copy.
                [.., (version, persons), (_, last)]
                    if version == edit.after && persons.has_unknown_author && *last == by_action =>
                {
                    with_earlier.and(persons)
                }
                _ => with_earlier,
            },
        };
        self.push(edit.after, authorship);
    }

    fn push(&mut self, version: &str, authorship: Authorship) {
        self.0.retain(|(known, _)| known != version);
        self.0.push((version.to_owned(), authorship));
        self.0.drain(..self.0.len().saturating_sub(MAX_REMEMBERED));
    }
}
