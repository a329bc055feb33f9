//! Which tree, agent and sessions a call means.

mod agents;
mod sessions;

use std::path::{Path, PathBuf};

use nu_protocol::{LabeledError, Signature, Spanned, SyntaxShape};

pub use sessions::{Selection, is_rows};

use super::{Result, Shell, error};
use crate::abi::{Layout, Name, NameError, Shelf};
use crate::text::one_line;
use crate::tree::{Tree, files};

/// Under the XDG data folder.
const LOCAL_ROOT: &str = "nu_plugin_agent/ctx";

/// The arguments that several commands share.
pub trait Arguments {
    fn agent_arg(self) -> Self;
    fn session_flag(self) -> Self;
    fn shelf_flags(self) -> Self;
    fn all_flag(self) -> Self;
}

impl Arguments for Signature {
    fn agent_arg(self) -> Self {
        self.optional("agent", SyntaxShape::String, "The agent. Default: the `default_agent` setting, or the only one.")
    }

    fn session_flag(self) -> Self {
        self.named(
            "session",
            SyntaxShape::String,
            "The session. Default: CORTEX_SESSION, or the current one.",
            Some('s'),
        )
    }

    fn shelf_flags(self) -> Self {
        self.named("shared", SyntaxShape::String, "Read the sessions of this shared space.", None).switch(
            "archived",
            "Read archived sessions.",
            None,
        )
    }

    fn all_flag(self) -> Self {
        self.switch("all", "Read every session: of the agent if one is named, else of all agents.", Some('a'))
    }
}

pub fn parse_name(kind: &str, text: &Spanned<String>) -> Result<Name> {
    let parsed = if kind == "session" { Name::session(&text.item) } else { Name::new(&text.item) };
    parsed.map_err(|rule: NameError| {
        let what = format!("`{}` is not a valid {kind} name", one_line(&text.item, 70));
        let next_step = match kind {
            "agent" => "The agent comes first, as in `agent send coder \"fix tests\"`. `agent list` shows the agents.",
            _ => "Use a name such as `fix-tests`.",
        };
        error(what, rule.to_string(), text.span, next_step)
    })
}

fn listing(names: &[impl AsRef<Path>]) -> String {
    const SHOWN: usize = 20;
    let shown: Vec<_> = names.iter().take(SHOWN).map(|name| name.as_ref().to_string_lossy()).collect();
    let more = if names.len() > SHOWN { format!(" and {} more", names.len() - SHOWN) } else { String::new() };
    shown.join(", ") + &more
}

impl Shell {
    /// Where the local host keeps its tree.
    pub fn local_root(&self) -> Result<PathBuf> {
        // The XDG specification says to ignore a relative path.
        let data = match self.env_string("XDG_DATA_HOME")?.filter(|path| path.starts_with('/')) {
            Some(data) => self.absolute(&data)?,
            None => (self.env_path("HOME")?.map(|home| home.join(".local/share"))).ok_or_else(|| {
                error("HOME is not set", "needs it", self.head, "Set $env.HOME or $env.XDG_DATA_HOME.")
            })?,
        };
        Ok(data.join(LOCAL_ROOT))
    }

    pub fn tree(&self) -> Result<Tree> {
        let root = match self.env_path("CTX_ROOT")? {
            Some(root) => root,
            None if Path::new(Layout::MOUNT).symlink_metadata().is_ok() => Layout::MOUNT.into(),
            None => self.local_root()?,
        };
        let mut layout = Layout::new(root, rustix::process::getuid().as_raw());
        // The host always writes under the user's own home in its root.
        let home = self.env_path("CTX_HOME")?.filter(|_| !self.is_local(&layout));
        let home_is_default = home.is_none();
        layout.home = home.unwrap_or(layout.home);
        Ok(Tree { layout, home_is_default })
    }

    pub fn is_local(&self, layout: &Layout) -> bool {
        // Most trees are told apart by this first test, which spares two questions to the shell.
        let is_same = |local: PathBuf| {
            local == layout.root || local.canonicalize().ok() == layout.root.canonicalize().ok() && local.exists()
        };
        (layout.root.ends_with(LOCAL_ROOT) || layout.root.is_symlink()) && self.local_root().is_ok_and(is_same)
    }

    /// The tree, for a listing that would otherwise pass off a wrong `CTX_ROOT` as an empty one.
    pub fn existing_tree(&self) -> Result<Tree> {
        let tree = self.tree()?;
        if tree.layout.root.is_dir() || self.is_local(&tree.layout) { Ok(tree) } else { Err(self.no_root(&tree)) }
    }

    fn no_root(&self, tree: &Tree) -> LabeledError {
        let what = format!("There is no agent tree at {}", tree.layout.root.display());
        error(what, "needs one", self.head, "Mount CortexFS there, or correct or unset $env.CTX_ROOT.")
    }

    pub fn name_arg(&self, argument: &str, kind: &str) -> Result<Option<Name>> {
        self.arg(argument)?.map(|text| parse_name(kind, &text)).transpose()
    }

    pub fn shelf(&self, tree: &Tree) -> Result<Shelf> {
        self.at_most_one(&["shared", "archived"])?;
        Ok(match self.name_arg("shared", "space")? {
            Some(space) => Shelf::Shared(self.existing_space(tree, space)?),
            None if self.switch("archived") => Shelf::Archived,
            None => Shelf::Own,
        })
    }

    fn existing_space(&self, tree: &Tree, space: Name) -> Result<Name> {
        let spaces = files::folders(&tree.layout.root.join("shared")).map_err(|problem| self.tree_error(problem))?;
        let next_step = match spaces.contains(&space) {
            true => return Ok(space),
            false if spaces.is_empty() => "This tree has none.".to_owned(),
            false => format!("The spaces are: {}.", listing(&spaces)),
        };
        Err(error(format!("Unknown shared space `{space}`"), "no such space", self.span_of("shared"), next_step))
    }
}
