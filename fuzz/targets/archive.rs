//! No archive gives a path that leaves its skill, and what was imported can be exported and imported again.

#![no_main]

use knowhow::format::{Packer, unpack};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check(bytes);
    check(&tar_of(bytes));
});

fn check(archive: &[u8]) {
    for found in unpack(archive, Some("top")).into_iter().flatten() {
        let Some(skill) = found.skill else {
            assert!(!found.problems.is_empty(), "{} vanished silently", found.path);
            continue;
        };
        for path in skill.files.keys() {
            assert!(path.split(['/', '\\']).all(|part| !["", ".", ".."].contains(&part)), "{path}");
        }
        let mut packer = Packer::default();
        packer.add(&skill).expect("an imported skill can be exported");
        let again =
            unpack(&packer.finish().expect("it is in memory"), None).expect("an export is an archive");
        assert_eq!(again.len(), 1);
        assert_eq!(again[0].skill.as_ref().map(|again| &again.files), Some(&skill.files));
    }
}

/// Checksums stop most changed archives at the first header. This makes a sound one from entries
/// that are parted by `%`: a byte for the type, the path, a newline and the content.
fn tar_of(entries: &[u8]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (kind, entry) in entries.split(|byte| *byte == b'%').take(20).filter_map(<[u8]>::split_first) {
        let (path, rest) = entry.split_at(entry.iter().take(100).take_while(|byte| **byte != b'\n').count());
        let content = rest.get(1..).unwrap_or_default();
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..path.len()].copy_from_slice(path);
        header.set_entry_type(tar::EntryType::new(*kind));
        header.set_mode(0o644);
        header.set_size(content.len() as u64);
        header.set_cksum();
        tar.append(&header, content).expect("it is in memory");
    }
    tar.into_inner().expect("it is in memory")
}
