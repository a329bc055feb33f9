use nu_protocol::{PipelineData, Signature, Type, Value};

use super::row::row;
use crate::app::Result;
use crate::app::failure::log::{log, log_error};
use crate::plugin::command::Command;
use crate::plugin::display::View;
use crate::plugin::rows;
use crate::plugin::shell::Shell;
use crate::terminal;

pub struct Failures;

impl Command for Failures {
    fn name(&self) -> &'static str {
        "agent failures"
    }

    fn description(&self) -> &'static str {
        "List the commands that exited with a non-zero code, in every shell, oldest first."
    }

    fn extra_description(&self) -> &'static str {
        "Secrets are redacted. A command that did not really fail, such as a grep with no match, is listed without its output."
    }

    fn signature(&self, base: Signature) -> Signature {
        base.switch("clear", "Empty the log.", None)
            .input_output_types(vec![(Type::Any, Type::table()), (Type::Any, Type::Nothing)])
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("Show the latest failures and their causes", "agent failures | last 5 | select id command reason"),
            (
                "Find today's broken builds",
                "agent failures | where class == build_or_test_failure and time > (date now) - 1day",
            ),
            ("Forget them all", "agent failures --clear"),
        ]
    }

    fn view(&self) -> Option<View> {
        Some(View::table(
            &["id", "reason", "fix", "command"],
            &["time", "class", "exit_code", "duration", "cwd", "disposition", "source", "analysis", "excerpt"],
        ))
    }

    fn run(&self, shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        let (log, span) = (log(shell)?, shell.head);
        if shell.args.switch("clear") {
            log.clear().map_err(log_error)?;
            return Ok(PipelineData::empty());
        }
        let contents = log.contents().map_err(log_error)?;
        if let [first, others @ ..] = &contents.skipped_lines[..] {
            let others = if others.is_empty() { String::new() } else { format!(", and {} more", others.len()) };
            terminal::warn(&format!(
                "warning: {}:{first} is damaged or in a later format. It was skipped{others}.",
                log.path().display()
            ));
        }
        Ok(rows::stream(
            shell,
            contents.records.into_iter().map(move |record| Ok(Value::record(row(record, span), span))),
        ))
    }
}
