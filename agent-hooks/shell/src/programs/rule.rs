//! Rules that recognize an action by its words.
//!
//! A pattern is a list of terms, and each term a choice (`a|b`) of shell patterns, matched in any letter case
//! but for an option of one letter.
//!
//! | Term | Holds when |
//! | --- | --- |
//! | `word` | it is the next operand; words that may be an option's value are passed over |
//! | `..` | always; the next term may be any later operand |
//! | `-x`, `--flag`, `--flag=value` | the option is anywhere among the arguments |
//! | `!term` | no argument is that |

use saf_rules::code::Code;
use saf_rules::quote;

use super::call::Call;
use crate::shell::{Shell, glob};
use crate::text::{is_known, listed};

/// Program names, a pattern, and what the action does.
pub type Rule = (&'static str, &'static str, &'static str);

const DRY_RUN: &str = "--dry-run|--dryrun|--dry_run|--dry-run=true|--dry-run=client|--dry-run=server|-whatif|\
    --what-if|--pretend|--preview-only|--validate-only";
const HELP: &str = "--help|-help|--version";

pub fn apply(rules: &[Rule], code: Code, shell: &mut Shell, call: &Call) {
    let applies = |(programs, pattern, _): &&Rule| listed(programs, call.name) && matches(pattern, call.args);
    let Some((_, _, what)) = rules.iter().find(applies) else { return };
    let (own, _) = call.split_at_dashes();
    let asks_for_help = own.last().is_some_and(|last| last == "-h" || last == "--help" || last == "-help");
    // These count even with `--dry-run` or `--version`.
    let always_counts = matches!(code, Code::HumanOnly | Code::CredentialAccess);
    if !asks_for_help && (always_counts || !(is_dry_run(call.args) || has_option(HELP, own) && own.len() < 3)) {
        let action = if code == Code::HumanOnly { whole_command(call) } else { subcommand(call) };
        shell.findings.hazard(code, format!("`{action}` {what}"));
    }
}

fn subcommand(call: &Call) -> String {
    let words = call.args.iter().take_while(|arg| arg.chars().all(|c| c.is_ascii_lowercase() || ":-_3".contains(c)));
    let words = words.take_while(|arg| !arg.starts_with('-')).take(3);
    words.fold(call.name.to_owned(), |text, word| text + " " + word)
}

/// For a person to paste. Without its options it may be a command that an agent may run.
fn whole_command(call: &Call) -> String {
    let words = call.args.iter().map(|arg| if is_known(arg) { quote::shell(arg) } else { "…".to_owned() });
    words.fold(call.name.to_owned(), |text, word| text + " " + &word)
}

pub fn is_dry_run(args: &[String]) -> bool {
    let is_off = args.windows(2).any(|pair| pair[0] == "--dry-run" && pair[1] == "false");
    !is_off && args.iter().any(|arg| is_any(DRY_RUN, arg))
}

pub fn matches(pattern: &str, args: &[String]) -> bool {
    let mut words = Vec::new();
    for term in pattern.split_whitespace() {
        let holds = match term.strip_prefix('!') {
            Some(term) => !has_option(term, args),
            None if term.starts_with('-') => has_option(term, args),
            None => {
                words.push(term);
                true
            }
        };
        if !holds {
            return false;
        }
    }
    has_operands(&words, args)
}

fn is_any(choices: &str, word: &str) -> bool {
    let word = word.get(..256).unwrap_or(word);
    let word = if word.len() == 2 && word.starts_with('-') { word.to_owned() } else { word.to_ascii_lowercase() };
    choices.split('|').any(|choice| glob::matches(choice, &word))
}

fn has_option(choices: &str, args: &[String]) -> bool {
    args.iter().enumerate().any(|(index, arg)| {
        let with_next = || args.get(index + 1).is_some_and(|next| is_any(choices, &format!("{arg}={next}")));
        let is_cluster = arg.len() <= 4 && !arg.starts_with("--");
        let in_cluster = || is_cluster && arg.chars().skip(1).any(|letter| is_any(choices, &format!("-{letter}")));
        let name = arg.split_once('=').filter(|(_, value)| *value != "false").map_or(&**arg, |(name, _)| name);
        is_any(choices, arg) || arg.starts_with('-') && (is_any(choices, name) || with_next() || in_cluster())
    })
}

fn has_operands(terms: &[&str], args: &[String]) -> bool {
    // Bit `n` is set if the first `n` terms can have been matched by now.
    let (mut reached, mut may_be_value) = (1_u32, false);
    let is_complete = |reached: u32| reached >> terms.len() != 0;
    for arg in args {
        // `+nightly` picks a toolchain.
        if !arg.starts_with(['-', '+']) && reached != 0 && !is_complete(reached) {
            let mut next = if may_be_value { reached } else { 0 };
            for (index, term) in terms.iter().enumerate() {
                match (reached >> index & 1, *term) {
                    (0, _) => {}
                    (_, "..") => (next, reached) = (next | 1 << index, reached | 2 << index),
                    _ => next |= u32::from(is_any(term, arg)) << (index + 1),
                }
            }
            reached = next;
        }
        may_be_value = arg.starts_with('-') && !arg.contains('=');
    }
    is_complete(reached)
}
