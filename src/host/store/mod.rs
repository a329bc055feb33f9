//! The local root on disk. Nothing else writes there.

mod batch;
mod child;
mod definition;
pub mod files;
mod index;
mod log;
mod pack;
mod recovery;
mod root;
mod session;

pub use batch::BatchFolder;
pub use child::Child;
pub use definition::{Backend, ChatSettings, Definition};
pub use index::{Index, KnownRun, RunIndex};
pub use log::{Log, record};
pub use pack::PackItem;
pub use root::Root;
pub use session::{Ending, Opening, Session};
