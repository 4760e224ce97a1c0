use std::collections::HashMap;

use knowhow_chat::{Exchange, TurnRecord};
use uuid::Uuid;

use crate::{Caller, Page, PageRequest, Result};

impl Caller {
    /// A conversation's turns with all that was said and done in them, the newest first.
    pub async fn exchanges(
        &self,
        conversation: Uuid,
        page: &PageRequest,
    ) -> Result<Page<(Exchange, TurnRecord)>> {
        let before = page.cursor(|cursor| cursor.parse().ok())?;
        // Read first, so that a turn which has ended by its record has all of its rows.
        let records = self.records(conversation).await?.turns().await?;
        let mut records: HashMap<_, _> = records.into_iter().map(|record| (record.id, record)).collect();
        // One more, as a turn that has begun since then has no record here.
        let rows = self.app.store.last_turns(conversation, before, page.rows() + 1).await?;
        let recorded = |exchange: Exchange| records.remove(&exchange.id).map(|record| (exchange, record));
        let exchanges = Exchange::of_rows(rows)?.into_iter().rev().filter_map(recorded).collect();
        Ok(page.page(exchanges, |(exchange, _)| exchange.position.to_string()))
    }
}
