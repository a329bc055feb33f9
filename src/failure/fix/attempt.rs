//! The line that needs a fix, as every rule gets it.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::PathBuf;

use crate::failure::classify::missing_command;
use crate::failure::command_line::{Alias, Invocation, Token, calls_with_aliases, runs_bash, tokens};
use crate::failure::diagnosis::{Diagnosis, Execution};

/// A part of the line, and what takes its place.
pub type Replacement = (Range<usize>, String);

pub struct Attempt<'a> {
    /// As typed.
    pub line: &'a str,
    pub calls: Vec<Invocation<'a>>,
    pub has_failed: bool,
    pub output: &'a str,
    /// The command that was not found.
    pub missing: Option<&'a str>,
    pub facts: &'a dyn Facts,
    /// The line that this one is a statement of, or this one again.
    whole: &'a str,
    aliases: &'a [Alias],
    is_refused: OnceCell<bool>,
}

impl<'a> Attempt<'a> {
    pub fn new(run: &Execution<'a>, diagnosis: &'a Diagnosis, facts: &'a dyn Facts) -> Self {
        let output = diagnosis.excerpt.as_str();
        let in_bash = || output.lines().find_map(|line| line.strip_suffix(": command not found")?.rsplit(": ").next());
        Self {
            has_failed: diagnosis.class.is_failure(),
            output,
            missing: missing_command(output).or(run.not_found).or_else(in_bash),
            ..Self::unrun(run.command.trim(), run.aliases, facts)
        }
    }

    /// A line that has not been run.
    pub fn unrun(line: &'a str, aliases: &'a [Alias], facts: &'a dyn Facts) -> Self {
        let (calls, is_refused) = (calls_with_aliases(line, aliases), OnceCell::new());
        Self { line, calls, has_failed: false, output: "", missing: None, facts, whole: line, aliases, is_refused }
    }

    /// Another line, not yet run, in the same shell.
    pub fn with_line<'b>(&'b self, line: &'b str) -> Attempt<'b> {
        Attempt::unrun(line, self.aliases, self.facts)
    }

    /// One statement of this line.
    pub fn with_part<'b>(&'b self, line: &'b str) -> Attempt<'b> {
        let Self { has_failed, output, missing, whole, .. } = *self;
        Attempt { has_failed, output, missing, whole, ..self.with_line(line) }
    }

    /// The same attempt, with the whole line spelled in another way.
    pub fn respelled<'b>(&'b self, line: &'b str) -> Attempt<'b> {
        Attempt { whole: line, ..self.with_part(line) }
    }

    /// What follows a text in the whole line.
    pub fn after(&self, text: &str) -> Option<&'a str> {
        Some(self.whole.split_once(text)?.1)
    }

    /// Whether the line sets this variable of the environment.
    pub fn exports(&self, name: &str) -> bool {
        [format!("$env.{name} = "), format!("export {name}=")].iter().any(|setting| self.whole.contains(setting))
    }

    /// Whether the line gives Nushell a variable of this name.
    pub fn binds(&self, name: &str) -> bool {
        let has = |(before, after): (&str, &str)| self.whole.contains(&format!("{before}{name}{after}"));
        let is_a_parameter = self.whole.contains("def ") && [("[", "]"), ("[", ": ")].into_iter().any(has);
        is_a_parameter || [("let ", " ="), ("mut ", " ="), ("|", "|"), ("for ", " in")].into_iter().any(has)
    }

    /// Whether Nushell has a variable of this name, or the line gives it one.
    pub fn knows_variable(&self, name: &str) -> bool {
        self.binds(name) || (name != "in" && self.facts.parses(&format!("${name}")))
    }

    /// Whether the line does not parse as Nushell.
    pub fn is_refused(&self) -> bool {
        *self.is_refused.get_or_init(|| !self.facts.parses(self.line))
    }

    pub fn variable(&self, name: &str) -> Option<&'a str> {
        self.facts.variables().iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// The command at the end of a name's aliases, with any `^`.
    pub fn stands_for<'n>(&'n self, name: &'n str) -> &'n str {
        calls_with_aliases(name, self.aliases).first().and_then(|call| call.implied.first().copied()).unwrap_or(name)
    }

    pub fn is_alias(&self, name: &str) -> bool {
        self.aliases.iter().any(|(alias, _)| alias == name)
    }

    /// Whether `^name`, or bash, would lack this command or skip what the user has set up for it.
    pub fn must_keep(&self, name: &str) -> bool {
        let only_shows = || has("showing", name) && (has("bash", name) || self.facts.program(name).is_some());
        (name == "rm" && self.facts.uses_trash()) || (self.facts.is_users(name) && !only_shows())
    }

    /// Whether the call goes to one of Nushell's commands, and not to a program.
    pub fn is_internal(&self, call: &Invocation) -> bool {
        !runs_bash(self.line) && self.facts.declares(call.head.text)
    }

    pub fn says(&self, phrases: &[&str]) -> bool {
        self.lines_saying(phrases).next().is_some()
    }

    /// The lines of output that have one of these lower-case phrases.
    pub fn lines_saying(&self, phrases: &[&str]) -> impl Iterator<Item = &'a str> {
        self.output.lines().filter(move |line| {
            let line = line.to_lowercase();
            phrases.iter().any(|phrase| line.contains(phrase))
        })
    }

    /// Whether a line of output has one of these lower-case phrases, and names the word.
    pub fn blames(&self, word: &str, phrases: &[&str]) -> bool {
        self.lines_saying(phrases).any(|line| places_of(word, line).next().is_some())
    }

    /// The output between the first `before` and the next `after`.
    pub fn quoted(&self, before: &str, after: &str) -> Option<&'a str> {
        Some(self.output.split_once(before)?.1.split_once(after)?.0)
    }

    /// Where a path leads for this call, after any `cd` before it.
    pub fn locate(&self, call: &Invocation, path: &str) -> Option<PathBuf> {
        let follow = |from: PathBuf, path: &str| match path.starts_with('~') {
            true => self.facts.absolute(path),
            false => Some(from.join(path)),
        };
        let mut folder = self.facts.absolute(".")?;
        for cd in self.calls.iter().filter(|cd| cd.program() == "cd" && cd.head.start < call.head.start) {
            folder = follow(folder, cd.arguments.first().map_or("~", Token::unquoted)).filter(|to| to.is_dir())?;
        }
        follow(folder, path)
    }

    pub fn replace(&self, span: Range<usize>, with: &str) -> String {
        [&self.line[..span.start], with, &self.line[span.end..]].concat()
    }

    /// Adds words after a word.
    pub fn insert(&self, after: &Token, words: &str) -> String {
        self.replace(after.span().end..after.span().end, &format!(" {words}"))
    }

    /// None if there is nothing to replace. The parts must not overlap.
    pub fn replace_all(&self, replacements: impl IntoIterator<Item = Replacement>) -> Option<String> {
        let mut replacements: Vec<Replacement> = replacements.into_iter().collect();
        replacements.sort_by_key(|(span, _)| span.start);
        let (mut fix, mut done) = (String::new(), 0);
        for (span, with) in &replacements {
            fix += self.line.get(done..span.start)?;
            fix += with;
            done = span.end;
        }
        (!replacements.is_empty()).then(|| fix + &self.line[done..])
    }

    /// The line with another statement just before the one that has this call.
    pub fn run_first(&self, statement: &str, call: &Invocation) -> Option<String> {
        let (mut start, mut depth) = (0, 0);
        for token in tokens(self.line).iter().take_while(|token| token.start < call.head.start) {
            match token.text {
                // The statement is Nushell, so it stays outside, where this `cd` has not happened.
                "cd" if runs_bash(self.line) => return None,
                "(" | "{" => depth += 1,
                ")" | "}" => depth -= 1,
                ";" | "\n" if depth == 0 && !runs_bash(self.line) => start = token.span().end,
                _ => {}
            }
        }
        let start = self.line.len() - self.line[start..].trim_start().len();
        Some(self.replace(start..start, &format!("{statement}; ")))
    }
}

/// Where a text has this name as a whole word.
pub fn places_of(name: &str, text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_part = |c: char| c.is_alphanumeric() || c == '_';
    let spans = text.match_indices(name).map(|(start, found)| start..start + found.len());
    spans.filter(move |span| {
        !span.is_empty() && !text[..span.start].ends_with(is_part) && !text[span.end..].starts_with(is_part)
    })
}

pub const COMPARISONS: &[&str] =
    &["==", "!=", "<", "<=", ">", ">=", "=~", "!~", "=", "in", "not-in", "like", "has", "starts-with", "ends-with"];
/// Commands whose closure is a condition.
const TESTING: &[&str] = &["where", "filter", "any", "all", "while", "until"];

/// Each token, and whether it is in a condition.
pub fn conditions(line: &str) -> Vec<(Token<'_>, bool)> {
    // For each open bracket: whether all of it is a condition, and whether the present command is.
    let mut levels = vec![(false, false)];
    let (mut marked, mut previous) = (Vec::new(), "");
    for token in tokens(line) {
        let depth = levels.len() - 1;
        let (whole, present) = levels[depth];
        match token.text {
            "where" | "if" | "while" => levels[depth].1 = true,
            "|" | ";" | "\n" => levels[depth].1 = whole,
            "(" => levels.push((present, present)),
            "{" => {
                levels[depth].1 = whole;
                levels.push((TESTING.contains(&previous), TESTING.contains(&previous)));
            }
            ")" | "}" if depth > 0 => levels.truncate(depth),
            _ => {}
        }
        previous = token.text;
        marked.push((token, present));
    }
    marked
}

/// Nothing is asked for until a rule needs it, and no answer runs a program.
pub trait Facts {
    /// Whether Nushell would accept this line.
    fn parses(&self, code: &str) -> bool;

    /// Whether Nushell has a command or an alias of this name.
    fn declares(&self, name: &str) -> bool;

    /// Whether the name is an alias or a `def`.
    fn is_users(&self, name: &str) -> bool;
    /// Whether `rm` moves files to the trash.
    fn uses_trash(&self) -> bool;
    /// The help page of one of Nushell's commands.
    fn help(&self, command: &str) -> String;

    /// The environment variables that are strings.
    fn variables(&self) -> &[(String, String)];

    /// The names of the files in the folders on PATH.
    fn names_on_path(&self) -> &[String];

    /// Where PATH has a program of this name.
    fn program(&self, name: &str) -> Option<PathBuf>;

    /// Resolves a path as typed: relative to the shell's directory, or starting with `~`.
    fn absolute(&self, path: &str) -> Option<PathBuf>;
}

/// The words of a list in `vocabulary.txt`, such as `git stash`. There are none if it has no such list.
pub fn words(list: &str) -> Vec<&'static str> {
    let lines = include_str!("vocabulary.txt").lines();
    lines.filter_map(|line| line.strip_prefix(list)?.strip_prefix(": ")).flat_map(str::split_whitespace).collect()
}

pub fn has(list: &str, word: &str) -> bool {
    words(list).contains(&word)
}

/// What a word stands for, in a list of `word=meaning` pairs.
pub fn meaning(list: &str, word: &str) -> Option<&'static str> {
    words(list).into_iter().find_map(|pair| pair.strip_prefix(word)?.strip_prefix('='))
}
