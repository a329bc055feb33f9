use nu_protocol::{PipelineData, Signature, Type, Value};

use crate::app::Result;
use crate::plugin::command::Command;
use crate::plugin::shell::Shell;

/// Each job, and its commands. It has to fit a screen of 80 by 24.
const OVERVIEW: &str = "\
Work with AI agents from Nushell. `help agent <command>` has the details.

Set up             add  doctor  list  options  status  stop  rm
Talk to an agent   send  chat  watch  cancel
Review its work    changes  diff  undo  redo
Run many at once   spawn  wait  inbox  answer  children  retry  apply
Read the history   show  latest  sessions  messages  history  runs  calls
Count the cost     usage
Ask of each row    insert  where  reduce
Get a command      ask  fix  bash
Explain a failure  analyze  failures  classify  mode
CortexFS's files   events  resume  pack  tools

To start:  agent add claude
           agent send \"fix tests\"";

pub struct Help;

impl Command for Help {
    const NAME: &str = "agent";
    const DESCRIPTION: &str = "Work with AI agents: send prompts, query their sessions, and explain failed commands.";
    const DETAILS: &str = "By itself, it lists the commands by their jobs.";
    const EXAMPLES: &[(&str, &str)] = &[("List the commands", "agent")];

    fn signature(base: Signature) -> Signature {
        base.input_output_type(Type::Nothing, Type::String)
    }

    fn run(shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        Ok(PipelineData::value(Value::string(OVERVIEW, shell.head), None))
    }
}

#[test]
fn the_overview_has_every_command_and_fits_a_screen() {
    for command in super::all().iter().filter(|command| !command.is_internal) {
        let word = command.name.rsplit(' ').next().unwrap();
        assert!(OVERVIEW.split_whitespace().any(|listed| listed == word), "{word}");
    }
    assert!(OVERVIEW.lines().count() < 23 && OVERVIEW.lines().all(|line| line.len() < 80));
}
