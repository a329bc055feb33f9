//! Calling Nushell's own commands.
//!
//! Tested by `a_built_in_ignores_our_flag_and_keeps_the_enclosing_calls`, in `tests/e2e/compat.rs`.

use nu_plugin::{EngineInterface, EvaluatedCall};
use nu_protocol::{IntoSpanned, PipelineData};

use crate::app::{Place, Result, error};

pub fn call(
    engine: &EngineInterface,
    command: &str,
    mut call: EvaluatedCall,
    input: PipelineData,
) -> Result<PipelineData> {
    // After a call with no arguments, Nushell drops those of every enclosing call, and then panics.
    // A built-in command ignores a flag that it does not know.
    call.add_flag("from-plugin".into_spanned(call.head));
    let missing =
        || error(format!("Nushell has no `{command}`"), "needs it", Place::Command, "Stop hiding that command.");
    Ok(engine.call_decl(engine.find_decl(command)?.ok_or_else(missing)?, call, input, true, false)?)
}
