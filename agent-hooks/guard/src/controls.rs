//! What a person has set for a worktree: its mode, how actions are approved, the plan, and the pause.

use std::fmt;
use std::str::FromStr;

use saf_engine::{CommandResult, Context, Result};
use saf_report::Problem;
pub use saf_rules::action::Approval;
use saf_rules::action::{ControlFacts, PlanFacts};
use saf_rules::code::Code;
use saf_rules::document::Version1;
use saf_rules::violation::ReadOnlyMode;
use saf_store::GuardState;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::plan::Plan;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Observe,
    Plan,
    #[default]
    Execute,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Mode {
    type Err = serde::de::value::Error;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        Self::deserialize(text.into_deserializer())
    }
}

impl Mode {
    /// Fails unless this is the mode `needed`, or `execute`.
    pub fn require(self, needed: Self) -> CommandResult<()> {
        if self == needed || self == Self::Execute { Ok(()) } else { Err(self.refusal_for(needed).into()) }
    }

    /// The refusal of a command that needs the mode `needed`.
    pub fn refusal_for(self, needed: Self) -> Problem {
        Problem::new(Code::ModeReadOnly, format!("this worktree is in `{self}` mode")).fix(format!("saf mode {needed}"))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Controls {
    version: Version1,
    pub mode: Mode,
    pub approval: Approval,
    pub paused: bool,
    pub plan: Option<Plan>,
}

impl Controls {
    pub fn of(cx: &Context) -> Result<Self> {
        Ok(cx.local().read_guard()?.controls()?)
    }

    /// Changes this worktree's controls, and logs that under `kind`.
    pub fn change(cx: &Context, kind: &str, edit: impl FnOnce(&mut Self)) -> Result<Self> {
        let state = cx.local().lock_guard()?;
        let mut controls: Self = state.controls()?;
        edit(&mut controls);
        state.save_controls(&controls)?;
        cx.audit(kind, json!({"mode": controls.mode, "approval": controls.approval, "paused": controls.paused}))?;
        Ok(controls)
    }

    pub(crate) fn are_default(&self) -> bool {
        (self.mode, self.approval, self.paused) == Default::default()
    }

    /// Leaves only the mode and the pause in force.
    pub(crate) fn waive_approval(&mut self) {
        *self = Self { mode: self.mode, paused: self.paused, ..Self::default() };
    }

    /// The plan, if approval goes by it and it has steps left.
    pub(crate) fn running_plan(&self) -> Option<&Plan> {
        self.plan.as_ref().filter(|plan| self.approval == Approval::Plan && !plan.is_complete())
    }

    pub(crate) fn facts(&self, plan: Option<PlanFacts>, stop_reason: Option<String>) -> ControlFacts {
        let mode = match self.mode {
            Mode::Observe => Some(ReadOnlyMode::Observe),
            Mode::Plan => Some(ReadOnlyMode::Plan),
            Mode::Execute => None,
        };
        ControlFacts { mode, approval: self.approval, paused: self.paused, plan, stop_reason }
    }
}

/// Marks the next `steps` of the stored plan as done.
pub(crate) fn advance_plan(state: &GuardState, steps: usize) -> Result<()> {
    if steps == 0 {
        return Ok(());
    }
    let mut controls: Controls = state.controls()?;
    if let Some(plan) = &mut controls.plan {
        plan.done = (plan.done + steps).min(plan.steps.len());
        state.save_controls(&controls)?;
    }
    Ok(())
}
