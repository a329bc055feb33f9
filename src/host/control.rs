//! The extension's requests, on the host's own socket.

use std::rc::Rc;

use serde_json::json;

use super::fault::Result;
use super::requests::Client;
use super::server::Host;
use super::spawn::Spawned;
use super::store::Ending;
use super::text::line;
use super::wire::read_request;
use crate::abi::MAX_REQUEST_BYTES;
use crate::abi::extension::{Control, ControlReply};

pub async fn serve(host: &Rc<Host>, client: &mut Client) -> Result<()> {
    let reply = match read_request(&mut client.reader, MAX_REQUEST_BYTES).await? {
        Control::Hello { build } if build > host.build && host.is_idle(1) => {
            host.shut_down(Ending::interrupted()).await;
            ControlReply::Retiring
        }
        Control::Hello { .. } => {
            host.listen_for_agents()?;
            let waiting = host.batches().into_iter().filter(|spawned| spawned.is_waiting());
            let mut waiting: Vec<_> = waiting.map(|spawned| spawned.batch.agent.clone()).collect();
            waiting.sort();
            waiting.dedup();
            ControlReply::Ready { waiting }
        }
        Control::Supply { agent, env } => {
            for spawned in host.batches().iter().filter(|spawned| spawned.is_waiting() && spawned.batch.agent == agent)
            {
                spawned.start(&env);
            }
            ControlReply::Accepted
        }
        Control::Spawn { batch, env } => {
            let spawned = Spawned::receive(host, *batch, &mut client.reader).await?;
            spawned.start(&env);
            host.add_batch(spawned);
            ControlReply::Accepted
        }
        Control::CancelChildren { names } => {
            let names: std::collections::HashSet<_> = names.into_iter().collect();
            let batches = host.batches();
            let halt = |spawned: &Rc<Spawned>| spawned.halt(&Ending::Cancelled, |name| names.contains(name));
            let cancelled = batches.iter().map(halt).sum();
            for spawned in &batches {
                spawned.settled().await;
            }
            ControlReply::Stopped { cancelled }
        }
        Control::Stop { agent: None, .. } => {
            ControlReply::Stopped { cancelled: host.shut_down(Ending::Cancelled).await }
        }
        Control::Stop { agent: Some(agent), session } => {
            ControlReply::Stopped { cancelled: host.stop(&Ending::Cancelled, Some(&agent), session.as_ref()).await }
        }
    };
    client.write(&line(&json!(reply))).await;
    Ok(())
}
