//! Addresses within the portal.

use axum::http::Uri;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

pub(crate) const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// Returns the names in braces in a path like `/projects/{name}`.
pub fn placeholders(pattern: &str) -> impl Iterator<Item = &str> {
    pattern.split('{').skip(1).filter_map(|rest| rest.split('}').next())
}

/// Fills in the placeholders of a path, and percent-encodes each value.
pub(crate) fn fill(pattern: &str, value_of: impl Fn(&str) -> Option<String>) -> String {
    placeholders(pattern).fold(pattern.to_owned(), |path, name| {
        path.replace(
            &format!("{{{name}}}"),
            &utf8_percent_encode(&value_of(name).unwrap_or_default(), ESCAPED).to_string(),
        )
    })
}

/// A path and its query. Every filter lives here, so that any view can be bookmarked.
#[derive(Debug, Clone)]
pub(crate) struct Address {
    path: String,
    query: Vec<(String, String)>,
}

impl Address {
    pub(crate) fn at(path: impl ToString) -> Self {
        Self { path: path.to_string(), query: Vec::new() }
    }

    pub(crate) fn of(uri: &Uri) -> Self {
        let query =
            url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        Self { path: uri.path().to_owned(), query }
    }

    pub(crate) fn path(&self) -> &str {
        &self.path
    }

    /// Returns a parameter. An empty value counts as none, because a form sends an unused filter that way. If
    /// there are two, as a checkbox sends, the last one counts.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.query
            .iter()
            .rfind(|(key, _)| key == name)
            .map(|(_, value)| value.trim())
            .filter(|value| !value.is_empty())
    }

    /// Returns a query string with only the named parameters.
    pub(crate) fn query_of<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> String {
        let pairs = names.into_iter().filter_map(|name| Some((name, self.get(name)?)));
        url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
    }

    /// Puts every table back on its first page, as a change of filter must.
    pub(crate) fn on_first_pages(mut self) -> Self {
        self.query.retain(|(key, _)| !key.ends_with("_page"));
        self
    }

    /// Sets a parameter, or removes it.
    pub(crate) fn with(mut self, name: &str, value: Option<impl ToString>) -> Self {
        self.query.retain(|(key, _)| key != name);
        self.query.extend(value.map(|value| (name.to_owned(), value.to_string())));
        self
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.query).finish();
        write!(f, "{}{}{query}", self.path, if query.is_empty() { "" } else { "?" })
    }
}

/// Escapes a DOI for the end of an address. Its slashes stay.
pub fn doi_in_path(doi: &str) -> String {
    Vec::from_iter(
        doi.split('/').map(|step| percent_encoding::utf8_percent_encode(step, ESCAPED).to_string()),
    )
    .join("/")
}
