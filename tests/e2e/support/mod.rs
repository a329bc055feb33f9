mod sandbox;
mod server;
mod terminal;

use std::time::{Duration, Instant};

pub use sandbox::{MODULE, Outcome, PLUGIN, Sandbox, data, nu_binary};
pub use server::{Peer, Server};
pub use terminal::Terminal;

/// How long a test waits before it calls something a hang. It is no speed target.
pub const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
