//! Commands that manage the local host, and what other commands need of it.

mod add;
mod child_rows;
mod rm;
mod spawn;
mod stop;
mod wait;

use nu_protocol::{ShellError, Span};

pub use child_rows::cancel_children;

use crate::app::host::Link;
pub use crate::app::host::{ensure_running, send_env};
use crate::app::{Caller, Error, Result, error};
use crate::host::Fault;
use crate::host::store::Root;
use crate::plugin::command::Command;
use crate::plugin::shell::Shell;

pub fn commands() -> Vec<Box<dyn Command>> {
    vec![Box::new(add::Add), Box::new(rm::Rm), Box::new(stop::Stop), Box::new(spawn::Spawn), Box::new(wait::Wait)]
}

/// The local root, for a command that changes it.
fn local_root(shell: &Shell) -> Result<Root> {
    let layout = shell.tree()?.layout;
    if !shell.is_local(&layout) {
        let what = format!("{} is a CortexFS tree, which this command never changes", layout.root.display());
        return Err(error(what, "needs the local host", shell.head, select_local_root(shell)?));
    }
    let root = Root::new(layout.root);
    root.check_format().map_err(|fault| host_error(fault, shell.head))?;
    Ok(root)
}

fn select_local_root(shell: &Shell) -> Result<String> {
    Ok(format!("Select the local root first: $env.CTX_ROOT = {:?}", shell.local_root()?))
}

fn check_interrupt(shell: &Shell) -> Result<()> {
    shell.stop().map_or(Ok(()), |_| Err(ShellError::Interrupted { span: shell.head }.into()))
}

fn host_error(fault: Fault, span: Span) -> Error {
    crate::app::host::host_error(fault, span.into())
}
