//! Blobs that are larger than a row.

use std::time::Duration;

use futures_util::TryStreamExt;
use knowhow_store::{
    BlobError, CHUNK_BYTES, Conflict, Database, NewBlob, Store, StoreError, WorkspaceChange, WorkspaceFile,
    backup, restore,
};
use tokio::io::AsyncWriteExt;
use uuid::Uuid;

use crate::harness::{begin, conversation, database, lease};

fn new_blob(conversation_id: Uuid, seconds: u64) -> NewBlob {
    NewBlob { conversation_id, term: Duration::from_secs(seconds), most_bytes: 3 * CHUNK_BYTES }
}

fn bytes(count: usize) -> Vec<u8> {
    (0..=250).cycle().take(count).collect()
}

/// How many blobs and chunks a backup has.
async fn stored(database: &Database) -> [i64; 2] {
    let folder = tempfile::tempdir().unwrap();
    backup(database, &folder.path().join("copy")).await.unwrap();
    let copy = rusqlite::Connection::open(folder.path().join("copy")).unwrap();
    ["blobs", "chunks"]
        .map(|table| copy.query_row(&format!("SELECT COUNT(*) FROM {table}"), [], |row| row.get(0)).unwrap())
}

#[tokio::test]
async fn a_blob_of_any_size_is_stored_once_and_survives_a_restore() {
    let ((folder, source), (_other, target)) = (database(), database());
    let store = Store::open(&source).await.unwrap();
    let ids = [conversation(&store).await, conversation(&store).await];
    let mut blobs = Vec::new();
    for (id, size) in
        ids.into_iter().flat_map(|id| [0, 5, CHUNK_BYTES, 2 * CHUNK_BYTES + 1].map(|size| (id, size)))
    {
        blobs.push(store.write_blob(new_blob(id, 60), &mut &*bytes(size)).await.unwrap());
    }
    let refused = store.write_blob(new_blob(ids[0], 60), &mut &*bytes(3 * CHUNK_BYTES + 1)).await;
    assert!(matches!(refused, Err(BlobError::TooLarge)));
    store.delete_conversation(ids[0]).await.unwrap();
    assert_eq!(stored(&source).await, [4, 4]);

    backup(&source, &folder.path().join("backup")).await.unwrap();
    restore(&target, &folder.path().join("backup"), false).await.unwrap();
    let restored = Store::open(&target).await.unwrap();
    for (digest, size) in blobs {
        assert_eq!(restored.blob_size(ids[1], &digest).await.unwrap(), Some(size));
        let chunks: Vec<_> = restored.read_blob(&digest, size).try_collect().await.unwrap();
        assert!(chunks.concat() == bytes(size));
        assert!(restored.blobs(&[&digest]).await.unwrap()[0].as_deref() == Some(&*bytes(size)));
    }
    store.delete_conversation(ids[1]).await.unwrap();
    restored.delete_user(knowhow_store::OWNER).await.unwrap();
    assert_eq!((stored(&source).await, stored(&target).await), ([0, 0], [0, 0]));
}

#[tokio::test]
async fn a_blob_expires_unless_a_turn_runs_or_a_workspace_has_it() {
    let (_folder, database) = database();
    let store = Store::open(&database).await.unwrap();
    let id = conversation(&store).await;
    let turn = lease(id, 60);
    begin(&store, turn, "m").await.unwrap();
    store.write_blob(new_blob(id, 0), &mut &*bytes(CHUNK_BYTES)).await.unwrap();
    store.write_blob(new_blob(id, 60), &mut &*bytes(1)).await.unwrap();
    let (digest, size) = store.write_blob(new_blob(id, 0), &mut &*bytes(2)).await.unwrap();
    let file = WorkspaceFile { path: "a/b".into(), digest, size, executable: true };
    store.change_workspace(turn, vec![WorkspaceChange::Put(file.clone())]).await.unwrap();
    store.expire_blobs().await.unwrap();
    assert_eq!(stored(&database).await, [3, 1]);

    store.end_turn(turn, None, String::new()).await.unwrap();
    let late = store.change_workspace(turn, vec![WorkspaceChange::Remove("a/b".into())]).await;
    assert!(matches!(late, Err(StoreError::Conflict(Conflict::LeaseLost))));
    store.expire_blobs().await.unwrap();
    assert_eq!(stored(&database).await, [2, 0]);
    assert_eq!(store.workspace_files(id).await.unwrap(), [file]);
}

#[tokio::test]
async fn other_writes_and_the_upkeep_go_on_during_a_slow_upload() {
    let (_folder, database) = database();
    let store = Store::open(&database).await.unwrap();
    let (id, (mut sender, mut source)) = (conversation(&store).await, tokio::io::duplex(1 << 16));
    let meanwhile = async {
        sender.write_all(&bytes(2 * CHUNK_BYTES)).await.unwrap();
        conversation(&store).await;
        store.expire_blobs().await.unwrap();
        drop(sender);
    };
    let (written, ()) = tokio::join!(store.write_blob(new_blob(id, 60), &mut source), meanwhile);
    let (digest, _) = written.unwrap();
    assert!(store.blobs(&[&digest]).await.unwrap()[0].as_deref() == Some(&*bytes(2 * CHUNK_BYTES)));
}
