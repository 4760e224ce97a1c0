#![cfg(test)]

mod folders;
mod harness;
mod named_skill;
mod prefix;
mod protocol;
mod read_skill;
mod start;
mod tools;
mod turns;
