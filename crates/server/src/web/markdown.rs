//! Markdown from models and skills, as HTML that can do nothing: raw HTML is text, and no image loads.

use std::cell::Cell;

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{
    Alignment, CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd, TextMergeStream,
};

use super::icons;

const OPTIONS: Options =
    Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH).union(Options::ENABLE_TASKLISTS);

pub(super) fn render(text: &str) -> Markup {
    render_with_links(text, |_| None)
}

/// `local` gives the address of a link's target that is no URL, such as a skill's file.
pub(super) fn render_with_links(text: &str, local: impl Fn(&str) -> Option<String>) -> Markup {
    let mut tamer = Tamer::default();
    let mut out = String::new();
    pulldown_cmark::html::push_html(
        &mut out,
        TextMergeStream::new(Parser::new_ext(text, OPTIONS)).map(|event| tamer.tame(event, &local)),
    );
    PreEscaped(out)
}

/// How much of a growing text is whole blocks that no more text can change.
pub(super) fn settled(text: &str) -> usize {
    // An unfinished line may yet turn out to belong to the block before it.
    let lines = &text[..text.rfind('\n').map_or(0, |end| end + 1)];
    let (mut depth, mut last_block, has_open_link) = (0_usize, 0, Cell::new(false));
    let note_open_link = |_| {
        has_open_link.set(true);
        None
    };
    let parser = Parser::new_with_broken_link_callback(lines, OPTIONS, Some(note_open_link));
    let defines_links = parser.reference_definitions().iter().next().is_some();
    for (event, range) in parser.into_offset_iter() {
        if depth == 0 {
            last_block = range.start;
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    // A link by reference needs its definition, which may be in any block.
    if defines_links || has_open_link.get() {
        return 0;
    }
    lines[..last_block].rfind('\n').map_or(0, |end| end + 1)
}

#[derive(Default)]
struct Tamer {
    /// The end tag of each link or image that is open.
    open_links: Vec<&'static str>,
    columns: Vec<Alignment>,
    column: usize,
    is_in_head: bool,
    is_in_code: bool,
}

impl Tamer {
    fn tame<'a>(&mut self, event: Event<'a>, local: impl Fn(&str) -> Option<String>) -> Event<'a> {
        let html = match event {
            Event::Html(text) | Event::InlineHtml(text) => return Event::Text(text),
            Event::Text(text) if !self.is_in_code && self.open_links.is_empty() && text.contains("://") => {
                self.link_addresses(&text)
            }
            Event::Start(Tag::HtmlBlock) => "<p class=\"verbatim\">".into(),
            Event::End(TagEnd::HtmlBlock) => "</p>".into(),
            Event::TaskListMarker(done) => if done { "☑ " } else { "☐ " }.into(),
            Event::Start(Tag::Link { link_type: LinkType::Email, dest_url, .. }) => {
                self.open_link(&format!("mailto:{dest_url}"), local)
            }
            Event::Start(Tag::Link { dest_url, .. }) => self.open_link(&dest_url, local),
            Event::Start(Tag::Image { dest_url, .. }) => self.open_link(&dest_url, local) + "Image: ",
            Event::End(TagEnd::Link | TagEnd::Image) => self.open_links.pop().unwrap_or_default().into(),
            Event::Start(Tag::CodeBlock(kind)) => {
                self.is_in_code = true;
                code_head(&kind)
            }
            Event::End(TagEnd::CodeBlock) => {
                self.is_in_code = false;
                "</code></pre></div>".into()
            }
            // The library aligns cells with inline styles, which our policy forbids.
            Event::Start(Tag::Table(columns)) => {
                self.columns = columns;
                "<table tabindex=\"0\">".into()
            }
            Event::Start(ref row @ (Tag::TableHead | Tag::TableRow)) => {
                (self.column, self.is_in_head) = (0, *row == Tag::TableHead);
                return event;
            }
            Event::Start(Tag::TableCell) => {
                let class = match self.columns.get(self.column) {
                    Some(Alignment::Right) => " class=\"right\"",
                    Some(Alignment::Center) => " class=\"center\"",
                    _ => "",
                };
                self.column += 1;
                format!("<{}{class}>", if self.is_in_head { "th" } else { "td" })
            }
            event => return event,
        };
        Event::InlineHtml(html.into())
    }

    fn link_addresses(&mut self, text: &str) -> String {
        let mut out = String::new();
        for span in linkify::LinkFinder::new().kinds(&[linkify::LinkKind::Url]).spans(text) {
            let opening = span.kind().map(|_| self.open_link(span.as_str(), |_| None));
            out.extend([opening.unwrap_or_default(), html! { (span.as_str()) }.into_string()]);
            out.extend(self.open_links.pop());
        }
        out
    }

    fn open_link(&mut self, target: &str, local: impl Fn(&str) -> Option<String>) -> String {
        let scheme = target.split_once(':').map(|(scheme, _)| scheme.to_ascii_lowercase());
        let is_remote = matches!(scheme.as_deref(), Some("http" | "https" | "mailto"));
        let href = if is_remote { Some(target.to_owned()) } else { local(target) };
        let href =
            href.filter(|_| !self.open_links.contains(&"</a>")).map(|href| html! { (href) }.into_string());
        self.open_links.push(if href.is_some() { "</a>" } else { "" });
        match href {
            Some(href) if is_remote => {
                format!("<a href=\"{href}\" title=\"{href}\" target=\"_blank\" rel=\"noopener noreferrer\">")
            }
            Some(href) => format!("<a href=\"{href}\">"),
            None => String::new(),
        }
    }
}

fn code_head(kind: &CodeBlockKind) -> String {
    let language = match kind {
        CodeBlockKind::Fenced(info) => info.split_whitespace().next().unwrap_or_default(),
        CodeBlockKind::Indented => "",
    };
    let bar = html! { div.code-bar { span { (language) } button.quiet type="button" data-copy { (icons::COPY) "Copy" } } };
    format!("<div class=\"code\">{}<pre tabindex=\"0\"><code>", bar.into_string())
}
