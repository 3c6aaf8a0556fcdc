//! Lists each change to a path once, however many actions were running when it was made.

/// A change to the path that another action has recorded since this one began.
#[derive(Clone, Copy, Debug)]
pub struct Recorded<'a, State> {
    pub before: &'a State,
    pub after: &'a State,
    /// The other action began after this one did.
    pub began_later: bool,
}

/// The changes that no other action has recorded, each as its states before and after.
#[derive(Debug, PartialEq, Eq)]
pub struct Unrecorded<'a, State> {
    /// It came before all the recorded ones, so it can only be undone after them.
    pub earlier: Option<(&'a State, &'a State)>,
    pub latest: Option<(&'a State, &'a State)>,
}

/// The path held `start` when the action began, and holds `end` now. `recorded` has the oldest first.
pub fn unrecorded<'a, State: PartialEq>(
    start: &'a State,
    recorded: &[Recorded<'a, State>],
    end: &'a State,
) -> Unrecorded<'a, State> {
    let if_changed = |before: &'a State, after: &'a State| (before != after).then_some((before, after));
    let first = recorded.first().filter(|first| first.began_later && first.after != start);
    Unrecorded {
        earlier: first.and_then(|first| if_changed(start, first.before)),
        latest: if_changed(recorded.last().map_or(start, |last| last.after), end),
    }
}
