use serde_json::{Value, json};

use crate::home::Home;

#[test]
fn diagnostics_point_at_the_line() {
    let home = Home::new();
    home.write("s/a/SKILL.md", "---\nname: a\ndescription: Post to #ops\n---\nBody.")
        .skill("s/b", "")
        .skill("s/c", "Fine.");
    let run = home.run("skill check s");
    let expected = "\
warning[unquoted-text]: YAML would refuse or cut `description`, so all of it was read as text. Put the value in quotes.
 --> s/a/SKILL.md:3:1
  |
3 | description: Post to #ops
  | ^^^^^^^^^^^^^^^^^^^^^^^^^

error[empty-body]: The skill has no instructions. Write them below the frontmatter.
--> s/b/SKILL.md

Checked 3 skills: 2 loaded, 1 error, 1 warning.
";
    assert_eq!((&*run.out, run.succeeded), (expected, false));
    for path in ["s/a", "s/a/SKILL.md"] {
        assert!(home.run(&format!("skill check {path}")).succeeded);
        assert!(!home.run(&format!("skill check {path} --strict")).succeeded);
    }
    assert!(home.run("skill check s/c --strict").succeeded);
}

#[test]
fn json_has_every_skill_and_a_shadowed_one_loads() {
    let home = Home::new();
    home.skill("one/a", "Body.").skill("two/a", "Body.").skill("two/b", "");
    let found: Value = serde_json::from_str(&home.run("skill check one two --json").out).unwrap();
    let summary = found
        .as_array()
        .unwrap()
        .iter()
        .map(|f| json!([f["path"], f["name"], f["loads"], f["problems"][0]["code"]]));
    let expected = json!([
        ["one/a/SKILL.md", "a", true, null],
        ["two/a/SKILL.md", "a", true, "shadowed"],
        ["two/b/SKILL.md", "b", false, "empty-body"],
    ]);
    assert_eq!(summary.collect::<Value>(), expected);
}

#[test]
fn finding_nothing_is_a_failure() {
    let home = Home::new();
    home.fails("skill check absent", "absent can't be read");
    home.fails("skill check .", "No SKILL.md was found");
}
