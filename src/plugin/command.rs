use nu_protocol::{PipelineData, Signature};

use super::arguments::Arguments;
use super::display::View;
use super::shell::Shell;
use crate::app::Result;

/// A command. Arguments named `agent`, `parent` or `session` get tab completion.
pub trait Command: Sync {
    fn name(&self) -> &'static str;

    fn description(&self) -> &'static str;

    fn extra_description(&self) -> &'static str {
        ""
    }

    /// Adds the arguments and types to `base`.
    fn signature(&self, base: Signature) -> Signature;

    /// Pairs of a description and code. The tests run each one.
    fn examples(&self) -> &'static [(&'static str, &'static str)];

    /// How its result is displayed, if Nushell's own way will not do.
    fn view(&self) -> Option<View> {
        None
    }

    /// Whether this call gives text, which it shows by itself if [`crate::app::Caller::is_displayed`].
    fn shows_itself(&self, _args: &Arguments) -> bool {
        false
    }

    /// The wrapper that `nu/agent/wrappers.nu` has for it. That file is generated, and each one slows a shell's start.
    fn wrapper(&self) -> Option<Wrapper> {
        None
    }

    /// Whether help and completion leave it out.
    fn is_internal(&self) -> bool {
        false
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData>;
}

#[derive(Clone, Copy)]
pub enum Wrapper {
    /// Tells the command whether its result is displayed. See [`crate::app::Caller::is_displayed`].
    Display,
    /// Also unpacks the rows that the command gives through [`super::rows::packed`].
    Packed,
}
