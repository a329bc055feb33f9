use std::collections::HashSet;

use nu_protocol::{PipelineData, Spanned, Value};

use super::{listing, parse_name};
use crate::abi::{Name, Shelf};
use crate::commands::{Result, Shell, error};
use crate::tree::{Session, Tree};

/// The sessions that a table is read from.
pub struct Selection {
    pub tree: Tree,
    pub shelf: Shelf,
    pub sessions: Vec<Session>,
    /// Rows can come from several sessions, and so must say which.
    pub is_many: bool,
}

impl Shell {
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
        let agents = match self.arg::<String>("agent")? {
            Some(_) => Ok(vec![self.agent_with_history(tree, shelf)?]),
            None => tree.agents_with_history(shelf),
        };
        agents.and_then(|agents| tree.sessions(shelf, &agents)).map_err(|problem| self.tree_error(problem))
    }

    /// `--all`, else `--session`, else the rows piped in, else the current session.
    pub fn select(&self, input: PipelineData) -> Result<Selection> {
        self.at_most_one(&["all", "session"])?;
        let tree = self.existing_tree()?;
        let shelf = self.shelf(&tree)?;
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

    /// As `select`, for a command that reads exactly one session.
    pub fn select_one(&self, input: PipelineData) -> Result<Session> {
        <[Session; 1]>::try_from(self.select(input)?.sessions).map(|[session]| session).map_err(|sessions| {
            let next_step = "Pipe in one row, or go through them with `each`.";
            error(format!("{} sessions were piped in", sessions.len()), "reads one", self.head, next_step)
        })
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
        if !tree.agent(agent.clone()).exists() && !tree.sessions_folder(&shelf, &agent).is_dir() {
            crate::ui::warn(&format!("warning: a row names the unknown agent `{agent}`."));
        }
        Ok(tree.session(&shelf, &agent, session))
    }
}

/// Inside `each`, a command is given the current item unasked, so other single values are ignored.
pub fn is_rows(input: &PipelineData) -> bool {
    match input {
        PipelineData::ListStream(..) | PipelineData::Value(Value::List { .. }, _) => true,
        PipelineData::Value(value, _) => value.get_data_by_key("session").is_some(),
        _ => false,
    }
}
