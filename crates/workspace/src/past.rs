//! What a conversation's stored turns say about its workspace. Reading a skill therefore writes nothing more.

use std::collections::HashSet;

use knowhow_catalog::READ_SKILL;
use knowhow_chat::{Citation, Exchange, Records, Step};
use knowhow_model::Part;
use knowhow_store::StoreError;
use uuid::Uuid;

use crate::TOOLS;

pub(crate) struct Past {
    /// The turn that is running.
    pub(crate) turn: Uuid,
    /// The last earlier turn that used the workspace, and those after it. It is empty if none did.
    pub(crate) since_last_use: Vec<Uuid>,
    /// The skills that were named or read, oldest first, up to the start of the running turn.
    skills: Vec<Citation>,
    /// The names of the attachments that the workspace has been given. A script may have changed or deleted them since.
    pub(crate) placed_attachments: HashSet<String>,
}

impl Past {
    pub(crate) async fn read(records: &Records<'_>) -> Result<Self, StoreError> {
        let (rows, mut named) =
            tokio::try_join!(records.store.history(records.conversation_id), records.instructions_sources())?;
        let mut earlier = Exchange::of_rows(rows)?;
        let running = earlier.pop();
        let turn = running.as_ref().map(|running| running.id).unwrap_or_default();
        let mut skills = Vec::new();
        for exchange in &earlier {
            skills.extend(named.remove(&exchange.id).into_iter().flatten().chain(skills_read(exchange)));
        }
        skills.extend(named.remove(&turn).into_iter().flatten());
        // A call that was stopped has no result. It may have changed anything, or nothing.
        let last_use = earlier.iter().rposition(|exchange| used_workspace(exchange, true));
        let last_sure_use = earlier.iter().rposition(|exchange| used_workspace(exchange, false));
        let since_last_use =
            earlier[last_use.unwrap_or(earlier.len())..].iter().map(|turn| turn.id).collect();
        let (before, since) = earlier.split_at(last_sure_use.map_or(0, |at| at + 1));
        // The user may attach a file again after a script has deleted it.
        let placed_attachments = &attached(before) - &attached(since.iter().chain(&running));
        Ok(Self { turn, since_last_use, skills, placed_attachments })
    }

    /// The latest use of each name, with those of the running turn. The most recent comes last.
    pub(crate) async fn skills_now(&self, records: &Records<'_>) -> Result<Vec<Citation>, StoreError> {
        let running = Exchange::of_rows(records.store.last_turns(records.conversation_id, None, 1).await?)?;
        let mut latest: Vec<Citation> = Vec::new();
        for skill in self.skills.iter().cloned().chain(running.iter().flat_map(skills_read)) {
            latest.retain(|earlier| earlier.name != skill.name);
            latest.push(skill);
        }
        Ok(latest)
    }
}

fn attached<'a>(turns: impl IntoIterator<Item = &'a Exchange>) -> HashSet<String> {
    turns.into_iter().flat_map(|turn| &turn.parts).filter_map(Part::as_file).map(|file| file.name).collect()
}

fn skills_read(exchange: &Exchange) -> impl Iterator<Item = Citation> {
    exchange.steps.iter().filter_map(|step| match step {
        Step::Called { call, result: Some(result), source: Some(_) } if call.name == READ_SKILL => {
            result.sources.first().cloned()
        }
        _ => None,
    })
}

fn used_workspace(exchange: &Exchange, if_stopped: bool) -> bool {
    exchange.steps.iter().any(|step| {
        matches!(step, Step::Called { call, result, .. }
            if TOOLS.contains(&call.name.as_str()) && result.as_ref().map_or(if_stopped, |result| !result.is_error))
    })
}
