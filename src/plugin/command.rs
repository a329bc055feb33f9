use nu_protocol::{PipelineData, Signature};

use super::arguments::Arguments;
use super::display::View;
use super::shell::Shell;
use crate::app::Result;

/// A command. Arguments named `agent`, `parent` or `session` get tab completion.
pub trait Command {
    const NAME: &str;
    const DESCRIPTION: &str;
    const DETAILS: &str = "";
    /// Pairs of a description and code. The tests run each one.
    const EXAMPLES: &[(&str, &str)];
    /// The wrapper that `nu/agent/wrappers.nu` has for it. That file is generated, and each one slows a shell's start.
    const WRAPPER: Option<Wrapper> = None;
    /// Whether help and completion leave it out.
    const IS_INTERNAL: bool = false;

    /// Adds the arguments and types to `base`.
    fn signature(base: Signature) -> Signature;

    /// How its result is displayed, if Nushell's own way will not do.
    fn view() -> Option<View> {
        None
    }

    /// Whether this call gives text, which it shows by itself if [`crate::app::Caller::is_displayed`].
    fn shows_itself(_args: &Arguments) -> bool {
        false
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData>;

    fn listed() -> ListedCommand {
        ListedCommand {
            name: Self::NAME,
            description: Self::DESCRIPTION,
            details: Self::DETAILS,
            examples: Self::EXAMPLES,
            wrapper: Self::WRAPPER,
            is_internal: Self::IS_INTERNAL,
            signature: Self::signature,
            view: Self::view,
            shows_itself: Self::shows_itself,
            run: Self::run,
        }
    }
}

/// A [`Command`] as a value.
#[derive(Clone, Copy)]
pub struct ListedCommand {
    pub name: &'static str,
    pub description: &'static str,
    pub details: &'static str,
    pub examples: &'static [(&'static str, &'static str)],
    pub wrapper: Option<Wrapper>,
    pub is_internal: bool,
    pub signature: fn(Signature) -> Signature,
    pub view: fn() -> Option<View>,
    pub shows_itself: fn(&Arguments) -> bool,
    pub run: fn(&Shell, PipelineData) -> Result<PipelineData>,
}

#[derive(Clone, Copy)]
pub enum Wrapper {
    /// Tells the command whether its result is displayed. See [`crate::app::Caller::is_displayed`].
    Display,
    /// Also unpacks the rows that the command gives through [`super::rows::packed`].
    Packed,
}
