//! Reading pasted DOIs and BibTeX.

use std::collections::HashMap;
use std::sync::LazyLock;

use biblatex::{
    Bibliography, ChunksExt, Entry, ParseError, ParseErrorKind, Person, RawBibliography, RawChunk, RawEntry,
    Spanned,
};
use bursar_domain::outcomes::{Doi, Paper, line};
use bursar_domain::{Invalid, grouped, invalid, quoted};
use regex::Regex;

use super::markup::{self, pattern};

const MAX_PAPERS: usize = 1_000;
/// The parser calls itself for each level of braces.
const MAX_DEPTH: usize = 30;
const MAX_FIELD_BYTES: usize = 200_000;
/// An entry's journal is the first of these that it has.
const JOURNALS: [&str; 7] =
    ["journal", "journaltitle", "booktitle", "school", "institution", "publisher", "archiveprefix"];
const OTHER_FIELDS: [&str; 7] = ["title", "author", "editor", "year", "date", "doi", "url"];

static ENTRY_START: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^[ \t]*@\w+\s*[{(]"));
static FIELD_START: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\b(title|author|year|doi)\s*=\s*[{\x22\d]"));
static YEAR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(19|20|21)[0-9]{2}"));

/// Reads any mixture of DOIs and BibTeX entries. An error names its line.
pub fn read(text: &str) -> Result<Vec<Paper>, Invalid> {
    let text =
        markup::for_parser(&text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"));
    // Each entry is parsed by itself, so that a missing brace is blamed on its own entry and not on the last.
    let starts = Vec::from_iter(
        [0].into_iter().chain(ENTRY_START.find_iter(&text).map(|found| found.start())).chain([text.len()]),
    );
    let mut reader = Reader {
        is_bibtex: starts.len() > 2,
        first_line: 1,
        abbreviations: HashMap::new(),
        papers: Vec::new(),
    };
    for (index, bounds) in starts.windows(2).enumerate() {
        let piece = &text[bounds[0]..bounds[1]];
        if index == 0 {
            reader.dois(piece, 0)?
        } else {
            reader.entries(piece)?
        }
        reader.first_line += piece.matches('\n').count();
    }
    match reader.papers.is_empty() {
        true => Err(invalid!("there is no DOI or BibTeX entry in this text")),
        false => Ok(reader.papers),
    }
}

struct Reader<'a> {
    /// BibTeX takes any text between its entries as a comment.
    is_bibtex: bool,
    /// The number of the line on which the current piece begins.
    first_line: usize,
    abbreviations: HashMap<String, &'a str>,
    papers: Vec<Paper>,
}

impl<'a> Reader<'a> {
    fn line_of(&self, piece: &str, position: usize) -> usize {
        self.first_line
            + piece.bytes().take(position.min(piece.trim_end().len())).filter(|byte| *byte == b'\n').count()
    }

    fn add(&mut self, paper: Paper) -> Result<(), Invalid> {
        self.papers.push(paper);
        (self.papers.len() <= MAX_PAPERS).then_some(()).ok_or_else(|| {
            invalid!("that is over the limit of {} publications; paste them in parts", grouped(MAX_PAPERS))
        })
    }

    /// Reads the text of a piece that is outside any entry. A line may be a list of DOIs, or a citation that has one.
    fn dois(&mut self, piece: &str, from: usize) -> Result<(), Invalid> {
        let first = self.first_line + piece[..from].matches('\n').count();
        for (number, text) in (first..)
            .zip(piece[from..].lines().map(str::trim))
            .filter(|(_, text)| !text.is_empty() && !text.starts_with('%'))
        {
            if FIELD_START.is_match(text) {
                return Err(invalid!(
                    "line {number}: {} is outside any BibTeX entry; look for a missing @, or a }} too many, above it",
                    quoted(text)
                ));
            }
            let listed = text.replace(",10.", " 10.").replace(";10.", " 10.");
            let dois = Vec::from_iter(listed.split_whitespace().filter_map(|word| {
                word.trim_start_matches(['(', '[', '<', '"']).trim_end_matches('"').parse::<Doi>().ok()
            }));
            if dois.is_empty() && (!self.is_bibtex || text.starts_with("10.") || text.starts_with("http")) {
                return Err(invalid!(
                    "line {number}: {} is neither a DOI like 10.1000/xyz123 nor the start of a BibTeX entry",
                    quoted(text)
                ));
            }
            dois.into_iter().try_for_each(|doi| self.add(Paper { doi: Some(doi), ..Paper::default() }))?;
        }
        Ok(())
    }

    fn entries(&mut self, piece: &'a str) -> Result<(), Invalid> {
        if piece.trim_start().get(..8).is_some_and(|start| start.eq_ignore_ascii_case("@comment")) {
            return piece.rfind('}').map_or(Ok(()), |end| self.dois(piece, end + 1));
        }
        let raw = RawBibliography::parse(piece).map_err(|cause| self.broken(piece, &cause))?;
        for pair in &raw.abbreviations {
            if let [Spanned { v: RawChunk::Normal(text), .. }] = pair.value.v[..] {
                self.abbreviations.insert(pair.key.v.to_lowercase(), text);
            }
        }
        let end = raw.entries.last().map(|entry| entry.span.end);
        for entry in raw.entries {
            let number = self.line_of(piece, entry.span.start);
            let on_its_line = |cause: Invalid| invalid!("line {number}: {cause}");
            let alone = RawBibliography {
                preamble: String::new(),
                abbreviations: Vec::new(),
                entries: vec![self.pruned(entry).map_err(on_its_line)?],
            };
            for entry in Bibliography::from_raw(alone).map_err(|cause| self.broken(piece, &cause))? {
                self.add(paper(&entry).map_err(on_its_line)?)?;
            }
        }
        end.map_or(Ok(()), |end| self.dois(piece, end))
    }

    /// Keeps only the fields that are used, so that an oddity in an abstract refuses nothing. Abbreviations are written
    /// out here, and one that the text does not define stands for itself.
    fn pruned(&self, mut entry: Spanned<RawEntry<'a>>) -> Result<Spanned<RawEntry<'a>>, Invalid> {
        entry.v.fields.retain(|pair| {
            JOURNALS.iter().chain(&OTHER_FIELDS).any(|name| name.eq_ignore_ascii_case(pair.key.v))
        });
        for pair in &mut entry.v.fields {
            let mut bytes = 0;
            for chunk in &mut pair.value.v {
                let text = match chunk.v {
                    RawChunk::Abbreviation(name) => {
                        self.abbreviations.get(&name.to_lowercase()).copied().unwrap_or(name)
                    }
                    RawChunk::Normal(text) => text,
                };
                (chunk.v, bytes) = (RawChunk::Normal(text), bytes + text.len());
                if bytes > MAX_FIELD_BYTES || is_too_deep(text) {
                    return Err(invalid!(
                        "the entry's {} is too long, or has too many braces within braces",
                        pair.key.v
                    ));
                }
            }
        }
        Ok(entry)
    }

    fn broken(&self, piece: &str, error: &ParseError) -> Invalid {
        let is_at_end =
            error.kind == ParseErrorKind::UnexpectedEof || error.span.start >= piece.trim_end().len();
        match (is_at_end, self.line_of(piece, error.span.start)) {
            (true, _) => invalid!(
                "line {}: the BibTeX entry that begins here never ends; look for a missing }} or \"",
                self.first_line
            ),
            (false, number) => invalid!(
                "line {number}: the BibTeX is broken here ({}); look for a missing comma or brace on this line or above it",
                error.kind
            ),
        }
    }
}

fn is_too_deep(text: &str) -> bool {
    let mut depth = 0_usize;
    text.chars().any(|each| {
        depth = match each {
            '{' => depth + 1,
            '}' => depth.saturating_sub(1),
            _ => depth,
        };
        depth > MAX_DEPTH
    })
}

fn paper(entry: &Entry) -> Result<Paper, Invalid> {
    let verbatim =
        |name: &str| entry.get(name).map(ChunksExt::format_verbatim).filter(|text| !text.trim().is_empty());
    let plain =
        |text: Option<String>| line(&markup::without_html(&markup::without_latex(&text.unwrap_or_default())));
    let people = ["author", "editor"]
        .into_iter()
        .find_map(|name| entry.get_as::<Vec<Person>>(name).ok())
        .unwrap_or_default();
    let names = people
        .into_iter()
        .map(|own| format!("{} {} {} {}", own.given_name, own.prefix, own.name, own.suffix));
    let linked = || verbatim("url").filter(|url| url.contains("doi.org/"))?.replace('\\', "").parse().ok();
    let paper = Paper {
        doi: verbatim("doi")
            .map(|text| text.replace(['\\', '{', '}'], "").parse())
            .transpose()?
            .or_else(linked),
        title: plain(verbatim("title"))?,
        authors: plain(Paper::authors_of(names))?,
        journal: plain(JOURNALS.into_iter().find_map(verbatim))?,
        year: ["year", "date"]
            .into_iter()
            .filter_map(verbatim)
            .find_map(|text| YEAR.find(&text)?.as_str().parse().ok()),
    };
    match paper.label().is_empty() {
        true => Err(invalid!("the entry {} has neither a title nor a DOI", quoted(&entry.key))),
        false => Ok(paper),
    }
}
