use super::*;
use crate::action::Authorship;
use crate::ids::AgentName;

fn agent(letter: &str) -> AgentName {
    format!("claude-{}", letter.repeat(4)).parse().unwrap()
}

/// `a` is that agent's own, and `a?` may be someone else's too.
fn authorship(text: &str) -> Authorship {
    Authorship {
        agents: text.trim_end_matches('?').chars().map(|letter| agent(&letter.to_string())).collect(),
        has_unknown_author: text.ends_with('?'),
    }
}

#[test]
fn a_file_is_own_if_every_change_since_it_was_clean_is() {
    // A step is `WHO BEFORE AFTER [SOURCE]`. `-` is a clean or absent file, and `a?` an action of a's that was slow.
    for (case, steps, now, expected) in [
        ("never touched by an agent", "", "1", "?"),
        ("written from clean", "a - 1", "1", "a"),
        ("written twice", "a - 1, a 1 2", "2", "a"),
        ("a person's edit before", "a 1 2", "2", "a?"),
        ("a person's edit between", "a - 1, a 2 3", "3", "a?"),
        ("a person's edit after", "a - 1", "2", "a?"),
        ("a person's edit is not forgotten", "a 1 2, a 2 3", "3", "a?"),
        ("a person went back to an older version", "a - 1, a 1 2", "1", "a?"),
        ("clean again after a commit", "a 1 2, a - 3", "3", "a"),
        ("two agents", "a - 1, b 1 2", "2", "ab"),
        ("another agent's work was committed", "b - 1, a - 2", "2", "a"),
        ("the same as another agent once wrote", "b - 1, b 1 0, a - 1", "1", "a"),
        ("a slow script", "a? - 1", "1", "a?"),
        ("named after a slow script", "a? - 1, a 1 2", "2", "a?"),
        ("deleted", "a 1 0 deleted", "0", "a"),
        ("deleted and written anew", "a 1 0 deleted, a - 2", "2", "a"),
        ("a person's file, copied away and back", "a 1 0 deleted, a - 1", "1", "a?"),
        ("a person's file, deleted and restored", "a 1 0 deleted, a - 1 restored", "1", "?"),
        ("its own edit, undone by a person", "a - 1, a 1 2, ? 2 1 restored", "1", "a"),
        ("another's edit, undone", "a - 1, b 1 2, b 2 1 restored", "1", "a"),
        ("a forgotten version, restored", "a - 1 restored", "1", "?"),
        ("moved from a person's file", "a - 1 ?", "1", "a?"),
        ("moved from its own file", "a - 1 a", "1", "a"),
        ("another agent's stash", "a - 1 b", "1", "ab"),
    ] {
        let mut versions = Versions::default();
        for step in steps.split_terminator(", ") {
            let words = Vec::from_iter(step.split(' '));
            let by = authorship(words[0]);
            let source = match words.get(3).copied() {
                None => Source::Written,
                Some("deleted") => Source::Deleted,
                Some("restored") => Source::Restored,
                Some(authors) => Source::BroughtIn(authorship(authors)),
            };
            let before = Some(words[1]).filter(|before| *before != "-");
            let (agent, is_own) = (by.agents.first(), !by.has_unknown_author);
            versions.apply(Edit { before, after: words[2], agent, is_own, source });
        }
        assert_eq!(versions.authorship(now), authorship(expected), "{case}");
    }
}

#[test]
fn a_change_is_own_if_it_was_named_or_the_action_was_quick_and_alone() {
    use Actor::{FileTool, PlainCommand, Program};
    use Attribution::{Likely, Own, Undoable, Unknown};
    let reported = |took_ms, overlapped_another_agent| Ending::Reported { took_ms, overlapped_another_agent };
    let failed = |actor, has_early_change| Ending::Unreported { actor, hides_failures: true, has_early_change };
    let declined = |actor| Ending::Unreported { actor, hides_failures: false, has_early_change: false };
    for (case, ending, is_named, changed_early, expected) in [
        ("quick and alone", reported(4_999, false), false, true, Some(Own)),
        ("five seconds", reported(5_000, false), false, true, Some(Likely)),
        ("overlapped", reported(10, true), false, true, Some(Likely)),
        ("the clock was set back", reported(-1, false), false, true, Some(Likely)),
        ("named", reported(60_000, true), true, false, Some(Own)),
        ("failed, named", failed(PlainCommand, true), true, true, Some(Undoable)),
        ("failed, named, changed much later", failed(PlainCommand, false), true, false, Some(Unknown)),
        ("failed, and cannot have changed it", failed(PlainCommand, true), false, true, None),
        ("a failed script", failed(Program, true), false, true, Some(Likely)),
        ("long after a failed script's changes", failed(Program, true), false, false, Some(Unknown)),
        ("a slow script that failed", failed(Program, false), false, false, Some(Likely)),
        ("a failed file tool", failed(FileTool, true), true, true, Some(Likely)),
        ("long after a file tool", declined(FileTool), true, false, None),
        ("killed or declined", declined(PlainCommand), true, true, Some(Likely)),
        ("long after it was declined", declined(Program), false, false, Some(Unknown)),
    ] {
        assert_eq!(attribute(ending, PathFacts { is_named, changed_early }), expected, "{case}");
    }
}

#[test]
fn what_another_action_has_recorded_is_left_out() {
    for (case, start, recorded, end, earlier, latest) in [
        ("unchanged", 1, &[][..], 1, None, None),
        ("alone", 1, &[], 2, None, Some((1, 2))),
        ("all recorded", 1, &[(1, 2, true), (2, 3, true)], 3, None, None),
        ("changed after the other", 1, &[(1, 2, true)], 3, None, Some((2, 3))),
        ("changed back", 1, &[(1, 2, true)], 1, None, Some((2, 1))),
        ("changed before the other", 1, &[(2, 3, true)], 3, Some((1, 2)), None),
        ("both", 1, &[(2, 3, true)], 4, Some((1, 2)), Some((3, 4))),
        ("the other had written when this began", 2, &[(1, 2, true)], 2, None, None),
        ("the other was halfway", 2, &[(1, 3, false)], 3, None, None),
    ] {
        let recorded = Vec::from_iter(recorded.iter().map(|(before, after, began_later)| Recorded {
            before,
            after,
            began_later: *began_later,
        }));
        let found = unrecorded(&start, &recorded, &end);
        let copied = |states: Option<(&i32, &i32)>| states.map(|(before, after)| (*before, *after));
        assert_eq!((copied(found.earlier), copied(found.latest)), (earlier, latest), "{case}");
    }
}

#[test]
fn a_plain_undo_takes_the_newest_change_that_is_not_undone() {
    // From the oldest, which is CH-1. `a2` is a's undo of CH-2, `?` is by no agent, and `a!` has no files.
    for (changes, caller, expected) in [
        ("", None, None),
        ("a a", Some("a"), Some(2)),
        ("a a a2", Some("a"), Some(1)),
        ("a a a2 a1", Some("a"), None),
        ("a a a2 ?3", Some("a"), Some(2)),
        ("a a a2 ?3 ?4", Some("a"), Some(1)),
        ("a b", Some("a"), Some(1)),
        ("a b", None, Some(2)),
        ("b", Some("a"), None),
        ("a a! ?", None, Some(1)),
    ] {
        let id = |number: usize| format!("CH-{number}").parse::<ChangeId>().unwrap();
        let (mut undone, caller) = (Undone::default(), caller.map(agent));
        let words = Vec::from_iter(changes.split_whitespace().enumerate());
        let found = words.into_iter().rev().find_map(|(index, word)| {
            let (who, rest) = word.split_at(1);
            let by = (who != "?").then(|| agent(who));
            let undoes = rest.parse().ok().map(id);
            let change = Listed { id: id(index + 1), agent: by.as_ref(), undoes, has_files: rest != "!" };
            (!undone.visit(change) && change.is_default_for(caller.as_ref())).then_some(index + 1)
        });
        assert_eq!(found, expected, "{changes}");
    }
}

#[test]
fn an_agent_may_take_back_only_its_own_change() {
    let own = RestoreFacts {
        is_callers_change: true,
        attribution: Attribution::Own,
        holds_work: true,
        came_from_others_stash: false,
        restores_committed_state: false,
        was_out_of_scope: false,
    };
    let (others, likely) =
        (RestoreFacts { is_callers_change: false, ..own }, RestoreFacts { attribution: Attribution::Likely, ..own });
    for (case, facts, discards, is_exempt) in [
        ("its own", own, false, false),
        ("its failed command's", RestoreFacts { attribution: Attribution::Undoable, ..own }, false, false),
        ("its slow script's", likely, true, false),
        ("its slow script's deletion", RestoreFacts { holds_work: false, ..likely }, false, false),
        ("a person's stash that it popped", RestoreFacts { came_from_others_stash: true, ..own }, true, false),
        ("another agent's deletion", RestoreFacts { holds_work: false, ..others }, true, false),
        ("back to the commit", RestoreFacts { restores_committed_state: true, ..own }, false, true),
        ("its own, out of scope", RestoreFacts { was_out_of_scope: true, ..own }, false, true),
        ("another's, out of scope", RestoreFacts { was_out_of_scope: true, ..others }, true, false),
    ] {
        assert_eq!((facts.discards_others_work(), facts.is_exempt_from_scopes()), (discards, is_exempt), "{case}");
    }
}
