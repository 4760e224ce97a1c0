use std::io::{Cursor, Write};

use knowhow_skill::{Candidate, File, Packer, SkillDraft, unpack};
use zip::write::SimpleFileOptions;

const NAMED: &str = "---\nname: Weekly Report\ndescription: d\n---\nBody.";
const NAMELESS: &str = "---\ndescription: d\n---\nBody.";

/// Content that starts with `->` makes a link.
fn zip(entries: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in entries {
        if let Some(target) = content.strip_prefix("->") {
            zip.add_symlink(*name, target, SimpleFileOptions::default()).unwrap();
        } else {
            // The library refuses to write a name twice, so a placeholder is patched below.
            let name = name.replace("AGAIN:x", "Z");
            zip.start_file(name, SimpleFileOptions::default().compression_level(Some(1))).unwrap();
            zip.write_all(content.as_bytes()).unwrap();
        }
    }
    let mut bytes = zip.finish().unwrap().into_inner();
    while let Some(at) = bytes.windows(5).position(|window| window == b"Z.txt") {
        bytes[at] = b'x';
    }
    bytes
}

fn tar_gz(entries: &[(&str, &str)]) -> Vec<u8> {
    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (name, content) in entries {
        let name = name.replace("AGAIN:", "");
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        let (kind, content) = if content.starts_with("->") {
            (tar::EntryType::Symlink, "")
        } else {
            (tar::EntryType::Regular, *content)
        };
        header.set_entry_type(kind);
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        header.set_cksum();
        tar.append(&header, content.as_bytes()).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

pub(crate) fn summary(candidate: &Candidate) -> String {
    let files = candidate
        .skill
        .as_ref()
        .map(|skill| skill.files.keys().map(knowhow_skill::FilePath::as_str).collect::<Vec<_>>().join(" "));
    let codes: Vec<_> = candidate.problems.iter().map(|problem| problem.code.as_str()).collect();
    let files = files.map_or("refused".to_owned(), |files| format!("[{files}]"));
    format!("{}: {} {files} {}", candidate.path, candidate.name, codes.join(" ")).trim_end().to_owned()
}

#[track_caller]
fn check(entries: &[(&str, &str)], expected: &[&str]) {
    let mut tar = Vec::new();
    std::io::copy(&mut flate2::read::GzDecoder::new(&tar_gz(entries)[..]), &mut tar).unwrap();
    for archive in [zip(entries), tar_gz(entries), tar] {
        assert_eq!(
            unpack(&archive, Some("upload")).unwrap().iter().map(summary).collect::<Vec<_>>(),
            expected
        );
    }
}

#[test]
fn one_skill_at_the_top_or_in_a_wrapper_or_many() {
    check(&[("SKILL.md", NAMELESS), ("a/b.md", "")], &[": upload [a/b.md]"]);
    check(
        &[("./repo-main/skill.md", NAMED), ("./repo-main/b.md", "")],
        &[": weekly-report [b.md] derived-name"],
    );
    check(
        &[
            ("r/README.md", ""),
            ("r/x/deep/SKILL.md", NAMELESS),
            ("r/one/SKILL.md", NAMELESS),
            ("r/bad/SKILL.md", ""),
        ],
        &["bad: bad refused empty-body", "one: one []", "x/deep: deep []"],
    );
}

#[test]
fn a_skill_inside_a_skill_is_a_file_but_a_repositorys_top_hides_nothing() {
    let own = "---\nname: own\ndescription: d\n---\nBody.";
    check(&[("own/SKILL.md", own), ("own/in/SKILL.md", NAMELESS)], &[": own [in/SKILL.md]"]);
    check(&[("own-main/SKILL.md", own), ("own-main/in/SKILL.md", NAMELESS)], &[": own []", "in: in []"]);
    check(
        &[("own/SKILL.md", own), ("own/.git/HEAD", ""), ("own/in/SKILL.md", NAMELESS)],
        &[": own []", "in: in []"],
    );
}

#[test]
fn droppings_and_secrets_are_ignored_and_backslashes_are_slashes() {
    let junk = [
        ("__MACOSX/a/._SKILL.md", "x"),
        ("a/._b", ""),
        ("a/.DS_Store", ""),
        ("a/.env", ""),
        ("a/Icon\r", ""),
        ("a/node_modules/m/SKILL.md", NAMED),
    ];
    check(&[&junk[..], &[("a\\SKILL.md", NAMELESS), ("a\\docs\\x.md", "")]].concat(), &[": a [docs/x.md]"]);
}

#[test]
fn links_are_reported_and_not_followed() {
    check(
        &[
            ("a/SKILL.md", NAMELESS),
            ("a/key", "->/etc/passwd"),
            ("b", "->/etc"),
            ("c/SKILL.md", "->../a/SKILL.md"),
        ],
        &["a: a [] file-left-out", "c: c refused file-left-out empty-body", "b: b refused unsafe-link"],
    );
}

#[test]
fn a_bad_entry_refuses_the_archive_by_its_name() {
    let (big_file, big_md) = ("0".repeat((16 << 20) + 1), "0".repeat((1 << 20) + 1));
    for (entry, content, words) in [
        ("../x", "", "not inside"),
        ("a/../../x", "", "not inside"),
        ("/x", "", "not inside"),
        ("C:\\x", "", "not inside"),
        ("a/AGAIN:x.txt", "", "used twice"),
        ("a\\x.txt", "", "used twice"),
        ("a/big", &big_file, "16 MiB"),
        ("b/SKILL.md", &big_md, "1 MiB"),
    ] {
        let entries = [("a/SKILL.md", NAMELESS), ("a/x.txt", ""), (entry, content)];
        let name = if words == "used twice" { "a/x.txt" } else { entry };
        for archive in [zip(&entries), tar_gz(&entries)] {
            let error = unpack(&archive, None).unwrap_err().to_string();
            assert!(error.contains(&format!("{name:?}")) && error.contains(words), "{error}");
        }
    }
}

#[test]
fn a_bomb_is_refused_by_its_header() {
    let mut header = tar::Header::new_gnu();
    header.set_path("bomb").unwrap();
    header.set_size(5 << 30);
    header.set_mode(0o644);
    header.set_cksum();
    let mut archive = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    archive.write_all(header.as_bytes()).unwrap();
    let error = unpack(&archive.finish().unwrap(), None).unwrap_err().to_string();
    assert!(error.contains("512 MiB") && error.contains("bomb"), "{error}");
}

#[test]
fn a_lone_file_needs_a_name_from_somewhere() {
    let lone = |text: &str, name| summary(&unpack(text.as_bytes(), name).unwrap()[0]);
    assert_eq!(lone(NAMED, Some("x")), ": weekly-report [] derived-name");
    assert_eq!(lone(NAMELESS, Some("x")), ": x []");
    assert_eq!(lone(NAMELESS, None), ":  refused no-name");
}

#[test]
fn an_export_is_reproducible_and_keeps_bytes_bits_and_keys() {
    let frontmatter = "version: 1.10 # why\nallowed-tools: [Read, Grep]\nmetadata: {n: 1.10, id: 007}\n";
    let script = File { bytes: [0, 255, 13, 10].into(), executable: true };
    let draft = SkillDraft {
        frontmatter: frontmatter.into(),
        files: vec![("run".into(), script)],
        ..SkillDraft::new("a", "d: e", "i")
    };
    let skill = draft.file("plain", "").check().unwrap();
    let pack = || {
        let mut packer = Packer::default();
        packer.add(&skill).unwrap();
        packer.finish().unwrap()
    };
    assert_eq!(unpack(&pack(), None).unwrap()[0].skill.as_ref(), Some(&skill));
    let time =
        zip::ZipArchive::new(Cursor::new(pack())).unwrap().by_index(0).unwrap().last_modified().unwrap();
    assert_eq!((pack() == pack(), time.year()), (true, 1980));

    let strict = "---\nname: a\ndescription: \"d: e\"\nallowed-tools: Read Grep\nmetadata:\n  \"n\": \"1.10\"\n  id: \"007\"\n---\n\ni\n";
    assert_eq!(skill.within_spec().to_markdown(), strict);
}

#[test]
fn a_tar_name_of_any_length_is_not_held_in_memory() {
    let mut tar = tar::Builder::new(Vec::new());
    tar.append_data(&mut tar::Header::new_gnu(), "a/".repeat(1 << 20) + "x", &[][..]).unwrap();
    let error = unpack(&tar.into_inner().unwrap(), None).unwrap_err().to_string();
    assert!(error.contains("name and attributes hold at most 1 MiB"), "{error}");
}
