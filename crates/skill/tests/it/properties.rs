use knowhow_skill::{Severity, SkillName, parse};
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
    fn a_derived_name_is_conventional(text in ".{0,100}") {
        prop_assert!(SkillName::derive(&text).is_conventional());
    }
}
