//! The flags that describe a turn.

use std::sync::Arc;
use std::time::Duration;

use nu_protocol::{Completion, Flag, IntoSpanned, Record, Signature, Span, SyntaxShape, Value, record};

use crate::abi::Scope;
use crate::abi::extension::Choices;
use crate::app::turn::{
    ApprovalRule, Approvals, DEFAULT_TRIES, ModelChoice, RequestedCall, SessionChoice, Turn, TurnRequest, Until,
};
use crate::app::{Given, Place, Result, error};
use crate::plugin::compat::check_runner;
use crate::plugin::selection::SelectionFlags;
use crate::plugin::shell::Shell;
use crate::shape::{Shape, ShapeError};

/// The flags that `turn_request` reads.
pub fn turn_flags(signature: Signature) -> Signature {
    let scope = Flag::new("scope")
        .arg(SyntaxShape::String)
        .desc("private (default), shared, or temp to store no conversation.");
    let signature = (signature.session_flag())
        .switch("new", "Start a fresh session.", Some('n'))
        .switch("fork", "Go on in a copy of the session, and leave that as it is.", None)
        .named(
            "handoff",
            SyntaxShape::String,
            "Start a fresh session from this agent's conversation: its current one, or --session.",
            None,
        )
        .param(scope.completion(Completion::new_list(&["private", "shared", "temp"])))
        .named("cwd", SyntaxShape::String, "Where the agent works. Default: its `cwd` control file, or here.", None);
    trust_flag(approval_flags(timeout_flag(signature)))
}

pub fn turn_request(shell: &Shell) -> Result<TurnRequest> {
    let args = &shell.args;
    args.at_most_one(&["session", "new"])?;
    args.at_most_one(&["fork", "new"])?;
    args.at_most_one(&["fork", "handoff"])?;
    let session = match args.session()? {
        _ if args.is_given("handoff") => SessionChoice::Fresh,
        Some(name) => SessionChoice::Named(name.item),
        None if args.switch("new") => SessionChoice::Fresh,
        None => SessionChoice::Current,
    };
    Ok(TurnRequest {
        place: args.span_of("agent").into(),
        session,
        scope: args.given("scope")?.map(scope).transpose()?.unwrap_or_default(),
        cwd: args.given("cwd")?,
        timeout: args.duration("timeout")?,
        approvals: approvals(shell)?,
    })
}

pub fn forked(shell: &Shell, mut turn: Turn) -> Result<Turn> {
    if shell.args.switch("fork") {
        turn.fork(shell, shell.args.span_of("fork").into())?;
    }
    Ok(turn)
}

pub fn until_flags(signature: Signature, description: &str) -> Signature {
    let signature = signature.named("until", SyntaxShape::Closure(None), description, Some('u'));
    signature.named("tries", SyntaxShape::Int, "The most runs for --until. Default: 3.", None)
}

/// The closure of `--until`, or of another flag that has one run in a child's directory.
pub fn check(shell: &Shell, flag: &str) -> Result<Option<Until>> {
    let args = &shell.args;
    let tries = if args.is_declared("tries") { args.count("tries")? } else { None };
    let refuse = |what, label, next_step| Err(error(what, label, args.span_of("tries"), next_step));
    let Given { item: closure, place } = match (args.given::<Value>(flag)?, tries) {
        (None, None) => return Ok(None),
        (None, _) => {
            return refuse(
                "--tries counts the runs of --until",
                "there is no --until",
                "Add a check: --until { cargo test }",
            );
        }
        (_, Some(0)) => return refuse("--tries is zero", "here", "Give 1 or more."),
        (Some(check), _) => check,
    };
    let source = String::from_utf8_lossy(&shell.engine.get_span_contents(closure.span())?).into_owned();
    let source = source.split_once('{').and_then(|(_flag, inside)| inside.strip_suffix('}')).unwrap_or(&source);
    let engine = shell.engine.clone();
    Ok(Some(Until {
        source: source.trim().trim_start_matches("||").trim().to_owned(),
        place,
        tries: tries.unwrap_or(DEFAULT_TRIES),
        check: Box::new(move |cwd| check_runner::run(&engine, &closure, cwd)),
    }))
}

fn scope(text: Given<String>) -> Result<Scope> {
    let unknown =
        || error(format!("Unknown scope `{}`", text.item), "not a scope", text.place, "Use private, shared or temp.");
    Scope::ALL.into_iter().find(|scope| scope.as_str().eq_ignore_ascii_case(&text.item)).ok_or_else(unknown)
}

pub fn approval_flags(signature: Signature) -> Signature {
    let names = SyntaxShape::List(Box::new(SyntaxShape::String));
    let signature = signature.named("approve", names, "Allow these tools without asking.", None);
    signature.switch("approve-all", "Allow every tool without asking.", None)
}

pub fn approvals(shell: &Shell) -> Result<Approvals> {
    let rule = Arc::new(ApproveIf(shell.clone()));
    if !shell.args.is_declared("approve") {
        return Ok(Approvals { ask: true, rule: Some(rule), ..Approvals::default() });
    }
    let all = shell.args.switch("approve-all");
    let trusts = shell.args.is_declared("trust") && shell.args.switch("trust");
    Ok(Approvals {
        list: shell.args.given("approve")?,
        all,
        trusts,
        ask: true,
        lent: if shell.args.is_declared("lend") { shell.args.get("lend")?.unwrap_or_default() } else { Vec::new() },
        rule: Some(rule),
        ..Approvals::default()
    })
}

pub fn trust_flag(signature: Signature) -> Signature {
    signature.switch("trust", "Trust the hooks, MCP servers and rules that this project has for the agent.", None)
}

pub fn stream_flag(signature: Signature) -> Signature {
    signature.switch("stream", "Pipe the text as it comes, though the run may yet fail.", None)
}

pub fn max_time(shell: &Shell) -> Result<Option<Duration>> {
    match shell.args.duration("max-time")? {
        Some(Duration::ZERO) => Err(error(
            "--max-time is zero",
            "here",
            shell.args.span_of("max-time"),
            "Give a positive time, or leave it out.",
        )),
        limit => Ok(limit),
    }
}

pub fn choice_flags(signature: Signature) -> Signature {
    let description = "The agent's options, such as {effort: high}. `agent options` lists them.";
    let signature = signature.named("model", SyntaxShape::String, "The model, in place of the agent's own.", Some('m'));
    signature.named("options", SyntaxShape::Record(Default::default()), description, None)
}

pub fn choices(shell: &Shell) -> Result<ModelChoice> {
    let to_choices = |record: Given<Record>| Ok(Given { item: json_object(&record.item)?, place: record.place });
    let options: Option<Result<_>> = shell.args.given("options")?.map(to_choices);
    Ok(ModelChoice { model: shell.args.given("model")?, options: options.transpose()? })
}

fn json_object(record: &Record) -> Result<Choices> {
    record.iter().map(|(name, value)| Ok((name.clone(), json_of(value)?))).collect()
}

fn json_of(value: &Value) -> Result<serde_json::Value> {
    Ok(match value {
        Value::Nothing { .. } => serde_json::Value::Null,
        Value::Bool { val, .. } => (*val).into(),
        Value::Int { val, .. } => (*val).into(),
        Value::Float { val, .. } => (*val).into(),
        Value::String { val, .. } => val.as_str().into(),
        Value::List { vals, .. } => vals.iter().map(json_of).collect::<Result<_>>()?,
        Value::Record { val, .. } => json_object(val)?.into(),
        other => {
            let what = format!("An option can't be a {}", other.get_type());
            return Err(error(what, "here", other.span(), "Use a string, a number, a bool, a list or a record."));
        }
    })
}

pub fn timeout_flag(signature: Signature) -> Signature {
    let description = "Give up after this much silence. Default: CORTEX_SOCKET_TIMEOUT, or never.";
    signature.named("timeout", SyntaxShape::Duration, description, Some('t'))
}

pub fn type_flag(signature: Signature) -> Signature {
    let shape = SyntaxShape::OneOf(vec![SyntaxShape::Record(Default::default()), SyntaxShape::String]);
    signature.named(
        "as",
        shape,
        "The reply's type, such as 'table<name: string, size: filesize>', or a JSON Schema.",
        None,
    )
}

pub fn shape(shell: &Shell) -> Result<Option<Given<Shape>>> {
    let text = match shell.args.get::<Value>("as")? {
        None => return Ok(None),
        Some(schema @ Value::Record { .. }) => json_of(&schema)?.to_string(),
        Some(text) => text.into_string()?,
    };
    let span = shell.args.span_of("as");
    let shape = Shape::parse(&text).map_err(|ShapeError { problem, at }| {
        // Where the type was written out in place, point at the very part of it.
        let source = shell.engine.get_span_contents(span).unwrap_or_default();
        let start = memchr::memmem::rfind(&source, text.as_bytes()).map(|start| span.start + start);
        let span = start.map_or(span, |start| Span::new(start + at.start, start + at.end));
        let next_step = "Use string, int, float, bool, datetime, duration, filesize, any, list<T>, enum<a, b>, \
                         record<name: T, other?: T>, table<name: T, ...>, or a JSON Schema.";
        error(format!("Invalid type: {problem}"), "here", span, next_step)
    })?;
    Ok(Some(Given { item: shape, place: span.into() }))
}

pub const SETTING: &str = "approve_if";

/// The setting is read only when there is a call to judge.
pub struct ApproveIf(pub Shell);

impl ApprovalRule for ApproveIf {
    fn judge(&self, call: &RequestedCall) -> Result<Option<bool>> {
        let Some(setting) = self.0.setting_value(SETTING)? else { return Ok(None) };
        let wrong = |what: String| error(what, "here", Place::Command, "Use a closure that gives true, false or null.");
        let (span, kind) = (setting.span(), setting.get_type());
        let closure = setting.into_closure().map_err(|_| wrong(format!("it is a {kind}, not a closure")))?;
        // Nothing is scrubbed: the rule must see exactly what would run.
        let text = |text: &str| Value::string(text, span);
        let facts = record! {
            "agent" => text(call.agent),
            "tool" => text(call.tool),
            "command" => call.command.as_deref().map_or(Value::nothing(span), text),
            "paths" => Value::list(call.paths.iter().map(|path| text(path)).collect(), span),
            "cwd" => text(call.cwd),
        };
        let facts = Value::record(facts, span);
        match self.0.engine.eval_closure(&closure.into_spanned(span), vec![facts.clone()], Some(facts))? {
            Value::Bool { val, .. } => Ok(Some(val)),
            Value::Nothing { .. } => Ok(None),
            other => Err(wrong(format!("it gave a {}, not true, false or null", other.get_type()))),
        }
    }
}
