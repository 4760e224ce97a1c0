//! What takes the place of bubblewrap on systems other than 64-bit Linux.

use std::env::consts::{ARCH, OS};

use async_trait::async_trait;

use crate::{Command, Error, Outcome, Output, Sandbox, Settings, Unavailable};

/// The default sandbox. It needs Linux, so on this system it only says that it is unavailable.
#[derive(Debug)]
pub struct Bubblewrap(Unavailable);

impl Bubblewrap {
    /// Makes a sandbox that refuses every command.
    pub fn new(_: Settings) -> Self {
        Self(Unavailable {
            reason: format!("The sandbox needs 64-bit Linux, and this system is {OS} on {ARCH}."),
            fix: "Run Knowhow in a Linux virtual machine or container, or on Windows in WSL 2.".to_owned(),
        })
    }
}

#[async_trait]
impl Sandbox for Bubblewrap {
    async fn check(&self) -> Result<(), Unavailable> {
        Err(self.0.clone())
    }

    async fn prepare(&self, _: &mut (dyn for<'a> FnMut(&'a str) + Send)) -> Result<(), Error> {
        Err(self.0.clone().into())
    }

    async fn run(
        &self,
        _: Command,
        _: &mut (dyn for<'a> FnMut(Output<'a>) + Send),
    ) -> Result<Outcome, Error> {
        Err(self.0.clone().into())
    }
}
