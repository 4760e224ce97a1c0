//! A command's result: as JSON for programs, or as words for people.

use std::fmt::Display;
use std::io::IsTerminal;
use std::time::Duration;

use anyhow::ensure;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use serde_json::json;

use crate::terminal::{self, BOLD, printable};

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Output {
    /// Print JSON. A refusal is printed as {"error": {code, message}}
    #[arg(long)]
    pub(crate) json: bool,
}

impl Output {
    pub(crate) fn done(self, value: &impl Serialize, words: impl Display) -> anyhow::Result<()> {
        if self.json {
            return terminal::json(value);
        }
        Ok(terminal::content(format!("{}\n", printable(&words.to_string())).as_bytes())?)
    }

    /// One line an item, in aligned columns.
    pub(crate) fn table<T: Serialize, const N: usize>(
        self,
        items: &[T],
        row: impl Fn(&T) -> [String; N],
    ) -> anyhow::Result<()> {
        if self.json {
            return terminal::json(&items);
        }
        let cell =
            |text: String| printable(&text.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned();
        let rows: Vec<_> = items.iter().map(|item| row(item).map(cell)).collect();
        let widths: [_; N] = std::array::from_fn(|column| {
            rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
        });
        let mut lines = String::new();
        for row in rows {
            let pad = |at: usize| format!("{:1$}", row[at], if at + 1 == N { 0 } else { widths[at] });
            let line = (1..N).fold(format!("{BOLD}{}{BOLD:#}", pad(0)), |line, at| line + "  " + &pad(at));
            lines.extend([line.trim_end(), "\n"]);
        }
        Ok(terminal::styled(&lines)?)
    }

    /// Also prints a refusal where a program reads the result.
    pub(crate) fn relay<T>(self, result: anyhow::Result<T>) -> anyhow::Result<T> {
        if let Some(error) = result
            .as_ref()
            .err()
            .and_then(|error| error.downcast_ref::<knowhow::Error>())
            .filter(|_| self.json)
        {
            terminal::json(&json!({"error": error}))?;
        }
        result
    }
}

/// An enum's name on the wire.
pub(crate) fn word(value: impl Serialize) -> String {
    json!(value).as_str().unwrap_or_default().to_owned()
}

pub(crate) fn can_ask() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// Goes on only with `--yes`, or if the user says so.
pub(crate) fn confirm(yes: bool, question: impl Display) -> anyhow::Result<()> {
    if yes {
        return Ok(());
    }
    ensure!(can_ask(), "{question} Nobody can be asked here, so give --yes.");
    eprint!("{} [y/N] ", printable(&question.to_string()));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "Nothing was changed.");
    Ok(())
}

/// Shows on a terminal that work is going on, until it is dropped.
pub(crate) fn progress(doing: impl Display) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{spinner} {prefix} {msg} {elapsed}").expect("the template is valid");
    let spinner = ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
    spinner.set_prefix(printable(&doing.to_string()).into_owned());
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}
