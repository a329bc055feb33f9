use nu_protocol::{PipelineData, Signature, Type, Value, record};

use crate::app::doctor::Check;
use crate::app::{Result, doctor};
use crate::plugin::command::Command;
use crate::plugin::display::View;
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};

pub struct Doctor;

impl Command for Doctor {
    const NAME: &str = "agent doctor";
    const DESCRIPTION: &str = "Check the set-up, and say how to mend what is wrong.";
    const DETAILS: &str = "It pings the sockets of CortexFS agents, and starts each coding agent to see that it is signed in. No prompt is sent.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("Check everything", "agent doctor"),
        ("Show only the problems", "agent doctor | where status in [warning error]"),
    ];

    fn signature(base: Signature) -> Signature {
        base.input_output_type(Type::Nothing, Type::table())
    }

    fn view() -> Option<View> {
        Some(View::table(&["check", "status", "detail"], &[]).keeping_whole("detail"))
    }

    fn run(shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        let span = shell.head;
        let row = move |check: Check| {
            let columns = record! {
                "check" => values::text(Some(check.name), span),
                "status" => Value::string(check.health.as_str(), span),
                "detail" => values::text(Some(check.detail), span),
            };
            Ok(Value::record(columns, span))
        };
        Ok(rows::stream(shell, doctor::checks(shell).into_iter().map(row)))
    }
}
