//! What a person has set for a worktree: its mode, how actions are approved, the plan, and the pause.

use std::fmt;
use std::str::FromStr;

use saf_engine::{CommandResult, Context};
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::document::Version1;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::objection::Objection;
use crate::plan::Plan;

macro_rules! named_choice {
    ($name:ident { $($(#[$default:meta])? $variant:ident),* }) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum $name { $($(#[$default])? $variant),* }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }

        impl FromStr for $name {
            type Err = serde::de::value::Error;

            fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
                Self::deserialize(text.into_deserializer())
            }
        }
    };
}

named_choice!(Mode {
    Observe,
    Plan,
    #[default]
    Execute
});

impl Mode {
    /// Fails unless this is the mode `needed`, or `execute`.
    pub fn require(self, needed: Self) -> CommandResult<()> {
        if self == needed || self == Self::Execute { Ok(()) } else { Err(self.refusal_for(needed).into()) }
    }

    /// The refusal of what takes the mode `needed`.
    pub fn refusal_for(self, needed: Self) -> Problem {
        Problem::new(Code::ModeReadOnly, format!("this worktree is in `{self}` mode")).fix(format!("saf mode {needed}"))
    }
}

named_choice!(Approval {
    #[default]
    Auto,
    PerStep,
    Plan
});

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Controls {
    version: Version1,
    pub mode: Mode,
    pub approval: Approval,
    pub paused: bool,
    pub plan: Option<Plan>,
}

/// How an action came to be allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    ReadOnlyAuto,
    AutoApproveMode,
    PlanStep,
    /// A person decided this very call.
    PerStepUser,
}

impl Controls {
    pub fn of(cx: &Context) -> CommandResult<Self> {
        Ok(cx.local().read_guard()?.controls()?)
    }

    /// Changes this worktree's controls, and logs that under `kind`.
    pub fn change(cx: &Context, kind: &str, edit: impl FnOnce(&mut Self)) -> CommandResult<Self> {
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

    pub(crate) fn check_mode(&self, read_only: bool, preview: bool) -> Option<Objection> {
        let allowed = read_only || self.mode == Mode::Execute || (self.mode == Mode::Plan && preview);
        let what = || format!("this worktree is in `{}` mode, and the action is not known to be read-only", self.mode);
        (!allowed).then(|| Objection::new(Code::ModeReadOnly, what()))
    }

    /// How an action that nothing else objects to is approved, or why a person must be asked.
    pub(crate) fn approve(&self, read_only: bool, is_next_step: bool) -> std::result::Result<Method, Objection> {
        match (self.running_plan(), self.approval) {
            _ if self.paused => Err(Objection::new(Code::Paused, "this worktree is paused")),
            (Some(_), _) if is_next_step => Ok(Method::PlanStep),
            (Some(plan), _) => Err(Objection::new(
                Code::PlanDeviation,
                format!("the approved plan's next step is {}", plan.describe_next()),
            )),
            (None, _) if read_only => Ok(Method::ReadOnlyAuto),
            (None, Approval::Auto) => Ok(Method::AutoApproveMode),
            (None, Approval::PerStep) => {
                Err(Objection::new(Code::StepApproval, "every change here needs a person's approval"))
            }
            (None, Approval::Plan) => Err(Objection::new(
                Code::StepApproval,
                "no approved plan is running, so every change needs a person's approval",
            )),
        }
    }
}
