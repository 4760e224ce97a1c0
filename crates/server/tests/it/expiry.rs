//! Sessions expire when nobody uses them. Time passes by moving the stored times back.

use knowhow::Database;
use serde_json::{Value, json};

use crate::harness::{Server, agreeable, app, code};
use crate::rest::text;

#[tokio::test]
async fn an_unused_session_expires_with_its_empty_conversation_and_one_in_use_does_not() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(app(&agreeable(4)).database(Database::Sqlite(folder.path().join("db")))).await;
    let db = rusqlite::Connection::open(folder.path().join("db")).unwrap();
    let wait = async |days: i64| {
        let micros = days * 86_400_000_000;
        db.execute("UPDATE sessions SET used_at = used_at - ?1", [micros]).unwrap();
        db.execute("UPDATE conversations SET updated_at = updated_at - ?1", [micros]).unwrap();
        server.app.remove_expired().await.unwrap();
    };
    let path = |id: &Value| format!("/conversations/{}", text(id));
    let (mut empty, mut titled, mut left) =
        (server.session().await, server.session().await, server.session().await);
    let (mut talking, mut reading) = (server.session().await, server.session().await);
    let rename = format!("PATCH {}", path(&titled.session["conversationId"]));
    server.rest().ok(&rename, json!({"title": "Later"})).await;
    let made = server.rest().ok("POST /conversations", json!({})).await;
    left.say(json!({})).await;
    talking.say(json!({})).await;
    // More than one write removes.
    for _ in 0..300 {
        let conversation = text(&left.session["conversationId"]).parse().ok();
        let options = knowhow::SessionOptions { conversation, ..Default::default() };
        server.app.owner().open_session(options).await.unwrap();
    }
    let sessions = || db.query_row("SELECT COUNT(*) FROM sessions", [], |row| row.get::<_, i64>(0)).unwrap();

    wait(30).await;
    assert_eq!(sessions(), 305);
    talking.say(json!({})).await;
    reading.stored().await;
    wait(2).await;

    assert_eq!(sessions(), 2);
    for client in [&mut talking, &mut reading] {
        assert_eq!(client.ask("get_session", json!({})).await["status"], 200);
    }
    for (client, status) in [(&mut empty, 404), (&mut titled, 200), (&mut left, 200)] {
        assert_eq!(code(&client.ask("get_session", json!({})).await), "SESSION_NOT_FOUND");
        let read = format!("GET {}", path(&client.session["conversationId"]));
        assert_eq!(server.rest().call(&read, Value::Null).await.status, status);
    }
    server.rest().get(&path(&made["id"])).await;
    let mut resumed = server.connect().await;
    resumed.open(json!({"conversationId": left.session["conversationId"]})).await;
    assert_eq!(resumed.stored().await, ["hello", "ok"]);
}
