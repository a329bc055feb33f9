//! The tree and the agent that a command means.

use std::path::{Path, PathBuf};

use crate::abi::{Layout, Name, SessionArea};
use crate::app::{Caller, Error, Given, Place, Result, error};
use crate::history::{Agent, Library, Tree};
use crate::presets;
use crate::presets::Preset;
use crate::sys::{process, xdg};
use crate::text::one_line;

/// The agent that was asked for, else the default agent. It must exist.
pub fn agent(caller: &dyn Caller, tree: &Tree, asked: Option<&Given<Name>>) -> Result<Agent> {
    existing_agent(caller, tree, &agent_name(caller, tree, asked)?)
}

pub fn existing_agent(caller: &dyn Caller, tree: &Tree, name: &Given<Name>) -> Result<Agent> {
    let agent = tree.agent(name.item.clone());
    if agent.exists() { Ok(agent) } else { Err(not_one_agent(caller, tree, Some(name))) }
}

/// As `agent`, but one that was removed and left its history will do.
pub fn agent_with_history(
    caller: &dyn Caller,
    tree: &Tree,
    area: &SessionArea,
    asked: Option<&Given<Name>>,
) -> Result<Name> {
    let name = agent_name(caller, tree, asked)?;
    if tree.sessions_folder(area, &name.item).is_dir() {
        return Ok(name.item);
    }
    Ok(existing_agent(caller, tree, &name)?.name)
}

fn agent_name(caller: &dyn Caller, tree: &Tree, asked: Option<&Given<Name>>) -> Result<Given<Name>> {
    match asked {
        Some(name) => Ok(name.clone()),
        None => default_agent_name(caller, tree)?.map(Given::unplaced).ok_or_else(|| not_one_agent(caller, tree, None)),
    }
}

/// The `default_agent` setting, else the only agent.
pub fn default_agent_name(caller: &dyn Caller, tree: &Tree) -> Result<Option<Name>> {
    if let Some(setting) = caller.setting("default_agent")? {
        let name = parse_name(NameKind::Agent, &Given::unplaced(setting))
            .map_err(|error| error.with_next_step("Correct $env.config.plugins.agent.default_agent."))?;
        return Ok(Some(name.item));
    }
    let mut agents = tree.agents()?;
    Ok(agents.pop().filter(|_| agents.is_empty()).map(|agent| agent.name))
}

fn not_one_agent(caller: &dyn Caller, tree: &Tree, asked: Option<&Given<Name>>) -> Error {
    let known: Vec<Name> = match tree.agents() {
        Ok(agents) => agents.into_iter().map(|agent| agent.name).collect(),
        Err(problem) => return problem.into(),
    };
    let is_local = is_local(caller, &tree.layout);
    if !is_local && !tree.layout.root.is_dir() {
        return no_root(tree);
    }
    let next_step = match (known.is_empty(), is_local) {
        (true, true) => presets::suggestion(|program| caller.has_program(program)),
        (true, false) => format!("{} has no agents. Check $env.CTX_ROOT.", tree.layout.root.display()),
        _ if asked.is_some() => format!("The agents are: {}.", listing(&known)),
        _ => format!("Name one of {}, or set $env.config.plugins.agent.default_agent.", listing(&known)),
    };
    let place = Given::place_of(asked);
    match asked {
        Some(name) => error(format!("Unknown agent `{}`", name.item), "no such agent", place, next_step),
        None if known.is_empty() => error("There are no agents", "needs one", place, next_step),
        None => error(format!("Which agent? There are {}", listing(&known)), "no agent is named", place, next_step),
    }
}

/// Under the XDG data folder.
const LOCAL_ROOT: &str = "nu_plugin_agent/ctx";

/// Where the local host keeps its tree.
pub fn local_root(caller: &dyn Caller) -> Result<PathBuf> {
    let no_home = || error("HOME is not set", "needs it", Place::Command, "Set $env.HOME or $env.XDG_DATA_HOME.");
    Ok(xdg::data_home(|name| caller.env_folder(name)).ok_or_else(no_home)?.join(LOCAL_ROOT))
}

pub fn tree(caller: &dyn Caller) -> Result<Tree> {
    let root = match caller.env_path("CTX_ROOT")? {
        Some(root) => root,
        None if Path::new(Layout::MOUNT).symlink_metadata().is_ok() => Layout::MOUNT.into(),
        None => local_root(caller)?,
    };
    let mut layout = Layout::new(root, process::uid());
    // The host always writes under the user's own home in its root.
    let home = caller.env_path("CTX_HOME")?.filter(|_| !is_local(caller, &layout));
    let home_is_default = home.is_none();
    layout.home = home.unwrap_or(layout.home);
    Ok(Tree { layout, home_is_default })
}

pub fn is_local(caller: &dyn Caller, layout: &Layout) -> bool {
    let is_same = |local: PathBuf| {
        local == layout.root || local.canonicalize().ok() == layout.root.canonicalize().ok() && local.exists()
    };
    // Most trees are told apart by this first test, which spares two questions to the shell.
    (layout.root.ends_with(LOCAL_ROOT) || layout.root.is_symlink()) && local_root(caller).is_ok_and(is_same)
}

/// The tree, for a listing that would otherwise pass off a wrong `CTX_ROOT` as an empty one.
pub fn existing_tree(caller: &dyn Caller) -> Result<Tree> {
    let tree = tree(caller)?;
    if tree.layout.root.is_dir() || is_local(caller, &tree.layout) { Ok(tree) } else { Err(no_root(&tree)) }
}

pub fn no_root(tree: &Tree) -> Error {
    let what = format!("There is no agent tree at {}", tree.layout.root.display());
    error(what, "needs one", Place::Command, "Mount CortexFS there, or correct or unset $env.CTX_ROOT.")
}

/// The tree, with the histories of the coding agents in it.
pub fn library(caller: &dyn Caller, tree: Tree) -> Library {
    let caller = caller.share();
    let open = move |preset: &str| {
        let (preset, caller) = (Preset::named(preset)?, caller.clone());
        let agent = preset.coding()?;
        let variable = move |name: &str| {
            if agent.resolves_itself(name) { caller.env_folder(name) } else { caller.env_path(name).ok()? }
        };
        Some((preset.name, agent.history(&variable)?))
    };
    Library::new(tree, Box::new(open))
}

#[derive(Clone, Copy, PartialEq)]
pub enum NameKind {
    Agent,
    Session,
    Run,
    Child,
    Space,
}

pub fn parse_name(kind: NameKind, text: &Given<String>) -> Result<Given<Name>> {
    let parsed = if kind == NameKind::Session { Name::session(&text.item) } else { Name::new(&text.item) };
    parsed.map(|item| Given { item, place: text.place }).map_err(|rule| {
        let noun = match kind {
            NameKind::Agent => "agent",
            NameKind::Session => "session",
            NameKind::Run => "run",
            NameKind::Child => "child",
            NameKind::Space => "space",
        };
        let next_step = match kind {
            NameKind::Agent => {
                "The agent comes first, as in `agent send coder \"fix tests\"`. `agent list` shows the agents."
            }
            _ => "Use a name such as `fix-tests`.",
        };
        let what = format!("`{}` is not a valid {noun} name", one_line(&text.item, 70));
        error(what, rule.to_string(), text.place, next_step)
    })
}

pub fn listing(names: &[impl AsRef<Path>]) -> String {
    const SHOWN: usize = 20;
    let shown: Vec<_> = names.iter().take(SHOWN).map(|name| name.as_ref().to_string_lossy()).collect();
    let more = if names.len() > SHOWN { format!(" and {} more", names.len() - SHOWN) } else { String::new() };
    shown.join(", ") + &more
}
