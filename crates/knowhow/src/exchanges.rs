use knowhow_chat::Exchange;
use uuid::Uuid;

use crate::{Caller, Page, PageRequest, Result};

impl Caller {
    /// A conversation's turns with all that was said and done in them, the newest first.
    pub async fn exchanges(&self, conversation: Uuid, page: &PageRequest) -> Result<Page<Exchange>> {
        self.own_conversation(conversation).await?;
        let before = page.cursor(|cursor| cursor.parse().ok())?;
        let mut exchanges =
            Exchange::of_rows(self.app.store.last_turns(conversation, before, page.rows()).await?)?;
        exchanges.reverse();
        Ok(page.page(exchanges, |exchange| exchange.position.to_string()))
    }
}
