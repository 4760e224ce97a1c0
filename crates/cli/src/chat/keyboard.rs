//! The keyboard while a turn runs. What is typed then waits, unseen, for the next prompt, and never answers a question.

pub(super) use platform::Keyboard;

#[cfg(unix)]
mod platform {
    use std::io::{self, Write};
    use std::os::fd::AsFd;
    use std::time::Duration;

    use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
    use nix::sys::termios::{FlushArg, LocalFlags, SetArg, Termios, tcflush, tcgetattr, tcsetattr};

    const GLANCE: Duration = Duration::from_millis(30);

    /// Puts the terminal back as it was when it is dropped.
    pub(in crate::chat) struct Keyboard {
        usual: Termios,
    }

    impl Keyboard {
        /// `None` where nobody can be asked, as in a pipe or a background job.
        pub(in crate::chat) fn hold() -> Option<Self> {
            let is_in_front = || nix::unistd::tcgetpgrp(io::stdin()) == Ok(nix::unistd::getpgrp());
            let usual = tcgetattr(io::stdin()).ok().filter(|_| crate::output::can_ask() && is_in_front())?;
            let keyboard = Self { usual };
            keyboard.mute();
            Some(keyboard)
        }

        pub(in crate::chat) fn mute(&self) {
            let mut muted = self.usual.clone();
            muted.local_flags.remove(LocalFlags::ECHO | LocalFlags::ICANON);
            let _ = tcsetattr(io::stdin(), SetArg::TCSANOW, &muted);
            bracket_pastes(true);
        }

        /// Drops what was typed so far, and shows what is typed from now on.
        pub(in crate::chat) fn listen(&self) {
            self.restore();
            let _ = tcflush(io::stdin(), FlushArg::TCIFLUSH);
        }

        /// The next line. It polls, as a read that blocked couldn't be given up when the question lapses.
        pub(in crate::chat) async fn line(&self) -> String {
            let stdin = io::stdin();
            let has_line =
                || poll(&mut [PollFd::new(stdin.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO) == Ok(1);
            while !has_line() {
                tokio::time::sleep(GLANCE).await;
            }
            let mut line = [0; 4096];
            let length = nix::unistd::read(&stdin, &mut line).unwrap_or_default();
            String::from_utf8_lossy(&line[..length]).into_owned()
        }

        fn restore(&self) {
            let _ = tcsetattr(io::stdin(), SetArg::TCSANOW, &self.usual);
            bracket_pastes(false);
        }
    }

    impl Drop for Keyboard {
        fn drop(&mut self) {
            self.restore();
        }
    }

    /// Otherwise each line of a text that is pasted during a turn would be sent as a message.
    fn bracket_pastes(is_on: bool) {
        if std::env::var("TERM").is_ok_and(|term| term != "dumb") {
            let _ = io::stderr().write_all(if is_on { b"\x1b[?2004h" } else { b"\x1b[?2004l" });
        }
    }
}

#[cfg(not(unix))]
mod platform {
    pub(in crate::chat) struct Keyboard;

    impl Keyboard {
        pub(in crate::chat) fn hold() -> Option<Self> {
            crate::output::can_ask().then_some(Self)
        }

        pub(in crate::chat) fn mute(&self) {}

        pub(in crate::chat) fn listen(&self) {}

        pub(in crate::chat) async fn line(&self) -> String {
            tokio::task::block_in_place(|| {
                std::io::stdin().lines().next().and_then(Result::ok).unwrap_or_default() + "\n"
            })
        }
    }
}
