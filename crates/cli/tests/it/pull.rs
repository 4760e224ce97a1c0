//! `skill pull`.

use std::fs;

use crate::home::Home;

const PULL: &str = "skill pull --to out";

/// A space with the skills `a`, which has files, and `b`.
fn stocked() -> Home {
    let home = Home::new();
    home.skill("src/a", "One.")
        .skill("src/b", "One.")
        .write("src/a/docs/x.md", "x")
        .write("src/a/logo.bin", [0, 255]);
    home.ok("skill add src");
    home
}

fn read(home: &Home, path: &str) -> String {
    fs::read_to_string(home.path(path)).unwrap()
}

/// What a pull did to each skill but the default one.
fn pull(home: &Home, more: &str) -> String {
    let report = home.json(&format!("{PULL} {more}"));
    let items = report["items"].as_array().unwrap().iter().filter(|item| item["name"] != "planning");
    items
        .map(|item| format!("{} {}", item["name"], item["outcome"]).replace('"', ""))
        .collect::<Vec<_>>()
        .join(", ")
}

#[test]
fn it_adds_updates_and_removes_only_its_own() {
    let home = stocked();
    assert_eq!(pull(&home, "--dry-run"), "a added, b added");
    assert!(!home.path("out").exists());
    home.skill("out/mine", "Mine.");
    assert_eq!(pull(&home, ""), "a added, b added");
    assert_eq!(fs::read(home.path("out/a/logo.bin")).unwrap(), [0, 255]);
    assert_eq!(home.ok(PULL), "3 unchanged.\n");

    // A folder becomes a file, and a file a folder.
    fs::remove_dir_all(home.path("src/a")).unwrap();
    home.skill("src/a", "Two.").write("src/a/docs", "flat").write("src/a/logo.bin/inner", "deep");
    home.ok("skill sync");
    home.ok("skill disable b");
    home.write("out/a/notes.txt", "notes");
    assert_eq!(pull(&home, ""), "a updated, b removed");
    assert!(read(&home, "out/a/SKILL.md").ends_with("Two.\n"));
    assert_eq!([read(&home, "out/a/docs"), read(&home, "out/a/logo.bin/inner")], ["flat", "deep"]);
    assert!(!home.path("out/b").exists());

    home.ok("skill disable a");
    assert_eq!(pull(&home, ""), "a removed");
    assert_eq!(fs::read_dir(home.path("out/a")).unwrap().count(), 1);
    assert_eq!(pull(&home, ""), "");
    home.ok("skill enable a");
    assert_eq!(pull(&home, ""), "a added");
    assert_eq!(read(&home, "out/a/notes.txt"), "notes");
    assert!(read(&home, "out/mine/SKILL.md").ends_with("Mine.\n"));
}

#[test]
fn a_local_edit_holds_its_whole_skill_until_it_is_taken_away() {
    let home = stocked();
    home.ok(PULL);
    home.write("out/a/docs/x.md", "edited").write("out/b/SKILL.md", "edited").skill("out/c", "Mine.");
    home.skill("src/a", "Two.").skill("src/c", "Theirs.");
    home.ok("skill add src --replace");
    home.ok("skill rm b");
    assert_eq!(pull(&home, ""), "a kept, b kept, c kept");
    assert!(home.run(PULL).err.contains("a/docs/x.md was changed here"));
    assert_eq!([read(&home, "out/a/docs/x.md"), read(&home, "out/b/SKILL.md")], ["edited"; 2]);
    assert!(
        read(&home, "out/a/SKILL.md").ends_with("One.\n")
            && read(&home, "out/c/SKILL.md").ends_with("Mine.\n")
    );

    fs::remove_file(home.path("out/a/docs/x.md")).unwrap();
    assert_eq!(pull(&home, ""), "a updated, b kept, c kept");
    assert_eq!(read(&home, "out/a/docs/x.md"), "x");

    home.write("out/a/new.md", "mine").write("src/a/new.md", "theirs");
    home.ok("skill sync a");
    assert_eq!(pull(&home, ""), "a kept, b kept, c kept");
    assert_eq!(read(&home, "out/a/new.md"), "mine");
}

#[test]
fn a_folder_that_skills_are_read_from_is_refused() {
    let home = stocked();
    home.ok(PULL);
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(home.path("out"), home.path("link")).unwrap();
        home.fails("skill pull --to link/new --skills out", "it overlaps out");
    }
    for to in ["out", ".", "out/new/deep", "none/../out"] {
        home.fails(&format!("skill pull --to {to} --skills out"), "it overlaps out");
    }
    assert!(!home.path("out/new").exists());
    home.ok("skill pull --to out2 --skills out");
}

#[test]
fn an_edit_stays_local_even_if_it_is_served() {
    let home = stocked();
    home.ok(PULL);
    home.write("out/a/docs/x.md", "edited").write("out/b/new.md", "mine");
    home.ok("skill add out --replace");
    assert_eq!(pull(&home, ""), "a kept, b kept");
    home.ok("skill add src --replace");
    assert_eq!(pull(&home, ""), "a kept, b unchanged");
    assert_eq!([read(&home, "out/a/docs/x.md"), read(&home, "out/b/new.md")], ["edited", "mine"]);
}

#[test]
fn two_spaces_share_a_folder_and_a_server_is_pulled_like_local_data() {
    let home = stocked();
    home.skill("more/b", "Team.").skill("more/t", "Team.");
    home.ok("space new team");
    home.ok("skill add more --space team");
    let server = home.serve("serve");
    let remote = format!("--server {}", server.url);
    assert_eq!(pull(&home, &remote), "a added, b added");
    assert_eq!(pull(&home, &format!("{remote} --space team")), "b kept, t added");
    assert_eq!(pull(&home, &remote), "a unchanged, b unchanged");
    assert!(home.path("out/t/SKILL.md").exists());
}

#[cfg(unix)]
#[test]
fn no_link_or_recorded_path_leads_out_of_the_folder() {
    for linked in ["a", "a/docs", "a/docs/x.md"] {
        let home = stocked();
        home.ok(PULL);
        fs::rename(home.path(&format!("out/{linked}")), home.path("elsewhere")).unwrap();
        std::os::unix::fs::symlink(home.path("elsewhere"), home.path(&format!("out/{linked}"))).unwrap();
        home.write("src/a/docs/x.md", "new");
        for change in ["skill sync", "skill rm a"] {
            home.ok(change);
            assert_eq!(pull(&home, ""), "a kept, b unchanged", "{linked}");
            assert_eq!(read(&home, "out/a/docs/x.md"), "x");
        }
    }

    let home = stocked();
    home.ok(PULL);
    let record = read(&home, "out/.knowhow/pulled.json");
    home.write("x.md", "x").write("out/.knowhow/pulled.json", record.replace("docs/x.md", "../../x.md"));
    home.fails(PULL, "isn't one inside a skill");
    home.write("out/.knowhow/pulled.json", record.replace("\"a\"", "\"..\""));
    home.fails(PULL, "is damaged");
    assert_eq!(read(&home, "x.md"), "x");
}

#[cfg(unix)]
#[test]
fn a_script_can_be_run_and_a_mode_set_here_stays() {
    use std::os::unix::fs::PermissionsExt;
    let home = stocked();
    let allow = |path| fs::set_permissions(home.path(path), PermissionsExt::from_mode(0o755)).unwrap();
    let runs = |path| knowhow::format::is_executable(&fs::metadata(home.path(path)).unwrap());
    home.ok(PULL);
    allow("src/a/logo.bin");
    allow("out/a/docs/x.md");
    home.write("src/a/docs/x.md", "new").ok("skill sync");
    assert_eq!(pull(&home, ""), "a updated, b unchanged");
    assert!(runs("out/a/logo.bin") && runs("out/a/docs/x.md") && !runs("out/a/SKILL.md"));
}

#[test]
fn a_pull_that_is_killed_is_finished_by_the_next() {
    let home = Home::new();
    let stock = |text: &str| {
        for n in 0..40 {
            home.skill(&format!("src/s{n:02}"), text);
            (0..5).for_each(|file| _ = home.write(&format!("src/s{n:02}/d/{file}"), text));
        }
    };
    let pull = format!("{PULL} --skills src");
    for (text, seen) in [("One.", "out/s03/d/0"), ("Two.", "out/s09/d/2"), ("Three.", "out/s01/SKILL.md")] {
        stock(text);
        let mut process = home.command(&pull).stdout(std::process::Stdio::null()).spawn().unwrap();
        let has_come = || fs::read_to_string(home.path(seen)).is_ok_and(|there| there.contains(text));
        while !has_come() && process.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        process.kill().unwrap();
        process.wait().unwrap();
        assert!(has_come());
    }
    home.write("out/s02/d/0", "edited");
    stock("Four.");
    home.ok(&pull);
    assert_eq!(home.ok(&pull), "40 unchanged, 1 kept.\n");
    assert_eq!([read(&home, "out/s02/d/0"), read(&home, "out/s09/d/4")], ["edited", "Four."]);
}
