//! The CLI's files import each other in no circle.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

/// Such as `["chat", "turn"]`.
type Module = Vec<String>;

/// The code of each module under `folder`, without its tests.
fn read(folder: &Path, parent: &[String], modules: &mut BTreeMap<Module, String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let module =
            if name == "mod" || name == "main" { parent.to_vec() } else { [parent, &[name]].concat() };
        if path.is_dir() {
            read(&path, &module, modules);
        } else {
            let code = fs::read_to_string(path).unwrap();
            modules.insert(module, code.split("mod tests {").next().unwrap().to_owned());
        }
    }
}

/// The paths in `code` that start with `prefix`, without it. A group in braces gives one for each member.
fn paths<'a>(code: &'a str, prefix: &str) -> Vec<&'a str> {
    let path = |text: &'a str| text.trim().split(|c: char| !c.is_alphanumeric() && !"_:".contains(c)).next();
    let members = |rest: &'a str| match rest.strip_prefix('{') {
        Some(group) => group.split('}').next().unwrap().split(',').collect(),
        None => vec![rest],
    };
    code.split(prefix).skip(1).flat_map(members).filter_map(path).filter(|path| !path.is_empty()).collect()
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut modules = BTreeMap::new();
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[], &mut modules);
    let mut imports = BTreeMap::new();
    for (module, code) in &modules {
        let children =
            modules.keys().filter(|other| other.split_last().is_some_and(|(_, parent)| parent == module));
        let mut imported: Vec<_> = children.collect();
        let code = code.replace("pub(in crate::", "");
        for (prefix, start) in [("crate::", &[][..]), ("super::", &module[..module.len().saturating_sub(1)])]
        {
            for path in paths(&code, prefix) {
                let whole: Vec<_> = start.iter().cloned().chain(path.split("::").map(Into::into)).collect();
                imported.extend(
                    modules.keys().filter(|other| whole.starts_with(other)).max_by_key(|other| other.len()),
                );
            }
        }
        imports.insert(module, imported);
    }
    assert!(imports.len() > 20, "the sources weren't found");

    // Files that import none of the remaining ones go, until only circles and their users are left.
    while let Some((&leaf, _)) =
        imports.iter().find(|(_, imported)| imported.iter().all(|m| !imports.contains_key(m)))
    {
        imports.remove(leaf);
    }
    assert!(imports.is_empty(), "{:?}", imports.keys().map(|module| module.join("::")).collect::<Vec<_>>());
}
