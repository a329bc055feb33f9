use nu_protocol::{PipelineData, Signature, Type, Value, record};

use crate::app::{Caller, Result};
use crate::history::Tool;
use crate::plugin::command::{Command, Wrapper};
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

    fn essentials(&self) -> &'static [&'static str] {
        &["name", "tier", "shadowed", "description"]
    }

    fn run(&self, shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        let (tree, span, is_long) = (shell.existing_tree()?, shell.head, shell.args.switch("long"));
        // With no agent to choose, CTX_PATH alone is still worth listing.
        let agent = shell.default_agent_name(&tree)?.map(|_| shell.agent(&tree)).transpose()?;
        let tiers = shell.env_paths("CTX_PATH")?.unwrap_or_else(|| tree.layout.tool_tiers());
        let tools = tree.tools(&tiers, agent.as_ref()).map_err(|problem| shell.tree_error(problem))?;
        let row = move |tool: Tool| {
            let schema = is_long.then(|| ("schema".to_owned(), values::safe_json(tool.schema(), span)));
            let mut columns = record! {
                "name" => Value::string(tool.name.as_str(), span),
                "tier" => Value::string(tool.tier, span),
                "description" => values::text(tool.description, span),
                "status" => values::text(tool.status, span),
                "shadowed" => Value::bool(tool.shadowed, span),
                "path" => values::path(&tool.path, span),
            };
            columns.extend(schema);
            Ok(Value::record(columns, span))
        };
        Ok(rows::packed(shell, !is_long, tools.into_iter().map(row)))
    }
}
