//! The system calls that a command may not make. They fail as if the kernel lacked them, so programs fall back.

use std::collections::BTreeMap;
use std::env::consts::ARCH;

use seccompiler::SeccompCmpOp::{MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule,
    sock_filter,
};

use super::diagnose::unavailable;
use crate::Unavailable;

const DENIED: &[libc::c_long] = &[
    // These would change the sandbox itself. `clone3` keeps its flags where a filter can't read them.
    libc::SYS_clone3,
    libc::SYS_unshare,
    libc::SYS_setns,
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_pivot_root,
    libc::SYS_fsopen,
    libc::SYS_open_tree,
    libc::SYS_move_mount,
    libc::SYS_mount_setattr,
    // These would control the launcher, or reach what namespaces don't separate.
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_pidfd_getfd,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_syslog,
    libc::SYS_open_by_handle_at,
    // Scripts don't need these, and many kernel exploits do.
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_io_uring_setup,
    // These hold memory that the watchdog can't see. Programs use /dev/shm instead.
    libc::SYS_memfd_create,
    libc::SYS_memfd_secret,
    libc::SYS_shmget,
    libc::SYS_msgget,
    // This keeps a file's mode where a filter can't read it.
    libc::SYS_openat2,
];

/// The number of `fchmodat2`, which is the same on all processors.
const FCHMODAT2: libc::c_long = 452;

/// The calls that set a file's mode, each with the position of that argument.
const MODE_SETTERS: &[(libc::c_long, u8)] = &[
    (libc::SYS_fchmod, 1),
    (libc::SYS_fchmodat, 2),
    (FCHMODAT2, 2),
    (libc::SYS_openat, 3),
    (libc::SYS_mknodat, 2),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chmod, 1),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, 2),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_creat, 1),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mknod, 1),
];

/// The filter, in the form that `bwrap --seccomp` reads.
pub(super) fn filter() -> Result<Vec<u8>, Unavailable> {
    let rules = rules().map_err(|error| {
        unavailable(
            format!("The sandbox has no system call filter for this processor ({error})."),
            "Run Knowhow on x86-64, ARM64 or RISC-V.",
        )
    })?;
    let encode = |step: sock_filter| {
        [&step.code.to_ne_bytes()[..], &[step.jt, step.jf], &step.k.to_ne_bytes()].concat()
    };
    Ok(preamble().into_iter().chain(rules).flat_map(encode).collect())
}

fn rules() -> Result<BpfProgram, BackendError> {
    let condition =
        |argument, test, value| SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value);
    let has_bit =
        |argument, bit: u32| SeccompRule::new(vec![condition(argument, MaskedEq(bit.into()), bit.into())?]);

    let mut rules: BTreeMap<_, _> = DENIED.iter().map(|&call| (call, Vec::new())).collect();
    rules.insert(libc::SYS_clone, vec![has_bit(0, libc::CLONE_NEWUSER.cast_unsigned())?]);
    // Some other families, such as a virtual machine's sockets, lead out of a network namespace.
    let other_family = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK]
        .map(|family| condition(0, Ne, family.cast_unsigned().into()));
    rules.insert(
        libc::SYS_socket,
        vec![SeccompRule::new(other_family.into_iter().collect::<Result<_, _>>()?)?],
    );
    // On the host, such a file would run with the server's rights.
    for &(call, mode) in MODE_SETTERS {
        rules.insert(call, vec![has_bit(mode, libc::S_ISUID)?]);
    }
    let missing = SeccompAction::Errno(libc::ENOSYS.cast_unsigned());
    SeccompFilter::new(rules, SeccompAction::Allow, missing, ARCH.try_into()?)?.try_into()
}

/// Two rules that `seccompiler` can't express, as it has no ranges and only one error for a filter.
fn preamble() -> [sock_filter; 4] {
    const LOAD_NUMBER: u16 = 0x20;
    const JUMP_IF_AT_LEAST: u16 = 0x35;
    const JUMP_IF_EQUAL: u16 = 0x15;
    const RETURN: u16 = 0x06;
    let step = |code, k, jt, jf| sock_filter { code, jt, jf, k };
    [
        step(LOAD_NUMBER, 0, 0, 0),
        // The x32 interface has every call again under a higher number.
        step(JUMP_IF_AT_LEAST, 0x4000_0000, 1, 0),
        // `fallocate` fills a disk faster than the watchdog looks. On this error, the C library writes instead.
        step(JUMP_IF_EQUAL, u32::try_from(libc::SYS_fallocate).unwrap_or_default(), 0, 1),
        step(RETURN, libc::SECCOMP_RET_ERRNO | libc::EOPNOTSUPP.cast_unsigned(), 0, 0),
    ]
}
