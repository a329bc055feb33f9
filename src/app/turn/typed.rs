//! A reply as a value of a given type.

use super::approvals::Approvals;
use super::request::Turn;
use crate::abi::extension::Access;
use crate::app::{Caller, Given, Result, error};
use crate::shape::{Shape, Typed};

/// Asks for a value of this shape, and gives a reply that misses it one chance to be corrected.
pub fn ask_typed(caller: &dyn Caller, mut turn: Turn, shape: &Given<Shape>, task: &str) -> Result<Typed> {
    let Given { item: shape, place } = shape;
    turn.options.schema = shape.schema();
    let mut first = turn.send(caller, &shape.prompt(task))?;
    let reply = first.collect()?;
    let mismatch = match shape.read(reply) {
        Ok(value) => return Ok(value),
        Err(mismatch) => mismatch,
    };
    // The work was done in the first turn, and must not be done twice.
    turn.approvals = Approvals::default();
    turn.options.images.clear();
    turn.options.access = Access::TextOnly;
    let mut repair = turn.send(caller, &shape.repair_prompt(task, reply, &mismatch))?;
    shape.read(repair.collect()?).map_err(|mismatch| {
        let next_step =
            "It was asked twice. Try a simpler type or a clearer prompt, or leave out --as to see the text.";
        error(format!("The reply does not fit: {mismatch}"), "this type", *place, next_step)
    })
}
