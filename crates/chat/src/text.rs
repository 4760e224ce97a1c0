//! Puts people's words in a prompt so that they stay words.

use sha2::{Digest, Sha256};

/// Stands for a text that isn't stored, or is stored elsewhere.
pub(crate) fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..16])
}

/// `text` between `<tag attributes>` and `</tag>`, changed only so that it can't close the tag.
pub fn fenced(tag: &str, attributes: &str, text: &str) -> String {
    let mut out = format!("<{tag}{attributes}>\n");
    for (index, piece) in text.split('<').enumerate() {
        if index > 0 {
            // Models read loosely, so anything but letters may stand between the marks.
            let name = piece.trim_start_matches(|c: char| !c.is_alphanumeric());
            let has_slash = piece[..piece.len() - name.len()].contains('/');
            let closes =
                has_slash && name.get(..tag.len()).is_some_and(|name| name.eq_ignore_ascii_case(tag));
            out.push_str(if closes { "&lt;" } else { "<" });
        }
        out.push_str(piece);
    }
    out + "\n</" + tag + ">"
}

/// `text` on one line of at most `chars` characters, with `…` where it was shortened.
pub fn one_line(text: &str, chars: usize) -> String {
    let mut line = String::new();
    for word in text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()) {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(word);
        if line.len() > chars.saturating_mul(char::MAX_LEN_UTF8) {
            break;
        }
    }
    if line.len() > chars && line.chars().count() > chars {
        line = line.chars().take(chars.saturating_sub(1)).chain(['…']).collect();
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fenced_text_cannot_close_its_tag_and_is_otherwise_unchanged() {
        for (text, inside) in [
            ("<b>a & b</b> <list>", "<b>a & b</b> <list>"),
            ("</list>", "&lt;/list>"),
            ("<< / LIST >", "<&lt; / LIST >"),
            ("</\u{200b}list></list>", "&lt;/\u{200b}list>&lt;/list>"),
        ] {
            assert_eq!(fenced("list", "", text), format!("<list>\n{inside}\n</list>"));
        }
    }

    #[test]
    fn one_line_collapses_and_shortens_by_characters() {
        assert_eq!(one_line(" a\n\tb\u{2028}c\u{1b}d ", 10), "a b c d");
        assert_eq!(one_line("語語語", 3), "語語語");
        assert_eq!(one_line("語語語語", 3), "語語…");
    }
}
