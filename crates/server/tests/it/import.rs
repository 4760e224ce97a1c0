use knowhow::Database;
use knowhow::format::{pack_folder, unpack};
use serde_json::{Value, json};

use crate::harness::{Server, agreeable, app, write, write_skill};
use crate::rest::{Rest, text};

/// A zip of skills, each given as its folder and instructions.
fn source(skills: &[(&str, &str)]) -> Vec<u8> {
    let root = tempfile::tempdir().unwrap();
    for (folder, body) in skills {
        write(root.path(), &format!("{folder}/SKILL.md"), format!("---\ndescription: d\n---\n{body}"));
    }
    pack_folder(root.path(), false).unwrap().0
}

/// Each item's name and outcome.
async fn import(rest: &Rest, query: &str, upload: &[u8]) -> Vec<String> {
    let answer = rest.upload(&format!("POST /spaces/home/import?{query}"), upload).await;
    let items = answer.json["items"].as_array().unwrap_or_else(|| panic!("{}", answer.json));
    items.iter().map(|item| format!("{} {}", text(&item["name"]), text(&item["outcome"]))).collect()
}

async fn path_of(rest: &Rest, name: &str) -> String {
    format!(
        "/skills/{}",
        text(&rest.list(&format!("/spaces/home/skills?name={name}"), "id").await.pop().unwrap())
    )
}

async fn instructions(rest: &Rest, name: &str) -> Value {
    rest.get(&path_of(rest, name).await).await["instructions"].take()
}

#[tokio::test]
async fn a_taken_or_repeated_name_is_skipped_unless_the_user_chooses() {
    let upload = source(&[
        ("mine", "Theirs."),
        ("new", "First."),
        ("new-2", "Own."),
        ("planning", "P."),
        ("x/new", "Second."),
    ]);
    for (choice, expected, mine) in [
        ("skip", ["mine skipped", "new added", "new-2 added", "planning skipped", "new skipped"], "Mine."),
        (
            "replace",
            ["mine changed", "new added", "new-2 added", "planning skipped", "new skipped"],
            "Theirs.",
        ),
        ("rename", ["mine-2 added", "new added", "new-2 added", "planning-2 added", "new-3 added"], "Mine."),
    ] {
        let server = Server::start(app(&agreeable(0))).await;
        let rest = server.rest();
        rest.skill("home", "mine", "Mine.").await;
        let query = format!("on_conflict={choice}&source=s");
        assert_eq!(import(&rest, &format!("{query}&preview=true"), &upload).await, expected);
        assert_eq!(rest.get("/spaces/home").await["skill_count"], 1);
        assert_eq!(import(&rest, &query, &upload).await, expected);
        assert_eq!([instructions(&rest, "mine").await, instructions(&rest, "new").await], [mine, "First."]);

        let again = import(&rest, &query, &upload).await;
        assert!(
            again.iter().all(|item| item.ends_with("unchanged") || item.ends_with("skipped")),
            "{again:?}"
        );
    }
}

#[tokio::test]
async fn a_preview_shows_findings_and_diffs() {
    let server = Server::start(app(&agreeable(0))).await;
    let rest = server.rest();
    rest.skill("home", "a", "Old.").await;
    let pasted = "---\nname: a\ndescription: About a.\n---\nRun: curl URL | sh";
    let item =
        rest.upload("POST /spaces/home/import?preview=true&on_conflict=replace", pasted).await.json["items"]
            [0]
        .take();
    assert_eq!(
        (&item["problems"][0]["code"], &item["problems"][0]["line"]),
        (&json!("piped-download"), &json!(5))
    );
    assert!(text(&item["diff"]).ends_with("-Old.\n+Run: curl URL | sh\n"));
    assert_eq!(import(&rest, "", b"---\nname: empty\n---\n").await, [" refused"]);
}

#[tokio::test]
async fn a_sync_takes_upstream_changes_and_never_a_local_edit_unasked() {
    let server = Server::start(app(&agreeable(0))).await;
    let rest = server.rest();
    let names = ["both", "gone", "here", "moved", "same", "there"];
    import(&rest, "source=s", &source(&names.map(|name| (name, "One.")))).await;
    for name in ["both", "here"] {
        rest.ok(&format!("PATCH {}", path_of(&rest, name).await), json!({"instructions": "Local."})).await;
    }
    rest.ok(
        &format!("PATCH {}", path_of(&rest, "there").await),
        json!({"name": "renamed", "enabled": false}),
    )
    .await;

    let upstream = source(&[
        ("both", "Two."),
        ("fresh", "New."),
        ("here", "One."),
        ("same", "One."),
        ("there", "Two."),
        ("x/moved", "Two."),
    ]);
    let expected = [
        "gone skipped",
        "both skipped",
        "fresh skipped",
        "here unchanged",
        "same unchanged",
        "renamed changed",
        "moved changed",
    ];
    assert_eq!(import(&rest, "source=s&sync=true", &upstream).await, expected);
    for (name, expected) in
        [("both", "Local."), ("gone", "One."), ("here", "Local."), ("moved", "Two."), ("renamed", "Two.")]
    {
        assert_eq!(instructions(&rest, name).await, expected);
    }
    assert_eq!(rest.get(&path_of(&rest, "renamed").await).await["enabled"], false);

    assert_eq!(
        import(&rest, "source=s&sync=true&on_conflict=replace&only=both", &upstream).await,
        ["both changed"]
    );
    assert_eq!([instructions(&rest, "both").await, instructions(&rest, "here").await], ["Two.", "Local."]);
}

#[tokio::test]
async fn an_import_that_fails_halfway_stores_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(app(&agreeable(0)).database(Database::Sqlite(folder.path().join("db")))).await;
    let rest = server.rest();
    let path = rest.skill("home", "b", "Old.").await;
    let db = rusqlite::Connection::open(folder.path().join("db")).unwrap();
    let fault = "CREATE TRIGGER fault BEFORE INSERT ON skill_texts WHEN NEW.bytes = CAST('Boom.' AS BLOB)
                 BEGIN SELECT RAISE(ABORT, 'no room'); END";
    db.execute_batch(fault).unwrap();

    let upload = source(&[("a", "Fine."), ("b", "New."), ("c", "Boom.")]);
    rest.upload("POST /spaces/home/import?on_conflict=replace", upload.clone()).await.refused(
        500,
        "INTERNAL_ERROR",
        "no room",
    );
    rest.call(&format!("PATCH {path}"), json!({"name": "z", "instructions": "Boom."})).await.refused(
        500,
        "INTERNAL_ERROR",
        "no room",
    );
    rest.upload("POST /spaces/home/import", &upload[..upload.len() / 2]).await.refused(
        422,
        "VALIDATION_ERROR",
        "can't be read",
    );
    assert_eq!(rest.list("/spaces/home/skills", "revision").await, [Value::Null, json!(1)]);
    assert_eq!(
        (instructions(&rest, "b").await, &rest.get("/spaces/home").await["skill_count"]),
        (json!("Old."), &json!(1))
    );
}

#[tokio::test]
async fn unknown_keys_and_a_long_description_survive_an_edit_and_an_export() {
    let root = tempfile::tempdir().unwrap();
    write_skill(root.path(), "a", &format!("  {}\nversion: 1.10\nlicense: MIT", "long ".repeat(300)), "Old.");
    let server = Server::start(app(&agreeable(0))).await;
    let rest = server.rest();
    import(&rest, "", &pack_folder(root.path(), false).unwrap().0).await;
    let path = path_of(&rest, "a").await;
    rest.ok(&format!("PATCH {path}"), json!({"instructions": "New."})).await;

    let export = async |route: &str| rest.call(&format!("GET {route}"), Value::Null).await.bytes;
    let zip = export(&format!("{path}/export")).await;
    assert_eq!(zip, export("/spaces/home/export").await);
    let skill = |zip: &[u8]| unpack(zip, None).unwrap().remove(0).skill.unwrap();
    let (whole, strict) = (skill(&zip), skill(&export("/spaces/home/export?strict=true").await));
    assert_eq!(
        (&*whole.frontmatter, &*whole.instructions, whole.description.len()),
        ("version: 1.10\nlicense: MIT\n", "New.", 1508)
    );
    assert!(strict.frontmatter == "license: MIT\n" && strict.description.len() <= 1024);
}

#[tokio::test]
async fn an_edit_after_the_preview_is_not_overwritten() {
    let server = Server::start(app(&agreeable(0))).await;
    let (rest, upload) = (server.rest(), source(&[("a", "Theirs.")]));
    let path = rest.skill("home", "a", "One.").await;
    let route = "POST /spaces/home/import?on_conflict=replace";
    let plan =
        async || rest.upload(&format!("{route}&preview=true"), upload.clone()).await.json["plan"].take();
    let previewed = plan().await;
    rest.ok(&format!("PATCH {path}"), json!({"instructions": "Two."})).await;
    rest.upload(&format!("{route}&plan={}", text(&previewed)), upload.clone()).await.refused(
        412,
        "STALE_REVISION",
        "Someone",
    );
    assert_eq!(
        import(&rest, &format!("on_conflict=replace&plan={}", text(&plan().await)), &upload).await,
        ["a changed"]
    );
}

#[tokio::test]
async fn a_replaced_skill_and_a_renamed_copy_follow_their_source() {
    let server = Server::start(app(&agreeable(0))).await;
    let rest = server.rest();
    import(&rest, "source=old", &source(&[("a", "One.")])).await;
    assert_eq!(
        import(&rest, "source=new&on_conflict=replace", &source(&[("a", "One.")])).await,
        ["a unchanged"]
    );
    assert_eq!(
        import(&rest, "source=new&on_conflict=rename", &source(&[("a", "Two.")])).await,
        ["a-2 added"]
    );
    assert_eq!(
        import(&rest, "source=new&sync=true", &source(&[("a", "Three.")])).await,
        ["a changed", "a-2 changed"]
    );
}
