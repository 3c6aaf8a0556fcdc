//! Outside Git, the policies of the directories above the root. Choosing a lower root does not escape them.

use std::path::Path;

use saf_engine::work_tree_policy;
use saf_rules::policy::{DIRECTORY, Policy};

use crate::risk::{Operation, assess};
use crate::{Assessment, Error, Result, Settings};

pub(crate) struct Enclosing {
    /// The root from this policy's directory, ending in `/`.
    prefix: String,
    settings: Settings,
    policy: Policy,
}

impl Enclosing {
    pub fn all(root: &Path) -> Result<Vec<Self>> {
        Error::gather(root.ancestors().skip(1).filter(|above| above.join(DIRECTORY).is_dir()).map(|above| {
            let below = root.iter().skip(above.iter().count());
            let prefix = below.map(|part| format!("{}/", part.to_string_lossy())).collect();
            let policy = work_tree_policy(above)?;
            Ok(Self { prefix, settings: Settings::of(&policy)?, policy })
        }))
    }

    pub fn assess(&self, path: &str, operation: Operation, bytes: u64) -> Assessment {
        assess(&format!("{}{path}", self.prefix), operation, bytes, &self.settings, &self.policy)
    }
}
