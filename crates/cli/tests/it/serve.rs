use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use crate::home::{Home, Server};

fn socket_status(server: &Server, token: &str) -> String {
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    let upgrade =
        "Connection: upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: a2V5";
    write!(stream, "GET /ws?token={token} HTTP/1.1\r\nHost: x\r\n{upgrade}\r\n\r\n").unwrap();
    let mut status_line = [0; 12];
    stream.read_exact(&mut status_line).unwrap();
    String::from_utf8_lossy(&status_line[9..]).into_owned()
}

#[test]
fn the_first_start_makes_a_private_token_that_lasts_until_one_is_given() {
    let mut home = Home::new();
    let data = home.path(".local/share/knowhow");
    let server = home.serve("");
    let token = fs::read_to_string(data.join("token")).unwrap().trim().to_owned();
    assert_eq!([socket_status(&server, &token), socket_status(&server, "")], ["101", "401"]);
    assert!(
        server.banner.contains("No model is set") && !server.banner.contains(&token),
        "{}",
        server.banner
    );
    for file in fs::read_dir(&data).unwrap().map(Result::unwrap) {
        #[cfg(unix)]
        assert_eq!(
            std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777,
            0o600,
            "{file:?}"
        );
        let has_token = String::from_utf8_lossy(&fs::read(file.path()).unwrap()).contains(&token);
        assert_eq!(has_token, file.file_name() == "token");
    }
    drop(server);

    assert_eq!(socket_status(&home.serve("serve"), &token), "101");
    let server = home.set("KNOWHOW_TOKEN", "given").serve("serve");
    assert_eq!([socket_status(&server, "given"), socket_status(&server, &token)], ["101", "401"]);
}

#[test]
fn a_members_token_never_becomes_the_owners() {
    let mut home = Home::new();
    let token = home.ok("user add member --space home");
    home.set("KNOWHOW_TOKEN", token.trim())
        .fails("serve --listen nowhere", "can't be one that a server gave out");
}

#[test]
fn a_wrong_setting_stops_the_start() {
    let mut home = Home::new();
    home.fails("serve --skills absent", "The skills folder absent can't be read");
    home.fails("serve --config absent.toml", "absent.toml can't be read");
    home.fails("serve --listen nowhere", "Can't listen on nowhere");
    home.fails("serve --database mysql://u:secret@h/d", "must be sqlite:PATH");
    home.fails("serve --model m", "--model-url");
    home.write("m.toml", "[models.deep]\nmodel = 'ollama/big'")
        .fails("serve --config m.toml --model depe", "The config's models: deep.");
    home.fails("serve --model anthropic/m", "Set ANTHROPIC_API_KEY");
    home.fails("serve --model m --model-url localhost:1", "its URL must look like");
    home.set("KNOWHOW_SKILL_PLACEMENT", "last")
        .fails("serve", "expected one of `after-history`, `first`, `user`");
}

#[test]
fn a_listed_skill_that_is_nowhere_gets_a_warning() {
    let home = Home::new();
    home.ok("skill new stored -d Stored. -i Do.");
    home.write("knowhow.toml", "[agents.north]\nskills = ['nope', 'planning', 'stored']");
    let mut command = home.command("serve --listen 127.0.0.1:0");
    let mut process = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let started = process.stdout.as_mut().unwrap().read_exact(&mut [0]);
    process.kill().unwrap();
    let warnings = String::from_utf8(process.wait_with_output().unwrap().stderr).unwrap();
    assert!(started.is_ok() && warnings.contains(r#"Agent "north" lists the skill "nope""#), "{warnings}");
    assert_eq!(warnings.matches("lists the skill").count(), 1, "{warnings}");
}
