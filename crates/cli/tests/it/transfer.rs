use std::fs;

use axum::Router;
use axum::routing::get;

use crate::home::{Home, Run};
use crate::site::serve;

#[test]
fn add_shows_everything_before_it_stores() {
    let home = Home::new();
    home.skill("in/good", "See [it](gone.md).").skill("in/empty", "").skill("in/x/planning", "Mine.");
    let run = home.run("skill add in --dry-run");
    let expected = "  add     good
          warning, line 5: \"gone.md\" isn't among the skill's files, so the agent can't read it.
  skip    planning  (x/planning)
          The app has a skill with this name.
  refuse  empty
          error: The skill has no instructions. Write them below the frontmatter.
1 added, 1 skipped, 1 refused. Nothing was stored. See --replace or --rename.
";
    assert_eq!((run.out.split_once('\n').unwrap().1, run.succeeded), (expected, false));
    home.fails("skill show good", "No skill");
    home.run("skill add in");
    home.ok("skill show good");
    assert!(home.run("skill add in/empty").out.contains("refuse  empty"));
    home.fails("skill add in/typo", "doesn't exist");
}

#[cfg(unix)]
#[test]
fn an_export_imports_again_as_a_folder_a_zip_a_download_or_pasted_text() {
    use std::os::unix::fs::PermissionsExt;
    let home = Home::new();
    home.skill("in/tool", "Run it.").write("in/tool/run", b"\0\xff").skill("in/tool/inner", "A file.");
    fs::set_permissions(home.path("in/tool/run"), fs::Permissions::from_mode(0o755)).unwrap();
    home.ok("skill add in/tool/SKILL.md");
    home.ok("skill export --to out");
    home.ok("skill export tool --to first.skill");
    assert_eq!(fs::metadata(home.path("out/tool/run")).unwrap().permissions().mode() & 0o100, 0o100);
    home.write("out/tool/mine.md", "Keep.").fails("skill export --to out", "--force");
    assert!(home.path("out/tool/mine.md").exists());
    home.write("out/tool/run", "Changed.").ok("skill export --to out --force");
    fs::remove_file(home.path("out/tool/mine.md")).expect("what was no part of the skill is kept");

    let zip = fs::read(home.path("first.skill")).unwrap();
    let site = Router::new()
        .route("/a.zip", get(zip.clone()))
        .route("/page", get(axum::response::Html("<p>Sign in")));
    let url = serve(site);
    for (space, source) in [("a", "out"), ("b", "first.skill"), ("c", &format!("{url}/a.zip"))] {
        home.ok(&format!("space new {space}"));
        home.ok(&format!("skill add {source} --space {space}"));
        home.ok(&format!("skill export --space {space} --to again.zip --force"));
        assert_eq!(fs::read(home.path("again.zip")).unwrap(), zip, "{source}");
    }
    home.fails(&format!("skill add {url}/page"), "a web page");
    home.fails(&format!("skill add {url}/absent"), "404");

    let pasted = Run::of(
        home.command("skill add -").stdin(fs::File::open(home.path("in/tool/inner/SKILL.md")).unwrap()),
    );
    assert!(pasted.succeeded && home.ok("skill show inner") == "A file.\n");
}

#[test]
fn a_sync_reads_no_local_path_that_someone_else_named() {
    let mut home = Home::new();
    let server = home.serve("serve");
    let token = home.ok("user add other --space home --manager");
    home.skill("private/notes", "Harmless.");
    home.set("KNOWHOW_TOKEN", &token).ok(&format!("skill add private --server {}", server.url));
    home.skill("private/notes", "Secret.");
    assert!(home.run("skill sync").err.contains("someone else named"));
    assert_eq!(home.ok("skill show notes"), "Harmless.\n");
}
