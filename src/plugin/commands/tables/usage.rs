use chrono::{Datelike, NaiveDate, TimeDelta, Utc};
use nu_protocol::{Completion, Flag, PipelineData, Record, Signature, Span, SyntaxShape, Type, Value, record};

use crate::app::usage::{Group, GroupKey, Grouping, Since, UsageRequest, usage};
use crate::app::{Result, error};
use crate::plugin::command::Command;
use crate::plugin::display::{self, View};
use crate::plugin::selection::{address_in, is_rows};
use crate::plugin::shell::Shell;
use crate::plugin::values;
use crate::text::{one_line, scrub};

const FIGURES: [&str; 4] = ["input_tokens", "cached_tokens", "output_tokens", "cost"];

pub struct Usage;

impl Command for Usage {
    const NAME: &str = "agent usage";
    const DESCRIPTION: &str = "Add up the tokens and the cost of all agents, by day or otherwise.";
    const DETAILS: &str = "It counts the agents' own histories too, and keeps the figures when those are cleaned up.
`cost` is in US dollars: as the agent reported it, or else at list prices. A subscription is not billed this way.
To price a model, in dollars a million tokens: $env.config.plugins.agent.prices = {my-model: {input: 3, output: 15}}";
    const EXAMPLES: &[(&str, &str)] = &[
        ("Each day of the last week", "agent usage --since 1wk"),
        ("One agent's models, month by month", "agent usage coder --by [month model]"),
        (
            "The projects that cost the most",
            "agent usage --by project | compact cost | sort-by cost --reverse | first 5",
        ),
        ("What each child cost", "agent children coder | agent usage --by session"),
    ];

    fn signature(base: Signature) -> Signature {
        let words = SyntaxShape::OneOf(vec![SyntaxShape::List(Box::new(SyntaxShape::String)), SyntaxShape::String]);
        let by = Flag::new("by").short('b').arg(words).completion(Completion::new_list(&Grouping::NAMES));
        base.optional("agent", SyntaxShape::String, "The agent. Default: all of them.")
            .param(by.desc("day, month, model, project, session or agent, or a list of them. Default: day."))
            .named(
                "since",
                SyntaxShape::OneOf(vec![SyntaxShape::DateTime, SyntaxShape::Duration]),
                "Only from this date on, or within this long.",
                None,
            )
            .input_output_type(Type::Any, Type::table())
    }

    fn view() -> Option<View> {
        Some(View::table(&[], &["cost", "input_tokens", "output_tokens", "cached_tokens"]).with_total(&FIGURES))
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let only = is_rows(&input).then(|| input.into_iter().map(address_in).collect()).transpose()?;
        let request = UsageRequest { agent: shell.args.agent()?, only, by: groupings(shell)?, since: since(shell)? };
        let groups = usage(&shell.minding_job(), &request)?;
        let is_whole = groups.values().all(|group| group.cost.unpriced.is_empty());
        let row = |(keys, group)| Value::record(columns(&request.by, keys, group, shell.head), shell.head);
        let rows = Value::list(groups.into_iter().map(row).collect(), shell.head);
        Ok(PipelineData::value(rows, (!is_whole).then(|| display::lacking_a_price(shell.head))))
    }
}

fn groupings(shell: &Shell) -> Result<Vec<Grouping>> {
    let words = match shell.args.get::<Value>("by")? {
        None => return Ok(vec![Grouping::Day]),
        Some(Value::List { vals, .. }) => vals.to_vec(),
        Some(word) => vec![word],
    };
    let mut by = Vec::new();
    for word in words {
        let word = word.coerce_into_string()?;
        let grouping = Grouping::ALL.into_iter().find(|grouping| grouping.name() == word).ok_or_else(|| {
            let next_step = format!("Use {}, or a list such as [day model].", Grouping::NAMES.join(", "));
            error(format!("Can't group by `{}`", one_line(&word, 60)), "here", shell.args.span_of("by"), next_step)
        })?;
        by.extend(Some(grouping).filter(|grouping| !by.contains(grouping)));
    }
    // Each agent names its sessions by itself.
    if let Some(place) = by.iter().position(|by| *by == Grouping::Session).filter(|_| !by.contains(&Grouping::Agent)) {
        by.insert(place, Grouping::Agent);
    }
    Ok(by)
}

fn since(shell: &Shell) -> Result<Option<Since>> {
    let Some(value) = shell.args.get::<Value>("since")? else { return Ok(None) };
    let wrong = |what| {
        error(what, "here", shell.args.span_of("since"), "Give a date such as 2026-12-01, or a duration such as 7day.")
    };
    // Nushell takes a date with no time as midnight in UTC.
    let source =
        String::from_utf8(shell.engine.get_span_contents(value.span()).unwrap_or_default()).unwrap_or_default();
    let day = value.as_str().ok().or(source.rsplit([' ', '=']).next()).and_then(|text| text.parse::<NaiveDate>().ok());
    Ok(Some(match (day, value) {
        (Some(day), _) => {
            let day = jiff::civil::Date::new(day.year() as i16, day.month() as i8, day.day() as i8);
            Since::Day(day.map_err(|_| wrong("--since is out of range"))?)
        }
        (_, Value::Date { val, .. }) => Since::Moment(val),
        (_, Value::Duration { val: val @ 0.., .. }) => Since::Moment((Utc::now() - TimeDelta::nanoseconds(val)).into()),
        _ => return Err(wrong("--since is no date and no length of time")),
    }))
}

fn columns(by: &[Grouping], keys: Vec<GroupKey>, group: Group, span: Span) -> Record {
    let key = |(by, key): (&Grouping, GroupKey)| {
        let value = match key {
            GroupKey::Unknown => Value::nothing(span),
            GroupKey::Period(start) => Value::date(start, span),
            GroupKey::Name(name) => Value::string(scrub(name), span),
        };
        (by.name().to_owned(), value)
    };
    let count = |tokens: Option<i64>| Value::int(tokens.unwrap_or(0), span);
    let figures = record! {
        "input_tokens" => count(group.spent.input_tokens),
        "cached_tokens" => count(group.spent.cached_tokens),
        "output_tokens" => count(group.spent.output_tokens),
        "cost" => values::dollars(group.cost.known, span),
    };
    by.iter().zip(keys).map(key).chain(figures).collect()
}
