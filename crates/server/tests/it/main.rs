#![cfg(test)]

mod access;
mod compaction;
mod completions;
mod conversations;
mod folders;
mod harness;
mod import;
mod mcp;
mod named_skill;
mod operations;
mod prefix;
mod protocol;
mod read_skill;
mod replicas;
mod rest;
mod save_skill;
mod search;
mod share;
mod skills;
mod start;
mod tokens;
mod tools;
mod turns;
mod usage;
mod vendors;
mod web;
