//! What the extension's requests do to the host's work.

use std::collections::HashSet;

use super::fault::Result;
use super::requests::{Client, check_session};
use super::spawn::Spawned;
use super::store::{Definition, Ending};
use super::workload::Workload;
use crate::abi::Name;
use crate::abi::extension::{Batch, ControlReply, Env};

pub fn supply(work: &Workload, agent: &Name, env: &Env) -> ControlReply {
    for spawned in work.batches().iter().filter(|spawned| spawned.is_waiting() && spawned.batch.agent == *agent) {
        spawned.start(env);
    }
    ControlReply::Accepted
}

pub async fn spawn(work: &Workload, batch: Batch, env: &Env, client: &mut Client) -> Result<ControlReply> {
    let spawned = Spawned::receive(&work.roster, batch, env, &mut client.reader).await?;
    spawned.start(env);
    work.add_batch(spawned);
    Ok(ControlReply::Accepted)
}

pub async fn cancel_children(work: &Workload, names: Vec<Name>) -> ControlReply {
    let (names, batches) = (HashSet::<Name>::from_iter(names), work.batches());
    let cancelled = batches.iter().map(|spawned| spawned.halt(&Ending::Cancelled, |name| names.contains(name))).sum();
    for spawned in &batches {
        spawned.settled().await;
    }
    ControlReply::Stopped { cancelled }
}

pub async fn offer(work: &Workload, agent: &Name, cwd: &str, env: &Env) -> Result<ControlReply> {
    let definition = Definition::load(&work.roster.root, agent)?;
    definition.follow_log(env);
    let backend = work.roster.agent(agent).backends.serving(&definition.backend);
    backend.offer(&work.roster.root, &definition, cwd, env).await.map(ControlReply::Offered)
}

pub async fn remove_session(work: &Workload, agent: &Name, session: &Name) -> Result<ControlReply> {
    check_session(session)?;
    let mut cancelled = 0;
    // A send may come while earlier runs are being ended.
    loop {
        cancelled += work.stop(&Ending::Cancelled, Some(agent), Some(session)).await;
        if !work.roster.agent(agent).runs().iter().any(|run| run.is_in(session)) {
            return work.roster.root.remove_session(agent, session).map(|()| ControlReply::Stopped { cancelled });
        }
    }
}
