//! Addresses within the portal.

use axum::http::Uri;

/// A path and its query. Every filter lives here, so that any view can be bookmarked.
#[derive(Debug, Clone)]
pub struct Address {
    path: String,
    query: Vec<(String, String)>,
}

impl Address {
    pub fn at(path: impl ToString) -> Self {
        Self { path: path.to_string(), query: Vec::new() }
    }

    pub fn of(uri: &Uri) -> Self {
        let query =
            url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        Self { path: uri.path().to_owned(), query }
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    /// An empty value counts as none, which is how a form sends an unused filter.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.query
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.trim())
            .filter(|value| !value.is_empty())
    }

    /// Sets a parameter, or removes it.
    pub fn with(mut self, name: &str, value: Option<impl ToString>) -> Self {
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
