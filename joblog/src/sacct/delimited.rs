//! Rows with a delimiter. `sacct` escapes neither that nor line breaks in names.

use bursar_domain::{Calendar, Invalid, invalid};

use super::steps::Steps;
use super::{Layout, split};
use crate::lines::{Line, Lines, MAX_LINE_BYTES, MAX_LINES_IN_ROW};
use crate::{Content, Format, LogError, Options, Row};

pub struct Delimited {
    layout: Layout,
    lines: Lines,
    calendar: Calendar,
    /// The row above ended in free text, which may go on in the next line.
    text_may_go_on: bool,
    steps: Steps,
}

impl Delimited {
    pub fn new(layout: Layout, mut lines: Lines, options: &Options) -> Self {
        lines.max_bytes = layout.max_line_bytes();
        Self {
            layout,
            lines,
            calendar: options.calendar.clone(),
            text_may_go_on: false,
            steps: Steps::default(),
        }
    }

    fn read(&self, text: &str) -> Result<Content, Invalid> {
        split::read_row(&self.layout, text, &self.calendar)
    }

    /// Tries a short row together with the lines below it. If no such row reads, they stay unread.
    fn read_rejoined(&mut self, first: &str) -> Result<Option<(String, Content)>, LogError> {
        let mut text = first.to_owned();
        let mut taken: Vec<Line> = Vec::new();
        while taken.len() < MAX_LINES_IN_ROW
            && text.len() < MAX_LINE_BYTES
            && self.layout.breaks_off_in_free_text(&text)
            && let Some(next) = self.lines.next()?
        {
            // A row that was cut short must not swallow the one below it, good or bad.
            let closes_quotes = self.layout.has_quotes
                && [&text, &next.text].iter().all(|part| part.matches('"').count() % 2 == 1);
            let stands_alone = !closes_quotes
                && (self.layout.looks_like_a_whole_row(&next.text) || self.read(&next.text).is_ok());
            text = format!("{text}\n{}", next.text);
            taken.push(next);
            if stands_alone {
                break;
            }
            if let Ok(content) = self.read(&text) {
                return Ok(Some((text, content)));
            }
        }
        taken.into_iter().rev().for_each(|line| self.lines.put_back(line));
        Ok(None)
    }
}

impl Format for Delimited {
    fn next_row(&mut self) -> Result<Option<Row>, LogError> {
        while let Some(mut line) = self.lines.next()? {
            let content = match self.read(&line.text) {
                Ok(content) => Ok(content),
                Err(_) if self.layout.is_empty_row(&line.text) => continue,
                Err(_) if self.text_may_go_on && self.layout.is_one_cell(&line.text) => {
                    return Ok(Some(Row::of(&line, Ok(Content::Continuation))));
                }
                Err(cause) => {
                    // Files that were joined end to end each bring their header.
                    if let Some(layout) = Layout::from_header(&line.text, Some(&self.layout.delimiter)) {
                        self.layout = layout.map_err(|cause| invalid!("line {}: {cause}", line.number))?;
                        (self.text_may_go_on, self.lines.max_bytes) = (false, self.layout.max_line_bytes());
                        continue;
                    }
                    match self.read_rejoined(&line.text)? {
                        Some((whole, content)) => {
                            line.text = whole;
                            Ok(content)
                        }
                        None => Err(cause),
                    }
                }
            };
            self.text_may_go_on = content.is_ok() && self.layout.ends_in_free_text(&line.text);
            let row = Row::of(&line, content);
            let id = match &row.content {
                _ if !self.layout.may_have_decimal_ids() => None,
                Content::Run { reported, .. } => Some(reported.run.job_id.clone()),
                _ => self.layout.id_in(&line.text),
            };
            let Some(id) = id else { return Ok(Some(row)) };
            if let Some(row) = self.steps.sort(&id, row) {
                return Ok(Some(row));
            }
        }
        Ok(self.steps.release())
    }
}
