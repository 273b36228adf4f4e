//! End-to-end tests: they run the `xparq` binary on simulated and on real traces.

mod attribution;
mod baselines;
#[cfg(feature = "cluster")]
mod cluster;
mod compare;
mod crashes;
mod damage;
mod demo;
#[path = "../decoder/division.rs"]
mod division;
mod docs;
mod engine;
mod events;
mod exports;
mod formats;
mod gate;
mod harness;
mod inputs;
mod jit;
mod lake;
mod lake_cache;
mod layout;
mod limits;
mod listings;
#[cfg(unix)]
mod manual;
mod notebooks;
mod object_store;
mod operations;
mod output;
mod ownership;
mod pages;
mod real;
mod real_traces;
mod regions;
mod released;
mod released_api;
mod reports;
mod sql_functions;
mod stored_waits;
mod symbol_oracles;
mod symbol_servers;
mod symbols;
mod tagging;
mod time_joins;
mod timelines;
mod tools;
mod trees;
mod untidy;
mod wait_chains;
mod waiting;
mod xperf;
