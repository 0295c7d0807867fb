//! Threads, memory, instruction sets and child processes. Nothing here is specific to images.

mod allocation;
mod handoff;
mod memory_budget;
pub(crate) mod pipeline;
pub(crate) mod process;
pub(crate) mod simd;
mod sync;
mod thread_pool;

pub(crate) use allocation::{
    TryMapArray, allocate_capacity, allocate_zeroed, resize_buffer, try_collect, try_copy,
    try_extend, try_reserve, write_to_vec,
};
pub(crate) use handoff::{Generations, Handoff, HandoffChain};
pub(crate) use memory_budget::MemoryBudget;
pub(crate) use simd::vectorized;
pub(crate) use sync::lock;
pub(crate) use thread_pool::Parallelism;
