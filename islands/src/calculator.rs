//! From jobs to what they cost.

use bursar_domain::rates::{Card, Job, Untyped};
use bursar_domain::{
    Amount, Calendar, Currency, GpuCounts, GpuType, Instant, Invalid, Run, counted, invalid,
    parse_clock_time, parse_count,
};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use crate::fields::{self, Typed, watch};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Prices {
    pub clusters: Vec<ClusterPrices>,
    pub now: Instant,
    /// Stands in for the centre's zone, whose rules would double the download.
    pub offset_seconds: i32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ClusterPrices {
    pub name: String,
    /// These are the cards in force.
    pub cards: Vec<Card>,
    /// The types of all its GPUs, if they are known.
    pub gpu_types: Vec<GpuType>,
    /// The queues that have a type of GPU, by their keys.
    pub queues: Vec<(String, GpuType)>,
}

impl ClusterPrices {
    fn untyped_in(&self, queue: Option<&str>) -> Untyped<'_> {
        match self.queues.iter().find(|(own, _)| queue.is_some_and(|queue| own.eq_ignore_ascii_case(queue))) {
            Some((_, only)) => Untyped::OneOf(std::slice::from_ref(only)),
            None if self.gpu_types.is_empty() => Untyped::Any,
            None => Untyped::OneOf(&self.gpu_types),
        }
    }
}

type Costs = Vec<(Currency, Amount)>;

fn text<'a>(typed: &'a Typed, id: &str) -> Option<&'a str> {
    typed.iter().find(|(own, _)| own == id).map(|(_, text)| text.trim()).filter(|text| !text.is_empty())
}

impl Prices {
    /// The number of jobs, the seconds of each, and their cost in each currency. `None` until cores and time are given.
    fn cost(&self, typed: &Typed) -> Result<Option<(i64, i64, Costs)>, Invalid> {
        let count =
            |id: &str| text(typed, id).map(|text| parse_count(text, 0..=Run::MAX_PROCESSORS)).transpose();
        let (Some(cores), Some(time)) = (count("cores")?, text(typed, "time_limit")) else { return Ok(None) };
        let is_chosen = |own: &&ClusterPrices| text(typed, "cluster").is_none_or(|chosen| chosen == own.name);
        let cluster =
            self.clusters.iter().find(is_chosen).ok_or_else(|| invalid!("the centre has no such cluster"))?;
        let gpus = count("gpus")?.unwrap_or(0);
        let job = Job {
            started_at: self.now,
            seconds: parse_clock_time(time)?,
            cores,
            gpus,
            gpu_types: &GpuCounts::checked(text(typed, "gpu_type").map(|name| (Some(name), gpus)))?,
            untyped: cluster.untyped_in(text(typed, "queue")),
            nodes: count("nodes")?,
            memory_mib: count("memory_gib")?.map(|gib| gib * 1024),
            billing: None,
            queue: text(typed, "queue"),
            qos: text(typed, "qos"),
            is_high_priority: false,
        };
        let (jobs, calendar) = (count("jobs")?.unwrap_or(1), Calendar::at_offset(self.offset_seconds));
        let cost =
            |card: &Card| Ok((card.currency.clone(), card.quote(&job, &calendar)?.amount.prorated(jobs, 1)?));
        Ok(Some((jobs, job.seconds, cluster.cards.iter().map(cost).collect::<Result<_, Invalid>>()?)))
    }

    /// The cost in the chosen currency, rounded up to a whole unit.
    pub fn amount_to_ask(&self, typed: &Typed) -> Option<String> {
        let (.., costs) = self.cost(typed).ok()??;
        let is_chosen = |currency: &Currency| currency.as_str() == text(typed, "currency").unwrap_or("SU");
        let (_, amount) = costs.into_iter().find(|(currency, _)| is_chosen(currency))?;
        Some(bursar_domain::grouped(
            amount.steps().unsigned_abs().div_ceil(Amount::STEPS_PER_UNIT.unsigned_abs()),
        ))
    }

    fn sentence(&self, typed: &Typed) -> String {
        match self.cost(typed) {
            Ok(None) => "Enter the cores and the time, and the cost appears here.".into(),
            Ok(Some((jobs, seconds, costs))) => {
                let costs: Vec<String> = costs
                    .iter()
                    .map(|(currency, amount)| format!("{} {currency}", amount.in_units()))
                    .collect();
                format!(
                    "{} of {} would cost {} at normal priority.",
                    counted(jobs, "job"),
                    bursar_domain::duration_in_words(seconds),
                    costs.join(" and ")
                )
            }
            Err(cause) => format!("The cost cannot be calculated: {cause}."),
        }
    }
}

/// With `fills`, it has a button that puts the cost into that field. Without a script, the form's handler does so.
#[island]
pub fn Calculator(prices: Prices, fields: Typed, fills: Option<String>) -> impl IntoView {
    let (typed, prices) = (watch(fields), StoredValue::new(prices));
    let button = move |id: String| {
        let fill = move |event: leptos::ev::MouseEvent| {
            event.prevent_default();
            prices.read_value().amount_to_ask(&typed.read()).inspect(|amount| fields::set(&id, amount));
        };
        view! {
            <button class="button quiet" name="step" value="calculate" on:click=fill>
                "Use this as the amount"
            </button>
        }
    };
    view! {
        <div class="calculator">
            <p role="status">{move || prices.read_value().sentence(&typed.read())}</p>
            {fills.map(button)}
        </div>
    }
}
