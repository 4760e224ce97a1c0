//! What a replica reads again after another has changed a space's skills.

use std::sync::Arc;

use futures_util::future::join_all;
use knowhow::Database;
use knowhow_catalog::{Catalog, Snapshot, Sources};
use knowhow_store::{HOME, Store};
use serde_json::{Value, json};

use crate::harness::{Server, agreeable, app, bare, database, mentions};

/// A server, and the catalog of another replica.
async fn replicas(database: &Database) -> (Server, Catalog) {
    let server = Server::start(bare().database(database.clone())).await;
    let sources = Sources { list_budget: Some(100), ..Sources::default() };
    (server, Catalog::open(sources, Store::open(database).await.unwrap()).await.unwrap())
}

/// The names in `after`. One whose entry isn't shared with `before` was read again, and has a star.
fn compared(before: &Snapshot, after: &Snapshot) -> String {
    let names = after.entries().into_iter().map(|entry| {
        let is_shared = before.entry(&entry.name).is_some_and(|old| Arc::ptr_eq(old, entry));
        format!("{}{}", entry.name, if is_shared { "" } else { "*" })
    });
    names.collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn concurrent_turns_share_one_refresh_of_only_what_changed() {
    let folder = tempfile::tempdir().unwrap();
    let (server, replica) = replicas(&database(folder.path())).await;
    let rest = server.rest();
    let (a, b) = (rest.skill("home", "a", "A.").await, rest.skill("home", "b", "B.").await);
    rest.skill("home", "other", "Other.").await;
    let mut before = replica.space(HOME).await.unwrap();
    let mut check = async |expected: &str| {
        let turn = async |_| {
            let skills = replica.space(HOME).await.unwrap();
            (skills.listing().await.unwrap(), skills)
        };
        let turns = join_all((0..100).map(turn)).await;
        let (listing, skills) = &turns[0];
        assert_eq!(compared(&before, skills), expected);
        for (their_listing, their_skills) in &turns {
            assert_eq!(compared(skills, their_skills), expected.replace('*', ""));
            assert!(Arc::ptr_eq(listing, their_listing));
        }
        assert!(!Arc::ptr_eq(listing, &before.listing().await.unwrap()));
        before = skills.clone();
    };

    let pin = format!("PUT /spaces/home/pins/{}", a.rsplit('/').next().unwrap());
    for (route, body, expected) in [
        (format!("PATCH {a}"), json!({"instructions": "New."}), "a* b other"),
        (format!("PATCH {a}"), json!({"name": "c"}), "b c* other"),
        (pin, json!({"pinned": true}), "b c other"),
        (format!("PATCH {b}"), json!({"enabled": false}), "c other"),
        (format!("PATCH {b}"), json!({"enabled": true}), "b* c other"),
        (format!("DELETE {b}"), Value::Null, "c other"),
        (format!("POST {b}/restore"), json!({}), "b* c other"),
    ] {
        rest.ok(&route, body).await;
        check(expected).await;
    }

    // Several changes come at once, and two skills swap their names.
    for (skill, name) in [(&a, "spare"), (&b, "c"), (&a, "b")] {
        rest.ok(&format!("PATCH {skill}"), json!({"name": name})).await;
    }
    check("b* c* other").await;
    rest.upload("POST /spaces/home/import", "---\nname: d\ndescription: Is new.\n---\nD.").await;
    check("b c d* other").await;
    rest.ok(&format!("POST {b}/purge"), Value::Null).await;
    check("b d other").await;
}

#[tokio::test]
async fn a_restore_from_a_backup_is_followed_even_if_other_changes_come_after_it() {
    let folder = tempfile::tempdir().unwrap();
    let (database, backup) = (database(folder.path()), folder.path().join("backup"));
    let (server, replica) = replicas(&database).await;
    let rest = server.rest();
    let kept = rest.skill("home", "kept", "Kept.").await;
    knowhow::backup(&database, &backup).await.unwrap();
    rest.ok(&format!("DELETE {kept}"), Value::Null).await;
    rest.skill("home", "lost", "Lost.").await;
    let before = replica.space(HOME).await.unwrap();

    knowhow::restore(&database, &backup, true).await.unwrap();
    rest.skill("home", "later", "Later.").await;
    let restored = replica.space(HOME).await.unwrap();
    assert_eq!(compared(&before, &restored), "kept* later*");
    rest.skill("home", "last", "Last.").await;
    assert_eq!(compared(&restored, &replica.space(HOME).await.unwrap()), "kept last* later");
}

#[tokio::test]
async fn turns_after_an_edit_find_the_new_text_and_read_no_other_skill() {
    let (folder, model) = (tempfile::tempdir().unwrap(), agreeable(21));
    let path = folder.path().join("db");
    let server = Server::start(app(&model).list_budget(100).database(Database::Sqlite(path.clone()))).await;
    let rest = server.rest();
    let edited = rest.skill("home", "edited", "Old.").await;
    rest.skill("home", "other", "The codeword is zanzibar.").await;
    server.session().await.say(json!({})).await;

    // If the other skill were read again, it would be gone from the list or from the index.
    let db = rusqlite::Connection::open(path).unwrap();
    db.execute_batch("UPDATE skill_revisions SET enabled = 0, manifest = '' WHERE name = 'other'").unwrap();
    rest.ok(&format!("PATCH {edited}"), json!({"description": "Feeds the quokkas."})).await;
    let turn = async |_| server.session().await.say(json!({"message": "Feed the quokkas"})).await;
    join_all((0..20).map(turn)).await;
    assert!(model.requests()[1..].iter().all(|request| mentions(request, "edited: Feeds the quokkas.") > 0));
    assert_eq!(rest.get("/spaces/home/search?query=zanzibar").await["results"][0]["name"], "other");
}
