//! The programs and packages that commands have, as seen from inside the sandbox.

use std::collections::BTreeSet;
use std::time::Duration;

use knowhow_sandbox::{COMMON_PACKAGES, Command, Error, Output, Sandbox};
use knowhow_skill::{Need, NeedKind};

/// It lists all that there is, so no skill's text gets into a command.
const PROGRAMS: &str = r#"IFS=:
for folder in $PATH; do
    for file in "$folder"/*; do [ -f "$file" ] && [ -x "$file" ] && echo "program ${file##*/}"; done
done
"#;
const PYTHON_PACKAGES: &str =
    r#"python3 -c 'import importlib.metadata as m; [print("python", d.name) for d in m.distributions()]'"#;

/// What a new conversation's commands have. Node packages are only ever installed by a conversation.
#[derive(Debug, Default)]
pub struct Inventory(BTreeSet<Need>);

impl Inventory {
    /// Runs one command in `sandbox`, or none if `wanted` has no program or Python package. It downloads nothing.
    pub async fn take(sandbox: &dyn Sandbox, wanted: &[&Need]) -> Result<Self, Error> {
        let kinds: BTreeSet<_> = wanted.iter().map(|need| need.kind).collect();
        let (mut found, mut script) = (BTreeSet::new(), String::new());
        if kinds.contains(&NeedKind::Program) {
            script.push_str(PROGRAMS);
        }
        if kinds.contains(&NeedKind::PythonPackage) {
            if sandbox.is_prepared().await {
                script.push_str(PYTHON_PACKAGES);
            } else {
                // Starting Python would install these, and its first real use will.
                found.extend(
                    COMMON_PACKAGES.iter().filter_map(|name| Need::new(NeedKind::PythonPackage, name)),
                );
            }
        }
        if !script.is_empty() {
            found.extend(run(sandbox, script).await?.lines().filter_map(parse));
        }
        Ok(Self(found))
    }

    /// Whether it has this program or package.
    pub fn has(&self, need: &Need) -> bool {
        self.0.contains(need)
    }
}

async fn run(sandbox: &dyn Sandbox, script: String) -> Result<String, Error> {
    let root = tempfile::tempdir()?;
    let mut command = Command::in_folder(script, root.path());
    command.limits.time = Duration::from_secs(20);
    let mut printed = Vec::new();
    let mut collect = |output: Output<'_>| {
        if let Output::Printed(bytes) = output {
            printed.extend_from_slice(bytes);
        }
    };
    if let Some(limit) = sandbox.run(command, &mut collect).await?.limit {
        return Err(std::io::Error::other(format!("listing its programs hit {limit}")).into());
    }
    Ok(String::from_utf8_lossy(&printed).into_owned())
}

fn parse(line: &str) -> Option<Need> {
    match line.split_once(' ')? {
        ("program", name) => Need::new(NeedKind::Program, name),
        ("python", name) => Need::new(NeedKind::PythonPackage, name),
        _ => None,
    }
}
