//! Says why the sandbox doesn't start, and how to fix it.

use std::path::Path;
use std::{env, fs, io};

use crate::{Outcome, Unavailable};

pub(super) fn unavailable(reason: impl Into<String>, fix: impl Into<String>) -> Unavailable {
    Unavailable { reason: reason.into(), fix: fix.into() }
}

pub(super) fn cache(folder: &Path, error: &io::Error) -> Unavailable {
    unavailable(
        format!("The sandbox couldn't set up its folder {}: {error}.", folder.display()),
        "Make sure that this user can write there, and that the disk has room.",
    )
}

pub(super) fn trial(outcome: Outcome) -> Unavailable {
    unavailable(
        format!("The sandbox starts, but a trial command ended with exit code {}.", outcome.exit_code),
        "Check that the shell and Python are installed under /usr, as `apt-get install bash python3` does.",
    )
}

/// Explains `message`, which is what bubblewrap printed when it failed.
pub(super) fn start(message: &str) -> Unavailable {
    let is = |setting: &str, value: &str| {
        fs::read_to_string(Path::new("/proc/sys").join(setting)).is_ok_and(|text| text.trim() == value)
    };
    let host = if env::var_os("KUBERNETES_SERVICE_HOST").is_some() {
        Host::Kubernetes
    } else if ["/.dockerenv", "/run/.containerenv"].iter().any(|file| Path::new(file).exists()) {
        Host::Container
    } else if is("kernel/apparmor_restrict_unprivileged_userns", "1") {
        Host::AppArmor
    } else if is("kernel/unprivileged_userns_clone", "0") {
        Host::Disabled("kernel.unprivileged_userns_clone=1")
    } else if is("user/max_user_namespaces", "0") {
        Host::Disabled("user.max_user_namespaces=10000")
    } else {
        Host::Other
    };
    explain(message.trim().trim_end_matches('.'), host)
}

/// What is known to stand in bubblewrap's way on this machine.
#[derive(Clone, Copy)]
enum Host {
    Kubernetes,
    Container,
    AppArmor,
    /// User namespaces are off, and this kernel setting turns them on.
    Disabled(&'static str),
    Other,
}

fn explain(message: &str, host: Host) -> Unavailable {
    let is_refusal =
        ["namespace", "not permitted", "Permission denied"].iter().any(|words| message.contains(words));
    let (cause, fix) = match host {
        _ if message.contains("execvp /opt/knowhow/launcher") => (
            "The sandbox can't run programs from its cache folder",
            "Put Knowhow's data on a file system that isn't mounted with `noexec`.".to_owned(),
        ),
        Host::Kubernetes if is_refusal => (
            "This pod isn't allowed to create a sandbox",
            "Set `hostUsers: false` on the pod. In the container's securityContext, set `procMount: Unmasked`, \
             `seccompProfile: {type: Unconfined}` and `appArmorProfile: {type: Unconfined}`."
                .to_owned(),
        ),
        Host::Container if is_refusal => (
            "This container isn't allowed to create a sandbox",
            "Start it with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt \
             systempaths=unconfined`. With Podman, the last one is `unmask=ALL`."
                .to_owned(),
        ),
        Host::AppArmor if is_refusal => (
            "AppArmor keeps bubblewrap from creating a sandbox, as it does by default since Ubuntu 24.04",
            "Run `sudo apt-get install apparmor-profiles && sudo cp \
             /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && sudo apparmor_parser -r \
             /etc/apparmor.d/bwrap-userns-restrict`."
                .to_owned(),
        ),
        Host::Disabled(setting) if is_refusal => (
            "User namespaces are turned off in this kernel",
            format!("Run `echo {setting} | sudo tee /etc/sysctl.d/60-knowhow.conf && sudo sysctl --system`."),
        ),
        _ => (
            "The sandbox couldn't start",
            "Check that `bwrap --unshare-all --ro-bind / / --proc /proc true` works for this user. Under systemd, \
             the service must not set `RestrictNamespaces=`, `ProtectKernelTunables=` or `ProtectProc=`."
                .to_owned(),
        ),
    };
    unavailable(format!("{cause} ({message})."), fix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_known_obstacle_has_its_own_fix() {
        let refused = "bwrap: setting up uid map: Permission denied";
        for (message, host, fix) in [
            (refused, Host::AppArmor, "apparmor_parser -r"),
            (refused, Host::Container, "systempaths=unconfined"),
            (refused, Host::Kubernetes, "procMount: Unmasked"),
            (
                refused,
                Host::Disabled("user.max_user_namespaces=10000"),
                "echo user.max_user_namespaces=10000",
            ),
            (refused, Host::Other, "bwrap --unshare-all"),
            ("bwrap: Can't find source path /x", Host::Container, "bwrap --unshare-all"),
            ("bwrap: execvp /opt/knowhow/launcher: Permission denied", Host::AppArmor, "noexec"),
        ] {
            let found = explain(message, host);
            assert!(found.reason.contains(message) && found.fix.contains(fix), "{found}");
        }
    }
}
