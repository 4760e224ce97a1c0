//! What a command sees of the file system.
//!
//! Each mount costs every command a third of a millisecond. So the small things, such as the public parts of `/etc`,
//! are copied once into a folder in the cache, which becomes the read-only `/`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempDir};
use tokio::net::UnixListener;

use super::create_folder;
use super::programs::{Programs, with_parts};
use crate::{Command, DATA, HOME, SKILLS, Settings};

pub(super) const LAUNCHER: &str = "/opt/knowhow/launcher";
pub(super) const SOCKET: &str = "/run/server.sock";
pub(super) const PACKAGES: &str = "/opt/python";
pub(super) const CERTIFICATES: &str = "/etc/ssl/certs/ca-certificates.crt";

const SYSTEM: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];
/// The folders of `/usr` and `/usr/local` that hold programs. The others, such as `src` and `etc`, are hidden.
const PROGRAM_FOLDERS: &[&str] =
    &["bin", "sbin", "lib", "lib32", "lib64", "libexec", "share", "include", "local"];
/// What programs need of `/etc` and `/var`, by the start of the name. None of it holds secrets.
const PUBLIC: &[(&str, &str)] = &[
    (
        "/etc",
        "alternatives chromium.d fonts ImageMagick java- ld.so.cache ld-musl libreoffice localtime magic mime.types os-release \
         papersize protocols services texmf timezone",
    ),
    ("/etc/ssl", "openssl.cnf"),
    ("/var/cache", "fontconfig"),
    ("/var/lib", "ghostscript libreoffice texmf"),
];
const WRITABLE: &[&str] = &[DATA, SKILLS, HOME, "/tmp"];

pub(super) struct Root {
    /// Has `root`, the seccomp filter and the running commands' sockets.
    folder: PathBuf,
    /// A shared lock on the folder, which keeps other processes from removing it.
    lock: File,
    /// For each path inside, the host's path to show read-only, or `None` to hide the folder. Parents sort first.
    pub mounts: BTreeMap<PathBuf, Option<PathBuf>>,
    /// The `bin` folders of the operator's programs.
    pub path: Vec<PathBuf>,
}

/// One thing in the root folder.
#[derive(Hash)]
enum Entry {
    Folder,
    File(Vec<u8>),
    Link(PathBuf),
    /// A copy of the host's file or folder at the same path, as it was at this time of change.
    Copy(i64),
}

impl Root {
    pub(super) fn open(
        settings: &Settings,
        programs: &Programs,
        packages_stamp: &str,
        certificates: &str,
        filter: &[u8],
    ) -> io::Result<Self> {
        let extra: Vec<_> =
            settings.programs.iter().filter_map(|folder| folder.canonicalize().ok()).collect();
        let mut mounts = mounts(settings, programs.parts().into_iter().chain(extra.clone()));
        let mut entries = entries(programs, packages_stamp, certificates);
        for (inside, source) in &mounts {
            let is_file = source.as_ref().is_some_and(|source| source.is_file());
            entries.insert(inside.clone(), if is_file { Entry::File(Vec::new()) } else { Entry::Folder });
        }

        let (folder, lock) = build(&create_folder(&settings.cache.join("roots"))?, &entries, filter)?;
        mounts.insert("/".into(), Some(folder.join("root")));
        let path = extra.iter().map(|folder| inside(folder).join("bin")).collect();
        Ok(Self { folder, lock, mounts, path })
    }

    /// The folders whose files are kept in memory, given the path by which the server reaches a sandbox's `/`.
    pub(super) fn memory_folders(&self, root: &Path) -> Vec<PathBuf> {
        let covers =
            self.mounts.iter().filter(|(_, source)| source.is_none()).map(|(inside, _)| inside.as_path());
        covers.chain([Path::new("/dev")]).map(|inside| below(root, inside)).collect()
    }

    pub(super) fn filter(&self) -> io::Result<File> {
        File::open(self.folder.join("filter"))
    }

    /// Makes the socket for one command. Its file is removed on drop.
    pub(super) fn listen(&self) -> io::Result<NamedTempFile<UnixListener>> {
        tempfile::Builder::new().make_in(self.folder.join("running"), |path| {
            // A socket's path may have only 107 bytes, and the cache's may be longer.
            let short = PathBuf::from(format!("/proc/self/fd/{}/running", self.lock.as_raw_fd()));
            UnixListener::bind(short.join(path.file_name().unwrap_or_default()))
        })
    }

    /// A command of the sandbox's own, in folders that are removed on drop.
    pub(super) fn scratch_command(&self, script: String) -> io::Result<(Command, TempDir)> {
        let scratch = tempfile::tempdir_in(self.folder.join("running"))?;
        Ok((Command::in_folder(script, scratch.path()), scratch))
    }
}

/// Where a command finds one of the host's programs. That is the same path, unless commands can write there.
fn inside(path: &Path) -> PathBuf {
    let is_taken = WRITABLE.iter().chain(&[PACKAGES]).any(|taken| path.starts_with(taken));
    if is_taken { below(Path::new("/opt/host"), path) } else { path.to_owned() }
}

fn below(folder: &Path, absolute: &Path) -> PathBuf {
    folder.join(absolute.strip_prefix("/").unwrap_or(absolute))
}

/// The host's path for each path inside, or `None` where a folder is to be hidden.
fn mounts(
    settings: &Settings,
    programs: impl Iterator<Item = PathBuf>,
) -> BTreeMap<PathBuf, Option<PathBuf>> {
    let is_folder = |path: &PathBuf| path.symlink_metadata().is_ok_and(|found| found.is_dir());
    let system = SYSTEM.iter().map(PathBuf::from).filter(is_folder);
    let others = ["/usr", "/usr/local"].into_iter().flat_map(list).filter(|path| {
        !PROGRAM_FOLDERS.iter().any(|name| path.ends_with(name))
            && is_folder(path)
            && list(path).next().is_some()
    });
    let home = settings.host_variables.get("HOME").map(PathBuf::from);
    // A service account's home is often /bin or /usr/sbin.
    let home = home.filter(|home| !PROGRAM_FOLDERS.iter().chain(&["usr"]).any(|name| home.ends_with(name)));
    let private = settings.hidden.iter().chain([&settings.cache]).chain(&home);
    let private = private.filter_map(|path| path.canonicalize().ok()).filter(is_folder);

    let shown = system.chain(programs.filter_map(|path| path.canonicalize().ok()));
    let mut wishes: BTreeMap<_, _> = others.map(|path| (path, false)).collect();
    wishes.extend(shown.map(|path| (path, true)));
    wishes.extend(private.map(|path| (path, false)));

    let mut mounts = BTreeMap::<PathBuf, Option<PathBuf>>::new();
    for (path, show) in wishes {
        let target = inside(&path);
        let is_shown = target.ancestors().find_map(|parent| mounts.get(parent)).is_some_and(Option::is_some);
        if show != is_shown {
            mounts.insert(target, show.then_some(path));
        }
    }
    mounts
}

fn entries(programs: &Programs, packages_stamp: &str, certificates: &str) -> BTreeMap<PathBuf, Entry> {
    let mut entries = BTreeMap::new();
    let mut add = |path: &str, entry| entries.insert(PathBuf::from(path), entry);
    let text = |text: &str| Entry::File(text.into());

    for folder in WRITABLE.iter().chain(&["/proc", "/dev", PACKAGES]) {
        add(folder, Entry::Folder);
    }
    for link in SYSTEM {
        fs::read_link(link).map(|target| add(link, Entry::Link(target))).ok();
    }
    add("/var/tmp", Entry::Link("/tmp".into()));
    // Node looks here last, from any folder. Unlike NODE_PATH, it also works for `import`.
    add("/node_modules", Entry::Link(Path::new(HOME).join(".local/lib/node_modules")));
    add("/etc/passwd", text(&format!("user:x:1000:1000::{HOME}:/bin/sh\n")));
    add("/etc/group", text("user:x:1000:\n"));
    add("/etc/hosts", text("127.0.0.1 localhost sandbox\n::1 localhost\n"));
    add("/etc/nsswitch.conf", text("hosts: files\n"));
    add(CERTIFICATES, text(certificates));
    add(SOCKET, text(""));
    add(LAUNCHER, Entry::File(include_bytes!(concat!(env!("OUT_DIR"), "/launcher")).into()));
    add("/opt/knowhow/packages.py", text(include_str!("inside/packages.py")));
    add("/opt/knowhow/python", Entry::Link(inside(&programs.python)));
    let shim = include_str!("inside/python.sh").replace("@STAMP@", packages_stamp);
    for name in ["python", "python3", "pip", "pip3", "uv", "uvx"] {
        add(&format!("/opt/knowhow/bin/{name}"), text(&shim));
    }
    if let Some(node) = &programs.node {
        let paths =
            with_parts(node, &["lib/node_modules/npm/bin/npm-cli.js", "lib/node_modules/npm/bin/npx-cli.js"]);
        for (name, path) in ["npm", "npx", "node"].iter().zip(paths) {
            add(&format!("/opt/knowhow/bin/{name}"), Entry::Link(inside(&path)));
        }
    }
    for (folder, names) in PUBLIC {
        for path in list(folder) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if names.split(' ').any(|start| name.starts_with(start)) {
                let changed = path.symlink_metadata().map_or(0, |found| found.ctime());
                entries.insert(path, Entry::Copy(changed));
            }
        }
    }
    entries
}

/// Finds or makes the folder with these entries, and locks it. Removes what processes that have ended left behind.
fn build(roots: &Path, entries: &BTreeMap<PathBuf, Entry>, filter: &[u8]) -> io::Result<(PathBuf, File)> {
    let mut hasher = DefaultHasher::new();
    (entries, filter).hash(&mut hasher);
    let folder = roots.join(format!("{:016x}", hasher.finish()));

    let turn = File::open(roots)?;
    turn.lock()?;
    for other in list(roots).filter(|other| File::open(other).is_ok_and(|other| other.try_lock().is_ok())) {
        let _ = fs::remove_dir_all(if other == folder { other.join("running") } else { other });
    }
    // The filter is written last, so it marks a folder that is complete.
    if fs::read(folder.join("filter")).ok().as_deref() != Some(filter) {
        let _ = fs::remove_dir_all(&folder);
        for (path, entry) in entries {
            write(entry, path, &below(&folder.join("root"), path))?;
        }
        fs::write(folder.join("filter"), filter)?;
    }
    fs::create_dir_all(folder.join("running"))?;
    let lock = File::open(&folder)?;
    lock.lock_shared()?;
    // A child that another thread is starting shares the lock for a moment, so closing the file may not release it.
    turn.unlock()?;
    Ok((folder, lock))
}

fn write(entry: &Entry, path: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    match entry {
        Entry::Folder => fs::create_dir_all(to),
        Entry::Link(target) => symlink(target, to),
        Entry::Copy(_) => copy_public(path, to),
        Entry::File(bytes) => {
            let mut file = File::create(to)?;
            io::Write::write_all(&mut file, bytes)?;
            file.set_permissions(fs::Permissions::from_mode(0o755))?;
            // After a power cut, an empty launcher in a folder marked complete would never be replaced.
            if bytes.is_empty() { Ok(()) } else { file.sync_data() }
        }
    }
}

/// Copies what every user of the host may read.
fn copy_public(from: &Path, to: &Path) -> io::Result<()> {
    let found = from.symlink_metadata()?;
    if found.is_symlink() {
        symlink(fs::read_link(from)?, to)?;
    } else if found.is_dir() && found.mode() & 0o005 == 0o005 {
        fs::create_dir(to)?;
        for child in list(from) {
            copy_public(&child, &to.join(child.file_name().unwrap_or_default()))?;
        }
    } else if found.is_file() && found.mode() & 0o004 != 0 {
        fs::copy(from, to)?;
    }
    Ok(())
}

/// A folder's entries, or none if it can't be read.
pub(super) fn list<P: AsRef<Path>>(folder: P) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
