//! `knowhow doctor`: checks the sandbox on this machine, and installs the common packages.

use std::process::ExitCode;

use anyhow::ensure;
use knowhow::sandbox::{Bubblewrap, Command, Output, Sandbox as _, Unavailable};

use crate::settings::{AppArgs, Sandbox, data_folder};
use crate::terminal::{self, printable};

/// It prints a line for each program, as commands find it.
const VERSIONS: &str = r#"for program in python node; do
    printf '%-10s%s\n' "$program" "$("$program" --version 2>/dev/null || echo "not found")"
done"#;

#[derive(clap::Args)]
#[group(id = "doctor")]
pub(crate) struct Args {
    #[command(flatten)]
    app: AppArgs,
}

pub(crate) async fn run(Args { app }: Args) -> anyhow::Result<ExitCode> {
    let config = app.read_config()?;
    let folder = data_folder(&app, &config);
    let settings = match Sandbox::resolve(&config, folder.as_deref())? {
        Sandbox::On(settings) => *settings,
        Sandbox::Off(reason) => return say("sandbox", &format!("off. {reason}")).map(|()| ExitCode::SUCCESS),
    };
    folder.as_deref().map(crate::data::create).transpose()?;
    let (packages, sandbox) = (settings.packages.join(", "), Bubblewrap::new(settings));
    if let Err(Unavailable { reason, fix }) = sandbox.check().await {
        say("sandbox", &format!("doesn't work, so agents can't run commands. {reason}"))?;
        say("fix", &fix)?;
        return Ok(ExitCode::FAILURE);
    }
    say("sandbox", "works")?;
    sandbox.prepare(&mut |step| terminal::note(step)).await?;
    say("packages", &packages)?;

    let scratch = tempfile::tempdir()?;
    let mut printed = Vec::new();
    let mut collect = |output: Output<'_>| {
        if let Output::Printed(bytes) = output {
            printed.extend_from_slice(bytes);
        }
    };
    let outcome = sandbox.run(Command::in_folder(VERSIONS, scratch.path()), &mut collect).await?;
    terminal::content(&printed)?;
    ensure!(outcome.exit_code == 0, "A command in the sandbox failed with exit code {}.", outcome.exit_code);
    Ok(ExitCode::SUCCESS)
}

fn say(topic: &str, text: &str) -> anyhow::Result<()> {
    Ok(terminal::content(format!("{topic:10}{}\n", printable(text)).as_bytes())?)
}
