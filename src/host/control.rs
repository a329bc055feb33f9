//! What the extension's requests do to the host's work.

use std::collections::HashSet;

use super::fault::Result;
use super::requests::Client;
use super::spawn::Spawned;
use super::store::Ending;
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
    let spawned = Spawned::receive(&work.roster, batch, &mut client.reader).await?;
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
