//! Child processes that see only what they are given, and that leave nothing running behind them.

mod child;
mod environment;
mod tail;
mod tree;

pub(crate) use child::Group;
pub use child::{Child, Exit};
pub use environment::Environment;
pub use tail::Tail;
pub use tree::Marker;
