//! A workspace that a turn has open, from its first command to its end.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use knowhow_catalog::{Found, Snapshot, unblocked};
use knowhow_chat::{
    Files, Records, Role, ToolError, TurnInfo, WorkspaceChange, WorkspaceFile, numbered_names,
};
use knowhow_model::File;
use knowhow_sandbox::{Command, Output, Sandbox};
use knowhow_store::SecretRow;

use crate::capture::Capture;
use crate::copy::{BOOT, DATA_FOLDER, HOME_FOLDER, LockedCopy, SKILLS_FOLDER, State};
use crate::folder::Folder;
use crate::past::Past;
use crate::save::{Saved, fetch};
use crate::skills::Skills;
use crate::survey::Survey;
use crate::{OUTPUTS, Workspaces, conventions};

/// How long to wait for a turn that has lost its lease to let go of the copy.
const LOCK_PATIENCE: Duration = Duration::from_secs(30);
const RESTORED: &str = "[The workspace was restored. /mnt/data has the files that were saved. Packages that you \
    installed are gone, and so is all that you wrote elsewhere.]";

pub(crate) struct Workspace {
    all: Arc<Workspaces>,
    copy: Arc<LockedCopy>,
    pub(crate) data: Folder,
    state: State,
    saved: Saved,
    past: Past,
    skills: Skills,
    /// The names and sizes of the user's attachments.
    attached: Arc<HashSet<(String, u64)>>,
    /// The links in `/mnt/data` that are only for the running command.
    links: Vec<String>,
    /// What the model has yet to be told, a line each.
    pub(crate) notes: Vec<String>,
}

impl Workspace {
    /// Locks the copy, and makes it again from the database unless it is known to be current.
    pub(crate) async fn open(all: Arc<Workspaces>, turn: &TurnInfo) -> Result<Self, ToolError> {
        let (copy, records) = (lock(&all, turn).await?, records(&all, turn));
        let (past, saved, attached) = tokio::try_join!(
            async { Ok(Past::read(&records).await?) },
            turn.files.workspace(),
            turn.files.attached()
        )?;
        let saved = Saved::new(saved);
        let (locked, turns, listing) = (Arc::clone(&copy), past.since_last_use.clone(), saved.digest());
        let (state, data) = unblocked(move || {
            let is_current = |state: &State| {
                state.boot == *BOOT && turns.contains(&state.turn) && state.listing == listing
            };
            let state = State::read(&locked.root).filter(is_current);
            if state.is_none() {
                locked.clear()?;
            }
            let data = locked.root.make_folder(DATA_FOLDER)?;
            data.make_folder(OUTPUTS).map(|_| (state, data))
        })
        .await?;
        let mut notes = Vec::new();
        if state.is_none() {
            saved.restore(&turn.files, &data).await?;
            notes.extend((!past.since_last_use.is_empty()).then(|| RESTORED.to_owned()));
        }
        let mut workspace = Self {
            state: State { boot: BOOT.clone(), turn: past.turn, ..state.unwrap_or_default() },
            attached: Arc::new(
                attached.iter().map(|file| (file.name.clone(), file.blob.size as u64)).collect(),
            ),
            skills: Skills::default(),
            links: Vec::new(),
            all,
            copy,
            data,
            saved,
            past,
            notes,
        };
        for file in attached {
            if !workspace.past.placed_attachments.contains(&file.name) {
                workspace.attach(&turn.files, file).await?;
            }
        }
        workspace.write_state().await?;
        Ok(workspace)
    }

    /// It is saved at once, so that a call with a result proves that the turn's attachments are in the workspace.
    async fn attach(&mut self, files: &Files, File { name, blob }: File) -> Result<(), ToolError> {
        if self.saved.0.get(&name).is_some_and(|saved| saved.digest == blob.digest) {
            return Ok(());
        }
        // An attachment is named so that no saved file is in its way, but one that wasn't saved may be.
        let (data, wanted) = (self.data.clone(), name.clone());
        let make_room = move || {
            let free = numbered_names(&wanted).find(|name| data.metadata(name).is_err());
            let moved = free.filter(|free| *free != wanted);
            moved.map(|free| data.move_to(&wanted, &data, &free).map(|()| free)).transpose()
        };
        if let Some(free) = unblocked(make_room).await? {
            self.notes
                .push(format!("[The earlier {name:?} is now {free:?}, as an attachment has its name.]"));
        }
        let file = WorkspaceFile { path: name, digest: blob.digest, size: blob.size, executable: false };
        fetch(files, &self.data, &file).await?;
        files.change_workspace(vec![WorkspaceChange::Put(file.clone())]).await?;
        self.saved.0.insert(file.path.clone(), file);
        Ok(())
    }

    /// A command that has the workspace's folders and limits, and the skills that it will find there.
    pub(crate) async fn command(
        &mut self,
        script: &str,
        snapshot: &Snapshot,
        turn: &TurnInfo,
    ) -> Result<(Command, Vec<Found>), ToolError> {
        let cited = self.past.skills_now(&records(&self.all, turn)).await?;
        let skills = self.skills.place(&cited, snapshot, &self.copy.root, &mut self.state).await?;
        let [data, skills_folder, home] =
            [DATA_FOLDER, SKILLS_FOLDER, HOME_FOLDER].map(|name| self.copy.path.join(name));
        let mut command = Command::new(script, data, skills_folder, home);
        command.limits = self.all.settings.limits;
        Ok((command, skills))
    }

    /// Runs the model's command, and gives its output with a last line that says how it failed.
    pub(crate) async fn run(
        &mut self,
        sandbox: &dyn Sandbox,
        script: &str,
        snapshot: &Snapshot,
        turn: &TurnInfo,
    ) -> Result<String, ToolError> {
        let (mut command, skills) = self.command(script, snapshot, turn).await?;
        let (domains, secrets) =
            tokio::try_join!(self.all.store.domains(turn.space.id), self.secrets(&skills, turn))?;
        command.domains = domains.iter().filter_map(|domain| domain.parse().ok()).collect();
        command.variables.extend(secrets.iter().map(|secret| (secret.name.clone(), secret.value.clone())));
        for link in conventions::adapt(&mut command, &skills) {
            if self.data.link(&link.name, &link.target).is_ok() {
                self.links.push(link.name);
            }
        }

        let mut capture = Capture::new(&turn.output, &secrets, &self.copy.root);
        let mut collect = |output: Output<'_>| match output {
            Output::Printed(bytes) => capture.push(bytes, false),
            Output::Progress(line) => turn.output.progress(format!("{line}\n")),
        };
        let outcome = sandbox.run(command, &mut collect).await;
        let printed = capture.finish(&self.data).await;
        let notice = self.survey().await?.notice(false);
        let outcome = outcome?;

        let mut lines = std::mem::take(&mut self.notes);
        lines
            .extend((!printed.is_empty()).then(|| printed.strip_suffix('\n').unwrap_or(&printed).to_owned()));
        if notice != self.state.told_model {
            lines.extend(notice.iter().map(|notice| format!("[{notice}]")));
            self.state.told_model = notice;
        }
        match (outcome.limit, outcome.exit_code) {
            (Some(limit), _) => lines.push(format!("[Stopped: it reached {limit}]")),
            (None, 0) => lines.extend(printed.is_empty().then(|| "[No output]".to_owned())),
            (None, code) => lines.push(format!("[Exit code {code}]")),
        }
        Ok(lines.join("\n"))
    }

    /// They are read for each command, so that a removal takes effect at once.
    async fn secrets(
        &self,
        skills: &[Found],
        turn: &TurnInfo,
    ) -> Result<Vec<SecretRow>, knowhow_store::StoreError> {
        let mut secrets = Vec::new();
        for skill in skills.iter().filter(|_| turn.role != Role::Guest) {
            secrets.extend(self.all.store.secrets_in_use(turn.space.id, &skill.entry.id()).await?);
        }
        Ok(secrets)
    }

    /// Saves `/mnt/data`, and delivers the changed outputs. The error says what the user doesn't get.
    pub(crate) async fn close(mut self, files: &Files) -> Result<(), ToolError> {
        let survey = self.survey().await?;
        let saved = self.saved.replace(files, &self.data, &survey.files, &self.state.stamps).await;
        let notice = survey.notice(true);
        let news = notice.clone().filter(|_| notice != self.state.told_user);
        if saved.is_ok() {
            self.state.stamps =
                survey.files.into_iter().filter_map(|file| Some((file.path, file.stamp?))).collect();
            self.state.told_user = notice;
        }
        // Without a state, the next turn only has to restore the copy.
        if let Err(error) = self.write_state().await {
            tracing::warn!("a workspace's state wasn't written: {error}");
        }
        let outputs = saved.map_err(|error| format!("The files in /mnt/data weren't saved. {error}"))?;
        let mut problems = Vec::from_iter(news);
        for file in outputs {
            let name = file.name.clone();
            if let Err(error) = files.deliver(file).await {
                problems
                    .push(format!("The outputs from {name:?} on are saved, but weren't delivered. {error}"));
                break;
            }
        }
        if problems.is_empty() { Ok(()) } else { Err(problems.join(" ").into()) }
    }

    /// It first removes the last command's links.
    async fn survey(&mut self) -> std::io::Result<Survey> {
        let (data, links, attached) =
            (self.data.clone(), std::mem::take(&mut self.links), Arc::clone(&self.attached));
        let (root, limit) = (self.copy.root.clone(), self.all.settings.saved_bytes);
        unblocked(move || {
            // A script can take away the permissions of `/mnt/data` itself, and opening it gives them back.
            root.folder(DATA_FOLDER)?;
            for name in links.iter().filter(|name| data.metadata(name).is_ok_and(|found| found.is_symlink()))
            {
                data.remove(name)?;
            }
            Survey::of(&data, &attached, limit)
        })
        .await
    }

    async fn write_state(&mut self) -> std::io::Result<()> {
        self.state.listing = self.saved.digest();
        let (state, copy) = (self.state.clone(), Arc::clone(&self.copy));
        unblocked(move || state.write(&copy.root)).await
    }
}

fn records<'a>(all: &'a Workspaces, turn: &TurnInfo) -> Records<'a> {
    Records { store: &all.store, conversation_id: turn.conversation_id, space_id: turn.space.id }
}

async fn lock(all: &Workspaces, turn: &TurnInfo) -> Result<Arc<LockedCopy>, ToolError> {
    let deadline = Instant::now() + LOCK_PATIENCE;
    while Instant::now() < deadline {
        let path = all.path(turn.conversation_id);
        let made = unblocked(move || LockedCopy::make(&std::path::absolute(path)?)).await;
        if let Some(copy) = made.map_err(|error| format!("The workspace's folder can't be made: {error}."))? {
            return Ok(Arc::new(copy));
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Err("An earlier turn still has the workspace. Try again.".into())
}
