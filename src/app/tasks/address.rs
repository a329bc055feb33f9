//! A child task: how it is named, and what it has come to.

use crate::abi::{Name, SessionArea, State, file};
use crate::app::runtime::Runtime;
use crate::app::{Place, Result, error};
use crate::history::{Child, Session, Tree};
use crate::shape::{Shape, Typed};

/// The child that a piped row names.
#[derive(Clone)]
pub struct ChildAddress {
    pub parent_agent: Name,
    pub parent_session: Name,
    pub name: Name,
}

/// Children as they are now, each with the session that lists it.
pub struct Family {
    pub runtime: Runtime,
    pub children: Vec<(Session, Child)>,
}

/// Where a child's folder is.
pub struct ChildRef {
    pub parent: Session,
    pub name: Name,
}

impl ChildRef {
    pub fn at(tree: &Tree, address: ChildAddress) -> Self {
        Self {
            parent: tree.session(&SessionArea::Own, &address.parent_agent, address.parent_session),
            name: address.name,
        }
    }

    pub fn read(&self) -> Result<Child> {
        self.parent.child(&self.name).ok_or_else(|| {
            let what =
                format!("Session `{}` of `{}` has no child `{}`", self.parent.name, self.parent.agent, self.name);
            error(what, "needs it", Place::Command, "It may have been deleted. `agent children` lists those there are.")
        })
    }

    /// Reads the status alone, as a wait asks this of every child at every poll.
    pub fn is_unfinished(&self) -> bool {
        !self.parent.child_status(&self.name).and_then(|status| State::parse(&status)).is_some_and(State::has_ended)
    }
}

impl Family {
    pub(super) fn read(runtime: Runtime, children: Vec<ChildRef>) -> Result<Self> {
        let children = children.into_iter().map(|child| child.read().map(|read| (child.parent, read)));
        Ok(Self { runtime, children: children.collect::<Result<_>>()? })
    }
}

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
