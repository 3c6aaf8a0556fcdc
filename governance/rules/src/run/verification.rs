//! Whose fault a failed verification is. Each list has the outcomes of the `verify` commands, in their order.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Passed,
    Failed,
    LacksProgram,
}

/// The command that cannot start through no fault of the change, so that another attempt would not help.
///
/// It must lack its program on the base too, or the worker may have removed that. And all before it must have passed,
/// since one of them may be what builds or installs it.
pub fn first_unstartable(change: &[Outcome], base: &[Outcome]) -> Option<usize> {
    let index = change.iter().position(|outcome| *outcome != Outcome::Passed)?;
    (change[index] == Outcome::LacksProgram && base.get(index) == Some(&Outcome::LacksProgram)).then_some(index)
}

/// Whether every command that fails on the change fails on the base too.
pub fn fails_on_base(change: &[Outcome], base: &[Outcome]) -> bool {
    change.iter().zip(base).all(|(change, base)| *change == Outcome::Passed || *base != Outcome::Passed)
}

#[cfg(test)]
mod tests {
    use super::Outcome::{Failed, LacksProgram, Passed};
    use super::*;

    #[test]
    fn a_failure_is_the_changes_unless_the_base_has_it_too() {
        for (change, base, expected) in [
            ([Passed, Failed], [Passed, Passed], (None, false)),
            ([Passed, Failed], [Failed, Failed], (None, true)),
            ([Failed, Failed], [Passed, Failed], (None, false)),
            ([Passed, LacksProgram], [Passed, Passed], (None, false)),
            ([Passed, LacksProgram], [Failed, LacksProgram], (Some(1), true)),
            ([Failed, LacksProgram], [Failed, LacksProgram], (None, true)),
        ] {
            assert_eq!((first_unstartable(&change, &base), fails_on_base(&change, &base)), expected, "{change:?}");
        }
    }
}
