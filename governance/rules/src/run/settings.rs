//! The settings of one run, which are fixed when it starts.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

use crate::budget::{DIMENSIONS, SPEND};
use crate::capsule::Capsule;
use crate::policy::gaffer::{BuiltIn, GafferSection, WorkerClass, WrittenProvider};
use crate::policy::{Policy, VerifyCommand};
use crate::violation::RunViolation;

/// A program that plans, works or reviews.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Provider {
    pub name: String,
    /// For a built-in, only its program and the flag that chooses the model.
    pub argv: Vec<String>,
    pub built_in: Option<BuiltIn>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunSettings {
    pub economy: Provider,
    pub strong: Provider,
    pub planner: Provider,
    pub reviewer: Option<Provider>,
    /// Each command, after the directory that it runs in.
    pub verify: Vec<(String, VerifyCommand)>,
    pub budgets: BTreeMap<String, u64>,
    pub max_parallel: u64,
    pub max_attempts: u64,
    pub max_worker_calls: u64,
    pub timeout_seconds: u64,
}

impl RunSettings {
    /// Combines the settings of the protected branch and of `HEAD`. `find_program` gives a program's full path.
    ///
    /// The providers are the protected branch's if it has any, though `HEAD` may add a reviewer. Each limit is the
    /// lower of the two.
    pub fn new(
        policy: &Policy,
        capsule: Option<&Capsule>,
        find_program: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, RunViolation> {
        let sections =
            policy.settings.gaffer.sections().map_err(|cause| RunViolation::SettingsUnreadable(cause.clone()))?;
        let (main, strong) = sections
            .iter()
            .find_map(|section| Some((*section, section.workers.get(&WorkerClass::Strong)?)))
            .ok_or(RunViolation::NoStrongWorker)?;
        let reviewer = sections.iter().find_map(|section| Some((*section, section.reviewer.as_ref()?)));
        let (budgets, verify) = (lowest_budgets(&sections)?, verify_commands(policy, capsule)?);

        let provider = |section, name: &String| provider_in(section, name, policy, &find_program);
        let lowest = |limit: fn(&GafferSection) -> Option<NonZeroU64>, default| {
            let limits = sections.iter().map(|section| limit(section).map_or(default, NonZeroU64::get));
            limits.fold(saf_canon::MAX_SAFE_INTEGER, u64::min)
        };
        Ok(Self {
            economy: provider(main, main.workers.get(&WorkerClass::Economy).unwrap_or(strong))?,
            strong: provider(main, strong)?,
            planner: provider(main, main.planner.as_ref().unwrap_or(strong))?,
            reviewer: reviewer.map(|(section, name)| provider(section, name)).transpose()?,
            verify,
            budgets,
            max_parallel: lowest(|section| section.max_parallel, 4),
            max_attempts: lowest(|section| section.max_attempts, 2),
            max_worker_calls: lowest(|section| section.max_worker_calls, 12),
            timeout_seconds: lowest(|section| section.timeout_seconds, 1800),
        })
    }

    pub fn worker(&self, class: WorkerClass) -> &Provider {
        match class {
            WorkerClass::Economy => &self.economy,
            WorkerClass::Strong => &self.strong,
        }
    }
}

fn lowest_budgets(sections: &[&GafferSection]) -> Result<BTreeMap<String, u64>, RunViolation> {
    let mut budgets = BTreeMap::new();
    for (name, &limit) in sections.iter().flat_map(|section| &section.budgets) {
        if !DIMENSIONS.contains(&name.as_str()) || (limit == 0 && name != SPEND) {
            return Err(RunViolation::BudgetInvalid(name.clone()));
        }
        let lowest = budgets.entry(name.clone()).or_insert(limit);
        *lowest = limit.min(*lowest);
    }
    Ok(budgets)
}

fn verify_commands(policy: &Policy, capsule: Option<&Capsule>) -> Result<Vec<(String, VerifyCommand)>, RunViolation> {
    let mut commands = Vec::from_iter(policy.settings.verify.iter().map(|command| (String::new(), command.clone())));
    if let Some(capsule) = capsule {
        commands.extend(capsule.commands.iter().map(|command| (capsule.path.clone(), command.clone())));
    }
    if commands.is_empty() { Err(RunViolation::NoVerification) } else { Ok(commands) }
}

fn provider_in(
    section: &GafferSection,
    name: &str,
    policy: &Policy,
    find_program: impl Fn(&str) -> Option<String>,
) -> Result<Provider, RunViolation> {
    let provider = name.to_owned();
    let (mut argv, built_in) = match section.providers.get(name) {
        Some(WrittenProvider { command: Some(argv), builtin: None, model: None }) if !argv.is_empty() => {
            (argv.clone(), None)
        }
        Some(WrittenProvider { command: None, builtin: Some(built_in), model }) => {
            if !policy.adapters.is_active(built_in.name()) {
                return Err(RunViolation::AdapterInactive(provider));
            }
            let mut argv = vec![built_in.name().to_owned()];
            if let Some(model) = model {
                argv.extend(["--model".to_owned(), model.clone()]);
            }
            (argv, Some(*built_in))
        }
        Some(_) => return Err(RunViolation::ProviderMalformed(provider)),
        None => return Err(RunViolation::ProviderUnknown(provider)),
    };
    match find_program(&argv[0]) {
        Some(path) => argv[0] = path,
        None => return Err(RunViolation::ProgramMissing { provider, program: argv[0].clone() }),
    }
    Ok(Provider { name: provider, argv, built_in })
}
