//! A line as bash reads it, cut down to what a translation needs.

use brush_parser::ast::{self, AndOr, CommandPrefixOrSuffixItem as Item, CompoundCommand, SeparatorOperator};
use brush_parser::{Parser, ParserOptions};

use super::word::BashWord;

/// The parser's time grows steeply with the depth of brackets.
const MAX_DEPTH: usize = 6;

#[derive(Default)]
pub struct BashScript {
    /// In order, with those inside `( )` and `{ }`.
    pub pipelines: Vec<BashPipeline>,
    /// It has `for`, `if`, `case`, `[[`, a function or the like. What is inside those is not in `pipelines`.
    pub has_keyword: bool,
    /// It has `&`, `!` or `<(...)`.
    pub has_operator: bool,
    /// It has `( )`, `{ }` or `time`.
    pub has_group: bool,
    pub only_defines_functions: bool,
}

pub struct BashPipeline {
    pub runs: RunsWhen,
    pub stages: Vec<SimpleCommand>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RunsWhen {
    Always,
    AfterSuccess,
    AfterFailure,
}

#[derive(Default)]
pub struct SimpleCommand {
    /// `NAME=value` before the program.
    pub assignments: Vec<(String, BashWord)>,
    pub words: Vec<BashWord>,
    pub redirects: Vec<ast::IoRedirect>,
}

impl SimpleCommand {
    /// The program, as it was typed.
    pub fn name(&self) -> &str {
        self.words.first().map_or("", |word| &word.typed)
    }

    pub fn arguments(&self) -> &[BashWord] {
        self.words.get(1..).unwrap_or_default()
    }

    pub fn all_words(&self) -> impl Iterator<Item = &BashWord> {
        self.assignments.iter().map(|(_, value)| value).chain(&self.words)
    }
}

impl BashScript {
    pub fn parse(line: &str) -> Option<Self> {
        if is_too_deep(line) {
            return None;
        }
        // Bash has extended globs only when asked.
        let options = ParserOptions { enable_extended_globbing: false, ..ParserOptions::default() };
        let program = Parser::new(format!("{line}\n").as_bytes(), &options).parse_program().ok()?;
        let mut script = Self { only_defines_functions: true, ..Self::default() };
        program.complete_commands.iter().for_each(|list| script.add_list(list));
        Some(script)
    }

    pub fn commands(&self) -> impl Iterator<Item = &SimpleCommand> {
        self.pipelines.iter().flat_map(|pipeline| &pipeline.stages)
    }

    /// Whether `pipelines` is all that there is to it.
    pub fn is_plain(&self) -> bool {
        !(self.has_keyword || self.has_operator || self.has_group)
    }

    /// The command, if the line is nothing else.
    pub fn single(&self) -> Option<&SimpleCommand> {
        self.commands().next().filter(|_| self.is_plain() && self.commands().count() == 1)
    }

    fn add_list(&mut self, list: &ast::CompoundList) {
        for ast::CompoundListItem(chain, separator) in &list.0 {
            self.has_operator |= matches!(separator, SeparatorOperator::Async);
            self.add_pipeline(&chain.first, RunsWhen::Always);
            for link in &chain.additional {
                match link {
                    AndOr::And(pipeline) => self.add_pipeline(pipeline, RunsWhen::AfterSuccess),
                    AndOr::Or(pipeline) => self.add_pipeline(pipeline, RunsWhen::AfterFailure),
                }
            }
        }
    }

    fn add_pipeline(&mut self, pipeline: &ast::Pipeline, runs: RunsWhen) {
        self.has_operator |= pipeline.bang;
        self.has_group |= pipeline.timed.is_some();
        let mut stages = Vec::new();
        for command in &pipeline.seq {
            self.only_defines_functions &= matches!(command, ast::Command::Function(_));
            match command {
                ast::Command::Simple(simple) => stages.push(self.simple(simple)),
                ast::Command::Compound(
                    CompoundCommand::Subshell(ast::SubshellCommand { list, .. })
                    | CompoundCommand::BraceGroup(ast::BraceGroupCommand { list, .. }),
                    _,
                ) => {
                    self.has_group = true;
                    self.add_list(list);
                }
                _ => self.has_keyword = true,
            }
        }
        self.pipelines.push(BashPipeline { runs, stages });
    }

    fn simple(&mut self, simple: &ast::SimpleCommand) -> SimpleCommand {
        let mut command = SimpleCommand::default();
        command.words.extend(simple.word_or_name.iter().map(|word| BashWord::parse(&word.value)));
        let prefix = simple.prefix.iter().flat_map(|items| &items.0).map(|item| (item, true));
        let suffix = simple.suffix.iter().flat_map(|items| &items.0).map(|item| (item, false));
        for (item, is_prefix) in prefix.chain(suffix) {
            match item {
                Item::IoRedirect(redirect) => command.redirects.push(redirect.clone()),
                Item::AssignmentWord(_, word) if is_prefix => match BashWord::assignment(&word.value) {
                    Some(assignment) => command.assignments.push(assignment),
                    // An array, or `+=`
                    None => self.has_operator = true,
                },
                Item::AssignmentWord(_, word) | Item::Word(word) => command.words.push(BashWord::parse(&word.value)),
                Item::ProcessSubstitution(..) => self.has_operator = true,
            }
        }
        command
    }
}

pub fn is_too_deep(line: &str) -> bool {
    let depths = line.chars().scan(0_usize, |depth, c| {
        match c {
            '(' | '{' | '[' => *depth += 1,
            ')' | '}' | ']' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().is_some_and(|depth| depth > MAX_DEPTH)
}
