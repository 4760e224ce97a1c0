//! MCP over HTTP, met by `rmcp`'s client.

use base64::prelude::{BASE64_STANDARD, Engine};
use knowhow::{Builder, SkillDraft};
use rmcp::model::{
    CallToolRequestParams, GetPromptRequestParams, GetSkillRequestParams, ProtocolVersion,
    ReadResourceRequestParams, ResourceContents, SkillResources,
};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceError};
use serde_json::{Value, json};

use crate::harness::{BODY, Server, TOKEN, bare, greet, uses, write, write_skill};
use crate::rest::{http, text};

struct Host(RunningService<RoleClient, ()>);

impl Host {
    async fn connect(server: &Server, path: &str, token: &str, lifecycle: ClientLifecycleMode) -> Self {
        let config =
            StreamableHttpClientTransportConfig::with_uri(format!("http://{}{path}", server.address));
        let transport = StreamableHttpClientTransport::with_client(http(), config.auth_header(token));
        Self(().serve_with_lifecycle(transport, lifecycle).await.unwrap())
    }

    async fn of(server: &Server) -> Self {
        Self::connect(server, "/mcp", TOKEN, discover()).await
    }

    fn instructions(&self) -> String {
        self.0.peer_info().unwrap().instructions.clone().unwrap()
    }

    async fn skills(&self) -> Vec<String> {
        self.0.list_all_skills().await.unwrap().iter().map(|skill| skill.name().to_owned()).collect()
    }

    async fn read(&self, uri: &str) -> Result<Vec<u8>, ServiceError> {
        Ok(match self.0.read_resource(ReadResourceRequestParams::new(uri)).await?.contents.remove(0) {
            ResourceContents::TextResourceContents { text, .. } => text.into_bytes(),
            ResourceContents::BlobResourceContents { blob, .. } => BASE64_STANDARD.decode(blob).unwrap(),
            other => panic!("{other:?}"),
        })
    }

    async fn call(&self, tool: &'static str, arguments: Value) -> Result<String, String> {
        let call = CallToolRequestParams::new(tool).with_arguments(arguments.as_object().unwrap().clone());
        let result = json!(self.0.call_tool(call).await.unwrap());
        let said = text(&result["content"][0]["text"]).to_owned();
        if result["isError"] == true { Err(said) } else { Ok(said) }
    }

    async fn prompt(&self, name: &str) -> Result<Vec<String>, ServiceError> {
        let typed = json!({"request": "Do it."}).as_object().unwrap().clone();
        let prompt = self.0.get_prompt(GetPromptRequestParams::new(name).with_arguments(typed)).await?;
        Ok(prompt
            .messages
            .iter()
            .map(|message| text(&json!(message)["content"]["text"]).to_owned())
            .collect())
    }
}

fn discover() -> ClientLifecycleMode {
    ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] }
}

#[tokio::test]
async fn every_file_of_every_source_has_its_digest() {
    let root = tempfile::tempdir().unwrap();
    let own =
        "---\r\n# Kept.\r\ndescription: |\r\n  As written.\r\nname: own\r\nlicense: MIT\r\n---\r\nText.";
    write(root.path(), "own/SKILL.md", own);
    write(root.path(), "own/a b/100% #1?.bin", [0, 159, 255]);
    write(
        root.path(),
        "Odd_Name/skill.md",
        "\u{feff}---\ndescription: Use when: asked\nx: &x [1]\ny: *x\n---\nText.",
    );
    write_skill(root.path(), "odd-name", "", "Text.");
    let server =
        Server::start(bare().skill(greet().file("é.txt", "\u{feff}a\r\n")).skills_dir(root.path())).await;
    let files = json!([{"path": "logo.png", "base64": "AP8="}]);
    let stored = json!({"name": "stored", "description": "d", "instructions": "i", "files": files});
    server.rest().ok("POST /spaces/home/skills", stored).await;

    for lifecycle in [discover(), ClientLifecycleMode::Initialize] {
        let host = Host::connect(&server, "/spaces/home/mcp", TOKEN, lifecycle).await;
        assert_eq!(host.skills().await, ["greet", "odd-name", "odd-name-2", "own", "stored"]);
        let mut count = 0;
        for skill in host.0.list_all_skills().await.unwrap() {
            assert_eq!(host.0.get_skill(GetSkillRequestParams::new(&skill.uri)).await.unwrap().skill, skill);
            let SkillResources::Files(files) = &skill.resources else { panic!("{skill:?}") };
            for file in files {
                file.verify(&host.read(&file.uri).await.unwrap()).unwrap();
                count += 1;
            }
        }
        assert_eq!(count, 8);
        assert_eq!(host.read("skill://own/SKILL.md").await.unwrap(), own.as_bytes());
        let mended = host.read("skill://odd-name-2/SKILL.md").await.unwrap();
        let parsed = knowhow::format::parse(&mended);
        assert!(parsed.problems.is_empty() && !mended.contains(&b'&'));
        assert_eq!(parsed.document.unwrap().name.unwrap(), "odd-name-2");
        for uri in [
            "skill://own/../odd-name/SKILL.md",
            "skill://own/%2e%2e/odd-name/SKILL.md",
            "skill://none/SKILL.md",
            "file:///x",
        ] {
            assert!(host.read(uri).await.is_err(), "{uri}");
        }
    }
}

#[tokio::test]
async fn a_host_without_the_extension_gets_the_list_tools_and_prompts() {
    let server = Server::start(bare().skill(greet().file("a.md", "A"))).await;
    let host = Host::connect(&server, "/mcp", TOKEN, ClientLifecycleMode::Initialize).await;
    assert!(host.instructions().contains("\n- greet: Greets a visitor.\n"));
    let tools = json!(host.0.list_all_tools().await.unwrap());
    assert_eq!([&tools[0]["name"], &tools[1]["name"]], ["find_skills", "read_skill"]);
    assert_eq!(tools[1]["annotations"]["readOnlyHint"], true);
    assert!(host.call("find_skills", json!({"query": "a visitor"})).await.unwrap().contains("greet"));
    assert!(host.call("read_skill", json!({"name": "greet"})).await.unwrap().starts_with(BODY));
    assert!(host.call("read_skill", json!({"name": "x"})).await.unwrap_err().contains("greet"));
    assert!(host.0.call_tool(CallToolRequestParams::new("save_skill")).await.is_err());
    let prompt = host.prompt("greet").await.unwrap();
    assert!(prompt[0].starts_with("## Skill: greet\n") && prompt[0].contains(BODY));
    assert_eq!(prompt[1], "Do it.");

    host.read("skill://greet/SKILL.md").await.unwrap();
    host.read("skill://greet/a.md").await.unwrap();
    assert_eq!(uses(&server, "app:greet").await, 3);
}

#[tokio::test]
async fn the_invocation_keys_and_the_switch_are_obeyed() {
    let with = |name: &str, key: &str| SkillDraft {
        frontmatter: key.into(),
        ..SkillDraft::new(name, "Secret.", "Text.")
    };
    let manual = with("manual", "disable-model-invocation: true").file("a.md", "A");
    let server = Server::start(bare().skill(manual).skill(with("auto", "user-invocable: false"))).await;
    let off = json!({"name": "off", "description": "Secret.", "instructions": "i"});
    let off = server.rest().ok("POST /spaces/home/skills", off).await;
    let host = Host::of(&server).await;
    assert_eq!(host.skills().await, ["auto", "off"]);
    server.rest().ok(&format!("PATCH /skills/{}", text(&off["skill"])), json!({"enabled": false})).await;

    assert_eq!(host.skills().await, ["auto"]);
    assert!(!host.instructions().contains("manual"));
    assert_eq!(host.0.list_all_resources().await.unwrap().len(), 1);
    let found = host.call("find_skills", json!({"query": "secret"})).await.unwrap();
    for name in ["manual", "off"] {
        let uri = format!("skill://{name}/SKILL.md");
        assert!(
            host.read(&uri).await.is_err()
                && host.0.get_skill(GetSkillRequestParams::new(uri)).await.is_err()
        );
        for file in ["", "SKILL.md"] {
            assert!(host.call("read_skill", json!({"name": name, "file": file})).await.is_err());
        }
        assert!(!found.contains(name));
    }
    let prompts = host.0.list_all_prompts().await.unwrap();
    assert_eq!(prompts.iter().map(|prompt| &*prompt.name).collect::<Vec<_>>(), ["manual"]);
    assert!(host.prompt("auto").await.is_err() && host.prompt("off").await.is_err());
    assert!(host.prompt("manual").await.unwrap()[0].contains("a.md"));
    assert_eq!(host.call("read_skill", json!({"name": "manual", "file": "a.md"})).await.unwrap(), "A");
}

#[tokio::test]
async fn a_skill_past_the_extensions_limit_says_so_and_can_still_be_read() {
    let with_files = |name, count| {
        (1..count).fold(SkillDraft::new(name, "d", "Text."), |skill, n| skill.file(format!("{n}"), ""))
    };
    let heavy = with_files("heavy", 1).file("a", vec![0; 16 << 20]);
    let server =
        Server::start(bare().skill(with_files("fits", 512)).skill(with_files("many", 513)).skill(heavy))
            .await;
    let host = Host::of(&server).await;
    assert_eq!(host.skills().await, ["fits"]);
    let refusal = host.0.get_skill(GetSkillRequestParams::new("skill://many/SKILL.md")).await.unwrap_err();
    assert!(refusal.to_string().contains("at most 512 files, and this skill has 513"));
    assert!(host.call("read_skill", json!({"name": "many"})).await.is_ok());
    for (id, count) in [("app:fits", 0), ("app:many", 1), ("app:heavy", 1)] {
        assert_eq!(server.app.owner().skill(id, None).await.unwrap().left_out().len(), count);
    }
}

#[tokio::test]
async fn long_lists_come_in_pages() {
    let skills = (0..1001).map(|n| SkillDraft::new(format!("s{n}"), "d", "i"));
    let server = Server::start(skills.fold(bare(), Builder::skill)).await;
    let host = Host::of(&server).await;
    assert_eq!(host.0.list_skills(None).await.unwrap().skills.len(), 1000);
    assert_eq!(host.skills().await.len(), 1001);
    assert_eq!(host.0.list_all_prompts().await.unwrap().len(), 1001);
}

#[tokio::test]
async fn any_host_name_is_served_with_no_session_and_only_to_members() {
    let server = Server::start(bare()).await;
    let owner = server.rest();
    owner.ok("POST /spaces", json!({"name": "team"})).await;
    owner
        .ok("POST /spaces/team/skills", json!({"name": "ours", "description": "d", "instructions": "i"}))
        .await;
    let member = owner.user("member", "team", "member").await;
    let guest = owner.ok("POST /spaces/team/guest-tokens", json!({"user": "g"})).await;
    let (member, guest) = (text(&member["token"]), text(&guest["token"]));
    let root = server
        .root()
        .header("accept", "application/json, text/event-stream")
        .header("host", "skills.example");
    for (token, path, status) in [
        (member, "/mcp", 200),
        (TOKEN, "/spaces/team/mcp", 200),
        (member, "/spaces/home/mcp", 404),
        (guest, "/mcp", 403),
        (guest, "/spaces/team/mcp", 403),
        ("", "/mcp", 401),
        ("", "/spaces/team/mcp", 401),
    ] {
        let list = json!({"jsonrpc": "2.0", "id": 1, "method": "prompts/list"});
        let answer = root.token(token).call(&format!("POST {path}"), list).await;
        assert_eq!(answer.status, status, "{path}");
        assert_eq!(answer.json["result"]["prompts"][0]["name"] == "ours", status == 200);
        assert!(!answer.headers.contains_key("mcp-session-id"));
    }
}
