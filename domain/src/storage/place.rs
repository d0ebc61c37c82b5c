//! Recognising a file system and its directories in a report.

use crate::Name;

/// What a report may call a file system.
#[derive(Debug, Clone, Copy)]
pub struct Place<'a> {
    pub name: &'a str,
    /// Its mount point, GPFS device or parent dataset, if the centre has given one.
    pub path: Option<&'a str>,
}

impl Place<'_> {
    /// Whether a device's or resource's name means this file system.
    pub fn is_called(&self, name: &str) -> bool {
        let name = name.trim_start_matches("/dev/");
        name.eq_ignore_ascii_case(self.name)
            || self.path.is_some_and(|own| own.trim_start_matches("/dev/") == name)
    }

    /// Returns what is left of a path below the file system, which is empty for its root. The file system's name tells
    /// where that is, unless the centre has given a path of the same sort.
    pub fn below<'a>(&self, path: &'a str) -> Option<&'a str> {
        let path = path.trim_end_matches('/');
        if let Some(own) = self.path.filter(|own| own.starts_with('/') == path.starts_with('/')) {
            let rest = path.strip_prefix(own.trim_end_matches('/'))?;
            return if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') };
        }
        let mut rest = path;
        loop {
            let (step, after) = rest.split_once('/').unwrap_or((rest, ""));
            if self.is_called(step) {
                return Some(after);
            } else if after.is_empty() {
                return None;
            }
            rest = after;
        }
    }

    /// A directory is the same whether a report gives its path or its bare name.
    pub fn relative<'a>(&self, name: &'a str) -> &'a str {
        let below = self.below(name).filter(|rest| !rest.is_empty());
        below.unwrap_or(name.strip_suffix('/').filter(|rest| !rest.is_empty()).unwrap_or(name))
    }

    /// Directories are matched with quotas and projects by this.
    pub fn key_of(&self, name: &str) -> String {
        Name::key_of(self.relative(name))
    }
}
