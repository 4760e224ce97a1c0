use knowhow_skill::{Packer, Problem, SkillDraft, unpack};

fn findings(draft: SkillDraft) -> Vec<Problem> {
    let mut packer = Packer::default();
    packer.add(&draft.check().unwrap()).unwrap();
    unpack(&packer.finish().unwrap(), None).unwrap().remove(0).problems
}

#[track_caller]
fn check(body: &str, expected: &[&str]) {
    let problems = findings(SkillDraft::new("a", "d", body).file("docs/my guide.md", ""));
    assert_eq!(problems.iter().map(|problem| &problem.code).collect::<Vec<_>>(), expected, "{body:?}");
}

#[test]
fn links_to_missing_files() {
    for fine in [
        "[a](./docs/my%20guide.md#top) [b](docs/) [c](SKILL.md)",
        "[a](https://example.com/x.md) [b](#part) [c](url) [d]({path}/x.md)",
        "`[a](gone.md)`\n```\n[b](gone.md)\n```",
    ] {
        check(fine, &[]);
    }
    for broken in [
        "[a](gone.md) [b](gone.md)",
        "![a](img/x.png)",
        "[a](../other/SKILL.md)",
        "[a][1]\n\n[1]: gone.md",
        "[a](https://example.com) [b](#part) [c]( <gone.md> )",
        "> [a](\n> gone.md)",
    ] {
        check(broken, &["missing-file"]);
    }
}

#[test]
fn an_overlong_body() {
    check(&"line\n".repeat(500), &[]);
    check(&"line\n".repeat(501), &["long-body"]);
    check(&"word ".repeat(9000), &["long-body"]);
}

#[test]
fn hidden_unicode() {
    check("👨\u{200d}🎨 ⚠\u{fe0f} ❤\u{fe0f}\u{200d}🔥 می\u{200c}خواهم", &[]);
    for hidden in ["a\u{200b}b", "a\u{202e}b", "a\u{e0041}", "a\u{200d}b", "😀\u{fe00}\u{fe01}"] {
        check(hidden, &["hidden-unicode"]);
    }
    assert_eq!(findings(SkillDraft::new("a", "d\u{e0041}", "i"))[0].code, "hidden-unicode");
}

#[test]
fn piping_a_download_into_a_shell() {
    for fine in [
        "curl -s URL | jq .",
        "curl URL | shasum",
        "curl URL | python3 -m json.tool",
        "curl -O URL\ncat x | sh",
    ] {
        check(fine, &[]);
    }
    for piped in [
        "curl -fsSL URL | sh",
        "wget -qO- URL \\\n  | sudo -E /bin/bash -s",
        "bash -c \"$(curl -fsSL URL)\"",
        "source <(curl URL)",
        "irm URL | iex",
        "curl URL | python3 -",
    ] {
        check(piped, &["piped-download"]);
    }
}

#[test]
fn a_finding_names_its_file_and_line() {
    let problems = findings(
        SkillDraft::new("a", "d", "One.\n[a](gone.md)").file("setup.sh", "#!/bin/sh\ncurl URL | sh"),
    );
    assert_eq!(problems[0].line, Some(7));
    assert!(problems[1].message.starts_with("setup.sh, line 2: it pipes"), "{}", problems[1].message);
}
