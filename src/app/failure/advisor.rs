//! A turn in which an agent gives advice: it can only read, and by default nothing is stored.

use std::path::Path;
use std::time::Duration;

use super::state;
use super::state::log;
use crate::abi::extension::Access;
use crate::abi::{Name, Scope, file};
use crate::app::fixes::{Interpreter, proposed_fix};
use crate::app::select::{NameKind, parse_name};
use crate::app::turn::{Approvals, SessionChoice, Turn, TurnRequest};
use crate::app::{Caller, Given, Result, select};
use crate::failure::{Record, prompt, redact};
use crate::history::{Agent, Tree};

pub fn how_to_add_one(caller: &dyn Caller) -> String {
    crate::presets::suggestion(|program| caller.has_program(program))
}

pub fn no_agent(caller: &dyn Caller) -> String {
    format!("No agent to ask. {}", how_to_add_one(caller))
}

#[derive(Default)]
pub struct AdviceRequest {
    /// By default the `analysis_agent` setting, else the default agent.
    pub agent: Option<Given<Name>>,
    /// Keeps the turn in this session, for follow-ups.
    pub session: Option<Name>,
    pub timeout: Option<Duration>,
}

/// The agent that was named, else all that there are.
pub fn candidates(caller: &dyn Caller, request: &AdviceRequest) -> Result<Vec<Agent>> {
    let tree = select::tree(caller)?;
    Ok(match named_agent(caller, &tree, request)? {
        Some(name) => vec![select::existing_agent(caller, &tree, &name)?],
        None => tree.agents()?,
    })
}

/// An agent that can read files looks in `folder`, or else in the shell's directory.
pub fn advice_turn(caller: &dyn Caller, agent: Agent, request: &AdviceRequest, folder: Option<&str>) -> Result<Turn> {
    let (session, scope) = match &request.session {
        Some(session) => (SessionChoice::Named(session.clone()), Scope::Private),
        None => (SessionChoice::Fresh, Scope::Temp),
    };
    // An agent with a directory of its own lives in a sandbox.
    let cwd = folder.filter(|folder| agent.control(file::CWD).is_none() && Path::new(folder).is_dir());
    let request = TurnRequest {
        place: Given::place_of(request.agent.as_ref()),
        session,
        scope,
        cwd: cwd.map(|folder| Given::unplaced(folder.to_owned())),
        timeout: request.timeout,
        approvals: Approvals::default(),
    };
    let mut turn = Turn::new(caller, select::tree(caller)?, agent, request)?;
    turn.options.access = Access::Reading;
    Ok(turn)
}

fn named_agent(caller: &dyn Caller, tree: &Tree, request: &AdviceRequest) -> Result<Option<Given<Name>>> {
    if request.agent.is_some() {
        return Ok(request.agent.clone());
    }
    match caller.setting("analysis_agent")? {
        Some(setting) => parse_name(NameKind::Agent, &Given::unplaced(setting)).map(Some),
        None => Ok(select::default_agent_name(caller, tree)?.map(Given::unplaced)),
    }
}

pub fn collect(shell: &dyn Interpreter, turn: &Turn, failure: &mut Record) -> Result<String> {
    let text = turn.send(shell, &prompt(failure))?.collect()?.to_owned();
    keep(shell, failure, &text).map(|()| text)
}

/// Stores the analysis, and the command that it proposes as the fix.
pub fn keep(shell: &dyn Interpreter, failure: &mut Record, analysis: &str) -> Result<()> {
    let proposed = proposed_fix(shell, failure, analysis);
    if failure.id != 0
        && let Err(problem) = log(shell)?.set_analysis(failure.id, analysis, proposed.as_deref())
    {
        shell.warn(&problem.to_string());
    }
    failure.fix = proposed.or(failure.fix.take());
    match state::last(shell).filter(|last| last.time == failure.time) {
        Some(last) => {
            let analysis = Some(redact(analysis).to_string());
            state::remember_last(shell, &Record { fix: failure.fix.clone(), analysis, ..last })
        }
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::app::failure::advisor::{AdviceRequest, advice_turn};
    use crate::app::failure::after_command::{FinishedLine, record};
    use crate::app::fake_caller::FakeCaller;
    use crate::app::select;
    use crate::suggestion::{CommandInfo, Language, Piece};
    use serde_json::{Value, json};
    use std::io::{BufRead, BufReader, Write};
    use std::os::unix::net::UnixListener;
    use std::thread::JoinHandle;

    impl Interpreter for FakeCaller {
        fn parses(&self, _: &str) -> bool {
            true
        }

        fn declares(&self, _: &str) -> bool {
            false
        }

        fn language(&self) -> Box<dyn Language + '_> {
            Box::new(Lenient)
        }
    }

    struct Lenient;

    impl Language for Lenient {
        fn version(&self) -> String {
            String::new()
        }

        fn commands(&self) -> &[CommandInfo] {
            &[]
        }

        fn help(&self, _: &str) -> String {
            String::new()
        }

        fn parse_error(&self, _: &str) -> Option<String> {
            None
        }

        fn pieces(&self, _: &str) -> Vec<Piece> {
            Vec::new()
        }

        fn tree(&self, _: &str) -> Value {
            Value::Null
        }

        fn can_run(&self, _: &str) -> bool {
            true
        }
    }

    /// An agent that asks to use a tool and then answers. It gives the frames that it was sent.
    fn serve(shell: &FakeCaller, answer: &'static str) -> JoinHandle<[Value; 2]> {
        std::fs::create_dir_all(shell.cwd.join("ctx/agent/helper.d")).unwrap();
        let agent = select::agent(shell, &select::tree(shell).unwrap(), None).unwrap();
        let listener = UnixListener::bind(&agent.socket).unwrap();
        std::thread::spawn(move || {
            let (stream, _) = listener.accept().unwrap();
            let mut lines = BufReader::new(&stream).lines();
            let mut read = || serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap();
            let write = |frame: Value| writeln!(&stream, "{frame}").unwrap();
            let request = read();
            write(json!({"type": "start", "run": "r1"}));
            write(json!({"type": "approval_request", "run": "r1", "id": "c1", "name": "shell.exec", "args": []}));
            let decision = read();
            write(json!({"type": "delta", "run": "r1", "text": answer}));
            write(json!({"type": "done", "run": "r1", "status": "ok"}));
            [request, decision]
        })
    }

    fn fail(shell: &FakeCaller, command: &str) -> Record {
        record(shell, &FinishedLine { command: command.into(), exit_code: 3, duration: None, not_found: None })
            .unwrap();
        state::chosen_failure(shell, None).unwrap()
    }

    #[test]
    fn an_analysis_denies_tools_and_is_kept_with_its_fix() {
        let folder = tempfile::tempdir().unwrap();
        let shell = FakeCaller::in_folder(folder.path());
        let answer = "The folder is missing.\n\n```nu\nmkdir out\n```";
        let agent = serve(&shell, answer);
        let mut failure = fail(&shell, "./build --out out");
        let helper = select::agent(&shell, &select::tree(&shell).unwrap(), None).unwrap();
        let turn = advice_turn(&shell, helper, &AdviceRequest::default(), None).unwrap();
        assert_eq!(collect(&shell, &turn, &mut failure).unwrap(), answer);
        let [request, decision] = agent.join().unwrap();
        assert_eq!((&request["scope"], &decision["decision"]), (&json!("temp"), &json!("deny")));
        assert!(request["input"].as_str().unwrap().contains("./build --out out"));
        assert_eq!(log(&shell).unwrap().get(1).unwrap().unwrap().analysis.as_deref(), Some(answer));
        assert_eq!(state::last(&shell).unwrap().fix.as_deref(), Some("mkdir out"));
        assert_eq!(*shell.command_line.lock().unwrap(), "");
    }
}
