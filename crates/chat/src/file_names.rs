//! The names of files, which come from users and tools and end up in folders.

use std::collections::HashMap;

use knowhow_model::{Blob, File};

/// Most file systems take 255, and a number may be added.
const NAME_BYTES: usize = 200;
const EXTENSION_BYTES: usize = 16;
pub(crate) const ANY_TYPE: &str = "application/octet-stream";

/// The last part of `name`, changed so that it is one ordinary path component on any system.
pub fn safe_name(name: &str) -> String {
    let last = name.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or_default();
    // The marks that turn the direction of text can disguise an extension.
    let is_odd = |c: char| {
        c.is_control()
            || "<>:\"|?*".contains(c)
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let name = last.replace(is_odd, "_");
    let name = name.trim_start_matches([' ', '-']).trim_end_matches([' ', '.']);
    let (stem, extension) = split(if name.is_empty() { "file" } else { name });
    [&stem[..stem.floor_char_boundary(NAME_BYTES - extension.len())], extension].concat()
}

/// `name`, and then `name-2`, `name-3` and so on, each with its extension.
pub fn numbered_names(name: &str) -> impl Iterator<Item = String> {
    let (stem, extension) = split(name);
    [name.to_owned()]
        .into_iter()
        .chain((2..usize::MAX).map(move |number| format!("{stem}-{number}{extension}")))
}

fn split(name: &str) -> (&str, &str) {
    let dot = name.rfind('.').filter(|at| *at > 0 && name.len() - at <= EXTENSION_BYTES);
    name.split_at(dot.unwrap_or(name.len()))
}

/// The media type that was given, if it is well formed and says something, and otherwise that of the name.
pub(crate) fn media_type(name: &str, given: &str) -> String {
    let given = given.parse::<mime_guess::Mime>().ok().filter(|given| given.essence_str().len() <= 127);
    let given = given.filter(|given| given.essence_str() != ANY_TYPE);
    given.unwrap_or_else(|| mime_guess::from_path(name).first_or_octet_stream()).essence_str().to_owned()
}

/// The names that are in use in one folder, in lower case, with the digests of their files.
#[derive(Default)]
pub(crate) struct Names(HashMap<String, String>);

impl Names {
    pub(crate) fn reserve(&mut self, name: &str, digest: &str) {
        self.0.insert(name.to_lowercase(), digest.to_owned());
    }

    /// The file with its media type, and a safe name that no other bytes have.
    pub(crate) fn give(&mut self, File { name, blob }: File) -> File {
        let is_free =
            |name: &String| self.0.get(&name.to_lowercase()).is_none_or(|digest| *digest == blob.digest);
        let name = numbered_names(&safe_name(&name)).find(is_free).unwrap_or_default();
        self.reserve(&name, &blob.digest);
        File { blob: Blob { media_type: media_type(&name, &blob.media_type), ..blob }, name }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_becomes_one_ordinary_component() {
        for (name, safe) in [
            ("Q3 Übersicht (1).xlsx", "Q3 Übersicht (1).xlsx"),
            ("../../etc/passwd", "passwd"),
            ("C:\\a\\b.txt", "b.txt"),
            ("..", "file"),
            ("", "file"),
            (".env", ".env"),
            ("--all\n\"x\u{202e}.sh", "all__x_.sh"),
        ] {
            assert_eq!(safe_name(name), safe);
        }
        assert_eq!(safe_name(&("語".repeat(100) + ".csv")), "語".repeat(65) + ".csv");
    }
}
