//! `agent chat` on a terminal.

use super::request::Turn;
use crate::abi::Name;
use crate::app::select::{NameKind, parse_name};
use crate::app::{Caller, Error, Given, Place, Result, error};
use crate::ui::{ChatEditor, Keyboard, Style, emit};

const HELP: &str = "\
/messages [n]  /events [n]   the session's last n, or 20
/children  /runs  /calls     more of its tables
/latest  /pack               its last answer, and its context
/status  /sessions  /tools   the agent's tables
/session <name>              switch to a session
/new                         switch to a fresh one
/exit                        leave, as Ctrl-D does
//text                       send a prompt that starts with a slash
Alt-Enter adds a line. Ctrl-C ends the turn.
";
const AGENT_TABLES: [&str; 4] = ["list", "status", "sessions", "tools"];
const SESSION_TABLES: [&str; 8] = ["messages", "history", "events", "children", "runs", "calls", "latest", "pack"];
const DEFAULT_LAST: usize = 20;

/// Prints the table of the command `agent <name>` for an agent and a session, with so many of its last rows.
pub type PrintTable<'a> = &'a dyn Fn(&str, &Name, &Name, usize) -> Result<()>;

#[derive(Debug, PartialEq)]
enum ChatLine<'a> {
    Empty,
    Prompt(&'a str),
    Slash { command: &'a str, argument: &'a str },
}

impl<'a> ChatLine<'a> {
    fn parse(line: &'a str) -> Self {
        let Some(rest) = line.trim().strip_prefix('/') else {
            return if line.trim().is_empty() { Self::Empty } else { Self::Prompt(line) };
        };
        let (command, argument) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        if rest.starts_with('/') {
            Self::Prompt(rest)
        } else if command.chars().all(|c| c.is_ascii_alphabetic()) {
            Self::Slash { command, argument: argument.trim() }
        } else {
            Self::Prompt(line)
        }
    }
}

/// The keyboard is held throughout, so that Ctrl-C never reaches Nushell and ends only the turn.
pub fn hold(caller: &dyn Caller, mut turn: Turn, mut keyboard: Keyboard, print_table: PrintTable) -> Result<()> {
    let colour = caller.colour();
    let mut editor = ChatEditor::new(colour);
    emit(&Style::DIM.paint("/help lists the commands. Ctrl-D leaves.\n", colour));
    while caller.stop().is_none() {
        let title = format!("{}/{}", turn.agent.name, turn.session);
        let line = editor.read(title, &std::mem::take(&mut keyboard.typed_ahead)).map_err(|problem| {
            error(format!("Can't read the terminal: {problem}"), "needs it", Place::Command, "Use `agent send`.")
        })?;
        let Some(line) = line else { break };
        let outcome = match ChatLine::parse(&line) {
            ChatLine::Empty => Ok(()),
            ChatLine::Prompt(prompt) => turn.send(caller, prompt).and_then(|mut reply| reply.show(Some(&mut keyboard))),
            ChatLine::Slash { command: "exit" | "quit", .. } => break,
            ChatLine::Slash { command, argument } => run_slash(&mut turn, command, argument, print_table),
        };
        if let Err(error) = outcome {
            report(&error, colour);
        }
    }
    Ok(())
}

fn run_slash(turn: &mut Turn, command: &str, argument: &str, print_table: PrintTable) -> Result<()> {
    let is_about_session = SESSION_TABLES.contains(&command);
    match command {
        "help" | "" => emit(HELP),
        "new" => turn.session = Name::fresh_session(),
        "session" if argument.is_empty() => emit(&format!("{}\n", turn.session)),
        "session" => turn.session = parse_name(NameKind::Session, &Given::unplaced(argument.to_owned()))?.item,
        _ if is_about_session && !turn.stored_session().exists() => emit("This session has nothing in it yet.\n"),
        _ if is_about_session || AGENT_TABLES.contains(&command) => {
            print_table(command, &turn.agent.name, &turn.session, count(argument)?)?;
        }
        _ => {
            let next_step = format!("/help lists the commands, and //{command} begins a prompt.");
            return Err(error(format!("Unknown command /{command}"), "", Place::Command, next_step));
        }
    }
    Ok(())
}

fn count(argument: &str) -> Result<usize> {
    let count = if argument.is_empty() { Ok(DEFAULT_LAST) } else { argument.parse() };
    count.map_err(|_| error(format!("`{argument}` is not a count"), "", Place::Command, "Try /messages 5."))
}

fn report(error: &Error, colour: bool) {
    let style = if error.is_interrupt { Style::DIM } else { Style::RED };
    let next_step = Style::DIM.paint(&error.next_step, colour);
    emit(&format!("{} {next_step}\n", style.paint(&format!("{}.", error.what), colour)));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_a_prompt_and_a_word_is_a_command() {
        assert_eq!(ChatLine::parse("/usr/bin/env fails"), ChatLine::Prompt("/usr/bin/env fails"));
        assert_eq!(ChatLine::parse("//new idea"), ChatLine::Prompt("/new idea"));
        assert_eq!(ChatLine::parse(" /messages  5 "), ChatLine::Slash { command: "messages", argument: "5" });
        assert_eq!(ChatLine::parse("  "), ChatLine::Empty);
    }
}
