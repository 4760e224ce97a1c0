//! What the command palette offers for what has been typed.

use knowhow::{ConversationQuery, Role, SearchRequest, Space};
use maud::{Markup, html};
use serde::Deserialize;

use super::icons::{self, Icon};
use super::visit::{Visit, may_change, skill_url, space_url};
use super::{Answer, parts, settings};
use crate::api::extract::Query;

const EACH: usize = 6;

#[derive(Deserialize)]
pub(super) struct Typed {
    space: String,
    q: String,
}

struct Choice {
    icon: Icon,
    name: String,
    note: String,
    /// An address, or else the selector of a button to press.
    target: Result<String, &'static str>,
}

fn link(icon: Icon, name: impl Into<String>, url: String) -> Choice {
    Choice { icon, name: name.into(), note: String::new(), target: Ok(url) }
}

pub(super) async fn options(Visit { me, .. }: Visit, Query(Typed { space, q }): Query<Typed>) -> Answer {
    let space = me.space(&space).await?;
    let (typed, mut skills) = (q.trim().to_lowercase(), Vec::new());
    let mut actions = actions(&space, &me.spaces(&parts::first(200)).await?.items);
    actions.retain(|action| typed.split_whitespace().all(|word| action.name.to_lowercase().contains(word)));
    actions.truncate(if typed.is_empty() { 4 } else { EACH });

    let query =
        ConversationQuery { query: format!("{typed:.200}"), space: Some(space.name.clone()), started: true };
    let chats = me.conversations(&query, &parts::first(EACH)).await?.items.into_iter();
    let chats: Vec<_> =
        chats.map(|chat| link(icons::CHAT, chat.title, format!("chat/{}", chat.id))).collect();

    if space.role > Role::Guest {
        let request =
            SearchRequest { query: q, limit: Some(EACH), as_typed: true, ..SearchRequest::default() };
        skills.extend(me.search_skills(&space.name, &request).await?.results.into_iter().map(|skill| {
            Choice {
                note: format!("{:.160}", skill.description),
                ..link(icons::BOOK, skill.name, skill_url(&skill.id, &space.name, ""))
            }
        }));
    }
    // A search by meaning always finds something, so it leads only when a name matches.
    let is_named = !typed.is_empty() && skills.first().is_some_and(|skill| skill.name.contains(&typed));
    let mut groups = [("Actions", actions), ("Conversations", chats), ("Skills", skills)];
    groups[1..].rotate_right(usize::from(is_named));
    Ok(html! {
        @for (title, choices) in &groups { (group(title, choices)) }
        @if groups.iter().all(|(_, choices)| choices.is_empty()) {
            div role="option" aria-disabled="true" { span.hint { "Nothing matches." } }
        }
    })
}

fn actions(space: &Space, spaces: &[Space]) -> Vec<Choice> {
    let here = |rest: &str| space_url(&space.name, rest);
    let press = |icon, name: &str, button| Choice { target: Err(button), ..link(icon, name, String::new()) };
    let mut actions = vec![link(icons::PEN, "New chat", here(""))];
    if may_change(space) {
        actions.push(link(icons::PLUS, "New skill", here("/new-skill")));
        actions.push(link(icons::UPLOAD, "Import skills", here("/settings/skills#import")));
    }
    if space.role > Role::Guest {
        actions.extend(
            settings::tabs(space).map(|(tab, url)| link(icons::SLIDERS, format!("Settings: {tab}"), url)),
        );
    }
    let others = spaces.iter().filter(|other| other.id != space.id);
    actions.extend(
        others.map(|s| link(icons::PEOPLE, format!("Go to the space {}", s.name), space_url(&s.name, ""))),
    );
    actions.push(press(icons::MOON, "Switch the theme: light or dark", "[data-theme-switch]"));
    actions.push(press(icons::LEAVE, "Sign out", "#sign-out button"));
    actions
}

fn group(title: &str, choices: &[Choice]) -> Markup {
    html! {
        @if !choices.is_empty() {
            div role="group" aria-label=(title) {
                .heading aria-hidden="true" { (title) }
                @for Choice { icon, name, note, target } in choices {
                    div role="option" data-href=[target.as_ref().ok()] data-press=[target.as_ref().err()] {
                        (icon) span.clip { (name) } span.hint.clip { (note) }
                    }
                }
            }
        }
    }
}
