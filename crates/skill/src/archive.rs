//! Reads zip, tar and tar.gz as lists of entries.

use std::cell::Cell;
use std::collections::HashSet;
use std::io::{self, Cursor, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use zip::ZipArchive;

use crate::path::normalize;
use crate::{File, Rule, limits};

/// Why a whole archive is refused.
#[derive(Debug, thiserror::Error)]
pub enum ArchiveError {
    #[error("The archive's entry {entry:?} is refused: {rule}")]
    Entry { entry: String, rule: Rule },
    #[error("An archive holds at most 512 MiB when unpacked, and this one passes that at {0:?}.")]
    TooLarge(String),
    #[error("The archive holds more than the limit of 100,000 skills.")]
    TooManySkills,
    #[error("The archive can't be read or written: {0}")]
    Io(#[from] io::Error),
}

impl From<zip::result::ZipError> for ArchiveError {
    fn from(error: zip::result::ZipError) -> Self {
        Self::Io(error.into())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    File,
    Folder,
    /// Or anything else that isn't read.
    Link,
}

pub(crate) struct Entry {
    /// Normalized, so it stays inside the archive.
    pub(crate) path: String,
    pub(crate) kind: Kind,
    pub(crate) size: usize,
    pub(crate) executable: bool,
}

type Visit<'a> = &'a mut dyn FnMut(Entry, &mut dyn Read) -> Result<(), ArchiveError>;

/// By the first bytes, as a file's name is lost in an upload.
pub(crate) fn is_archive(bytes: &[u8]) -> bool {
    matches!(bytes, [b'P', b'K', 3 | 5, 4 | 6, ..] | [0x1f, 0x8b, ..]) || is_plain_tar(bytes)
}

fn is_plain_tar(bytes: &[u8]) -> bool {
    matches!(bytes.get(257..263), Some(b"ustar\0" | b"ustar ")) && bytes[..257].contains(&0)
}

/// Calls `visit` with each entry. Its reader stops just past the entry's stated size.
pub(crate) fn walk(bytes: &[u8], visit: Visit) -> Result<(), ArchiveError> {
    // Headers count too, so that empty entries are bounded.
    const HEADER_BYTES: usize = 512;
    let mut total = 0_usize;
    let mut checked = |name: &str, kind, size: u64, mode: u32, content: &mut dyn Read| {
        let size = usize::try_from(size).unwrap_or(usize::MAX);
        total = total.saturating_add(size.max(HEADER_BYTES));
        if total > limits::ARCHIVE_BYTES {
            return Err(ArchiveError::TooLarge(name.to_owned()));
        }
        let is_top = kind == Kind::Folder && name.trim_matches(['.', '/']).is_empty() && !name.contains("..");
        // Finder's `Icon\r` is ignored like its other droppings, but couldn't pass as a path.
        if is_top || name.rsplit('/').next() == Some("Icon\r") {
            return Ok(());
        }
        let entry = || name.chars().take(200).collect();
        let path = normalize(name).map_err(|rule| ArchiveError::Entry { entry: entry(), rule })?;
        // One byte more, as a zip's checksum is tested by the read that finds the end.
        visit(Entry { path, kind, size, executable: mode & 0o100 != 0 }, &mut content.take(size as u64 + 1))
    };
    if bytes.starts_with(b"PK") && !is_plain_tar(bytes) {
        let mut zip = ZipArchive::new(Cursor::new(bytes))?;
        if zip.has_duplicate_names() {
            let entry = repeated_name(bytes, zip.central_directory_start()).unwrap_or_default();
            return Err(ArchiveError::Entry { rule: Rule::PathTwice(entry.clone()), entry });
        }
        for index in 0..zip.len() {
            let mut file = zip.by_index(index)?;
            let name = file.name()?.into_owned();
            let kind = [(file.is_symlink(), Kind::Link), (name.ends_with(['/', '\\']), Kind::Folder)];
            let kind = kind.into_iter().find_map(|(is, kind)| is.then_some(kind)).unwrap_or(Kind::File);
            checked(&name, kind, file.size(), file.unix_mode().unwrap_or_default(), &mut file)?;
        }
    } else {
        let unpacked: Box<dyn Read> =
            if is_plain_tar(bytes) { Box::new(bytes) } else { Box::new(MultiGzDecoder::new(bytes)) };
        let allowed = Cell::new(TAR_HEADERS_BYTES);
        let unpacked = unpacked.take(limits::ARCHIVE_BYTES as u64 * 9 / 8);
        let mut tar = tar::Archive::new(Rationed { inner: unpacked, allowed: &allowed });
        for entry in tar.entries()? {
            let mut entry = entry?;
            allowed.set(entry.size().saturating_add(TAR_HEADERS_BYTES));
            let kind = match entry.header().entry_type() {
                tar::EntryType::XGlobalHeader => continue,
                tar::EntryType::Regular => Kind::File,
                tar::EntryType::Directory => Kind::Folder,
                _ => Kind::Link,
            };
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            checked(&name, kind, entry.size(), entry.header().mode()?, &mut entry)?;
        }
        // The checksum is at the end, past tar's own.
        io::copy(&mut tar.into_inner().inner, &mut io::sink())?;
    }
    Ok(())
}

/// The most that may stand between one entry's content and the next one's.
const TAR_HEADERS_BYTES: u64 = 1 << 20;

/// tar holds a long name or an attribute in memory, whatever its size, before it gives the entry.
struct Rationed<'a, R> {
    inner: R,
    allowed: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.read(buffer)?;
        let left = self.allowed.get().checked_sub(read as u64);
        self.allowed
            .set(left.ok_or_else(|| io::Error::other("an entry's name and attributes hold at most 1 MiB"))?);
        Ok(read)
    }
}

/// The library keeps only the last entry with a name, and doesn't say which name that was.
fn repeated_name(zip: &[u8], directory_start: u64) -> Option<String> {
    let mut rest = zip.get(usize::try_from(directory_start).ok()?..)?;
    let mut names = HashSet::new();
    loop {
        let (header, after) = rest.split_at_checked(46)?;
        let [name, extra, comment] =
            [28, 30, 32].map(|at| usize::from(u16::from_le_bytes([header[at], header[at + 1]])));
        if !names.insert(after.get(..name)?) {
            return Some(String::from_utf8_lossy(&after[..name]).into_owned());
        }
        rest = after.get(name + extra + comment..)?;
    }
}

/// Writes an archive's files under `folder`, which should be new or empty.
pub fn extract(archive: &[u8], folder: &Path) -> Result<(), ArchiveError> {
    walk(archive, &mut |entry, content| {
        if entry.kind == Kind::File {
            let path = folder.join(&entry.path);
            std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
            let mut file = std::fs::File::options();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut file, if entry.executable { 0o777 } else { 0o666 });
            io::copy(content, &mut file.write(true).create_new(true).open(path)?)?;
        }
        Ok(())
    })
}

/// An archive's files, each with a path that stays inside it. Links are left out.
pub fn read_archive(archive: &[u8]) -> Result<Vec<(String, File)>, ArchiveError> {
    let mut files = Vec::new();
    walk(archive, &mut |entry, content| {
        if entry.kind == Kind::File {
            let mut bytes = Vec::new();
            content.read_to_end(&mut bytes)?;
            files.push((entry.path, File { bytes: bytes.into(), executable: entry.executable }));
        }
        Ok(())
    })?;
    Ok(files)
}
