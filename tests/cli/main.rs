//! Tests through the binary.
#![cfg(unix)]
// Helpers unwrap as freely as the tests that call them.
#![allow(clippy::unwrap_used)]

mod accept;
mod bad_input;
mod baseline;
mod cases;
mod catalogue;
mod causes;
mod check;
mod codes;
mod commands;
mod depth;
mod destinations;
mod evidence;
mod explain;
mod faults;
mod fix;
mod fleet;
mod formats;
mod fuzz;
mod gate;
mod history;
mod hook;
mod hosts;
mod layers;
mod layout;
mod live;
mod live_hosts;
mod manual;
mod matchers;
mod mutate;
mod onboard;
mod organisation;
mod os_sandbox;
mod phases;
mod policy;
mod probe;
mod properties;
mod released;
mod samples;
mod sandbox;
mod saving;
mod scan;
mod screen;
mod secrets;
mod support;
mod systems;
mod together;
mod view;
mod waivers;
mod wire;
mod wire_hosts;
mod writing;
