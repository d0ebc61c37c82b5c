//! Sentences about a project's storage.

use bursar_bank::books::storage::Holding;
use bursar_bank::reports::storage::StorageState;
use bursar_domain::requests::Space;
use bursar_domain::storage::{Bytes, Size};
use bursar_domain::{Amount, Calendar, counted, grouped, long_day};

use super::percent;

/// Words what is asked for or awarded, as in `5 TB more on work`.
pub(crate) fn more(tb: Amount, space: &Space) -> String {
    format!("{} more on {}", Size { bytes: Bytes::of_tb(tb), files: space.files }, space.filesystem)
}

/// Returns the CSS class that colours a state.
pub(crate) fn tone(state: StorageState) -> &'static str {
    match state {
        StorageState::WithinQuota => "good",
        StorageState::NearlyFull | StorageState::Missing => "caution",
        StorageState::OverQuota | StorageState::Ended => "bad",
        StorageState::Closed | StorageState::NotMeasured | StorageState::NoQuota => "neutral",
    }
}

fn project(own: &Holding) -> &str {
    own.project.as_ref().map_or(&own.name, |(_, name)| name)
}

/// Says how much is used of the space, or of the files if they are nearer to their limit. It has no full stop.
pub(crate) fn standing(filesystem: &str, own: &Holding) -> String {
    let (name, used) = (project(own), own.bytes().readable());
    let files = own.used().and_then(|used| used.files).zip(own.quota.and_then(|quota| quota.files));
    match (own.quota, own.space_share(), own.files_share().zip(files)) {
        (_, space, Some((share, (files, most)))) if Some(share) > space => {
            format!(
                "{name} has {} on {filesystem}, which is {} of the {} that it may have",
                counted(files, "file"),
                percent(share),
                grouped(most)
            )
        }
        (Some(quota), Some(share), _) => {
            format!(
                "{name} uses {used} on {filesystem}, which is {} of its quota of {}",
                percent(share),
                quota.bytes.readable()
            )
        }
        (Some(quota), ..) => format!(
            "{name} has a quota of {} on {filesystem}, and no snapshot has its directory yet",
            quota.bytes.readable()
        ),
        (None, ..) if own.has_ended && !own.is_closed => {
            format!("{name} uses {used} on {filesystem}, where its quota has ended")
        }
        (None, ..) => format!("{name} uses {used} on {filesystem}"),
    }
}

/// Says how fast use grows, and when that fills the quota.
pub(crate) fn growth(own: &Holding, calendar: &Calendar) -> Option<String> {
    let bytes = own.growth()?.bytes;
    let change = match bytes.0 {
        0 => "The space used has not changed lately.".into(),
        1.. => format!("Use is growing by {} a month.", bytes.readable()),
        _ => format!("Use is shrinking by {} a month.", Bytes(-bytes.0).readable()),
    };
    let what = if bytes > Bytes::ZERO {
        "At the recent rate"
    } else {
        "At the rate at which files are being added,"
    };
    let full = own
        .full_at()
        .map(|at| format!(" {what} the quota is full around {}.", long_day(calendar.day_of(at))));
    Some(change + &full.unwrap_or_default())
}

/// Says when the quota next ends or gets smaller. It has no full stop.
pub(crate) fn fall(filesystem: &str, own: &Holding, calendar: &Calendar) -> Option<String> {
    let (fall, name) = (own.fall?, project(own));
    let last_day = long_day(calendar.last_day(fall.period));
    Some(match fall.to {
        Some(size) => {
            format!("The quota of {name} on {filesystem} falls to {} after {last_day}", size.bytes.readable())
        }
        None => format!("The quota of {name} on {filesystem} ends on {last_day}"),
    })
}
