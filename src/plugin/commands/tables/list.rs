use nu_protocol::{PipelineData, Signature, Type, Value, record};

use crate::abi::file;
use crate::app::{Result, tables};
use crate::history::Agent;
use crate::plugin::command::Command;
use crate::plugin::display::View;
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};

pub struct List;

impl Command for List {
    fn name(&self) -> &'static str {
        "agent list"
    }

    fn description(&self) -> &'static str {
        "List the agents."
    }

    fn signature(&self, base: Signature) -> Signature {
        base.input_output_type(Type::Any, Type::table())
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("List the agents", "agent list"),
            ("Name those that are idle", "agent list | where status == idle | get name"),
        ]
    }

    fn view(&self) -> Option<View> {
        Some(View::table(&["name", "status", "model"], &["parent"]))
    }

    fn run(&self, shell: &Shell, _: PipelineData) -> Result<PipelineData> {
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
