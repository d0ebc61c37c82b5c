//! A plain PDF of paragraphs and one table, which runs over as many pages as it needs. Lengths are in points.

use bursar_bank::{Error, Result};
use krilla::Document;
use krilla::geom::{PathBuilder, Point, Rect};
use krilla::metadata::Metadata;
use krilla::page::PageSettings;
use krilla::text::{Font, TextDirection};
use ttf_parser::Face;

const MARGIN: f32 = 50.0;
const GAP: f32 = 6.0;
const LABEL_WIDTH: f32 = 120.0;

#[derive(Clone, Copy)]
pub(super) struct Paper {
    width: f32,
    height: f32,
}

impl Paper {
    pub(super) const A4: Self = Self { width: 595.0, height: 842.0 };
    pub(super) const LETTER: Self = Self { width: 612.0, height: 792.0 };
}

#[derive(Clone, Copy)]
pub(super) struct Style {
    size: f32,
    is_bold: bool,
}

impl Style {
    pub(super) const TITLE: Self = Self { size: 20.0, is_bold: true };
    pub(super) const TEXT: Self = Self { size: 8.5, is_bold: false };
    pub(super) const BOLD: Self = Self { size: 8.5, is_bold: true };
    const NOTE: Self = Self { size: 7.0, is_bold: false };

    fn leading(self) -> f32 {
        self.size * 1.45
    }
}

pub(super) struct Column {
    title: &'static str,
    /// Its share of the width between the margins.
    share: f32,
    is_number: bool,
}

impl Column {
    pub(super) const fn text(title: &'static str, share: f32) -> Self {
        Self { title, share, is_number: false }
    }

    pub(super) const fn number(title: &'static str, share: f32) -> Self {
        Self { title, share, is_number: true }
    }
}

enum Mark {
    Text(Point, Style, String),
    /// A line across the page, at this height.
    Rule(f32),
}

pub(super) struct Writer {
    paper: Paper,
    title: String,
    /// The regular face comes before the bold one.
    faces: [Face<'static>; 2],
    pages: Vec<Vec<Mark>>,
    y: f32,
    /// The headings of the table that is under way are repeated on each page.
    columns: &'static [Column],
}

fn font_files() -> [&'static [u8]; 2] {
    [dejavu::sans::regular(), dejavu::sans::bold()]
}

impl Writer {
    pub(super) fn new(paper: Paper, title: String) -> Result<Self> {
        let [regular, bold] = font_files().map(|file| Face::parse(file, 0).map_err(Error::internal));
        Ok(Self { paper, title, faces: [regular?, bold?], pages: vec![Vec::new()], y: MARGIN, columns: &[] })
    }

    pub(super) fn paragraph(&mut self, text: &str, style: Style) {
        for line in self.wrapped(text, style, self.text_width()) {
            self.make_room(style.leading());
            self.put(MARGIN, self.y, style, line);
            self.y += style.leading();
        }
        self.y += GAP;
    }

    pub(super) fn fact(&mut self, label: &str, value: &str) {
        self.make_room(Style::TEXT.leading());
        self.put(MARGIN, self.y, Style::BOLD, label.to_owned());
        for line in self.wrapped(value, Style::TEXT, self.text_width() - LABEL_WIDTH) {
            self.make_room(Style::TEXT.leading());
            self.put(MARGIN + LABEL_WIDTH, self.y, Style::TEXT, line);
            self.y += Style::TEXT.leading();
        }
        self.y += GAP / 2.0;
    }

    pub(super) fn begin_table(&mut self, columns: &'static [Column]) {
        self.y += 2.0 * GAP;
        self.make_room(6.0 * Style::TEXT.leading());
        self.columns = columns;
        self.head_table();
    }

    pub(super) fn end_table(&mut self) {
        self.columns = &[];
        self.y += 2.0 * GAP;
    }

    /// Adds a row, with a note in small print below it.
    pub(super) fn row(&mut self, cells: &[String], style: Style, note: &str) {
        let (whole, columns) = (self.text_width(), self.columns);
        // A number is never broken, and a long one reaches into the column before it.
        let lines_of = |(cell, column): (&String, &Column)| {
            if column.is_number {
                vec![cell.clone()]
            } else {
                self.wrapped(cell, style, whole * column.share - GAP)
            }
        };
        let (cells, notes): (Vec<Vec<String>>, _) =
            (cells.iter().zip(columns).map(lines_of).collect(), self.wrapped(note, Style::NOTE, whole));
        let height = cells.iter().map(Vec::len).max().unwrap_or(1) as f32 * style.leading();
        self.make_room(height + notes.len() as f32 * Style::NOTE.leading() + GAP);
        let mut left = MARGIN;
        for (lines, column) in cells.into_iter().zip(columns) {
            let right = left + whole * column.share;
            for (index, line) in lines.into_iter().enumerate() {
                let x = if column.is_number { right - self.width(&line, style) } else { left };
                self.put(x, self.y + index as f32 * style.leading(), style, line);
            }
            left = right;
        }
        self.y += height;
        for line in notes {
            self.put(MARGIN, self.y, Style::NOTE, line);
            self.y += Style::NOTE.leading();
        }
        self.mark(Mark::Rule(self.y + GAP / 4.0));
        self.y += GAP;
    }

    pub(super) fn finish(self) -> Result<Vec<u8>> {
        let broken = || Error::internal("the PDF could not be laid out");
        let [regular, bold] = font_files().map(|file| Font::new(file.into(), 0).ok_or_else(broken));
        let (fonts, mut document, Paper { width, height }) = ([regular?, bold?], Document::new(), self.paper);
        document.set_metadata(Metadata::new().title(self.title.clone()).language("en".into()));
        let count = self.pages.len();
        for (number, marks) in (1..).zip(self.pages) {
            let mut page = document.start_page_with(PageSettings::from_wh(width, height).ok_or_else(broken)?);
            let mut surface = page.surface();
            let footer = Mark::Text(
                Point::from_xy(MARGIN, height - MARGIN / 2.0),
                Style::NOTE,
                format!("{}, page {number} of {count}", self.title),
            );
            for mark in marks.into_iter().chain([footer]) {
                match mark {
                    Mark::Text(at, style, text) => surface.draw_text(
                        at,
                        fonts[usize::from(style.is_bold)].clone(),
                        style.size,
                        &text,
                        false,
                        TextDirection::Auto,
                    ),
                    Mark::Rule(y) => {
                        let mut path = PathBuilder::new();
                        path.push_rect(
                            Rect::from_xywh(MARGIN, y, width - 2.0 * MARGIN, 0.25).ok_or_else(broken)?,
                        );
                        surface.draw_path(&path.finish().ok_or_else(broken)?);
                    }
                }
            }
        }
        document.finish().map_err(|cause| Error::internal(format!("the PDF could not be written: {cause:?}")))
    }

    fn head_table(&mut self) {
        self.row(&Vec::from_iter(self.columns.iter().map(|column| column.title.to_owned())), Style::BOLD, "");
    }

    fn make_room(&mut self, height: f32) {
        if self.y + height > self.paper.height - MARGIN {
            self.pages.push(Vec::new());
            self.y = MARGIN;
            if !self.columns.is_empty() {
                self.head_table();
            }
        }
    }

    fn put(&mut self, x: f32, top: f32, style: Style, text: String) {
        if !text.is_empty() {
            self.mark(Mark::Text(Point::from_xy(x, top + style.size), style, text));
        }
    }

    fn mark(&mut self, mark: Mark) {
        if let Some(page) = self.pages.last_mut() {
            page.push(mark);
        }
    }

    fn text_width(&self) -> f32 {
        self.paper.width - 2.0 * MARGIN
    }

    fn width(&self, text: &str, style: Style) -> f32 {
        let face = &self.faces[usize::from(style.is_bold)];
        let advance =
            |each| face.glyph_hor_advance(face.glyph_index(each).unwrap_or_default()).unwrap_or_default();
        text.chars().map(|each| f32::from(advance(each))).sum::<f32>() * style.size
            / f32::from(face.units_per_em())
    }

    /// Breaks lines after a space or hyphen, or anywhere in a word that is wider than a line.
    fn wrapped(&self, text: &str, style: Style, most: f32) -> Vec<String> {
        let mut lines = Vec::new();
        for paragraph in text.lines() {
            let mut line = String::new();
            for each in paragraph.chars() {
                line.push(each);
                if each != ' ' && line.len() > each.len_utf8() && self.width(&line, style) > most {
                    let last = line.len() - each.len_utf8();
                    let rest = line.split_off(line[..last].rfind([' ', '-']).map_or(last, |at| at + 1));
                    lines.push(std::mem::replace(&mut line, rest));
                }
            }
            lines.push(line);
        }
        lines
    }
}
