use knowhow_skill::{Document, Invocation, parse};

const CLEAN: &str =
    "---\nname: greet\ndescription: Grüßt 訪問者.\nlicense: MIT\n---\n\nSay hello.\n\nThen wave.\n";

#[track_caller]
fn check(text: impl AsRef<[u8]>, codes: &[&str]) -> Option<Document> {
    let parsed = parse(text.as_ref());
    let found: Vec<_> = parsed.problems.iter().map(|problem| &problem.code).collect();
    assert_eq!(found, codes, "in {:?}", String::from_utf8_lossy(text.as_ref()));
    parsed.document
}

#[track_caller]
fn with_frontmatter(yaml: &str, codes: &[&str]) -> Document {
    check(format!("---\n{yaml}\n---\nBody.\n"), codes).unwrap()
}

#[test]
fn a_clean_file() {
    let expected = Document {
        name: Some("greet".into()),
        description: "Grüßt 訪問者.".into(),
        instructions: "Say hello.\n\nThen wave.".into(),
        extra: "license: MIT\n".into(),
        invocation: Invocation { by_model: true, by_user: true },
    };
    assert_eq!(check(CLEAN, &[]), Some(expected));
}

#[test]
fn how_a_file_was_saved_makes_no_difference() {
    let marked = format!("\u{feff}{CLEAN}");
    for bytes in [
        marked.clone().into_bytes(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        CLEAN.replace('\n', "\r\n").into_bytes(),
        CLEAN.replace('\n', "\r").into_bytes(),
        CLEAN.replace("---\n", "--- \t\n").into_bytes(),
        CLEAN.trim_end().into(),
    ] {
        assert_eq!(check(bytes, &[]), check(CLEAN, &[]));
    }
}

#[test]
fn blank_lines_and_comments_may_come_first() {
    for preamble in ["\n\n", "<!-- generated,\ndo not edit -->\n", "# yaml-language-server: x\n\n"] {
        assert_eq!(check(format!("{preamble}{CLEAN}"), &["late-frontmatter"]), check(CLEAN, &[]));
    }
}

#[test]
fn a_code_fence_around_the_whole_file_is_skipped() {
    assert_eq!(check(format!("````markdown\n{CLEAN}````\n"), &["late-frontmatter"]), check(CLEAN, &[]));
}

#[test]
fn what_cannot_be_a_skill_is_skipped_with_the_cause() {
    let unmarked_utf16: Vec<u8> = "---\nname: a\n---\nx".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let levels = (1..10).map(|n| format!("k{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)));
    let bomb = format!("---\nk0: &a0 [x]\n{}---\nBody.", levels.collect::<String>());
    for (bytes, code) in [
        (b"---\ndescription: caf\xe9\n---\nBody.".to_vec(), "not-text"),
        (unmarked_utf16, "not-text"),
        (b"---\nname: a\ndescription: b\n---\n \n".to_vec(), "empty-body"),
        (Vec::new(), "empty-body"),
        (vec![b'a'; (1 << 20) + 1], "too-large"),
        (format!("---\na: {}\n---\nBody.", "x".repeat(1 << 16)).into_bytes(), "frontmatter-too-large"),
        (bomb.into_bytes(), "frontmatter-too-large"),
    ] {
        assert_eq!(check(bytes, &[code]), None);
    }
}

#[test]
fn valid_descriptions() {
    for (yaml, description) in [
        ("description: a --- b", "a --- b"),
        ("description: >\n  One\n  two.\n\n  Three.", "One two.\nThree."),
        ("description: |-\n  One: 1\n  # two\n  ---", "One: 1\n# two\n---"),
        ("description: One\n  two\n# comment\nlicense: MIT", "One two"),
        ("description:\n  One\n  two", "One two"),
        ("description: \"Say \\\"hi\\\": #1\" # comment", "Say \"hi\": #1"),
        ("description: 'It''s'", "It's"),
        ("description: Costs $1.50 in C#, {{x}}, <tag> & more", "Costs $1.50 in C#, {{x}}, <tag> & more"),
        ("description: 1.10", "1.10"),
        ("description: no", "no"),
        ("\"description\" : Quoted key", "Quoted key"),
        ("{name: a, description: 'Flow: style'}", "Flow: style"),
        ("  name: a\n  description: Indented", "Indented"),
    ] {
        assert_eq!(with_frontmatter(yaml, &[]).description, description);
    }
}

#[test]
fn descriptions_that_yaml_would_refuse_or_cut_load_whole() {
    for text in [
        "Use when: asked",
        "`git` helper",
        "@mentions",
        "Post to #ops daily",
        "#ops digest",
        "*Bold* start",
        "!important rules",
        "&more things",
        "[beta] Reviews",
        "[a, b]",
        "{{x}} is replaced",
        "\"Quoted\" and more",
        "Ends with:",
        "- dashed",
        "% done",
    ] {
        let document =
            with_frontmatter(&format!("name: a\ndescription: {text}\nlicense: MIT"), &["unquoted-text"]);
        assert_eq!((&*document.description, &*document.extra), (text, "license: MIT\n"));
    }
    for (yaml, description) in [
        ("description: One: 1\n  two: 2", "One: 1 two: 2"),
        ("description: Reviews code\nand more.\nUse when: asked", "Reviews code and more. Use when: asked"),
        ("description: 'It's here'", "It's here"),
        ("description: >\nNot indented", "Not indented"),
        ("description:No space", "No space"),
    ] {
        assert_eq!(
            with_frontmatter(&format!("name: a\n{yaml}"), &["unquoted-text"]).description,
            description
        );
    }
}

#[test]
fn slips_in_keys_are_forgiven() {
    assert_eq!(with_frontmatter("Description: Loud", &["key-case"]).description, "Loud");
    assert_eq!(with_frontmatter("description: a\ndescription: b", &["repeated-key"]).description, "b");
    assert_eq!(with_frontmatter("Name: Title\nname: a\ndescription: d", &[]).extra, "Name: Title\n");
    assert_eq!(
        with_frontmatter("description: d\nmetadata:\n\ta: b", &["tab-indent"]).extra,
        "metadata:\n  a: b\n"
    );
    assert!(
        !with_frontmatter("  description: a: b\n  disable-model-invocation: true", &["unquoted-text"])
            .invocation
            .by_model
    );
    assert_eq!(with_frontmatter("oops\ndescription: a", &["stray-text"]).description, "a");
}

#[test]
fn names_are_text() {
    for (yaml, name) in [("2048", "2048"), ("1.10 # why", "1.10"), ("true", "true"), ("a # why", "a")] {
        assert_eq!(with_frontmatter(&format!("name: {yaml}\ndescription: d"), &[]).name.unwrap(), name);
    }
}

#[test]
fn other_keys_are_kept_as_written() {
    let extra = "version: 1.10\nmetadata:\n  a: {b: [1, 2]} # why\nallowed-tools:\n- Read\n- Bash(git:*)\n";
    assert_eq!(with_frontmatter(&format!("name: a\n{extra}description: d"), &[]).extra, extra);
    let repaired = with_frontmatter("description: d\nargument-hint: [a] [b]\nx: 1", &["unquoted-text"]);
    assert_eq!(repaired.extra, "argument-hint: \"[a] [b]\"\nx: 1\n");
    assert_eq!(with_frontmatter("name: &n a\ndescription: d\nalias: *n", &[]).extra, "alias: a\n");
}

#[test]
fn invocation_flags() {
    for (yaml, by_model, by_user, codes) in [
        ("disable-model-invocation: true", false, true, &[][..]),
        ("disable-model-invocation: \"True\"", false, true, &[]),
        ("disable-model-invocation: false\nuser-invocable: no # why", true, false, &[]),
        ("disable-model-invocation: ture", false, true, &["unclear-flag"]),
        ("disable-model-invocation:true", false, true, &["unquoted-text"]),
        ("User-Invocable: false", true, false, &["key-case"]),
        ("user-invocable: maybe", true, false, &["unclear-flag"]),
    ] {
        let document = with_frontmatter(&format!("description: d\n{yaml}"), codes);
        assert_eq!(document.invocation, Invocation { by_model, by_user }, "{yaml}");
    }
}

#[test]
fn only_the_first_whole_fence_closes_the_frontmatter() {
    let body = "    code\n\n---\nname: other\n---\n$1.50 {{x}} <tag> &";
    assert_eq!(check(format!("---\ndescription: d\n---\n\n{body}\n"), &[]).unwrap().instructions, body);
}

#[test]
fn without_frontmatter_the_whole_file_is_the_body() {
    for (text, description) in [
        ("# Title\n\n<!-- a\nb -->\n![badge](x)\n```\ncode\n```\n> Does a thing.\nMore.", "Does a thing."),
        ("---\nname: a\n\nDoes a thing.", "Does a thing."),
        ("---\nDoes a thing.\n---\nMore.", "Does a thing."),
        ("# Title\n\n---\nTier: basic\n---\nMore.", "Tier: basic"),
        ("# Only a title", "Only a title"),
    ] {
        let document = check(text, &["no-frontmatter"]).unwrap();
        assert_eq!((&*document.description, &*document.instructions), (description, text));
    }
}

#[test]
fn a_missing_description_is_the_first_line_of_prose() {
    for yaml in ["name: a", "name: a\ndescription:", "description: ''", "# nothing"] {
        assert_eq!(with_frontmatter(yaml, &["no-description"]).description, "Body.");
    }
}

#[test]
fn description_length_counts_characters() {
    with_frontmatter(&format!("description: {}", "語".repeat(1024)), &[]);
    let long = "語".repeat(1025);
    assert_eq!(with_frontmatter(&format!("description: {long}"), &["long-description"]).description, long);
}

#[test]
fn problems_name_their_line() {
    let parsed = parse(b"\n---\nname: a\ndescription: b: c\n---\nBody.");
    assert_eq!(parsed.problems.iter().map(|p| p.line).collect::<Vec<_>>(), [Some(1), Some(4)]);
}

/// Found by fuzzing.
#[test]
fn a_key_that_is_not_written_as_it_reads_never_joins_the_description() {
    for key in ["k\u{85}", "\"k\\u0085\"", "\"a\\tb\"", "\"a\\\"b'\"", "&anchor k", "\"name:#\"", "k\u{a0}"] {
        let document = with_frontmatter(&format!("name: a\ndescription: Plain.\n{key}: v"), &[]);
        assert_eq!(document.description, "Plain.", "{key}");
        assert!(document.extra.ends_with(": v\n"), "{key}: {}", document.extra);
    }
}
