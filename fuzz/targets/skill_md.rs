//! Any bytes load or say why not, and what loads is the same after it is written out and read again.

#![no_main]

use knowhow::format::{Severity, parse, unpack};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let parsed = parse(bytes);
    let has_error = parsed.problems.iter().any(|problem| problem.severity == Severity::Error);
    assert_eq!(parsed.document.is_none(), has_error);

    for skill in unpack(bytes, Some("top")).into_iter().flatten().filter_map(|found| found.skill) {
        let again = parse(skill.to_markdown().as_bytes()).document.expect("what was written loads");
        assert_eq!(again.name.as_deref(), Some(skill.name.as_str()));
        assert_eq!(again.description, skill.description);
        assert_eq!(again.instructions, skill.instructions);
        assert_eq!(again.invocation, skill.invocation);
    }
});
