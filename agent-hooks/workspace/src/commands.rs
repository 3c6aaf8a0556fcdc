//! What a command does, how far that can be rolled back, and what it therefore needs.

use std::collections::BTreeSet;

use saf_guard::gatekeeper::{Gatekeeper, command_action};
use saf_guard::tool_effects::{ToolEffect, built_in};
use saf_guard::verdict::Verdict;
use saf_report::Problem;
use saf_rules::code::Code;
use serde::{Deserialize, Serialize};

use crate::authorize::{denial, question};
use crate::{Confirm, Error, Result, Workspace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Capability {
    Full,
    Partial,
    None,
    Unknown,
}

/// A command that is not denied.
pub(crate) struct Judged {
    pub effects: BTreeSet<ToolEffect>,
    pub capability: Capability,
    pub verdict: Verdict,
}

impl Judged {
    pub fn only_reads(&self) -> bool {
        let is_harmless =
            |effect: &ToolEffect| matches!(effect, ToolEffect::ReadsWorkspace | ToolEffect::ExecutesProcesses);
        self.capability == Capability::Full
            && self.effects.contains(&ToolEffect::ReadsWorkspace)
            && self.effects.iter().all(is_harmless)
    }

    /// What a person has yet to agree to.
    pub fn lacking(&self, confirm: &Confirm) -> Vec<Problem> {
        let why = match self.capability {
            Capability::Full => None,
            Capability::Partial => Some("it changes Git, or a file is too large to checkpoint"),
            Capability::None => Some("it uses the network, or changes more than files"),
            Capability::Unknown => Some("`workspace.commands` does not declare what it does"),
        };
        let insufficient = why.map(|why| {
            Problem::new(Code::RollbackInsufficient, format!("the command cannot be rolled back in full: {why}"))
        });
        let destructive = self.effects.contains(&ToolEffect::PotentiallyDestructive);
        let destructive =
            destructive.then(|| Problem::new(Code::ApprovalRequired, "the command is declared to be destructive"));
        let external = self.effects.contains(&ToolEffect::MutatesExternalState) && !confirm.release;
        let external = external
            .then(|| Problem::new(Code::ReleaseNotAuthorized, "the command changes something outside this machine"));
        let unapproved = insufficient.into_iter().chain(destructive).filter(|_| !confirm.approve);
        unapproved.chain(external).chain(question(&self.verdict, confirm)).collect()
    }
}

impl Workspace {
    /// Its effects are declared by the policy and the built-in table, never by the caller.
    pub(crate) fn judge_command(&self, guard: &Gatekeeper, argv: &[String]) -> Result<Judged> {
        let action = command_action(argv);
        let traits = guard.examine(&action);
        if traits.is_ruinous {
            return Err(Error::new(
                Code::PolicyDenied,
                "the workspace never runs `git reset --hard`, or deletes all of `/` or `~`",
            ));
        }
        let verdict = guard.weigh(&action)?;
        Error::unless_empty(Vec::from_iter(denial(&verdict)))?;

        let declared =
            self.settings.commands.iter().filter(|it| argv.starts_with(&it.argv)).max_by_key(|it| it.argv.len());
        let built_in = built_in(argv, traits.read_only).unwrap_or_default();
        let mut effects = BTreeSet::from_iter(declared.iter().flat_map(|it| &it.effects).chain(built_in).copied());
        let is_known = !effects.is_empty();
        effects.extend(traits.reaches_network.then_some(ToolEffect::AccessesNetwork));
        effects.extend(traits.publishes.then_some(ToolEffect::MutatesExternalState));
        let capability_of = |effect: &ToolEffect| match effect {
            ToolEffect::MutatesGit => Capability::Partial,
            ToolEffect::AccessesNetwork | ToolEffect::MutatesExternalState | ToolEffect::StartsPersistentProcesses => {
                Capability::None
            }
            _ => Capability::Full,
        };
        let capability = effects.iter().map(capability_of).max().filter(|_| is_known).unwrap_or(Capability::Unknown);
        Ok(Judged { effects, capability, verdict })
    }
}
