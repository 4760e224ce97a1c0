//! Where a request's cache breakpoints go, for the APIs that want them.

use crate::{Message, Request};

/// A little under the 20 blocks that Anthropic looks back over.
const LOOK_BACK: usize = 16;

/// The messages whose ends are marked: at most three, as the system text takes the fourth.
///
/// A read lands only where an earlier request wrote, and looks back only so far. So the last request's
/// mark is always made again, however much has come since.
pub(crate) fn marks(request: &Request, system_follows_user: bool) -> Vec<usize> {
    let messages = &request.messages;
    let last_user =
        |before: usize| messages[..before].iter().rposition(|m| matches!(m, Message::User { .. }));
    let Some(user) = last_user(messages.len()) else { return Vec::new() };
    let has_system = user > 0 && matches!(messages[user - 1], Message::System { .. });
    let has_preface = matches!(&messages[user], Message::User { preface, .. } if !preface.is_empty());
    let start = user - usize::from(has_system);
    // The last message that the next turn will repeat.
    let anchor =
        if has_preface || has_system && !system_follows_user { start.checked_sub(1) } else { Some(user) };

    let steps =
        || (user..messages.len()).rev().filter(|at| matches!(messages[*at], Message::Assistant { .. }));
    let marks = match steps().next() {
        Some(step) => [anchor, Some(step - 1), Some(messages.len() - 1)],
        // No later request starts like this, so a write would only cost more.
        None if request.is_one_off || request.turn_system().is_some() => [None; 3],
        // Turns with their own system text wrote nothing, so the spare mark reaches further back.
        None => [last_user(start), anchor, last_user(start).and_then(|last| last.checked_sub(LOOK_BACK))],
    };
    marks.into_iter().flatten().collect()
}
