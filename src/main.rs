//! census shows which control stands in front of each route an AI coding agent can take.

mod catalogue;
mod command;
mod document;
mod hosts;
mod machine;
mod model;
mod shell;

fn main() {}
