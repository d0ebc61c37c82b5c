//! How forecasts compare with what then happened.

/// Sums over some forecasts.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Score {
    pub forecasts: i64,
    pub ran_out: i64,
    /// The forecasts that named a likely day, and those of them whose range held the outcome.
    pub named_a_day: i64,
    pub range_held: i64,
    chances: f64,
    squared_errors: f64,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Record {
    /// The forecasts by their stated chance: under 20%, under 40%, and so on.
    pub fifths: [Score; 5],
    pub all: Score,
}

impl Record {
    /// Counts a forecast, with the day on which the funds did run out, if they did. A range with no latest day allows
    /// that they last.
    pub fn add<Day: Ord>(&mut self, chance: f64, range: [Option<Day>; 3], ran_out: Option<Day>) {
        let [earliest, likely, latest] = range;
        let is_held = match &ran_out {
            Some(day) => {
                earliest.is_some_and(|first| first <= *day) && latest.is_none_or(|last| *day <= last)
            }
            None => latest.is_none(),
        };
        for score in [&mut self.fifths[crate::unsigned((chance * 5.0) as i64).min(4)], &mut self.all] {
            score.forecasts += 1;
            score.ran_out += i64::from(ran_out.is_some());
            score.named_a_day += i64::from(likely.is_some());
            score.range_held += i64::from(likely.is_some() && is_held);
            score.chances += chance;
            score.squared_errors += (chance - f64::from(ran_out.is_some())).powi(2);
        }
    }
}

impl Score {
    pub fn mean_chance(&self) -> Option<f64> {
        (self.forecasts > 0).then(|| self.chances / self.forecasts as f64)
    }

    /// The Brier skill score: 1 is perfect, and 0 is no better than always stating the share that ran out. There is none
    /// if all the outcomes were the same.
    pub fn skill(&self) -> Option<f64> {
        let of_base_rate = (self.ran_out * (self.forecasts - self.ran_out)) as f64 / self.forecasts as f64;
        (of_base_rate > 0.0).then(|| 1.0 - self.squared_errors / of_base_rate)
    }
}
