//! Times each feature at two sizes. Nothing should take much over ten times as long at the larger.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use crate::median;
use crate::model::Model;
use crate::server::{Program, Server, TOKEN};
use crate::socket::Socket;
use crate::text::{Text, skill_name};

const REPEATS: usize = 5;

/// A library, a conversation and a skill of one size.
struct Size {
    skills: usize,
    turns: usize,
    skill_bytes: usize,
}

struct Bench<'a> {
    program: &'a Program,
    server: Server,
    http: reqwest::Client,
    home: &'a Path,
    space: String,
    times: Vec<(&'static str, f64)>,
}

pub(crate) async fn report(program: &Program, seed: u64, database: Option<&str>) -> anyhow::Result<()> {
    let usual = run(program, seed, database, Size { skills: 1000, turns: 200, skill_bytes: 100_000 }).await?;
    let large =
        run(program, seed, database, Size { skills: 10_000, turns: 2000, skill_bytes: 1_000_000 }).await?;
    for ((feature, usual), (_, large)) in usual.into_iter().zip(large) {
        println!("| {feature} | {usual:.1} | {large:.1} |");
    }
    Ok(())
}

async fn run(
    program: &Program,
    seed: u64,
    database: Option<&str>,
    size: Size,
) -> anyhow::Result<Vec<(&'static str, f64)>> {
    let (mut text, home) = (Text::new(seed), tempfile::tempdir()?);
    let root = home.path().join("skills");
    text.library(&root, size.skills)?;
    let model = Model::start(&[text.of(200)], Duration::ZERO, false)?;
    // So that neither the long conversation nor the large skill is compacted.
    let mut settings = vec![("KNOWHOW_MODEL_CONTEXT", "2000000")];
    settings.extend(database.map(|url| ("KNOWHOW_DATABASE", url)));

    let with_folder = program.serve(&model, Some(&root), &settings).await?.start_up;
    let mut bench = Bench {
        program,
        server: program.serve(&model, None, &settings).await?,
        http: reqwest::Client::builder().no_proxy().build()?,
        home: home.path(),
        space: format!("bench-{}", fastrand::u32(..)),
        times: vec![("Start-up with the library in a folder", with_folder.as_secs_f64() * 1000.0)],
    };
    bench.conversation(&mut text, size.turns).await?;
    bench.large_skill(&mut text, size.skill_bytes).await?;
    bench.library(&mut text).await?;
    Ok(bench.times)
}

impl Bench<'_> {
    async fn conversation(&mut self, text: &mut Text, turns: usize) -> anyhow::Result<()> {
        let mut socket = Socket::open(&self.server, "home").await?;
        let id =
            socket.session["conversationId"].as_str().context("a session has no conversation")?.to_owned();
        for _ in 0..turns {
            socket.turn(text.of(200), None).await?;
        }
        self.time("Conversation: a turn, socket", REPEATS, async |_| socket.turn(text.of(200), None).await)
            .await?;
        let route = format!("POST /api/conversations/{id}/turns");
        let turn =
            self.request("Conversation: a turn, REST", &route, json!({"message": text.of(200)})).await?;
        let turn = turn["turn_id"].as_str().unwrap_or_default();
        self.get("Conversation: latest messages, REST", &format!("/api/conversations/{id}/messages")).await?;
        self.get("Conversation: export, REST", &format!("/api/conversations/{id}/export")).await?;
        self.get("Conversation: page, web", &format!("/chat/{id}")).await?;
        self.get("Conversation: inspector, web", &format!("/chat/{id}/turns/{turn}/prompt")).await
    }

    async fn large_skill(&mut self, text: &mut Text, bytes: usize) -> anyhow::Result<()> {
        self.space.push('s');
        self.send("POST /api/spaces", &json!({"name": self.space})).await?;
        let (space, instructions) = (self.space.clone(), text.of(bytes));
        let new = json!({"name": "large", "description": "Is large.", "instructions": instructions, "frontmatter": ""});
        let id = self.send(&format!("POST /api/spaces/{space}/skills"), &new).await?["skill"].take();
        let id = id.as_str().unwrap_or_default();
        let change = async |bench: &Self| {
            let patch = json!({"instructions": format!("{instructions}{}", fastrand::u32(..))});
            bench.send(&format!("PATCH /api/skills/{id}"), &patch).await
        };
        self.time("Skill: update, REST", REPEATS, change).await?;
        self.get("Skill: read, REST", &format!("/api/skills/{id}")).await?;
        self.mcp(
            "Skill: `read_skill`, MCP",
            "tools/call",
            json!({"name": "read_skill", "arguments": {"name": "large"}}),
        )
        .await?;
        self.get("Skill: page, web", &format!("/skill/{id}")).await?;
        self.get("Skill: history with a diff, web", &format!("/skill/{id}/history")).await?;
        self.request("Skill: live check, web", &format!("POST /space/{space}/check"), new).await?;
        let mut socket = Socket::open(&self.server, &space).await?;
        self.time("Skill: a turn that names it, socket", REPEATS, async |_| {
            socket.turn(text.of(200), Some("large".into())).await
        })
        .await?;
        self.remote("Skill: `show`, CLI", REPEATS, &["show", "large"]).await
    }

    async fn library(&mut self, text: &mut Text) -> anyhow::Result<()> {
        self.space.push('l');
        self.send("POST /api/spaces", &json!({"name": self.space})).await?;
        let (space, query) = (self.space.clone(), text.of(60).replace('\n', " "));
        self.time("Library: `check`, CLI", 1, async |bench| bench.cli(&["skill", "check", "skills"])).await?;
        self.remote("Library: `add`, CLI", 1, &["add", "./skills", "--yes"]).await?;
        self.remote("Library: `list`, CLI", 1, &["list"]).await?;
        self.remote("Library: `export`, CLI", 1, &["export", "--to", "all.zip"]).await?;
        self.remote("Library: `pull`, CLI", 1, &["pull", "--to", "pulled"]).await?;
        self.remote("Library: `pull` again, CLI", 1, &["pull", "--to", "pulled"]).await?;
        self.remote("Library: first `search`, CLI", 1, &["search", &query]).await?;
        self.request(
            "Library: search, REST",
            &format!("POST /api/spaces/{space}/search"),
            json!({"query": query}),
        )
        .await?;
        self.get("Library: a page of the list, REST", &format!("/api/spaces/{space}/skills")).await?;

        let mut socket = Socket::open(&self.server, &space).await?;
        self.time("Library: a turn, socket", REPEATS, async |_| socket.turn(query.clone(), None).await)
            .await?;
        let found = self
            .send(&format!("GET /api/spaces/{space}/skills?name={}", skill_name(7)), &Value::Null)
            .await?;
        let route = format!("PATCH /api/skills/{}", found["items"][0]["id"].as_str().unwrap_or_default());
        let change_and_turn = async |bench: &Self| {
            bench.send(&route, &json!({"description": text.of(200)})).await?;
            socket.turn(query.clone(), None).await
        };
        self.time("Library: an edit and the next turn", REPEATS, change_and_turn).await?;
        let chat = json!({"model": "north", "messages": [{"role": "user", "content": query}]});
        self.request(
            "Library: a completion, `/v1`",
            &format!("POST /spaces/{space}/v1/chat/completions"),
            chat,
        )
        .await?;
        self.mcp(
            "Library: `find_skills`, MCP",
            "tools/call",
            json!({"name": "find_skills", "arguments": {"query": query}}),
        )
        .await?;
        self.mcp("Library: a page of prompts, MCP", "prompts/list", json!({})).await?;
        let link =
            self.send(&format!("POST /api/spaces/{space}/share-links"), &json!({"label": "bench"})).await?;
        let index =
            format!("{}/.well-known/agent-skills/index.json", link["path"].as_str().unwrap_or_default());
        self.get("Library: a share link's index", &index).await?;
        self.get("Library: Skills tab, web", &format!("/space/{space}/settings/skills")).await?;
        self.get("Library: filter, web", &format!("/space/{space}/settings/skills/rows?q={query}")).await?;
        self.get("Library: picker, web", &format!("/space/{space}/picker?agent=north&q=skill-009")).await
    }

    async fn time<T>(
        &mut self,
        feature: &'static str,
        repeats: usize,
        mut work: impl AsyncFnMut(&Self) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let mut times = Vec::new();
        loop {
            let began = Instant::now();
            let result = work(self).await.context(feature)?;
            times.push(began.elapsed().as_secs_f64() * 1000.0);
            if times.len() >= repeats {
                self.times.push((feature, median(times)));
                return Ok(result);
            }
        }
    }

    async fn request(&mut self, feature: &'static str, route: &str, body: Value) -> anyhow::Result<Value> {
        self.time(feature, REPEATS, async |bench| bench.send(route, &body).await).await
    }

    async fn get(&mut self, feature: &'static str, path: &str) -> anyhow::Result<()> {
        self.request(feature, &format!("GET {path}"), Value::Null).await.map(drop)
    }

    async fn mcp(&mut self, feature: &'static str, method: &str, params: Value) -> anyhow::Result<()> {
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let answer = self.request(feature, &format!("POST /spaces/{}/mcp", self.space), call).await?;
        ensure!(answer["result"].is_object() && answer["result"]["isError"] != true, "{feature}: {answer}");
        Ok(())
    }

    async fn remote(
        &mut self,
        feature: &'static str,
        repeats: usize,
        arguments: &[&str],
    ) -> anyhow::Result<()> {
        let (url, space) = (format!("http://{}", self.server.address), self.space.clone());
        let arguments = [&["skill", "--server", &url, "--space", &space], arguments].concat();
        self.time(feature, repeats, async |bench| bench.cli(&arguments)).await
    }

    fn cli(&self, arguments: &[&str]) -> anyhow::Result<()> {
        let output =
            self.program.command(self.home).args(arguments).stderr(std::process::Stdio::piped()).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    }

    /// The answer's JSON, or null for a page.
    async fn send(&self, route: &str, body: &Value) -> anyhow::Result<Value> {
        let (method, path) = route.split_once(' ').context("a route has a method and a path")?;
        let mut request = self.http.request(method.parse()?, format!("http://{}{path}", self.server.address));
        if !body.is_null() {
            request = request.header("content-type", "application/json").body(body.to_string());
        }
        let response =
            request.bearer_auth(TOKEN).header("accept", "application/json, text/event-stream").send().await?;
        let (status, bytes) = (response.status(), response.bytes().await?);
        ensure!(status.is_success(), "{status}: {}", String::from_utf8_lossy(&bytes));
        // Parsing a large answer would be timed as the server's work.
        Ok(if bytes.len() < 1 << 20 {
            serde_json::from_slice(&bytes).unwrap_or_default()
        } else {
            Value::Null
        })
    }
}
