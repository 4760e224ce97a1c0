use knowhow::Addition;
use knowhow::model::{Message, Placement, Request, ScriptedModel};
use serde_json::json;

use crate::harness::{BODY, Server, agreeable, app, database, mentions, write_skill};

/// The request without what was only for its turn, and so all that a later one must repeat.
fn cached_part(mut request: Request) -> Request {
    let is_this_turns = |message: &Message| match message {
        Message::System { .. } => true,
        Message::User { preface, .. } => !preface.is_empty(),
        _ => false,
    };
    let end = request.messages.iter().position(is_this_turns).unwrap_or(request.messages.len());
    request.messages.truncate(end);
    request
}

#[tokio::test]
async fn each_request_repeats_the_last_through_reads_cancels_edits_and_restarts() {
    for placement in [Placement::AfterHistory, Placement::User] {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join("skills");
        write_skill(&root, "greet", "", BODY);
        let read = |model: ScriptedModel| model.call("read_skill", r#"{ "name":"greet" }"#).say("ok");
        let model =
            read(read(agreeable(1))).stall("Hm").fail("down").say("ok").say("ok").placement(placement);
        let start = || Server::start(app(&model).skills_dir(&root).database(database(folder.path())));

        let server = start().await;
        let mut client = server.session().await;
        client.say(json!({"images": [{"url": "data:image/png;base64,AAAA"}]})).await;
        client.say(json!({})).await;
        client.say(json!({"skill": "greet"})).await;
        client.send("send_message", json!({"message": "slow"})).await;
        client.until("stream_token").await;
        assert_eq!(client.ask("cancel", json!({})).await["type"], "cancelled");
        assert_eq!(client.turn(json!({})).await["type"], "error");
        drop(server);

        write_skill(&root, "greet", "", "Open with CHERRY.");
        let mut client = start().await.rejoin(&client).await;
        client.say(json!({"skill": "greet"})).await;
        client.say(json!({})).await;

        let requests = model.requests();
        assert_eq!((requests.len(), mentions(&requests[7], "CHERRY")), (9, 1));
        for [earlier, later] in requests.array_windows() {
            let earlier = cached_part(earlier.clone());
            assert_eq!((&earlier.tools, &earlier.system), (&later.tools, &later.system));
            assert_eq!(earlier.messages, later.messages[..earlier.messages.len()]);
        }
    }
}

#[tokio::test]
async fn a_hosts_context_adds_to_the_system_text_and_to_one_turn() {
    let model = agreeable(2).placement(Placement::AfterHistory);
    let some = |text: &str| Some(text.to_owned());
    let addition = Addition {
        system: some("Cached."),
        instructions: some("Now."),
        data: some("Fact."),
        ..Addition::default()
    };
    let mut client = Server::start(app(&model).context(addition)).await.session().await;
    client.say(json!({"message": "one"})).await;
    client.say(json!({"message": "two"})).await;

    let request = model.requests().remove(1);
    assert!(request.system.contains("\n\nCached.\n\n## Skills"));
    let two = Message::User {
        preface: vec!["Fact.".into()],
        parts: vec![knowhow::model::Part::Text("two".into())],
    };
    assert_eq!(
        request.messages,
        [Message::user("one"), Message::assistant("ok"), Message::System { text: "Now.".into() }, two]
    );
}
