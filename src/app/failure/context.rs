//! A failure as the subject of the user's own prompt.

use super::state::chosen_failure;
use crate::app::{Caller, Given, Result, error};
use crate::failure::background;

/// The command, the redacted excerpt and any analysis of the failure that `which` names: an id, or `last`.
pub fn context(caller: &dyn Caller, which: &Given<String>) -> Result<String> {
    let id = match (which.item.as_str(), which.item.parse()) {
        ("last", _) => None,
        (_, Ok(id)) => Some(Given { item: id, place: which.place }),
        (other, Err(_)) => {
            let next_step = "Give `last`, or an id from `agent failures`.";
            return Err(error(format!("`{other}` names no failure"), "not an id", which.place, next_step));
        }
    };
    Ok(background(&chosen_failure(caller, id.as_ref())?))
}
