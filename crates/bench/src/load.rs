//! Many conversations at once, with every other turn naming a skill.

use std::time::{Duration, Instant};

use anyhow::ensure;
use futures_util::future::try_join_all;

use crate::model::Model;
use crate::server::Program;
use crate::socket::Socket;
use crate::text::Text;
use crate::{compare, median};

const SKILLS: usize = 20;

struct Load {
    measure: &'static str,
    clients: u64,
    turns: usize,
    words: usize,
    pause_ms: u64,
    figure: fn(&Measured) -> f64,
}

struct Measured {
    cpu_ms: f64,
    median_ms: f64,
    peak_mib: f64,
}

#[rustfmt::skip]
const LOADS: [Load; 4] = [
    Load { measure: "CPU a turn, ms", clients: 50, turns: 24, words: 200, pause_ms: 0, figure: |m| m.cpu_ms },
    Load { measure: "CPU a paced turn, ms", clients: 50, turns: 6, words: 200, pause_ms: 10, figure: |m| m.cpu_ms },
    Load { measure: "Median turn of one client, ms", clients: 1, turns: 200, words: 20, pause_ms: 0, figure: |m| m.median_ms },
    Load { measure: "Peak memory with 1,000 clients, MiB", clients: 1000, turns: 4, words: 50, pause_ms: 0, figure: |m| m.peak_mib },
];

pub(crate) async fn report(programs: &[Program], seed: u64, rounds: usize) -> anyhow::Result<()> {
    for load in &LOADS {
        let mut figures = vec![Vec::new(); programs.len()];
        // By turns, so that both meet the same state of the machine.
        for _ in 0..rounds {
            for (program, figures) in programs.iter().zip(&mut figures) {
                figures.push((load.figure)(&run(program, load, seed).await?));
            }
        }
        compare(load.measure, &figures.into_iter().map(median).collect::<Vec<_>>(), 2);
    }
    Ok(())
}

async fn run(program: &Program, load: &Load, seed: u64) -> anyhow::Result<Measured> {
    let (mut text, root) = (Text::new(seed), tempfile::tempdir()?);
    text.library(root.path(), SKILLS)?;
    let words: Vec<_> = (0..load.words).map(|_| text.word()).collect();
    let model = Model::start(&words, Duration::from_millis(load.pause_ms), false)?;
    let server = program.serve(&model, Some(root.path()), &[]).await?;
    let converse = async |client| {
        let (mut text, mut socket) = (Text::new(seed + client), Socket::open(&server, "home").await?);
        let mut times = Vec::new();
        for turn in 0..load.turns {
            let (message, skill, began) =
                (text.of(300), (turn % 2 == 1).then(|| text.skill(SKILLS)), Instant::now());
            let frames = socket.turn(message, skill).await?;
            times.push(began.elapsed().as_secs_f64() * 1000.0);
            let reply: String = frames.into_iter().map(|(text, _)| text).collect();
            ensure!(reply.trim() == model.reply.trim(), "a reply didn't arrive whole");
        }
        // Every client stays connected to the end.
        Ok((times, socket))
    };
    let before = server.cpu_ms()?;
    let clients = try_join_all((0..load.clients).map(converse)).await?;
    let times: Vec<_> = clients.iter().flat_map(|(times, _)| times).copied().collect();
    let cpu_ms = (server.cpu_ms()? - before) / times.len() as f64;
    Ok(Measured { cpu_ms, median_ms: median(times), peak_mib: server.peak_mib()? })
}
