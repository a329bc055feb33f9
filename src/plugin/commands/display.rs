use nu_protocol::{PipelineData, PipelineMetadata, Signature, Type, Value};

use crate::app::Result;
use crate::plugin::command::Command;
use crate::plugin::display;
use crate::plugin::shell::Shell;

/// Marks a result that the user's own hook should still get. `nu/agent/display.nu` looks for it.
const UNDRAWN: &str = "agent_undrawn";

pub struct Display;

impl Command for Display {
    fn name(&self) -> &'static str {
        "agent-internal display"
    }

    fn description(&self) -> &'static str {
        "What the module's display hook calls with a result of ours."
    }

    fn signature(&self, base: Signature) -> Signature {
        base.input_output_type(Type::Any, Type::Any)
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    fn is_internal(&self) -> bool {
        true
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        Ok(display::draw(shell, input).unwrap_or_else(|mut undrawn| {
            let mut metadata: PipelineMetadata = undrawn.take_metadata().unwrap_or_default();
            metadata.custom.insert(UNDRAWN, Value::bool(true, shell.head));
            undrawn.set_metadata(Some(metadata))
        }))
    }
}
