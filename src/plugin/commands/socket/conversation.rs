//! `agent chat` on a terminal.

use std::io::Write;

use nu_plugin::EvaluatedCall;
use nu_protocol::{IntoSpanned, PipelineData, Spanned, Value};
use reedline::{DefaultPrompt, DefaultPromptSegment, Reedline, Signal};

use crate::abi::{Name, Shelf};
use crate::app::{Caller, Error, Result, error};
use crate::plugin::commands::tables;
use crate::plugin::commands::turn::Turn;
use crate::plugin::legacy::parse_name;
use crate::plugin::shell::Shell;
use crate::ui::{self, Keyboard, Live, Style};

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

/// The keyboard is held throughout, so that Ctrl-C never reaches Nushell and ends only the turn.
pub fn hold(shell: &Shell, mut turn: Turn, mut keyboard: Keyboard) -> Result<()> {
    let colour = shell.colour();
    let mut editor =
        Reedline::create().use_bracketed_paste(true).with_ansi_colors(colour).with_highlighter(Box::new(Unstyled));
    say(&Style::DIM.paint("/help lists the commands. Ctrl-D leaves.\n", colour));
    while shell.stop().is_none() {
        // What was typed during a turn begins the next line.
        let typed = String::from_utf8_lossy(&std::mem::take(&mut keyboard.typed_ahead)).into_owned();
        let typed = crate::text::scrub(typed).replace(char::REPLACEMENT_CHARACTER, "");
        editor.run_edit_commands(&[reedline::EditCommand::InsertString(typed.trim_end_matches('\n').to_owned())]);
        let title = DefaultPromptSegment::Basic(format!("{}/{}", turn.agent.name, turn.session));
        let line = match editor.read_line(&DefaultPrompt::new(title, DefaultPromptSegment::Empty)) {
            Ok(Signal::Success(line)) => line,
            Ok(Signal::CtrlD) => break,
            Ok(_) => continue,
            Err(problem) => {
                return Err(error(
                    format!("Can't read the terminal: {problem}"),
                    "needs it",
                    shell.head,
                    "Use `agent send`.",
                ));
            }
        };
        let outcome = match slash_command(line.trim()) {
            Some(("exit" | "quit", _)) => break,
            Some((command, argument)) => run_slash(shell, &mut turn, command, argument),
            None if line.trim().is_empty() => Ok(()),
            None => {
                let prompt = line.strip_prefix('/').filter(|rest| rest.starts_with('/')).unwrap_or(&line);
                turn.send(shell, prompt).and_then(|mut reply| reply.show(Some(&mut keyboard)))
            }
        };
        if let Err(error) = outcome {
            report(&error, colour);
        }
    }
    Ok(())
}

/// A line such as `/usr/bin/env fails` is a prompt.
fn slash_command(line: &str) -> Option<(&str, &str)> {
    let (command, argument) = line.strip_prefix('/').map(|rest| rest.split_once(' ').unwrap_or((rest, "")))?;
    command.chars().all(|c| c.is_ascii_alphabetic()).then(|| (command, argument.trim()))
}

fn run_slash(shell: &Shell, turn: &mut Turn, command: &str, argument: &str) -> Result<()> {
    match command {
        "help" | "" => say(HELP),
        "new" => turn.session = Name::fresh_session(),
        "session" if argument.is_empty() => say(&format!("{}\n", turn.session)),
        "session" => turn.session = parse_name("session", &Spanned { item: argument.to_owned(), span: shell.head })?,
        _ => return show_table(shell, turn, command, argument),
    }
    Ok(())
}

fn show_table(shell: &Shell, turn: &Turn, name: &str, argument: &str) -> Result<()> {
    let span = shell.head;
    let Some(command) =
        tables::commands().into_iter().find(|command| command.name().strip_prefix("agent ") == Some(name))
    else {
        return Err(error(
            format!("Unknown command /{name}"),
            "",
            span,
            format!("/help lists the commands, and //{name} begins a prompt."),
        ));
    };
    let is_about_agent = matches!(name, "list" | "status" | "sessions" | "tools");
    if !is_about_agent && !turn.tree.session(&Shelf::Own, &turn.agent.name, turn.session.clone()).exists() {
        say("This session has nothing in it yet.\n");
        return Ok(());
    }
    let last = if argument.is_empty() { Ok(20) } else { argument.parse() };
    let last = last.map_err(|_| error(format!("`{argument}` is not a count"), "", span, "Try /messages 5."))?;
    let (agent, session) = (Value::string(turn.agent.name.as_str(), span), Value::string(turn.session.as_str(), span));
    let arguments = shell.with_arguments([("agent", agent), ("session", session), ("last", Value::int(last, span))]);
    match command.run(&arguments, PipelineData::empty())? {
        PipelineData::Value(Value::String { val, .. }, _) => Live::new(shell.colour()).text(&val),
        rows => {
            let width = Value::int(ui::columns() as i64, span);
            let call = EvaluatedCall::new(span).with_named("width".into_spanned(span), width);
            let table = shell.call("table", call, rows)?.into_value(span)?.coerce_into_string()?;
            say(&format!("{}\n", table.trim_end()));
        }
    }
    Ok(())
}

fn report(error: &Error, colour: bool) {
    let style = if error.is_interrupt { Style::DIM } else { Style::RED };
    let help = Style::DIM.paint(error.next_step.as_str(), colour);
    say(&format!("{} {help}\n", style.paint(&format!("{}.", error.what), colour)));
}

fn say(text: &str) {
    let mut stdout = std::io::stdout();
    let _ = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
}

/// Reedline's default highlighter is an example that paints every line.
struct Unstyled;

impl reedline::Highlighter for Unstyled {
    fn highlight(&self, line: &str, _cursor: usize) -> reedline::StyledText {
        reedline::StyledText { buffer: vec![(Default::default(), line.to_owned())] }
    }
}
