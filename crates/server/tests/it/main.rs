#![cfg(test)]

mod access;
mod batching;
mod bodies;
mod compaction;
mod completions;
mod conversations;
mod expiry;
mod folders;
mod harness;
mod import;
#[cfg(unix)]
mod links;
mod mcp;
mod named_skill;
mod operations;
mod prefix;
mod protocol;
mod read_skill;
mod refresh;
mod replicas;
mod rest;
mod save_skill;
mod search;
mod share;
mod skill_list;
mod skills;
mod start;
mod tokens;
mod tools;
mod turns;
mod usage;
mod vendors;
mod web;
