//! Shows Markdown while it streams. Nothing that was printed is redrawn, so the scrollback stays clean.
//!
//! A parser needs a whole block. This holds back only a word, an open span, a line of code or a table.

use std::fmt::Write;
use std::io::{self, IsTerminal};

use clap::builder::styling::Style;

use super::screen::{self, ACCENT, DIM};
use super::wrap::{Wrap, width_of};
use crate::terminal::{BOLD, printable};

/// A mark that isn't closed within this many bytes is text.
const LONGEST_SPAN: usize = 300;
const DEEPEST_INDENT: usize = 24;

#[derive(Default)]
pub(super) struct Markdown {
    wrap: Wrap,
    /// Without styles, the marks have to stay.
    is_styled: bool,
    /// The part of the line that hasn't been placed.
    held: String,
    /// The line's style, once its start has been read.
    line: Option<Style>,
    /// Whether the line so far ends in a letter or digit.
    is_in_word: bool,
    fence: Option<String>,
    table: Vec<String>,
}

impl Markdown {
    /// A renderer for a reply, unless the output is a pipe or a file.
    pub(super) fn for_terminal() -> Option<Self> {
        io::stdout().is_terminal().then(|| Self::new(screen::width(), screen::is_styled()))
    }

    pub(super) fn new(width: usize, is_styled: bool) -> Self {
        Self { wrap: Wrap::new(width), is_styled, ..Self::default() }
    }

    /// What can be printed now.
    pub(super) fn push(&mut self, text: &str) -> String {
        for piece in printable(text).split_inclusive('\n') {
            self.held.push_str(piece.trim_end_matches('\n'));
            self.advance(piece.ends_with('\n'));
        }
        std::mem::take(&mut self.wrap.out)
    }

    /// The word that was held for its width, for when no more seems to be coming.
    pub(super) fn flush(&mut self) -> String {
        self.wrap.flush();
        std::mem::take(&mut self.wrap.out)
    }

    /// The rest, up to the start of a new line.
    pub(super) fn finish(mut self) -> String {
        if self.line.is_some() || !self.held.is_empty() {
            self.advance(true);
        }
        self.place_table();
        self.wrap.out
    }

    fn advance(&mut self, is_whole: bool) {
        let Some(style) = self.line.or_else(|| self.start_line(is_whole)) else { return };
        let held = std::mem::take(&mut self.held);
        let mut put = |style, text: &str| self.wrap.push(style, text);
        let rest = if self.is_styled {
            spans(&held, style, self.is_in_word, is_whole, &mut put)
        } else {
            put(style, &held);
            ""
        };
        if let Some(last) = held[..held.len() - rest.len()].chars().next_back() {
            self.is_in_word = last.is_alphanumeric();
        }
        rest.clone_into(&mut self.held);
        self.line = Some(style).filter(|_| !is_whole);
        if is_whole {
            self.wrap.end_line();
            self.is_in_word = false;
        }
    }

    /// Reads the mark that starts a line, and gives the style of its text. `None` if it has none, or none yet.
    fn start_line(&mut self, is_whole: bool) -> Option<Style> {
        let text = self.held.trim_start();
        let is_rule = text.chars().all(|c| matches!(c, '-' | '*' | '_'));
        let is_verbatim = self.fence.is_some() || text.starts_with('|') || fence_of(text).is_some();
        let may_be_mark = text.len() < 8 && !text.contains(' ') && !text.starts_with(char::is_alphabetic);
        if !is_whole && (is_verbatim || is_rule || may_be_mark) {
            return None;
        }
        let (is_row, is_rule) = (text.starts_with('|') && self.fence.is_none(), is_rule && text.len() >= 3);
        let line = std::mem::take(&mut self.held);
        if is_row {
            self.table.push(line);
            return None;
        }
        self.place_table();
        if is_verbatim {
            self.place_code(&line);
            return None;
        }
        if is_rule {
            let _ = writeln!(self.wrap.out, "{DIM}{}{DIM:#}", "─".repeat(self.wrap.width.min(40)));
            return None;
        }
        let text = line.trim_start();
        let indent = " ".repeat((line.len() - text.len()).min(DEEPEST_INDENT));
        let (mark, rest) = text.split_once(' ').unwrap_or(("", text));
        let is_number = |mark: &str| mark.len() <= 4 && mark.parse::<u16>().is_ok();
        let (lead, rest, style) = match mark {
            "-" | "*" | "+" => (format!("{DIM}•{DIM:#} "), rest, Style::new()),
            ">" => (format!("{DIM}│{DIM:#} "), rest, Style::new()),
            "#" | "##" | "###" | "####" | "#####" | "######" if self.is_styled => (String::new(), rest, BOLD),
            _ if mark.strip_suffix(['.', ')']).is_some_and(is_number) => {
                (format!("{mark} "), rest, Style::new())
            }
            _ => (String::new(), text, Style::new()),
        };
        let lead = indent + &lead;
        let margin = if mark == ">" { lead.clone() } else { " ".repeat(width_of(&lead)) };
        self.wrap.start_line(&lead, &margin);
        rest.clone_into(&mut self.held);
        Some(style)
    }

    /// Code is neither wrapped nor indented, so that it can be copied.
    fn place_code(&mut self, line: &str) {
        let (text, open) = (line.trim(), self.fence.take());
        let closes = |open: &String| text.starts_with(open) && fence_of(text) == Some(text);
        let style = if open.as_ref().is_none_or(closes) { DIM } else { ACCENT };
        self.fence = match open {
            Some(open) => Some(open).filter(|open| !closes(open)),
            None => fence_of(text).map(str::to_owned),
        };
        let _ = writeln!(self.wrap.out, "{style}{line}{style:#}");
    }

    /// Aligns the columns, if they fit.
    fn place_table(&mut self) {
        let lines = std::mem::take(&mut self.table);
        let is_rule = |line: &String| line.contains('-') && line.chars().all(|c| "|-: ".contains(c));
        let has_head = lines.get(1).is_some_and(is_rule);
        let cells = |(at, line): (usize, &String)| -> Vec<_> {
            let line = line.trim().strip_prefix('|').unwrap_or_default();
            let style = if at == 0 { BOLD } else { Style::new() };
            line.strip_suffix('|')
                .unwrap_or(line)
                .split('|')
                .map(|cell| self.styled(cell.trim(), style))
                .collect()
        };
        let rows: Vec<_> = lines.iter().enumerate().filter(|(at, _)| *at != 1).map(cells).collect();
        let mut widths = vec![0; rows.first().map_or(0, Vec::len)];
        for row in &rows {
            widths.iter_mut().zip(row).for_each(|(width, cell)| *width = width_of(cell).max(*width));
        }
        let whole = widths.iter().map(|width| width + 2).sum::<usize>().saturating_sub(2);
        if !has_head || whole > self.wrap.width || rows.iter().any(|row| row.len() != widths.len()) {
            self.wrap.out.extend(lines.iter().flat_map(|line| [line, "\n"]));
            return;
        }
        for (at, row) in rows.iter().enumerate() {
            let padded = |(cell, width): (&String, &usize)| {
                format!("{cell}{}", " ".repeat(width + 2 - width_of(cell)))
            };
            let line: String = row.iter().zip(&widths).map(padded).collect();
            let _ = writeln!(self.wrap.out, "{}", line.trim_end());
            if at == 0 {
                let _ = writeln!(self.wrap.out, "{DIM}{}{DIM:#}", "─".repeat(whole));
            }
        }
    }

    fn styled(&self, text: &str, style: Style) -> String {
        if !self.is_styled {
            return text.to_owned();
        }
        let mut out = String::new();
        spans(text, style, false, true, &mut |style, text| {
            let _ = write!(out, "{style}{text}{style:#}");
        });
        out
    }
}

fn fence_of(text: &str) -> Option<&str> {
    let fence = text.starts_with(['`', '~']).then(|| run_of(text))?;
    (fence.len() >= 3 && !text[fence.len()..].contains('`')).then_some(fence)
}

/// The first character of `text`, which is ASCII, with its repeats.
fn run_of(text: &str) -> &str {
    &text[..text.bytes().take_while(|byte| Some(*byte) == text.bytes().next()).count()]
}

/// Passes on `text` with its code and emphasis styled, and gives back the end that can't be decided yet.
fn spans<'a>(
    mut text: &'a str,
    style: Style,
    mut is_in_word: bool,
    is_whole: bool,
    put: &mut dyn FnMut(Style, &str),
) -> &'a str {
    while let Some(at) = text.find(['`', '*']) {
        let (before, marked) = text.split_at(at);
        put(style, before);
        is_in_word = before.chars().next_back().map_or(is_in_word, char::is_alphanumeric);
        let mark = run_of(marked);
        let (after, is_code) = (&marked[mark.len()..], mark.starts_with('`'));
        // `2*3`, `a * b` and `*.rs` are text.
        let opens = is_code
            || !is_in_word
                && mark.len() <= 3
                && !after.starts_with(|c: char| c.is_whitespace() || "./,)".contains(c));
        let near = &after[..after.floor_char_boundary(LONGEST_SPAN)];
        let end = if opens { closing(near, mark) } else { None };
        let may_grow = !is_whole && near.len() == after.len();
        match end {
            _ if may_grow && after.is_empty() => return marked,
            None if may_grow && opens => return marked,
            Some(end) if may_grow && end + mark.len() == after.len() => return marked,
            None => put(style, mark),
            Some(end) if is_code => put(style.fg_color(ACCENT.get_fg_color()), &after[..end]),
            Some(end) => {
                let style = [style.italic(), style.bold(), style.bold().italic()][mark.len() - 1];
                spans(&after[..end], style, false, true, put);
            }
        }
        (text, is_in_word) = (&after[end.map_or(0, |end| end + mark.len())..], false);
    }
    put(style, text);
    ""
}

fn closing(text: &str, mark: &str) -> Option<usize> {
    let mut from = 0;
    loop {
        let at = from + text[from..].find(&mark[..1])?;
        let run = run_of(&text[at..]);
        if run == mark && (mark.starts_with('`') || !text[..at].ends_with(char::is_whitespace)) {
            return Some(at);
        }
        from = at + run.len();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str, piece: usize, is_styled: bool) -> String {
        let (mut markdown, chars) = (Markdown::new(20, is_styled), text.chars().collect::<Vec<_>>());
        let pieces: String =
            chars.chunks(piece).map(|piece| markdown.push(&String::from_iter(piece))).collect();
        pieces + &markdown.finish()
    }

    #[test]
    fn it_looks_the_same_however_it_arrives() {
        for (text, expected) in [
            ("## A **bold** `a*b*` *it*", "A bold a*b* it\n"),
            ("2*3*4, a * b, *.rs\n**kwargs and `", "2*3*4, a * b, *.rs\n**kwargs and `\n"),
            (
                "- one two three four five\n  10. six seven eight nine",
                "• one two three four\n  five\n  10. six seven\n      eight nine\n",
            ),
            (
                "````md\n```\n- **a** very long line of code\n````\n\n> a",
                "````md\n```\n- **a** very long line of code\n````\n\n│ a\n",
            ),
            ("| a | b |\n|---|--:|\n| 語語 | `c` |\nend", "a     b\n───────\n語語  c\nend\n"),
            ("| a | b |\n|-|-|\n| `x|y` | z |", "| a | b |\n|-|-|\n| `x|y` | z |\n"),
            ("see https://example.com/a/long/path", "see\nhttps://example.com/a/long/path\n"),
            ("日本語の文章は空白なしで続く。", "日本語の文章は空白な\nしで続く。\n"),
            ("a\u{1b}]0;b\u{7}\u{9b}c\r\n", "a\u{fffd}]0;b\u{fffd}\u{fffd}c\n"),
        ] {
            for piece in [1, 2, 3, 7, 1000] {
                let plain = anstream::adapter::strip_str(&shown(text, piece, true)).to_string();
                assert_eq!(plain, expected, "in pieces of {piece}");
            }
        }
    }

    #[test]
    fn marks_become_styles_or_else_stay() {
        assert_eq!(shown("a **b**", 1000, true), format!("a {BOLD}b{BOLD:#}\n"));
        assert_eq!(shown("# a **b** `c`", 1, false), "# a **b** `c`\n");
    }
}
