use std::path::{Path, PathBuf};

use crate::abi::Layout;
use crate::app::{Caller, Error, Place, Result, error};
use crate::history::{Library, Tree};
use crate::presets::Preset;
use crate::sys::{user, xdg};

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
    let mut layout = Layout::new(root, user::uid());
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
