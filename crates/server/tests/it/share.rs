//! Share links, and the well-known index behind them.

use knowhow::format::read_archive;
use knowhow::{PackageFile, SkillDraft};
use serde_json::{Value, json};

use crate::harness::{Server, bare, greet, uses};
use crate::rest::{Rest, text};

async fn link(manager: &Rest) -> Value {
    manager.ok("POST /spaces/home/share-links", json!({"label": "laptops"})).await
}

#[tokio::test]
async fn both_shapes_give_the_skills_in_use() {
    let long = SkillDraft::new("long", "🙂".repeat(1024), "Text.").file("a#b", "");
    let server = Server::start(bare().skill(greet()).skill(long)).await;
    let (owner, anyone) = (server.rest(), server.root().token(""));
    let create = async |name| {
        let files = json!([{"path": "img/logo.png", "base64": "AP8="}]);
        let skill = json!({"name": name, "description": "d", "instructions": "i", "files": files});
        format!("PATCH /skills/{}", text(&owner.ok("POST /spaces/home/skills", skill).await["skill"]))
    };
    let change = create("logo").await;
    owner.ok(&create("off").await, json!({"enabled": false})).await;
    let base = format!("{}/.well-known", text(&link(&owner).await["path"]));
    let get = async |path: &str| anyone.call(&format!("GET {base}/{path}"), Value::Null).await;

    let index = get("agent-skills/index.json").await.json;
    assert_eq!(index["$schema"], knowhow_server::INDEX_SCHEMA);
    let skills = index["skills"].as_array().unwrap();
    assert_eq!(
        skills.iter().map(|skill| text(&skill["type"])).collect::<Vec<_>>(),
        ["skill-md", "archive", "archive"]
    );
    assert_eq!(text(&skills[2]["description"]).encode_utf16().count(), 1024);
    for skill in skills {
        let artifact = get(&format!("agent-skills/{}", text(&skill["url"]))).await;
        assert_eq!(PackageFile::digest_of(&artifact.bytes), skill["digest"]);
        assert_eq!(artifact.headers["cache-control"], "no-store");
    }
    let files = read_archive(&get("agent-skills/logo.zip").await.bytes).unwrap();
    assert_eq!((&*files[0].0, &*files[1].0, &*files[1].1.bytes), ("SKILL.md", "img/logo.png", &[0, 255][..]));

    let older = get("skills/index.json").await.json["skills"].take();
    assert_eq!(older.as_array().unwrap().len(), 2);
    assert_eq!(older[1]["files"], json!(["SKILL.md", "img/logo.png"]));
    assert_eq!(get("skills/logo/img/logo.png").await.bytes, [0, 255]);
    owner.ok(&change, json!({"instructions": "j"})).await;
    assert_ne!(get("skills/index.json").await.json["skills"][1]["version"], older[1]["version"]);
    for path in
        ["agent-skills/off.zip", "skills/off/SKILL.md", "skills/logo/none", "skills/logo/..%2Foff%2FSKILL.md"]
    {
        assert_eq!(get(path).await.status, 404, "{path}");
    }
    for (method, status) in [("HEAD", 200), ("PUT", 405)] {
        assert_eq!(anyone.upload(&format!("{method} {base}/skills/greet/SKILL.md"), "").await.status, status);
    }
    assert_eq!(uses(&server, "app:greet").await, 0);
}

#[tokio::test]
async fn a_link_ends_when_it_is_revoked_or_its_maker_is_no_manager() {
    let server = Server::start(bare().skill(greet())).await;
    let (owner, anyone) = (server.rest(), server.root().token(""));
    let manager = owner.token(text(&owner.user("manager", "home", "manager").await["token"]));
    let (first, second) = (link(&manager).await, link(&manager).await);
    let statuses = async |link: &Value| {
        let mut statuses = Vec::new();
        for path in [
            "agent-skills/index.json",
            "agent-skills/greet.zip",
            "skills/index.json",
            "skills/greet/SKILL.md",
        ] {
            statuses.push(
                anyone.upload(&format!("GET {}/.well-known/{path}", text(&link["path"])), "").await.status,
            );
        }
        statuses
    };
    let secret = text(&first["path"]).strip_prefix("/share/").unwrap();
    assert_eq!(owner.token(secret).upload("GET /me", "").await.status, 401);
    assert!(!owner.get("/spaces/home/share-links").await.to_string().contains(secret));
    assert_eq!(statuses(&json!({"path": ""})).await, [404; 4]);

    owner.ok("POST /spaces", json!({"name": "team"})).await;
    assert_eq!(
        owner.upload(&format!("DELETE /spaces/team/share-links/{}", text(&first["id"])), "").await.status,
        404
    );
    assert_eq!(statuses(&first).await, [200; 4]);
    owner.ok(&format!("DELETE /spaces/home/share-links/{}", text(&first["id"])), Value::Null).await;
    assert_eq!(statuses(&first).await, [404; 4]);
    assert_eq!(statuses(&second).await, [200; 4]);

    let brief = manager.ok("POST /tokens", json!({"expires_in": 60})).await;
    assert_eq!(
        owner.token(text(&brief["token"])).call("POST /spaces/home/share-links", json!({})).await.status,
        403
    );
    owner.ok("PUT /spaces/home/members/manager", json!({"role": "member"})).await;
    assert_eq!(statuses(&second).await, [404; 4]);
    assert_eq!(owner.list("/spaces/home/share-links", "works").await, [false]);
}
