//! The Members tab.

use axum::Json;
use knowhow::{Code, NewToken, PageRequest, Permission, Role, Space};
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::extract::{JsonBody, Path, Query};
use crate::web::visit::{Visit, space_api, space_url};
use crate::web::{Answer, icons, parts};

pub(super) async fn page(visit: Visit, Path(space): Path<String>) -> Answer {
    let space = super::open(&visit, &space).await?;
    let is_owner = visit.me.me().await?.user.owner;
    let content = html! {
        section {
            p.lead { "Members chat and use the space's skills. Managers also change them, and choose the members." }
            @if space.role == Role::Manager {
                form.inline-form data-api={ "POST " (space_url(&space.name, "/settings/members")) } {
                    label.field.grow { span { "Name" } input type="text" name="name" required autocomplete="off"; }
                    select name="role" aria-label="Role" { option value="member" { "Member" } option value="manager" { "Manager" } }
                    button.primary { (icons::PLUS) "Add" }
                    (parts::refusal_slot())
                }
                p.hint {
                    @if is_owner { "A new name makes a new user, and gives you a sign-in link for them." }
                    @else { "Only the server's owner can make new users." }
                }
            }
        }
        ul.list {
            li.item { (person("owner")) span.badge { "Manages every space" } }
            (rows(&visit, &space, &PageRequest::default()).await?)
        }
    };
    super::tab(&visit, &space, "Members", &content).await
}

pub(super) async fn more(visit: Visit, Path(space): Path<String>, Query(page): Query<PageRequest>) -> Answer {
    rows(&visit, &visit.me.space(&space).await?, &page).await
}

async fn rows(visit: &Visit, space: &Space, page: &PageRequest) -> Answer {
    let members = visit.me.members(&space.name, page).await?;
    Ok(html! {
        @for member in &members.items {
            @let route = |method| space_api(method, space, &format!("/members/{}", member.id));
            li.item {
                (person(&member.name))
                @let (role, other) = if member.role == Role::Manager { ("Manager", "member") } else { ("Member", "manager") };
                span.badge { (role) }
                @if space.role == Role::Manager {
                    button.quiet type="button" data-api=(route("PUT")) data-body=(json!({"role": other}))
                        data-ask={ "Make " (member.name) " a " (other) "?" } data-yes="Change the role" { "Make " (other) }
                    button.quiet.square.danger type="button" data-api=(route("DELETE")) aria-label={ "Remove " (member.name) }
                        data-ask={ "Remove " (member.name) " from this space?" } data-yes="Remove" { (icons::TRASH) }
                }
            }
        }
        (parts::more(&space_url(&space.name, "/settings/members/rows?"), members.next.as_deref()))
    })
}

fn person(name: &str) -> Markup {
    html! { span.avatar aria-hidden="true" { (format!("{name:.1}")) } .grow { span.name { (name) } } }
}

#[derive(Deserialize)]
pub(super) struct Newcomer {
    name: String,
    role: Role,
}

/// Adds a member. The owner may name someone new, who then needs a token as well.
pub(super) async fn add(
    Visit { me, .. }: Visit,
    Path(space): Path<String>,
    body: JsonBody<Newcomer>,
) -> Answer<Json<Value>> {
    let Newcomer { name, role } = body.read(Permission::Space(&space, Role::Manager)).await?;
    match me.add_member(&space, &name, role).await {
        Err(error) if error.code == Code::UserNotFound && me.me().await?.user.owner => {}
        done => return Ok(Json(json!(done?))),
    }
    let user = me.create_user(&name).await?.name;
    me.set_member(&space, &user, role).await?;
    let token = NewToken { user: Some(user), label: "Invitation".into(), ..NewToken::default() };
    Ok(Json(json!(me.create_token(token).await?)))
}
