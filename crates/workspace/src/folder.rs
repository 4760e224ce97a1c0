//! The server's only way into a folder that scripts can write to. It follows no link and opens no special file.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::Arc;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, Metadata, OpenOptions};
#[cfg(unix)]
use cap_std::fs::{OpenOptionsExt, PermissionsExt};
use uuid::Uuid;

/// An open folder. A `path` is relative to it, and has `/` between its parts. Every method blocks.
#[derive(Clone)]
pub(crate) struct Folder(Arc<Dir>);

impl Folder {
    /// Opens one of the server's own folders.
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(Arc::new(Dir::open_ambient_dir(path, cap_std::ambient_authority())?)))
    }

    pub(crate) fn entries(&self) -> io::Result<cap_std::fs::ReadDir> {
        self.0.entries()
    }

    pub(crate) fn folder(&self, path: &str) -> io::Result<Self> {
        path.split_terminator('/').try_fold(self.clone(), Self::child)
    }

    /// Opens the folder at `path`, and makes it if it is missing. It replaces a file or link that is in the way.
    pub(crate) fn make_folder(&self, path: &str) -> io::Result<Self> {
        path.split_terminator('/').try_fold(self.clone(), |parent, name| {
            if !parent.0.symlink_metadata(name).is_ok_and(|found| found.is_dir()) {
                parent.remove(name)?;
                parent.0.create_dir(name)?;
            }
            parent.child(name)
        })
    }

    /// What is at `path` itself, even if that is a link.
    pub(crate) fn metadata(&self, path: &str) -> io::Result<Metadata> {
        let (parent, name) = split(path);
        self.folder(parent)?.0.symlink_metadata(name)
    }

    /// Opens a regular file for reading.
    pub(crate) fn read(&self, path: &str) -> io::Result<File> {
        let (parent, name) = split(path);
        let parent = self.folder(parent)?;
        let found = parent.0.symlink_metadata(name)?;
        require_file(&found)?;
        parent.permit(Path::new(name), &found, 0o400)?;
        // A process that is still being killed may have swapped it since.
        let file = parent
            .0
            .open_with(name, OpenOptions::new().read(true).follow(FollowSymlinks::No).nonblock(true))?;
        require_file(&file.metadata()?)?;
        Ok(file.into_std())
    }

    /// Makes a new file in place of whatever is at `path`.
    pub(crate) fn create(&self, path: &str, executable: bool) -> io::Result<File> {
        let (parent, name) = split(path);
        let parent = self.make_folder(parent)?;
        parent.remove(name)?;
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        options.mode(if executable { 0o755 } else { 0o644 });
        Ok(parent.0.open_with(name, options.write(true).create_new(true))?.into_std())
    }

    pub(crate) fn write(&self, path: &str, bytes: &[u8], executable: bool) -> io::Result<()> {
        self.create(path, executable)?.write_all(bytes)
    }

    /// Like [`write`](Self::write), but it replaces nothing except a file or link at `path` itself.
    pub(crate) fn replace_file(&self, path: &str, bytes: &[u8]) -> io::Result<()> {
        match self.metadata(path) {
            Ok(found) if found.is_dir() => Err(ErrorKind::IsADirectory.into()),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => self.write(path, bytes, bytes.starts_with(b"#!")),
        }
    }

    pub(crate) fn move_to(&self, name: &str, folder: &Self, new_name: &str) -> io::Result<()> {
        folder.remove(new_name)?;
        self.0.rename(name, &folder.0, new_name)
    }

    /// Makes a link for scripts to follow. It fails if the name is taken.
    pub(crate) fn link(&self, name: &str, target: &str) -> io::Result<()> {
        #[cfg(unix)]
        return self.0.symlink_contents(target, name);
        #[cfg(not(unix))]
        Err(ErrorKind::Unsupported.into())
    }

    /// Removes an entry of this folder with all that is in it. It needn't exist.
    pub(crate) fn remove(&self, name: &str) -> io::Result<()> {
        match self.0.symlink_metadata(name) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            Ok(found) if found.is_dir() => {
                self.clone().child(name)?.empty()?;
                self.0.remove_dir(name)
            }
            _ => self.0.remove_file(name),
        }
    }

    /// A script can nest folders deeper than any stack, so they are moved up to here instead of being entered.
    fn empty(&self) -> io::Result<()> {
        while self.entries()?.next().is_some() {
            for entry in self.entries()? {
                let name = entry?.file_name();
                if !self.0.symlink_metadata(&name)?.is_dir() {
                    self.0.remove_file(&name)?;
                    continue;
                }
                let inner = self.clone().child(&name)?;
                for entry in inner.entries()? {
                    let name = entry?.file_name();
                    let found = inner.0.symlink_metadata(&name)?;
                    if found.is_dir() {
                        inner.permit(Path::new(&name), &found, 0o700)?;
                        inner.0.rename(&name, &self.0, Uuid::new_v4().to_string())?;
                    } else {
                        inner.0.remove_file(&name)?;
                    }
                }
                self.0.remove_dir(&name)?;
            }
        }
        Ok(())
    }

    fn child(self, name: impl AsRef<Path>) -> io::Result<Self> {
        let found = self.0.symlink_metadata(&name)?;
        if !found.is_dir() {
            return Err(ErrorKind::NotADirectory.into());
        }
        self.permit(name.as_ref(), &found, 0o700)?;
        Ok(Self(Arc::new(self.0.open_dir_nofollow(name)?)))
    }

    /// Gives the server back the permissions that a script took away.
    fn permit(&self, name: &Path, found: &Metadata, needed: u32) -> io::Result<()> {
        #[cfg(unix)]
        if found.permissions().mode() & needed != needed {
            let mode = found.permissions().mode() & 0o777 | needed;
            self.0.set_permissions(name, cap_std::fs::Permissions::from_mode(mode))?;
        }
        Ok(())
    }
}

fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn require_file(found: &Metadata) -> io::Result<()> {
    if found.is_file() { Ok(()) } else { Err(io::Error::other("it isn't a regular file")) }
}
