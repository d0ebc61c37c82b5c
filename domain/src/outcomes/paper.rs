//! A publication, and when two records are one paper.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::ops::RangeInclusive;
use std::str::FromStr;

use percent_encoding::percent_decode_str;

use super::{letters_of, on_one_line};
use crate::{Invalid, Name, invalid, quoted};

/// A DOI, in lower case and with nothing before its `10.`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize)]
pub struct Doi(String);

impl Doi {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Reads a DOI alone, after `doi:`, or in a link to doi.org or a publisher.
impl FromStr for Doi {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        const MAX_BYTES: usize = 300;
        let lower = Name::as_seen(text).to_lowercase();
        let bare = match lower.split_once("doi.org/") {
            Some((_, path)) => {
                percent_decode_str(path.split(['?', '#']).next().unwrap_or(path)).decode_utf8_lossy()
            }
            // Many publishers' own addresses end in the DOI.
            None if lower.starts_with("http") && lower.contains("/doi/") => {
                let path = lower
                    .find("/10.")
                    .map_or("", |start| &lower[start + 1..])
                    .split(['?', '#'])
                    .next()
                    .unwrap_or_default();
                percent_decode_str(
                    ["/full", "/abstract", "/pdf"].into_iter().fold(path, str::trim_end_matches),
                )
                .decode_utf8_lossy()
            }
            None => lower.trim_start_matches("doi").trim_start_matches([':', ' ']).into(),
        };
        let mut bare = bare.trim_end_matches(['.', ',', ';', '/']);
        // A bracket is a part of the DOI only if the DOI opened it.
        for (open, close) in [('(', ')'), ('[', ']'), ('<', '>')] {
            bare = bare
                .strip_suffix(close)
                .filter(|_| bare.matches(close).count() > bare.matches(open).count())
                .unwrap_or(bare);
        }
        let is_sound = |(registrant, suffix): (&str, &str)| {
            registrant.len() >= 4
                && registrant.chars().all(|c| c.is_ascii_digit() || c == '.')
                && !suffix.contains(|c: char| {
                    c.is_whitespace() || c.is_control() || c == char::REPLACEMENT_CHARACTER
                })
                && suffix.split('/').all(|step| step != "." && step != "..")
        };
        match bare.len() <= MAX_BYTES
            && bare.strip_prefix("10.").and_then(|rest| rest.split_once('/')).is_some_and(is_sound)
        {
            true => Ok(Self(bare.to_owned())),
            false => Err(invalid!("{} is not a DOI like 10.1000/xyz123", quoted(text.trim()))),
        }
    }
}

impl Display for Doi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize)]
pub struct Paper {
    pub doi: Option<Doi>,
    pub title: Option<String>,
    pub authors: Option<String>,
    pub journal: Option<String>,
    pub year: Option<i64>,
}

impl Paper {
    pub const YEARS: RangeInclusive<i64> = 1900..=2199;

    /// Joins the names of authors. A large collaboration's are cut short.
    pub fn authors_of(names: impl IntoIterator<Item = String>) -> Option<String> {
        const MAX_NAMED: usize = 20;
        let mut names =
            Vec::from_iter(names.into_iter().map(|name| on_one_line(&name)).filter(|name| !name.is_empty()));
        let is_cut = names.pop_if(|last| last == "others").is_some() || names.len() > MAX_NAMED;
        names.truncate(MAX_NAMED);
        (!names.is_empty()).then(|| names.join(", ") + if is_cut { " and others" } else { "" })
    }

    /// Takes from another record of the same paper whatever this one lacks.
    pub fn completed_by(self, other: Self) -> Self {
        Self {
            doi: self.doi.or(other.doi),
            title: self.title.or(other.title),
            authors: self.authors.or(other.authors),
            journal: self.journal.or(other.journal),
            year: self.year.or(other.year),
        }
    }

    pub fn lacks_details(&self) -> bool {
        self.title.is_none() || self.year.is_none()
    }

    /// Returns its title, or else its DOI.
    pub fn label(&self) -> &str {
        self.title.as_deref().or(self.doi.as_ref().map(Doi::as_str)).unwrap_or_default()
    }
}

/// Numbers papers from 0, and gives the records of one paper one number. Two records are one paper if they have the same DOI,
/// or if one has none and they have the same title and year.
#[derive(Default)]
pub struct Papers {
    all: Vec<Paper>,
    by_doi: HashMap<Doi, usize>,
    by_title: HashMap<String, Vec<usize>>,
}

impl Papers {
    pub fn find(&self, paper: &Paper) -> Option<usize> {
        let is_same = |number: &usize| {
            let known = &self.all[*number];
            // Many journals have an "Editorial" each year.
            let is_common = paper.title.as_ref().is_some_and(|title| title.split_whitespace().count() <= 2);
            let journals =
                known.journal.as_deref().map(letters_of).zip(paper.journal.as_deref().map(letters_of));
            (known.doi.is_none() || paper.doi.is_none())
                && !(is_common && journals.is_some_and(|(one, other)| one != other))
                && known.year.zip(paper.year).is_none_or(|(one, other)| one == other)
        };
        let by_title =
            || self.by_title.get(&letters_of(paper.title.as_ref()?))?.iter().copied().find(is_same);
        paper.doi.as_ref().and_then(|doi| self.by_doi.get(doi).copied()).or_else(by_title)
    }

    pub fn add(&mut self, paper: Paper) -> usize {
        let number = self.find(&paper).unwrap_or(self.all.len());
        self.by_doi.extend(paper.doi.clone().map(|doi| (doi, number)));
        if let Some(key) = paper.title.as_deref().map(letters_of).filter(|key| !key.is_empty()) {
            self.by_title.entry(key).or_default().push(number);
        }
        match self.all.get_mut(number) {
            Some(known) => *known = std::mem::take(known).completed_by(paper),
            None => self.all.push(paper),
        }
        number
    }

    /// Lists the papers by number, each with all that its records say.
    pub fn into_all(self) -> Vec<Paper> {
        self.all
    }
}
