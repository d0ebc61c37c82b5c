//! Cuts a row into cells. Where names hold the delimiter, it takes the split under which the
//! typed columns read.

use std::borrow::Cow;
use std::collections::HashSet;

use bursar_domain::{Calendar, Invalid, invalid};

use super::layout::{Layout, Shape};
use super::{row, values};
use crate::Content;

const MAX_DELIMITERS_IN_TEXT: usize = 200;
const MAX_SPLITS: usize = 500;

pub fn read_row(layout: &Layout, text: &str, calendar: &Calendar) -> Result<Content, Invalid> {
    let pieces = layout.pieces(text);
    let (found, wanted) = (pieces.len(), layout.columns.len());
    if found == wanted {
        return row::read(layout, &pieces, calendar);
    }
    let miscounted = || invalid!("it has {found} fields where {wanted} are expected");
    if found < wanted || found - wanted > MAX_DELIMITERS_IN_TEXT {
        return Err(miscounted());
    }
    let mut search =
        Search { layout, pieces: &pieces, ends: Vec::new(), splits: Vec::new(), dead_ends: HashSet::new() };
    search.go_on_from(0);
    let read = |ends: &Vec<usize>| {
        let starts = std::iter::once(&0).chain(ends);
        let cells =
            starts.zip(ends).map(|(&start, &end)| Cow::Owned(pieces[start..end].join(&layout.delimiter)));
        row::read(layout, &cells.collect::<Vec<_>>(), calendar)
    };
    let (readings, failures): (Vec<_>, Vec<_>) = search.splits.iter().map(read).partition(Result::is_ok);
    let readings: Vec<Content> = readings.into_iter().flatten().collect();
    match readings.last() {
        Some(last)
            if search.splits.len() < MAX_SPLITS && readings.iter().all(|other| bills_alike(last, other)) =>
        {
            Ok(last.clone())
        }
        Some(_) => Err(invalid!(
            "its text holds the delimiter, and it can be read in two ways; use sacct --delimiter"
        )),
        None => failures.into_iter().next().unwrap_or_else(|| Err(miscounted())),
    }
}

fn bills_alike(one: &Content, other: &Content) -> bool {
    let nameless = |content: &Content| {
        let mut content = content.clone();
        if let Content::Run { reported, doubt, .. } = &mut content {
            let run = &mut reported.run;
            (run.job_name, run.gpu_use_permille, run.idle_gpus, *doubt) = (None, None, None, None);
        }
        content
    };
    nameless(one) == nameless(other)
}

/// Finds the ways to share the pieces among the columns so that each has its shape.
struct Search<'a> {
    layout: &'a Layout,
    pieces: &'a [Cow<'a, str>],
    /// Where each column so far ends.
    ends: Vec<usize>,
    splits: Vec<Vec<usize>>,
    dead_ends: HashSet<(usize, usize)>,
}

impl Search<'_> {
    fn go_on_from(&mut self, piece: usize) {
        let position = self.ends.len();
        let Some(column) = self.layout.columns.get(position) else {
            self.splits.extend((piece == self.pieces.len()).then(|| self.ends.clone()));
            return;
        };
        let found_before = self.splits.len();
        if found_before >= MAX_SPLITS
            || self.dead_ends.contains(&(position, piece))
            || !values::has_shape(&self.pieces[piece], column.shape)
        {
            return;
        }
        let spare = (self.pieces.len() - piece) - (self.layout.columns.len() - position);
        for extra in 0..=if column.shape == Shape::FreeText { spare } else { 0 } {
            self.ends.push(piece + 1 + extra);
            self.go_on_from(piece + 1 + extra);
            self.ends.pop();
        }
        if self.splits.len() == found_before {
            self.dead_ends.insert((position, piece));
        }
    }
}
