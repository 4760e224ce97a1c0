//! Long text in marked pages.

/// About 10,000 tokens, which holds nearly every real skill whole.
const PAGE_BYTES: usize = 40_000;

/// Page `number` of `text`, counted from 1. Text that fits one page comes unmarked.
pub(crate) fn page(text: &str, number: usize) -> Result<String, String> {
    let pages = split(text);
    let count = pages.len();
    match number.checked_sub(1).and_then(|index| pages.get(index)) {
        None => Err(format!("No page {number} here. The pages are 1 to {count}.")),
        Some(page) if count == 1 => Ok((*page).to_owned()),
        Some(page) if number == count => Ok(format!("{page}\n[Page {number} of {count}: the end.]")),
        Some(page) => {
            Ok(format!("{page}\n[Page {number} of {count}. For more, read again with page={}.]", number + 1))
        }
    }
}

fn split(mut text: &str) -> Vec<&str> {
    let mut pages = Vec::new();
    while text.len() > PAGE_BYTES {
        let most = text.floor_char_boundary(PAGE_BYTES);
        let line_end = text[..most].rfind('\n').map(|end| end + 1).filter(|end| *end > PAGE_BYTES / 2);
        let (page, rest) = text.split_at(line_end.unwrap_or(most));
        pages.push(page);
        text = rest;
    }
    pages.push(text);
    pages
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_lose_nothing_and_end_at_lines_where_there_are_any() {
        let (lines, unbroken) = ("語 line\n".repeat(20_000), "語".repeat(50_000));
        for text in [&lines, &unbroken] {
            assert_eq!(&split(text).concat(), text);
            assert!(split(text).iter().all(|page| page.len() <= PAGE_BYTES));
        }
        assert!(split(&lines).iter().all(|page| page.ends_with('\n')));
    }
}
