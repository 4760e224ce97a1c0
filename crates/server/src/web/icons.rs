//! Line icons on a grid of 24.

use maud::{Markup, Render, html};

#[derive(Clone, Copy)]
pub(super) struct Icon(&'static str);

impl Render for Icon {
    fn render(&self) -> Markup {
        html! { svg.icon viewBox="0 0 24 24" aria-hidden="true" { path d=(self.0) {} } }
    }
}

pub(super) const ALERT: Icon = Icon("M12 4 21 20H3ZM12 10v4M12 17v.1");
pub(super) const BACK: Icon = Icon("M14 6l-6 6 6 6");
pub(super) const BOOK: Icon =
    Icon("M12 7C10 5 6.5 4.8 3.5 5.5v13c3-.7 6.5-.5 8.5 1.5 2-2 5.5-2.2 8.5-1.5v-13C17.5 4.8 14 5 12 7v13");
pub(super) const CHAT: Icon =
    Icon("M6 5h12a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2h-7l-4 3.5V17H6a2 2 0 0 1-2-2V7a2 2 0 0 1 2-2Z");
pub(super) const CHECK: Icon = Icon("M5 12.5l4.5 4.5L19 7.5");
pub(super) const CLIP: Icon =
    Icon("M17 8v7.5a5 5 0 0 1-10 0V7a3.25 3.25 0 0 1 6.5 0v8.5a1.5 1.5 0 0 1-3 0V8");
pub(super) const CLOSE: Icon = Icon("M6 6l12 12M18 6 6 18");
pub(super) const COPY: Icon = Icon(
    "M10 9h9a1 1 0 0 1 1 1v9a1 1 0 0 1-1 1h-9a1 1 0 0 1-1-1v-9a1 1 0 0 1 1-1ZM5 15a1 1 0 0 1-1-1V5a1 1 0 0 1 1-1h9a1 1 0 0 1 1 1",
);
pub(super) const DOWN: Icon = Icon("M7 10l5 5 5-5");
pub(super) const DOWNLOAD: Icon = Icon("M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14");
pub(super) const FILE: Icon = Icon("M6 3.5h8l4 4v13H6ZM13.5 4v4h4");
pub(super) const IMAGE: Icon = Icon(
    "M5 5h14a1 1 0 0 1 1 1v12a1 1 0 0 1-1 1H5a1 1 0 0 1-1-1V6a1 1 0 0 1 1-1ZM4 16l5-4.5 7 7M14 16l2.5-2.5L20 16.5M15.5 9v.1",
);
pub(super) const LAYERS: Icon =
    Icon("M12 4l8.5 4.5L12 13 3.5 8.5ZM3.5 12.5 12 17l8.5-4.5M3.5 16.5 12 21l8.5-4.5");
pub(super) const LEAVE: Icon = Icon("M10 4H5v16h5M15 8l4 4-4 4M19 12H9");
pub(super) const MENU: Icon = Icon("M4 8h16M4 16h11");
pub(super) const MOON: Icon = Icon("M19.5 14.5A8 8 0 0 1 9.5 4.5a8 8 0 1 0 10 10Z");
pub(super) const MORE: Icon = Icon("M5.5 12h1M11.5 12h1M17.5 12h1");
pub(super) const PEN: Icon = Icon("M4.5 19.5l1-4L16 5l3 3L8.5 18.5ZM14 7l3 3");
pub(super) const PEOPLE: Icon = Icon(
    "M9 11a3 3 0 1 0 0-6 3 3 0 0 0 0 6ZM3.5 19a5.5 5 0 0 1 11 0M16 5.5a3 3 0 0 1 0 5.2M17.5 14.5a5 5 0 0 1 3 4.5",
);
pub(super) const PLUS: Icon = Icon("M12 5v14M5 12h14");
pub(super) const SEARCH: Icon = Icon("M10.5 17a6.5 6.5 0 1 0 0-13 6.5 6.5 0 0 0 0 13ZM15.5 15.5 20 20");
pub(super) const SEND: Icon = Icon("M12 19V5M6 11l6-6 6 6");
pub(super) const SLIDERS: Icon =
    Icon("M4 8h9M17 8h3M4 16h3M11 16h9M15 6a2 2 0 1 0 0 4 2 2 0 0 0 0-4ZM9 14a2 2 0 1 0 0 4 2 2 0 0 0 0-4Z");
pub(super) const SPARK: Icon = Icon("M12 4c.8 5 3 7.2 8 8-5 .8-7.2 3-8 8-.8-5-3-7.2-8-8 5-.8 7.2-3 8-8Z");
pub(super) const STOP: Icon = Icon("M8 8h8v8H8Z");
pub(super) const TOOL: Icon = Icon("M5 7l5 5-5 5M13 17h6");
pub(super) const TRASH: Icon = Icon("M4.5 7h15M9.5 7V4.5h5V7M6.5 7l1 13h9l1-13");
pub(super) const UPLOAD: Icon = Icon("M12 16V5M7.5 9 12 4.5 16.5 9M5 20h14");
pub(super) const POWER: Icon = Icon("M12 4v8M7.5 7a7 7 0 1 0 9 0");
