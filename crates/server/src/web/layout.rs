//! What is around every page.

use knowhow::{Space, Uuid};
use maud::{DOCTYPE, Markup, html};

use super::visit::{Site, Visit, escaped};
use super::{Answer, assets, icons, parts, sidebar};

/// A page of the app, beside the sidebar.
pub(super) struct Page<'a> {
    pub(super) title: &'a str,
    pub(super) space: &'a Space,
    /// The conversation that it shows.
    pub(super) conversation: Option<Uuid>,
    /// The bar above it.
    pub(super) bar: Markup,
    pub(super) content: Markup,
}

impl Page<'_> {
    pub(super) async fn render(self, visit: &Visit) -> Answer {
        let sidebar = sidebar::render(visit, self.space, self.conversation).await?;
        let body = html! {
            .shell data-user=(visit.me.user().id) {
                button.skip type="button" data-focus="main" { "Skip to the page" }
                (sidebar)
                main #main tabindex="-1" {
                    header.bar {
                        button.quiet.square.drawer-button type="button" data-drawer aria-label="Menu" aria-expanded="false" { (icons::MENU) }
                        (self.bar)
                    }
                    (self.content)
                }
            }
            (dialogs(self.space))
        };
        Ok(document(&visit.site, self.title, &body))
    }
}

/// A card in the middle of an empty page.
pub(super) fn alone(site: &Site, title: &str, content: &Markup) -> Markup {
    document(
        site,
        title,
        &html! { main.alone { .card { img.logo src=(assets::url("icon.svg")) alt=""; (content) } } },
    )
}

/// A column of content that scrolls.
pub(super) fn sheet(content: &Markup) -> Markup {
    html! { .scroller { .sheet { (content) } } }
}

fn document(site: &Site, title: &str, body: &Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" data-theme=[&site.theme] {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1, interactive-widget=resizes-content";
                base href=(site.base);
                title { (title) " · Knowhow" }
                link rel="icon" href=(assets::url("icon.svg"));
                @for url in assets::urls(".css") { link rel="stylesheet" href=(url); }
                @for url in assets::urls(".js") { link rel="modulepreload" href=(url); }
                script type="module" src=(assets::url("app.js")) {}
            }
            body {
                noscript { p.problem.warning { "This app needs JavaScript." } }
                (body)
                #toast role="status" {}
            }
        }
    }
}

fn dialogs(space: &Space) -> Markup {
    html! {
        dialog #palette aria-label="Search and commands" data-source={ "palette?space=" (escaped(&space.name)) } {
            label.palette-field {
                (icons::SEARCH)
                input type="text" role="combobox" aria-label="Search skills, conversations and actions" aria-expanded="true"
                    aria-controls="palette-options" autocomplete="off" spellcheck="false"
                    placeholder="Search skills, conversations and actions";
            }
            #palette-options.options role="listbox" aria-label="Results" tabindex="0" {}
        }
        dialog #ask.modal aria-labelledby="ask-title" {
            form method="dialog" {
                h2 #ask-title {}
                input #ask-text type="text" aria-labelledby="ask-title" autocomplete="off" required;
                (parts::refusal_slot())
                .row.end { button type="button" data-close { "Cancel" } button #ask-yes.primary {} }
            }
        }
        dialog #secret.modal aria-labelledby="secret-title" {
            h2 #secret-title { "Copy this now" }
            p.hint { "It is shown only once. Whoever has it can use it, so pass it on privately." }
            #secret-link { (parts::copyable("Sign-in link", "")) }
            #secret-token { (parts::copyable("Token, for the API and the terminal", "")) }
            #secret-share { (parts::copyable("To install the skills", "")) }
            .row.end { button.primary type="button" data-close { "Done" } }
        }
    }
}
