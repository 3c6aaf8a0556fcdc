//! Words why `saf start` needs a person, and why `saf prune` keeps a worktree.

use saf_rules::prune::KeepReason;

const MAX_LISTED: usize = 3;

/// `tip` has `count` unmerged commits that are not the user's own, by the addresses `authors`.
pub fn unreviewed(tip: &str, count: usize, authors: &[String]) -> String {
    let commits = if count == 1 { "an unmerged commit".to_owned() } else { format!("{count} unmerged commits") };
    format!(
        "{tip} has {commits} that you did not make here, by {}. Copying ignored files and running `setup` would put \
         unreviewed code beside files such as `.env`",
        listed(authors)
    )
}

pub fn why_kept(reasons: &[KeepReason]) -> String {
    let word = |reason: &KeepReason| match reason {
        KeepReason::Locked => "it is locked".to_owned(),
        KeepReason::CurrentDirectory => "it is your current directory".to_owned(),
        KeepReason::Running => "`saf start`, its command or `saf land` is still running there".to_owned(),
        KeepReason::ActiveAgents(names) => format!("it has an active agent: {}", listed(names)),
        KeepReason::InOperation => "a rebase, merge or the like is under way".to_owned(),
        KeepReason::InnerWorktree => "another worktree is inside it".to_owned(),
        KeepReason::Uncommitted(paths) => format!("it has uncommitted changes: {}", listed(paths)),
        KeepReason::Unlanded(tips) => format!("it has unlanded commits, up to {}", listed(tips)),
        KeepReason::NeverLanded => "it has never landed anything".to_owned(),
        KeepReason::Ignored(paths) => format!("it has new or changed ignored files: {}", listed(paths)),
        KeepReason::InnerWork(names) => format!("a repository inside it has unpushed work: {}", listed(names)),
    };
    Vec::from_iter(reasons.iter().map(word)).join("; ")
}

fn listed(names: &[String]) -> String {
    let shown = Vec::from_iter(names.iter().take(MAX_LISTED).map(|name| format!("`{name:.120}`"))).join(", ");
    if names.len() > MAX_LISTED { format!("{shown} and {} more", names.len() - MAX_LISTED) } else { shown }
}
