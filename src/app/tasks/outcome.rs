use crate::abi::{State, file};
use crate::history::Child;
use crate::shape::{Shape, Typed};

/// What a child has come to.
pub enum ChildOutcome {
    /// It has no result, or none of the type that was asked for, and has not failed.
    Nothing,
    Text(String),
    Typed(Typed),
    Failed(String),
}

pub fn outcome(child: &Child) -> ChildOutcome {
    let shape = child.control(file::RESULT_TYPE).and_then(|shape| Shape::parse(&shape).ok());
    match (child.status.as_deref().and_then(State::parse), &child.problem, shape) {
        (_, Some(problem), _) => ChildOutcome::Failed(problem.clone()),
        (Some(State::Error), ..) if child.result.is_empty() => {
            ChildOutcome::Failed("No reason was stored. The disk may be full.".into())
        }
        (Some(State::Error), ..) => ChildOutcome::Failed(child.result.clone()),
        (Some(State::Done), _, Some(shape)) => match shape.read(&child.result) {
            Ok(value) => ChildOutcome::Typed(value),
            Err(mismatch) => ChildOutcome::Failed(mismatch.to_string()),
        },
        (.., None) if !child.result.is_empty() => ChildOutcome::Text(child.result.clone()),
        _ => ChildOutcome::Nothing,
    }
}
