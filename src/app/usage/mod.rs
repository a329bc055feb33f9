//! What the agents have spent, from a store of every billed request that has been seen.

mod gather;
mod projects;
mod report;
mod store;

pub use gather::note_unstored;
pub use report::{Group, GroupKey, Grouping, Since, UsageRequest, usage};
pub use store::UsageStore;

use super::{Caller, Place, Result, error};
use crate::cost::Prices;

/// The list prices, under the `prices` setting.
pub fn prices(caller: &dyn Caller) -> Result<Prices> {
    caller.setting_json("prices")?.map_or(Ok(Prices::default()), Prices::with).map_err(|why| {
        let next_step = "Give dollars a million tokens, as in {my-model: {input: 3, output: 15, cache_read: 0.3}}.";
        error(format!("$env.config.plugins.agent.prices can't be read: {why}"), "needs it", Place::Command, next_step)
    })
}
