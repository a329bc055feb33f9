//! One prompt and its reply: what `send`, `chat` and `analyze` have in common.

mod abandon;
mod explain;
mod input;
mod output;
mod reply;

use std::path::{Component, PathBuf};
use std::time::Duration;

use nu_protocol::{Completion, Flag, Signature, Span, Spanned, SyntaxShape, Value};

pub use abandon::{CANCEL_WAIT, cancel_blocker};
pub use explain::explain;
pub use input::{piped_text, prompt_with_input, to_nuon};
pub use reply::Reply;

use crate::abi::extension::SendOptions;
use crate::abi::{Name, Request, Scope, SendRequest, Shelf, check_cwd};
use crate::app::{Caller, Result, error};
use crate::history::{Agent, Tree};
use crate::plugin::commands::host;
use crate::plugin::selection::SelectionFlags;
use crate::plugin::shell::Shell;

/// How an agent's requests to use a tool are answered. The default denies them all.
#[derive(Clone, Default)]
pub struct Approvals {
    pub tools: Vec<String>,
    pub all: bool,
    /// Ask about the others, if there is a terminal.
    pub ask: bool,
}

impl Approvals {
    pub fn flags(signature: Signature) -> Signature {
        let names = SyntaxShape::List(Box::new(SyntaxShape::String));
        signature.named("approve", names, "Allow these tools without asking.", None).switch(
            "approve-all",
            "Allow every tool without asking.",
            None,
        )
    }

    pub fn from_flags(shell: &Shell) -> Result<Self> {
        let tools = shell.arg("approve")?.map(|tools| tools.item).unwrap_or_default();
        Ok(Self { tools, all: shell.args.switch("approve-all"), ask: true })
    }
}

/// Everything about a send but its prompt.
#[derive(Clone)]
pub struct Turn {
    pub tree: Tree,
    pub agent: Agent,
    /// Where errors about the agent point.
    pub span: Span,
    pub session: Name,
    pub scope: Scope,
    pub cwd: String,
    pub idle_limit: Option<Duration>,
    pub approvals: Approvals,
    /// For a hosted agent. Approvals and the environment are filled in.
    pub options: SendOptions,
}

impl Turn {
    /// The flags that `from_flags` reads.
    pub fn flags(signature: Signature) -> Signature {
        let scope =
            Flag::new("scope").arg(SyntaxShape::String).desc("private (default), shared, or temp to store nothing.");
        let signature = (signature.session_flag())
            .switch("new", "Start a fresh session.", Some('n'))
            .param(scope.completion(Completion::new_list(&["private", "shared", "temp"])))
            .named(
                "cwd",
                SyntaxShape::String,
                "Where the agent works. Default: its `cwd` control file, or here.",
                None,
            );
        Approvals::flags(timeout_flag(signature))
    }

    /// A turn as the call's flags describe it. A flag that the command lacks takes its default.
    pub fn from_flags(shell: &Shell, tree: Tree, agent: Agent) -> Result<Self> {
        shell.args.at_most_one(&["session", "new"])?;
        let session = match shell.args.switch("new") {
            true => Name::fresh_session(),
            false => shell.session(&tree, &Shelf::Own, &agent.name)?.name,
        };
        Ok(Self {
            span: shell.args.span_of("agent"),
            session,
            scope: shell.arg("scope")?.map(scope).transpose()?.unwrap_or_default(),
            cwd: working_directory(shell, &agent)?,
            idle_limit: idle_limit(shell)?,
            approvals: Approvals::from_flags(shell)?,
            options: SendOptions::default(),
            tree,
            agent,
        })
    }

    pub fn send(&self, shell: &Shell, prompt: &str) -> Result<Reply> {
        let mut ext = None;
        if self.agent.is_hosted() {
            let (approve, approve_all) = (self.approvals.tools.clone(), self.approvals.all);
            ext = Some(SendOptions {
                approve,
                approve_all,
                env: host::send_env(shell, &self.agent)?,
                ..self.options.clone()
            });
            host::ensure_running(shell)?;
        }
        let (session, scope, cwd) = (self.session.clone(), self.scope, Some(self.cwd.clone()));
        let request = SendRequest { id: Name::fresh_run(), session, scope, cwd, input: prompt.to_owned(), ext };
        Reply::start(shell, self, Request::Send(Box::new(request)))
    }

    /// Replays the session's stored events.
    pub fn resume(&self, shell: &Shell, after: Option<Name>) -> Result<Reply> {
        if self.agent.is_hosted() {
            host::ensure_running(shell)?;
        }
        Reply::start(shell, self, Request::Resume { session: self.session.clone(), after })
    }
}

pub fn timeout_flag(signature: Signature) -> Signature {
    let description = "Give up after this much silence. Default: CORTEX_SOCKET_TIMEOUT, or never.";
    signature.named("timeout", SyntaxShape::Duration, description, Some('t'))
}

fn scope(text: Spanned<String>) -> Result<Scope> {
    let unknown =
        || error(format!("Unknown scope `{}`", text.item), "not a scope", text.span, "Use private, shared or temp.");
    Scope::ALL.into_iter().find(|scope| scope.as_str() == text.item).ok_or_else(unknown)
}

/// An agent with a `cwd` control file lives in a sandbox, where the shell's paths mean nothing.
pub fn working_directory(shell: &Shell, agent: &Agent) -> Result<String> {
    let cwd = match (shell.arg::<String>("cwd")?, agent.control("cwd")) {
        (Some(cwd), Some(_)) => cwd.item,
        (None, Some(cwd)) => cwd,
        (cwd, None) => {
            let mut path = PathBuf::new();
            for part in shell.absolute(cwd.as_ref().map_or(".", |cwd| &cwd.item))?.components() {
                match part {
                    Component::ParentDir => _ = path.pop(),
                    _ => path.push(part),
                }
            }
            path.to_string_lossy().into_owned()
        }
    };
    check_cwd(&cwd).map_err(|rule| {
        error(
            format!("The agent can't work in `{cwd}`"),
            rule,
            shell.args.span_of("cwd"),
            "Give --cwd a plain absolute path, such as /workspace.",
        )
    })?;
    Ok(cwd)
}

/// Zero means no limit.
fn idle_limit(shell: &Shell) -> Result<Option<Duration>> {
    let from_env = |value: Value| {
        let nanoseconds = value.as_duration().ok().or_else(|| {
            let text = value.coerce_string().ok()?;
            text.trim().parse::<f64>().ok().map(|seconds| (seconds * 1e9) as i64)
        });
        nanoseconds.and_then(|count| u64::try_from(count).ok()).map(Duration::from_nanos).ok_or_else(|| {
            error(
                "$env.CORTEX_SOCKET_TIMEOUT is not a time",
                "needs it",
                shell.head,
                "Set it to seconds or a duration, or unset it.",
            )
        })
    };
    let limit = match shell.args.duration("timeout")? {
        Some(limit) => Some(limit),
        None => shell.env("CORTEX_SOCKET_TIMEOUT")?.map(from_env).transpose()?,
    };
    Ok(limit.filter(|limit| !limit.is_zero()))
}
