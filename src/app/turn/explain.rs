//! A socket's failures, in words that name the cause and the next step.

use crate::abi::{Request, RequestError, RunStatus, file};
use crate::app::runtime::Runtime;
use crate::app::{Error, Place, error};
use crate::client::ClientError;
use crate::history::Agent;
use crate::host::store::CANCELLED;

pub const SEND_LESS: &str = "Send less, or save it to a file and ask the agent to read that.";

pub fn explain(problem: ClientError, agent: &Agent, place: impl Into<Place>) -> Error {
    let (name, socket) = (&agent.name, agent.socket.display());
    let start = Runtime::of(agent).how_to_start(name);
    let look = format!("`agent events {name} --last 5` shows what was stored.");
    let forbidden = || {
        let admitted = agent.control(file::UID).map(|uid| format!(" It admits uid {uid}.")).unwrap_or_default();
        let next_step =
            format!("You are uid {}.{admitted} Check the owner and mode of {socket}.", crate::sys::process::uid());
        (format!("Permission denied: `{name}` does not admit you"), "forbidden".to_owned(), next_step)
    };
    let (what, label, next_step) = match problem {
        ClientError::Missing => {
            (format!("`{name}` has no socket"), "not started".into(), format!("{socket} does not exist. {start}"))
        }
        ClientError::Dead => (
            format!("`{name}` is not running"),
            "connection refused".into(),
            format!("Nothing is listening on {socket}. {start}"),
        ),
        ClientError::NotASocket => (format!("{socket} is not a socket"), "not started".into(), start),
        ClientError::Forbidden => forbidden(),
        ClientError::Refused { code, message, .. } if code == "EACCES" && message == code => forbidden(),
        ClientError::Refused { code, message, help } if code == CANCELLED && message != code => {
            (format!("`{name}` stopped: {message}"), "cancelled".into(), help.unwrap_or(look))
        }
        ClientError::Refused { code, message, help } => {
            let (cause, next_step) = meaning(&code);
            let cause = if message == code || message.is_empty() { cause } else { &message };
            let next_step = help.or(next_step.map(str::to_owned)).unwrap_or(look);
            (format!("`{name}` failed: {cause} ({code})"), "this agent".into(), next_step)
        }
        ClientError::Request(RequestError::Nul) => (
            "The prompt holds a NUL character".into(),
            "nothing was sent".into(),
            "Remove it: `str replace --all (char nul) ''`.".into(),
        ),
        ClientError::Request(problem) => {
            (format!("Can't send: {problem}"), "nothing was sent".into(), SEND_LESS.into())
        }
        ClientError::Silent(limit) => (
            format!("Timed out: `{name}` sent nothing for {limit:?}"),
            "silent".into(),
            "Raise --timeout or $env.CORTEX_SOCKET_TIMEOUT. The agent may be busy with another run.".into(),
        ),
        ClientError::Ended(status) if RunStatus::parse(&status) == Some(RunStatus::Cancelled) => {
            (format!("`{name}`'s run was cancelled"), "cancelled".into(), look)
        }
        ClientError::Ended(status) => (format!("`{name}`'s run ended with status `{status}`"), "not ok".into(), look),
        ClientError::Unfinished => (
            format!("`{name}` stopped without finishing: the stream ended with no `done`"),
            "unfinished".into(),
            format!("It crashed, or the run was cancelled. {look}"),
        ),
        ClientError::BadFrame(_) | ClientError::CutFrame | ClientError::Io(_) => (
            format!("Lost `{name}`: {problem}"),
            "this agent".into(),
            format!("Check the server behind {socket}, then try again."),
        ),
    };
    error(what, label, place, next_step)
}

/// The runtime's own errors are a bare code.
fn meaning(code: &str) -> (&'static str, Option<&'static str>) {
    match code {
        "EINVAL" => ("the runtime refused the request, or an answer that holds a NUL", None),
        "EMSGSIZE" => ("the request is too long", Some(SEND_LESS)),
        "ENOENT" => ("its executable, directory or session is missing", Some("Check `agent status` and --cwd.")),
        "EIO" => (
            "it did not start, or printed something that the runtime refused",
            Some("Check the `log` file in its control folder, and the runtime's own log."),
        ),
        _ => ("it gave no reason", None),
    }
}

/// What a bare `EIO` from CortexFS would mean for this request, where that is known.
pub fn likely_eio(request: &Request, runtime: Runtime, place: Place) -> Option<Error> {
    match request {
        Request::Send(send) if runtime.chokes_on(&send.input) => {
            let size = send.input.len();
            let what = format!("The prompt is {size} bytes, and CortexFS can pass its agent at most 131,071 (EIO)");
            let next_step = format!("{SEND_LESS} The prompt stays in the session's history.");
            Some(error(what, "too long for this agent", place, next_step))
        }
        Request::Resume { session, .. } if runtime == Runtime::CortexFs => {
            let what = format!("Can't resume `{session}`: it does not exist, or its events are over 1 MiB (EIO)");
            let next_step = "`agent sessions` lists the sessions, and `agent events` reads a log of any size.";
            Some(error(what, "this agent", place, next_step))
        }
        _ => None,
    }
}
