use crate::app::{Error, Place, error};
use crate::host::Fault;

pub fn host_error(fault: Fault, place: Place) -> Error {
    let mut what = fault.message;
    if let Some(first) = what.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    error(what, "needed here", place, fault.help.as_deref().unwrap_or("`agent doctor` checks the set-up."))
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        host_error(fault, Place::Command)
    }
}
