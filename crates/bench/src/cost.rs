//! One conversation's input, billed as the vendors' prefix caches bill it.

use std::time::Duration;

use serde_json::Value;

use crate::compare;
use crate::model::Model;
use crate::server::Program;
use crate::socket::Socket;
use crate::text::Text;

const TURNS: usize = 24;
const SKILLS: usize = 12;
/// Multiples of the price of plain input.
const READ: f64 = 0.1;
const WRITTEN: f64 = 1.25;

pub(crate) async fn report(programs: &[Program], seed: u64) -> anyhow::Result<()> {
    for (measure, every) in
        [("Billed characters, a skill named every third turn", 3), ("The same, no skill named", usize::MAX)]
    {
        let mut bills = Vec::new();
        for program in programs {
            bills.push(billed(&converse(program, seed, every).await?));
        }
        compare(measure, &bills, 0);
    }
    Ok(())
}

/// The prompts that the model was sent.
async fn converse(program: &Program, seed: u64, every: usize) -> anyhow::Result<Vec<String>> {
    let (mut text, root) = (Text::new(seed), tempfile::tempdir()?);
    text.library(root.path(), SKILLS)?;
    let model = Model::start(&[text.of(3000)], Duration::ZERO, true)?;
    let server =
        program.serve(&model, Some(root.path()), &[("KNOWHOW_SKILL_PLACEMENT", "after-history")]).await?;
    let mut socket = Socket::open(&server, "home").await?;
    for turn in 1..=TURNS {
        socket.turn(text.of(1000), (turn % every == 0).then(|| text.skill(SKILLS))).await?;
    }
    Ok(model.requests()?.iter().map(in_cache_order).collect())
}

/// The tools are sorted, as the peer's come in a changing order that would spoil its cache altogether.
fn in_cache_order(request: &Value) -> String {
    let items = |key| request[key].as_array().into_iter().flatten();
    let mut tools: Vec<_> = items("tools").map(Value::to_string).collect();
    tools.sort();
    let text = |content: &Value| match content {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    };
    tools
        .into_iter()
        .chain(items("messages").map(|message| message["role"].to_string() + &text(&message["content"])))
        .collect()
}

fn billed(prompts: &[String]) -> f64 {
    let bill = |(at, prompt): (usize, &String)| {
        let shared =
            |earlier: &String| earlier.bytes().zip(prompt.bytes()).take_while(|(a, b)| a == b).count();
        let cached = prompts[..at].iter().map(shared).max().unwrap_or(0);
        cached as f64 * READ + (prompt.len() - cached) as f64 * WRITTEN
    };
    prompts.iter().enumerate().map(bill).sum()
}
