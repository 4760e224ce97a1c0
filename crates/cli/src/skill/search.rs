//! `skill search`, and what `skill eval` shares with it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow};
use futures_util::{Stream, StreamExt, stream};
use knowhow::{SearchRequest, SearchResults, SearchStatus};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::space::Space;
use crate::input::read_text;
use crate::output::progress;
use crate::terminal;

/// How many requests are sent at once.
pub(super) const AT_ONCE: usize = 4;
const SHOWN_CHARS: usize = 80;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A task, or some keywords
    #[arg(required_unless_present = "queries", conflicts_with = "queries")]
    query: Vec<String>,
    /// Search for each {"query": …} line of this file, or of standard input with -
    #[arg(long, value_name = "FILE")]
    queries: Option<PathBuf>,
    /// Only among this agent's skills
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// How many skills to give for each
    #[arg(long, value_name = "NUMBER", default_value_t = 10, value_parser = clap::value_parser!(u8).range(1..=100))]
    limit: u8,
}

#[derive(Deserialize)]
struct Line {
    query: String,
}

impl Space {
    pub(super) async fn search(&self, Args { query, queries, agent, limit }: Args) -> anyhow::Result<()> {
        let lines = match &queries {
            Some(path) => read_items::<Line>(path)?.into_iter().map(|line| line.query).collect(),
            None => vec![query.join(" ")],
        };
        let status = self.wait_for_embeddings(agent.as_deref()).await?;
        if status.failed {
            terminal::warning(&status.note);
        }
        let like = SearchRequest {
            agent,
            limit: Some(limit.into()),
            wait: !status.failed,
            ..SearchRequest::default()
        };
        let mut answers = std::pin::pin!(self.search_each(&lines, &like).zip(stream::iter(&lines)));
        while let Some((answer, query)) = answers.next().await {
            let SearchResults { results, suggested, .. } = answer?;
            if self.output.json {
                let results: Vec<_> = results
                    .iter()
                    .map(|hit| json!({"name": hit.name, "score": rounded(hit.score)}))
                    .collect();
                terminal::content(
                    format!("{}\n", json!({"results": results, "suggested": suggested})).as_bytes(),
                )?;
                continue;
            }
            if queries.is_some() {
                self.output.done(&(), format_args!("\n> {}", shortened(query)))?;
            }
            self.output.table(&results, |hit| {
                let mark = if suggested.contains(&hit.name) { "suggested" } else { "" };
                [hit.name.clone(), format!("{:.2}", hit.score), mark.into(), shortened(&hit.description)]
            })?;
            if results.is_empty() {
                terminal::note("No skill matches.");
            }
        }
        Ok(())
    }

    /// In the order of `queries`. An answer that should have had the full ranking and didn't is an error.
    pub(super) fn search_each(
        &self,
        queries: &[String],
        like: &SearchRequest,
    ) -> impl Stream<Item = anyhow::Result<SearchResults>> {
        let search = move |query: &String| {
            let request = SearchRequest { query: query.clone(), ..like.clone() };
            async move {
                let answer = self.ask(&request).await?;
                if request.wait && answer.status.failed {
                    Err(anyhow!(answer.status.note))
                } else {
                    Ok(answer)
                }
            }
        };
        stream::iter(queries).map(search).buffered(AT_ONCE)
    }

    async fn ask(&self, request: &SearchRequest) -> anyhow::Result<SearchResults> {
        self.client.post(&["spaces", &self.name, "search"]).with(request).json().await
    }

    /// Returns once every skill is embedded, or the model has failed.
    pub(super) async fn wait_for_embeddings(&self, agent: Option<&str>) -> anyhow::Result<SearchStatus> {
        let request = SearchRequest { agent: agent.map(Into::into), wait: true, ..SearchRequest::default() };
        let wait = async {
            loop {
                match self.ask(&request).await {
                    // A server goes on embedding a large library.
                    Err(error)
                        if error
                            .downcast_ref()
                            .is_some_and(|e: &reqwest::Error| e.is_timeout() && !e.is_connect()) => {}
                    answer => return answer,
                }
            }
        };
        let show = async {
            let spinner = progress("Preparing the search.");
            loop {
                tokio::time::sleep(Duration::from_millis(500)).await;
                if let Ok(status) =
                    self.client.get(&["spaces", &self.name, "search", "status"]).json::<SearchStatus>().await
                {
                    spinner.set_message(
                        terminal::printable(status.note.trim_start_matches("Keywords only: ")).into_owned(),
                    );
                }
            }
        };
        tokio::select! {
            answer = wait => Ok(answer?.status),
            never = show => never,
        }
    }
}

/// The objects of a file that has one on each line, or an array of them.
pub(super) fn read_items<T: DeserializeOwned>(path: &Path) -> anyhow::Result<Vec<T>> {
    let (shown, text) = (path.display(), read_text(path)?);
    let items = if text.trim_start().starts_with('[') {
        serde_json::from_str(&text)
    } else {
        serde_json::Deserializer::from_str(&text).into_iter().collect()
    };
    items.with_context(|| format!("{shown} should have objects like {{\"query\": \"…\"}}"))
}

pub(super) fn shortened(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().count() > SHOWN_CHARS { format!("{line:.0$}…", SHOWN_CHARS - 1) } else { line }
}

/// Without the digits that a conversion would make up.
pub(super) fn rounded(number: impl Into<f64>) -> f64 {
    (number.into() * 10_000.0).round() / 10_000.0
}
