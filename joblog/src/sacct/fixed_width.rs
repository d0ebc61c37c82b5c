//! What `sacct` prints with no delimiter: a header, dashes that show the widths, and values cut short with a `+`.

use std::borrow::Cow;
use std::ops::Range;

use bursar_domain::{Calendar, Invalid, invalid, quoted};

use super::layout::{Field, Layout, Shape};
use super::row;
use crate::lines::{Line, Lines};
use crate::{Content, Format, LogError, Options, Row};

pub struct Columns {
    layout: Layout,
    spans: Vec<Range<usize>>,
}

pub struct FixedWidth {
    columns: Columns,
    lines: Lines,
    calendar: Calendar,
}

impl FixedWidth {
    /// `None` unless the next line is the dashes under a header.
    pub fn columns(header: &Line, lines: &mut Lines) -> Result<Option<Columns>, LogError> {
        // The first row of a delimited log may be longer than a line can be so far.
        if header.text.contains('|') {
            return Ok(None);
        }
        let is_rule = |line: &&Line| {
            line.text.bytes().all(|byte| b"- ".contains(&byte)) && line.text.split_whitespace().count() >= 3
        };
        let Some(rule) = lines.peek()?.filter(is_rule) else { return Ok(None) };
        let (mut spans, mut start) = (Vec::new(), 0);
        for dashes in rule.text.split(' ') {
            spans.extend((!dashes.is_empty()).then_some(start..start + dashes.len()));
            start += dashes.len() + 1;
        }
        let names = cut(&header.text, &spans).ok_or_else(|| {
            invalid!("line {}: its header does not line up with the dashes below it", header.number)
        })?;
        let layout = Layout::new(&names, " ")?;
        lines.next()?;
        Ok(Some(Columns { layout, spans }))
    }

    pub fn new(columns: Columns, lines: Lines, options: &Options) -> Self {
        Self { columns, lines, calendar: options.calendar.clone() }
    }

    fn read(&self, text: &str) -> Result<Content, Invalid> {
        let Columns { layout, spans } = &self.columns;
        let mut cells =
            cut(text, spans).ok_or_else(|| invalid!("its columns do not line up with the header"))?;
        let is_reached = |field| {
            layout.position(field).is_none_or(|position| {
                text.len() >= spans[position].end
                    || !cells[position].is_empty() && !text.ends_with(|c: char| c.is_ascii_digit())
            })
        };
        let is_cut = |cell: &str| cell.ends_with('+');
        let is_whole = [Field::End, Field::AllocCpus, Field::ElapsedRaw].into_iter().all(is_reached);
        let mut doubt = None;
        for (field, missing) in [
            (
                Field::Partition,
                Some(
                    "had a Partition cut short, so no factor of the rates on it applies; widen it with Partition%30",
                ),
            ),
            (
                Field::Qos,
                Some("had a QOS cut short, so no factor of the rates on it applies; widen it with QOS%30"),
            ),
            (
                Field::AllocTres,
                Some(
                    "had AllocTRES cut short, so GPUs, memory and billing are not charged; use sacct --parsable2",
                ),
            ),
            (Field::JobId, None),
            (Field::JobIdRaw, None),
        ] {
            let Some(position) = layout.position(field).filter(|position| is_cut(&cells[*position])) else {
                continue;
            };
            doubt = missing.or(doubt);
            if missing.is_none() && cells[position].contains('.') {
                return Ok(Content::Step);
            }
            // A better record can then fill it in.
            cells[position] = "".into();
        }
        let cut_short = |field| layout.position(field).filter(|position| is_cut(&cells[*position]));
        let content = row::read(layout, &cells, &self.calendar).map_err(|cause| {
            match cause.0.contains("no job id") || cause.0.contains("+\"") {
                true => invalid!("{cause}; a value may be cut short, so use sacct --parsable2"),
                false => cause,
            }
        })?;
        match (&content, cut_short(Field::User).or(cut_short(Field::Account))) {
            (Content::Step | Content::MeasuredStep(_), _) => Ok(content),
            _ if !is_whole => Err(invalid!("it breaks off")),
            (Content::Run { .. }, Some(position)) => {
                let name = &layout.columns[position].name;
                Err(invalid!(
                    "{name}: {} is cut short; widen it with {name}%30, or use sacct --parsable2",
                    quoted(&cells[position])
                ))
            }
            _ => Ok(content.doubted(doubt)),
        }
    }
}

/// `sacct` counts bytes, and an editor characters. `None` if neither puts a space before every column.
fn cut<'a>(text: &'a str, spans: &[Range<usize>]) -> Option<Vec<Cow<'a, str>>> {
    fn by<T: Copy + PartialEq>(
        units: &[T],
        space: T,
        spans: &[Range<usize>],
        show: impl Fn(&[T]) -> String,
    ) -> Option<Vec<Cow<'static, str>>> {
        let cell = |span: &Range<usize>| {
            let is_parted = units.get(span.end).is_none_or(|unit| *unit == space);
            is_parted.then(|| {
                show(&units[span.start.min(units.len())..span.end.min(units.len())]).trim().to_owned().into()
            })
        };
        spans.iter().map(cell).collect()
    }
    by(text.as_bytes(), b' ', spans, |bytes| String::from_utf8_lossy(bytes).into_owned())
        .or_else(|| by(&text.chars().collect::<Vec<_>>(), ' ', spans, |chars| chars.iter().collect()))
}

impl Format for FixedWidth {
    fn next_row(&mut self) -> Result<Option<Row>, LogError> {
        loop {
            // A line break in a name leaves a line that ends in that column, and one that makes up the width.
            let Columns { layout, spans } = &self.columns;
            let width = spans.last().map_or(0, |span| span.end + 1);
            let goes_on = |above: &str, next: &str| {
                let ends_in_text = |(span, column): (&Range<usize>, &super::layout::Column)| {
                    column.shape == Shape::FreeText
                        && [above, above.trim_end()].iter().any(|text| span.contains(&text.len()))
                };
                above.trim_end().len() + 1 + next.trim_end().len() <= width
                    && spans.iter().zip(&layout.columns).any(ends_in_text)
            };
            let Some(line) = self.lines.next_joined(goes_on)? else { return Ok(None) };
            match self.read(&line.text) {
                Ok(content) => return Ok(Some(Row::of(&line, Ok(content)))),
                // Files that were joined end to end each bring their header.
                Err(cause) => match Self::columns(&line, &mut self.lines)? {
                    Some(columns) => self.columns = columns,
                    None => return Ok(Some(Row::of(&line, Err(cause)))),
                },
            }
        }
    }
}
