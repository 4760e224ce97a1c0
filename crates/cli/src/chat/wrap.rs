//! Breaks lines between words, while the text is still arriving.

use std::fmt::Write;

use anstream::adapter::strip_str;
use clap::builder::styling::Style;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::terminal::printable;

const TAB: usize = 4;

/// The columns that `styled` takes.
pub(super) fn width_of(styled: &str) -> usize {
    strip_str(styled).map(UnicodeWidthStr::width).sum()
}

/// `text` in lines of at most `width` columns, each after `margin`, and safe to print.
pub(super) fn wrapped(text: &str, style: Style, margin: &str, width: usize) -> String {
    let mut wrap = Wrap::new(width);
    for line in printable(text).lines() {
        wrap.start_line(margin, margin);
        wrap.push(style, line);
        wrap.end_line();
    }
    wrap.out
}

#[derive(Default)]
pub(super) struct Wrap {
    /// What is ready to print.
    pub(super) out: String,
    pub(super) width: usize,
    column: usize,
    /// What the line's continuations start with.
    margin: String,
    /// The spaces before the word.
    gap: usize,
    /// Held until its width is known.
    word: String,
    word_width: usize,
    /// Whether the word's start has been placed already.
    is_torn: bool,
}

impl Wrap {
    pub(super) fn new(width: usize) -> Self {
        Self { width, ..Self::default() }
    }

    pub(super) fn start_line(&mut self, lead: &str, margin: &str) {
        self.out.push_str(lead);
        (self.column, self.margin) = (width_of(lead), margin.to_owned());
    }

    /// `text` is printable, and has no newline.
    pub(super) fn push(&mut self, style: Style, text: &str) {
        let is_wide = |c: char| c.width() == Some(2);
        let mut rest = text;
        while let Some(first) = rest.chars().next() {
            if matches!(first, ' ' | '\t') {
                self.place_word();
                self.gap += if first == ' ' { 1 } else { TAB };
                rest = &rest[1..];
                continue;
            }
            // Scripts with wide letters have no spaces, and may be broken before any letter.
            if is_wide(first) && first.is_alphabetic() {
                self.place_word();
            }
            let ends = |c: char| matches!(c, ' ' | '\t') || is_wide(c) && c.is_alphabetic();
            let length = rest[first.len_utf8()..].find(ends).map_or(rest.len(), |at| at + first.len_utf8());
            let (piece, after) = rest.split_at(length);
            let _ = write!(self.word, "{style}{piece}{style:#}");
            self.word_width += piece.width();
            rest = after;
        }
    }

    /// Places the word as far as it has come.
    pub(super) fn flush(&mut self) {
        if !self.word.is_empty() {
            self.place_word();
            self.is_torn = true;
        }
    }

    pub(super) fn end_line(&mut self) {
        self.place_word();
        self.out.push('\n');
        (self.column, self.gap) = (0, 0);
    }

    /// A word that is longer than a line stays whole, so that a URL can be copied.
    fn place_word(&mut self) {
        let is_torn = std::mem::take(&mut self.is_torn);
        if self.word.is_empty() {
            return;
        }
        let overflows = self.column + self.gap + self.word_width > self.width;
        if overflows && !is_torn && self.column > width_of(&self.margin) {
            self.out.extend(["\n", &self.margin]);
            (self.column, self.gap) = (width_of(&self.margin), 0);
        }
        self.out.extend([&" ".repeat(self.gap), &self.word].map(String::as_str));
        self.column += std::mem::take(&mut self.gap) + std::mem::take(&mut self.word_width);
        self.word.clear();
    }
}
