//! Asks an agent about a failure.

use super::log::log;
use super::state;
use crate::app::Result;
use crate::app::fixes::{Interpreter, proposed_fix};
use crate::app::turn::Turn;
use crate::failure::{Record, prompt, redact};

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
    use std::io::{BufRead, BufReader, Write};
    use std::os::unix::net::UnixListener;
    use std::thread::JoinHandle;

    use serde_json::{Value, json};

    use super::*;
    use crate::app::failure::advisor::{AdviceRequest, advice_turn};
    use crate::app::failure::after_command::{FinishedLine, record};
    use crate::app::fake_caller::FakeCaller;
    use crate::app::select;
    use crate::line::{CommandInfo, Language, Piece};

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
