//! Cuts a row into cells. Where names hold the delimiter, it takes the split under which the
//! typed columns read.

use std::borrow::Cow;
use std::collections::HashSet;

use bursar_domain::{Calendar, Invalid, invalid};

use super::layout::{Layout, Shape};
use super::{row, values};
use crate::Content;

const MOST_DELIMITERS_IN_TEXT: usize = 200;

pub fn read_row(layout: &Layout, text: &str, calendar: &Calendar) -> Result<Content, Invalid> {
    let pieces = layout.pieces(text);
    let (found, wanted) = (pieces.len(), layout.columns.len());
    if found == wanted {
        return row::read(layout, &pieces, calendar);
    }
    let miscounted = || invalid!("it has {found} fields where {wanted} are expected");
    if found < wanted || found - wanted > MOST_DELIMITERS_IN_TEXT {
        return Err(miscounted());
    }
    let read = |greedy: bool| {
        let mut search =
            Search { layout, pieces: &pieces, greedy, cells: Vec::new(), dead_ends: HashSet::new() };
        if !search.fits_from(0) {
            return Err(miscounted());
        }
        row::read(layout, &search.cells, calendar)
    };
    // The two extreme splits bound all the others.
    let (longest_first, longest_last) = (read(true)?, read(false)?);
    if bills_alike(&longest_first, &longest_last) {
        Ok(longest_first)
    } else {
        Err(invalid!("its text holds the delimiter, and it can be read in two ways; use sacct --delimiter"))
    }
}

fn bills_alike(one: &Content, other: &Content) -> bool {
    let nameless = |content: &Content| {
        let mut content = content.clone();
        if let Content::Run { reported, .. } = &mut content {
            reported.run.job_name = None;
        }
        content
    };
    nameless(one) == nameless(other)
}

struct Search<'a> {
    layout: &'a Layout,
    pieces: &'a [Cow<'a, str>],
    /// Whether free text takes as many pieces as it can, or as few.
    greedy: bool,
    cells: Vec<Cow<'a, str>>,
    dead_ends: HashSet<(usize, usize)>,
}

impl Search<'_> {
    /// Whether the pieces from `piece` on fill the columns that have no cell yet.
    fn fits_from(&mut self, piece: usize) -> bool {
        let position = self.cells.len();
        let Some(column) = self.layout.columns.get(position) else {
            return piece == self.pieces.len();
        };
        if !self.dead_ends.insert((position, piece)) {
            return false;
        }
        let spare = (self.pieces.len() - piece) - (self.layout.columns.len() - position);
        let most_extra = if column.shape == Shape::FreeText { spare } else { 0 };
        if !values::has_shape(&self.pieces[piece], column.shape) {
            return false;
        }
        for step in 0..=most_extra {
            let end = piece + 1 + if self.greedy { most_extra - step } else { step };
            self.cells.push(Cow::Borrowed(""));
            if self.fits_from(end) {
                self.cells[position] = Cow::Owned(self.pieces[piece..end].join(&self.layout.delimiter));
                return true;
            }
            self.cells.pop();
        }
        false
    }
}
