#![cfg(test)]

mod chat;
mod check;
mod config;
mod home;
mod manage;
mod pull;
mod scenario;
mod search;
mod serve;
mod tools;
mod transfer;
mod view;
