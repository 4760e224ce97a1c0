//! `knowhow skill check` on a folder of skills, beside the format's reference validator.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, ensure};

use crate::server::Program;
use crate::{compare, median};

const ROUNDS: usize = 7;
/// In one process, as starting Python for each skill would be most of the time. It raises on some real files.
const VALIDATE: &str = "
import contextlib, pathlib, sys
from skills_ref import validate
for file in pathlib.Path(sys.argv[1]).rglob('SKILL.md'):
    with contextlib.suppress(Exception):
        validate(file.parent)
";

pub(crate) fn report(program: &Program, folder: &Path, python: &Path) -> anyhow::Result<()> {
    let (mut ours, mut theirs) = (program.command(folder), Command::new(python));
    ours.args(["skill", "check", "."]).stdout(Stdio::piped());
    theirs.args(["-c", VALIDATE]).arg(folder).stderr(Stdio::inherit());
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (command, times) in [&mut ours, &mut theirs].into_iter().zip(&mut times) {
            let began = Instant::now();
            let output = command
                .output()
                .with_context(|| format!("{} can't be run", command.get_program().display()))?;
            times.push(began.elapsed().as_secs_f64() * 1000.0);
            // Ours fails if it has found an error, but then it says so.
            ensure!(output.status.success() || !output.stdout.is_empty(), "the folder wasn't checked");
        }
    }
    compare("Checking the folder, ms", &times.map(median), 0);
    Ok(())
}
