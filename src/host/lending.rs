//! The tools that a run is lent, whichever kind of agent calls them: each call's approval, its work and its record.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::process::Stdio;
use std::rc::Rc;

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::sync::watch;

use super::fault::{Fault, Result, report};
use super::run::LiveRun;
use super::turn::HostTurn;
use crate::abi::extension::{Access, LentCommand};
use crate::abi::{Approval, ApprovalResult, Asking, Decision, Event, Name, ToolCall, ToolResult, UserAnswer};
use crate::lend::tables::{ENCODING, LentTables};
use crate::lend::{MAX_RESULT_BYTES, QUERY, query};

pub struct Lending {
    run: Rc<LiveRun>,
    tables: LentTables,
    /// What the tables hold, as of the run's start.
    outlines: String,
    commands: Vec<LentCommand>,
    /// The commands that need no approval.
    approved: Vec<String>,
    pub most_result_bytes: Cell<usize>,
    pub denied: Cell<u64>,
    pub unanswered: RefCell<BTreeSet<String>>,
    open: watch::Sender<Vec<OpenCall>>,
    /// The tools of the errors that the agent has been given, and has not reported yet.
    unreported_errors: RefCell<Vec<String>>,
}

struct OpenCall {
    id: Name,
    tool: String,
    is_abandoned: bool,
}

pub struct Tool {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

impl Lending {
    /// `None` if the run is lent nothing.
    pub fn of(turn: &HostTurn) -> Result<Option<Rc<Self>>> {
        let (options, is_stored) = (&turn.options, turn.session().is_some());
        let Some(name) = options
            .tables
            .as_ref()
            .or(is_stored.then_some(&turn.session_name))
            .filter(|_| options.access == Access::Full)
        else {
            return Ok(None);
        };
        let tables = turn.root.tables(&turn.definition.name, name);
        if tables.0.exists() {
            turn.root.expire_tables();
            if !tables.exist() {
                turn.notice("The tables of this conversation were unused for a day, and are gone. Lend them again.")?;
                super::store::files::remove(&tables.0)?;
            }
        }
        if !tables.exist() && options.commands.is_empty() {
            return Ok(None);
        }
        let unreadable = |problem| {
            Fault::new("EIO", format!("the lent tables can't be read: {problem}")).help("Lend them again, with --new.")
        };
        let outlines = if tables.exist() { tables.descriptions().map_err(unreadable)? } else { Vec::new() };
        let is_approved = |name: &String| options.approve_all || options.approve.contains(name);
        Ok(Some(Rc::new(Self {
            run: turn.run.clone(),
            outlines: outlines.into_iter().map(|(_, outline)| format!("\n{outline}")).collect(),
            tables,
            commands: options.commands.clone(),
            approved: options.commands.iter().map(|command| command.name.clone()).filter(is_approved).collect(),
            most_result_bytes: Cell::new(MAX_RESULT_BYTES),
            denied: Cell::new(0),
            unanswered: RefCell::default(),
            open: watch::Sender::default(),
            unreported_errors: RefCell::default(),
        })))
    }

    pub fn tools(&self) -> Vec<Tool> {
        let outlines = if self.outlines.is_empty() {
            "\nThere is no table until a tool's result is too large to give whole."
        } else {
            &self.outlines
        };
        let query = Tool {
            name: QUERY.to_owned(),
            description: format!("Runs one read-only SQLite query over the user's tables. {ENCODING}{outlines}"),
            schema: json!({"type": "object", "properties": {"sql": {"type": "string", "description": "One SELECT statement."}}, "required": ["sql"]}),
        };
        let tool = |command: &LentCommand| Tool {
            name: command.tool(),
            description: command.description.clone(),
            schema: command.schema(),
        };
        self.commands.iter().map(tool).chain([query]).collect()
    }

    pub fn has_tool(&self, tool: &str) -> bool {
        tool == QUERY || self.commands.iter().any(|command| command.tool() == tool)
    }

    /// Makes one call. `id` is fresh, and names it to [`Self::abandon`].
    pub async fn call(&self, id: Name, tool: &str, arguments: Value) -> ToolResult {
        self.open
            .send_modify(|open| open.push(OpenCall { id: id.clone(), tool: tool.to_owned(), is_abandoned: false }));
        let command = self.commands.iter().find(|command| command.tool() == tool);
        let (name, checked) = (
            command.map_or(tool, |command| &command.name),
            command.map(|command| command.check(&arguments).map(|call| call.shown())),
        );
        let title =
            checked.iter().flatten().next().map(|line| line.strip_prefix(name).unwrap_or(line).trim().to_owned());
        let call = ToolCall { id: Some(id.to_string()), name: Some(name.to_owned()), tool: None, arguments, title };
        let outcome = match (self.run.record(&Event::ToolCall(call.clone().into())), checked) {
            (Err(fault), _) => failure(fault.message),
            (_, Some(Ok(line))) => self.call_command(&id, call.clone(), line).await,
            (_, Some(Err(problem))) => failure(problem),
            (_, None) if tool == QUERY => tokio::select! {
                result = self.query(&call.arguments) => result.unwrap_or_else(|problem| failure(format!("The query could not run: {problem}"))),
                () = self.abandoned(&id) => failure("The query was stopped.".to_owned()),
            },
            (_, None) => failure(format!("There is no tool `{tool}`.")),
        };
        let result = ToolResult { call_id: call.id, ..outcome };
        report(self.run.add_message(result.message(call.name)));
        self.unreported_errors.borrow_mut().extend(result.failed.then(|| tool.to_owned()));
        self.open.send_modify(|open| open.retain(|call| call.id != id));
        result
    }

    async fn call_command(&self, id: &Name, call: ToolCall, line: String) -> ToolResult {
        let name = call.name.clone().unwrap_or_default();
        let answer = match self.approved.contains(&name) {
            true => Some(UserAnswer::allowing()),
            false => {
                let approval = Approval {
                    id: id.to_string(),
                    name: name.clone(),
                    args: vec![line.clone()],
                    command: Some(line),
                    ..Approval::default()
                };
                self.answer(Asking::Approval(approval.into()), self.abandoned(id)).await
            }
        };
        let reason = match &answer {
            None => "the agent stopped waiting",
            Some(UserAnswer { unattended: true, .. }) => "nobody was there to approve it",
            Some(UserAnswer { decision: Decision::Deny, .. }) => "the user did not allow it",
            Some(_) if self.approved.contains(&name) => "it was approved ahead",
            Some(_) => "the user allowed it",
        };
        let UserAnswer { decision, message, unattended, .. } = answer.unwrap_or_default();
        let result = ApprovalResult {
            id: id.to_string(),
            name: name.clone(),
            decision: Some(decision),
            reason: reason.to_owned(),
        };
        if let Err(fault) = self.run.record(&Event::ApprovalResult(result.into())) {
            return failure(fault.message);
        }
        if decision == Decision::Deny {
            self.denied.update(|count| count + 1);
            self.unanswered.borrow_mut().extend(unattended.then_some(name));
            let said = message.map(|message| format!(" The user says: {message}")).unwrap_or_default();
            return ToolResult { denied: true, ..failure(format!("Denied: {reason}.{said}")) };
        }
        // Once it has begun, its result belongs on record, whether or not the agent still waits for it.
        match self.answer(Asking::Call(call.into()), async { drop(self.run.halted().await) }).await {
            Some(UserAnswer { decision, message: Some(text), .. }) => {
                ToolResult { text, failed: decision == Decision::Deny, ..ToolResult::default() }
            }
            _ => failure("The call was stopped, and may have done part of its work.".to_owned()),
        }
    }

    async fn answer(&self, asking: Asking, given_up: impl Future<Output = ()>) -> Option<UserAnswer> {
        let tickets = [self.run.ask(&asking, None)];
        let answer = tokio::select! {
            biased;
            () = given_up => None,
            (_, answer) = self.run.requests.answered(&tickets) => Some(answer),
        };
        self.run.requests.withdraw(tickets[0]);
        answer
    }

    async fn query(&self, arguments: &Value) -> std::io::Result<ToolResult> {
        let Some(sql) = arguments["sql"].as_str().filter(|sql| !sql.trim().is_empty()) else {
            return Ok(failure("The argument `sql` is missing.".to_owned()));
        };
        if !self.tables.exist() {
            return Ok(failure("There is no table yet.".to_owned()));
        }
        let mut command = tokio::process::Command::new(crate::sys::process::own_program()?);
        command
            .arg0("nu_plugin_agent")
            .args(["host", query::FLAG])
            .arg(&self.tables.0)
            .arg(self.most_result_bytes.get().to_string());
        let mut child = command
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()?;
        child.stdin.take().ok_or(std::io::ErrorKind::BrokenPipe)?.write_all(sql.as_bytes()).await?;
        let output = child.wait_with_output().await?;
        Ok(ToolResult {
            text: String::from_utf8_lossy(&output.stdout).into_owned(),
            failed: !output.status.success(),
            ..ToolResult::default()
        })
    }

    async fn abandoned(&self, id: &Name) {
        let mut open = self.open.subscribe();
        tokio::select! {
            _ = open.wait_for(|open| open.iter().any(|call| call.id == *id && call.is_abandoned)) => {}
            _ = self.run.halted() => {}
        }
    }

    /// Withdraws one call, or all. One that is not allowed yet then never runs.
    pub fn abandon(&self, id: Option<&Name>) {
        self.open.send_modify(|open| {
            open.iter_mut().filter(|call| id.is_none_or(|id| *id == call.id)).for_each(|call| call.is_abandoned = true)
        });
    }

    /// The agent reports a call as failed. If it was given no such error, it has stopped waiting for one.
    pub fn hear_of_failure(&self, tool: &str) {
        if self.unreported_errors.borrow_mut().extract_if(.., |failed| failed == tool).next().is_none() {
            let oldest = self
                .open
                .borrow()
                .iter()
                .find(|call| call.tool == tool && !call.is_abandoned)
                .map(|call| call.id.clone());
            oldest.iter().for_each(|id| self.abandon(Some(id)));
        }
    }

    /// Waits until every call has its result on record.
    pub async fn close(&self) {
        self.abandon(None);
        let _ = self.open.subscribe().wait_for(Vec::is_empty).await;
    }
}

fn failure(text: String) -> ToolResult {
    ToolResult { text, failed: true, ..ToolResult::default() }
}
