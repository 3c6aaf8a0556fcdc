//! Turns tree-sitter's tree into a [`Script`].

use std::ops::Range;
use std::rc::Rc;

use tree_sitter::{Node, Tree};

use super::heredocs::{MovedLine, original_line};
use super::words::Source;
use crate::parse::syntax::{Assignment, Command, Joint, MAX_NESTING, Parsed, Part, Redirect, Script, Step, Word};
use crate::text::listed;

const STATEMENTS: &str = "command declaration_command unset_command variable_assignment variable_assignments \
    test_command subshell compound_statement if_statement case_statement for_statement c_style_for_statement \
    while_statement function_definition";
const SEQUENCES: &str = "program list pipeline redirected_statement negated_command do_group ERROR";

pub fn lower(tree: &Tree, text: &str, moves: &[MovedLine]) -> Parsed {
    let source = Source::new(text, super::tree::substitutions(tree, text));
    let mut lowering = Lowering { source, moves, depth: 0 };
    let script = lowering.script(vec![tree.root_node()]);
    Parsed { script, is_partial: lowering.source.is_partial }
}

struct Lowering<'a> {
    source: Source<'a>,
    moves: &'a [MovedLine],
    depth: usize,
}

fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

fn field<'a>(node: Node<'a>, name: &str) -> Vec<Node<'a>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

fn has_greater_than(test: Node) -> bool {
    let mut pending = children(test);
    while let Some(node) = pending.pop() {
        match node.kind() {
            ">" | ">>" | "redirected_statement" => return true,
            kind if kind.ends_with("_expression") => pending.extend(children(node)),
            _ => {}
        }
    }
    false
}

impl<'a> Lowering<'a> {
    /// Flattens lists and pipelines into source order: the grammar nests them wrongly around
    /// redirections and heredocs, and a long list would be too deep to recurse into.
    fn script(&mut self, mut pending: Vec<Node>) -> Script {
        let mut script = Script::new();
        if self.depth >= MAX_NESTING {
            self.source.is_partial = true;
            return script;
        }
        self.depth += 1;
        pending.reverse();
        let mut joint = Joint::Then;
        while let Some(node) = pending.pop() {
            match node.kind() {
                "&&" => joint = Joint::And,
                "||" => joint = Joint::Or,
                "|" | "|&" => joint = Joint::Pipe,
                "&" => joint = Joint::Meanwhile,
                "file_redirect" | "heredoc_redirect" => {
                    if let Some(step) = script.last_mut() {
                        self.redirect(node, step);
                    }
                    if node.kind() == "heredoc_redirect" {
                        let continues = |child: &Node| !child.kind().ends_with("_redirect");
                        pending.extend(children(node).into_iter().filter(continues).rev());
                    }
                }
                "redirected_statement" if node.child_by_field_name("body").is_none() => {
                    script.push(self.step(node, std::mem::replace(&mut joint, Joint::Then)));
                }
                kind if listed(SEQUENCES, kind) => pending.extend(children(node).into_iter().rev()),
                kind if listed(STATEMENTS, kind) => {
                    script.push(self.step(node, std::mem::replace(&mut joint, Joint::Then)));
                }
                _ => {}
            }
        }
        self.depth -= 1;
        script
    }

    fn step(&mut self, node: Node, joint: Joint) -> Step {
        let line = original_line(node.start_position().row, self.moves);
        let mut step = Step { line, joint, command: self.command(node), redirects: Vec::new() };
        for child in children(node).into_iter().filter(|child| child.kind().ends_with("_redirect")) {
            self.redirect(child, &mut step);
        }
        step
    }

    fn command(&mut self, node: Node) -> Command {
        let text = self.text(node);
        match node.kind() {
            "test_command" => {
                // Between single brackets, `>` is a redirection, which the grammar takes for a comparison.
                self.source.is_partial |= !text.starts_with("[[") && has_greater_than(node);
                Command::Value(vec![self.source.quoted(node.byte_range())])
            }
            "compound_statement" if text.starts_with("((") => {
                Command::Value(vec![self.source.quoted(node.byte_range())])
            }
            "compound_statement" => Command::Group(self.script(children(node))),
            "subshell" => Command::Subshell(self.script(children(node))),
            "while_statement" => Command::While(self.script(children(node))),
            "if_statement" | "case_statement" | "c_style_for_statement" => self.branches(node),
            "for_statement" => {
                let name = node.child_by_field_name("variable").map(|name| self.text(name)).unwrap_or_default().into();
                let mut words = self.words(field(node, "value"));
                if words.is_empty() {
                    words.push(vec![Part::Variable {
                        name: "@".into(),
                        operator: "",
                        operand: vec![],
                        is_quoted: true,
                    }]);
                }
                Command::For { name, words, body: self.script(field(node, "body")) }
            }
            "function_definition" => {
                let name = node.child_by_field_name("name").map(|name| self.text(name)).unwrap_or_default().into();
                Command::Function { name, body: Rc::new(self.script(children(node))) }
            }
            "variable_assignment" => Command::Simple { assignments: vec![self.assignment(node)], words: Vec::new() },
            _ => self.simple(node),
        }
    }

    fn simple(&mut self, node: Node) -> Command {
        let (mut assignments, mut words) = (Vec::new(), Vec::new());
        for child in children(node) {
            match child.kind() {
                "variable_assignment" => assignments.push(self.assignment(child)),
                "subshell" => return Command::Subshell(self.script(children(child))),
                kind if kind == "comment" || kind.ends_with("_redirect") => {}
                _ => words.push(child),
            }
        }
        Command::Simple { assignments, words: self.words(words) }
    }

    fn branches(&mut self, node: Node) -> Command {
        let is_branch = |child: &Node| matches!(child.kind(), "elif_clause" | "else_clause" | "case_item");
        let (others, first): (Vec<_>, Vec<_>) = children(node).into_iter().partition(is_branch);
        let mut branches = vec![self.script(first)];
        // The subject of a `case`, its patterns and the head of a counting loop may hold substitutions.
        let mut words = self.words(field(node, "value"));
        if let Some(body) = node.child_by_field_name("body") {
            words.push(self.source.quoted(node.start_byte()..body.start_byte()));
        }
        for other in others {
            words.extend(self.words(field(other, "value")));
            branches.push(self.script(children(other)));
        }
        if !words.is_empty() {
            let line = original_line(node.start_position().row, self.moves);
            branches.push(vec![Step {
                line,
                joint: Joint::Then,
                command: Command::Value(words),
                redirects: Vec::new(),
            }]);
        }
        Command::Branches(branches)
    }

    fn assignment(&mut self, node: Node) -> Assignment {
        let (target, value) = self.text(node).split_once('=').unwrap_or_default();
        let start = node.end_byte() - value.len();
        let is_array = value.starts_with('(') && value.ends_with(')');
        let mut values =
            self.source.words(if is_array { start + 1..node.end_byte() - 1 } else { start..node.end_byte() });
        let name = target.split(['[', '+']).next().unwrap_or(target).trim().to_owned();
        let is_element = target.contains('[');
        if target.contains(['$', '`']) {
            values.push(vec![Part::Arithmetic(self.source.quoted(node.start_byte()..start))]);
        }
        let appends = is_element || target.ends_with('+');
        Assignment { name, values, is_array: is_array || is_element, appends }
    }

    fn redirect(&mut self, node: Node, step: &mut Step) {
        let mut arguments;
        match node.kind() {
            "heredoc_redirect" => {
                step.redirects.push(Redirect::Text(self.heredoc(node)));
                arguments = self.words(field(node, "argument"));
                for inner in field(node, "redirect") {
                    self.redirect(inner, step);
                }
            }
            _ => {
                // The grammar takes the arguments after a redirection for more destinations.
                arguments = self.words(field(node, "destination"));
                let operator = children(node).into_iter().find(|child| !child.is_named());
                let source =
                    operator.and_then(|operator| self.source.text.get(operator.start_byte()..)).unwrap_or_default();
                let operator = operator.map_or("", |operator| operator.kind());
                let descriptor = node.child_by_field_name("descriptor").map_or("1", |number| self.text(number));
                if !arguments.is_empty() && !operator.ends_with('-') {
                    let target = arguments.remove(0);
                    let is_number =
                        matches!(&target[..], [Part::Bare(text)] if text == "-" || text.parse::<u8>().is_ok());
                    step.redirects.extend(match operator {
                        ">&" | "<&" if is_number => None,
                        "<" if source.starts_with("<<<") => Some(Redirect::Text(target)),
                        "<" | "<&" => Some(Redirect::From(target)),
                        _ => Some(Redirect::To {
                            target,
                            is_stdout: descriptor == "1",
                            appends: operator.ends_with(">>"),
                        }),
                    });
                }
            }
        }
        if let Command::Simple { words, .. } = &mut step.command {
            words.append(&mut arguments);
        }
    }

    fn heredoc(&mut self, node: Node) -> Word {
        let parts = children(node);
        let find = |kind: &str| parts.iter().find(|part| part.kind() == kind).copied();
        let body = find("heredoc_body").map_or(0..0, |body| body.byte_range());
        if find("heredoc_start").is_some_and(|start| self.text(start).contains(['\'', '"', '\\'])) {
            return vec![Part::Quoted(self.source.text.get(body).unwrap_or_default().to_owned())];
        }
        self.source.quoted(body)
    }

    /// Joins nodes that touch, which the grammar splits in words such as `$a/$b.txt`.
    fn words(&mut self, nodes: Vec<Node>) -> Vec<Word> {
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for node in nodes {
            match ranges.last_mut() {
                Some(last) if matches!(self.source.text.get(last.end..node.start_byte()), Some("" | "\\\n")) => {
                    last.end = node.end_byte();
                }
                _ => ranges.push(node.byte_range()),
            }
        }
        ranges.into_iter().flat_map(|range| self.source.words(range)).collect()
    }

    fn text(&self, node: Node) -> &'a str {
        self.source.text.get(node.byte_range()).unwrap_or_default()
    }
}
