//! What needs no working MCP server. The end-to-end tests have real ones.

use crate::home::Home;

#[test]
fn a_config_that_was_only_found_starts_nothing_and_sends_nothing() {
    for (table, words) in [
        ("command = 'touch'\nargs = ['ran']", "starts a program"),
        ("url = 'https://tools.invalid/mcp'", "sends data to another machine"),
        ("url = 'http://127.0.0.1@tools.invalid/mcp'", "sends data to another machine"),
        ("url = 'http://127.0.0.1:0/mcp'\nheaders = { a = '${HOME}' }", "reads a variable"),
        ("url = 'http://${HOME}/mcp'", "reads a variable"),
    ] {
        let home = Home::new();
        home.write("knowhow.toml", format!("[mcp.a]\n{table}"));
        for command in ["serve", "chat", "chat -m hi"] {
            home.fails(command, &format!("{words} for the MCP server \"a\". If you trust it"));
        }
        assert!(!home.path("ran").exists());
    }
}

#[cfg(unix)]
#[test]
fn only_a_command_that_runs_turns_starts_a_server_and_only_one_that_an_agent_has() {
    let (home, server) =
        (Home::new(), "[mcp.a]\ncommand = 'sh'\nargs = ['-c', 'touch ran; echo No key. >&2']");
    home.write("etc/app.toml", server).write("etc/unused.toml", format!("agents.north.mcp = []\n{server}"));
    for command in ["skill list", "skill new a -d b -i c", "space list", "user list"] {
        home.ok(&format!("{command} --config etc/app.toml"));
    }
    home.run("mcp --config etc/app.toml");
    home.ok("chat -m hi --config etc/unused.toml");
    assert!(!home.path("etc/ran").exists());
    home.fails(
        "chat -m hi --config etc/app.toml",
        "MCP server \"a\": It ended before it answered.\n  No key.",
    );
    assert!(home.path("etc/ran").exists());
}

#[test]
fn a_mistake_in_a_server_names_the_cause() {
    for (config, words) in [
        ("mcp.a = {}", "Give either `url` or `command`."),
        ("mcp.a = { url = 'localhost:9000' }", "`url` must look like"),
        ("mcp.a = { url = 'http://127.0.0.1:0', args = ['x'] }", "go with `command`"),
        ("mcp.a = { url = 'http://127.0.0.1:0', headers = { 'a b' = 'c' } }", "The header \"a b\""),
        ("mcp.a = { command = 'x', timeout = -1 }", "`timeout` is a number of seconds"),
        ("mcp.a = { command = 'x', timeout = nan }", "`timeout` is a number of seconds"),
        ("mcp.a = { command = 'x', env = { A = '${UNSET}' } }", "The variable UNSET isn't set."),
        ("mcp.a = { command = 'x', cwd = 'nowhere' }", "is no folder"),
        ("mcp.a = { command = 'no-such-program' }", "\"no-such-program\" can't be started"),
        ("mcp.a = { comand = 'x' }", "unknown field `comand`"),
        ("mcp.'../a' = { command = 'x' }", "A name is 1 to 32 letters"),
        ("agents.north.mcp = ['b']", "there is no [mcp.b]"),
    ] {
        Home::new().write("app.toml", config).fails("serve --config app.toml", words);
    }
}

#[test]
fn save_skill_is_offered_unless_the_config_says_no() {
    for (config, is_offered) in [("", true), ("save_skill = false", false)] {
        let home = Home::new();
        home.write("knowhow.toml", config).write("input", "/prompt tools");
        let input = std::fs::File::open(home.path("input")).unwrap();
        let run = crate::home::Run::of(home.command("chat").stdin(input));
        assert_eq!((run.out.contains("read_skill"), run.out.contains("save_skill")), (true, is_offered));
    }
}

#[test]
fn a_guest_tool_that_the_agent_lacks_stops_only_a_command_that_runs_turns() {
    let home = Home::new();
    home.write("knowhow.toml", "agents.north.guest_tools = ['find_order']");
    home.ok("skill list");
    home.fails("chat -m hi", "`guest_tools` names \"find_order\", which it doesn't have.");
}
