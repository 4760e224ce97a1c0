//! What a skill needs in order to run, against what a space's commands have.

use knowhow_catalog::{ImportItem, unblocked};
use knowhow_sandbox::Domain;
use knowhow_skill::{Need, NeedKind, Needs, Problem};
use uuid::Uuid;

use crate::{Caller, Inventory, Page, Result, Role};

/// What a space's commands have.
struct Provided {
    inventory: Inventory,
    domains: Vec<Domain>,
}

impl Caller {
    /// Notes on a skill's scripts, and on what it asks for that the space's commands have or lack. For its members.
    pub async fn skill_needs(&self, space: &str, id: &str) -> Result<Page<Problem>> {
        let space = self.space_as(space, Role::Member).await?;
        let (skill, text) = (self.id_in(&space, id).await?, self.open(&self.target(id, None).await?).await?);
        let mut needs = Needs::new(&text.frontmatter, &text.instructions);
        for file in text.files.iter().filter(|file| Needs::reads(&file.path)) {
            let (path, bytes) = (file.path.clone(), text.file(&file.path).await.ok().flatten());
            needs = unblocked(move || {
                needs.add_file(&path, bytes.as_deref().unwrap_or_default());
                needs
            })
            .await;
        }
        let provided = self.provided(space.id, needs.declared.iter().collect()).await?;
        let secrets = self.app.store.secrets(space.id, &skill).await?;
        Ok(Page::whole(report(
            &needs,
            provided.as_ref(),
            &secrets.into_iter().map(|row| row.name).collect::<Vec<_>>(),
        )))
    }

    /// Adds those notes to each item of an import's preview.
    pub(super) async fn note_needs(&self, space_id: Uuid, items: &mut [ImportItem]) -> Result<()> {
        let provided =
            self.provided(space_id, items.iter().flat_map(|item| &item.needs.declared).collect()).await?;
        for item in items {
            item.problems.extend(report(&item.needs, provided.as_ref(), &[]));
        }
        Ok(())
    }

    /// `None` if there is no sandbox that works.
    async fn provided(&self, space_id: Uuid, wanted: Vec<&Need>) -> Result<Option<Provided>> {
        let Some(sandbox) = self.app.working_sandbox() else { return Ok(None) };
        let inventory = Inventory::take(&**sandbox, &wanted).await;
        let Ok(inventory) =
            inventory.inspect_err(|error| tracing::warn!("skills' needs weren't checked: {error}"))
        else {
            return Ok(None);
        };
        let domains = self.app.store.domains(space_id).await?;
        Ok(Some(Provided {
            inventory,
            domains: domains.iter().filter_map(|domain| domain.parse().ok()).collect(),
        }))
    }
}

fn report(needs: &Needs, provided: Option<&Provided>, secrets: &[String]) -> Vec<Problem> {
    let Some(Provided { inventory, domains }) = provided else { return needs.report(None) };
    needs.report(Some(&|need: &Need| match need.kind {
        NeedKind::Domain => domains.iter().any(|domain| domain.allows(&need.name, 443)),
        NeedKind::Key => secrets.contains(&need.name),
        _ => inventory.has(need),
    }))
}
