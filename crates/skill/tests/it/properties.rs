use knowhow_skill::{File, Packer, Severity, SkillDraft, SkillName, parse, unpack};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// Text made of the pieces that mean something to the reader, among arbitrary ones.
fn skill_like() -> impl Strategy<Value = String> {
    const PIECES: &[&str] = &[
        "---",
        "\n",
        "\n",
        "\n",
        "\r",
        " ",
        "  ",
        "\t",
        "name:",
        "description:",
        "key:",
        ": ",
        "#",
        "'",
        "\"",
        "|",
        ">",
        "- ",
        "[",
        "]",
        "{",
        "}",
        "&a",
        "*a",
        "!",
        "? ",
        "...",
        "<!--",
        "-->",
        "```",
        "語",
        "\u{feff}",
        "text",
    ];
    let piece = prop_oneof![9 => prop::sample::select(PIECES).prop_map(String::from), 1 => ".{0,3}"];
    prop::collection::vec(piece, 0..24).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_file_loads_or_says_why_not(front in skill_like(), body in skill_like(), noise: Vec<u8>) {
        for bytes in [format!("---\n{front}\n---\n{body}").into_bytes(), body.into_bytes(), noise] {
            let parsed = parse(&bytes);
            let has_error = parsed.problems.iter().any(|problem| problem.severity == Severity::Error);
            prop_assert_eq!(parsed.document.is_none(), has_error);
            prop_assert!(parsed.document.is_none_or(|d| !d.description.is_empty() && !d.instructions.is_empty()));
        }
    }

    #[test]
    fn what_is_written_reads_back(
        name in "[a-z0-9]{1,5}(-[a-z0-9]{1,5}){0,2}|true|no|null|1e3|0x1f|007|2027-01-02",
        description in skill_like(),
        instructions in skill_like(),
        frontmatter in prop_oneof![Just(String::new()), skill_like().prop_map(|value| format!("key: {value}"))],
        files in prop::collection::btree_map("([a-c語 ]{1,3}/){0,2}(x|SKILL\\.md|y\\.bin)", any::<(Vec<u8>, bool)>(), 0..4),
    ) {
        // Line ends and the blank space around the instructions aren't part of a skill.
        let instructions = instructions.replace('\r', "").trim().to_owned();
        let files = files.into_iter().map(|(path, (bytes, executable))| (path, File { bytes: bytes.into(), executable }));
        let Ok(skill) = SkillDraft { name, description, instructions, frontmatter, files: files.collect() }.check() else {
            return Ok(());
        };
        let mut packer = Packer::default();
        packer.add(&skill).unwrap();
        let [read] = &unpack(&packer.finish().unwrap(), None).unwrap()[..] else { panic!("not one skill") };
        prop_assert!(read.problems.iter().all(|p| !["unquoted-text", "stray-text"].contains(&&*p.code)), "{:?}", read.problems);
        let again = read.skill.clone().unwrap();
        prop_assert_eq!((&again.name, &again.description), (&skill.name, &skill.description));
        prop_assert_eq!((&again.instructions, &again.files), (&skill.instructions, &skill.files));
        prop_assert_eq!(again.within_spec().frontmatter, skill.within_spec().frontmatter);
    }

    #[test]
    fn any_file_that_loads_keeps_its_keys_when_written(front in skill_like()) {
        let [first] = &unpack(format!("---\n{front}\n---\nBody.").as_bytes(), Some("a")).unwrap()[..] else { panic!() };
        prop_assert_eq!(first.skill.is_some(), parse(format!("---\n{front}\n---\nBody.").as_bytes()).document.is_some(), "{:?}", first.problems);
        if let Some(skill) = &first.skill {
            let again = parse(skill.to_markdown().as_bytes()).document.unwrap();
            prop_assert_eq!((&again.description, &again.extra), (&skill.description, &skill.frontmatter));
        }
    }

    #[test]
    fn a_damaged_archive_never_panics(at in 0..400_usize, byte: u8) {
        let mut packer = Packer::default();
        packer.add(&SkillDraft::new("a", "d", "i").file("x", "text").check().unwrap()).unwrap();
        let mut zip = packer.finish().unwrap();
        let at = at % zip.len();
        zip[at] = byte;
        if let Ok(candidates) = unpack(&zip, None) {
            prop_assert!(candidates.iter().all(|c| c.skill.is_some() || !c.problems.is_empty()));
        }
    }

    #[test]
    fn a_derived_name_is_conventional(text in ".{0,100}") {
        prop_assert!(SkillName::derive(&text).is_conventional());
    }
}
