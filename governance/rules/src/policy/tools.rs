//! `.safrs/tool-inventory.json`: the tools that a contract may name.

use serde::Deserialize;

use crate::document::Version1;

#[derive(Clone, Debug, Deserialize)]
pub struct ToolInventory {
    #[serde(default)]
    version: Version1,
    tools: Vec<Tool>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Tool {
    pub id: String,
    pub allowed_operations: Vec<String>,
    pub network_endpoints: Vec<String>,
    pub review_status: ReviewStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum ReviewStatus {
    Approved,
    Restricted,
    Disabled,
}

impl ToolInventory {
    pub fn find(&self, id: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.id == id)
    }

    pub(super) fn stricter(&self, other: &Self) -> Self {
        let in_both = |a: &[String], b: &[String]| a.iter().filter(|item| b.contains(item)).cloned().collect();
        let tools = self.tools.iter().filter_map(|tool| {
            let theirs = other.find(&tool.id)?;
            Some(Tool {
                id: tool.id.clone(),
                allowed_operations: in_both(&tool.allowed_operations, &theirs.allowed_operations),
                network_endpoints: in_both(&tool.network_endpoints, &theirs.network_endpoints),
                review_status: tool.review_status.max(theirs.review_status),
            })
        });
        Self { version: self.version, tools: tools.collect() }
    }
}
