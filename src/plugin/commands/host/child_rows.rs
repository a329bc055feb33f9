//! Child rows that are piped into a command.

use nu_protocol::{PipelineData, Spanned, Value};

use super::Link;
use crate::abi::extension::Control;
use crate::abi::file;
use crate::abi::{Name, Shelf};
use crate::app::{Result, error};
use crate::history::{Child, Session, Tree};
use crate::plugin::commands::tables::children::columns;
use crate::plugin::legacy::parse_name;
use crate::plugin::rows;
use crate::plugin::shell::Shell;

/// As many names as are sure to fit one request.
const NAMES_PER_REQUEST: usize = 15_000;

/// Where a child's folder is.
pub struct ChildRef {
    pub parent: Session,
    pub name: Name,
}

impl ChildRef {
    pub fn from_rows(shell: &Shell, tree: &Tree, rows: PipelineData) -> Result<Vec<Self>> {
        let from_row = |row: Value| {
            let row = row.unwrap_error()?;
            let name = |column: &str, kind: &str| match row.get_data_by_key(column).map(Value::coerce_into_string) {
                Some(Ok(item)) => parse_name(kind, &Spanned { item, span: row.span() }),
                _ => {
                    let next_step = "Pipe in rows from `agent spawn` or `agent children`, with their `name`, \
                                     `parent_agent` and `parent_session`.";
                    Err(error("A row that was piped in is no child", format!("no `{column}`"), shell.head, next_step))
                }
            };
            let (child, agent) = (name("name", "child")?, name("parent_agent", "agent")?);
            Ok(Self { parent: tree.session(&Shelf::Own, &agent, name("parent_session", "session")?), name: child })
        };
        rows.into_iter().map(from_row).collect()
    }

    pub fn read(&self, shell: &Shell) -> Result<Child> {
        self.parent.child(&self.name).ok_or_else(|| {
            let what =
                format!("Session `{}` of `{}` has no child `{}`", self.parent.name, self.parent.agent, self.name);
            error(what, "needs it", shell.head, "It may have been deleted. `agent children` lists those there are.")
        })
    }
}

/// `agent cancel` with child rows piped in. It gives the rows as they are afterwards.
pub fn cancel_children(shell: &Shell, rows: PipelineData) -> Result<PipelineData> {
    let tree = shell.tree()?;
    let children = ChildRef::from_rows(shell, &tree, rows)?;
    let mut names = Vec::new();
    for reference in &children {
        let child = reference.read(shell)?;
        if child.has_ended() {
            continue;
        }
        if !tree.agent(reference.parent.agent.clone()).is_hosted() {
            let next_step = "Cancel the child's run instead: `agent cancel <agent> --session <session>`.";
            return Err(error("CortexFS's v1 ABI has no request that cancels a child", "here", shell.head, next_step));
        }
        if let Some(run) = child.control(file::PARENT_RUN) {
            let next_step = format!("Cancel that run: `agent cancel {} {run}`.", reference.parent.agent);
            return Err(error(format!("`{}` is a sub-agent inside a run", child.name), "here", shell.head, next_step));
        }
        names.push(child.name);
    }
    if !names.is_empty() {
        let link = Link::new(shell)?;
        link.start()?;
        // The last go first, or they would start in the places of those before them.
        for names in names.rchunks(NAMES_PER_REQUEST) {
            link.ask(&Control::CancelChildren { names: names.to_vec() }, &[])?;
        }
        link.wake(|_| false)?;
    }
    let (reader, is_hosted) = (shell.clone(), shell.is_local(&tree.layout));
    let row = move |child: ChildRef| {
        Ok(Value::record(columns(&child.read(&reader)?, &child.parent, is_hosted, reader.head), reader.head))
    };
    Ok(rows::stream(shell, children.into_iter().map(row)))
}
