//! Runs failed and cancelled children again, in their own folders and sessions.

use super::fault::{Fault, Result};
use super::spawn::Spawned;
use super::store::{Root, StoredSession, files};
use super::wire::fresh_child_name;
use super::workload::Workload;
use crate::abi::extension::{Batch, ControlReply, DEFAULT_JOBS, Env};
use crate::abi::{Name, State, file};

pub async fn retry(
    work: &Workload,
    parent: &StoredSession,
    mut names: Vec<Name>,
    (approve, approve_all): (Option<&[String]>, bool),
    follow_up: Option<String>,
    env: &Env,
) -> Result<ControlReply> {
    // A child gets its status a moment before its worker lets go of it.
    while work.batches().iter().any(|spawned| spawned.is_finishing(&names)) {
        tokio::time::sleep(std::time::Duration::from_millis(5)).await;
    }
    let is_due = |state: State| state.has_ended() && (state != State::Done || follow_up.is_some());
    names.retain(|name| parent.child(name).status().is_some_and(is_due));
    names.sort();
    names.dedup();
    for names in names.chunk_by(|a, b| Batch::id_of(a) == Batch::id_of(b)) {
        let spawn =
            parent.spawn_of(&names[0]).map_or_else(|| pieced_together(&work.roster.root, parent, &names[0]), Ok)?;
        let batch = Batch {
            id: fresh_child_name(),
            count: 0,
            retried: names.to_vec(),
            approve: [&spawn.approve, approve.unwrap_or_default()].concat(),
            expects_refusals: spawn.expects_refusals || approve.is_some(),
            approve_all: spawn.approve_all || approve_all,
            follow_up: follow_up.clone(),
            ..spawn
        };
        work.roster.root.batch(&batch.id).commit(&batch)?;
        for child in names.iter().map(|name| parent.child(name)) {
            if follow_up.is_some() { child.reopen()? } else { child.reset()? }
        }
        let spawned = Spawned::new(&work.roster, batch)?;
        spawned.start(env);
        work.add_batch(spawned);
    }
    Ok(ControlReply::Accepted)
}

/// The first release kept no record of a spawn that had ended, so its approvals are not known.
fn pieced_together(root: &Root, parent: &StoredSession, name: &Name) -> Result<Batch> {
    let child = parent.child(name);
    let agent = child.value(file::AGENT).and_then(|agent| Name::new(&agent).ok());
    let agent = agent.ok_or_else(|| Fault::invalid(format!("the child {name} names no agent")))?;
    let own = root.session(&agent, name);
    Ok(Batch {
        id: name.clone(),
        count: 0,
        cwd: files::value(&(if own.path.is_dir() { &own } else { parent }).path.join(file::CWD)),
        agent,
        parent_agent: parent.agent.clone(),
        parent_session: parent.name.clone(),
        jobs: DEFAULT_JOBS,
        shape: child.value(file::RESULT_TYPE),
        approve: Vec::new(),
        approve_all: false,
        choices: Default::default(),
        base: None,
        retried: Vec::new(),
        expects_refusals: false,
        max_ms: None,
        fork: None,
        must_query: false,
        follow_up: None,
    })
}
