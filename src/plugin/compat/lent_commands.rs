//! Describes and calls the user's own commands, which a plugin can't reach by itself.
//!
//! The module leaves a closure in the environment (`nu/agent/lend.nu`) that runs a file of ours in the live shell. That file
//! has only the names of a command and its flags. The agent's values are piped in.
//!
//! Tested by `tests/e2e/host/lending.rs`.

use std::collections::BTreeMap;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use nu_protocol::{IntoSpanned, Value, record};

use super::check_runner::{end_of, is_interrupt};
use crate::abi::extension::{LentCommand, LentParameter, ParameterRole};
use crate::app::turn::lending::{CallOutcome, Lender};
use crate::app::{Caller, Error, Given, Place, Result, error};
use crate::failure::Redactor;
use crate::lend::MAX_RESULT_BYTES;
use crate::lend::command::CheckedCall;
use crate::plugin::commands::{cells, to_nuon};
use crate::plugin::shell::Shell;
use crate::plugin::values;
use crate::shape::Shape;
use crate::text::{decode, scrub};

const RUNNER: &str = "NU_AGENT_LEND";
const DESCRIBE: &str =
    "%scope commands | where name in $values | %select name type description extra_description signatures";
/// These take code as a text.
const EVALUATING: [&str; 5] = ["run-external", "exec", "agent bash", "commandline edit", "start"];
const CODE_SHAPES: [&str; 6] = ["closure", "block", "expression", "condition", "signature", "variable"];

/// The lines of the calls that are being made. The shell has one file, and sends may run side by side.
static LINES: Mutex<BTreeMap<i64, String>> = Mutex::new(BTreeMap::new());

struct Ran {
    value: std::result::Result<Value, Value>,
    output: String,
    errors: String,
}

fn run(shell: &Shell, line: &str, values: Vec<Value>) -> Result<Ran> {
    let no_module = || {
        error(
            "--lend needs the module",
            "it is not loaded",
            shell.args.span_of("lend"),
            "Run `nu_plugin_agent setup`, or in a script `use agent *`.",
        )
    };
    let runner = shell.engine.get_env_var(RUNNER)?.ok_or_else(no_module)?;
    let (file, call) = runner.get_data_by_key("file").zip(runner.get_data_by_key("call")).ok_or_else(no_module)?;
    let (file, call, span) = (Path::new(file.as_str()?), call.into_closure()?, shell.head);
    let unwritable = |problem: std::io::Error| {
        error(format!("Can't write {}: {problem}", file.display()), "needs it", Place::Command, "Check that folder.")
    };
    let folder = tempfile::tempdir().map_err(unwritable)?;
    let number = change_lines(file, |lines| {
        let number = lines.last_key_value().map_or(0, |(last, _)| last + 1);
        lines.insert(number, line.to_owned());
        number
    });
    let number = number.map_err(unwritable)?;
    let arguments = vec![
        Value::record(record! {"number" => Value::int(number, span), "values" => Value::list(values, span)}, span),
        values::path(folder.path(), span),
    ];
    let outcome = shell.engine.eval_closure(&call.into_spanned(span), arguments, None);
    let _ = change_lines(file, |lines| lines.remove(&number));
    let (mut outcome, printed) =
        (outcome?.into_record()?, |name| decode(&end_of(&folder.path().join(name)).unwrap_or_default()).into_owned());
    let value = outcome.remove("error").map_or_else(|| Ok(outcome.remove("value").unwrap_or_default()), Err);
    Ok(Ran { value, output: printed("output"), errors: printed("errors") })
}

fn change_lines<T>(file: &Path, change: impl FnOnce(&mut BTreeMap<i64, String>) -> T) -> std::io::Result<T> {
    let mut lines = LINES.lock().unwrap_or_else(PoisonError::into_inner);
    let changed = change(&mut lines);
    if lines.is_empty() {
        return std::fs::remove_file(file).map(|()| changed);
    }
    let arms: String = lines.iter().map(|(number, line)| format!("    {number} => {{ {line} }}\n")).collect();
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(file.parent().unwrap_or(file))?;
    std::fs::write(
        file.with_extension("new"),
        format!("let call = $in\nlet values = $call.values\nmatch $call.number {{\n{arms}}}\n"),
    )?;
    std::fs::rename(file.with_extension("new"), file).map(|()| changed)
}

fn text(record: &Value, name: &str) -> String {
    record.get_data_by_key(name).and_then(|value| value.into_string().ok()).unwrap_or_default()
}

pub fn describe(shell: &Shell, names: &Given<Vec<String>>) -> Result<Given<Vec<LentCommand>>> {
    let listed = run(shell, DESCRIBE, names.item.iter().map(|name| Value::string(name, shell.head)).collect())?.value;
    let listed = listed.map_err(|raised| {
        error(text(&raised, "rendered"), "while looking these up", names.place, "`agent doctor` checks the set-up.")
    })?;
    let mut item: Vec<LentCommand> = Vec::new();
    for name in &names.item {
        let refuse = |why: &str| {
            error(
                format!("`{name}` can't be lent: {why}"),
                "nothing was sent",
                names.place,
                "Lend a `def` that takes plain values, and calls what you need.",
            )
        };
        let found = listed
            .as_list()?
            .iter()
            .rfind(|command| text(command, "name") == *name)
            .ok_or_else(|| refuse("this shell has no such command"))?;
        if item.iter().all(|known| known.name != *name) {
            item.push(command(shell, found).map_err(refuse)?);
        }
    }
    Ok(Given { item, place: names.place })
}

fn command(shell: &Shell, found: &Value) -> std::result::Result<LentCommand, &'static str> {
    let (name, kind) = (text(found, "name"), text(found, "type"));
    let is_plain = |name: &str| {
        name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || "-_ .".contains(c))
    };
    match &*kind {
        "alias" => return Err("it is an alias, which has no signature"),
        _ if kind == "keyword" || EVALUATING.contains(&&*name) => return Err("it takes code"),
        _ if !is_plain(&name) => return Err("its name has more than letters, digits, spaces, dots and dashes"),
        _ => {}
    }
    let signatures = found.get_data_by_key("signatures").and_then(|all| all.into_record().ok()).unwrap_or_default();
    let signatures = Vec::from_iter(signatures.values().filter_map(|signature| signature.as_list().ok()));
    let mut parameters = Vec::new();
    for row in signatures.first().copied().unwrap_or_default() {
        let (shape, own_name) = (text(row, "syntax_shape"), text(row, "parameter_name"));
        let role = match &*text(row, "parameter_type") {
            "positional" => ParameterRole::Positional,
            "rest" => ParameterRole::Rest,
            "named" => ParameterRole::Named,
            "switch" if own_name != "help" => ParameterRole::Switch,
            _ => continue,
        };
        if shape.split(|c: char| !c.is_alphabetic() && c != ':').any(|word| CODE_SHAPES.contains(&word)) {
            return Err("it takes a closure or code");
        }
        let parameter = LentParameter {
            name: if own_name.is_empty() { "rest".to_owned() } else { own_name },
            role,
            types: types_in(if role == ParameterRole::Switch { "bool" } else { &shape }),
            is_required: row.get_data_by_key("is_optional").is_some_and(|optional| optional.is_false()),
            description: text(row, "description"),
            default: row
                .get_data_by_key("parameter_default")
                .filter(|value| !value.is_nothing())
                .and_then(|value| to_nuon(shell, value).ok()),
        };
        match parameter.types.is_empty() || !is_plain(&parameter.name) {
            true if parameter.is_required || role == ParameterRole::Positional => {
                return Err("it takes a type that JSON can't hold");
            }
            true => {}
            false => parameters.push(parameter),
        }
    }
    let inputs =
        Vec::from_iter(signatures.iter().filter_map(|signature| Some(text(signature.first()?, "syntax_shape"))));
    // A `def` that declares no input has `any`.
    let types = Vec::from_iter(
        inputs.iter().filter(|shape| *shape != "any" || kind == "built-in").flat_map(|shape| types_in(shape)),
    );
    if !types.is_empty() && parameters.iter().all(|parameter| parameter.name != "input") {
        let is_required = inputs.iter().all(|shape| shape != "nothing" && shape != "any");
        let description = "What is piped into it.".to_owned();
        parameters.insert(
            0,
            LentParameter {
                name: "input".to_owned(),
                role: ParameterRole::Input,
                types,
                is_required,
                description,
                default: None,
            },
        );
    }
    let description =
        format!("{}\n\n{}", text(found, "description"), text(found, "extra_description")).trim().to_owned();
    Ok(LentCommand {
        description: if description.is_empty() { format!("The user's command `{name}`.") } else { description },
        name,
        parameters,
    })
}

/// The types that a shape allows, of those that `--as` has too. Paths are texts.
fn types_in(shape: &str) -> Vec<String> {
    static TEXTS: std::sync::LazyLock<Option<regex::Regex>> = std::sync::LazyLock::new(|| {
        regex::Regex::new(r"\b(?:cell-path|path|directory|glob|external-argument|external_arg)(>|,|$)").ok()
    });
    if shape == "glob" {
        return vec![shape.to_owned()];
    }
    let shape = TEXTS.iter().fold(shape.to_owned(), |shape, texts| texts.replace_all(&shape, "string$1").into_owned());
    let (choices, mut depth) =
        (shape.strip_prefix("oneof<").and_then(|inside| inside.strip_suffix('>')).unwrap_or(&shape), 0);
    let is_between = |c: char| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        c == ',' && depth == 0
    };
    let mut types = Vec::from_iter(
        choices.split(is_between).filter_map(|choice| Shape::parse(choice).ok()).map(|shape| shape.to_string()),
    );
    types.dedup();
    types
}

pub struct LiveShell(pub Shell);

impl Lender for LiveShell {
    fn call(&self, call: &CheckedCall, redactor: &Redactor) -> Result<CallOutcome> {
        let (shell, span) = (&self.0, self.0.head);
        let as_glob = |value: Value| value.as_str().map_or(value.clone(), |pattern| Value::glob(pattern, false, span));
        let value = |(parameter, value): &(&LentParameter, _)| match values::typed_by(
            Clone::clone(value),
            span,
            values::json,
        ) {
            Value::List { vals, .. } if parameter.is_glob() => {
                Value::list(vals.into_iter().map(as_glob).collect(), span)
            }
            value if parameter.is_glob() => as_glob(value),
            value => value,
        };
        let ran =
            run(shell, &call.line(|position| format!("$values.{position}")), call.values.iter().map(value).collect());
        shell.check_interrupt()?;
        let Ran { value, output, errors } = ran?;
        let printed = || scrub(format!("{output}{errors}")).into_owned();
        let value = match value.and_then(|value| {
            value
                .unwrap_error()
                .map_err(|raised| Value::record(record! {"rendered" => Value::string(raised.to_string(), span)}, span))
        }) {
            Ok(Value::Nothing { .. }) if !printed().is_empty() => Value::string(printed(), span),
            Ok(value) => value,
            Err(raised) => {
                let exit_code = raised.get_data_by_key("exit_code").and_then(|code| code.as_int().ok());
                if is_interrupt(exit_code) {
                    return Err(Error::interrupted("The call was ended."));
                }
                let cause = exit_code
                    .map_or_else(|| scrub(text(&raised, "rendered")).into_owned(), |code| format!("Exit code {code}."));
                return Ok(CallOutcome::Failed(format!("{}{cause}", printed())));
            }
        };
        let value = values::redacted(value, redactor);
        let json = values::readable(&value)?;
        Ok(match value {
            Value::List { vals, .. } if json.to_string().len() > MAX_RESULT_BYTES => {
                CallOutcome::Table(vals.into_iter().map(cells).collect::<Result<_>>()?)
            }
            _ => CallOutcome::Value(json),
        })
    }
}
