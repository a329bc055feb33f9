use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::Duration;

use super::remove::writable_root;
use crate::abi::Name;
use crate::abi::extension::{Announcement, Choices, MODEL};
use crate::app::host::{HostLink, host_error};
use crate::app::{Caller, Given, Place, Result, error, select};
use crate::host::Endpoint;
use crate::host::store::{BackendSettings, ChatSettings, Definition};
use crate::presets::{PRESETS, Preset, Serves};
use crate::sys::file::is_executable;

pub struct AddRequest {
    pub name: Given<Name>,
    /// By default, the one that has the agent's name.
    pub preset: Option<Given<String>>,
    pub acp: Option<Given<Vec<String>>>,
    pub server: ServerRequest,
    pub model: Option<Given<String>>,
    pub options: Choices,
    pub per_project: Option<bool>,
    /// An agent of that name is replaced, and keeps its history.
    pub replaces: bool,
}

/// What only a model server takes.
pub struct ServerRequest {
    pub url: Option<Given<String>>,
    pub key_env: Option<Given<String>>,
    pub header_env: Option<Given<HashMap<String, String>>>,
    pub system: Option<String>,
    pub context_tokens: Option<usize>,
    pub timeout: Option<Duration>,
    /// The first of these that was given, by its flag.
    pub first_flag: Option<Given<&'static str>>,
}

pub fn add(caller: &dyn Caller, request: AddRequest) -> Result<()> {
    let root = writable_root(caller, &select::tree(caller)?)?;
    let (name, replaces) = (request.name.clone(), request.replaces);
    let definition = definition(caller, request)?;
    if root.layout.controls(&name.item).exists() && !replaces {
        let next_step = "Choose another name, or replace it with --force.";
        return Err(error(format!("There is already an agent `{}`", name.item), "in use", name.place, next_step));
    }
    definition.save(&root)?;
    HostLink::new(caller)?.refresh()?;
    caller.warn(&account(caller, &definition).join("\n  "));
    Ok(())
}

fn preset(request: &AddRequest) -> Result<Option<&'static Preset>> {
    let Some(asked) = &request.preset else {
        // An agent may have a preset's name and be of the other kind.
        let fits = |preset: &&Preset| {
            if preset.coding().is_some() { request.server.url.is_none() } else { request.acp.is_none() }
        };
        return Ok(Preset::named(&request.name.item).filter(fits));
    };
    let unknown = || {
        error(
            format!("There is no preset `{}`", asked.item),
            "this one",
            asked.place,
            format!("The presets are {}.", preset_names()),
        )
    };
    Preset::named(&asked.item).map(Some).ok_or_else(unknown)
}

fn preset_names() -> String {
    PRESETS.iter().map(|preset| preset.name).collect::<Vec<_>>().join(", ")
}

fn definition(caller: &dyn Caller, request: AddRequest) -> Result<Definition> {
    let preset = preset(&request)?;
    // A command or an address that is spelled out only shares a preset's name, and gets neither its sessions nor its key.
    let is_spelled_out = request.preset.is_none() && (request.acp.is_some() || request.server.url.is_some());
    let AddRequest { name, acp: words, mut server, model, mut options, per_project, .. } = request;
    let model_place = Given::place_of(model.as_ref());
    let model = model.map(|model| model.item).or_else(|| options.shift_remove(MODEL)?.as_str().map(str::to_owned));
    let needs_model = preset.is_none() && words.is_none() && server.url.is_some();
    if model.as_ref().map_or(needs_model, |model| model.trim().is_empty() || model.contains(char::is_control)) {
        let next_step = "Name it with --model. A server with only one model takes any name.";
        return Err(error("The server needs to be told a model", "no model name", model_place, next_step));
    }
    let system = server.system.take().unwrap_or_default();
    let backend = match (words, preset.map(|preset| &preset.serves), server.url.take()) {
        (Some(words), None | Some(Serves::Coding(_)), None) => {
            BackendSettings::Acp { command: command(caller, words, preset)? }
        }
        (None, Some(Serves::Coding(agent)), None) => {
            let program = preset.and_then(|preset| preset.program).map(|(program, _)| program);
            BackendSettings::Acp {
                command: program.into_iter().chain(agent.arguments().iter().copied()).map(str::to_owned).collect(),
            }
        }
        (None, Some(Serves::Chat { url: usual, key_env }), url) => {
            let is_wanted = |_: &&str| !is_spelled_out || url.as_ref().is_some_and(|url| url.item == *usual);
            server.key_env = server.key_env.or(key_env.filter(is_wanted).map(|name| Given::unplaced(name.to_owned())));
            chat(caller, url.unwrap_or(Given::unplaced((*usual).to_owned())), &server)?
        }
        (None, None, Some(url)) => chat(caller, url, &server)?,
        (None, None, None) => {
            let next_step =
                format!("Name a preset ({}), or give --acp [gemini --acp], or --url and --model.", preset_names());
            return Err(error("An agent needs a back end", "no --preset, --acp or --url", name.place, next_step));
        }
        _ => {
            return Err(error(
                "That preset is of the other kind",
                "here",
                Place::Command,
                "--acp goes with a coding agent, and --url with a model server.",
            ));
        }
    };
    let mut label = model.clone().unwrap_or_default();
    if let BackendSettings::Acp { command } = &backend {
        if let Some(Given { item: flag, place }) = server.first_flag {
            let next_step = format!("--{flag} goes with --url. An ACP agent takes its own flags, inside the list.");
            return Err(error(format!("--acp and --{flag} can't be used together"), "this one", place, next_step));
        }
        label = model
            .clone()
            .unwrap_or_else(|| format!("acp/{}", Path::new(&command[0]).file_name().unwrap_or_default().display()));
        options.extend(model.map(|model| (MODEL.to_owned(), model.into())));
    }
    let per_project = per_project.unwrap_or(!is_spelled_out && preset.is_some_and(|preset| preset.coding().is_some()));
    let profile = Announcement {
        preset: preset.map(|preset| preset.name.to_owned()),
        per_project,
        options,
        ..Announcement::default()
    };
    Ok(Definition { name: name.item, backend, model: label, system, profile })
}

/// What was added, and what is left for the user to do.
fn account(caller: &dyn Caller, definition: &Definition) -> Vec<String> {
    let (name, preset) = (&definition.name, definition.preset());
    let mut lines = Vec::new();
    match &definition.backend {
        BackendSettings::Acp { command } => {
            lines.push(format!("added {name}, which runs `{}`.", crate::failure::redact(&command.join(" "))));
            lines.push(match (preset, definition.profile.options.get(crate::abi::extension::MODE)) {
                (_, Some(mode)) => format!("It runs in its mode {mode}."),
                (Some(_), None) => "It asks before it edits a file or runs a command.".to_owned(),
                (None, None) => "Its own settings decide whether it asks before it acts.".to_owned(),
            });
            lines.extend(preset.map(|preset| format!("{}'s own sessions are now in `agent sessions`.", preset.title)));
        }
        BackendSettings::Chat(chat) => {
            lines
                .push(format!("added {name}, which asks {}.", chat.url_in(&caller.exported_env().unwrap_or_default())));
            lines.extend(chat.key_env.as_ref().map(|key| format!("Its key is read from $env.{key} at each send.")));
            lines.extend(
                definition
                    .model
                    .is_empty()
                    .then(|| "It has no --model yet. The first send lists the server's models.".to_owned()),
            );
        }
    }
    lines.extend(definition.profile.per_project.then(|| "It keeps a current session for each project.".to_owned()));
    lines.extend(missing_program(caller, definition));
    lines
}

/// If the agent needs a preset's program and that is not there, the line that installs it.
pub fn missing_program(caller: &dyn Caller, definition: &Definition) -> Option<String> {
    let preset = definition.preset()?;
    let (program, _) = preset.program?;
    let is_needed = match (&definition.backend, &preset.serves) {
        (BackendSettings::Acp { command }, _) => command.first().is_some_and(|first| first == program),
        (BackendSettings::Chat(chat), serves) => {
            matches!(serves, Serves::Chat { url, .. } if chat.url_in(&caller.exported_env().ok()?) == *url)
        }
    };
    let install = preset.how_to_install().filter(|_| is_needed && !caller.has_program(program))?;
    Some(format!("{program} is not on PATH. {install}"))
}

fn command(caller: &dyn Caller, words: Given<Vec<String>>, preset: Option<&Preset>) -> Result<Vec<String>> {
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
    let is_presets = preset.and_then(|preset| preset.program).is_some_and(|(own, _)| own == command[0]);
    if !(is_presets || caller.has_program(&command[0]) || program.is_absolute() && is_executable(program)) {
        let next_step = match command[0].contains(' ') {
            true => "Give each word as its own item of the list: --acp [gemini --acp]",
            false => "Install it on PATH, or give its whole path.",
        };
        return refuse(format!("There is no program `{}`", program.display()), next_step);
    }
    Ok(command)
}

fn chat(caller: &dyn Caller, url: Given<String>, request: &ServerRequest) -> Result<BackendSettings> {
    let ServerRequest { key_env, context_tokens, timeout, .. } = request;
    Endpoint::parse(&url.item).map_err(|fault| host_error(fault, url.place))?;
    if let Some(name) = key_env
        && !is_variable(caller, &name.item)?
    {
        let next_step = "Give the name of a variable, such as --key-env OPENAI_API_KEY, and never the key itself.";
        return Err(error("--key-env is not a variable's name", "would be stored", name.place, next_step));
    }
    let mut header_env = BTreeMap::new();
    if let Some(Given { item: headers, place }) = &request.header_env {
        for (header, name) in headers {
            if reqwest::header::HeaderName::try_from(header).is_err() || !is_variable(caller, name)? {
                let next_step = "Give each header the name of a variable, and never its value: {X-Team: TEAM_ID}.";
                return Err(error(
                    "--header-env needs headers and variables' names",
                    "would be stored",
                    *place,
                    next_step,
                ));
            }
            header_env.insert(header.clone(), name.clone());
        }
    }
    let (key_env, timeout_ms) =
        (key_env.clone().map(|name| name.item), timeout.map(|timeout| timeout.as_millis() as u64));
    Ok(BackendSettings::Chat(ChatSettings {
        url: url.item,
        key_env,
        context_tokens: *context_tokens,
        timeout_ms,
        header_env,
    }))
}

/// Some keys are valid names, so `--key-env $env.KEY` is caught by its being a variable's value.
fn is_variable(caller: &dyn Caller, name: &str) -> Result<bool> {
    let env = caller.exported_env()?;
    let is_value = !env.contains_key(name) && env.values().any(|value| value == name);
    let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    Ok(is_name && !is_value)
}
