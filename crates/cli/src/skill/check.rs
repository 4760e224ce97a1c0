//! `knowhow skill check`: diagnostics like a compiler's.

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::ExitCode;

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};
use anstream::{AutoStream, ColorChoice};
use knowhow::format::{self, Found, Problem, Severity};
use rayon::prelude::*;
use serde_json::json;

use crate::output::Output;
use crate::target::Target;
use crate::terminal::{self, count, printable};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Skills' folders, folders of them, or SKILL.md files
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Hold to the open Agent Skills spec
    #[arg(long)]
    strict: bool,
}

pub(super) async fn run(args: &Args, output: Output, target: &Target) -> anyhow::Result<ExitCode> {
    let mut found = Vec::new();
    for path in &args.paths {
        found.extend(format::scan(path, |_| {})?);
    }
    let mut seen = HashSet::new();
    found.retain(|found| seen.insert(found.path.clone()));
    format::mark_shadowed(&mut found);
    format::lint_folders(&mut found);
    if args.strict {
        found.iter_mut().for_each(format::hold_to_spec);
    }
    super::needs::note(&mut found, target).await;

    let with = |severity| found.iter().flat_map(|f| &f.problems).filter(|p| p.severity == severity).count();
    if output.json {
        let row = |f: &Found| json!({"path": f.path.to_string_lossy(), "name": f.name, "loads": f.skill.is_some(), "problems": f.problems});
        terminal::json(&found.iter().map(row).collect::<Vec<_>>())?;
    } else {
        let problems =
            found.iter().flat_map(|skill| skill.problems.iter().map(move |problem| (skill, problem)));
        let is_plain = AutoStream::choice(&std::io::stdout()) == ColorChoice::Never;
        let renderer = if is_plain { Renderer::plain() } else { Renderer::styled() };
        let reports: String = problems
            .collect::<Vec<_>>()
            .into_par_iter()
            .map(|(skill, problem)| render(&renderer, skill, problem) + "\n\n")
            .collect();
        let loading = found.iter().filter(|found| found.skill.is_some()).count();
        let (errors, warnings) =
            (count(with(Severity::Error), "error"), count(with(Severity::Warning), "warning"));
        let skills = count(found.len(), "skill");
        terminal::styled(&format!("{reports}Checked {skills}: {loading} loaded, {errors}, {warnings}.\n"))?;
    }
    anyhow::ensure!(!found.is_empty(), "No SKILL.md was found.");
    let code = if with(Severity::Error) == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    // The process ends here, which frees a large library sooner than dropping it would.
    std::mem::forget(found);
    Ok(code)
}

fn render(renderer: &Renderer, found: &Found, problem: &Problem) -> String {
    let level = match problem.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let title = level.primary_title(printable(&problem.message)).id(&problem.code);
    let path = printable(&found.path.to_string_lossy()).into_owned();
    let report = match (problem.line, problem.line.and_then(|line| source_line(found, line))) {
        (Some(line), Some(text)) => {
            let whole = AnnotationKind::Primary.span(0..text.len());
            title.element(Snippet::source(text).path(path).line_start(line).annotation(whole))
        }
        (Some(line), None) => title.element(Origin::path(path).line(line)),
        (None, _) => title.element(Origin::path(path)),
    };
    renderer.render(&[report])
}

fn source_line(found: &Found, line: usize) -> Option<String> {
    let bytes = std::fs::read(&found.path).ok()?;
    let text = format::decode(&bytes).ok()?;
    let text: String = text.lines().nth(line.checked_sub(1)?)?.chars().take(120).collect();
    Some(printable(&text).into_owned())
}
