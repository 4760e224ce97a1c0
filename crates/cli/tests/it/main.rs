#![cfg(test)]

mod chat;
mod check;
mod config;
mod connect;
mod home;
mod imports;
mod manage;
mod pull;
mod scenario;
mod search;
mod serve;
mod site;
mod tools;
mod transfer;
mod view;
