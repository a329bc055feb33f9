//! A job over rows: prompts that are each answered alone, and one run on record for them all.

use std::rc::Rc;

use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::agent::ServedAgent;
use super::asking::OpenRequests;
use super::fault::{Fault, Result};
use super::requests::{Client, check_session};
use super::run::LiveRun;
use super::store::{Definition, Ending, Opening};
use super::turn::HostTurn;
use super::wire::{line, read_line, stamped};
use crate::abi::extension::{Access, MAX_TASK_BYTES, RowAnswer, RowRequest, SendOptions};
use crate::abi::{Event, Scope, SendRequest, Spending};

struct Job {
    agent: Rc<ServedAgent>,
    run: Rc<LiveRun>,
    definition: Definition,
    options: SendOptions,
}

pub async fn serve(agent: &Rc<ServedAgent>, request: SendRequest, client: &mut Client) -> Result<()> {
    check_session(&request.session)?;
    let (definition, options) = (Definition::load(&agent.root, &agent.name)?, request.ext.unwrap_or_default());
    definition.follow_log(&options.env);
    let opening = Opening::new(request.id, request.input, request.cwd.unwrap_or_else(|| "/".to_owned()));
    let start = opening.start_with(Some(opening.input.clone()));
    let options = SendOptions { access: Access::TextOnly, is_one_of_many: true, ..options };
    let job = Rc::new(Job { agent: agent.clone(), run: Rc::new(unattended(opening)), definition, options });
    agent.hold(&job.run);
    let (ending, spent) = job.answer_all(client).await;
    let (id, session) = (job.run.id(), agent.root.session(&agent.name, &request.session));
    // It is stored in one piece at its end, so it holds up no run of the session.
    let lines = [start, stamped(&Event::Usage(spent.into()), id), ending.lines(id)].concat();
    let stored = session
        .create(&job.definition.model, Scope::Private, &job.run.opening.cwd)
        .and_then(|()| session.events().append(&lines));
    agent.let_go(&job.run, ending.clone());
    stored?;
    client.write(&ending.lines(id)).await;
    Ok(())
}

fn unattended(opening: Opening) -> LiveRun {
    LiveRun::new(opening, None, OpenRequests::new(false, None), mpsc::unbounded_channel().0)
}

impl Job {
    async fn answer_all(self: &Rc<Self>, client: &mut Client) -> (Ending, Spending) {
        let (mut asked, mut spent, (answered, mut answers)) =
            (JoinSet::new(), Spending::default(), mpsc::unbounded_channel());
        let Client { reader, writer, .. } = client;
        let asking = async {
            while let Ok(Some(request)) = read_line(reader, MAX_TASK_BYTES).await {
                match serde_json::from_slice(&request) {
                    Ok(RowRequest::Ask { number, prompt, is_typed }) => {
                        let (job, answered) = (self.clone(), answered.clone());
                        asked.spawn_local(
                            async move { drop(answered.send(job.answer(number, prompt, is_typed).await)) },
                        );
                        while asked.try_join_next().is_some() {}
                    }
                    Ok(RowRequest::Finish { has_failed: false }) => return Ending::Ok,
                    _ => return Ending::Failed(Fault::new("EIO", "the job did not answer every row")),
                }
            }
            Ending::Cancelled
        };
        let answering = async {
            let mut ready: Vec<RowAnswer> = Vec::new();
            while answers.recv_many(&mut ready, 256).await > 0 {
                let lines: Vec<u8> = ready
                    .drain(..)
                    .inspect(|answer| spent.add(&answer.spent))
                    .flat_map(|answer| line(&answer))
                    .collect();
                let _ = tokio::io::AsyncWriteExt::write_all(writer, &lines).await;
            }
        };
        let ending = tokio::select! {
            ending = asking => ending,
            ending = self.run.halted() => ending,
            () = answering => Ending::Cancelled,
        };
        self.run.halt(Ending::Cancelled);
        asked.join_all().await;
        while let Ok(answer) = answers.try_recv() {
            spent.add(&answer.spent);
        }
        (ending, spent)
    }

    async fn answer(&self, number: usize, prompt: String, is_typed: bool) -> RowAnswer {
        let run = Rc::new(unattended(Opening::new(self.run.id().clone(), prompt, self.run.opening.cwd.clone())));
        let options = SendOptions { schema: self.options.schema.clone().filter(|_| is_typed), ..self.options.clone() };
        let mut turn =
            HostTurn::new(self.agent.root.clone(), run.clone(), run.id().clone(), self.definition.clone(), options);
        let backend = self.agent.backends.serving(&self.definition.backend);
        let halting = async {
            run.halt(self.run.halted().await);
            std::future::pending().await
        };
        let ending = tokio::select! {
            ending = backend.answer(&mut turn) => ending,
            never = halting => never,
        };
        let fault = match ending {
            Ok(Ending::Ok) => None,
            Ok(Ending::Cancelled) => Some(Fault::new("EIO", "the agent ended its turn with no answer")),
            Ok(Ending::Failed(fault)) | Err(fault) => Some(fault),
        };
        RowAnswer { number, text: turn.answer.text, failure: fault.map(Fault::into_failure), spent: turn.spent }
    }
}
