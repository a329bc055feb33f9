use nu_plugin::EvaluatedCall;
use nu_protocol::{PipelineData, Signature, SyntaxShape, Type, Value};

use super::turn::flags::timeout_flag;
use crate::app::ask::{self, AskRequest};
use crate::app::failure::advisor::{AdviceRequest, how_to_add_one};
use crate::app::turn::Turn;
use crate::app::{Caller, Result, error};
use crate::failure::current_pipeline;
use crate::plugin::arguments::Arguments;
use crate::plugin::command::Command;
use crate::plugin::compat::printed::CallSite;
use crate::plugin::shell::Shell;
use crate::suggestion::{PipedShape, Wish};
use crate::terminal::analysis::{Advisor, advisor, offer_line, replace_line};
use crate::terminal::{self, Tty, card};

/// The columns are taken from this many rows, since a stream may never end.
const SAMPLED_ROWS: usize = 100;

pub struct Ask;

impl Command for Ask {
    const NAME: &str = "agent ask";
    const DESCRIPTION: &str =
        "Turn words into a line of Nushell, and put it on the command line. It is never run for you.";
    const DETAILS: &str = "The line is checked against this shell first. Piped or assigned, it is a string. Of data that is piped in, the agent
is told only the columns and their types. Alt-E does the same for the line that is being typed.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("Get a command", "agent ask the five biggest files under src"),
        ("Get the rest of a pipeline", "ps | agent ask top five by memory"),
        ("See what would be sent", "ls | agent ask the newest one --dry-run"),
    ];

    fn signature(base: Signature) -> Signature {
        let agent = "Who to ask. Default: the `analysis_agent` or `default_agent` setting, or the only one.";
        let base = base
            .rest("words", SyntaxShape::Any, "What the line should do.")
            .named("agent", SyntaxShape::String, agent, Some('a'))
            .switch("dry-run", "Give the exact prompt, and send nothing.", None)
            .switch("line", "Ask about the line that is being typed. It is for a keybinding.", None);
        timeout_flag(base).input_output_type(Type::Any, Type::Any)
    }

    fn shows_itself(args: &Arguments) -> bool {
        !args.switch("dry-run") && !args.switch("line")
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let shell = &shell.minding_job();
        let advice =
            AdviceRequest { agent: shell.args.agent()?, session: None, timeout: shell.args.duration("timeout")? };
        if shell.args.switch("line") {
            // An error would count as a failed command. The line stays as it is.
            rewrite_line(shell, advice).unwrap_or_else(|problem| terminal::warn(&problem.describe()));
            return Ok(PipelineData::empty());
        }
        let wish = Wish { words: words(shell)?, input: shape_of(input)? };
        let text = |text| PipelineData::value(Value::string(text, shell.head), None);
        if shell.args.switch("dry-run") {
            return ask::prompt(shell, &wish).map(text);
        }
        let request = AskRequest { source: wish.input.as_ref().and_then(|_| typed_before(shell)), wish };
        let candidate = ask::ask(shell, &turn(shell, &advice)?, &request)?;
        if shell.is_displayed() {
            return offer_line(shell, &candidate, request.source.as_deref()).map(|()| PipelineData::empty());
        }
        candidate.warning().iter().for_each(|warning| terminal::warn(warning));
        Ok(text(candidate.line))
    }
}

fn rewrite_line(shell: &Shell, advice: AdviceRequest) -> Result<()> {
    let read = |command| -> Result<Value> {
        Ok(shell.call(command, EvaluatedCall::new(shell.head), PipelineData::empty())?.into_value(shell.head)?)
    };
    let words = read("commandline")?.into_string()?;
    if words.trim().is_empty() {
        card::hint("Type what you want, or a broken command, and press that key again.", shell.colour());
        return Ok(());
    }
    let cursor = read("commandline get-cursor")?.as_int()?;
    card::move_below_typed_line(&String::from_iter(words.chars().skip(cursor as usize)));

    let mut displayed = shell.clone();
    displayed.is_printed = true;
    let candidate =
        ask::ask(&displayed, &turn(shell, &advice)?, &AskRequest { wish: Wish { words, input: None }, source: None })?;
    replace_line(shell, &candidate)
}

fn turn(shell: &Shell, advice: &AdviceRequest) -> Result<Turn> {
    match advisor(shell, advice, None, || shell.keyboard())? {
        Advisor::Ready(turn) => Ok(*turn),
        Advisor::NoAgent => Err(error("There is no agent to ask", "needs one", shell.head, how_to_add_one(shell))),
        Advisor::Declined => Err(crate::app::Error::interrupted("")),
    }
}

/// A word such as `1mb` is given as it was typed.
fn words(shell: &Shell) -> Result<String> {
    let word = |value: Value| match value {
        Value::String { val, .. } => Ok(val),
        Value::Int { val, .. } => Ok(val.to_string()),
        other => Ok(String::from_utf8_lossy(&shell.engine.get_span_contents(other.span())?).into_owned()),
    };
    let words = shell
        .args
        .get::<Vec<Value>>("words")?
        .unwrap_or_default()
        .into_iter()
        .map(word)
        .collect::<Result<Vec<_>>>()?
        .join(" ");
    if words.trim().is_empty() {
        return Err(error(
            "There is nothing to ask",
            "needs words",
            shell.head,
            "Say what you want: `agent ask the five biggest files`.",
        ));
    }
    Ok(words)
}

fn shape_of(input: PipelineData) -> Result<Option<PipedShape>> {
    let plain = |kind: String| Ok(Some(PipedShape { kind, columns: Vec::new() }));
    let (kind, rows): (_, Vec<Value>) = match input {
        _ if input.is_nothing() => return Ok(None),
        PipelineData::ByteStream(..) => return plain("string".to_owned()),
        PipelineData::Value(row @ Value::Record { .. }, _) => ("record", vec![row]),
        PipelineData::Value(value, _) if value.as_list().is_err() => {
            return plain(value.unwrap_error()?.get_type().to_string());
        }
        rows => {
            ("table", rows.into_iter().take(SAMPLED_ROWS).map(|row| Ok(row.unwrap_error()?)).collect::<Result<_>>()?)
        }
    };
    let mut columns: Vec<(String, Type)> = Vec::new();
    for (name, cell) in rows.iter().filter_map(|row| row.as_record().ok()).flatten() {
        match columns.iter_mut().find(|(known, _)| known == name) {
            Some((_, kind @ Type::Nothing)) => *kind = cell.get_type(),
            Some(_) => {}
            None => columns.push((name.clone(), cell.get_type())),
        }
    }
    if columns.is_empty() {
        return plain(format!("list<{}>", rows.first().map_or(Type::Any, Value::get_type)));
    }
    Ok(Some(PipedShape {
        kind: kind.to_owned(),
        columns: columns.into_iter().map(|(name, kind)| (name, kind.to_string())).collect(),
    }))
}

/// The stages before this command, if it was typed at the prompt.
fn typed_before(shell: &Shell) -> Option<String> {
    current_pipeline(&CallSite::of(shell).filter(|site| site.is_typed)?.before).map(str::to_owned)
}
