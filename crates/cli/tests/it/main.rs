#![cfg(test)]

mod chat;
mod check;
mod config;
mod home;
mod serve;
mod view;
