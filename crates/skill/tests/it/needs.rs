use knowhow_skill::{Need, NeedKind, Needs, SkillDraft};

fn short(needs: &Needs) -> String {
    let mark = |kind| match kind {
        NeedKind::Program => "bin",
        NeedKind::PythonPackage => "pip",
        NeedKind::NodePackage => "npm",
        NeedKind::Domain => "net",
        NeedKind::Key => "env",
    };
    needs
        .declared
        .iter()
        .map(|need| format!("{}:{}", mark(need.kind), need.name))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn frontmatter_is_read_in_the_forms_that_skills_use() {
    for (frontmatter, expected) in [
        (
            "metadata: {requires: {bins: [uv], env: [A_KEY], domains: [API.x.com]}}",
            "bin:uv net:api.x.com env:A_KEY",
        ),
        (r#"metadata: {"openclaw": {"requires": {"bins": ["gh"]}, "primaryEnv": "GH"}}"#, "bin:gh env:GH"),
        ("dependencies: python>=3.8, pandas>=1.5.0, PyYAML", "pip:pandas pip:pyyaml"),
        ("dependencies: {python: '3.11', npm: ['@a/b@2']}", "npm:@a/b"),
        ("required_environment_variables:\n  - name: TOKEN\n    prompt: Yours", "env:TOKEN"),
        ("compatibility: Requires git, jq and a steady hand. Works without Docker.", "bin:git bin:jq"),
        ("dependencies: None (prompt-only, no tools required)\nmetadata: {domain: sales, env: prod}", ""),
        ("requires: {bins: ['$(id)', ../x, 7]}", ""),
    ] {
        assert_eq!(short(&Needs::new(frontmatter, "")), expected, "{frontmatter}");
    }
}

#[test]
fn commands_in_the_instructions_are_read() {
    for (instructions, expected) in [
        ("```\nuv pip install -U \"a[x,y]>=1\" \\\r\n  B_c==2  # and more\n```", "pip:a pip:b-c"),
        ("Run `pip3 install a b` or else give up.", "pip:a pip:b"),
        ("First pip install lxml, then read on.", "pip:lxml"),
        ("pip install -r requirements.txt -e . <name> git+https://x.org/a.git && ls", ""),
        ("npm i -g @scope/a@latest b@1\nnpm install\nnpm init", "npm:@scope/a npm:b"),
        ("export MY_API_KEY=...\nexport PATH=/bin", "env:MY_API_KEY"),
    ] {
        assert_eq!(short(&Needs::new("", instructions)), expected, "{instructions}");
    }
}

#[test]
fn files_are_read_and_the_report_says_what_is_lacking() {
    let script = "# /// script\r\n# dependencies = [\r\n#   \"rich[all]\",\r\n#   'httpx<1',\r\n# ]\r\n# ///\r\n\
        get('https://api.x.com/v1', os.environ.get(\"X_TOKEN\"))";
    let skill = SkillDraft::new("s", "d", "i")
        .file("scripts/a.py", script)
        .file("scripts/b.mjs", "")
        .file("requirements.txt", "\u{feff}Pillow>=9 ; os_name == 'nt'  # why\n-r more.txt\n# no\n")
        .file("scripts/package.json", r#"{"dependencies": {"sharp": "1"}, "devDependencies": {"jest": "1"}}"#)
        .file("assets/app/package.json", r#"{"dependencies": {"react": "1"}}"#);
    let needs = skill.check().unwrap().needs();
    let has = |need: &Need| ["node", "pillow"].contains(&need.name.as_str());
    assert_eq!(
        needs.report(Some(&has)).into_iter().map(|note| note.message).collect::<Vec<_>>(),
        [
            "It has 2 scripts, which agents run only in the sandbox.",
            "It asks for the program node, which the sandbox has.",
            "It asks for the Python package pillow, which the sandbox has.",
            "It asks for the Python packages httpx, rich, which the sandbox lacks and an agent can install.",
            "It asks for the Node package sharp, which the sandbox lacks and an agent can install.",
            "It asks for the domain api.x.com, which a space's manager has to allow.",
            "It asks for the key X_TOKEN, which a space's manager has to store as a secret.",
        ]
    );
    assert_eq!(needs.report(None)[1].message, "It asks for the program node, but there is no sandbox.");
}
