//! Reads a CTX tree: agents, sessions, logs, tools and children. It never writes.

mod agent;
mod children;
mod descendants;
pub mod files;
mod lines;
mod log;
mod runs;
mod search;
mod session;
mod tools;

use std::io;
use std::path::PathBuf;

pub use agent::Agent;
pub use children::Child;
pub use descendants::Descendants;
pub use log::{Entry, Log, Query, Scan, scan_all};
pub use runs::OnProblem;
pub use search::Search;
pub use session::Session;
pub use tools::Tool;

use crate::abi::{Layout, LineError};

#[derive(Clone, Debug)]
pub struct Tree {
    pub layout: Layout,
    /// No `CTX_HOME` was given, so an agent's sessions may be under its owner's home.
    pub home_is_default: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum TreeError {
    #[error("Can't read {}: {source}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    /// `line` counts from 1, as editors do. Reading can go on after it.
    #[error("{}:{line} is damaged: {error}", path.display())]
    Damaged { path: PathBuf, line: u64, error: LineError },
}

impl TreeError {
    fn unreadable(path: impl Into<PathBuf>, source: io::Error) -> Self {
        Self::Unreadable { path: path.into(), source }
    }
}

/// How many threads share a read. More than a few gain nothing on the page cache.
fn workers() -> usize {
    static WORKERS: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| std::thread::available_parallelism().map_or(1, |cores| cores.get().min(4)));
    *WORKERS
}

/// Maps items in order, on several threads if each would get at least `least` of them.
fn in_parallel<T: Sync, R: Send>(items: &[T], least: usize, map: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let map_all = |share: &[T]| share.iter().map(&map).collect::<Vec<R>>();
    let mut shares = items.chunks(items.len().div_ceil(workers()).max(least));
    let first = shares.next().unwrap_or_default();
    std::thread::scope(|scope| {
        let others: Vec<_> = shares.map(|share| scope.spawn(|| map_all(share))).collect();
        let mut results = map_all(first);
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    })
}
