use nu_plugin::EvaluatedCall;
use nu_protocol::{PipelineData, Record, Signature, Span, SyntaxShape, Type, Value};

use super::child_rows::addresses;
use crate::abi::file;
use crate::app::Result;
use crate::app::select::SessionRequest;
use crate::app::tasks::{self, Awaited, ChildOutcome, Family};
use crate::history::{Child, files};
use crate::plugin::command::Command;
use crate::plugin::commands::tables::children::columns;
use crate::plugin::display::View;
use crate::plugin::selection::SelectionFlags;
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};
use crate::ui;

pub struct Wait;

impl Command for Wait {
    fn name(&self) -> &'static str {
        "agent wait"
    }

    fn description(&self) -> &'static str {
        "Wait for the child rows piped in, or for a session's unfinished children, and give their results."
    }

    fn extra_description(&self) -> &'static str {
        "Rows come in input order, with `input`, `result` and `error`. A child that failed is a row, not an error.
Ctrl-C and --timeout stop the waiting, and the children go on."
    }

    fn signature(&self, base: Signature) -> Signature {
        base.agent_arg()
            .session_flag()
            .named("timeout", SyntaxShape::Duration, "Give the rows as they are after this long.", Some('t'))
            .input_output_type(Type::Any, Type::table())
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[
            (
                "Ask about each item",
                r#"[tar rsync] | agent spawn helper "Explain in one line" | agent wait | select input result"#,
            ),
            ("Wait a while for what is unfinished", "agent wait helper --timeout 2sec"),
        ]
    }

    fn view(&self) -> Option<View> {
        Some(View::table(
            &["status", "input", "result", "error"],
            &[
                "name",
                "duration",
                "tokens",
                "task",
                "agent",
                "session",
                "parent_agent",
                "parent_session",
                "started",
                "cwd",
            ],
        ))
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let awaited = match input {
            // Inside `each`, the current item is piped in unasked.
            PipelineData::Empty | PipelineData::Value(Value::Nothing { .. } | Value::String { .. }, _) => {
                let (agent, session) = (shell.args.agent()?, shell.args.session()?);
                Awaited::UnfinishedOf(SessionRequest { agent, session, ..SessionRequest::default() })
            }
            rows => Awaited::Children(addresses(rows)?),
        };
        let Family { runtime, children } = tasks::wait(shell, awaited, shell.args.duration("timeout")?)?;
        let (inputs, span) = (inputs(shell, &Vec::from_iter(children.iter().map(|(_, child)| child))), shell.head);
        let rows = children.into_iter().zip(inputs).map(move |((parent, child), input)| {
            let columns = columns(&child, &parent, runtime == crate::app::runtime::Runtime::Local, span);
            Ok(Value::record(with_outcome(columns, &child, input, span), span))
        });
        Ok(rows::stream(shell, rows))
    }
}

/// Each child's input row. They are read in one call, unless one of them is damaged.
fn inputs(shell: &Shell, children: &[&Child]) -> Vec<Value> {
    let stored = |child: &Child| files::text(&child.folder.join(file::INPUT)).ok().flatten();
    let texts: Vec<String> = children.iter().map(|child| stored(child).unwrap_or_else(|| "null".into())).collect();
    let parse = |nuon: &str| {
        let nuon = PipelineData::value(Value::string(nuon, shell.head), None);
        shell.call("from nuon", EvaluatedCall::new(shell.head), nuon).ok()?.into_value(shell.head).ok()
    };
    let parse_one = |(text, child): (&String, &&Child)| {
        parse(text).unwrap_or_else(|| {
            ui::warn(&format!("warning: {} is damaged.", child.folder.join(file::INPUT).display()));
            Value::nothing(shell.head)
        })
    };
    let all = parse(&format!("[{}]", texts.join(","))).and_then(|list| Some(list.as_list().ok()?.to_vec()));
    all.filter(|all| all.len() == texts.len()).unwrap_or_else(|| texts.iter().zip(children).map(parse_one).collect())
}

/// Leads a child row with what the waiting was for. A failed child's `result` is null, so that
/// `result.field?` works on every row.
fn with_outcome(mut rest: Record, child: &Child, input: Value, span: Span) -> Record {
    let (result, error) = match tasks::outcome(child) {
        ChildOutcome::Nothing => (Value::nothing(span), None),
        ChildOutcome::Text(text) => (values::text(Some(text), span), None),
        ChildOutcome::Typed(value) => (values::typed(value, span), None),
        ChildOutcome::Failed(reason) => (Value::nothing(span), Some(reason)),
    };
    let mut row = Record::new();
    row.extend(["name", "status"].into_iter().filter_map(|column| Some((column.to_owned(), rest.remove(column)?))));
    row.push("input", input);
    row.push("result", result);
    row.push("error", values::text(error, span));
    row.extend(rest.into_iter().filter(|(column, _)| column != "result"));
    row
}
