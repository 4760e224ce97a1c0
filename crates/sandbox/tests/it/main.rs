//! Tests with the real bubblewrap. `e2e/run` installs it and runs them with `--ignored`.

#![cfg(all(target_os = "linux", target_pointer_width = "64"))]
#![expect(clippy::unwrap_used, reason = "a test's helpers fail the test by panicking")]

mod limits;
mod network;
mod packages;
mod rig;
mod walls;

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::{env, fs, process};

use knowhow_sandbox::{Bubblewrap, Domain, Sandbox, Settings};

#[tokio::test]
async fn without_bubblewrap_the_check_says_how_to_install_it() {
    let empty = tempfile::tempdir().unwrap();
    let mut settings = Settings::new(empty.path());
    settings.host_variables.insert("PATH".into(), empty.path().display().to_string());
    let unavailable = Bubblewrap::new(settings).check().await.unwrap_err();
    assert!(unavailable.fix.contains("apt-get install bubblewrap"), "{unavailable}");
}

#[test]
fn a_domain_allows_only_what_it_names() {
    for (domain, host, port, expected) in [
        ("Example.com", "example.COM.", 443, true),
        ("example.com", "example.com", 22, false),
        ("example.com", "a.example.com", 443, false),
        ("example.com", "badexample.com", 443, false),
        ("*.example.com", "a.b.example.com", 80, true),
        ("*.example.com", "example.com", 80, false),
        ("*.example.com", "badexample.com", 80, false),
        ("example.com:8443", "example.com", 8443, true),
        ("example.com:8443", "example.com", 443, false),
        ("bücher.example", "xn--bcher-kva.example", 443, true),
    ] {
        assert_eq!(domain.parse::<Domain>().unwrap().allows(host, port), expected, "{domain} {host}:{port}");
    }
    for invalid in
        ["", "*", "*.com", "https://example.com", "example.com/path", "a b.com", "a.*.com", "a..com"]
    {
        assert!(invalid.parse::<Domain>().is_err(), "{invalid}");
    }
}

/// Root's commands take another path through the kernel, so as root all tests run a second time as `nobody`.
#[test]
#[ignore = "needs bubblewrap"]
fn the_tests_pass_for_an_ordinary_user() {
    let folder = tempfile::tempdir().unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
    let copy = folder.path().join("tests");
    assert!(
        process::Command::new("cp").arg(env::current_exe().unwrap()).arg(&copy).status().unwrap().success()
    );
    let mut tests = process::Command::new(copy);
    tests.args(["--ignored", "--skip", "ordinary_user"]).current_dir("/");
    if rustix::process::geteuid().is_root() {
        tests.uid(65534).gid(65534).env("HOME", folder.path());
    } else {
        // This run is an ordinary user's already.
        tests.arg("a_command_has_its_folders");
    }
    let output = tests.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}
