use std::time::Duration;

use knowhow::{Agent, Database};
use serde_json::{Value, json};

use super::library::{INVOICES, Mood, Thesaurus, filler, names};
use crate::harness::{PATIENCE, Server, agreeable, app, database, mentions, write};
use crate::rest::{Rest, text};

async fn status_once(rest: &Rest, is_awaited: impl Fn(&Value) -> bool) -> Value {
    let poll = async {
        loop {
            let status = rest.get("/spaces/home/search/status").await;
            if is_awaited(&status) {
                return status;
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(PATIENCE, poll).await.unwrap()
}

#[tokio::test]
async fn keywords_match_the_name_the_description_and_the_body_in_any_script() {
    let server = Server::start(app(&agreeable(0)).skill_resolver(filler(20))).await;
    let rest = server.rest();
    rest.described("invoices", INVOICES, json!({"instructions": "Add the VAT number."})).await;
    rest.described("ledger", "Keeps the books.", json!({"instructions": "File each invoice."})).await;
    rest.described("zhou-bao", "根据本周的工作记录撰写周报。", Value::Null).await;
    rest.described("he-bing", "合并或拆分PDF文件。", Value::Null).await;
    rest.described("gijiroku", "会議の議事録を作成します。", Value::Null).await;
    rest.described("deta", "データベースのバックアップを取ります。", Value::Null).await;
    for (query, first, is_suggested) in [
        ("Invoicing customers", "invoices", true),
        ("vat", "invoices", false),
        ("ledger", "ledger", true),
        (&format!("{} Invoice the customer.", "and so on, ".repeat(9_000)), "invoices", true),
        ("请帮我写一份这周的周报", "zhou-bao", true),
        ("把这两个pdf合并", "he-bing", true),
        ("昨日の会議の議事録をまとめてください", "gijiroku", true),
        ("ﾊﾞｯｸｱｯﾌﾟをお願いします", "deta", true),
    ] {
        let answer = rest.search(json!({"query": query})).await;
        assert_eq!(answer["results"][0]["name"], first, "{query}");
        assert_eq!(answer["suggested"][0] == first, is_suggested, "{query}: {answer}");
    }
    assert_eq!(rest.found(json!({"query": "invoice"})).await, ["invoices", "ledger"]);
    for query in ["", "the of and", "今天天气怎么样", "おはようございます", "\0%_'\"", &"語".repeat(500_000)]
    {
        assert_eq!(rest.search(json!({"query": query})).await["suggested"], json!([]));
    }
    assert_eq!(names(&rest.get("/spaces/home/search?query=machine&limit=3").await["results"]).len(), 3);
}

#[tokio::test]
async fn instructions_that_the_database_failed_to_give_are_indexed_once_it_is_back() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(app(&agreeable(0)).database(Database::Sqlite(folder.path().join("db")))).await;
    let rest = server.rest();
    rest.described("refunds", "Handles returns.", json!({"instructions": "The codeword is zanzibar."})).await;
    let db = rusqlite::Connection::open(folder.path().join("db")).unwrap();
    db.execute_batch("ALTER TABLE skill_texts RENAME TO away").unwrap();
    assert_eq!(rest.found(json!({"query": "returns"})).await, ["refunds"]);
    assert_eq!(rest.found(json!({"query": "zanzibar"})).await, [""; 0]);
    db.execute_batch("ALTER TABLE away RENAME TO skill_texts").unwrap();
    assert_eq!(rest.found(json!({"query": "zanzibar"})).await, ["refunds"]);
}

#[tokio::test]
async fn a_guest_learns_nothing_from_search_of_what_they_may_not_read() {
    let server = Server::start(app(&agreeable(0))).await;
    let rest = server.rest();
    rest.described("refunds", "Handles returns.", json!({"instructions": "The codeword is zanzibar."})).await;
    let guest = rest.ok("POST /spaces/home/guest-tokens", json!({"user": "g"})).await;
    let guest = rest.token(text(&guest["token"]));
    assert_eq!(rest.found(json!({"query": "zanzibar"})).await, ["refunds"]);
    assert_eq!(guest.found(json!({"query": "zanzibar"})).await, [""; 0]);

    let wrong = guest.search(json!({"query": "a return to timbuktu"})).await;
    assert_eq!(names(&wrong["results"]), ["refunds"]);
    rest.described("hidden", "Returns from Zanzibar.", json!({"frontmatter": "user-invocable: false"})).await;
    assert_eq!(guest.search(json!({"query": "a return to zanzibar"})).await, wrong);
}

#[tokio::test]
async fn search_keeps_to_the_space_the_agent_and_whom_a_skill_is_for() {
    let agents = [Agent::new("north"), Agent::new("south").skills(["tax-b", "tax-user", "tax-other"])];
    let builder = agents.into_iter().fold(app(&agreeable(0)), knowhow::Builder::agent).default_agent("north");
    let server = Server::start(builder).await;
    let rest = server.rest();
    for (name, frontmatter) in [
        ("tax-a", ""),
        ("tax-b", ""),
        ("tax-model", "user-invocable: false"),
        ("tax-user", "disable-model-invocation: true"),
    ] {
        rest.described(name, "Does levies.", json!({"frontmatter": frontmatter})).await;
    }
    let off = rest.described("tax-off", "Does levies.", Value::Null).await;
    rest.ok(&format!("PATCH /skills/{off}"), json!({"enabled": false})).await;
    rest.ok("POST /spaces", json!({"name": "other"})).await;
    rest.skill("other", "tax-other", "Does levies.").await;
    assert_eq!(names(&rest.get("/spaces/other/search?query=levies").await["results"]), ["tax-other"]);

    let guest = rest.ok("POST /spaces/home/guest-tokens", json!({"user": "g", "agent": "south"})).await;
    let guest = rest.token(text(&guest["token"]));
    for (who, request, expected) in [
        (&rest, json!({"query": "levies"}), &["tax-a", "tax-b", "tax-model"][..]),
        (&rest, json!({"query": "levies", "agent": "south"}), &["tax-b"]),
        (&rest, json!({"query": "AX-", "nameable": true}), &["tax-a", "tax-b", "tax-user"]),
        (&rest, json!({"as_typed": true}), &["tax-a", "tax-b", "tax-model", "tax-user"]),
        (&guest, json!({"query": "levies", "as_typed": true}), &["tax-b", "tax-user"]),
    ] {
        let mut found = who.found(request.clone()).await;
        found.sort();
        assert_eq!(found, expected, "{request}");
    }
    let as_other = guest.call("POST /spaces/home/search", json!({"query": "levies", "agent": "north"})).await;
    as_other.refused(404, "AGENT_NOT_FOUND", "north");
    assert_eq!(rest.list("/spaces/home/skills?containing=X-M", "name").await, ["tax-model"]);
    assert_eq!(rest.list("/spaces/home/skills?containing=%25", "name").await, [""; 0]);
    assert_eq!(rest.list("/spaces/home/skills?off=true", "name").await, ["tax-off"]);
}

#[tokio::test]
async fn a_library_within_the_budget_is_embedded_only_for_a_search_that_waits() {
    let (model, embedder) = (agreeable(1), Thesaurus::new(Mood::Works));
    let server = Server::start(app(&model).embedder(embedder.clone())).await;
    let rest = server.rest();
    rest.described("invoices", INVOICES, Value::Null).await;
    server.session().await.say(json!({"message": "Chase the late invoice"})).await;
    rest.ok("POST /spaces/home/look-alikes", json!({"description": INVOICES})).await;
    let answer = rest.search(json!({"query": "bill them"})).await;
    assert!(text(&answer["status"]["note"]).starts_with("Keywords only: the list is within its budget"));
    assert_eq!((&answer["results"], embedder.take()), (&json!([]), Vec::new()));
    assert_eq!(mentions(&model.requests()[0], INVOICES), 1);

    let answer = rest.search(json!({"query": "bill them", "wait": true})).await;
    assert_eq!((&answer["suggested"], &answer["status"]["ranking"]), (&json!(["invoices"]), &json!("full")));
}

#[tokio::test]
async fn no_turn_waits_for_embeddings_and_a_failed_model_leaves_the_keywords() {
    let (model, embedder) = (agreeable(6), Thesaurus::new(Mood::Hangs));
    let server = Server::start(app(&model).skill_resolver(filler(300)).embedder(embedder.clone())).await;
    let rest = server.rest();
    rest.described("invoices", INVOICES, Value::Null).await;
    let is_suggested = async |message: &str| {
        server.session().await.say(json!({"message": message})).await;
        mentions(&model.requests().pop().unwrap(), "Skills that may fit") == 1
    };
    assert!(is_suggested("Chase the late invoice").await && !is_suggested("bill them").await);
    let status = rest.get("/spaces/home/search/status").await;
    assert_eq!(status["note"], "Keywords only: 0 of 302 skills are embedded so far.");

    embedder.mood.send_replace(Mood::Works);
    status_once(&rest, |status| status["ranking"] == "full").await;
    assert!(is_suggested("bill them").await);

    embedder.mood.send_replace(Mood::Hangs);
    assert!(is_suggested("Chase the late invoice").await);
    embedder.mood.send_replace(Mood::Works);
    assert!(!is_suggested("bill them").await, "a model that was late was asked again at once");
    rest.search(json!({"wait": true})).await;

    embedder.mood.send_replace(Mood::Fails);
    assert!(is_suggested("Chase the late invoice").await);
    let status = rest.get("/spaces/home/search/status").await;
    assert_eq!(status["note"], "Keywords only: the embedding model failed: it is out of order.");
    embedder.mood.send_replace(Mood::Works);
    assert_eq!(
        rest.search(json!({"query": "bill them", "wait": true})).await["suggested"],
        json!(["invoices"])
    );
}

#[tokio::test]
async fn a_change_embeds_one_skill_a_restart_none_and_a_purge_forgets_it() {
    let (folder, embedder) = (tempfile::tempdir().unwrap(), Thesaurus::new(Mood::Works));
    let root = folder.path().join("skills");
    let on_disk =
        |about: &str| write(&root, "wiki/SKILL.md", format!("---\ndescription: {about}\n---\nEdit."));
    on_disk("Edits pages.");
    let start = || {
        let app = app(&agreeable(0)).database(database(folder.path())).skills_dir(&root);
        Server::start(app.skill_resolver(filler(40)).embedder(embedder.clone()))
    };
    let newly_sent = async |rest: &Rest| {
        rest.search(json!({"wait": true})).await;
        embedder.take().into_iter().filter(|text| text.contains(": ")).collect::<Vec<_>>()
    };
    let first = start().await;
    let id = first.rest().described("invoices", INVOICES, Value::Null).await;
    assert_eq!(newly_sent(&first.rest()).await.len(), 43);
    first.rest().ok(&format!("PATCH /skills/{id}"), json!({"description": "Waters ferns."})).await;
    assert_eq!(newly_sent(&first.rest()).await, ["invoices: Waters ferns."]);
    let by_keyword = async |query: &str| {
        let answer = first.rest().search(json!({"query": query})).await;
        answer["results"].as_array().unwrap().iter().filter(|hit| hit["keywords"] != 0.0).count()
    };
    assert_eq!([by_keyword("ferns").await, by_keyword("payment").await], [1, 0]);
    on_disk("Feeds parrots.");
    status_once(&first.rest(), |status| status["ranking"] == "keywords").await;
    assert_eq!(newly_sent(&first.rest()).await, ["wiki: Feeds parrots."]);

    let second = start().await;
    assert_eq!(newly_sent(&second.rest()).await, [""; 0]);
    second.rest().ok(&format!("POST /skills/{id}/purge"), Value::Null).await;
    assert_eq!(by_keyword("ferns").await, 0);
    second.rest().described("invoices", INVOICES, Value::Null).await;
    assert_eq!(newly_sent(&second.rest()).await, [format!("invoices: {INVOICES}")]);
}

#[tokio::test]
async fn superseded_embeddings_are_removed_and_those_in_use_are_kept() {
    let (folder, embedder) = (tempfile::tempdir().unwrap(), Thesaurus::new(Mood::Works));
    let start = async |about: &str| {
        let app = app(&agreeable(0)).database(Database::Sqlite(folder.path().join("db")));
        let wiki = knowhow::SkillDraft::new("wiki", about, "Edit.");
        let server = Server::start(app.skill(wiki).embedder(embedder.clone())).await;
        server.rest().search(json!({"wait": true})).await;
        server
    };
    let first = start("Edits pages.").await;
    let db = rusqlite::Connection::open(folder.path().join("db")).unwrap();
    let stored = || db.query_row("SELECT COUNT(*) FROM embeddings", [], |row| row.get::<_, i64>(0)).unwrap();
    let id = first.rest().described("invoices", INVOICES, Value::Null).await;
    for about in ["Waters ferns.", "Feeds parrots."] {
        first.rest().ok(&format!("PATCH /skills/{id}"), json!({"description": about})).await;
        first.rest().search(json!({"wait": true})).await;
        assert_eq!(stored(), 3, "planning, wiki and invoices have one each");
    }

    let second = start("Edits the wiki.").await;
    second.app.remove_expired().await.unwrap();
    assert_eq!(stored(), 4, "another process may still use the old one");
    db.execute("UPDATE embeddings SET used_at = used_at - 40 * 86400000000", []).unwrap();
    second.app.remove_expired().await.unwrap();
    assert_eq!(stored(), 3);
    embedder.take();
    start("Edits the wiki.").await;
    assert!(embedder.take().iter().all(|text| !text.contains(": ")));
}

#[tokio::test]
async fn a_description_that_can_hardly_be_told_from_another_is_pointed_out() {
    for others in [0, 3_000] {
        let server = Server::start(app(&agreeable(0)).skill_resolver(filler(others))).await;
        let rest = server.rest();
        rest.described("invoices", INVOICES, Value::Null).await;
        for (name, description, expected) in [
            ("billing", "Send invoices to customers and chase late payments quickly.", &["invoices"][..]),
            ("invoices", INVOICES, &[]),
            ("refunds", "Sends a refund to a customer who has returned an order.", &[]),
            ("blank", "", &[]),
        ] {
            let of = json!({"name": name, "description": description});
            assert_eq!(
                names(&rest.ok("POST /spaces/home/look-alikes", of).await["items"]),
                expected,
                "{name}"
            );
        }
    }
}

#[tokio::test]
async fn a_shutdown_ends_the_embedding_of_a_library() {
    let embedder = Thesaurus::new(Mood::Hangs);
    let server = Server::start(
        app(&agreeable(0)).skill_resolver(filler(20)).list_budget(100).embedder(embedder.clone()),
    )
    .await;
    status_once(&server.rest(), |_| embedder.mood.receiver_count() > 0).await;
    server.app.shut_down(Duration::ZERO).await;
    assert_eq!(embedder.mood.receiver_count(), 0);
}
