//! Adds to `skill check` what each skill needs, against what this machine's sandbox has.

use knowhow::Inventory;
use knowhow::format::{FolderSkill, Found, Need, Needs};
use knowhow::sandbox::Bubblewrap;
use rayon::prelude::*;

use crate::target::Target;
use crate::terminal;

/// It looks inside the sandbox once for all skills, and not at all if none asks for anything.
pub(super) async fn note(found: &mut [Found], target: &Target) {
    let read = |found: &Found| found.skill.as_ref().map(FolderSkill::needs).unwrap_or_default();
    let needs: Vec<Needs> = found.par_iter().map(read).collect();
    let wanted: Vec<_> = needs.iter().flat_map(|needs| &needs.declared).collect();
    let inventory =
        if wanted.is_empty() { Ok(Some(Inventory::default())) } else { look(target, &wanted).await };
    let inventory = inventory.unwrap_or_else(|error| {
        terminal::note(format_args!("What the skills ask for wasn't checked: {error:#}"));
        None
    });
    for (found, needs) in found.iter_mut().zip(&needs) {
        found.problems.extend(match &inventory {
            Some(inventory) => needs.report(Some(&|need: &Need| inventory.has(need))),
            None => needs.report(None),
        });
    }
}

/// `None` if the sandbox is switched off.
async fn look(target: &Target, wanted: &[&Need]) -> anyhow::Result<Option<Inventory>> {
    let Some(mut settings) = target.sandbox_settings()? else { return Ok(None) };
    // A check makes no data folder.
    let scratch = tempfile::tempdir()?;
    if !settings.cache.exists() {
        settings.cache = scratch.path().to_owned();
    }
    Ok(Some(Inventory::take(&Bubblewrap::new(settings), wanted).await?))
}
