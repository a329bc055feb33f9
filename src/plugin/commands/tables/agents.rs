//! The tables about agents.

use nu_protocol::{PipelineData, Signature, Span, Type, Value, record};

use crate::abi::{Name, file};
use crate::app::tables::AgentStatus;
use crate::app::{Given, Result, tables};
use crate::failure::redact;
use crate::history::{Agent, Tool};
use crate::plugin::command::{Command, Wrapper};
use crate::plugin::display::View;
use crate::plugin::selection::SelectionFlags;
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};

pub struct List;

impl Command for List {
    const NAME: &str = "agent list";
    const DESCRIPTION: &str = "List the agents.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("List the agents", "agent list"),
        ("Name those that are idle", "agent list | where status == idle | get name"),
    ];

    fn signature(base: Signature) -> Signature {
        base.input_output_type(Type::Any, Type::table())
    }

    fn view() -> Option<View> {
        Some(View::table(&["name", "status", "model"], &["parent"]))
    }

    fn run(shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        table(shell)
    }
}

pub fn table(shell: &Shell) -> Result<PipelineData> {
    let agents = tables::agents(shell)?;
    let span = shell.head;
    let row = move |agent: Agent| {
        let columns = record! {
            "name" => Value::string(agent.name.as_str(), span),
            "status" => values::text(agent.control(file::STATUS), span),
            "model" => values::text(agent.control(file::MODEL), span),
            "parent" => values::text(agent.parent(), span),
        };
        Ok(Value::record(columns, span))
    };
    Ok(rows::stream(shell, agents.into_iter().map(row)))
}

pub struct Status;

impl Command for Status {
    const NAME: &str = "agent status";
    const DESCRIPTION: &str = "Show an agent's state and control files.";
    const DETAILS: &str =
        "`ctx_root` is the tree in use, and `runtime` is `local` or `cortexfs`. Secrets in `env` are redacted.";
    const EXAMPLES: &[(&str, &str)] =
        &[("Show an agent", "agent status coder"), ("Get its current session", "(agent status coder).session")];

    fn signature(base: Signature) -> Signature {
        base.agent_arg().session_flag().input_output_type(Type::Any, Type::record())
    }

    fn view() -> Option<View> {
        Some(View::FilledFields)
    }

    fn run(shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        record(shell, shell.args.agent()?.as_ref(), shell.args.session()?.as_ref())
    }
}

pub fn record(shell: &Shell, agent: Option<&Given<Name>>, session: Option<&Given<Name>>) -> Result<PipelineData> {
    let (AgentStatus { agent, session, root }, span) = (tables::status(shell, agent, session)?, shell.head);
    let mut status = record! {
        "name" => Value::string(agent.name.as_str(), span),
        "status" => values::text(agent.control(file::STATUS), span),
        "model" => values::text(agent.control(file::MODEL), span),
        "session" => Value::string(session.name.as_str(), span),
        "state" => values::text(session.control(file::STATE), span),
        "socket" => values::path(&agent.socket, span),
        "ctx_root" => values::path(&root, span),
        "runtime" => Value::string(if agent.is_hosted() { "local" } else { "cortexfs" }, span),
        "parent" => values::text(agent.parent(), span),
    };
    for file in CONTROL_FILES {
        status.push(file, control(&agent, file, span));
    }
    for file in NEWER_CONTROL_FILES.into_iter().filter(|file| agent.control(file).is_some()) {
        status.push(file, control(&agent, file, span));
    }
    status.push("meta", values::safe_json(agent.meta(), span));
    Ok(PipelineData::value(Value::record(status, span), None))
}

const CONTROL_FILES: [&str; 14] = [
    file::CWD,
    "root",
    file::OWNER,
    file::UID,
    file::GID,
    "groups",
    "pid",
    "label",
    "iso",
    "life",
    file::PATH,
    "env",
    "mount",
    "policy",
];
const NEWER_CONTROL_FILES: [&str; 6] = ["abi", "approval", "window", "compact", "tools", "perm"];

fn control(agent: &Agent, file: &str, span: Span) -> Value {
    let Some(content) = agent.control(file) else { return Value::nothing(span) };
    let text = |text: &str| values::text(Some(text), span);
    let number = |digits: &str| digits.parse().map_or_else(|_| text(digits), |number| Value::int(number, span));
    match file {
        file::OWNER | file::UID | file::GID | "pid" => number(&content),
        "groups" => Value::list(content.lines().map(number).collect(), span),
        file::PATH => Value::list(content.split([':', '\n']).map(text).collect(), span),
        "mount" | "policy" | "tools" => Value::list(content.lines().map(text).collect(), span),
        "env" => {
            let content = redact(&content);
            let variables = content.lines().filter_map(|line| line.split_once('='));
            values::safe_json(variables.collect(), span)
        }
        _ => text(&content),
    }
}

pub struct Tools;

impl Command for Tools {
    const NAME: &str = "agent tools";
    const DESCRIPTION: &str = "List the tools on CTX_PATH and on an agent's own path, in search order.";
    const DETAILS: &str = "A tool is `shadowed` if an earlier one has its name. Being listed does not mean that policy lets the agent run it.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("List the tools that take effect", "agent tools coder | where not shadowed"),
        ("Show their argument schemas", "agent tools coder --long | select name schema"),
    ];
    const WRAPPER: Option<Wrapper> = Some(Wrapper::Packed);

    fn signature(base: Signature) -> Signature {
        base.agent_arg()
            .switch("long", "Add the `schema` column.", Some('l'))
            .input_output_type(Type::Any, Type::table())
    }

    fn view() -> Option<View> {
        Some(View::table(&["name", "description"], &["shadowed", "tier", "status", "path"]))
    }

    fn run(shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        tool_table(shell, shell.args.agent()?.as_ref(), shell.args.switch("long"))
    }
}

pub fn tool_table(shell: &Shell, agent: Option<&Given<Name>>, is_long: bool) -> Result<PipelineData> {
    let (tools, span) = (tables::tools(shell, agent)?, shell.head);
    let row = move |tool: Tool| {
        let schema = is_long.then(|| ("schema".to_owned(), values::safe_json(tool.schema(), span)));
        let mut columns = record! {
            "name" => Value::string(tool.name.as_str(), span),
            "tier" => Value::string(tool.tier, span),
            "description" => values::text(tool.description, span),
            "status" => values::text(tool.status, span),
            "shadowed" => Value::bool(tool.shadowed, span),
            "path" => values::text(tool.path.to_str().filter(|path| !path.is_empty()), span),
        };
        columns.extend(schema);
        Ok(Value::record(columns, span))
    };
    Ok(rows::packed(shell, !is_long, tools.into_iter().map(row)))
}
