use std::fs;

use crate::home::{Home, Run};

#[test]
fn a_team_is_set_up_locally_and_used_through_the_running_server() {
    let mut home = Home::new();
    let server = home.serve("serve");
    home.ok("space new team");
    let manager = home.ok("user add lead --space team --manager");
    let member = home.ok("user add dev --space team");
    home.fails("user add other --space typo", "No space \"typo\"");
    assert_eq!(home.ok("space members team"), "dev   member\nlead  manager\n");
    assert_eq!(home.ok(&format!("user list --server {}", server.url)), "dev\nlead\nowner\n");
    let tokens = home.json("user tokens");

    home.set("KNOWHOW_SERVER", &server.url).set("KNOWHOW_TOKEN", &manager);
    assert_eq!(home.ok("skill new greet -d Greets. -i Hi."), "Made greet in team.\n");
    home.ok(&format!("user revoke {}", tokens[0]["id"].as_str().unwrap()));
    home.fails("skill list", "valid token. Set KNOWHOW_TOKEN");

    home.set("KNOWHOW_TOKEN", &member);
    assert_eq!(home.ok("skill show greet"), "Hi.\n");
    assert!(home.ok("chat -m hello --skill greet").ends_with("You said: hello\n"));
    home.fails("skill sync", "Only the space's managers");
    home.fails("skill rm greet", "Only the space's managers");
    home.fails("skill list --space home", "No space \"home\"");
}

#[test]
fn files_are_added_replaced_and_removed() {
    let home = Home::new();
    home.write("a.md", "A").write("local.bin", b"\0\xff").skill("draft", "From a file.");
    home.ok("skill new s --from draft/SKILL.md --file a.md --file x/b.bin=local.bin");
    home.ok("skill edit s --file c.md=a.md --rm-file a.md");
    assert_eq!(home.json("skill list")[1]["files"], serde_json::json!(["c.md", "x/b.bin"]));
    assert_eq!(home.run("skill show s --file x/b.bin").bytes, b"\0\xff");
    assert!(home.ok("skill diff s").starts_with("--- a/a.md\n+++ /dev/null\n"));
    home.fails("skill edit s --rm-file a.md", "No file \"a.md\"");
    home.write("body.md", "Only a body.").ok("skill edit s --from body.md");
    assert_eq!(home.json("skill show s")["description"], "About draft.");
    home.ok("skill disable s");
    home.ok("skill restore s 1");
    assert!(home.ok("skill list").ends_with("s         space, off  About draft.\n"));
    home.ok("skill disable planning");
    assert!(home.ok("skill list").contains("planning  declared, off"));
}

#[cfg(unix)]
#[test]
fn an_edit_that_loses_a_race_keeps_what_was_typed() {
    let mut home = Home::new();
    home.ok("skill new s -d d -i Old.");
    home.set("TMPDIR", &home.path("").to_string_lossy());
    home.set("EDITOR", "sh append.sh").write("append.sh", "echo Typed. >> \"$1\"");
    assert_eq!(home.ok("skill edit s"), "Saved: s is at revision 2.\n");
    assert_eq!(home.ok("skill show s"), "Old.\nTyped.\n");

    home.write(
        "append.sh",
        format!("echo Mine. >> \"$1\"; '{}' skill edit s -i Theirs.", env!("CARGO_BIN_EXE_knowhow")),
    );
    let run = home.run("skill edit s");
    assert!(!run.succeeded && run.err.contains("Someone has changed this"), "{run:?}");
    let kept = run.err.split_once("kept in ").unwrap().1.split_once(".\n").unwrap().0;
    assert!(fs::read_to_string(kept).unwrap().ends_with("Typed.\nMine.\n"));
    assert_eq!(home.ok("skill show s"), "Theirs.\n");
}

#[test]
fn a_purge_needs_consent_and_never_guesses() {
    let home = Home::new();
    for line in ["skill new s -d d -i Secret.", "skill rm s", "skill new s -d d -i Clean."] {
        home.ok(line);
    }
    home.fails("skill rm s --purge --yes", "Give one's id");
    let purge = format!("skill rm {} --purge", home.json("skill list --deleted")[0]["id"].as_str().unwrap());
    home.fails(&purge, "give --yes");
    home.ok(&format!("{purge} --yes"));
    assert_eq!([home.ok("skill list --deleted"), home.ok("skill show s")], ["", "Clean.\n"]);
}

#[test]
fn completions_know_the_commands() {
    let Run { out, .. } = Home::new().run("completions bash");
    assert!(out.contains("guest-token") && out.contains("--dry-run"));
}
