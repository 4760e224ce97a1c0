//! Past turns: what happened in them, what they cost and what they were sent.

use std::collections::HashMap;

use knowhow_chat::{Exchange, Records, SentPrompt, Step, TurnRecord};
use knowhow_model::Usage;
use uuid::Uuid;

use crate::{Caller, Code, Error, Page, PageRequest, Result, Right};

impl Caller {
    /// A conversation's turns, the newest first, each with its usage and why its prefix changed.
    pub async fn turns(&self, conversation: Uuid, page: &PageRequest) -> Result<Page<TurnRecord>> {
        let before: Option<Uuid> = page.cursor(|cursor| cursor.parse().ok())?;
        let mut turns = self.turn_records(conversation).await?;
        turns.truncate(turns.iter().position(|turn| Some(turn.id) == before).unwrap_or(turns.len()));
        turns.reverse();
        Ok(page.page(turns, |turn| turn.id.to_string()))
    }

    /// A conversation's turns with all that was said and done in them, the newest first. A guest gets only what was said.
    pub async fn exchanges(
        &self,
        conversation: Uuid,
        page: &PageRequest,
    ) -> Result<Page<(Exchange, TurnRecord)>> {
        let before = page.cursor(|cursor| cursor.parse().ok())?;
        // Read first, so that a turn which has ended by its record has all of its rows.
        let records = self.turn_records(conversation).await?;
        let mut records: HashMap<_, _> = records.into_iter().map(|record| (record.id, record)).collect();
        // One more, as a turn that has begun since then has no record here.
        let rows = self.app.store.last_turns(conversation, before, page.rows() + 1).await?;
        let sees_work = self.may(Right::SeeAgentWork);
        let recorded = |mut exchange: Exchange| {
            exchange.steps.retain(|step| sees_work || matches!(step, Step::Said(_)));
            records.remove(&exchange.id).map(|record| (exchange, record))
        };
        let exchanges = Exchange::of_rows(rows)?.into_iter().rev().filter_map(recorded).collect();
        Ok(page.page(exchanges, |(exchange, _)| exchange.position.to_string()))
    }

    /// The usage of all of a conversation's turns.
    pub async fn usage(&self, conversation: Uuid) -> Result<Usage> {
        let mut total = Usage::default();
        self.records(conversation).await?.turns().await?.iter().for_each(|turn| total += turn.usage);
        Ok(total)
    }

    /// A turn's prompt, section by section. It holds the app's instructions, so it isn't for guests.
    pub async fn prompt(&self, conversation: Uuid, turn: Uuid) -> Result<SentPrompt> {
        let records = self.records(conversation).await?;
        self.require(Right::SeeAgentWork)?;
        // The turn may have had a sandbox when the app has none now, or the other way round.
        let (catalog, folders) = (&self.app.catalog, [None, Some(knowhow_sandbox::SKILLS)]);
        let remake =
            |sources: Vec<_>, is_named| async move { catalog.sections(&sources, is_named, &folders).await };
        let prompt = records.prompt(turn, remake).await?;
        prompt.ok_or_else(|| no_such_turn(turn))
    }

    async fn turn_records(&self, conversation: Uuid) -> Result<Vec<TurnRecord>> {
        let mut turns = self.records(conversation).await?.turns().await?;
        if !self.may(Right::SeeAgentWork) {
            for turn in &mut turns {
                turn.error = None;
            }
        }
        Ok(turns)
    }

    pub(crate) async fn records(&self, conversation_id: Uuid) -> Result<Records<'_>> {
        let space_id = self.own_conversation(conversation_id).await?.space_id;
        Ok(Records { store: &self.app.store, conversation_id, space_id })
    }
}

pub(crate) fn no_such_turn(turn: Uuid) -> Error {
    Error::new(Code::NotFound, format!("No turn \"{turn}\" in this conversation."))
}
