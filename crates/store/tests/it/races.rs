//! Writes that compete.

use std::time::Duration;

use knowhow_store::{Conflict, HOME, Role, Store, StoreError, UserRow};
use uuid::Uuid;

use crate::harness::{begin, conversation, database, lease, message, texts};

#[tokio::test]
async fn of_many_claims_from_two_connections_one_wins_and_the_rest_store_nothing() {
    let (_folder, database) = database();
    let stores = [Store::open(&database).await.unwrap(), Store::open(&database).await.unwrap()];
    let id = conversation(&stores[0]).await;
    let mut claims = tokio::task::JoinSet::new();
    for store in stores.clone().into_iter().cycle().take(20) {
        claims.spawn(async move { begin(&store, lease(id, 60), "hi").await });
    }
    let outcomes = claims.join_all().await;
    let lost = outcomes.iter().filter(|o| matches!(o, Err(StoreError::Conflict(Conflict::TurnInProgress))));
    assert_eq!(lost.count(), 19);
    assert_eq!(texts(&stores[1], id).await, ["hi"]);
}

#[tokio::test]
async fn of_many_who_add_one_member_one_succeeds_and_their_role_holds() {
    let (_folder, database) = database();
    let store = Store::open(&database).await.unwrap();
    let id = Uuid::now_v7();
    store.create_user(&UserRow { id, name: "member".into(), guest_of: None }).await.unwrap();
    let mut additions = tokio::task::JoinSet::new();
    for (store, is_manager) in (0..20).map(|n| (store.clone(), n % 2 == 0)) {
        additions
            .spawn(async move { store.set_member(HOME, id, is_manager, false).await.map(|()| is_manager) });
    }
    let (added, refused): (Vec<_>, Vec<_>) = additions.join_all().await.into_iter().partition(Result::is_ok);
    assert!(refused.iter().all(|outcome| matches!(outcome, Err(StoreError::Conflict(Conflict::NameTaken)))));
    let [Ok(is_manager)] = added[..] else { panic!("{added:?}") };
    let role = async || store.space(&HOME.to_string(), id).await.unwrap().unwrap().is_manager;
    assert_eq!(role().await, Some(is_manager));

    store.set_member(HOME, id, !is_manager, true).await.unwrap();
    assert_eq!(role().await, Some(!is_manager));
}

#[tokio::test]
async fn an_expired_lease_goes_to_the_next_turn_and_its_holder_can_write_no_more() {
    let (_folder, database) = database();
    let store = Store::open(&database).await.unwrap();
    let id = conversation(&store).await;
    let (dead, next) = (lease(id, 0), lease(id, 60));
    begin(&store, dead, "one").await.unwrap();
    tokio::time::sleep(Duration::from_millis(2)).await;
    begin(&store, next, "two").await.unwrap();

    let late = store.end_turn(dead, Some(message(Role::Assistant, "late")), String::new()).await;
    assert!(matches!(late, Err(StoreError::Conflict(Conflict::LeaseLost))));
    store.end_turn(next, Some(message(Role::Assistant, "reply")), String::new()).await.unwrap();
    assert_eq!(texts(&store, id).await, ["one", "two", "reply"]);
}
