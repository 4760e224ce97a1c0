//! `knowhow mcp`, and `skill add` from a well-known index.

use std::process::Stdio;

use knowhow::PackageFile;
use rmcp::model::{ProtocolVersion, ReadResourceRequestParams, ResourceContents, SkillResources};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt};
use rmcp::transport::TokioChildProcess;
use serde_json::{Value, json};

use crate::home::{Home, Run};
use crate::site::serve;

#[tokio::test]
async fn skills_are_served_over_stdio_from_a_folder_or_a_server() {
    let (local, remote) = (Home::new(), Home::new());
    for home in [&local, &remote] {
        home.skill("skills/a", "One.").write("skills/a/docs/x y.md", "x");
    }
    let server = remote.serve("serve --skills skills");
    let discover = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
    for lifecycle in [discover, ClientLifecycleMode::Initialize] {
        for command in
            [local.command("mcp --skills skills"), remote.command(&format!("mcp --server {}", server.url))]
        {
            let child = TokioChildProcess::new(tokio::process::Command::from(command)).unwrap();
            let host = ().serve_with_lifecycle(child, lifecycle.clone()).await.unwrap();
            assert!(host.peer_info().unwrap().instructions.as_ref().unwrap().contains("- a: About a."));
            let skills = host.list_all_skills().await.unwrap();
            let SkillResources::Files(files) = &skills[0].resources else { panic!("{skills:?}") };
            assert_eq!(files.len(), 2);
            for file in files {
                let read = host.read_resource(ReadResourceRequestParams::new(&file.uri)).await.unwrap();
                let ResourceContents::TextResourceContents { text, .. } = &read.contents[0] else {
                    panic!("{read:?}")
                };
                file.verify(text.as_bytes()).unwrap();
            }
            host.cancel().await.unwrap();
        }
    }
    assert!(!local.path(".local").exists());
    local.fails("mcp --space none", "No space");
}

#[test]
fn a_bad_line_gets_an_error_and_the_next_an_answer() {
    let home = Home::new();
    let lines = [
        r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#,
        "{",
        "",
        r#"{"jsonrpc":"2.0","id":1,"method":"nothing"}"#,
        r#"{"jsonrpc":"2.0","id":2,"method":"ping"}"#,
    ];
    home.write("input", lines.join("\r\n"));
    let run =
        Run::of(home.command("mcp").stdin(Stdio::from(std::fs::File::open(home.path("input")).unwrap())));
    let answers: Vec<Value> = run.out.lines().map(|line| line.parse().unwrap()).collect();
    let outcomes: Vec<_> =
        answers.iter().map(|answer| json!([answer["id"], answer["error"]["code"]])).collect();
    assert_eq!(json!(outcomes), json!([[null, -32700], [1, -32601], [2, null]]));
    assert!(run.succeeded);
}

#[tokio::test]
async fn a_share_link_is_imported_in_either_shape_and_its_secret_is_not_kept() {
    let skill = knowhow::SkillDraft::new("logo", "d", "i").file("img/a b.png", [0, 255]);
    let app = knowhow::Knowhow::builder().agent(knowhow::Agent::new("a")).skill(skill).build().await.unwrap();
    let link = app.owner().create_share_link("home", knowhow::NewShareLink::default()).await.unwrap();
    let url = format!("{}{}", serve(knowhow_server::router(&app)), link.path);
    for end in ["", "/", "/.well-known/skills/", "/.well-known/agent-skills/index.json"] {
        let home = Home::new();
        let said = home.ok(&format!("skill add {url}{end}")) + &home.ok("skill list --json");
        assert!(said.contains("1 added") && !said.contains("kh_"), "{said}");
        home.ok("skill pull --to out");
        assert_eq!(std::fs::read(home.path("out/logo/img/a b.png")).unwrap(), [0, 255]);
    }
    app.owner().revoke_share_link("home", link.about.id).await.unwrap();
    Home::new().fails(&format!("skill add {url}"), "404");
}

#[test]
fn a_bad_entry_is_refused_alone() {
    const TEXT: &str = "---\ndescription: d\n---\nText.";
    let entry = |name: &str, url: &str, text: &str| json!({"name": name, "type": "skill-md", "url": url, "digest": PackageFile::digest_of(text.as_bytes())});
    let skills = [
        entry("good", "/s.md", TEXT),
        entry("changed", "/s.md", "x"),
        entry("../up", "/s.md", TEXT),
        entry("gone", "none", TEXT),
    ];
    let newer = json!({"$schema": knowhow_server::INDEX_SCHEMA, "skills": skills});
    let older = json!({"skills": [{"name": "out", "files": ["SKILL.md", "../../s.md"]}]});
    let files = [
        ("/s.md", TEXT.to_owned()),
        ("/.well-known/agent-skills/index.json", newer.to_string()),
        ("/old/.well-known/skills/index.json", format!("\u{feff}{older}")),
        ("/old/.well-known/skills/out/SKILL.md", TEXT.to_owned()),
    ];
    let url = serve(
        files
            .into_iter()
            .fold(axum::Router::new(), |site, (path, text)| site.route(path, axum::routing::get(text))),
    );
    let home = Home::new();
    let run = home.run(&format!("skill add {url}"));
    assert!(
        !run.succeeded
            && run.out.contains("doesn't have the digest")
            && run.out.ends_with("1 added, 3 refused.\n"),
        "{run:?}"
    );
    assert_eq!(home.ok("skill show good"), "Text.\n");
    assert!(home.run(&format!("skill add {url}/old")).out.contains("is not inside the skill"));
    home.fails(&format!("skill add {url}/elsewhere"), "404");
}
