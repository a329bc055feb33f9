//! What a line typed in a chat means.

pub const HELP: &str = "\
/messages [n]  /events [n]   the session's last n, or 20
/children  /runs  /calls     more of its tables
/latest  /pack               its last answer, and its context
/status  /sessions  /tools   the agent's tables
/session <name>              switch to a session
/new                         switch to a fresh one
/model [name]                list the models, or use one from here on
/exit                        leave, as Ctrl-D does
//text                       send a prompt that starts with a slash
Tab completes a command. Alt-Enter adds a line. Ctrl-C ends the turn.
";
pub const AGENT_TABLES: [&str; 4] = ["list", "status", "sessions", "tools"];
pub const SESSION_TABLES: [&str; 8] = ["messages", "history", "events", "children", "runs", "calls", "latest", "pack"];
const OTHER_COMMANDS: [&str; 6] = ["help", "session", "new", "model", "exit", "quit"];

pub fn own_commands() -> impl Iterator<Item = &'static str> {
    OTHER_COMMANDS.into_iter().chain(SESSION_TABLES).chain(AGENT_TABLES)
}

#[derive(Debug, PartialEq)]
pub enum ChatLine<'a> {
    Empty,
    Prompt(&'a str),
    Slash { command: &'a str, argument: &'a str },
}

impl<'a> ChatLine<'a> {
    pub fn parse(line: &'a str) -> Self {
        let Some(rest) = line.trim().strip_prefix('/') else {
            return if line.trim().is_empty() { Self::Empty } else { Self::Prompt(line) };
        };
        let (command, argument) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        if rest.starts_with('/') {
            Self::Prompt(rest)
        } else if command.chars().all(|c| c.is_ascii_alphanumeric() || "-_:$".contains(c)) {
            Self::Slash { command, argument: argument.trim() }
        } else {
            Self::Prompt(line)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_a_prompt_and_a_word_is_a_command() {
        assert_eq!(ChatLine::parse("/usr/bin/env fails"), ChatLine::Prompt("/usr/bin/env fails"));
        assert_eq!(ChatLine::parse("//new idea"), ChatLine::Prompt("/new idea"));
        assert_eq!(ChatLine::parse(" /pr-comments  5 "), ChatLine::Slash { command: "pr-comments", argument: "5" });
        assert_eq!(ChatLine::parse("  "), ChatLine::Empty);
    }
}
