//! What a declaration did, in words.

use std::fmt::{self, Display};

/// The changes to one thing: "created project optics: PI ada".
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    subject: String,
    is_new: bool,
    details: Vec<String>,
}

impl Change {
    pub(crate) fn to(kind: &str, name: impl Display, is_new: bool) -> Self {
        Self { subject: format!("{kind} {name}"), is_new, details: Vec::new() }
    }

    pub(crate) fn note(&mut self, detail: impl Into<String>) {
        self.details.push(detail.into());
    }

    /// Sets `stored` to `wanted`, if that is given and differs, and notes it as `describe` says.
    pub(crate) fn set<T: PartialEq>(
        &mut self,
        stored: &mut T,
        wanted: Option<T>,
        describe: impl FnOnce(&T) -> String,
    ) {
        if let Some(wanted) = wanted.filter(|wanted| wanted != stored) {
            self.note(describe(&wanted));
            *stored = wanted;
        }
    }

    /// [`Self::set`] for what may be stored as nothing.
    pub(crate) fn fill<T: PartialEq>(
        &mut self,
        stored: &mut Option<T>,
        wanted: Option<T>,
        describe: impl FnOnce(&T) -> String,
    ) {
        self.set(stored, wanted.map(Some), |wanted| wanted.as_ref().map(describe).unwrap_or_default());
    }

    pub fn is_empty(&self) -> bool {
        !self.is_new && self.details.is_empty()
    }
}

impl Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", if self.is_new { "new" } else { "changed" }, self.subject)?;
        if !self.details.is_empty() {
            write!(f, ": {}", self.details.join(", "))?;
        }
        Ok(())
    }
}
