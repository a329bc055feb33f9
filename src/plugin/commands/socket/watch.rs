use nu_protocol::{PipelineData, Signature, SyntaxShape, Type, Value};

use crate::app::select::NameKind;
use crate::app::turn::{SessionChoice, TurnRequest, WatchRequest, watched_run};
use crate::app::{Given, Result, error};
use crate::plugin::arguments::Arguments;
use crate::plugin::command::Command;
use crate::plugin::commands::turn::{flags, output};
use crate::plugin::selection::{SelectionFlags, is_child_row, name_in, run_address};
use crate::plugin::shell::Shell;

pub struct WatchCommand;

impl Command for WatchCommand {
    fn name(&self) -> &'static str {
        "agent watch"
    }

    fn description(&self) -> &'static str {
        "Show a detached run from its start, and answer its approvals."
    }

    fn extra_description(&self) -> &'static str {
        "Ctrl-C leaves the run going. A run's id or its row can be piped in. Piped or assigned, it is the answer text."
    }

    fn signature(&self, base: Signature) -> Signature {
        let base = base.agent_arg().optional("run", SyntaxShape::String, "The run. Default: the session's latest.");
        flags::stream_flag(flags::approval_flags(flags::timeout_flag(base.session_flag())))
            .input_output_type(Type::Any, Type::Any)
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[(
            "Start a run, and come back to it",
            r#"agent send helper "draft the release notes" --detach; agent watch helper"#,
        )]
    }

    fn shows_itself(&self, _: &Arguments) -> bool {
        true
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let args = &shell.args;
        let session = args.session()?.map_or(SessionChoice::Current, |name| SessionChoice::Named(name.item));
        let turn = TurnRequest {
            session,
            timeout: args.duration("timeout")?,
            approvals: flags::approvals(shell)?,
            ..TurnRequest::default()
        };
        let mut request = WatchRequest { agent: args.agent()?, run: args.name("run", NameKind::Run)?, turn };
        if request.run.is_none()
            && let Some(piped) = only_item(shell, input)?
        {
            request.agent = name_in(&piped, "agent", NameKind::Agent)?.map(Given::unplaced).or(request.agent);
            // A child's first run has its name.
            request.run = match is_child_row(&piped) {
                true => name_in(&piped, "name", NameKind::Run)?.map(Given::unplaced),
                false => Some(run_address(&piped)?.run),
            };
        }
        let shell = &if args.switch("stream") { shell.clone() } else { shell.minding_job() };
        let (turn, run) = watched_run(shell, request)?;
        output::shown_or_text(shell, turn.watch(shell, run)?)
    }
}

fn only_item(shell: &Shell, input: PipelineData) -> Result<Option<Value>> {
    if input.is_nothing() {
        return Ok(None);
    }
    let mut items = input.into_iter();
    match (items.next(), items.next()) {
        (Some(item), None) => Ok(Some(item.unwrap_error()?)),
        _ => Err(error("Exactly one run must be piped in", "watches one", shell.head, "Pick it with `last`.")),
    }
}
