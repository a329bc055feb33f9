//! What Nushell says of its own commands, and of a line that it parses and does not run.

use std::cell::OnceCell;

use nu_plugin::EvaluatedCall;
use nu_protocol::{IntoSpanned, PipelineData, Value};

use super::compat::deprecations;
use super::shell::Shell;
use crate::app::Caller;
use crate::app::fixes::Interpreter;
use crate::suggestion::{CommandInfo, Language, Parameter, Piece};

pub struct LiveLanguage<'a> {
    shell: &'a Shell,
    commands: OnceCell<Vec<CommandInfo>>,
}

impl<'a> LiveLanguage<'a> {
    pub fn of(shell: &'a Shell) -> Self {
        Self { shell, commands: OnceCell::new() }
    }

    fn ask(&self, command: &str, call: EvaluatedCall) -> Value {
        let answer = self.shell.call(command, call, PipelineData::empty());
        answer.ok().and_then(|answer| answer.into_value(self.shell.head).ok()).unwrap_or_default()
    }

    fn ast(&self, line: &str, form: &str) -> Value {
        let head = self.shell.head;
        self.ask(
            "ast",
            EvaluatedCall::new(head).with_positional(Value::string(line, head)).with_flag(form.into_spanned(head)),
        )
    }
}

impl Language for LiveLanguage<'_> {
    fn version(&self) -> String {
        text(&self.ask("version", EvaluatedCall::new(self.shell.head)), "version")
    }

    fn commands(&self) -> &[CommandInfo] {
        self.commands.get_or_init(|| {
            self.ask("help commands", EvaluatedCall::new(self.shell.head))
                .as_list()
                .unwrap_or_default()
                .iter()
                .map(command)
                .collect()
        })
    }

    fn help(&self, command: &str) -> String {
        crate::text::scrub(self.shell.help_page(command).unwrap_or_default()).into_owned()
    }

    fn parse_error(&self, line: &str) -> Option<String> {
        match serde_json::from_str(&text(&self.ast(line, "json"), "error")) {
            Ok(serde_json::Value::Null) | Err(_) => None,
            Ok(error) => Some(in_words(&error, 0)),
        }
    }

    fn pieces(&self, line: &str) -> Vec<Piece> {
        let piece = |row: &Value| {
            let bound = |end| usize::try_from(row.get_data_by_key("span")?.get_data_by_key(end)?.as_int().ok()?).ok();
            Some(Piece {
                text: text(row, "content"),
                shape: text(row, "shape").replacen("shape_", "", 1),
                place: bound("start")?..bound("end")?,
            })
        };
        self.ast(line, "flatten").as_list().unwrap_or_default().iter().filter_map(piece).collect()
    }

    fn tree(&self, line: &str) -> serde_json::Value {
        serde_json::from_str(&text(&self.ast(line, "json"), "block")).unwrap_or_default()
    }

    fn can_run(&self, program: &str) -> bool {
        match program.contains('/') {
            // An earlier stage may be what makes it executable.
            true => self.shell.absolute(program).is_ok_and(|path| path.exists()),
            false => self.shell.has_program(program),
        }
    }
}

fn field<'a>(record: &'a Value, name: &str) -> Option<&'a Value> {
    record.as_record().ok()?.get(name)
}

fn text(record: &Value, name: &str) -> String {
    field(record, name).and_then(|value| value.as_str().ok()).unwrap_or_default().to_owned()
}

fn list<'a>(record: &'a Value, name: &str) -> &'a [Value] {
    field(record, name).and_then(|value| value.as_list().ok()).unwrap_or_default()
}

fn command(row: &Value) -> CommandInfo {
    // A flag is written `--long(-l)`.
    let parameter = |row: &Value| {
        let written = text(row, "name");
        let (name, short) = written.split_once("(-").unwrap_or((&written, ""));
        Parameter {
            name: name.to_owned(),
            shape: text(row, "type"),
            is_optional: !field(row, "required").is_some_and(Value::is_true),
            short: short.chars().next(),
        }
    };
    let (name, types) = (text(row, "name"), list(row, "input_output"));
    let is_added = matches!(text(row, "command_type").as_str(), "custom" | "plugin");
    CommandInfo {
        description: text(row, "description"),
        search_terms: text(row, "search_terms"),
        is_removed: text(row, "category") == "removed",
        takes_input: types.is_empty() || types.iter().any(|pair| text(pair, "input") != "nothing"),
        parameters: list(row, "params").iter().map(parameter).filter(|parameter| parameter.name != "--help").collect(),
        deprecations: if is_added { Vec::new() } else { deprecations::of(&name) },
        is_added,
        name,
    }
}

/// A parse error comes as the name of its kind, and its parts.
fn in_words(error: &serde_json::Value, depth: usize) -> String {
    let joined = |parts: Vec<String>| parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ");
    match error {
        serde_json::Value::String(text) => text.clone(),
        serde_json::Value::Array(parts) => joined(parts.iter().map(|part| in_words(part, depth + 1)).collect()),
        serde_json::Value::Object(fields) if depth == 0 => joined(
            fields
                .iter()
                .map(|(kind, parts)| format!("{} ({})", spaced(kind), in_words(parts, 1)).replace(" ()", ""))
                .collect(),
        ),
        serde_json::Value::Object(fields) => joined(fields.values().map(|part| in_words(part, depth + 1)).collect()),
        _ => String::new(),
    }
}

fn spaced(kind: &str) -> String {
    let letters = kind.chars().flat_map(|c| [c.is_uppercase().then_some(' '), Some(c.to_ascii_lowercase())]);
    letters.flatten().collect::<String>().trim().to_owned()
}
