//! Checks the planner's answer, and decides whether one worker does it all.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::capsule::Capsule;
use crate::document;
use crate::scope::Scope;
use crate::secrets::without_tokens;
use crate::violation::{ItemFault, PlanFault, RunViolation};

pub(super) const MAX_ITEMS: usize = 200;
const MAX_ID_LENGTH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Route {
    /// One worker does the whole plan.
    Solo,
    /// Each item has its own worker.
    Decompose,
}

/// What the planner asks for in one item.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Work {
    pub id: String,
    pub objective: String,
    pub scopes: Vec<Scope>,
    #[serde(default)]
    pub depends_on: Vec<String>,
    #[serde(default)]
    pub acceptance: Vec<String>,
    #[serde(default)]
    pub risk_tags: Vec<String>,
}

#[derive(Deserialize)]
pub struct Plan {
    items: Vec<Work>,
    ambiguity: Option<Ambiguity>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Ambiguity {
    Low,
    High,
}

impl Plan {
    /// Returns the plan, or everything that is wrong with it. A scope that `is_directory` gets its final `/`.
    pub fn read(
        answer: &Value,
        capsule: Option<&Capsule>,
        is_directory: impl Fn(&str) -> bool,
    ) -> Result<Self, RunViolation> {
        let invalid = |fault| RunViolation::PlanInvalid(vec![fault]);
        let mut plan: Self = document::from_value(answer).map_err(|cause| invalid(PlanFault::Unreadable(cause)))?;
        if !(1..=MAX_ITEMS).contains(&plan.items.len()) {
            return Err(invalid(PlanFault::ItemCount { count: plan.items.len(), max: MAX_ITEMS }));
        }
        for item in &mut plan.items {
            normalize(item, &is_directory);
        }
        let mut faults = Vec::new();
        for (index, item) in plan.items.iter().enumerate() {
            let found = plan.check_item(index, capsule);
            faults.extend(found.into_iter().map(|fault| PlanFault::Item { id: item.id.clone(), fault }));
        }
        if faults.is_empty() {
            faults.extend(plan.check_no_cycle());
        }
        if faults.is_empty() { Ok(plan) } else { Err(RunViolation::PlanInvalid(faults)) }
    }

    fn check_item(&self, index: usize, capsule: Option<&Capsule>) -> Vec<ItemFault> {
        let (item, mut faults) = (&self.items[index], Vec::new());
        let is_plain = item.id.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        if !is_plain || !(1..=MAX_ID_LENGTH).contains(&item.id.len()) {
            faults.push(ItemFault::IdInvalid);
        }
        if self.items[..index].iter().any(|earlier| earlier.id == item.id) {
            faults.push(ItemFault::IdRepeated);
        }
        if item.objective.trim().is_empty() {
            faults.push(ItemFault::NoObjective);
        }
        if item.scopes.is_empty() {
            faults.push(ItemFault::NoScope);
        }
        let unknown = item.depends_on.iter().filter(|id| self.items.iter().all(|other| other.id != **id));
        faults.extend(unknown.cloned().map(ItemFault::UnknownDependency));
        let outside = item.scopes.iter().filter(|scope| capsule.is_some_and(|capsule| !capsule.contains(scope)));
        faults.extend(outside.cloned().map(ItemFault::OutsideCapsule));
        faults
    }

    /// Takes away the items that wait for no other, until none is left or all that are left wait.
    fn check_no_cycle(&self) -> Option<PlanFault> {
        let mut waiting = Vec::from_iter(&self.items);
        while let Some(free) =
            waiting.iter().position(|item| !waiting.iter().any(|other| item.depends_on.contains(&other.id)))
        {
            waiting.remove(free);
        }
        (!waiting.is_empty()).then(|| PlanFault::Cycle(waiting.iter().map(|item| item.id.clone()).collect()))
    }

    pub fn scopes(&self) -> Vec<Scope> {
        distinct(self.items.iter().flat_map(|item| &item.scopes))
    }

    /// Chooses the route, unless the user has `asked` for one, and returns it with its items.
    pub fn route(self, asked: Option<Route>, intent: &str) -> (Route, Vec<Work>) {
        let is_one_job = self.items.len() == 1 || self.ambiguity == Some(Ambiguity::High);
        match asked.unwrap_or(if is_one_job { Route::Solo } else { Route::Decompose }) {
            Route::Solo => (Route::Solo, vec![self.as_one_item(intent)]),
            Route::Decompose => (Route::Decompose, self.items),
        }
    }

    fn as_one_item(&self, intent: &str) -> Work {
        let steps = String::from_iter(self.items.iter().map(|item| format!("\n- {}", item.objective)));
        Work {
            id: "solo".to_owned(),
            objective: if let [only] = &self.items[..] { only.objective.clone() } else { format!("{intent}\n{steps}") },
            scopes: self.scopes(),
            depends_on: Vec::new(),
            acceptance: self.items.iter().flat_map(|item| item.acceptance.clone()).collect(),
            risk_tags: self.items.iter().flat_map(|item| item.risk_tags.clone()).collect(),
        }
    }
}

/// Marks directories, drops repeated scopes, and takes secrets out of the text, which will be stored.
fn normalize(item: &mut Work, is_directory: impl Fn(&str) -> bool) {
    for scope in item.scopes.iter_mut().filter(|scope| is_directory(scope.as_str())) {
        *scope = format!("{scope}/").parse().unwrap_or_else(|_| scope.clone());
    }
    item.scopes = distinct(&item.scopes);
    for text in [&mut item.objective].into_iter().chain(&mut item.acceptance).chain(&mut item.risk_tags) {
        *text = without_tokens(std::mem::take(text));
    }
}

fn distinct<'s>(scopes: impl IntoIterator<Item = &'s Scope>) -> Vec<Scope> {
    let mut seen = HashSet::new();
    scopes.into_iter().filter(|scope| seen.insert(scope.as_path().folded().to_owned())).cloned().collect()
}
