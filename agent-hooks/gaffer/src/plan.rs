//! The planner's answer: checked, and routed.

use std::collections::HashSet;

use saf_rules::document;
use saf_rules::scope::Scope;
use saf_rules::secrets::without_tokens;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::capsule::Capsule;

const MAX_ITEMS: usize = 200;
const LONGEST_ID: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Route {
    Solo,
    Decompose,
}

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
    pub items: Vec<Work>,
    ambiguity: Option<Ambiguity>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Ambiguity {
    Low,
    High,
}

impl Plan {
    /// Returns the plan, or everything that is wrong with it. A scope that `is_directory` gets its `/`.
    pub fn read(
        answer: &Value,
        capsule: Option<&Capsule>,
        is_directory: impl Fn(&str) -> bool,
    ) -> Result<Self, Vec<String>> {
        let mut plan: Self = document::from_value(answer).map_err(|error| vec![error.0])?;
        if !(1..=MAX_ITEMS).contains(&plan.items.len()) {
            return Err(vec![format!("a plan has from 1 to {MAX_ITEMS} items, not {}", plan.items.len())]);
        }
        let (known, mut seen, mut faults) =
            (HashSet::<_>::from_iter(plan.items.iter().map(|item| item.id.clone())), HashSet::new(), Vec::new());
        for item in &mut plan.items {
            for scope in item.scopes.iter_mut().filter(|scope| is_directory(scope.as_str())) {
                *scope = format!("{scope}/").parse().unwrap_or_else(|_| scope.clone());
            }
            item.scopes = distinct(&item.scopes);
            for text in [&mut item.objective].into_iter().chain(&mut item.acceptance).chain(&mut item.risk_tags) {
                *text = without_tokens(std::mem::take(text));
            }
            let is_name = item.id.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
            let checks = [
                (
                    !is_name || !(1..=LONGEST_ID).contains(&item.id.len()),
                    "its id must be 1 to 64 of `a-z`, `0-9` and `-`",
                ),
                (!seen.insert(item.id.clone()), "its id is a duplicate"),
                (item.objective.trim().is_empty(), "it has no objective"),
                (item.scopes.is_empty(), "it has no scope"),
            ];
            let mut own =
                Vec::from_iter(checks.iter().filter(|(is_so, _)| *is_so).map(|(_, fault)| (*fault).to_owned()));
            own.extend(
                item.depends_on
                    .iter()
                    .filter(|id| !known.contains(*id))
                    .map(|id| format!("it depends on the unknown `{id}`")),
            );
            let outside = item.scopes.iter().filter(|scope| capsule.is_some_and(|capsule| !capsule.contains(scope)));
            own.extend(outside.map(|scope| format!("its scope `{scope}` is outside the capsule")));
            faults.extend(own.iter().map(|fault| format!("item `{}`: {fault}", item.id)));
        }
        if faults.is_empty() {
            faults.extend(plan.cycle());
        }
        if faults.is_empty() { Ok(plan) } else { Err(faults) }
    }

    fn cycle(&self) -> Option<String> {
        let mut waiting = Vec::from_iter(&self.items);
        while let Some(free) =
            waiting.iter().position(|item| !waiting.iter().any(|other| item.depends_on.contains(&other.id)))
        {
            waiting.remove(free);
        }
        let ids = Vec::from_iter(waiting.iter().map(|item| item.id.as_str()));
        (!ids.is_empty()).then(|| format!("these items wait in a cycle: {}", ids.join(", ")))
    }

    pub fn scopes(&self) -> Vec<Scope> {
        distinct(self.items.iter().flat_map(|item| &item.scopes))
    }

    /// The route, and the items that take it.
    pub fn routed(self, asked: Option<Route>, intent: &str) -> (Route, Vec<Work>) {
        let is_one_job = self.items.len() == 1 || self.ambiguity == Some(Ambiguity::High);
        if asked == Some(Route::Decompose) || (asked.is_none() && !is_one_job) {
            return (Route::Decompose, self.items);
        }
        let all = |list: fn(&Work) -> &Vec<String>| self.items.iter().flat_map(list).cloned().collect();
        let steps = String::from_iter(self.items.iter().map(|item| format!("\n- {}", item.objective)));
        let solo = Work {
            id: "solo".to_owned(),
            objective: if let [only] = &self.items[..] { only.objective.clone() } else { format!("{intent}\n{steps}") },
            scopes: self.scopes(),
            depends_on: Vec::new(),
            acceptance: all(|item| &item.acceptance),
            risk_tags: all(|item| &item.risk_tags),
        };
        (Route::Solo, vec![solo])
    }
}

fn distinct<'s>(scopes: impl IntoIterator<Item = &'s Scope>) -> Vec<Scope> {
    let mut seen = HashSet::new();
    scopes.into_iter().filter(|scope| seen.insert(scope.as_path().folded().to_owned())).cloned().collect()
}
