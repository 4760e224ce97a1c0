//! The folder that is pulled to. No link in it is followed, and no file goes unless its bytes are a pull's own.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, bail, ensure};
use knowhow::format::{File, FilePath, SKILL_MD, is_executable, limits};
use knowhow::{PackageFile, Uuid};

use crate::input::read_file;

const RECORD: &str = "pulled.json";
const NEW: &str = "new-";

pub(super) struct Folder {
    root: PathBuf,
    /// Holds the record, and files on their way in or out.
    own: PathBuf,
    _lock: Option<fs::File>,
}

/// How one skill's folder differs from what is wanted.
#[derive(Default)]
pub(super) struct Change {
    /// A pull's files that aren't wanted as they are: by path, with the digests that they were seen to have.
    pub(super) remove: BTreeMap<String, String>,
    pub(super) write: Vec<PackageFile>,
}

impl Folder {
    pub(super) fn open(root: &Path, read_only: bool) -> anyhow::Result<Self> {
        let own = root.join(".knowhow");
        if !read_only {
            fs::create_dir_all(&own)?;
        }
        ensure!(look_at(&own)?.is_none_or(|own| own.is_dir()), ".knowhow there isn't a plain folder.");
        for name in ["lock", RECORD] {
            ensure!(
                look_at(&own.join(name))?.is_none_or(|file| file.is_file()),
                ".knowhow/{name} isn't a plain file."
            );
        }
        let mut lock = None;
        if !read_only {
            let file = lock.insert(fs::File::options().append(true).create(true).open(own.join("lock"))?);
            if let Err(fs::TryLockError::WouldBlock) = file.try_lock() {
                bail!("another pull to it is running.");
            }
            for entry in fs::read_dir(&own)? {
                let entry = entry?;
                if entry.file_name().to_string_lossy().starts_with(NEW) {
                    fs::remove_file(entry.path())?;
                }
            }
        }
        Ok(Self { root: root.to_owned(), own, _lock: lock })
    }

    pub(super) fn read_record(&self) -> io::Result<Option<Vec<u8>>> {
        let path = self.own.join(RECORD);
        look_at(&path)?.map(|_| fs::read(path)).transpose()
    }

    pub(super) fn write_record(&self, bytes: &[u8]) -> io::Result<()> {
        let new = self.stage(bytes, false)?;
        new.as_file().sync_all()?;
        Ok(new.persist(self.own.join(RECORD)).map(drop)?)
    }

    pub(super) fn has(&self, name: &str) -> io::Result<bool> {
        Ok(look_at(&self.root.join(name))?.is_some())
    }

    /// What would make the skill's folder hold `wanted`, or else the path of something that is in the way.
    pub(super) fn compare(
        &self,
        name: &str,
        ours: &[PackageFile],
        wanted: &[PackageFile],
    ) -> anyhow::Result<Result<Change, String>> {
        let mut known: BTreeMap<&str, Vec<&PackageFile>> = BTreeMap::new();
        for file in ours.iter().chain(wanted) {
            let is_inside =
                file.path == SKILL_MD || file.path.parse::<FilePath>().is_ok_and(|path| *path == file.path);
            ensure!(is_inside, "The path {:?} isn't one inside a skill.", file.path);
            known.entry(&file.path).or_default().push(file);
        }
        let written: BTreeSet<_> = ours.iter().map(|file| (&*file.path, &*file.digest)).collect();
        let folders: BTreeSet<_> = known.keys().flat_map(|path| folders_of(path)).chain([""]).collect();
        let mut missing: BTreeMap<_, _> =
            wanted.iter().map(|file| (file.path.as_str(), file.clone())).collect();
        let (top, mut change) = (self.root.join(name), Change::default());
        let wanted_paths: BTreeSet<_> = missing.keys().copied().collect();

        // What is really there is walked, so a link is seen as one and names have their own case.
        let mut to_visit = vec![(String::new(), top)];
        while let Some((path, place)) = to_visit.pop() {
            let Some(found) = look_at(&place)? else { continue };
            let shown = || format!("{name}/{path}");
            if found.is_dir() && folders.contains(&*path) {
                for entry in fs::read_dir(&place)? {
                    let entry = entry?;
                    let inner = format!("{path}/{}", entry.file_name().to_string_lossy());
                    to_visit.push((inner.trim_start_matches('/').to_owned(), entry.path()));
                }
            } else if let Some(versions) = known.get(&*path) {
                // Being equal to what is wanted isn't enough: the server may be reading this very file.
                let digest = digest_at(&place, &found)?.filter(|there| written.contains(&(&*path, &**there)));
                let Some(digest) = digest else { return Ok(Err(shown())) };
                if let Some(file) = missing.get_mut(&*path) {
                    // A mode that was set here stays, until the space changes it too.
                    if versions.iter().all(|version| version.executable == file.executable) {
                        file.executable = is_executable(&found);
                    }
                    if file.digest == digest && file.executable == is_executable(&found) {
                        missing.remove(&*path);
                        continue;
                    }
                }
                change.remove.insert(path, digest);
            } else if folders.contains(&*path) || folders_of(&path).any(|above| wanted_paths.contains(above))
            {
                return Ok(Err(shown().trim_end_matches('/').to_owned()));
            }
        }
        change.write = missing.into_values().collect();
        Ok(Ok(change))
    }

    /// Agents find a skill by its `SKILL.md`, so that is the last to come and the first to go.
    pub(super) fn apply(
        &self,
        name: &str,
        change: &Change,
        files: &BTreeMap<String, File>,
    ) -> anyhow::Result<()> {
        let mut staged = Vec::new();
        for PackageFile { path, executable, .. } in &change.write {
            staged.push((path, self.stage(&files[path].bytes, *executable)?.into_temp_path()));
        }
        staged.sort_by_key(|(path, _)| *path == SKILL_MD);
        let mut removals = Vec::from_iter(&change.remove);
        removals.sort_by_key(|(path, _)| *path != SKILL_MD);
        for (path, digest) in removals {
            self.remove(&format!("{name}/{path}"), digest).with_context(|| path.clone())?;
        }
        for (path, new) in staged {
            let place = self.place(&format!("{name}/{path}"))?;
            // An interrupted pull may have left an empty folder where a file now belongs.
            let _ = fs::remove_dir(&place);
            new.persist_noclobber(place).map_err(|failed| failed.error).with_context(|| path.clone())?;
        }
        let _ = fs::remove_dir(self.root.join(name));
        Ok(())
    }

    /// The file is moved away before it is checked, so an edit at any moment is either seen or makes a new file.
    fn remove(&self, path: &str, digest: &str) -> anyhow::Result<()> {
        let (place, aside) = (self.place(path)?, self.own.join(format!("old-{}", Uuid::new_v4())));
        let is_ours =
            |at: &Path| anyhow::Ok(digest_at(at, &fs::symlink_metadata(at)?)?.as_deref() == Some(digest));
        ensure!(is_ours(&place)?, "it was changed here during the pull");
        fs::rename(&place, &aside)?;
        if !is_ours(&aside)? {
            fs::hard_link(&aside, &place).with_context(|| {
                format!("it was changed here during the pull, and is now {}", aside.display())
            })?;
            fs::remove_file(aside)?;
            bail!("it was changed here during the pull");
        }
        fs::remove_file(aside)?;
        // Only an empty one can be removed. The skill's own may be watched, so it waits.
        let mut inner = folders_of(path).rev().filter(|folder| folder.contains('/'));
        let _ = inner.try_for_each(|folder| fs::remove_dir(self.root.join(folder)));
        Ok(())
    }

    /// Where `path` is, once every folder above it is there and is no link.
    fn place(&self, path: &str) -> anyhow::Result<PathBuf> {
        for folder in folders_of(path) {
            match look_at(&self.root.join(folder))? {
                Some(found) => ensure!(found.is_dir(), "{folder} isn't a plain folder"),
                None => fs::create_dir(self.root.join(folder))?,
            }
        }
        Ok(self.root.join(path))
    }

    fn stage(&self, bytes: &[u8], executable: bool) -> io::Result<tempfile::NamedTempFile> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(if executable {
            0o777
        } else {
            0o666
        }));
        let mut file = builder.prefix(NEW).tempfile_in(&self.own)?;
        file.write_all(bytes)?;
        Ok(file)
    }
}

/// Whether one folder is the other, or lies inside it. Neither need exist.
pub(super) fn overlap(a: &Path, b: &Path) -> io::Result<bool> {
    let (a, b) = (resolved(a)?, resolved(b)?);
    Ok(a.starts_with(&b) || b.starts_with(&a))
}

fn resolved(path: &Path) -> io::Result<PathBuf> {
    let mut real = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        if part == Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
            real = real.canonicalize().unwrap_or(real);
        }
    }
    Ok(real)
}

/// `a/b/c` gives `a` and `a/b`.
fn folders_of(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

fn look_at(path: &Path) -> io::Result<Option<Metadata>> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => found.map(Some),
    }
}

/// `None` for what no pull could have written.
fn digest_at(path: &Path, found: &Metadata) -> anyhow::Result<Option<String>> {
    let could_be_ours = found.is_file() && found.len() <= limits::FILE_BYTES as u64;
    could_be_ours.then(|| Ok(PackageFile::digest_of(&read_file(path, limits::FILE_BYTES)?))).transpose()
}
