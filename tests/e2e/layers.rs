//! Dependencies between the crates run one way.

use std::process::Command;

use crate::kit::Run;

/// From the bottom up. A crate may use only those before it.
const LAYERS: &[&str] = &[
    "saf-parity",
    "saf-canon",
    "saf-rules",
    "saf-report",
    "saf-shell",
    "safrs-canon",
    "saf-repo",
    "saf-store",
    "saf-engine",
    "saf-github",
    "saf-git-hooks",
    "saf-snapshot",
    "saf-forecast",
    "saf-guard",
    "saf-workspace",
    "saf-gaffer",
    "saf-parallel",
    "saf",
];

#[test]
fn no_arrow_points_back() {
    let metadata =
        Run::of(Command::new(env!("CARGO")).args(["metadata", "--no-deps", "--format-version=1"])).ok().json();
    let layer = |name: &serde_json::Value| LAYERS.iter().position(|layer| name == layer);
    for package in metadata["packages"].as_array().unwrap() {
        let own = layer(&package["name"]).unwrap_or_else(|| panic!("{} has no layer", package["name"]));
        for dependency in package["dependencies"].as_array().unwrap() {
            let (from, to) = (&package["name"], &dependency["name"]);
            assert!(layer(to).is_none_or(|used| used < own), "{from} depends on {to}");
            assert!(to != "gix" || from == "saf-repo", "{from} reads Git by itself");
        }
    }
}
