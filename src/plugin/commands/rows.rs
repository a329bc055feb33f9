//! The commands that put a model over the rows of a table.

use nu_protocol::{PipelineData, Signature, Span, SyntaxShape, Type, Value, record};

use super::turn::{flags, input};
use crate::app::rows::{Forecast, JobLimits, Round, RowJob, RowOutcome, forecast_reduce, reduce};
use crate::app::turn::{Turn, TurnRequest};
use crate::app::{Caller, Given, Result, error};
use crate::failure::Redactor;
use crate::plugin::command::Command;
use crate::plugin::shell::Shell;
use crate::plugin::{display, rows, values};
use crate::shape::{Shape, Typed};
use crate::text::{listed, one_line};

/// The column that holds an item of a list, once that has become a row.
const ITEM: &str = "item";
/// How many rows a stream asks about ahead of its first. That grows with each row that is taken.
const FIRST_AHEAD: usize = 8;

pub struct Insert;

impl Command for Insert {
    const NAME: &str = "agent insert";
    const DESCRIPTION: &str = "Add a column that holds an agent's answer for each row.";
    const DETAILS: &str =
        "Each row is asked alone, with no tools and no history. Equal rows are asked once, and answers are cached.
The result is whole, or an error. An item of a list becomes a row with the column `item`.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("Describe each file", r#"ls | agent insert purpose "What is this file for?" --columns [name] --agent helper"#),
        (
            "See what a job would send",
            r#"ls | agent insert kind "What is it?" --as 'enum<code, docs, other>' --agent helper --dry-run"#,
        ),
    ];

    fn signature(base: Signature) -> Signature {
        let base = base.required("column", SyntaxShape::String, "The new column.").required(
            "prompt",
            SyntaxShape::String,
            "What to ask of each row.",
        );
        stream_flag(flags::type_flag(job_flags(base))).switch(
            "keep-going",
            "Give null for a row that fails, with the reason in `<column>_error`.",
            None,
        )
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let (column, span) = (shell.args.get::<String>("column")?.unwrap_or_default(), shell.head);
        let (reasons, shape) = (
            shell.args.switch("keep-going").then(|| format!("{column}_error")),
            flags::shape(shell)?.map(|shape| shape.item),
        );
        let is_one_record = matches!(input, PipelineData::Value(Value::Record { .. }, _));
        let mut work = Work::of(shell, input, &format!("insert {column}"), shape.as_ref())?;
        for name in [&column].into_iter().chain(&reasons) {
            if work.rows.iter().any(|row| row.as_record().map_or(name == ITEM, |row| row.contains(name))) {
                let next_step = "Choose another name, or `reject` that column first.";
                return Err(error(
                    format!("There is a column `{name}` already"),
                    "nothing was sent",
                    shell.args.span_of("column"),
                    next_step,
                ));
            }
        }
        let round = work.job.round(&work.task, shape, "The row is", std::mem::take(&mut work.texts))?;
        let answered = work.each_row(shell, round, reasons.is_some(), move |row, answer| {
            let mut row = if row.as_record().is_ok() {
                row.into_record().ok()?
            } else {
                record! { ITEM => row }
            };
            let reason = answer.as_ref().err().map(|failure| failure.reason.clone());
            row.push(&column, answer.map_or(Value::nothing(span), |answer| values::typed(answer, span)));
            row.extend(reasons.clone().map(|name| (name, values::text(reason, span))));
            Some(Value::record(row, span))
        })?;
        Ok(if is_one_record {
            PipelineData::value(answered.into_iter().next().unwrap_or_default(), None)
        } else {
            answered
        })
    }
}

pub struct Where;

impl Command for Where {
    const NAME: &str = "agent where";
    const DESCRIPTION: &str = "Keep the rows for which an agent finds a statement true.";
    const DETAILS: &str =
        "It asks as `agent insert` does. A row that gets no clear answer is an error, and is never dropped in silence.";
    const EXAMPLES: &[(&str, &str)] =
        &[("Count the requests first", r#"ls | agent where "it is documentation" --agent helper --dry-run"#)];

    fn signature(base: Signature) -> Signature {
        stream_flag(job_flags(base.required("prompt", SyntaxShape::String, "What must hold for a row.")))
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let mut work = Work::of(shell, input, "where", Some(&Shape::Bool))?;
        let task = format!("Say whether this holds for the row: {}", work.task);
        let round = work.job.round(&task, Some(Shape::Bool), "The row is", std::mem::take(&mut work.texts))?;
        work.each_row(shell, round, false, |row, answer| {
            answer.is_ok_and(|answer| answer == Typed::Json(true.into())).then_some(row)
        })
    }
}

pub struct Reduce;

impl Command for Reduce {
    const NAME: &str = "agent reduce";
    const DESCRIPTION: &str = "Fold any number of rows into one answer.";
    const DETAILS: &str = "Rows that do not fit the agent's context go in parts, and the notes on those parts are then folded. No rows give null.";
    const EXAMPLES: &[(&str, &str)] =
        &[("Sum up a folder", r#"ls | agent reduce "what kind of project is this?" --agent helper"#)];

    fn signature(base: Signature) -> Signature {
        flags::type_flag(job_flags(base.required("prompt", SyntaxShape::String, "What to ask of all the rows.")))
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let shape = flags::shape(shell)?.map(|shape| shape.item);
        let Work { mut job, task, texts, .. } = Work::of(shell, input, "reduce", shape.as_ref())?;
        if shell.args.switch("dry-run") {
            return Ok(forecast_row(forecast_reduce(&mut job, &task, shape.as_ref(), &texts)?, shell.head));
        }
        if texts.is_empty() {
            return Ok(PipelineData::value(Value::nothing(shell.head), None));
        }
        Ok(match reduce(&mut job, &task, shape.as_ref(), &texts)? {
            Typed::Json(serde_json::Value::String(text)) if shape.is_none() => {
                display::markdown(shell, crate::text::scrub(text).into_owned())
            }
            answer => PipelineData::value(values::typed(answer, shell.head), None),
        })
    }
}

fn job_flags(signature: Signature) -> Signature {
    flags::choice_flags(signature)
        .named(
            "agent",
            SyntaxShape::String,
            "The agent. Default: the `default_agent` setting, or the only one.",
            Some('a'),
        )
        .named("columns", SyntaxShape::List(Box::new(SyntaxShape::String)), "Send only these columns.", Some('c'))
        .switch("redact", "Hide secrets in what is sent, as the failure log does.", None)
        .named(
            "jobs",
            SyntaxShape::Int,
            "The most requests at a time. Default: 64, or 4 for a coding agent.",
            Some('j'),
        )
        .switch("no-cache", "Ask again, whatever is cached.", None)
        .switch("dry-run", "Send nothing, and give the counts and the first prompt.", None)
        .named("token-budget", SyntaxShape::Int, "Stop with an error once this many tokens are spent.", None)
        .named("max-rows", SyntaxShape::Int, "Refuse more rows than this. Default: 10000.", None)
        .input_output_type(Type::Any, Type::Any)
}

fn stream_flag(signature: Signature) -> Signature {
    signature.switch("stream", "Give rows as they are ready, in order, though a later one may yet fail.", None)
}

fn forecast_row(Forecast { rows, requests, cached, tokens, cost, first_prompt }: Forecast, span: Span) -> PipelineData {
    let count = |count: usize| Value::int(count as i64, span);
    let columns = record! {
        "rows" => count(rows),
        "requests" => count(requests),
        "cached" => count(cached),
        "tokens" => count(tokens),
        "cost" => values::dollars(cost, span),
    "prompt" => values::text(first_prompt, span),
    };
    PipelineData::value(Value::record(columns, span), None)
}

struct Work {
    job: RowJob,
    task: String,
    rows: Vec<Value>,
    /// Each row as it is sent.
    texts: Vec<String>,
}

impl Work {
    fn of(shell: &Shell, input: PipelineData, verb: &str, shape: Option<&Shape>) -> Result<Self> {
        let args = &shell.args;
        let task = args.get::<String>("prompt")?.filter(|task| !task.trim().is_empty());
        let task = task.ok_or_else(|| {
            error("There is no prompt", "nothing to ask", args.span_of("prompt"), "Say what to ask of the rows.")
        })?;
        let mut turn = Turn::with_agent(shell, args.agent()?.as_ref(), TurnRequest::default())?
            .choosing(flags::choices(shell)?)?;
        turn.options.schema = shape.and_then(Shape::schema);
        let rows = match input {
            PipelineData::Value(row @ Value::Record { .. }, _) => vec![row],
            PipelineData::ListStream(..) | PipelineData::Value(Value::List { .. } | Value::Range { .. }, _) => {
                input::bounded_rows(shell, input)?
            }
            _ => {
                return Err(error(
                    "The input is no table and no list",
                    "needs rows",
                    shell.head,
                    "Pipe in rows. `lines` makes them from text.",
                ));
            }
        };
        let environment = if args.switch("redact") { Some(Vec::from_iter(shell.exported_env()?)) } else { None };
        let redactor = environment.as_ref().map(|environment| Redactor::new("", environment));
        let hidden = |text: String| redactor.as_ref().map_or_else(|| text.clone(), |redactor| redactor.apply(&text));
        let (task, texts) = (hidden(task), texts_of(shell, &rows)?.into_iter().map(hidden).collect());
        let given = |flag: &str| {
            Ok::<_, crate::app::Error>(args.count(flag)?.map(|item| Given { item, place: args.span_of(flag).into() }))
        };
        let limits = JobLimits {
            jobs: given("jobs")?,
            token_budget: given("token-budget")?,
            skips_cache: args.switch("no-cache"),
            keeps_going: args.is_declared("keep-going") && args.switch("keep-going"),
        };
        let caller =
            if args.is_declared("stream") && args.switch("stream") { shell.clone() } else { shell.minding_job() };
        Ok(Self {
            job: RowJob::new(&caller, turn, format!("agent {verb}: {}", one_line(&task, 2000)), limits)?,
            task,
            rows,
            texts,
        })
    }

    /// The rows that `combine` makes, each from a row and its answer.
    fn each_row(
        mut self,
        shell: &Shell,
        mut round: Round,
        keeps_going: bool,
        combine: impl Fn(Value, RowOutcome) -> Option<Value> + Send + 'static,
    ) -> Result<PipelineData> {
        if shell.args.switch("dry-run") {
            return Ok(forecast_row(self.job.forecast(&round), shell.head));
        }
        self.job.begin(&round, self.rows.len())?;
        if !shell.args.switch("stream") {
            let answers = self.job.answers(&mut round);
            self.job.finish(&mut round, answers.is_err());
            let rows = self.rows.into_iter().zip(answers?).filter_map(|(row, answer)| combine(row, answer));
            return Ok(PipelineData::value(Value::list(rows.collect(), shell.head), None));
        }
        self.job.hide_progress();
        let (mut stream, mut rows) =
            (Some(Streamed { job: self.job, round, has_failed: false }), self.rows.into_iter().enumerate());
        let answered = std::iter::from_fn(move || {
            let Some((number, row)) = rows.next() else { return stream.take().and(None) };
            let Streamed { job, round, has_failed } = stream.as_mut()?;
            let answer = job.answer(round, number, Some(FIRST_AHEAD + 2 * number)).and_then(|answer| match answer {
                Err(failure) if !keeps_going => Err(job.failed(&format!("Row {number}"), &failure)),
                answer => Ok(answer),
            });
            *has_failed = answer.is_err();
            stream.take_if(|stream| stream.has_failed);
            Some(answer.map(|answer| combine(row, answer)))
        });
        Ok(rows::stream(shell, answered.filter_map(Result::transpose)))
    }
}

/// A job that ends when its rows are no longer read.
struct Streamed {
    job: RowJob,
    round: Round,
    has_failed: bool,
}

impl Drop for Streamed {
    fn drop(&mut self) {
        self.job.finish(&mut self.round, self.has_failed);
    }
}

/// Text as it is, and anything else as JSON.
fn texts_of(shell: &Shell, rows: &[Value]) -> Result<Vec<String>> {
    let columns = shell.args.given::<Vec<String>>("columns")?;
    if let Some((Given { item: columns, place }, first)) = columns.as_ref().zip(rows.first()) {
        let is_missing =
            |column: &&String| !rows.iter().any(|row| row.as_record().is_ok_and(|row| row.contains(column)));
        let what = columns.iter().find(is_missing).map(|column| format!("No row has the column `{column}`"));
        if let Some(what) = what.or_else(|| columns.is_empty().then(|| "--columns is empty".to_owned())) {
            return Err(error(
                what,
                "nothing was sent",
                *place,
                format!("The first row has: {}.", listed(first.columns())),
            ));
        }
    }
    let text = |row: &Value| match (row, &columns) {
        (_, Some(Given { item: columns, .. })) => {
            let field = |name: &String| {
                Some(values::readable(row.as_record().ok()?.get(name)?).map(|value| (name.clone(), value)))
            };
            Ok(serde_json::Value::Object(columns.iter().filter_map(field).collect::<Result<_>>()?).to_string())
        }
        (Value::String { val, .. }, None) => Ok(val.clone()),
        (_, None) => Ok(values::readable(row)?.to_string()),
    };
    rows.iter().map(text).collect()
}
