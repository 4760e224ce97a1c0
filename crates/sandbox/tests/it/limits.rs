//! Each limit ends a command by name, while other commands go on.

use std::time::Duration;

use futures_util::future::join_all;
use knowhow_sandbox::{Limit, Limits};

use crate::rig::{PYTHON, Ran, Rig};

const MIB: u64 = 1 << 20;
const SMALL: Limits =
    Limits { time: Duration::from_mins(1), memory: 64 * MIB, processes: 20, disk: 8 * MIB, output: 100_000 };

async fn run(rig: &Rig, conversation: &str, limits: Limits, script: &str) -> Ran {
    let mut command = rig.command(conversation, script);
    command.limits = limits;
    rig.run(command).await
}

/// Runs each script in a conversation of its own, beside a command that must outlast it.
async fn check(limits: Limits, expected: Limit, scripts: &[&str]) {
    let rig = Rig::new();
    for (number, script) in scripts.iter().enumerate() {
        let (bystander, name) = (format!("bystander{number}"), number.to_string());
        let limited = async {
            let ran = run(&rig, &name, limits, script).await;
            rig.ok(&bystander, "touch over").await;
            ran
        };
        let (ran, other) =
            tokio::join!(limited, rig.ok(&bystander, "until test -e over; do sleep 0.05; done; echo on"));
        assert_eq!((ran.limit, other.as_str()), (Some(expected), "on"), "{script}: {ran:?}");
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn an_endless_loop_hits_the_time_limit() {
    let time = Duration::from_millis(300);
    check(
        Limits { time, ..SMALL },
        Limit::Time(time),
        &["trap '' TERM; while :; do :; done", "exec >&- 2>&-; sleep 99"],
    )
    .await;
    assert_eq!(Limit::Time(time).to_string(), "the time limit of 0.3 s");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn runaway_memory_hits_the_memory_limit() {
    let hold = |mib| format!("{PYTHON} -c 'import time; kept = b\"x\" * ({mib} << 20); time.sleep(99)'");
    let in_files = "for f in $(seq 20); do head -c 5M /dev/zero > /dev/shm/$f; done; sleep 99";
    check(SMALL, Limit::Memory(64 * MIB), &[&hold(200), &format!("{0} & {0} & {0}", hold(30)), in_files])
        .await;

    let forks = "import os, time; kept = b'x' * (30 << 20); os.fork(); os.fork(); time.sleep(0.3)";
    assert_eq!(run(&Rig::new(), "a", SMALL, &format!("{PYTHON} -c \"{forks}\"")).await.limit, None);
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn runaway_processes_and_threads_hit_the_process_limit() {
    let threads =
        "import threading, time; [threading.Thread(target=time.sleep, args=[99]).start() for _ in range(30)]";
    let scripts = ["for _ in $(seq 300); do sleep 99 & done; wait", &format!("{PYTHON} -c '{threads}'")];
    check(SMALL, Limit::Processes(20), &scripts).await;
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_full_workspace_hits_the_disk_limit() {
    let fill = "for f in 1 2 3; do head -c 3M /dev/zero > $f; done";
    let scripts = [
        "cat /dev/zero > big",
        "truncate -s 1T sparse",
        "seq 3000 | xargs touch",
        &format!("cd /tmp; {fill}; sleep 99"),
        &format!("cd ~; {fill}"),
        &format!("cd /skills; mkdir locked; cd locked; chmod 300 .; {fill}"),
        "exec 3>a 4>b; rm a b; head -c 5M /dev/zero >&3; head -c 5M /dev/zero >&4; sleep 99",
    ];
    check(SMALL, Limit::Disk(8 * MIB), &scripts).await;
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_full_workspace_takes_no_more_but_can_be_cleaned() {
    let rig = Rig::new();
    assert_eq!(run(&rig, "a", SMALL, "cat /dev/zero > big").await.limit, Some(Limit::Disk(8 * MIB)));
    assert_eq!(run(&rig, "a", SMALL, "echo more > small").await.limit, Some(Limit::Disk(8 * MIB)));
    assert_eq!(rig.path("a/data/small").metadata().unwrap().len(), 0);
    let empty_files = run(&rig, "a", SMALL, "mkdir many; cd many; seq 500 | xargs touch; sleep 99").await;
    assert_eq!(empty_files.limit, Some(Limit::Disk(8 * MIB)));
    assert_eq!(run(&rig, "a", SMALL, "sleep 0.2; rm big").await.limit, None);
    let ran = run(&rig, "a", SMALL, "ln -s /usr link; echo more > small; cat small").await;
    assert_eq!((ran.text.as_str(), ran.limit), ("more", None));
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn endless_output_hits_the_output_limit() {
    check(SMALL, Limit::Output(100_000), &["yes", "yes >&2"]).await;
    let rig = Rig::new();
    for (bytes, limit) in [(100_000, None), (100_001, Some(Limit::Output(100_000)))] {
        let ran = run(&rig, "a", SMALL, &format!("head -c {bytes} /dev/zero")).await;
        assert_eq!((ran.text.len(), ran.limit), (100_000, limit));
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs bubblewrap"]
async fn two_hundred_conversations_run_at_once() {
    rustix::process::setrlimit(rustix::process::Resource::Nofile, {
        let maximum = rustix::process::getrlimit(rustix::process::Resource::Nofile).maximum;
        rustix::process::Rlimit { current: maximum, maximum }
    })
    .unwrap();
    let (rig, names) = (Rig::new(), (0..200).map(|number| number.to_string()).collect::<Vec<_>>());
    let outputs =
        join_all(names.iter().map(async |name| rig.ok(name, &format!("touch {name}; sleep 1; ls")).await));
    assert_eq!(outputs.await, names);
}
