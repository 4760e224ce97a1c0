//! The statements of expiry, on either database. A negative idle time makes every row old enough.

use jiff::{SignedDuration, Timestamp};
use knowhow_store::{EmbeddingRow, SessionRow, Store};
use uuid::Uuid;

use crate::harness::{begin, conversation, database, lease};

const MONTH: SignedDuration = SignedDuration::from_hours(30 * 24);

#[tokio::test]
async fn sessions_and_embeddings_expire_and_a_conversation_with_a_message_stays() {
    let (_folder, database) = database();
    let store = Store::open(&database).await.unwrap();
    let (empty, spoken) = (conversation(&store).await, conversation(&store).await);
    begin(&store, lease(spoken, 60), "Hi").await.unwrap();
    let session = SessionRow { id: Uuid::now_v7(), conversation_id: spoken, agent: "north".into() };
    store.create_session(&session).await.unwrap();
    store.renew_session(session.id, Timestamp::UNIX_EPOCH).await.unwrap();
    let digests: Vec<_> = (0..300).map(|n| n.to_string()).collect();
    let row = |digest: &String| EmbeddingRow { digest: digest.clone(), skill_id: None, vector: [1].into() };
    store.add_embeddings(digests.iter().map(row).collect()).await.unwrap();
    store.renew_embeddings(&digests).await.unwrap();

    for (idle, is_kept) in [(MONTH, true), (-MONTH, false)] {
        store.expire_sessions(idle).await.unwrap();
        store.expire_embeddings(idle).await.unwrap();
        assert_eq!(store.session(session.id).await.unwrap().is_some(), is_kept);
        assert_eq!(store.conversation(empty).await.unwrap().is_some(), is_kept);
        assert!(store.conversation(spoken).await.unwrap().is_some());
        assert!(store.embeddings(&digests).await.unwrap().iter().all(|vector| vector.is_some() == is_kept));
    }
}
