//! The ways that one request can fail.

use std::error::Error;
use std::time::Duration;

use super::refusal::ServerRefusal;
use crate::host::fault::{Fault, Result};

pub enum RequestFailure {
    /// The server said no, and another request may do better.
    Refused(ServerRefusal),
    Broken(Fault),
}

impl From<Fault> for RequestFailure {
    fn from(fault: Fault) -> Self {
        Self::Broken(fault)
    }
}

/// How long a server may stay silent.
#[derive(Clone, Copy)]
pub struct Patience(pub Duration);

impl Patience {
    pub async fn wait<T>(self, next: impl Future<Output = T>) -> Result<T> {
        tokio::time::timeout(self.0, next).await.map_err(|_| {
            Fault::new("ETIMEDOUT", format!("the model server sent nothing for {:?}", self.0))
                .help("Check the server. If it is only slow, add the agent again with a longer --timeout.")
        })
    }
}

/// The innermost reason. The layers around it only say that a request failed.
pub fn cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string()
}
