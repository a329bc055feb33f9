use std::time::Instant;

use nu_protocol::{PipelineData, Signature, SyntaxShape, Type};

use crate::abi::Name;
use crate::app::sink::Sink;
use crate::app::turn::{Turn, ask_typed};
use crate::app::{Caller, Error, Given, Result, select};
use crate::plugin::arguments::Arguments;
use crate::plugin::command::{Command, Wrapper};
use crate::plugin::commands::turn::{flags, input, output};

use crate::plugin::display;
use crate::plugin::shell::Shell;
use crate::plugin::values;

pub struct Send;

impl Command for Send {
    const NAME: &str = "agent send";
    const DESCRIPTION: &str = "Send a prompt to an agent, and get its reply.";
    const DETAILS: &str =
        "On a terminal the reply is rendered as it arrives. Piped or assigned, it is the whole answer, or an error.
Piped text is added to the prompt, and other values go as NUON. A large table stays here, for the agent to query. Tab opens a line to steer the run, and Esc or Ctrl-C ends it.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("Ask an agent", r#"agent send coder "fix tests""#),
        ("Add piped text to the prompt", r#"git diff | agent send coder "review this""#),
        ("Ask about a table, and store nothing", r#"ls | agent send coder "what is this project?" --scope temp"#),
        (
            "Get the answer as data",
            r#"git log -20 --oneline | agent send coder "group by theme" --as 'table<theme: string, commits: int>' | sort-by commits"#,
        ),
        ("Go on until a check passes", r#"agent send coder "add a README" --until { ls | is-not-empty }"#),
        ("See which tools it calls", r#"agent send coder "fix tests" --events | where type == tool_call"#),
    ];
    const WRAPPER: Option<Wrapper> = Some(Wrapper::Display);

    fn signature(base: Signature) -> Signature {
        let base = base
            .optional("agent", SyntaxShape::String, "The agent. Default: the `default_agent` setting, or the only one.")
            .optional("prompt", SyntaxShape::String, "What to ask. Default: what is piped in.");
        let base = flags::until_flags(base, "Send again, with its output, for as long as this check fails.");
        flags::stream_flag(flags::type_flag(input::attachment_flags(flags::choice_flags(flags::turn_flags(base)))))
            .named("max-time", SyntaxShape::Duration, "End the run after this long, however much it says.", None)
            .switch("steer", "Send it into the run that is going in the session, and give that run's id.", None)
            .switch("events", "Give a row for each event.", Some('e'))
            .switch("raw", "Give the JSON lines as they come. CORTEX_RAW_EVENTS=1 does so too.", Some('r'))
            .switch("detach", "Give the run's id at once, and leave it running in the local host.", Some('d'))
            .input_output_type(Type::Any, Type::Any)
    }

    fn shows_itself(args: &Arguments) -> bool {
        !(args.is_given("as") || args.is_given("events") || args.is_given("raw") || args.is_given("detach"))
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let args = &shell.args;
        args.at_most_one(&["as", "events", "raw", "detach", "stream"])?;
        args.at_most_one(&["until", "events", "raw", "detach", "stream"])?;
        args.at_most_one(&["lend", "detach"]).map_err(|problem| {
            problem.with_next_step("A lent command runs in this shell, which a detached run has left.")
        })?;
        for other in ["lend", "tables", "as", "until", "events", "raw", "stream", "new", "fork", "handoff", "scope"] {
            args.at_most_one(&["steer", other])?;
        }
        let shape = flags::shape(shell)?;
        let (agent, words) = agent_and_words(args)?;
        let turn = Turn::with_agent(shell, agent.as_ref(), flags::turn_request(shell)?);
        let turn =
            turn.map_err(
                |problem| if words.is_none() && input.is_nothing() { as_prompt(shell, problem) } else { problem },
            )?;
        let mut turn = flags::forked(shell, turn)?.choosing(flags::choices(shell)?)?;
        turn.settle_trust(shell)?;
        let draft = input::draft(shell, &mut turn, words, input)?;
        let (mut turn, prompt) = turn.with_draft(shell, draft)?;
        turn.deadline = flags::max_time(shell)?.and_then(|limit| Instant::now().checked_add(limit));
        if let Some(shape) = shape {
            let shell = &shell.minding_job();
            let value =
                until_checked(shell, turn, &prompt, |turn, prompt| ask_typed(shell, turn.clone(), &shape, prompt))?;
            return Ok(PipelineData::value(values::typed(value, shell.head), None));
        }
        if args.is_given("until") || args.is_given("tries") {
            return checked_text(&shell.minding_job(), turn, &prompt);
        }
        if let (true, place) = (args.switch("steer"), args.span_of("steer").into()) {
            match turn.run_to_steer(shell, place)? {
                Some(run) => {
                    return Ok(PipelineData::value(
                        values::text(turn.steer(shell, run, &prompt, place)?, shell.head),
                        None,
                    ));
                }
                None => shell.warn("nothing is running in that session, so this is a turn of its own."),
            }
        }
        if args.switch("detach") {
            let run = turn.detach(shell, &prompt, args.span_of("detach").into())?;
            return Ok(PipelineData::value(values::text(run, shell.head), None));
        }
        let is_raw =
            args.switch("raw") || matches!(shell.env_string("CORTEX_RAW_EVENTS")?.as_deref(), Some("1" | "true"));
        let is_stream = is_raw || args.switch("events") || args.switch("stream");
        let shell = &if is_stream { shell.clone() } else { shell.minding_job() };
        let reply = turn.send(shell, &prompt)?;
        if args.switch("events") {
            Ok(output::event_rows(shell, reply))
        } else if is_raw {
            Ok(output::lines(shell, reply))
        } else {
            output::shown_or_text(shell, reply)
        }
    }
}

/// A first argument that can't be a name is the prompt.
fn agent_and_words(args: &Arguments) -> Result<(Option<Given<Name>>, Option<String>)> {
    match (args.get::<String>("agent")?, args.get::<String>("prompt")?) {
        (Some(first), None) if Name::new(&first).is_err() => Ok((None, Some(first))),
        (_, words) => Ok((args.agent()?, words)),
    }
}

/// A lone word may have been meant as the prompt. It is not sent, as it may as well be a mistyped name.
fn as_prompt(shell: &Shell, problem: Error) -> Error {
    let tree = select::tree(shell).ok();
    let word = shell
        .args
        .agent()
        .ok()
        .flatten()
        .filter(|word| tree.as_ref().is_some_and(|tree| !tree.agent(word.item.clone()).exists()));
    let default = tree.and_then(|tree| select::default_agent_name(shell, &tree).ok()?);
    let Some((word, agent)) = word.zip(default) else { return problem };
    let next_step = format!("{} To send it as a prompt: `agent send {agent} \"{}\"`.", problem.next_step, word.item);
    problem.with_next_step(next_step)
}

/// The last answer, once the check has passed.
fn checked_text(shell: &Shell, turn: Turn, prompt: &str) -> Result<PipelineData> {
    let answer = until_checked(shell, turn, prompt, |turn, prompt| {
        let mut reply = turn.send(shell, prompt)?;
        if shell.is_displayed() {
            output::show(shell, &mut reply)?
        } else {
            _ = reply.collect()?
        }
        Ok(reply.text().to_owned())
    })?;
    Ok(if shell.is_displayed() { display::shown(shell, &answer) } else { display::markdown(shell, answer) })
}

/// Sends once, or with `--until` for as long as that asks.
fn until_checked<T>(
    shell: &Shell,
    turn: Turn,
    prompt: &str,
    mut send: impl FnMut(&Turn, &str) -> Result<T>,
) -> Result<T> {
    match flags::check(shell, "until")? {
        Some(until) => until.run(shell, turn, prompt, send),
        None => send(&turn, prompt),
    }
}
