use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use super::local_root::writable_root;
use crate::abi::Name;
use crate::app::host::{HostLink, host_error};
use crate::app::{Caller, Given, Result, error, select};
use crate::host::Endpoint;
use crate::host::store::{BackendSettings, ChatSettings, Definition};

pub struct AddRequest {
    pub name: Given<Name>,
    pub backend: BackendRequest,
    pub system: String,
    /// An agent of that name is replaced, and keeps its history.
    pub replaces: bool,
}

pub enum BackendRequest {
    Acp(Given<Vec<String>>),
    Chat(ServerRequest),
}

pub struct ServerRequest {
    pub url: Given<String>,
    pub model: Option<Given<String>>,
    pub key_env: Option<Given<String>>,
    pub context_tokens: Option<usize>,
    pub timeout: Option<Duration>,
}

pub fn add(caller: &dyn Caller, request: AddRequest) -> Result<()> {
    let AddRequest { name, backend, system, replaces } = request;
    let root = writable_root(caller, &select::tree(caller)?)?;
    let (backend, model) = match backend {
        BackendRequest::Acp(command) => acp(caller, command)?,
        BackendRequest::Chat(server) => chat(caller, server)?,
    };
    if root.layout.controls(&name.item).exists() && !replaces {
        let next_step = "Choose another name, or replace it with --force.";
        return Err(error(format!("There is already an agent `{}`", name.item), "in use", name.place, next_step));
    }
    Definition { name: name.item, backend, model, system }.save(&root)?;
    HostLink::new(caller)?.refresh()
}

fn acp(caller: &dyn Caller, words: Given<Vec<String>>) -> Result<(BackendSettings, String)> {
    // The agent starts in whichever directory a send comes from, so paths are fixed now.
    let fix = |(position, word): (usize, String)| {
        let is_path =
            ["./", "../", "~/"].iter().any(|start| word.starts_with(start)) || position == 0 && word.contains('/');
        Ok(if is_path { caller.absolute(&word)?.to_string_lossy().into_owned() } else { word })
    };
    let command = words.item.into_iter().enumerate().map(fix).collect::<Result<Vec<String>>>()?;
    let refuse = |what: String, next_step| Err(error(what, "this command", words.place, next_step));
    let Some(program) = command.first().map(Path::new) else {
        return refuse("The command is empty".into(), "Give the program and its arguments: --acp [gemini --acp]");
    };
    let is_executable =
        |path: &Path| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    let folders = if program.is_absolute() { vec!["/".into()] } else { caller.env_paths("PATH")?.unwrap_or_default() };
    if !folders.iter().any(|folder| is_executable(&folder.join(program))) {
        let next_step = match command[0].contains(' ') {
            true => "Give each word as its own item of the list: --acp [gemini --acp]",
            false => "Install it on PATH, or give its whole path.",
        };
        return refuse(format!("There is no program `{}`", program.display()), next_step);
    }
    let model = format!("acp/{}", program.file_name().unwrap_or_default().display());
    Ok((BackendSettings::Acp { command }, model))
}

fn chat(caller: &dyn Caller, request: ServerRequest) -> Result<(BackendSettings, String)> {
    let ServerRequest { url, model, key_env, context_tokens, timeout } = request;
    Endpoint::parse(&url.item).map_err(|fault| host_error(fault, url.place))?;
    let model_place = Given::place_of(model.as_ref());
    let is_one_line = |model: &String| !model.trim().is_empty() && !model.contains(char::is_control);
    let Some(model) = model.map(|model| model.item).filter(is_one_line) else {
        let next_step = "Name it with --model. A server with only one model takes any name.";
        return Err(error("The server needs to be told a model", "no model name", model_place, next_step));
    };
    if let Some(name) = &key_env
        && !is_variable(caller, &name.item)?
    {
        let next_step = "Give the name of a variable, such as --key-env OPENAI_API_KEY, and never the key itself.";
        return Err(error("--key-env is not a variable's name", "would be stored", name.place, next_step));
    }
    let (key_env, timeout_ms) = (key_env.map(|name| name.item), timeout.map(|timeout| timeout.as_millis() as u64));
    Ok((BackendSettings::Chat(ChatSettings { url: url.item, key_env, context_tokens, timeout_ms }), model))
}

/// Some keys are valid names, so `--key-env $env.KEY` is caught by its being a variable's value.
fn is_variable(caller: &dyn Caller, name: &str) -> Result<bool> {
    let env = caller.exported_env()?;
    let is_value = !env.contains_key(name) && env.values().any(|value| value == name);
    let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    Ok(is_name && !is_value)
}
