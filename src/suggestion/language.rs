//! What the live shell knows of its own language.

use std::ops::Range;

/// None of it runs any of the line.
pub trait Language {
    fn version(&self) -> String;
    /// Every command in scope, the user's own included.
    fn commands(&self) -> &[CommandInfo];
    /// The plain text of a command's help.
    fn help(&self, command: &str) -> String;
    /// Why Nushell would refuse the line, if it would.
    fn parse_error(&self, line: &str) -> Option<String>;
    /// The line's words, inside closures too, as `ast --flatten` gives them.
    fn pieces(&self, line: &str) -> Vec<Piece>;
    /// The line's outermost pipelines, as `ast --json` gives them.
    fn tree(&self, line: &str) -> serde_json::Value;
    /// Whether a name or a path would start a program.
    fn can_run(&self, program: &str) -> bool;

    fn command(&self, name: &str) -> Option<&CommandInfo> {
        self.commands().iter().find(|command| command.name == name)
    }

    /// Whether a command only lists its subcommands.
    fn is_heading(&self, name: &str) -> bool {
        let has_subcommands =
            self.commands().iter().any(|other| other.name.strip_prefix(name).is_some_and(|rest| rest.starts_with(' ')));
        has_subcommands && self.help(name).contains("You must use one of the following subcommands")
    }

    fn examples(&self, name: &str) -> Vec<String> {
        let help = self.help(name);
        let examples = help.rsplit_once("\nExamples:\n").map(|(_, examples)| examples).unwrap_or_default();
        let is_whole = |example: &&str| !example.ends_with(['{', '[', '(', '|']);
        examples.lines().filter_map(|line| line.strip_prefix("  > ")).filter(is_whole).map(str::to_owned).collect()
    }
}

#[derive(Default)]
pub struct CommandInfo {
    pub name: String,
    pub description: String,
    pub search_terms: String,
    pub is_removed: bool,
    /// The user's own, or a module's or a plugin's.
    pub is_added: bool,

    pub takes_input: bool,
    pub parameters: Vec<Parameter>,

    pub deprecations: Vec<Deprecation>,
}

pub struct Parameter {
    /// `path`, `...rest` or `--long`.
    pub name: String,
    pub shape: String,
    pub is_optional: bool,
    pub short: Option<char>,
}

pub struct Deprecation {
    /// `None` if the whole command is deprecated.
    pub flag: Option<String>,
    pub advice: String,
}

pub struct Piece {
    pub text: String,
    /// Such as `internalcall`, `external` or `flag`.
    pub shape: String,
    pub place: Range<usize>,
}

impl CommandInfo {
    pub fn is_current(&self) -> bool {
        !self.is_removed && self.deprecations.iter().all(|deprecation| deprecation.flag.is_some())
    }

    /// Whether a word such as `--long` or `-la` gives this flag.
    pub fn is_flag(&self, word: &str, flag: &str) -> bool {
        let word = word.split('=').next().unwrap_or_default();
        let short = self
            .parameters
            .iter()
            .find(|parameter| parameter.name.strip_prefix("--") == Some(flag))
            .and_then(|parameter| parameter.short);
        word.strip_prefix("--").map_or_else(|| short.is_some_and(|short| word.contains(short)), |long| long == flag)
    }
}
