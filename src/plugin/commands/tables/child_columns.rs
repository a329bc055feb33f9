//! The columns of a child's row, whichever command gives it.

use nu_plugin::EvaluatedCall;
use nu_protocol::{PipelineData, Record, Span, Value, record};

use crate::abi::{Name, file};
use crate::history::{Child, files};
use crate::plugin::shell::Shell;
use crate::plugin::values;
use crate::terminal;
use crate::text::one_line;

/// `input` is given for a child of the local host, which records more than CortexFS does.
pub fn columns(child: &Child, (agent, session): (&Name, &Name), input: Option<Value>, span: Span) -> Record {
    let task = child.handoff.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let mut columns = record! {
        "name" => Value::string(child.name.as_str(), span),
        "status" => values::text(child.status.as_deref(), span),
        "agent" => values::text(child.agent.as_deref(), span),
        "session" => values::text(child.session.as_deref(), span),
        "task" => Value::string(one_line(task, 200), span),
        "result" => values::text(Some(&child.result).filter(|result| !result.is_empty()), span),
        "parent_agent" => Value::string(agent.as_str(), span),
        "parent_session" => Value::string(session.as_str(), span),
    };
    if let Some(input) = input {
        let effort = child.effort();
        columns.push("started", values::time(effort.started, span));
        columns.push("duration", values::elapsed(effort.started, effort.finished, span));
        columns.push("tokens", values::int(effort.tokens, span));
        let denied = child.control(file::DENIED).and_then(|count| count.parse().ok());
        columns.push("denied", Value::int(denied.unwrap_or(0), span));
        columns.push("input", input);
        columns.push("cwd", values::text(child.control(file::CWD), span));
    }
    columns
}

/// Each child's input row. They are read in one call, unless one of them is damaged.
pub fn inputs(shell: &Shell, children: &[&Child]) -> Vec<Value> {
    let stored = |child: &Child| files::text(&child.folder.join(file::INPUT)).ok().flatten();
    let texts: Vec<String> = children.iter().map(|child| stored(child).unwrap_or_else(|| "null".into())).collect();
    if texts.iter().all(|text| text == "null") {
        return vec![Value::nothing(shell.head); texts.len()];
    }
    let parse = |nuon: &str| {
        let nuon = PipelineData::value(Value::string(nuon, shell.head), None);
        shell.call("from nuon", EvaluatedCall::new(shell.head), nuon).ok()?.into_value(shell.head).ok()
    };
    let parse_one = |(text, child): (&String, &&Child)| {
        parse(text).unwrap_or_else(|| {
            terminal::warn(&format!("warning: {} is damaged.", child.folder.join(file::INPUT).display()));
            Value::nothing(shell.head)
        })
    };
    let all = parse(&format!("[{}]", texts.join(","))).and_then(|list| Some(list.as_list().ok()?.to_vec()));
    all.filter(|all| all.len() == texts.len()).unwrap_or_else(|| texts.iter().zip(children).map(parse_one).collect())
}
