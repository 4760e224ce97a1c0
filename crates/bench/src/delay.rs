//! How long the words of paced replies take from the model to their clients.

use std::time::Duration;

use futures_util::future::try_join_all;

use crate::compare;
use crate::model::{Model, STAMP};
use crate::server::Program;
use crate::socket::Socket;

/// A lone client gets each word as it comes. With many, the server joins them.
const CLIENTS: [u32; 2] = [1, 50];
const TURNS: usize = 3;
const WORDS: usize = 200;
const PAUSE: Duration = Duration::from_millis(10);

pub(crate) async fn report(programs: &[Program]) -> anyhow::Result<()> {
    for clients in CLIENTS {
        report_for(programs, clients).await?;
    }
    Ok(())
}

async fn report_for(programs: &[Program], clients: u32) -> anyhow::Result<()> {
    let mut runs = Vec::new();
    for program in programs {
        runs.push(run(program, clients).await?);
    }
    for (which, words, percent) in
        [(0, "first", 50), (0, "first", 100), (1, "later", 50), (1, "later", 99), (1, "later", 100)]
    {
        let figure = |run: &[Vec<f64>; 2]| run[which][(run[which].len() - 1) * percent / 100];
        compare(
            &format!("Delay of a {words} word, {clients} at once, percentile {percent}, ms"),
            &runs.iter().map(figure).collect::<Vec<_>>(),
            2,
        );
    }
    Ok(())
}

/// The delays of first words and of later ones, each sorted.
async fn run(program: &Program, clients: u32) -> anyhow::Result<[Vec<f64>; 2]> {
    let model = Model::start(&vec![STAMP.to_owned(); WORDS], PAUSE, false)?;
    let server = program.serve(&model, None, &[]).await?;
    let converse = async |client: u32| {
        // Spread out, as people are, or a first word would queue behind the starts of all the other turns.
        tokio::time::sleep(PAUSE * client * 4).await;
        let (mut socket, mut replies) = (Socket::open(&server, "home").await?, Vec::new());
        for _ in 0..TURNS {
            replies.push(socket.turn("Hello".into(), None).await?);
        }
        anyhow::Ok(replies)
    };
    let mut delays = [Vec::new(), Vec::new()];
    for frames in try_join_all((0..clients).map(converse)).await?.iter().flatten() {
        let words =
            frames.iter().flat_map(|(text, came)| text.split_whitespace().map(move |sent| (sent, came)));
        for (at, (sent, came)) in words.enumerate() {
            delays[at.min(1)].push((came - sent.parse::<u128>()?) as f64 / 1000.0);
        }
    }
    for each in &mut delays {
        each.sort_by(f64::total_cmp);
    }
    Ok(delays)
}
