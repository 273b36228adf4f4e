//! End-to-end tests: they run the `xparq` binary on simulated and on real traces.

mod attribution;
mod baselines;
mod damage;
mod demo;
mod docs;
mod formats;
mod harness;
mod inputs;
mod lake;
mod listings;
mod output;
mod real;
mod real_traces;
mod reports;
mod schedules;
mod symbols;
mod trees;
mod waiting;
mod xperf;
