//! What a command can see and change.

use std::{env, fs, process};

use knowhow_sandbox::{Error, Sandbox};

use crate::rig::{Mock, PYTHON, Rig, is_running, until};

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_command_has_its_folders_and_they_stay() {
    let rig = Rig::new();
    rig.sandbox.check().await.unwrap();
    let script = "pwd; echo error >&2; whoami; for f in /mnt/data /skills ~ /tmp; do echo $f > $f/f; done; cat; exit 3";
    let ran = rig.run(rig.command("a", script)).await;
    assert_eq!((ran.text.as_str(), ran.exit_code, ran.limit), ("/mnt/data\nerror\nuser", 3, None));
    assert_eq!(fs::read_to_string(rig.path("a/data/f")).unwrap(), "/mnt/data\n");
    assert_eq!(
        rig.ok("a", "cat /skills/f ~/f /tmp/f; chmod 0 /mnt/data ~").await,
        "/skills\n/home/user\n/tmp"
    );
    assert_eq!(rig.ok("a", "ls").await, "f");
    assert_eq!(rig.ok("b", "find /mnt/data /skills ~ /tmp /dev/shm -mindepth 1").await, "");
    assert_eq!(rig.run(rig.command("a", "kill -TERM $$")).await.exit_code, 143);
    assert!(!rig.sandbox.is_prepared().await && !rig.path("cache/downloads").exists());
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn scripts_and_variables_arrive_whole_or_are_refused() {
    let rig = Rig::new();
    assert_eq!(rig.ok("a", &format!("wc -c <<'END'\n{}\nEND", "é".repeat(500_000))).await, "1000001");
    assert_eq!(rig.ok("a", "").await, "");

    let mut command = rig.command("a", r#"echo "$KEY"; grep -l 'sec[r]et' /proc/*/cmdline"#);
    command.variables.insert("KEY".into(), "a=b\n'secret".into());
    assert_eq!(rig.run(command.clone()).await.text, "a=b\n'secret");
    command.variables.insert("A=B".into(), String::new());
    for invalid in [command, rig.command("a", "echo \0")] {
        assert!(matches!(rig.sandbox.run(invalid, &mut |_| ()).await, Err(Error::InvalidCommand(_))));
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn the_servers_files_variables_processes_and_ports_are_out_of_sight() {
    let rig =
        Rig::with(|settings| drop(settings.host_variables.insert("SERVER_TOKEN".into(), "secret".into())));
    let server = Mock::start().await;
    rig.ok("other", "touch theirs").await;
    // A server may have inherited a file that stays open in its children.
    let open = fs::File::create(rig.path("left-open")).unwrap();
    rustix::io::fcntl_setfd(&open, rustix::io::FdFlags::empty()).unwrap();

    let private = format!(
        "{} /root /etc/shadow /etc/pip.conf /etc/ssl/private /sys /usr/src/* /usr/local/etc/*",
        rig.path("").display()
    );
    assert_eq!(rig.ok("a", &format!("for f in {private}; do test ! -e $f || echo $f; done")).await, "");
    let variables = rig.ok("a", "env; cat /proc/*/environ; true").await;
    assert!(!variables.contains("SERVER_TOKEN") && !variables.contains("CARGO"), "{variables}");
    assert_eq!(rig.ok("a", "cat /proc/[0-9]*/comm; true").await, "bwrap\nlauncher\nbash");
    assert!(!rig.ok("a", "ls -l /proc/*/fd/; true").await.contains("left-open"));
    let direct = format!("curl -s --noproxy '*' http://127.0.0.1:{}; echo $?", server.port);
    assert_eq!(rig.ok("a", &direct).await, "7");
    assert_eq!(server.take_requests(), "");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn only_the_conversations_own_folders_are_writable() {
    let rig = Rig::new();
    // What is kept in memory belongs to one command.
    let script = r#"awk '$6 ~ /^rw/ && !($4 == "/" && / - (tmpfs|devpts) /) { print $5 }' /proc/self/mountinfo | sort"#;
    let mounts = rig.ok("a", script).await;
    let (devices, others): (Vec<_>, Vec<_>) = mounts.lines().partition(|path| path.starts_with("/dev"));
    assert_eq!(others, ["/home/user", "/mnt/data", "/skills", "/tmp"]);
    // Root owns the host's device files, so for root they must be read-only mounts.
    assert!(!rustix::process::geteuid().is_root() || devices.is_empty(), "{devices:?}");
    assert_eq!(rig.ok("a", "echo gone > /dev/null; echo shown > /dev/stderr").await, "shown");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_command_has_no_privileges_and_gets_none() {
    let rig = Rig::new();
    let status = rig.ok("a", "grep -E '^(CapEff|NoNewPrivs|Seccomp):' /proc/self/status | cut -f2").await;
    assert_eq!(status, "0000000000000000\n1\n2");
    for refused in [
        "unshare --user true".to_owned(),
        "touch f; chmod u+s f".to_owned(),
        format!("{PYTHON} -c 'import os; os.memfd_create(\"\")'"),
        format!("{PYTHON} -c 'import socket; socket.socket(socket.AF_VSOCK)'"),
    ] {
        let ran = rig.run(rig.command("a", &refused)).await;
        assert!(ran.text.contains("Function not implemented"), "{refused}: {ran:?}");
    }
    let usual = "import multiprocessing as m, socket; socket.socket(socket.AF_UNIX).bind('/tmp/s'); print(m.Pool(2).map(abs, [-1]))";
    assert_eq!(rig.ok("a", &format!("{PYTHON} -c \"{usual}\"")).await, "[1]");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn private_folders_among_programs_are_hidden_and_programs_in_the_home_are_not() {
    let host = Mock::start().await;
    let path = |path: &str| host.files.path().join(path);
    for file in ["app/data/secret", "app/home/secret", "app/home/node/etc/secret"] {
        host.put(file, "");
    }
    // Like a version manager's Node, this one says where it is.
    for (file, script) in
        [("app/bin/tool", "echo tool"), ("app/home/node/bin/node", r#"[ "$1" ] && echo "$0" || echo node"#)]
    {
        host.put(file, &format!("#!/bin/sh\n{script}\n"));
        host.make(&format!("cp {file} copy; chmod +x copy; mv copy {file}"));
    }
    let rig = Rig::with(|settings| {
        (settings.programs, settings.hidden) =
            (vec![path("app")], vec![path("app/data"), "/usr/share/doc".into()]);
        settings.cache = path("app/cache");
        settings.host_variables.insert("HOME".into(), path("app/home").display().to_string());
        settings
            .host_variables
            .get_mut("PATH")
            .unwrap()
            .insert_str(0, &format!("{}:", path("app/home/node/bin").display()));
    });
    let script =
        "tool; node; ls /usr/share/doc; find $(dirname $(which tool))/.. -name secret -o -name roots";
    assert_eq!(rig.ok("a", script).await, "tool\nnode");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_refusal_by_bubblewrap_is_reported_and_nothing_runs() {
    let host = Mock::start().await;
    host.make("printf '#!/bin/sh\\necho bwrap: no namespace for you >&2\\n' > bwrap; chmod +x bwrap");
    let path = format!("{}:{}", host.files.path().display(), env::var("PATH").unwrap());
    let rig = Rig::with(|settings| drop(settings.host_variables.insert("PATH".into(), path)));
    assert!(rig.sandbox.check().await.unwrap_err().reason.contains("no namespace for you"));
    assert!(matches!(
        rig.sandbox.run(rig.command("a", "touch f"), &mut |_| ()).await,
        Err(Error::Unavailable(_))
    ));
    assert!(!rig.path("a/data/f").exists());
}

/// A `sleep` whose command line no other test has.
fn sleep(test: u32) -> String {
    format!("sleep 60{test}.{}", process::id())
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn no_process_outlives_its_command_or_a_dropped_future() {
    let (rig, sleep) = (Rig::new(), sleep(1));
    assert_eq!(
        rig.ok("a", &format!("setsid {sleep} & (nohup {sleep} &>/dev/null &); echo done")).await,
        "done"
    );
    assert!(!is_running(&sleep));

    let started = rig.path("a/data/started");
    tokio::select! {
        ran = rig.run(rig.command("a", &format!("setsid {sleep} & kill -STOP $PPID; touch started; wait"))) => panic!("{ran:?}"),
        () = until("it has started", || started.exists() && is_running(&sleep)) => {}
    }
    until("it has ended", || !is_running(&sleep)).await;
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn no_process_outlives_the_server() {
    // This test starts itself again to play the server.
    if let Ok(script) = env::var("SCRIPT") {
        let rig = Rig::new();
        panic!("{:?}", rig.run(rig.command("a", &script)).await);
    }
    let (folder, sleep) = (tempfile::tempdir().unwrap(), sleep(2));
    let mut server = process::Command::new(env::current_exe().unwrap());
    server.args(["--ignored", "no_process_outlives_the_server"]).stdout(process::Stdio::null());
    let script = format!("kill -STOP $PPID; setsid $(echo {}) & wait", sleep.replace(' ', "\\ "));
    let mut server = server.env("SCRIPT", script).env("TMPDIR", folder.path()).spawn().unwrap();
    until("it has started", || is_running(&sleep)).await;
    server.kill().unwrap();
    server.wait().unwrap();
    until("it has ended", || !is_running(&sleep)).await;
}
