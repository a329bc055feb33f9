use crate::app::runtime::Runtime;
use crate::app::{Caller, Place, Result, error, select};
use crate::history::Tree;
use crate::host::store::Root;

/// The local root, for a command that changes it.
pub fn writable_root(caller: &dyn Caller, tree: &Tree) -> Result<Root> {
    if Runtime::of_tree(caller, tree) == Runtime::CortexFs {
        let what = format!("{} is a CortexFS tree, which this command never changes", tree.layout.root.display());
        let next_step = format!("Select the local root first: $env.CTX_ROOT = {:?}", select::local_root(caller)?);
        return Err(error(what, "needs the local host", Place::Command, next_step));
    }
    let root = Root::new(tree.layout.root.clone());
    root.check_format()?;
    Ok(root)
}
