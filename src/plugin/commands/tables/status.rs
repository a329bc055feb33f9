use nu_protocol::{PipelineData, Signature, Span, Type, Value, record};

use crate::abi::{Name, file};
use crate::app::tables::{self, AgentStatus};
use crate::app::{Given, Result};
use crate::failure::redact;
use crate::history::Agent;
use crate::plugin::command::Command;
use crate::plugin::display::View;
use crate::plugin::selection::SelectionFlags;
use crate::plugin::shell::Shell;
use crate::plugin::values;

pub struct Status;

impl Command for Status {
    fn name(&self) -> &'static str {
        "agent status"
    }

    fn description(&self) -> &'static str {
        "Show an agent's state and control files."
    }

    fn extra_description(&self) -> &'static str {
        "`ctx_root` is the tree in use, and `runtime` is `local` or `cortexfs`. Secrets in `env` are redacted."
    }

    fn signature(&self, base: Signature) -> Signature {
        base.agent_arg().session_flag().input_output_type(Type::Any, Type::record())
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[("Show an agent", "agent status coder"), ("Get its current session", "(agent status coder).session")]
    }

    fn view(&self) -> Option<View> {
        Some(View::FilledFields)
    }

    fn run(&self, shell: &Shell, _: PipelineData) -> Result<PipelineData> {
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
