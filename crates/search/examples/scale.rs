//! Times keyword search at 10,000 and 100,000 skills: `cargo run --release --example scale SKILLS QUERIES.jsonl`.
//!
//! The libraries are made of the folder's text. Each skill has one's description and the start of another's
//! instructions, so that no two are the same.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use knowhow_search::{Among, Analyzer, Index, Query, rank};
use knowhow_skill::SkillName;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, root, queries] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("Give a folder of skills and a file of queries.".into());
    };
    let found = knowhow_skill::scan(root.as_ref(), |_| {})?;
    let skills: Vec<_> =
        found.iter().filter_map(|found| Some((&found.name, &found.skill.as_ref()?.document))).collect();
    let lines: Vec<serde_json::Value> =
        std::fs::read_to_string(queries)?.lines().map(str::parse).collect::<Result<_, _>>()?;
    let queries: Vec<_> = lines.iter().filter_map(|line| line["query"].as_str()).collect();
    if skills.is_empty() || queries.is_empty() {
        return Err("There are no skills, or no queries.".into());
    }

    for size in [10_000, 100_000] {
        let (mut index, mut analyzer) = (Index::default(), Analyzer::default());
        let mut skill = |number: usize| {
            let (name, head) = skills[number % skills.len()];
            let (_, body) = skills[(number + number / skills.len()) % skills.len()];
            let document = analyzer.document(name, &head.description, &body.instructions);
            (SkillName::derive(&format!("s{number}")), document)
        };
        let started = Instant::now();
        (0..size).step_by(2000).for_each(|first| index.insert((first..first + 2000).map(&mut skill)));
        let (build, started) = (started.elapsed(), Instant::now());
        (0..100).for_each(|number| index.insert([skill(number)]));
        let change = started.elapsed() / 100;

        let time = |query: &&str| {
            let started = Instant::now();
            black_box(rank(
                &[&index],
                &Query::new(query, None),
                &Among { only: None, admits: &|_, _| true },
                10,
            ));
            started.elapsed()
        };
        let mut times: Vec<_> = queries.iter().map(time).collect();
        times.sort();
        let [median, slow] = [50, 95].map(|percent| times[times.len() * percent / 100]);
        println!("{size}: build {build:.1?}, change {change:.1?}, search {median:.1?} (95%: {slow:.1?})");
    }
    Ok(())
}
