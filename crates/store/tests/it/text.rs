//! Both databases keep, sort and search text alike.

use knowhow_store::{Conflict, ConversationFilter, OWNER, Store, StoreError, UserRow};
use uuid::Uuid;

use crate::harness::{begin, conversation, database, lease, texts};

#[tokio::test]
async fn any_text_comes_back_as_it_was() {
    let (_folder, database) = database();
    let store = Store::open(&database).await.unwrap();
    for text in
        ["\0", "a\0b\x01", "\x01\x01", "\x01\x02\0\x02", "\x01\0\x01", "\\0 \\ ?1 $1 ' TEXT", "\u{ffff}語🙂"]
    {
        let id = conversation(&store).await;
        begin(&store, lease(id, 60), text).await.unwrap();
        assert_eq!(texts(&store, id).await, [text]);
        assert_eq!(store.user(text).await.unwrap(), None);
    }
}

#[tokio::test]
async fn names_sort_by_their_bytes_and_differ_by_case() {
    let (_folder, database) = database();
    let store = Store::open(&database).await.unwrap();
    let user = |name: &str| UserRow { id: Uuid::now_v7(), name: name.into(), guest_of: None };
    for name in ["é", "ab", "a-c", "Z", "z", "a b"] {
        store.create_user(&user(name)).await.unwrap();
    }
    assert!(matches!(store.create_user(&user("z")).await, Err(StoreError::Conflict(Conflict::NameTaken))));
    let names: Vec<_> = store.users("Z", 10).await.unwrap().into_iter().map(|user| user.name).collect();
    assert_eq!(names, ["a b", "a-c", "ab", "owner", "z", "é"]);
}

#[tokio::test]
async fn a_search_takes_its_text_literally() {
    let (_folder, database) = database();
    let store = Store::open(&database).await.unwrap();
    for text in ["C:\\Dir", "100%", "a_b", "Élan", "axb"] {
        begin(&store, lease(conversation(&store).await, 60), text).await.unwrap();
    }
    for containing in ["c:\\d", "\\", "%", "a_b", "éLAN"] {
        let filter = ConversationFilter {
            user_id: OWNER,
            containing,
            space_id: None,
            agent: None,
            needs_membership: false,
            needs_message: false,
        };
        assert_eq!(store.conversations(filter, None, 10).await.unwrap().len(), 1, "{containing}");
    }
}
