//! Compiles the launcher, which the library embeds. A library can't rely on its host's executable to play that part.

use std::env;
use std::path::Path;
use std::process::Command;

const SOURCE: &str = "src/bubblewrap/inside/launcher.rs";

fn main() {
    println!("cargo::rerun-if-changed={SOURCE}");
    let variable = |name| env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"));
    if variable("CARGO_CFG_TARGET_OS") != "linux" {
        return;
    }
    let compile = |linking: &str| {
        let mut rustc = Command::new(variable("RUSTC"));
        rustc.args([SOURCE, "--edition=2024", "--forbid=unsafe_code", "--target", &variable("TARGET")]);
        rustc.args(["-Copt-level=s", "-Cpanic=abort", "-Clto", "-Cstrip=symbols", linking]);
        if let Ok(linker) = env::var("RUSTC_LINKER") {
            rustc.arg(format!("-Clinker={linker}"));
        }
        let output = rustc.arg("-o").arg(Path::new(&variable("OUT_DIR")).join("launcher")).output();
        let output = output.expect("rustc starts");
        if output.status.success() {
            Ok(())
        } else {
            Err(String::from_utf8_lossy(&output.stderr).into_owned())
        }
    };
    // A static program starts faster, but some distributions don't install the static C library.
    let compiled =
        compile("-Ctarget-feature=+crt-static").or_else(|_| compile("-Ctarget-feature=-crt-static"));
    if let Err(message) = compiled {
        panic!("the launcher didn't compile: {message}");
    }
}
