//! Walks a script as if every branch ran.
//!
//! Each function takes the standard input, if there is one, and returns the standard output.

use super::directory::Moves;
use super::{Language, Shell};
use crate::parse::syntax::{Assignment, Command, Joint, Part, Redirect, Script, Step, Word};
use crate::parse::{posix, powershell};
use crate::programs;
use crate::text::{FETCHED, UNKNOWN, is_known, listed, quote, unknown};

const MAX_TEXT: usize = 1 << 20;
/// Programs that show their input and do not act on it.
const VIEWERS: &str = "head tail wc sort uniq grep rg less more cut column nl cat sed awk tr jq";
const DECLARATIONS: &str = "export local declare typeset readonly";
/// The shell obeys these without their being exported.
const SHELL_SETTINGS: &str = "PATH path IFS CDPATH ENV BASH_ENV BASH_CMDS BASH_ALIASES PS4 GLOBIGNORE EXECIGNORE";

pub(super) fn program_of(step: &Step) -> Option<&str> {
    let Command::Simple { words, .. } = &step.command else { return None };
    if let [Part::Bare(name)] = &words.first()?[..] { Some(name) } else { None }
}

impl Shell<'_> {
    pub fn run_text(&mut self, text: &str, language: Language, input: Option<&str>) -> String {
        if text.len() > MAX_TEXT {
            self.opaque("the command is longer than 1 MiB");
            return unknown();
        }
        if !self.spend(512 + text.len() * 3) {
            return unknown();
        }
        let parsed = match language {
            Language::Posix => posix::parse(text),
            _ => powershell::parse(text, language),
        };
        if parsed.is_partial {
            self.opaque("the command cannot be parsed, or is too large or too deeply nested to follow");
        }
        let outer = std::mem::replace(&mut self.scope.language, language);
        let output = self.run_script(&parsed.script, input);
        self.scope.language = outer;
        output
    }

    fn run_script(&mut self, script: &[Step], input: Option<&str>) -> String {
        self.nested(|shell| {
            let (mut output, mut end, mut has_printed, traps) = (String::new(), 0, false, shell.traps.len());
            let mut moves = Moves::default();
            for pipeline in script.chunk_by(|_, next| next.joint == Joint::Pipe) {
                end += pipeline.len();
                let next = script.get(end);
                let printed = moves.follow(shell, &pipeline[0], next, |shell| match pipeline {
                    [step] if next.is_none_or(|next| next.joint != Joint::Meanwhile) => shell.run_step(step, input),
                    _ => shell.run_pipeline(pipeline, input),
                });
                // `$(which a || which b)` gives one word, and the first stands for both.
                let is_word = is_known(&printed) && printed.split_whitespace().count() == 1;
                if pipeline[0].joint == Joint::Or && has_printed && is_word && shell.wants_output {
                    shell.may_change_things();
                } else {
                    has_printed = !printed.is_empty();
                    output += &printed;
                }
            }
            for trap in shell.traps.split_off(traps) {
                shell.run_text(&trap, Language::Posix, None);
            }
            output
        })
    }

    fn run_pipeline(&mut self, steps: &[Step], input: Option<&str>) -> String {
        let wanted = self.wants_output;
        let last_actor = steps.iter().rposition(|step| !program_of(step).is_some_and(|name| listed(VIEWERS, name)));
        let mut stream = input.map(str::to_owned);
        for (index, step) in steps.iter().enumerate() {
            self.wants_output = wanted || last_actor.is_some_and(|last| index < last);
            stream = Some(self.subshell(|shell| shell.run_step(step, stream.as_deref())));
        }
        self.wants_output = wanted;
        stream.unwrap_or_default()
    }

    fn run_step(&mut self, step: &Step, input: Option<&str>) -> String {
        if !self.spend(64 + input.map_or(0, str::len)) {
            return unknown();
        }
        let (mut redirected, mut files) = (None, Vec::new());
        for redirect in &step.redirects {
            match redirect {
                Redirect::Text(word) => redirected = Some(self.expand_text(word)),
                Redirect::From(word) => {
                    for file in self.expand_all(std::slice::from_ref(word)) {
                        self.read(&file);
                        redirected = self.content(&file).or_else(|| (file != "/dev/null").then(unknown));
                    }
                }
                Redirect::To { target, is_stdout, appends } => {
                    for file in self.expand_all(std::slice::from_ref(target)) {
                        self.write(&file);
                        files.extend(is_stdout.then_some((file, *appends)));
                    }
                }
            }
        }
        let output = self.run_command(&step.command, redirected.as_deref().or(input));
        files.iter().for_each(|(file, appends)| self.store(file, &output, *appends));
        if files.is_empty() && self.spend(output.len()) { output } else { String::new() }
    }

    fn run_command(&mut self, command: &Command, input: Option<&str>) -> String {
        match command {
            Command::Simple { assignments, words } => self.run_simple(assignments, words, input),
            Command::Value(words) => {
                let values = words.iter().map(|word| self.expand_text(word) + "\n").collect();
                if self.scope.language == Language::Posix { String::new() } else { values }
            }
            Command::Group(script) => self.run_script(script, input),
            Command::Subshell(script) => self.subshell(|shell| shell.run_script(script, input)),
            Command::Branches(branches) => self.run_branches(branches, input),
            Command::For { name, words, body } => {
                let items = self.expand_all(words);
                self.repeat(items.iter().map(String::as_str), |shell, item| {
                    shell.assign_values(name, vec![item.to_owned()]);
                    shell.run_script(body, input)
                })
            }
            Command::While(script) => match input {
                // With nothing to read now, the loop is still judged for what else it does.
                Some("") => self.run_script(script, Some("/dev/null")),
                Some(lines) => self.repeat(lines.lines(), |shell, line| shell.run_script(script, Some(line))),
                None => self.run_script(script, None),
            },
            Command::Function { name, body } => {
                // It outlasts the command in an agent's shell.
                self.may_change_things();
                self.functions.insert(name.clone(), body.clone());
                String::new()
            }
        }
    }

    pub fn repeat<'i>(
        &mut self,
        items: impl Iterator<Item = &'i str>,
        mut round: impl FnMut(&mut Self, &str) -> String,
    ) -> String {
        items.map_while(|item| self.spend(1 + item.len()).then(|| round(self, item))).collect()
    }

    /// A variable that a branch changes may have either value afterwards.
    pub(super) fn run_branch(&mut self, script: &Script, input: Option<&str>) -> String {
        let before = self.snapshot();
        let output = self.run_script(script, input);
        for (name, old) in before.variables {
            if let Some(new) = self.scope.variables.get_mut(&name)
                && !std::rc::Rc::ptr_eq(new, &old)
                && *new != old
                && !old.iter().all(String::is_empty)
            {
                *new = [unknown()].into();
            }
        }
        output
    }

    fn run_simple(&mut self, assignments: &[Assignment], words: &[Word], input: Option<&str>) -> String {
        let mut arguments = self.expand_all(words);
        let is_declaration = arguments.first().is_some_and(|name| listed(DECLARATIONS, name));
        if arguments.is_empty() || is_declaration {
            for assignment in assignments {
                self.assign(assignment);
                arguments.extend(is_declaration.then(|| assignment.name.clone()));
            }
            return self.call(&arguments, input);
        }
        if assignments.is_empty() {
            return self.call(&arguments, input);
        }
        // `IFS= read` is how a loop reads lines, and must keep what it sets.
        if arguments[0] == "read" {
            self.subshell(|shell| {
                assignments.iter().flat_map(|it| &it.values).for_each(|it| _ = shell.expand_text(it))
            });
            return self.call(&arguments, input);
        }
        self.may_change_things();
        self.subshell(|shell| {
            assignments.iter().for_each(|assignment| shell.assign(assignment));
            shell.call(&arguments, input)
        })
    }

    fn assign(&mut self, assignment: &Assignment) {
        let Assignment { name, values, is_array, appends } = assignment;
        let mut all = if *appends { self.variable(name).unwrap_or_default() } else { Vec::new() };
        self.spend(all.iter().map(|value| value.len() + 1).sum());
        if *is_array {
            all.extend(self.expand_all(values));
        } else {
            all = vec![all.concat() + &values.iter().map(|word| self.expand_text(word)).collect::<String>()];
        }
        self.assign_values(name, all);
    }

    /// Sets a variable, which is not read-only if programs may see it.
    pub fn assign_values(&mut self, name: &str, values: Vec<String>) {
        if listed(SHELL_SETTINGS, name) || self.world.variable(name).is_some() {
            self.may_change_things();
        }
        self.set(name, values);
    }

    /// Runs an alias, a function or a program.
    pub fn call(&mut self, arguments: &[String], input: Option<&str>) -> String {
        let Some((name, rest)) = arguments.split_first() else { return String::new() };
        // The definition may not be in force, as in a branch that was not taken, so the program counts too.
        if (self.aliases.contains_key(name) || self.functions.contains_key(name)) && programs::is_known_program(name) {
            programs::run(self, arguments, input);
        }
        // An alias does not apply inside itself.
        if let Some(alias) = self.aliases.remove(name) {
            let text = rest.iter().fold(alias.clone(), |text, word| text + " " + &quote(word));
            let output = self.run_text(&text, self.scope.language, input);
            self.aliases.insert(name.clone(), alias);
            return output;
        }
        let Some(body) = self.functions.get(name).cloned() else { return programs::run(self, arguments, input) };
        let outer = self.scope.variables.insert("@".into(), rest.into());
        let output = self.run_script(&body, input);
        self.scope.variables.remove("@");
        self.scope.variables.extend(outer.map(|outer| ("@".into(), outer)));
        output
    }

    /// Runs a file as a script, as far as the command itself has written it.
    pub fn run_file(&mut self, file: &str, language: Language, input: Option<&str>) -> String {
        self.may_change_things();
        self.read(file);
        let is_stream = file.starts_with("/dev/fd/");
        match self.content(file) {
            Some(text) if is_stream || is_known(&text) || text.contains(FETCHED) => {
                self.run_text(&text, language, input)
            }
            Some(text) => self.run_text(&text.replace(UNKNOWN, "_"), language, input),
            None => unknown(),
        }
    }
}
