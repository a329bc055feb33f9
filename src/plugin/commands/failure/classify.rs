use nu_protocol::{Completion, Flag, PipelineData, Signature, SyntaxShape, Type, Value};

use super::failures::{described_command, refuse_text};
use crate::app::failure::after_command::Surroundings;
use crate::app::fixes::Fixer;
use crate::app::{Result, error};
use crate::failure::{Mode, decide, diagnose, next_step};
use crate::plugin::command::Command;
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};

pub struct Classify;

impl Command for Classify {
    const NAME: &str = "agent classify";
    const DESCRIPTION: &str = "Say why a command failed, from its exit code and output, without an agent.";
    const DETAILS: &str = "Takes a record or a table with `command`, `exit_code` and `output`, or what `complete` returns, and adds \
         `class`, `disposition`, `reason`, `excerpt`, `fix`, `next_step` and `rule`. Nothing is run, sent or logged.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("Classify what a program just did", "^cat no-such-file | complete | agent classify | select class reason"),
        (
            "Get the fix for a bash habit",
            "{command: 'make && make install', exit_code: 1, output: ''} | agent classify | get fix",
        ),
        (
            "See what auto mode would do with a crash and with a grep that found nothing",
            "[[command exit_code]; [./server -11] ['grep x notes' 1]] | agent classify --mode auto",
        ),
    ];

    fn signature(base: Signature) -> Signature {
        let mode = Flag::new("mode")
            .arg(SyntaxShape::String)
            .desc("The analysis mode that decides `disposition`. The default is smart.")
            .completion(Completion::new_list(&["smart", "auto", "manual", "off"]));
        base.param(mode)
            .input_output_types(vec![(Type::record(), Type::record()), (Type::list(Type::Any), Type::table())])
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        refuse_text(&input)?;
        let mode = match shell.args.given::<String>("mode")? {
            Some(name) => name.item.parse().map_err(|_| {
                error(
                    format!("There is no mode `{}`", name.item),
                    "this one",
                    name.place,
                    "Use smart, auto, manual or off.",
                )
            })?,
            None => Mode::default(),
        };
        let (fixer, live, surroundings, span) = (Fixer::default(), shell.clone(), Surroundings::of(shell)?, shell.head);
        let classify = move |value: Value| {
            let piped = described_command(&value)?;
            let run = piped.execution(&surroundings);
            let diagnosis = diagnose(&run);
            let fix = fixer.fix(&live, &run, &diagnosis);
            let step = next_step(&diagnosis.command, &diagnosis.excerpt);
            let mut columns = value.into_record()?;
            columns.insert("class", Value::string(diagnosis.class.as_str(), span));
            columns.insert("disposition", Value::string(decide(mode, diagnosis.class).as_str(), span));
            columns.insert("reason", Value::string(diagnosis.reason, span));
            columns.insert("excerpt", Value::string(diagnosis.excerpt, span));
            columns.insert("fix", values::text(fix, span));
            columns.insert("next_step", values::text(step, span));
            columns.insert("rule", Value::string(diagnosis.rule, span));
            Ok(Value::record(columns, span))
        };
        match input {
            PipelineData::ListStream(..) | PipelineData::Value(Value::List { .. }, _) => {
                Ok(rows::stream(shell, input.into_iter().map(classify)))
            }
            _ => Ok(PipelineData::value(classify(input.into_value(span)?)?, None)),
        }
    }
}
