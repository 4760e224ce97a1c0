//! `/resume`. Only a conversation's end is fetched, so a long one opens as quickly as a short one.

use std::fmt::Write;

use anyhow::{Context, ensure};
use jiff::Timestamp;
use knowhow::{ChatMessage, Conversation, Page, Speaker, Uuid};

use super::markdown::Markdown;
use super::screen::{self, ACCENT, DIM, PLAIN, clipped, number};
use super::session::{LISTED, Session, latest_conversations};
use super::turn::{self, Replies};
use super::wrap::{width_of, wrapped};
use crate::client::find_agent;
use crate::signals::interrupt;
use crate::terminal::{count, printable};

const RECALLED: usize = 6;
/// Of each message that is recalled, but for the last.
const RECALLED_LINES: usize = 12;

impl Session {
    pub(super) async fn resume(&mut self, words: &str) -> anyhow::Result<()> {
        let chosen = tokio::select! {
            chosen = self.choose(words) => chosen?,
            () = interrupt() => None,
        };
        let Some(Conversation { id, space, agent, .. }) = chosen else { return Ok(()) };
        if let Ok(agent) = find_agent(&self.agents, Some(&agent)) {
            self.agent = agent;
        }
        (self.conversation, self.space) = (Some(id), space);
        self.recap().await
    }

    /// The conversation that `words` point to. If they don't point to one, it lists those to choose from.
    async fn choose(&mut self, words: &str) -> anyhow::Result<Option<Conversation>> {
        if words.parse::<Uuid>().is_ok() {
            return self.client.get(&["conversations", words]).json().await.map(Some);
        }
        if let Some(at) = words.parse::<usize>().ok().filter(|at| (1..=LISTED).contains(at)) {
            if self.numbered.is_empty() {
                self.numbered = latest_conversations(&self.client, None, "").await?;
            }
            let chosen = self
                .numbered
                .get(at - 1)
                .cloned()
                .with_context(|| format!("No conversation {at} here. /resume lists them."))?;
            self.numbered.clear();
            return Ok(Some(chosen));
        }
        self.numbered = latest_conversations(&self.client, None, words).await?;
        if !words.is_empty() {
            ensure!(
                !self.numbered.is_empty(),
                "No conversation has {words:?} in its title or first message."
            );
            if self.numbered.len() == 1 {
                return Ok(self.numbered.pop());
            }
        }
        let mut list = String::new();
        for (at, conversation) in (1..).zip(&self.numbered) {
            let Conversation { title, space, message_count, updated_at, .. } = conversation;
            let place =
                if *space == self.space { String::new() } else { format!("in {}, ", clipped(space, 20)) };
            let about = format!("{place}{}, {}", count(*message_count, "message"), ago(*updated_at));
            let title = clipped(title, screen::width().saturating_sub(width_of(&about) + 6).max(16));
            let _ = writeln!(list, "{ACCENT}{at:2}{ACCENT:#}  {title}  {DIM}{about}{DIM:#}");
        }
        screen::print(&list)?;
        screen::aside(if list.is_empty() {
            "You have no conversations yet."
        } else {
            "\n/resume N goes back to one, and /resume WORDS searches them all."
        });
        Ok(None)
    }

    /// Shows how the conversation ended, and follows its turn if one is running.
    pub(super) async fn recap(&self) -> anyhow::Result<()> {
        let Some(id) = self.conversation else { return Ok(()) };
        let (client, key) = (&self.client, id.to_string());
        let conversation: Conversation = client.get(&["conversations", &key]).json().await?;
        let messages = client.get(&["conversations", &key, "messages"]).query(&[("limit", RECALLED)]);
        let mut messages = messages.json::<Page<ChatMessage>>().await?.items;
        screen::title(clipped(&conversation.title, screen::width() / 2), self.place());
        let earlier = conversation.message_count.saturating_sub(messages.len());
        if earlier > 0 {
            screen::aside(format_args!(
                "… {} earlier {}",
                number(earlier),
                if earlier == 1 { "message" } else { "messages" }
            ));
        }
        if conversation.busy {
            // Its events are sent again from the first.
            messages.drain(..messages.iter().take_while(|message| message.role != Speaker::User).count());
        }
        for (at, message) in messages.iter().enumerate().rev() {
            let text = rendered(message);
            let lines = if at == 0 { usize::MAX } else { RECALLED_LINES };
            let cut = text.lines().nth(lines).map(|_| format!("{DIM}…{DIM:#}\n")).unwrap_or_default();
            screen::print(&format!("\n{}{cut}", text.split_inclusive('\n').take(lines).collect::<String>()))?;
            for file in &message.files {
                screen::print(&format!("  {DIM}File: {}{DIM:#}\n", printable(&file.name)))?;
            }
        }
        if conversation.busy {
            screen::gap();
            let events = client.get(&["conversations", &key, "events"]);
            Box::pin(turn::follow(client, &self.folder, id, events, None, Replies::Printable, interrupt()))
                .await??;
        }
        Ok(())
    }
}

fn rendered(message: &ChatMessage) -> String {
    if message.role == Speaker::User {
        let text = wrapped(&message.text, PLAIN, "  ", screen::width());
        return format!("{ACCENT}>{ACCENT:#}{}", text.get(1..).unwrap_or("\n"));
    }
    match Markdown::for_terminal() {
        Some(mut markdown) => markdown.push(&message.text) + &markdown.finish(),
        None => format!("{}\n", printable(message.text.trim_end())),
    }
}

fn ago(time: Timestamp) -> String {
    match usize::try_from(Timestamp::now().duration_since(time).as_mins()).unwrap_or_default() {
        0 => "just now".to_owned(),
        minutes @ ..60 => count(minutes, "minute") + " ago",
        minutes @ ..1440 => count(minutes / 60, "hour") + " ago",
        minutes => count(minutes / 1440, "day") + " ago",
    }
}
