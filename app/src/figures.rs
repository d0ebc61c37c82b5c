//! A [`Table`] as a plotly figure: the first column is the x axis, and each other one a trace.

use bursar_bank::table::{Table, Value};
use bursar_domain::Amount;
use leptos::prelude::*;
use plotly::common::{DashType, Fill, Line, Marker, Mode, Orientation, Title};
use plotly::layout::{Axis, AxisType, BarMode, HoverMode, Layout, Legend, Margin, RangeMode, TraceOrder};
use plotly::{Bar, Plot, Scatter};

use crate::table;
use crate::visit::Visit;

/// After Okabe and Ito: distinct to the colour-blind, and visible on light and dark.
const PALETTE: [&str; 6] = ["#2b7bba", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#8a93a3"];
const OUTLOOK_COLOUR: &str = "#d55e00";

/// Expects the columns of a burn-down: left, even pace, outlook.
pub fn burn_down(table: &Table) -> Plot {
    let data = Data::of(table);
    let lines = [
        Line::new().color(PALETTE[0]).width(2.5),
        Line::new().color(PALETTE[5]).width(1.5).dash(DashType::Dash),
        Line::new().color(OUTLOOK_COLOUR).width(2.5).dash(DashType::Dot),
    ];
    let mut plot = data.plot(AxisType::Date, "left");
    for (index, ((name, values), line)) in data.series.iter().zip(lines).enumerate() {
        let count = values.iter().flatten().count();
        let trace = Scatter::new(data.labels.clone(), values.clone())
            .name(name)
            .mode(if count == 1 { Mode::Markers } else { Mode::Lines })
            .line(line)
            .hover_template(data.hover());
        if count > 0 {
            plot.add_trace(if index == 0 {
                trace.fill(Fill::ToZeroY).fill_color("rgba(43,123,186,0.13)")
            } else {
                trace
            });
        }
    }
    plot
}

pub fn stacked_bars(table: &Table) -> Plot {
    let data = Data::of(table);
    let mut plot = data.plot(AxisType::Category, "used");
    for ((name, values), colour) in data.series.iter().zip(PALETTE) {
        let trace = Bar::new(data.labels.clone(), values.clone()).name(name);
        plot.add_trace(trace.marker(Marker::new().color(colour)).hover_template(data.hover()));
    }
    plot
}

/// The figure, with its table folded beneath it. The script draws what the attribute holds.
pub fn figure(visit: &Visit, id: &'static str, plot: &Plot, description: String, table: &Table) -> AnyView {
    view! {
        <div class="chart" role="img" aria-label=description data-figure=plot.to_json()></div>
        <details open=table::is_being_browsed(visit, id)>
            <summary>"Show as a table"</summary>
            {table::html(visit, id, table)}
        </details>
    }
    .into_any()
}

struct Data {
    labels: Vec<String>,
    series: Vec<(String, Vec<Option<f64>>)>,
    unit: String,
}

impl Data {
    fn of(table: &Table) -> Self {
        let amount = |value: &Value| match value {
            Value::Amount(amount, currency) => Some((*amount, currency.to_string())),
            _ => None,
        };
        let largest =
            table.rows.iter().flatten().filter_map(|cell| amount(&cell.value)).max().unwrap_or_default();
        let (prefix, units_each) = if largest.1 == "SU" && largest.0 >= Amount::from_units(1000) {
            ("k", 1000.0)
        } else {
            ("", 1.0)
        };
        let point = |value: &Value| {
            amount(value).map(|(amount, _)| (amount.approximate_units() / units_each * 100.0).round() / 100.0)
        };
        let label = |value: &Value| match value {
            Value::Month(month) => month.label(),
            value => as_plain_text(&table::plain(value, &table.calendar)),
        };
        let series = table.columns.iter().enumerate().skip(1).map(|(index, column)| {
            (as_plain_text(&column.title), table.rows.iter().map(|row| point(&row[index].value)).collect())
        });
        Self {
            labels: table.rows.iter().map(|row| label(&row[0].value)).collect(),
            series: series.collect(),
            unit: as_plain_text(&format!("{prefix}{}", largest.1)),
        }
    }

    fn hover(&self) -> String {
        format!("%{{y:,.2f}} {}", self.unit)
    }

    fn plot(&self, x_type: AxisType, what: &str) -> Plot {
        let axis = || Axis::new().fixed_range(true).auto_margin(true);
        let y_title = Title::with_text(format!("{} {what}", self.unit));
        let legend = Legend::new().orientation(Orientation::Horizontal).trace_order(TraceOrder::Normal);
        let layout = Layout::new()
            .margin(Margin::new().left(8).right(8).top(8).bottom(8))
            .hover_mode(HoverMode::XUnified)
            .bar_mode(BarMode::Stack)
            .bar_gap(0.35)
            .show_legend(true)
            .legend(legend.x(0.0).y(1.02).y_anchor(plotly::common::Anchor::Bottom))
            .x_axis(axis().type_(x_type).show_grid(false))
            .y_axis(axis().title(y_title).range_mode(RangeMode::ToZero).tick_format(",~f"));
        let mut plot = Plot::new();
        plot.set_layout(layout);
        plot
    }
}

/// plotly.js reads tags in its labels.
fn as_plain_text(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
