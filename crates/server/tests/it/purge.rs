//! A purge leaves no copy, whatever a turn is doing at the time.

use knowhow::model::ScriptedModel;
use knowhow::{Builder, FnTool};
use serde_json::{Value, json};

use crate::harness::{Server, app, database, mentions, tool_results};

const PURGED: &str = "[This text came from a skill that has been purged.]";

/// A turn that calls `wait` stands still until it is confirmed.
fn with_pause(model: &ScriptedModel) -> Builder {
    app(model).tool(FnTool::new("wait", "", json!({}), async |_, _| Ok("Waited.".into())))
}

/// Adds a skill whose every text has the secret, and gives its path.
async fn secret_skill(server: &Server) -> String {
    let files = json!([{"path": "a.md", "text": "HUNTER2"}]);
    let skill =
        json!({"name": "keys", "description": "Keys HUNTER2", "instructions": "HUNTER2", "files": files});
    format!(
        "/skills/{}",
        crate::rest::text(&server.rest().ok("POST /spaces/home/skills", skill).await["skill"])
    )
}

async fn has_secret(folder: &std::path::Path) -> bool {
    let copy = folder.join(knowhow::Uuid::new_v4().to_string());
    knowhow::backup(&database(folder), &copy).await.unwrap();
    std::fs::read(copy).unwrap().windows(7).any(|bytes| bytes == b"HUNTER2")
}

#[tokio::test]
async fn a_skill_that_is_purged_in_mid_turn_is_not_stored_again() {
    for (named, tool, arguments) in [
        ("keys", "read_skill", json!({"name": "keys"})),
        ("", "find_skills", json!({"query": "keys"})),
        ("", "read_skill", json!({"name": "kyes"})),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let model = ScriptedModel::new().call("wait", "{}").call(tool, arguments).say("ok").say("ok");
        let server =
            Server::start(with_pause(&model).database(database(folder.path())).list_budget(2000)).await;
        for n in 0..40 {
            let filler =
                json!({"name": format!("filler-{n}"), "description": "x".repeat(80), "instructions": "i"});
            server.rest().ok("POST /spaces/home/skills", filler).await;
        }
        let (skill, mut client) = (secret_skill(&server).await, server.session().await);
        client.send("send_message", json!({"message": "m", "skill": named})).await;
        client.until("stream_chunk").await;
        assert!(has_secret(folder.path()).await);
        server.rest().ok(&format!("POST {skill}/purge"), Value::Null).await;
        client.send("confirm_tool_action", json!({"approved": true})).await;
        assert!(!json!(client.rest().await).to_string().contains("HUNTER2"));
        client.say(json!({})).await;

        let next = model.requests().pop().unwrap();
        assert_eq!((tool_results(&next)[1], mentions(&next, "HUNTER2")), (PURGED, 0), "{tool}");
        assert!(!has_secret(folder.path()).await, "{tool}");
    }
}

#[tokio::test]
async fn a_purge_reaches_the_description_in_a_search_result_and_spares_other_prompts() {
    let folder = tempfile::tempdir().unwrap();
    let model =
        ScriptedModel::new().say("ok").call("find_skills", json!({"query": "keys"})).say("ok").say("ok");
    let server = Server::start(app(&model).database(database(folder.path())).list_budget(120)).await;
    let mut client = server.session().await;
    client.say(json!({})).await;
    let skill = secret_skill(&server).await;
    client.say(json!({})).await;
    assert!(tool_results(&model.requests()[2])[0].contains("HUNTER2"));
    server.rest().ok(&format!("POST {skill}/purge"), Value::Null).await;
    assert!(!has_secret(folder.path()).await);

    let turns = format!("/conversations/{}/turns", crate::rest::text(&client.session["conversationId"]));
    let first = server.rest().list(&turns, "id").await.pop().unwrap();
    let trace = server.rest().get(&format!("{turns}/{}/trace", crate::rest::text(&first))).await;
    assert_eq!(trace["listed"][0]["name"], "planning");
}
