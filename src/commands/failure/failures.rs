use nu_protocol::{PipelineData, Signature, Type};

use super::row::row;
use super::{log, log_error};
use crate::commands::{Command, Result, Shell};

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

    fn run(&self, shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        let (log, span) = (log(shell)?, shell.head);
        if shell.switch("clear") {
            log.clear().map_err(|problem| log_error(shell, problem))?;
            return Ok(PipelineData::empty());
        }
        let records = log.records().map_err(|problem| log_error(shell, problem))?;
        Ok(shell.rows(&["command", "class"], records.into_iter().map(move |record| Ok(row(record, span)))))
    }
}
