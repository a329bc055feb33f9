//! Commands that manage the local host, and what other commands need of it.

mod add;
mod child_rows;
mod link;
mod rm;
mod spawn;
mod stop;
mod wait;

use nu_protocol::{ShellError, Span};

pub use child_rows::cancel_children;
use link::Link;

use crate::abi::Name;
use crate::abi::extension::Env;
use crate::app::{Caller, Error, Result, error};
use crate::history::Agent;
use crate::host::store::{Backend, Definition, Root};
use crate::host::{Fault, NETWORK_VARIABLES};
use crate::plugin::command::Command;
use crate::plugin::shell::Shell;

pub fn commands() -> Vec<Box<dyn Command>> {
    vec![Box::new(add::Add), Box::new(rm::Rm), Box::new(stop::Stop), Box::new(spawn::Spawn), Box::new(wait::Wait)]
}

/// Makes sure that the host serves every hosted agent's socket.
pub fn ensure_running(shell: &Shell) -> Result<()> {
    Link::new(shell)?.wake(|_| false)
}

/// The variables that a hosted agent's back end needs from the caller's shell.
pub fn send_env(shell: &Shell, agent: &Agent) -> Result<Env> {
    env_for(shell, &Root::new(shell.tree()?.layout.root), &agent.name)
}

fn env_for(shell: &Shell, root: &Root, agent: &Name) -> Result<Env> {
    let explain = |fault| host_error(fault, shell.args.span_of("agent"));
    let settings = match Definition::load(root, agent).map_err(explain)?.backend {
        Backend::Chat(settings) => Some(settings),
        Backend::Acp { .. } => None,
    };
    let is_needed = |name: &String| {
        settings
            .as_ref()
            .is_none_or(|chat| NETWORK_VARIABLES.contains(&name.as_str()) || chat.key_env.as_ref() == Some(name))
    };
    let mut env = Env::new();
    for (name, value) in shell.engine.get_env_vars()?.into_iter().filter(|(name, _)| is_needed(name)) {
        // As for an external command: PATH is joined, and values with no text form are left out.
        let text = match value.as_list() {
            Ok(folders) if name == "PATH" => {
                Some(folders.iter().filter_map(|folder| folder.as_str().ok()).collect::<Vec<_>>().join(":"))
            }
            _ => value.coerce_into_string().ok(),
        };
        env.extend(text.filter(|text| !text.contains('\0')).map(|text| (name, text)));
    }
    if let Some(chat) = settings {
        chat.key(&env).map_err(explain)?;
    }
    Ok(env)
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
    let mut what = fault.message;
    if let Some(first) = what.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    error(what, "needed here", span, fault.help.as_deref().unwrap_or("`agent doctor` checks the set-up."))
}
