//! Sends again for as long as the user's check fails.

use super::draft::fenced;

use super::request::Turn;
use crate::abi::{Event, Name, Scope, ToolCall, ToolResult};
use crate::app::{Caller, Error, Place, Result, error};
use crate::failure::{Disposition, Execution, Record, diagnose};
use crate::text::one_line;

pub const DEFAULT_TRIES: usize = 3;

/// How one run of the check went wrong.
pub struct CheckFailure {
    pub exit_code: Option<i64>,
    pub output: Vec<u8>,
}

/// It runs in that directory, or else in the shell's.
type Check = dyn Fn(Option<&str>) -> Result<Option<CheckFailure>>;

pub struct Until {
    /// The check as the user wrote it.
    pub source: String,
    pub place: Place,
    /// The most runs of the agent.
    pub tries: usize,
    pub check: Box<Check>,
}

impl Until {
    /// `send` holds one turn. The result is that of the turn after which the check passed.
    pub fn run<T>(
        &self,
        caller: &dyn Caller,
        mut turn: Turn,
        task: &str,
        mut send: impl FnMut(&Turn, &str) -> Result<T>,
    ) -> Result<T> {
        let mut prompt = task.to_owned();
        let mut tried = 0;
        turn.options.work = Some(Name::fresh_run());
        loop {
            let answer = send(&turn, &prompt)?;
            tried += 1;
            let Some(failure) = self.check_once(caller, &turn, tried)? else { return Ok(answer) };
            if tried >= self.tries {
                return Err(self.given_up(&failure));
            }
            prompt = follow_up(&failure);
            turn.options.must_query = false;
            // A temp run has no history to remember the task by.
            match turn.scope {
                Scope::Temp => prompt = format!("{task}\n\nYou have tried this already. {prompt}"),
                _ => turn.options.images.clear(),
            }
        }
    }

    /// A failure comes back redacted, and cut to what matters.
    fn check_once(&self, caller: &dyn Caller, turn: &Turn, tried: usize) -> Result<Option<Record>> {
        let (mut sink, title) = (caller.reply_sink(turn), format!("{tried} of {}: {}", self.tries, self.source));
        sink.event(&Event::ToolCall(
            ToolCall { name: Some("check".into()), title: Some(title), ..ToolCall::default() }.into(),
        ));
        let failure = self.failure_in(caller, None)?;
        // The check may have printed, so its ending goes on a line of its own.
        sink.make_way();
        let result = failure.as_ref().map_or_else(ToolResult::default, |(record, exit_code)| ToolResult {
            failed: true,
            exit_code: *exit_code,
            text: record.excerpt.clone(),
            ..ToolResult::default()
        });
        sink.event(&Event::Message(result.message(None).into()));
        Ok(failure.map(|(record, _)| record))
    }

    /// Runs the check once. A failure has an exit code only if a program gave one.
    pub fn failure_in(&self, caller: &dyn Caller, cwd: Option<&str>) -> Result<Option<(Record, Option<i64>)>> {
        let failure = (self.check)(cwd)?;
        caller.check_interrupt()?;
        let Some(CheckFailure { exit_code, output }) = failure else { return Ok(None) };
        let environment: Vec<_> = caller.exported_env()?.into_iter().collect();
        let run = Execution {
            command: &self.source,
            exit_code: exit_code.unwrap_or(1),
            output: &output,
            environment: &environment,
            ..Execution::default()
        };
        Ok(Some((Record::new(&run, &diagnose(&run), Disposition::Silent), exit_code)))
    }

    fn given_up(&self, failure: &Record) -> Error {
        let runs = if self.tries == 1 { "1 run".to_owned() } else { format!("{} runs", self.tries) };
        let what = format!("The check still fails after {runs}: {}", one_line(&cause(failure), 300));
        error(
            what,
            "this check",
            self.place,
            "What the agent changed is kept. Send again with a hint, or raise --tries.",
        )
    }
}

pub fn cause(failure: &Record) -> String {
    let last_line = failure.excerpt.lines().rfind(|line| !line.trim().is_empty());
    match last_line {
        Some(line) if !failure.excerpt.contains(failure.reason.as_str()) => line.to_owned(),
        Some(_) => failure.reason.clone(),
        None => format!("exit code {}", failure.exit_code),
    }
}

pub fn follow_up(failure: &Record) -> String {
    let Record { command, exit_code, excerpt, .. } = failure;
    let output = match excerpt.trim() {
        "" => String::new(),
        _ => format!("\n\nIts output:\n{}", fenced(excerpt)),
    };
    format!(
        "This check still fails, with exit code {exit_code}:\n{}{output}\n\nFind the cause and fix it. Do not weaken the check.",
        fenced(command)
    )
}
