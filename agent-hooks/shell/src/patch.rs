//! The files that an `apply_patch` text touches.

const HEADERS: [&str; 4] = ["*** Add File: ", "*** Update File: ", "*** Move to: ", "*** Delete File: "];

pub fn patch_paths(patch: &str) -> Vec<&str> {
    let lines = patch.lines().map(str::trim);
    lines.filter_map(|line| HEADERS.iter().find_map(|header| line.strip_prefix(header))).map(str::trim).collect()
}
