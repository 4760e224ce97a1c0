//! The filters of a space's list of skills.

use knowhow::{Agent, SkillDraft, SkillList, SkillName, SkillResolver};
use serde_json::json;

use crate::harness::{Server, agreeable, app, write_skill};
use crate::rest::{Rest, text};

struct Host;

#[knowhow::async_trait]
impl SkillResolver for Host {
    async fn resolve(&self, _: &SkillName) -> Option<String> {
        Some("Do it.".into())
    }

    async fn list(&self) -> SkillList {
        ["late", "off"].into_iter().map(|name| (name.parse().unwrap(), "From the host.")).collect()
    }
}

/// Each skill as `name/source`. Pages of one and of many must agree.
async fn listed(rest: &Rest, query: &str) -> String {
    let mut lists = Vec::new();
    for limit in [1, 50] {
        let path = format!("/spaces/home/skills?limit={limit}&{query}");
        let skills = rest.list(&path, "name").await.into_iter().zip(rest.list(&path, "source").await);
        let skills: Vec<_> =
            skills.map(|(name, source)| format!("{}/{}", text(&name), text(&source))).collect();
        lists.push(skills.join(" "));
    }
    assert_eq!(lists[0], lists[1], "{query}");
    lists.remove(0)
}

#[tokio::test]
async fn the_list_knows_what_is_shadowed_what_an_agent_has_and_what_was_never_used() {
    let root = tempfile::tempdir().unwrap();
    let builder = app(&agreeable(2)).skills_dir(root.path()).skill_resolver(Host);
    let builder = builder.skill(SkillDraft::new("early", "Is declared.", "Do it.")).agent(Agent::new("all"));
    let few = Agent::new("few").skills(["both", "late", "off", "quiet", "used"]);
    let server = Server::start(builder.agent(few).default_agent("all")).await;
    let rest = server.rest();
    for name in ["both", "late", "used"] {
        rest.skill("home", name, "Do it.").await;
    }
    let (off, quiet) =
        (rest.skill("home", "off", "Do it.").await, rest.skill("home", "quiet", "Do it.").await);
    rest.ok(&format!("PATCH {off}"), json!({"enabled": false})).await;
    rest.ok(&format!("PATCH {quiet}"), json!({"frontmatter": "user-invocable: false"})).await;
    write_skill(root.path(), "both", "", "Do it.");
    crate::folders::becomes(&server.app, "both", Some("Do it.")).await;
    for skill in ["early", "used"] {
        server.session().await.say(json!({"skill": skill})).await;
    }
    // Uses are counted in the background, and a shutdown waits for them.
    server.app.shut_down(std::time::Duration::ZERO).await;

    for (query, expected) in [
        ("name=late", "late/resolver late/space"),
        ("agent=all", "both/folder early/declared off/resolver late/space quiet/space used/space"),
        ("agent=few", "both/folder off/resolver late/space quiet/space used/space"),
        ("agent=few&name=early", ""),
        ("agent=few&name=late", "late/space"),
        ("agent=few&containing=U", "quiet/space used/space"),
        ("agent=few&off=true", ""),
        ("nameable=true", "both/folder early/declared off/resolver late/space used/space"),
        ("never_used=true&containing=e", "late/resolver late/space quiet/space"),
        ("never_used=true&agent=few&nameable=true", "both/folder off/resolver late/space"),
    ] {
        assert_eq!(listed(&rest, query).await, expected, "{query}");
    }
    for (name, shadowed) in [("both", [false, true]), ("late", [true, false]), ("off", [false, false])] {
        assert_eq!(rest.list(&format!("/spaces/home/skills?name={name}"), "shadowed").await, shadowed);
    }
    assert_eq!(rest.upload("GET /spaces/home/skills?agent=nobody", "").await.status, 404);

    let guest = rest.ok("POST /spaces/home/guest-tokens", json!({"user": "g", "agent": "few"})).await;
    let guest = rest.token(text(&guest["token"]));
    assert_eq!(listed(&guest, "").await, "both/folder off/resolver late/space used/space");
    assert_eq!(guest.upload("GET /spaces/home/skills?agent=all", "").await.status, 404);
    assert_eq!(guest.upload("GET /spaces/home/skills?never_used=true", "").await.status, 403);
}

#[tokio::test]
async fn the_chat_page_offers_the_agents_skills_however_late_in_the_list_they_come() {
    let draft = |n| SkillDraft::new(format!("skill-{n:02}"), "Is declared.", "Do it.");
    let builder = (0..30).map(draft).fold(app(&agreeable(0)), knowhow::Builder::skill);
    let server = Server::start(builder.agent(Agent::new("few").skills(["skill-29"]))).await;
    let page = String::from_utf8(server.root().upload("GET /space/home", "").await.bytes).unwrap();
    assert_eq!(page.matches("data-skill-choice=").count(), 1, "{page}");
    assert!(page.contains(r#"data-skill-choice="skill-29""#));
}
