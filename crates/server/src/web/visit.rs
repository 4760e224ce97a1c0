//! What every page knows of its request, and the addresses of pages. Those are relative to the page's `<base>`.

use std::convert::Infallible;
use std::fmt::Display;

use axum::extract::{FromRequestParts, OriginalUri};
use axum::http::request::Parts;
use axum::response::Redirect;
use knowhow::{Caller, Role, Space};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::session;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b':');

pub(super) struct Site {
    /// The path that the router is mounted at. It ends with a slash.
    pub(super) base: String,
    /// `light` or `dark`, if the visitor has chosen.
    pub(super) theme: Option<String>,
}

impl<S: Sync> FromRequestParts<S> for Site {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let whole = parts.extensions.get::<OriginalUri>().map_or(parts.uri.path(), |uri| uri.path());
        let mount = whole.strip_suffix(parts.uri.path()).unwrap_or(whole);
        let theme = session::cookie(&parts.headers, "knowhow-theme").filter(|t| t == "light" || t == "dark");
        Ok(Self { base: format!("{mount}/"), theme })
    }
}

impl Site {
    /// A mounted router's root has no slash at its end.
    pub(super) fn home(&self) -> &str {
        self.base.strip_suffix('/').filter(|mount| !mount.is_empty()).unwrap_or("/")
    }

    pub(super) fn redirect(&self, to: &str) -> Redirect {
        Redirect::to(&format!("{}{to}", self.base))
    }
}

/// A request by someone who is signed in.
pub(super) struct Visit {
    pub(super) me: Caller,
    pub(super) site: Site,
}

impl<S: Sync> FromRequestParts<S> for Visit {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Infallible> {
        let me = parts.extensions.get::<Caller>().cloned().expect("the gate is before every page");
        Ok(Self { me, site: Site::from_request_parts(parts, state).await? })
    }
}

/// Whether to offer the controls that change a space. The library refuses the rest anyway.
pub(super) fn may_change(space: &Space) -> bool {
    space.role == Role::Manager && !space.archived
}

/// Text as one part of a path or query.
pub(super) fn escaped(text: &str) -> impl Display {
    utf8_percent_encode(text, ESCAPED)
}

pub(super) fn escaped_path(path: &str) -> String {
    path.split('/').map(|part| escaped(part).to_string()).collect::<Vec<_>>().join("/")
}

pub(super) fn space_url(space: &str, rest: &str) -> String {
    format!("space/{}{rest}", escaped(space))
}

/// A method and a route of the space in `/api`, for `data-api`.
pub(super) fn space_api(method: &str, space: &Space, rest: &str) -> String {
    format!("{method} api/spaces/{}{rest}", space.id)
}

/// An app's skill is in every space, so its address says which one the visitor came from.
pub(super) fn skill_url(id: &str, space: &str, rest: &str) -> String {
    let from = if matches!(id.parse(), Ok(knowhow::SkillId::App(_))) {
        format!("?space={}", escaped(space))
    } else {
        String::new()
    };
    format!("skill/{}{rest}{from}", escaped(id))
}
