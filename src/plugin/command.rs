use nu_protocol::{PipelineData, Signature};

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

    /// The wrapper that `nu/agent/wrappers.nu` has for this command. That file is generated.
    fn wrapper(&self) -> Option<Wrapper> {
        (!self.essentials().is_empty()).then_some(Wrapper::Display)
    }

    /// The columns to display on a narrow terminal, or while following, with any long text last.
    fn essentials(&self) -> &'static [&'static str] {
        &[]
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
