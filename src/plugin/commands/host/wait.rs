use std::collections::HashSet;
use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use nu_plugin::EvaluatedCall;
use nu_protocol::{PipelineData, Record, Signature, Span, SyntaxShape, Type, Value};

use super::child_rows::ChildRef;
use super::{Link, check_interrupt};
use crate::abi::Shelf;
use crate::abi::file;
use crate::app::{Caller, Result};
use crate::history::{Child, Tree, files};
use crate::plugin::command::Command;
use crate::plugin::commands::tables::children::columns;
use crate::plugin::selection::SelectionFlags;
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};
use crate::shape::Shape;
use crate::text::one_line;
use crate::ui;

/// How often the host is looked for. Children wait in vain if it has been killed.
const HOST_CHECK: Duration = Duration::from_secs(1);

pub struct Wait;

impl Command for Wait {
    fn name(&self) -> &'static str {
        "agent wait"
    }

    fn description(&self) -> &'static str {
        "Wait for the child rows piped in, or for a session's unfinished children, and give their results."
    }

    fn extra_description(&self) -> &'static str {
        "Rows come in input order, with `input`, `result` and `error`. A child that failed is a row, not an error.
Ctrl-C and --timeout stop the waiting, and the children go on."
    }

    fn signature(&self, base: Signature) -> Signature {
        base.agent_arg()
            .session_flag()
            .named("timeout", SyntaxShape::Duration, "Give the rows as they are after this long.", Some('t'))
            .input_output_type(Type::Any, Type::table())
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[
            (
                "Ask about each item",
                r#"[tar rsync] | agent spawn helper "Explain in one line" | agent wait | select input result"#,
            ),
            ("Wait a while for what is unfinished", "agent wait helper --timeout 2sec"),
        ]
    }

    fn essentials(&self) -> &'static [&'static str] {
        &["status", "input", "error", "result"]
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let tree = shell.existing_tree()?;
        let references = match input {
            // Inside `each`, the current item is piped in unasked.
            PipelineData::Empty | PipelineData::Value(Value::Nothing { .. } | Value::String { .. }, _) => {
                unfinished_children(shell, &tree)?
            }
            rows => ChildRef::from_rows(shell, &tree, rows)?,
        };
        let unfinished = wait(shell, &tree, &references)?;
        if unfinished > 0 {
            ui::warn(&format!("{unfinished} of {} children are unfinished, and go on.", references.len()));
        }
        let children = references.iter().map(|reference| reference.read(shell)).collect::<Result<Vec<_>>>()?;
        let (inputs, is_hosted, span) = (inputs(shell, &children), shell.is_local(&tree.layout), shell.head);
        let rows = references.into_iter().zip(children).zip(inputs).map(move |((reference, child), input)| {
            Ok(Value::record(
                with_outcome(columns(&child, &reference.parent, is_hosted, span), &child, input, span),
                span,
            ))
        });
        Ok(rows::stream(shell, rows))
    }
}

fn unfinished_children(shell: &Shell, tree: &Tree) -> Result<Vec<ChildRef>> {
    let parent = shell.stored_session(tree, &Shelf::Own)?;
    let names = parent.child_names().map_err(|problem| shell.tree_error(problem))?;
    let children = names.into_iter().map(|name| ChildRef { parent: parent.clone(), name });
    Ok(children.filter(is_unfinished).collect())
}

/// Reads the status alone, as this is asked of every child at every poll.
fn is_unfinished(child: &ChildRef) -> bool {
    !matches!(child.parent.child_status(&child.name).as_deref(), Some("done" | "error" | "cancelled"))
}

/// Polls, since FUSE reports no changes. Gives how many are unfinished when the time is up.
fn wait(shell: &Shell, tree: &Tree, children: &[ChildRef]) -> Result<usize> {
    let (start, limit) = (Instant::now(), shell.args.duration("timeout")?);
    let mut progress = Progress::new(shell, children.len());
    let mut unfinished: Vec<_> = children.iter().collect();
    let agents = children.iter().map(|child| Ok(child.read(shell)?.agent)).collect::<Result<HashSet<_>>>()?;
    let mut next_host_check = start;
    loop {
        let poll = Instant::now();
        unfinished.retain(|child| is_unfinished(child));
        if unfinished.is_empty() {
            break;
        }
        let cost = poll.elapsed();
        if poll >= next_host_check {
            // A child that has been deleted would never end.
            for child in unfinished.iter().filter(|child| child.parent.child_status(&child.name).is_none()) {
                child.read(shell)?;
            }
            if tree.agent(unfinished[0].parent.agent.clone()).is_hosted() {
                Link::new(shell)?.wake(|agent| agents.contains(&Some(agent.to_string())))?;
            }
            next_host_check = Instant::now() + HOST_CHECK;
        }
        let left = limit.map_or(Duration::MAX, |limit| limit.saturating_sub(start.elapsed()));
        if left.is_zero() {
            break;
        }
        progress.show(children.len() - unfinished.len(), start.elapsed());
        // Quick children are seen at once, and polling many leaves most of a core to the host.
        let pause = (start.elapsed() / 8).clamp(Duration::from_millis(2), Duration::from_millis(100)).max(cost * 4);
        shell.pause(pause.min(left).min(Duration::from_millis(400)));
        check_interrupt(shell)?;
    }
    // CortexFS writes a child's status just before its result.
    let lacks_result =
        |child: &ChildRef| child.read(shell).is_ok_and(|child| child.has_ended() && child.result.is_empty());
    if !shell.is_local(&tree.layout) && children.iter().any(lacks_result) {
        shell.pause(Duration::from_millis(200));
    }
    Ok(unfinished.len())
}

/// Each child's input row. They are read in one call, unless one of them is damaged.
fn inputs(shell: &Shell, children: &[Child]) -> Vec<Value> {
    let stored = |child: &Child| files::text(&child.folder.join(file::INPUT)).ok().flatten();
    let texts: Vec<String> = children.iter().map(|child| stored(child).unwrap_or_else(|| "null".into())).collect();
    let parse = |nuon: &str| {
        let nuon = PipelineData::value(Value::string(nuon, shell.head), None);
        shell.call("from nuon", EvaluatedCall::new(shell.head), nuon).ok()?.into_value(shell.head).ok()
    };
    let parse_one = |(text, child): (&String, &Child)| {
        parse(text).unwrap_or_else(|| {
            ui::warn(&format!("warning: {} is damaged.", child.folder.join(file::INPUT).display()));
            Value::nothing(shell.head)
        })
    };
    let all = parse(&format!("[{}]", texts.join(","))).and_then(|list| Some(list.as_list().ok()?.to_vec()));
    all.filter(|all| all.len() == texts.len()).unwrap_or_else(|| texts.iter().zip(children).map(parse_one).collect())
}

/// Leads a child row with what the waiting was for. A failed child's `result` is null, so that
/// `result.field?` works on every row.
fn with_outcome(mut rest: Record, child: &Child, input: Value, span: Span) -> Record {
    let shape = child.control(file::RESULT_TYPE).and_then(|shape| Shape::parse(&shape).ok());
    let outcome = match (child.status.as_deref(), &child.problem, shape) {
        (_, Some(problem), _) => Err(problem.clone()),
        (Some("error"), ..) if child.result.is_empty() => Err("No reason was stored. The disk may be full.".into()),
        (Some("error"), ..) => Err(child.result.clone()),
        (Some("done"), _, Some(shape)) => {
            shape.read(&child.result).map(|value| Some(values::typed(value, span))).map_err(|bad| bad.to_string())
        }
        (.., None) => Ok(rest.get("result").cloned()),
        _ => Ok(None),
    };
    let mut row = Record::new();
    row.extend(["name", "status"].into_iter().filter_map(|column| Some((column.to_owned(), rest.remove(column)?))));
    row.push("input", input);
    row.push("result", outcome.clone().ok().flatten().unwrap_or(Value::nothing(span)));
    row.push("error", values::text(outcome.err(), span));
    row.extend(rest.into_iter().filter(|(column, _)| column != "result"));
    row
}

/// A bar on one line of standard error, erased when it is dropped.
struct Progress {
    total: usize,
    is_wanted: bool,
    is_shown: bool,
}

impl Progress {
    fn new(shell: &Shell, total: usize) -> Self {
        Self { total, is_wanted: std::io::stderr().is_terminal() && shell.has_terminal(), is_shown: false }
    }

    fn show(&mut self, finished: usize, elapsed: Duration) {
        const WIDTH: usize = 30;
        if self.is_wanted && elapsed > Duration::from_millis(150) {
            let filled = WIDTH * finished / self.total;
            let bar = "█".repeat(filled) + &"░".repeat(WIDTH - filled);
            let line = format!("{bar} {finished}/{} children, {}s", self.total, elapsed.as_secs());
            let _ = write!(std::io::stderr(), "\r{}\x1b[K", one_line(&line, ui::columns().saturating_sub(1)));
            self.is_shown = true;
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_shown {
            let _ = write!(std::io::stderr(), "\r\x1b[K");
        }
    }
}
