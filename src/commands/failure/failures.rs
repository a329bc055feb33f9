use nu_protocol::{PipelineData, Signature, Type};

use super::row::row;
use super::{log, log_error};
use crate::commands::{Command, Result, Shell, Wrapper};
use crate::failure::Record;
use crate::text::one_line;
use crate::ui;

const DISPLAYED_CELL_WIDTH: usize = 60;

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

    fn wrapper(&self) -> Option<Wrapper> {
        Some(Wrapper::Display)
    }

    fn run(&self, shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        let (log, span) = (log(shell)?, shell.head);
        if shell.switch("clear") {
            log.clear().map_err(|problem| log_error(shell, problem))?;
            return Ok(PipelineData::empty());
        }
        let contents = log.contents().map_err(|problem| log_error(shell, problem))?;
        if let [first, others @ ..] = &contents.skipped_lines[..] {
            let others = if others.is_empty() { String::new() } else { format!(", and {} more", others.len()) };
            ui::warn(&format!(
                "warning: {}:{first} is damaged or in a later format. It was skipped{others}.",
                log.path().display()
            ));
        }
        let is_displayed = shell.is_displayed();
        let records =
            contents.records.into_iter().map(move |record| if is_displayed { flattened(record) } else { record });
        Ok(shell.rows(records.map(move |record| Ok(row(record, span)))))
    }
}

/// Nushell draws a row as tall as its tallest cell, even one that has no room on the screen.
fn flattened(record: Record) -> Record {
    let flat = |text: String| one_line(&text, DISPLAYED_CELL_WIDTH);
    Record { excerpt: flat(record.excerpt), analysis: record.analysis.map(flat), ..record }
}
