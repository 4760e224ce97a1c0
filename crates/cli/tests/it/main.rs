#![cfg(test)]

mod chat;
mod check;
mod config;
mod connect;
mod home;
mod manage;
mod pull;
mod scenario;
mod search;
mod serve;
mod site;
mod tools;
mod transfer;
mod view;
