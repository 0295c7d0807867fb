//! Jobs: finds the inputs, plans every output, and then executes that plan.

mod animation_output;
mod destination;
mod discover;
mod execute;
mod history;
mod inputs;
mod job;
mod pairs;
mod plan;
mod plates;
mod scan;
mod schedule;
mod select;
mod source;
mod tracked_shard;
mod write_outputs;

pub(crate) use destination::Destination;
pub(crate) use discover::{Discovery, InputFile, compare_naturally};
pub(crate) use execute::{OutputHandler, execute_plan};
#[cfg(feature = "compare")]
pub(crate) use history::History;
pub use job::Job;
pub use plan::Task;
pub(crate) use plates::{is_plate, parse_composite_name};
pub use select::{Frames, Selection, Shard};
pub use write_outputs::{Outcome, Writing};
