//! Fund codes: the accounts in a finance system that pay for a project, each for a share and for some days.

use std::fmt::{self, Display};
use std::str::FromStr;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::{Calendar, Instant, Invalid, Name, Period, Title, invalid, long_day, quoted};

const WHOLE: Decimal = Decimal::ONE_HUNDRED;
const MAX_IN_SPLIT: usize = 20;
const MAX_CODES: usize = 500;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FundCode {
    pub code: String,
    pub percent: Decimal,
    /// The period is of whole days.
    pub period: Period,
}

impl FundCode {
    /// Checks a code and its share, as they were typed.
    pub fn new(code: &str, percent: Decimal, period: Period) -> Result<Self, Invalid> {
        let code = Name::as_seen(code)
            .parse::<Title>()
            .map_err(|cause| invalid!("in a fund code, {cause}"))?
            .to_string();
        if percent <= Decimal::ZERO || percent > WHOLE || percent.normalize().scale() > 2 {
            return Err(invalid!(
                "the share of {}, {percent}%, must be above 0 and at most 100, with up to two decimal places",
                quoted(&code)
            ));
        }
        Ok(Self { code, percent: percent.normalize(), period })
    }
}

/// Codes that share the bill between them. It reads and displays as `NSF-200 60%; DOE-300 40%`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Split(Vec<(String, Decimal)>);

impl Split {
    /// A code that is alone needs no share.
    pub fn new(parts: Vec<(String, Option<Decimal>)>) -> Result<Self, Invalid> {
        if parts.is_empty() || parts.len() > MAX_IN_SPLIT {
            return Err(invalid!("give from 1 to {MAX_IN_SPLIT} fund codes"));
        }
        let mut split: Vec<(String, Decimal)> = Vec::new();
        for (code, percent) in &parts {
            let percent = percent.or((parts.len() == 1).then_some(WHOLE));
            let percent = percent.ok_or_else(|| {
                invalid!("the fund code {} has no share; add one after it, like 60%", quoted(code))
            })?;
            let FundCode { code, percent, .. } = FundCode::new(code, percent, Period::ALWAYS)?;
            if split.iter().any(|(other, _)| *other == code) {
                return Err(invalid!("the fund code {} is there twice", quoted(&code)));
            }
            split.push((code, percent));
        }
        match split.iter().map(|(_, percent)| percent).sum::<Decimal>().normalize() {
            sum if sum == WHOLE => Ok(Self(split)),
            sum => Err(invalid!("the shares of the fund codes add up to {sum}%, not 100%")),
        }
    }

    /// Reads codes that are parted by line breaks or semicolons, or by a comma after a share.
    pub fn parts(text: &str) -> Result<Vec<(String, Option<Decimal>)>, Invalid> {
        let pieces = text.split(['\n', ';']).flat_map(|line| line.split_inclusive('%'));
        let pieces = pieces
            .map(|piece| piece.trim_start_matches([',', ')', ' ']).trim())
            .filter(|piece| !piece.is_empty());
        let part = |piece: &str| {
            let Some(shared) = piece.strip_suffix('%') else { return Ok((piece.to_owned(), None)) };
            let unreadable =
                || invalid!("{} is not a fund code and its share, like NSF-200 60%", quoted(piece));
            let (code, percent) =
                shared.trim_end().rsplit_once(char::is_whitespace).ok_or_else(unreadable)?;
            let percent = Self::percent(percent.trim_start_matches('(')).map_err(|_| unreadable())?;
            Ok((code.trim_end().trim_end_matches([',', ':']).to_owned(), Some(percent)))
        };
        pieces.map(part).collect()
    }

    /// Reads a share, with or without its sign, and with a decimal point or comma.
    pub fn percent(text: &str) -> Result<Decimal, Invalid> {
        let number = text.trim_end_matches('%').trim().replace(',', ".");
        number.parse().map_err(|_| invalid!("{} is not a share like 60%", quoted(text)))
    }

    pub fn codes(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(code, _)| code.as_str())
    }
}

impl FromStr for Split {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        Self::new(Self::parts(text)?)
    }
}

impl Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0[..] {
            [(only, percent)] if *percent == WHOLE => f.write_str(only),
            all => f.write_str(
                &Vec::from_iter(all.iter().map(|(code, percent)| format!("{code} {percent}%"))).join("; "),
            ),
        }
    }
}

/// All of a project's codes, past and future.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FundCodes(Vec<FundCode>);

impl FundCodes {
    /// Days on which the shares add up to less than 100% are gaps, but each code must have some day that is not one.
    pub fn new(codes: Vec<FundCode>, calendar: &Calendar) -> Result<Self, Invalid> {
        if codes.len() > MAX_CODES {
            return Err(invalid!("a project can have up to {MAX_CODES} fund codes"));
        }
        let all = Self(codes);
        let covered = all.covered();
        let is_idle = |code: &FundCode| covered.iter().all(|days| days.overlap(code.period).is_none());
        for (period, split) in all.splits() {
            let sum = split.0.iter().map(|(_, percent)| percent).sum::<Decimal>().normalize();
            if sum > WHOLE || all.at(period.start).any(is_idle) {
                let since = (period.start > Instant::EARLIEST)
                    .then(|| format!("from {}, ", long_day(calendar.day_of(period.start))));
                return Err(invalid!(
                    "{}the shares of the fund codes ({split}) add up to {sum}%, not 100%",
                    since.unwrap_or_default()
                ));
            }
        }
        Ok(all)
    }

    pub fn all(&self) -> &[FundCode] {
        &self.0
    }

    /// The codes that pay on a day. There are none in a gap.
    pub fn paying(&self, at: Instant) -> Vec<&FundCode> {
        if self.is_whole(at) { self.at(at).collect() } else { Vec::new() }
    }

    /// Each stretch of days with the same codes, the earliest first.
    pub fn splits(&self) -> Vec<(Period, Split)> {
        let pieces =
            Period::ALWAYS.cut_at(self.0.iter().flat_map(|code| [code.period.start, code.period.end]));
        let split = |piece: Period| {
            (piece, Split(self.at(piece.start).map(|each| (each.code.clone(), each.percent)).collect()))
        };
        pieces.into_iter().map(split).filter(|(_, split)| !split.0.is_empty()).collect()
    }

    /// The unbroken stretches of days on which the codes add up to 100%.
    pub fn covered(&self) -> Vec<Period> {
        let whole: Vec<Period> = self
            .splits()
            .into_iter()
            .map(|(period, _)| period)
            .filter(|period| self.is_whole(period.start))
            .collect();
        let chains = whole.chunk_by(|one, next| one.end == next.start);
        chains.filter_map(|chain| chain.iter().copied().reduce(Period::hull)).collect()
    }

    /// When the next gap begins, if the instant is not in one.
    pub fn next_gap(&self, at: Instant) -> Option<Instant> {
        self.covered()
            .into_iter()
            .find(|days| days.contains(at))
            .map(|days| days.end)
            .filter(|end| *end < Instant::LATEST)
    }

    /// Gives the period these codes. Those that it interrupts go on after it if it is over by `now`, since that corrects
    /// the past. Otherwise they end, so that an old code never comes back unasked. Codes that begin after it stay.
    pub fn replace(&mut self, period: Period, split: Option<&Split>, now: Instant) {
        let stays = |code: &&FundCode| {
            code.period.start >= period.end || (period.end <= now && code.period.end > period.end)
        };
        let rest = |code: &FundCode| FundCode {
            period: Period { start: code.period.start.max(period.end), ..code.period },
            ..code.clone()
        };
        let later: Vec<FundCode> = self.0.iter().filter(stays).map(rest).collect();
        self.0.retain(|code| code.period.start < period.start);
        self.0.iter_mut().for_each(|code| code.period.end = code.period.end.min(period.start));
        let new = split.iter().flat_map(|split| split.0.iter().cloned()).map(|(code, percent)| FundCode {
            code,
            percent,
            period,
        });
        for code in new.chain(later) {
            let goes_on = |earlier: &&mut FundCode| {
                (&earlier.code, earlier.percent, earlier.period.end)
                    == (&code.code, code.percent, code.period.start)
            };
            match self.0.iter_mut().find(goes_on) {
                Some(earlier) => earlier.period.end = code.period.end,
                None => self.0.push(code),
            }
        }
    }

    fn at(&self, at: Instant) -> impl Iterator<Item = &FundCode> {
        self.0.iter().filter(move |code| code.period.contains(at))
    }

    fn is_whole(&self, at: Instant) -> bool {
        self.at(at).map(|code| code.percent).sum::<Decimal>() == WHOLE
    }
}
