use std::io::{Cursor, Seek, Write};

use zip::write::SimpleFileOptions;
use zip::{DateTime, ZipWriter};

use crate::{ArchiveError, SKILL_MD, Skill, limits};

/// Writes a zip whose bytes depend only on what is added to it.
pub struct Packer<W: Write + Seek = Cursor<Vec<u8>>> {
    zip: Box<ZipWriter<W>>,
    options: SimpleFileOptions,
    total: usize,
}

impl Default for Packer {
    fn default() -> Self {
        Self::new(Cursor::default())
    }
}

impl Packer {
    /// For an archive that is sent and not kept, where compressing many small files costs more than it saves.
    pub fn quick() -> Self {
        let packer = Self::default();
        Self { options: packer.options.compression_method(zip::CompressionMethod::Stored), ..packer }
    }

    /// Completes the zip, and gives its bytes.
    pub fn finish(self) -> Result<Vec<u8>, ArchiveError> {
        Ok(self.into_writer()?.into_inner())
    }
}

impl<W: Write + Seek> Packer<W> {
    /// Writes to `writer` instead of memory.
    pub fn new(writer: W) -> Self {
        let options =
            SimpleFileOptions::default().last_modified_time(DateTime::default()).system(zip::System::Unix);
        Self { zip: Box::new(ZipWriter::new(writer)), options, total: 0 }
    }

    /// Adds a folder with the skill's name.
    pub fn add(&mut self, skill: &Skill) -> Result<(), ArchiveError> {
        self.file(&format!("{}/{SKILL_MD}", skill.name), skill.to_markdown().as_bytes(), false)?;
        let mut files = skill.files.iter();
        files.try_for_each(|(path, file)| {
            self.file(&format!("{}/{path}", skill.name), &file.bytes, file.executable)
        })
    }

    /// Adds one file.
    pub fn file(&mut self, path: &str, bytes: &[u8], executable: bool) -> Result<(), ArchiveError> {
        self.count(bytes.len(), path)?;
        self.zip.start_file(path, self.options.unix_permissions(if executable { 0o755 } else { 0o644 }))?;
        Ok(self.zip.write_all(bytes)?)
    }

    /// Adds all that `other` has, as it is compressed there. So several threads can share the work.
    pub fn append(&mut self, other: Packer) -> Result<(), ArchiveError> {
        let (bytes, other) = (other.total, other.zip.finish_into_readable()?);
        self.count(bytes, &other.name_for_index(0).transpose()?.unwrap_or_default())?;
        Ok(self.zip.merge_archive(other)?)
    }

    fn count(&mut self, bytes: usize, path: &str) -> Result<(), ArchiveError> {
        self.total += bytes;
        if self.total > limits::ARCHIVE_BYTES { Err(ArchiveError::TooLarge(path.to_owned())) } else { Ok(()) }
    }

    /// Completes the zip, and gives back what it was written to.
    pub fn into_writer(self) -> Result<W, ArchiveError> {
        Ok(self.zip.finish()?)
    }
}
