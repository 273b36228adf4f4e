//! The table functions that sum weights over the frames of stacks. SQL would need a row for each frame of each stack,
//! which can be a hundred million rows for an answer of ten.

mod function_weights;
mod input;
mod stack_tree;
mod tree_steps;

pub use self::function_weights::function_weights;
pub use self::stack_tree::stack_tree;
