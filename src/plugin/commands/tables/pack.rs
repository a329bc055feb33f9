use nu_protocol::{PipelineData, Signature, Type, Value, record};

use crate::app::{Result, tables};
use crate::plugin::command::Command;
use crate::plugin::selection::{SelectionFlags, session_request};
use crate::plugin::shell::Shell;
use crate::plugin::{display, rows, values};

pub struct Pack;

impl Command for Pack {
    fn name(&self) -> &'static str {
        "agent pack"
    }

    fn description(&self) -> &'static str {
        "Show a session's context pack, as Markdown."
    }

    fn extra_description(&self) -> &'static str {
        "It is the first of pack.md, pack.json and summary.md that is not empty."
    }

    fn signature(&self, base: Signature) -> Signature {
        base.agent_arg()
            .session_flag()
            .switch("items", "List the pack's items instead.", Some('i'))
            .shelf_flags()
            .input_output_type(Type::Any, Type::Any)
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("Read the pack", "agent pack coder"),
            ("See what takes the room", "agent pack coder --items | sort-by --reverse tokens"),
        ]
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let request = session_request(&shell.args, input)?;
        if !shell.args.switch("items") {
            return Ok(display::markdown(shell, tables::pack(shell, &request)?));
        }
        let (items, span) = (tables::pack_items(shell, &request)?, shell.head);
        let row = move |item: serde_json::Value| {
            let columns = record! {
                "kind" => values::text(item["kind"].as_str(), span),
                "source" => values::text(item["source"].as_str(), span),
                "tokens" => values::int(item["tokens"].as_i64(), span),
            };
            Ok(Value::record(columns, span))
        };
        Ok(rows::stream(shell, items.into_iter().map(row)))
    }
}
