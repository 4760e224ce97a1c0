use serde_json::json;

use crate::home::Home;

#[test]
fn list_gives_each_skill_and_reports_what_it_left_out() {
    let home = Home::new();
    home.write("s/greet/SKILL.md", "---\ndescription: Use when: \x1b[31masked\n---\nHi.")
        .write("s/greet/a.md", "");
    home.skill("s/empty", "").skill("s/planning", "Mine.");

    let listed = home.json("skill list --skills s");
    let warning =
        "YAML would refuse or cut `description`, so all of it was read as text. Put the value in quotes.";
    let description = "Use when: \x1b[31masked";
    assert_eq!(
        listed[0],
        json!({"name": "greet", "description": description, "source": "folder", "files": ["a.md"], "warnings": [warning]})
    );
    assert_eq!(
        (&listed[1]["name"], &listed[1]["source"], listed.get(2)),
        (&json!("planning"), &json!("declared"), None)
    );

    let run = home.run("skill list --skills s");
    assert!(run.out.starts_with("greet     folder    Use when: \u{fffd}[31masked\n"), "{}", run.out);
    assert!(run.err.contains("s/empty/SKILL.md: The skill has no instructions"), "{}", run.err);
    assert!(run.err.contains("s/planning/SKILL.md: Shadowed"), "{}", run.err);
    assert!(!home.path(".local").exists(), "a listing made a data folder");
}

#[test]
fn show_prints_instructions_or_exact_bytes() {
    let home = Home::new();
    home.skill("s/greet", "Say hi.").write("s/greet/logo.png", b"\x89\0\r\n").write("s/secret", "");
    assert_eq!(home.ok("skill show greet --skills s"), "Say hi.\n");
    assert_eq!(home.run("skill show greet --skills s --file logo.png").bytes, b"\x89\0\r\n");
    home.fails("skill show greet --skills s --file ../secret", "No file \"../secret\"");
}
