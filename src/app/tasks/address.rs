use crate::abi::{Name, Shelf, State};
use crate::app::runtime::Runtime;
use crate::app::{Place, Result, error};
use crate::history::{Child, Session, Tree};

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
        Self { parent: tree.session(&Shelf::Own, &address.parent_agent, address.parent_session), name: address.name }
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
