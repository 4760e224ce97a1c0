"""The sandbox's own tests, which `cargo test` leaves out because they need bubblewrap."""

import subprocess

from rig.basics import ROOT


def test_the_walls_and_limits_hold():
    # With the whole workspace selected, this reuses what `cargo test --workspace` has built.
    command = "cargo test --workspace --locked --test sandbox -- --ignored"
    subprocess.run(command.split(), cwd=ROOT, check=True)
