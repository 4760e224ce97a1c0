use knowhow_skill::{Rule, SkillDraft};

fn draft() -> SkillDraft {
    SkillDraft::new("a", "d", "i")
}

#[test]
fn name_and_description_are_trimmed_and_instructions_are_not() {
    let skill = SkillDraft::new(" a\n", " d ", " i\n").check().unwrap();
    assert_eq!((&*skill.name, &*skill.description, &*skill.instructions), ("a", "d", " i\n"));
}

#[test]
fn each_rule_is_enforced() {
    let big = vec![0; 16 << 20];
    for (draft, rule) in [
        (SkillDraft::new("Bad Name", "d", "i"), Rule::Name),
        (SkillDraft::new("a".repeat(65), "d", "i"), Rule::NameTooLong),
        (SkillDraft::new("a", " ", "i"), Rule::NoDescription),
        (SkillDraft::new("a", "語".repeat(1025), "i"), Rule::DescriptionTooLong(1025)),
        (SkillDraft::new("a", "d", "\n"), Rule::NoInstructions),
        (SkillDraft::new("a", "d", "i".repeat((1 << 20) + 1)), Rule::SkillMdTooLarge),
        (SkillDraft::new("a", "d", "i\0"), Rule::NotText),
        (SkillDraft { frontmatter: "name: b".into(), ..draft() }, Rule::Frontmatter),
        (SkillDraft { frontmatter: "a: 1\n---\nb: 2".into(), ..draft() }, Rule::Frontmatter),
        (draft().file("../x", ""), Rule::PathOutside("../x".into())),
        (draft().file("x".repeat(256), ""), Rule::PathTooLong),
        (draft().file("skill.md", ""), Rule::PathIsSkillMd),
        (draft().file("x", "").file("./x", ""), Rule::PathTwice("x".into())),
        (draft().file("x/y", "").file("x", ""), Rule::PathTwice("x".into())),
        (draft().file("x", [&big[..], &[0]].concat()), Rule::FileTooLarge("x".into())),
        ((0..5).fold(draft(), |d, n| d.file(n.to_string(), &big)), Rule::SkillTooLarge),
        ((0..2001).fold(draft(), |d, n| d.file(n.to_string(), "")), Rule::TooManyFiles),
    ] {
        assert_eq!(draft.check().unwrap_err().rule, rule);
    }
}
