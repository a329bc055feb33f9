//! The client's side of lending: storing tables, and running the commands that an agent calls.

use std::sync::Arc;

use serde_json::{Value, json};

use super::request::Turn;
use crate::abi::extension::LentCommand;
use crate::abi::{Decision, Name, Scope, ToolCall, UserAnswer};
use crate::app::{Caller, Error, Given, Place, Result, error};
use crate::failure::Redactor;
use crate::host::store::{BackendSettings, Definition, Root};
use crate::lend::command::CheckedCall;
use crate::lend::tables::{CATALOG, Cell, LentTables, TableError};
use crate::lend::{MAX_RESULT_BYTES, QUERY, SERVER};

/// A larger table is lent, and not pasted.
const MOST_PASTED_BYTES: usize = 100_000;
const DEFAULT_CONTEXT_BYTES: usize = 48_000;

pub type TableRows<'a> = Box<dyn Iterator<Item = Result<Vec<Cell>>> + 'a>;

/// The shell in which lent commands run.
pub trait Lender: Send + Sync {
    fn call(&self, call: &CheckedCall, redactor: &Redactor) -> Result<CallOutcome>;
}

pub enum CallOutcome {
    Value(Value),
    /// It is too large to give whole. Its secrets are hidden already.
    Table(Vec<Vec<Cell>>),
    Failed(String),
}

/// The tables of a temp run, which go when the last copy of its turn does.
pub struct TempTables(LentTables);

impl Drop for TempTables {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0.0);
    }
}

impl Turn {
    fn root(&self) -> Root {
        Root::new(self.tree.layout.root.clone())
    }

    pub fn tables(&self) -> LentTables {
        self.root().tables(&self.agent.name, self.options.tables.as_ref().unwrap_or(&self.session))
    }

    /// The size past which a piped table is lent. `None` if it can't be.
    pub fn most_pasted_bytes(&self) -> Option<usize> {
        Some(
            match Definition::load(&self.root(), &self.agent.name)
                .ok()
                .filter(|_| self.runtime.has_extension())?
                .backend
            {
                BackendSettings::Chat(chat) => chat
                    .context_tokens
                    .map_or(DEFAULT_CONTEXT_BYTES, |tokens| tokens.saturating_mul(3))
                    .min(MOST_PASTED_BYTES),
                BackendSettings::Acp { .. } => MOST_PASTED_BYTES,
            },
        )
    }

    fn prepare_lending(&mut self, what: &str, place: Place) -> Result<()> {
        self.runtime.require_extension(what, place)?;
        if self.scope == Scope::Temp && self.options.tables.is_none() {
            self.options.tables = Some(Name::fresh_run());
            self.temp_tables = Some(Arc::new(TempTables(self.tables())));
        }
        Ok(())
    }

    /// Stores a table for the conversation, and gives the words that tell the agent of it.
    pub fn lend_table(&mut self, caller: &dyn Caller, name: &Given<String>, rows: TableRows) -> Result<String> {
        self.prepare_lending("a lent table", name.place)?;

        lend_table(caller, &self.tables(), name, rows)
    }

    pub fn lend_commands(&mut self, commands: Given<Vec<LentCommand>>, lender: Arc<dyn Lender>) -> Result<()> {
        self.prepare_lending("a lent command", commands.place)?;
        let mut taken = vec![QUERY.to_owned()];
        for command in &commands.item {
            // `--approve` could not tell it from one of the agent's own kinds of tool.
            if taken.contains(&command.tool())
                || crate::abi::extension::TOOL_KINDS.iter().any(|(kind, _)| *kind == command.name)
            {
                let next_step = "Lend a `def` of another name that calls it.";
                return Err(error(
                    format!("The name `{}` is taken by another tool", command.tool()),
                    "nothing was sent",
                    commands.place,
                    next_step,
                ));
            }
            taken.push(command.tool());
        }
        (self.options.commands, self.lender) = (commands.item, Some(lender));
        Ok(())
    }

    /// Runs a call that has been allowed. Only an interrupt is an error: any other goes back to the agent.
    pub fn run_lent(&self, caller: &dyn Caller, call: &ToolCall) -> Result<UserAnswer> {
        let command = self.options.commands.iter().find(|command| Some(&*command.name) == call.name());
        let (Some(lender), Some(Ok(checked))) = (&self.lender, command.map(|command| command.check(&call.arguments)))
        else {
            return Ok(UserAnswer::default());
        };
        let environment = Vec::from_iter(caller.exported_env()?);
        let redactor = Redactor::new("", &environment);
        let outcome = lender.call(&checked, &redactor).and_then(|outcome| match outcome {
            CallOutcome::Value(value) => Ok((Decision::AllowOnce, structured(value))),
            CallOutcome::Failed(text) => Ok((Decision::Deny, end_of(&redactor.apply(&text)))),
            CallOutcome::Table(rows) => {
                let (tables, tool) = (self.tables(), checked.command.tool().replace('-', "_"));
                let known = if tables.exist() { tables.descriptions().map_or(0, |known| known.len()) } else { 0 };
                let name = Given::unplaced(format!("{tool}_{}", known + 1));
                let table = store(caller, &tables, &name, Box::new(rows.into_iter().map(Ok)))?;
                Ok((Decision::AllowOnce, json!({"table": name.item, "note": format!("The result is too large to give whole. Use `{QUERY}`. {table}")}).to_string()))
            }
        });
        let (decision, text) = outcome.or_else(|problem| {
            if problem.is_interrupt { Err(problem) } else { Ok((Decision::Deny, redactor.apply(&problem.what))) }
        })?;
        Ok(UserAnswer { decision, message: Some(text), ..UserAnswer::default() })
    }
}

/// As [`Turn::lend_table`], for tables that are not a turn's.
pub fn lend_table(caller: &dyn Caller, tables: &LentTables, name: &Given<String>, rows: TableRows) -> Result<String> {
    let is_plain = name.item.starts_with(|c: char| c.is_alphabetic())
        && name.item.len() <= 64
        && !name.item.contains(['"', '\'', '\0']);
    if !is_plain || name.item == CATALOG || name.item.to_lowercase().starts_with("sqlite_") {
        return Err(error(
            format!("`{}` can't be a table's name", name.item),
            "nothing was sent",
            name.place,
            "Use a name such as `sales`.",
        ));
    }
    let mut count = 0;
    let table = store(caller, tables, name, Box::new(rows.inspect(|_| count += 1)))?;
    caller.warn(&format!(
        "`{}` stays here, with its {}. The agent sees a few, and can query them.",
        name.item,
        crate::text::counted(count, "row")
    ));
    Ok(format!(
        "{table}\nOnly those rows are shown here. Read the table with the tool `{QUERY}` (of the MCP server `{SERVER}`), and do not answer from them alone."
    ))
}

fn store(caller: &dyn Caller, tables: &LentTables, name: &Given<String>, rows: TableRows) -> Result<String> {
    let mut stopped: Option<Error> = None;
    let mut rows = rows.map(|row| {
        caller.check_interrupt().and(row).map_err(|problem| TableError::from(stopped.insert(problem).what.clone()))
    });
    let stored = tables.put(&name.item, &mut rows);
    drop(rows);
    stored.map_err(|problem| {
        let next_step = "Select fewer columns or rows, or check the disk. A conversation's tables may take 4 GB, and a table 2,000 columns.";
        stopped.unwrap_or_else(|| error(format!("Can't lend `{}`: {problem}", name.item), "nothing was sent", name.place, next_step))
    })
}

/// Gemini CLI fails a call whose result is JSON and no object.
fn structured(value: Value) -> String {
    let text = crate::abi::extension::spelled(&value);
    if text.len() <= MAX_RESULT_BYTES {
        return json!({"result": value}).to_string();
    }
    json!({"cut": format!("The result has {} bytes, and its middle was cut.", text.len()), "result": super::handoff::without_middle(&text, MAX_RESULT_BYTES)}).to_string()
}

fn end_of(text: &str) -> String {
    format!("The command failed.\n{}", super::handoff::without_middle(text, MAX_RESULT_BYTES / 2))
}
