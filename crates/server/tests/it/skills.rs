use futures_util::future::join_all;
use knowhow::format::Packer;
use knowhow::model::ScriptedModel;
use knowhow::{Database, SkillDraft};
use serde_json::{Value, json};

use crate::harness::{Server, agreeable, app, code, database, mentions, tool_results};
use crate::rest::text;

#[tokio::test]
async fn create_read_update_and_delete() {
    let server = Server::start(app(&agreeable(0))).await;
    let rest = server.rest();
    let files = json!([{"path": "./a.md", "text": "A"}, {"path": "bin/x.html", "base64": "AP8=\n", "executable": true}]);
    let made = rest
        .call(
            "POST /spaces/home/skills",
            json!({"name": " alpha ", "description": " d ", "instructions": " i\n", "files": files}),
        )
        .await;
    assert_eq!((made.status, &made.json["name"]), (201, &json!("alpha")));
    let path = format!("/skills/{}", text(&made.json["skill"]));
    rest.skill("home", "zeta", "z").await;
    assert_eq!(rest.list("/spaces/home/skills?limit=1", "name").await, ["planning", "alpha", "zeta"]);

    let skill = rest.get(&path).await;
    assert_eq!([&skill["description"], &skill["instructions"], &skill["source"]], ["d", " i\n", "space"]);
    assert_eq!(rest.list(&format!("{path}/files"), "size").await, [1, 2]);
    let file = rest.call(&format!("GET {path}/files/bin/x.html"), Value::Null).await;
    assert_eq!(
        (&file.bytes[..], file.headers["content-type"].to_str().unwrap()),
        (&[0, 255][..], "application/octet-stream")
    );

    let change = json!({"name": "beta", "files": [{"path": "bin/x.html"}, {"path": "c.md", "text": "C"}]});
    let updated = rest.ok(&format!("PATCH {path}"), change).await;
    let kept = json!([{"path": "bin/x.html", "size": 2, "executable": true}, {"path": "c.md", "size": 1, "executable": false}]);
    assert_eq!(
        (&updated["files"], &updated["instructions"], &updated["revision"]),
        (&kept, &json!(" i\n"), &json!(2))
    );
    rest.call(&format!("GET {path}/files/a.md"), Value::Null).await.refused(404, "FILE_NOT_FOUND", "a.md");

    assert_eq!(rest.call(&format!("DELETE {path}"), Value::Null).await.status, 204);
    for route in [format!("GET {path}"), format!("GET {path}/files/c.md"), format!("DELETE {path}")] {
        assert_eq!(rest.call(&route, Value::Null).await.status, 404, "{route}");
    }
    assert!(text(&rest.get("/skills/app:planning").await["instructions"]).starts_with("# Planning"));
    for method in ["PATCH", "DELETE"] {
        rest.call(&format!("{method} /skills/app:planning"), json!({})).await.refused(
            403,
            "FORBIDDEN",
            "Copy it to a space",
        );
    }
}

#[tokio::test]
async fn a_refused_create_or_update_changes_nothing() {
    let server = Server::start(app(&agreeable(0))).await;
    let rest = server.rest();
    rest.skill("home", "taken", "i").await;
    let path = rest.skill("home", "mine", "Old.").await;
    let before = rest.get(&path).await;
    let file = |file: Value| json!([{"path": "fine.md", "text": ""}, file]);
    for (field, value, status, words) in [
        (
            "name",
            json!("Bad Name"),
            422,
            "Skill \"Bad Name\": A name is lowercase letters and digits, words joined by dashes: weekly-report.",
        ),
        ("name", json!("planning"), 409, "The app has a skill with this name"),
        ("name", json!("taken"), 409, "This space has a skill with this name"),
        ("description", json!(" "), 422, "A description is needed"),
        ("description", json!("x".repeat(1025)), 422, "at most 1,024 characters"),
        ("frontmatter", json!("a: [1"), 422, "YAML"),
        ("files", file(json!({"path": "../x", "text": ""})), 422, "not inside the skill"),
        ("files", file(json!({"path": "SKILL.md", "text": ""})), 422, "another path"),
        ("files", file(json!({"path": "x"})), 422, "needs `text` or `base64`"),
        ("files", file(json!({"path": "x", "base64": "!"})), 422, "isn't base64"),
    ] {
        let mut body = json!({"name": "fresh", "description": "New.", "instructions": "New."});
        body[field] = value;
        for route in ["POST /spaces/home/skills", &format!("PATCH {path}")] {
            rest.call(route, body.clone()).await.refused(
                status,
                if status == 409 { "NAME_TAKEN" } else { "VALIDATION_ERROR" },
                words,
            );
        }
    }
    assert_eq!((rest.get(&path).await, &rest.get("/spaces/home").await["skill_count"]), (before, &json!(2)));
}

#[tokio::test(flavor = "multi_thread")]
async fn of_twenty_at_once_one_wins_or_none_is_lost() {
    let folder = tempfile::tempdir().unwrap();
    let start = || Server::start(app(&agreeable(0)).database(database(folder.path())));
    let servers = [start().await, start().await];
    let race = async |route: &str, tag: &str, body: &dyn Fn(usize) -> Value| {
        let clients: Vec<_> = (0..20).map(|n| servers[n % 2].rest().header("if-match", tag)).collect();
        let answers = join_all(clients.iter().enumerate().map(|(n, rest)| rest.call(route, body(n)))).await;
        let mut statuses: Vec<_> = answers.iter().map(|answer| answer.status).collect();
        statuses.sort_unstable();
        (statuses[0], statuses[1], statuses[19])
    };
    let new = |n| json!({"name": "one", "description": "d", "instructions": format!("By {n}.")});
    assert_eq!(race("POST /spaces/home/skills", "*", &new).await, (201, 409, 409));

    let rest = servers[0].rest();
    let path = format!("/skills/{}", text(&rest.list("/spaces/home/skills?name=one", "id").await[0]));
    let tag =
        rest.call(&format!("GET {path}"), Value::Null).await.headers["etag"].to_str().unwrap().to_owned();
    assert_eq!(
        race(&format!("PATCH {path}"), &tag, &|n| json!({"description": n.to_string()})).await,
        (200, 412, 412)
    );
    rest.header("if-match", &tag).call(&format!("DELETE {path}"), Value::Null).await.refused(
        412,
        "STALE_REVISION",
        "Read it again",
    );
    assert_eq!(
        race(&format!("PATCH {path}"), "*", &|n| json!({"instructions": n.to_string()})).await,
        (200, 200, 200)
    );
    assert_eq!(rest.get(&path).await["revision"], 22);
}

#[tokio::test]
async fn every_change_is_a_revision_that_can_be_shown_compared_and_restored() {
    let server = Server::start(app(&agreeable(0))).await;
    let owner = server.rest();
    let editor = owner.token(text(&owner.user("editor", "home", "manager").await["token"]));
    let path = owner.skill("home", "a", "One.\nTwo.").await;
    let change = json!({"instructions": "One.\nThree.", "files": [{"path": "n.md", "text": "N\n"}]});
    for _ in 0..2 {
        editor.ok(&format!("PATCH {path}"), change.clone()).await;
    }
    let diff = editor.get(&format!("{path}/diff")).await;
    assert!(
        text(&diff["diff"])
            .ends_with(" One.\n-Two.\n+Three.\n--- /dev/null\n+++ b/n.md\n@@ -0,0 +1 @@\n+N\n"),
        "{diff}"
    );

    let restored = owner.ok(&format!("POST {path}/restore"), json!({"revision": 1})).await;
    assert_eq!((&restored["instructions"], &restored["files"]), (&json!("One.\nTwo."), &json!([])));
    assert_eq!(owner.call(&format!("GET {path}/files/n.md?revision=2"), Value::Null).await.bytes, b"N\n");

    editor.ok(&format!("DELETE {path}"), Value::Null).await;
    assert_eq!(owner.list("/spaces/home/skills?deleted=true", "name").await, ["a"]);
    owner.skill("home", "a", "Another.").await;
    owner.call(&format!("POST {path}/restore"), json!({})).await.refused(409, "NAME_TAKEN", "Choose another");
    assert_eq!(
        owner.ok(&format!("POST {path}/restore"), json!({"name": "b"})).await["instructions"],
        "One.\nTwo."
    );

    let revisions = format!("{path}/revisions?limit=2");
    assert_eq!(owner.list(&revisions, "action").await, ["restore", "delete", "restore", "update", "create"]);
    assert_eq!(owner.list(&revisions, "author").await, ["owner", "editor", "owner", "editor", "owner"]);
    owner.call(&format!("GET {path}?revision=9"), Value::Null).await.refused(
        404,
        "SKILL_NOT_FOUND",
        "has 1 to 5",
    );
}

#[tokio::test]
async fn a_purge_leaves_no_copy_in_conversations_or_on_disk() {
    let folder = tempfile::tempdir().unwrap();
    let model = ScriptedModel::new().call("read_skill", json!({"name": "leak"})).say("ok").say("ok");
    let server = Server::start(app(&model).database(Database::Sqlite(folder.path().join("db")))).await;
    let rest = server.rest();
    let path = rest.skill("home", "leak", &"hunter2 ".repeat(2000)).await;
    let mut client = server.session().await;
    client.say(json!({})).await;
    rest.ok(&format!("PATCH {path}"), json!({"description": "hunter2", "instructions": "Clean."})).await;
    let on_disk = || {
        // Another process reads them: closing a file here would drop SQLite's locks on it.
        let grep = std::process::Command::new("grep").args(["-rq", "hunter2"]).arg(folder.path()).status();
        grep.unwrap().success()
    };
    assert!(on_disk());

    rest.ok(&format!("POST {path}/purge"), Value::Null).await;
    assert!(!on_disk());
    assert_eq!(rest.call(&format!("GET {path}/revisions"), Value::Null).await.status, 404);
    client.say(json!({})).await;
    assert_eq!(mentions(&model.requests()[2], "hunter2"), 0);
}

#[tokio::test]
async fn a_change_by_another_process_is_in_the_next_turn() {
    let folder = tempfile::tempdir().unwrap();
    let model = agreeable(6);
    let start = || Server::start(app(&model).database(database(folder.path())));
    let (serving, other) = (start().await, start().await);
    let (mut client, rest) = (serving.session().await, other.rest());
    let mut system = async |skill: Option<&str>| {
        let end = client.turn(json!({"skill": skill})).await;
        if end["type"] == "error" { code(&end).to_owned() } else { model.requests().pop().unwrap().system }
    };
    let without = system(None).await;

    let path = rest.skill("home", "new", "One.").await;
    let with = system(None).await;
    assert!(with.contains("- new: About new.\n- planning:"));
    rest.ok(&format!("PATCH {path}"), json!({"instructions": "Two."})).await;
    let named = system(Some("new")).await;
    assert!(named.starts_with(&with) && named.ends_with("Two."));

    rest.ok(&format!("PATCH {path}"), json!({"enabled": false})).await;
    assert_eq!([system(Some("new")).await, system(None).await], ["SKILL_NOT_FOUND", &without]);
    rest.ok(&format!("PATCH {path}"), json!({"enabled": true})).await;
    assert_eq!(system(None).await, with);
    rest.ok(&format!("DELETE {path}"), Value::Null).await;
    assert_eq!([system(Some("new")).await, system(None).await], ["SKILL_NOT_FOUND", &without]);
}

#[tokio::test]
async fn one_spaces_skills_never_reach_another() {
    let read = |model: ScriptedModel| {
        model
            .call("read_skill", json!({"name": "theirs"}))
            .call("read_skill", json!({"name": "both"}))
            .say("ok")
    };
    let model = read(read(ScriptedModel::new()));
    let server = Server::start(app(&model)).await;
    let rest = server.rest();
    rest.ok("POST /spaces", json!({"name": "other"})).await;
    for (space, name, instructions) in
        [("other", "theirs", "MANGO"), ("other", "both", "MANGO"), ("home", "both", "Ours.")]
    {
        rest.skill(space, name, instructions).await;
    }
    let mut client = server.connect().await;
    for space in ["other", "home"] {
        client.open(json!({"metadata": {"space": space}})).await;
        client.say(json!({})).await;
    }
    let requests = model.requests();
    assert_eq!(tool_results(&requests[2]), ["MANGO", "MANGO"]);
    assert_eq!(tool_results(&requests[5]), ["No skill \"theirs\" here. Yours: both, planning.", "Ours."]);
    assert!(!requests[5].system.contains("theirs"));
    assert_eq!(code(&client.turn(json!({"skill": "theirs"})).await), "SKILL_NOT_FOUND");
    assert_eq!(rest.list("/spaces/home/skills", "name").await, ["planning", "both"]);
}

#[tokio::test]
async fn an_archived_space_keeps_its_skills_and_takes_no_change_and_no_turn() {
    let server = Server::start(app(&agreeable(1))).await;
    let (rest, mut client) = (server.rest(), server.session().await);
    let path = rest.skill("home", "a", "i").await;
    rest.ok("PATCH /spaces/home", json!({"name": "old", "archived": true})).await;
    for (route, body) in [
        ("POST /spaces/old/skills", json!({"name": "b", "description": "d", "instructions": "i"})),
        (&format!("PATCH {path}"), json!({"enabled": false})),
        (&format!("DELETE {path}"), Value::Null),
        ("POST /spaces/old/import", json!("Text.")),
        ("PATCH /spaces/old", json!({"name": "older"})),
        ("POST /conversations", json!({})),
    ] {
        rest.call(route, body).await.refused(409, "SPACE_ARCHIVED", "Restore it");
    }
    assert_eq!(code(&client.turn(json!({})).await), "SPACE_ARCHIVED");
    assert_eq!(rest.get(&path).await["instructions"], "i");
    rest.ok("PATCH /spaces/old", json!({"archived": false})).await;
    client.say(json!({"skill": "a"})).await;
}

#[tokio::test]
async fn a_list_of_ten_thousand_reads_no_text_and_a_turn_only_what_it_uses() {
    let folder = tempfile::tempdir().unwrap();
    let model = ScriptedModel::new().call("read_skill", json!({"name": "s-7"})).say("ok");
    let server = Server::start(app(&model).database(Database::Sqlite(folder.path().join("db")))).await;
    let mut zip = Packer::default();
    for n in 0..10_000 {
        let skill = SkillDraft::new(format!("s-{n}"), "d", format!("Text {n}."));
        zip.add(&if n == 7 { skill.file("unread.md", "Unread.") } else { skill }.check().unwrap()).unwrap();
    }
    let rest = server.rest();
    assert_eq!(rest.upload("POST /spaces/home/import", zip.finish().unwrap()).await.status, 200);

    // From here on, reading any text but the allowed ones is a database error.
    let db = rusqlite::Connection::open(folder.path().join("db")).unwrap();
    let trap = "CREATE TABLE allowed (id TEXT); ALTER TABLE skill_texts RENAME TO real_texts;
        CREATE VIEW skill_texts AS SELECT skill_id, digest, CASE
            WHEN skill_id IN allowed AND bytes <> CAST('Unread.' AS BLOB) THEN bytes ELSE json(digest || '!') END AS bytes
        FROM real_texts";
    db.execute_batch(trap).unwrap();
    assert_eq!(rest.list("/spaces/home/skills?limit=1000", "name").await.len(), 10_001);
    let mut client = server.session().await;
    assert_eq!(code(&client.turn(json!({"skill": "s-9"})).await), "INTERNAL_ERROR");

    db.execute_batch("INSERT INTO allowed SELECT id FROM skills WHERE name IN ('s-7', 's-9')").unwrap();
    client.say(json!({"skill": "s-9"})).await;
    assert!(tool_results(&model.requests()[1])[0].starts_with("Text 7."));
}
