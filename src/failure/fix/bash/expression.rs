//! Bash's words as Nushell expressions. Each function gives None unless the value is surely the same.

use super::script::BashScript;
use super::word::{BashWord, PartKind, WordPart};
use crate::failure::fix::attempt::Attempt;
use crate::failure::fix::files;

/// Programs that do not fail, and print one word.
pub const ONE_WORD: &[&str] = &["nproc", "whoami", "hostname", "uname -s", "uname -m", "uname -r", "id -u", "id -g"];
/// Programs that print a line, and have printed nothing of use if they fail.
pub const ONE_LINE: &[&str] = &["basename", "cat", "date", "dirname", "git", "hostname", "id", "realpath", "uname"];
/// Programs that print a path on each line.
const LISTING: &[&str] = &["fd", "find"];

pub struct Expressions<'a> {
    attempt: &'a Attempt<'a>,
    /// Nothing on the line has run yet, so the shell is as it is now.
    pub is_first_statement: bool,
    pub has_changed_folder: bool,
    /// The variables that the line has set or unset so far.
    pub changed: Vec<String>,
}

enum Segment {
    Text(String),
    Code(String),
}

impl<'a> Expressions<'a> {
    pub fn new(attempt: &'a Attempt<'a>) -> Self {
        Self { attempt, is_first_statement: true, has_changed_folder: false, changed: Vec::new() }
    }

    /// An argument of a program.
    pub fn argument(&self, word: &BashWord) -> Option<String> {
        // Bash expands the `~` of `prefix=~/x`.
        if word.typed.contains("=~") {
            return None;
        }
        self.several(word, Self::argument)
            .or_else(|| self.glob(word, true))
            .or_else(|| self.spell(word, files::argument))
    }

    /// An operand of one of Nushell's commands for files.
    pub fn paths(&self, word: &BashWord) -> Option<String> {
        if let [WordPart { kind: PartKind::Output(command), is_quoted: false }] = &word.parts[..]
            && let Some(Segment::Code(code)) = self.output_of(command.trim(), &[ONE_LINE, LISTING].concat())
        {
            return Some(format!("...({code} | lines)"));
        }
        self.several(word, Self::paths).or_else(|| self.glob(word, false)).or_else(|| self.path(word))
    }

    fn several(&self, word: &BashWord, each: fn(&Self, &BashWord) -> Option<String>) -> Option<String> {
        let words = word.has_brace_list().then(|| word.alternatives())??;
        let spelled = words.iter().map(|word| each(self, word).filter(|_| !word.has_brace_list()));
        (words.len() > 1).then(|| Some(spelled.collect::<Option<Vec<_>>>()?.join(" ")))?
    }

    /// For a program, Nushell's globs also match hidden files.
    fn glob(&self, word: &BashWord, is_for_a_program: bool) -> Option<String> {
        let plain = word.typed.trim_start_matches("~/").replace(['*', '?'], "x");
        if !word.is_pattern() || files::argument(&plain) != plain {
            return None;
        }
        let (folder, name) = word.typed.rsplit_once('/').unwrap_or((".", &word.typed));
        let ending = name.rsplit(['*', '?']).next()?;
        let may_match_hidden = || {
            let entries = self.attempt.facts.absolute(folder).map(|folder| files::entries(&folder));
            self.has_changed_folder
                || entries
                    .into_iter()
                    .flatten()
                    .any(|entry| entry.name.starts_with('.') && entry.name.ends_with(ending))
        };
        let differs = || folder.contains(['*', '?']) || (name.starts_with(['*', '?']) && may_match_hidden());
        (!is_for_a_program || !differs()).then(|| word.typed.clone())
    }

    /// A path for one of Nushell's commands, which would read these characters in it even in quotes.
    pub fn path(&self, word: &BashWord) -> Option<String> {
        let is_special = |text: String| {
            text.is_empty()
                || text.starts_with(['~', '-'])
                || text.contains(['*', '?', '['])
                || text.contains("...")
                || text.ends_with("/.")
        };
        if word.text().is_some_and(is_special) {
            return None;
        }
        self.spell(word, files::string)
    }

    /// What `echo` makes of its arguments.
    pub fn joined(&self, words: &[BashWord]) -> Option<String> {
        if let [word] = words {
            return self.spell(word, files::string).filter(|text| !text.starts_with('~'));
        }
        let mut segments = Vec::new();
        for word in words {
            segments.extend(self.segments(word)?);
            segments.push(Segment::Text(" ".to_owned()));
        }
        segments.pop();
        Some(expression(&segments))
    }

    /// The right side of an assignment.
    pub fn value(&self, word: &BashWord) -> Option<String> {
        // The exit code is a number in Nushell.
        self.segments(word).filter(|_| word.typed != "$?").map(|segments| expression(&segments))
    }

    /// A new PATH, which Nushell keeps as a list.
    pub fn search_path(&self, word: &BashWord) -> Option<String> {
        let mut folders: Vec<Vec<WordPart>> = vec![Vec::new()];
        for part in &word.parts {
            let PartKind::Text(text) = &part.kind else {
                folders.last_mut()?.push(part.clone());
                continue;
            };
            for (at, piece) in text.split(':').enumerate() {
                folders.extend((at > 0).then(Vec::new));
                let piece =
                    (!piece.is_empty()).then(|| WordPart { kind: PartKind::Text(piece.to_owned()), is_quoted: true });
                folders.last_mut()?.extend(piece);
            }
        }
        let items = folders.into_iter().map(|parts| match &parts[..] {
            [] => None,
            [WordPart { kind: PartKind::Variable(name), .. }] if name == "PATH" => Some("...$env.PATH".to_owned()),
            _ => self.value(&BashWord { typed: String::new(), parts }),
        });
        Some(format!("[{}]", items.collect::<Option<Vec<_>>>()?.join(" ")))
    }

    /// Keeps the word as it was typed, where Nushell reads that the same way.
    fn spell(&self, word: &BashWord, as_literal: fn(&str) -> String) -> Option<String> {
        let typed = &word.typed;
        if let Some(text) = word.text() {
            let is_one_string =
                *typed == format!("'{text}'") || (*typed == format!("\"{text}\"") && !text.contains('\\'));
            return Some(if is_one_string && !text.contains(['\n', '\t']) { typed.clone() } else { as_literal(&text) });
        }
        if typed == "~" || (typed.starts_with("~/") && files::path(typed).is_some()) {
            return Some(typed.clone());
        }
        self.segments(word).map(|segments| expression(&segments))
    }

    fn segments(&self, word: &BashWord) -> Option<Vec<Segment>> {
        if word.is_pattern() {
            return None;
        }
        let segment = |part: &WordPart| match &part.kind {
            PartKind::Text(text) => Some(Segment::Text(text.clone())),
            PartKind::Home => self.variable("HOME", true),
            PartKind::Variable(name) => self.variable(name, part.is_quoted),
            PartKind::Status => self.is_first_statement.then(|| Segment::Code("$env.LAST_EXIT_CODE".to_owned())),
            PartKind::Output(command) | PartKind::Backticks(command) => {
                // Nobody means the output to be split in the middle of a word.
                self.output(command.trim(), part.is_quoted || word.parts.len() > 1)
            }
            PartKind::Expansion => None,
        };
        word.parts.iter().map(segment).collect()
    }

    fn variable(&self, name: &str, is_quoted: bool) -> Option<Segment> {
        if self.changed.iter().any(|changed| changed == name) {
            return None;
        }
        // Without quotes, bash splits a value at its spaces and expands its globs.
        let is_one_word = |value: &str| !value.is_empty() && !value.contains([' ', '\t', '\n', '*', '?', '[']);
        match self.attempt.variable(name) {
            _ if name == "PATH" => Some("$env.PATH | str join ':'".to_owned()),
            Some(value) => (is_quoted || is_one_word(value)).then(|| format!("$env.{name}")),
            None => Some(format!("${name}")).filter(|own| self.attempt.facts.parses(own)),
        }
        .map(Segment::Code)
    }

    pub fn code_for(&self, part: &WordPart) -> Option<String> {
        let word = BashWord { typed: String::new(), parts: vec![part.clone()] };
        match self.segments(&word)?.pop()? {
            Segment::Code(code) => Some(code),
            Segment::Text(_) => None,
        }
    }

    fn output(&self, command: &str, is_quoted: bool) -> Option<Segment> {
        if command == "pwd" {
            return self.variable("PWD", is_quoted);
        }
        self.output_of(command, if is_quoted { ONE_LINE } else { &[] })
    }

    /// The call, if it prints one word or is of one of these programs.
    fn output_of(&self, command: &str, programs: &[&str]) -> Option<Segment> {
        let is_date = command.strip_prefix("date +").is_some_and(|format| {
            // The other formats may have spaces.
            files::argument(format) == format
                && format.split('%').skip(1).all(|rest| rest.starts_with(|c| "YymdHMSFTs".contains(c)))
        });
        let script = BashScript::parse(command)?;
        let call = script.single().filter(|call| call.redirects.is_empty() && call.assignments.is_empty())?;
        let (name, facts) = (call.name(), self.attempt.facts);
        let is_known = is_date || ONE_WORD.contains(&command) || programs.contains(&name);
        // An alias such as `cat = bat` may print more than the text.
        let caret = if facts.declares(name) && !self.attempt.must_keep(name) { "^" } else { "" };
        let mut words = vec![format!("{caret}{name}")];
        for word in call.arguments() {
            words.push(self.argument(word)?);
        }
        (is_known && facts.program(name).is_some()).then(|| Segment::Code(words.join(" ")))
    }
}

fn expression(segments: &[Segment]) -> String {
    let texts = segments.iter().map(|segment| match segment {
        Segment::Text(text) => Some(text.as_str()),
        Segment::Code(_) => None,
    });
    if let Some(text) = texts.collect::<Option<String>>() {
        return files::quoted(&text);
    }
    match segments {
        [Segment::Code(variable)] if variable.starts_with('$') && !variable.contains(' ') => variable.clone(),
        [Segment::Code(code)] => format!("({code})"),
        _ => {
            let inside = segments.iter().map(|segment| match segment {
                Segment::Text(text) => files::escaped(text).replace('(', "\\("),
                Segment::Code(code) => format!("({code})"),
            });
            format!("$\"{}\"", inside.collect::<String>())
        }
    }
}
