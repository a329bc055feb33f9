use nu_protocol::{PipelineData, Signature, Type, Value, record};

use crate::abi::Name;
use crate::app::{Given, Result, tables};
use crate::history::Tool;
use crate::plugin::command::{Command, Wrapper};
use crate::plugin::display::View;
use crate::plugin::selection::SelectionFlags;
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};

pub struct Tools;

impl Command for Tools {
    fn name(&self) -> &'static str {
        "agent tools"
    }

    fn description(&self) -> &'static str {
        "List the tools on CTX_PATH and on an agent's own path, in search order."
    }

    fn extra_description(&self) -> &'static str {
        "A tool is `shadowed` if an earlier one has its name. Being listed does not mean that policy lets the agent run it."
    }

    fn signature(&self, base: Signature) -> Signature {
        base.agent_arg()
            .switch("long", "Add the `schema` column.", Some('l'))
            .input_output_type(Type::Any, Type::table())
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("List the tools that take effect", "agent tools coder | where not shadowed"),
            ("Show their argument schemas", "agent tools coder --long | select name schema"),
        ]
    }

    fn wrapper(&self) -> Option<Wrapper> {
        Some(Wrapper::Packed)
    }

    fn view(&self) -> Option<View> {
        Some(View::table(&["name", "description"], &["shadowed", "tier", "status", "path"]))
    }

    fn run(&self, shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        table(shell, shell.args.agent()?.as_ref(), shell.args.switch("long"))
    }
}

pub fn table(shell: &Shell, agent: Option<&Given<Name>>, is_long: bool) -> Result<PipelineData> {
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
