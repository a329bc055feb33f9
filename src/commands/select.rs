//! Which tree, agent and sessions a call means.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use nu_protocol::{LabeledError, PipelineData, Signature, Span, Spanned, SyntaxShape, Value};

use super::{Result, Shell, error};
use crate::abi::{Layout, Name, NameError, Shelf};
use crate::text::one_line;
use crate::tree::{Agent, Session, Tree};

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

/// The sessions that a table is read from.
pub struct Selection {
    pub tree: Tree,
    pub shelf: Shelf,
    pub sessions: Vec<Session>,
    /// Rows can come from several sessions, and so must say which.
    pub is_many: bool,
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
        // The first test spares two questions to the shell.
        layout.root.ends_with(LOCAL_ROOT) && self.local_root().is_ok_and(|local| local == layout.root)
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

    pub fn shelf(&self) -> Result<Shelf> {
        self.at_most_one(&["shared", "archived"])?;
        Ok(match self.name_arg("shared", "space")? {
            Some(space) => Shelf::Shared(space),
            None if self.switch("archived") => Shelf::Archived,
            None => Shelf::Own,
        })
    }

    /// The `agent` argument, else the default agent. It must exist.
    pub fn agent(&self, tree: &Tree) -> Result<Agent> {
        self.existing_agent(tree, self.agent_name(tree)?, self.span_of("agent"))
    }

    pub fn existing_agent(&self, tree: &Tree, name: Name, span: Span) -> Result<Agent> {
        let agent = tree.agent(name);
        if agent.exists() { Ok(agent) } else { Err(self.not_one_agent(tree, Some(&agent.name), span)) }
    }

    /// As `agent`, but one that was removed and left its history will do.
    pub fn agent_with_history(&self, tree: &Tree, shelf: &Shelf) -> Result<Name> {
        let name = self.agent_name(tree)?;
        if tree.sessions_folder(shelf, &name).is_dir() {
            return Ok(name);
        }
        Ok(self.existing_agent(tree, name, self.span_of("agent"))?.name)
    }

    fn agent_name(&self, tree: &Tree) -> Result<Name> {
        self.default_agent_name(tree)?.ok_or_else(|| self.not_one_agent(tree, None, self.head))
    }

    /// The `agent` argument, else the `default_agent` setting, else the only agent.
    pub fn default_agent_name(&self, tree: &Tree) -> Result<Option<Name>> {
        if let Some(name) = self.name_arg("agent", "agent")? {
            return Ok(Some(name));
        }
        if let Some(item) = self.setting("default_agent")? {
            let from_setting =
                |error: LabeledError| error.with_help("Correct $env.config.plugins.agent.default_agent.");
            return parse_name("agent", &Spanned { item, span: self.head }).map(Some).map_err(from_setting);
        }
        let mut agents = tree.agents().map_err(|problem| self.tree_error(problem))?;
        Ok(agents.pop().filter(|_| agents.is_empty()).map(|agent| agent.name))
    }

    fn not_one_agent(&self, tree: &Tree, asked: Option<&Name>, span: Span) -> LabeledError {
        let known: Vec<Name> = match tree.agents() {
            Ok(agents) => agents.into_iter().map(|agent| agent.name).collect(),
            Err(problem) => return self.tree_error(problem),
        };
        let is_local = self.is_local(&tree.layout);
        if !is_local && !tree.layout.root.is_dir() {
            return self.no_root(tree);
        }
        let next_step = match (known.is_empty(), is_local) {
            (true, true) => "Add one: `agent add coder --acp [gemini --acp]`, or see `help agent add`.".to_owned(),
            (true, false) => format!("{} has no agents. Check $env.CTX_ROOT.", tree.layout.root.display()),
            _ if asked.is_some() => format!("The agents are: {}.", listing(&known)),
            _ => format!("Name one of {}, or set $env.config.plugins.agent.default_agent.", listing(&known)),
        };
        match asked {
            Some(name) => error(format!("Unknown agent `{name}`"), "no such agent", span, next_step),
            None if known.is_empty() => error("There are no agents", "needs one", span, next_step),
            None => error(format!("Which agent? There are {}", listing(&known)), "no agent is named", span, next_step),
        }
    }

    /// `--session`, else `CORTEX_SESSION`.
    pub fn chosen_session(&self) -> Result<Option<Name>> {
        if let Some(name) = self.name_arg("session", "session")? {
            return Ok(Some(name));
        }
        let from_env = |item| {
            parse_name("session", &Spanned { item, span: self.head })
                .map_err(|error| error.with_help("Correct or unset $env.CORTEX_SESSION."))
        };
        self.env_string("CORTEX_SESSION")?.map(from_env).transpose()
    }

    /// The chosen session, else the agent's current one, else `default`. It need not exist.
    pub fn session(&self, tree: &Tree, shelf: &Shelf, agent: &Name) -> Result<Session> {
        let name = self.chosen_session()?.or_else(|| tree.current_session(shelf, agent));
        Ok(tree.session(shelf, agent, name.unwrap_or_else(Name::default_session)))
    }

    /// The one session that a table is read from. An agent that has had no send yet has an empty one.
    pub fn stored_session(&self, tree: &Tree, shelf: &Shelf) -> Result<Session> {
        let agent = self.agent_with_history(tree, shelf)?;
        let session = self.session(tree, shelf, &agent)?;
        if session.exists() || self.switch("follow") {
            return Ok(session);
        }
        let known = tree.sessions(shelf, std::slice::from_ref(&agent)).map_err(|problem| self.tree_error(problem))?;
        if self.chosen_session()?.is_none() {
            // Only the agent's own shelf has an index to say which session is current.
            return Ok(known.into_iter().next().filter(|_| *shelf != Shelf::Own).unwrap_or(session));
        }
        let names: Vec<&Name> = known.iter().map(|session| &session.name).collect();
        let next_step = match names.is_empty() {
            true => "It has no sessions here yet: `agent send` starts one.".to_owned(),
            false => format!("Its sessions are: {}.", listing(&names)),
        };
        Err(error(
            format!("`{agent}` has no session `{}`", session.name),
            "no such session",
            self.span_of("session"),
            next_step,
        ))
    }

    /// Every session of the `agent` argument, or of all agents.
    pub fn all_sessions(&self, tree: &Tree, shelf: &Shelf) -> Result<Vec<Session>> {
        if let Shelf::Shared(space) = shelf
            && !tree.layout.root.join("shared").join(space).is_dir()
        {
            let spaces = crate::tree::files::folders(&tree.layout.root.join("shared")).unwrap_or_default();
            let next_step = if spaces.is_empty() {
                "This tree has none.".into()
            } else {
                format!("The spaces are: {}.", listing(&spaces))
            };
            return Err(error(
                format!("Unknown shared space `{space}`"),
                "no such space",
                self.span_of("shared"),
                next_step,
            ));
        }
        let agents = match self.arg::<String>("agent")? {
            Some(_) => Ok(vec![self.agent_with_history(tree, shelf)?]),
            None => tree.agents_with_history(shelf),
        };
        agents.and_then(|agents| tree.sessions(shelf, &agents)).map_err(|problem| self.tree_error(problem))
    }

    /// `--all`, else `--session`, else the rows piped in, else the current session.
    pub fn select(&self, input: PipelineData) -> Result<Selection> {
        self.at_most_one(&["all", "session"])?;
        let (tree, shelf) = (self.existing_tree()?, self.shelf()?);
        let (sessions, is_many) = if self.switch("all") {
            (self.all_sessions(&tree, &shelf)?, true)
        } else if is_rows(&input) && self.arg::<String>("session")?.is_none() {
            let mut seen = HashSet::new();
            let rows = input.into_iter().map(|row| self.session_of_row(&tree, &shelf, &row));
            (
                rows.filter(|row| row.as_ref().map_or(true, |session| seen.insert(session.clone())))
                    .collect::<Result<_>>()?,
                true,
            )
        } else {
            (vec![self.stored_session(&tree, &shelf)?], false)
        };
        Ok(Selection { tree, shelf, sessions, is_many })
    }

    fn session_of_row(&self, tree: &Tree, shelf: &Shelf, row: &Value) -> Result<Session> {
        if let Value::Error { error, .. } = row {
            return Err((**error).clone().into());
        }
        let name = |column: &str, kind: &str| {
            let text = row.get_data_by_key(column).and_then(|value| value.coerce_into_string().ok());
            text.map(|item| parse_name(kind, &Spanned { item, span: row.span() })).transpose()
        };
        let Some(session) = name("session", "session")? else {
            let next_step = "Pipe in rows with `agent` and `session`, as `agent sessions` and `agent children` give.";
            return Err(error(
                "A row that was piped in names no session",
                "no `session` column",
                row.span(),
                next_step,
            ));
        };
        let shelf = match name("shared", "space")? {
            Some(space) => Shelf::Shared(space),
            None if row.get_data_by_key("archived").is_some_and(|archived| archived.is_true()) => Shelf::Archived,
            None => shelf.clone(),
        };
        let agent = name("agent", "agent")?.map_or_else(|| self.agent_with_history(tree, &shelf), Ok)?;
        Ok(tree.session(&shelf, &agent, session))
    }
}

/// Inside `each`, a command is given the current item unasked, so other single values are ignored.
fn is_rows(input: &PipelineData) -> bool {
    match input {
        PipelineData::ListStream(..) | PipelineData::Value(Value::List { .. }, _) => true,
        PipelineData::Value(value, _) => value.get_data_by_key("session").is_some(),
        _ => false,
    }
}
