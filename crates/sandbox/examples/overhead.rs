//! Measures what the sandbox costs: `cargo run --release -p knowhow-sandbox --example overhead`.

use std::error::Error;
use std::path::Path;
use std::time::{Duration, Instant};

use knowhow_sandbox::{Bubblewrap, Command, Output, Sandbox, Settings};

type Outcome<T> = Result<T, Box<dyn Error>>;

async fn time(sandbox: &Bubblewrap, folder: &Path, script: &str) -> Outcome<Duration> {
    let command = Command::in_folder(script, folder);
    let mut show = |output: Output<'_>| {
        if let Output::Printed(bytes) = output {
            print!("{}", String::from_utf8_lossy(bytes));
        }
    };
    let start = Instant::now();
    match sandbox.run(command, &mut show).await?.exit_code {
        0 => Ok(start.elapsed()),
        code => Err(format!("`{script}` ended with exit code {code}").into()),
    }
}

#[tokio::main]
async fn main() -> Outcome<()> {
    let root = tempfile::tempdir()?;
    let folder = |name: &str| root.path().join(name);
    let sandbox = Bubblewrap::new(Settings::new(folder("cache")));
    let start = Instant::now();
    sandbox.check().await?;
    println!("first check: {:.1?}", start.elapsed());

    let mut added = Vec::new();
    for _ in 0..101 {
        let start = Instant::now();
        std::process::Command::new("bash").args(["-c", "true"]).status()?;
        let plain = start.elapsed();
        added.push(time(&sandbox, &folder("one"), "true").await?.saturating_sub(plain));
        // The kernel takes a sandbox apart after its command has returned.
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    added.sort();
    println!(
        "added to `bash -c true`: least {:.1?}, median {:.1?}, 90th percentile {:.1?}",
        added[0], added[50], added[90]
    );

    let (start, folders) =
        (Instant::now(), (0..200).map(|number| folder(&number.to_string())).collect::<Vec<_>>());
    futures_util::future::try_join_all(folders.iter().map(|folder| time(&sandbox, folder, "sleep 1")))
        .await?;
    println!("200 conversations run `sleep 1` at once: {:.1?}", start.elapsed());

    if std::env::args().any(|argument| argument == "--no-downloads") {
        return Ok(());
    }
    let start = Instant::now();
    sandbox.prepare(&mut |line| println!("  {line}")).await?;
    println!("the common packages: {:.1?}", start.elapsed());
    for script in [
        "python -c pass",
        "pip install -q requests",
        "python -m pip install -q requests",
        "pip install -q scipy",
        "npm install -s docx",
    ] {
        let first = time(&sandbox, &folder(&format!("first {script}")), script).await?;
        let second = time(&sandbox, &folder(&format!("second {script}")), script).await?;
        println!("`{script}`: {first:.2?} in the first conversation, {second:.2?} in the second");
    }
    Ok(())
}
