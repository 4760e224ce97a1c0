//! The first program inside the sandbox. `build.rs` compiles it alone, so it uses only the standard library.
//!
//! It gets the command from the server and runs it. Meanwhile it relays connections from a loopback port to the
//! server's Unix socket, because the sandbox has no other network. Its arguments are the shell, the socket and the port's
//! address.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Command, Stdio};
use std::{env, fs, thread};

/// Linux refuses an argument of 128 KiB, so a script that is longer than this goes through a file.
const LONGEST_ARGUMENT: usize = 100_000;
const SCRIPT_FILE: &str = "/dev/shm/command";

fn main() -> io::Result<()> {
    let arguments: Vec<String> = env::args().collect();
    let [_, shell, socket, address] = &arguments[..] else { return Err(io::ErrorKind::InvalidInput.into()) };

    let listener = TcpListener::bind(address)?;
    let mut server = BufReader::new(UnixStream::connect(socket)?);
    let script = read_text(&mut server)?;
    let mut command = Command::new(shell);
    command.arg0("bash").env_clear().stdin(Stdio::null()).stderr(io::stdout().as_fd().try_clone_to_owned()?);
    while let Some((name, value)) = read_text(&mut server)?.split_once('=') {
        command.env(name, value);
    }
    if script.len() > LONGEST_ARGUMENT {
        fs::write(SCRIPT_FILE, script)?;
        command.arg(SCRIPT_FILE);
    } else {
        command.args(["-c", "--", &script]);
    }
    let mut child = command.spawn().inspect_err(|error| println!("The shell couldn't start: {error}"))?;

    let socket = socket.clone();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let socket = socket.clone();
            let _ = thread::Builder::new().spawn(move || relay(&client, &socket));
        }
    });
    let status = child.wait()?;
    let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1);
    // With nothing left to kill, the server needn't wait while the kernel takes the sandbox apart.
    if is_alone() {
        server.get_mut().write_all(&code.to_le_bytes()[..1])?;
    }
    process::exit(code)
}

/// Whether the only processes are bubblewrap's and this one.
fn is_alone() -> bool {
    let is_process =
        |entry: &fs::DirEntry| entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit);
    fs::read_dir("/proc").is_ok_and(|entries| entries.flatten().filter(is_process).count() == 2)
}

/// Reads up to the next NUL.
fn read_text(server: &mut impl BufRead) -> io::Result<String> {
    let mut bytes = Vec::new();
    server.read_until(0, &mut bytes)?;
    if bytes.pop() != Some(0) {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    String::from_utf8(bytes).map_err(io::Error::other)
}

fn relay(client: &TcpStream, socket: &str) -> io::Result<()> {
    let server = UnixStream::connect(socket)?;
    client.set_nodelay(true)?;
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || {
            copy(client, &server);
            server.shutdown(Shutdown::Write)
        })?;
        copy(&server, client);
        client.shutdown(Shutdown::Both)
    })
}

/// Passes bytes on as they come, until either side closes. `io::copy` would splice them, which can hold them back.
fn copy(mut from: impl io::Read, mut to: impl Write) {
    let mut buffer = vec![0; 64 * 1024];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        if to.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
}
