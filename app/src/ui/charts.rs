//! A [`Table`] as a plotly figure: the first column is the x axis, and each other one a trace.

use bursar_bank::reports::stats::{Chart, Shape};
use bursar_bank::tables::table::{Cell, Table, Value};
use bursar_domain::Unit;
use plotly::common::{DashType, Fill, Line, Marker, Mode, Orientation, Title};
use plotly::layout::{
    Axis, AxisType, BarMode, BarNorm, HoverMode, Layout, Legend, Margin, RangeMode, TraceOrder,
};
use plotly::{Bar, Scatter, Traces};

use crate::portal::visit::Visit;
use crate::ui::html::{Html, html};
use crate::ui::table;

/// These colours follow Okabe and Ito: colour-blind readers can tell them apart, and they show on light and
/// dark.
const PALETTE: [&str; 6] = ["#2b7bba", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#8a93a3"];
/// A chart uses these colours when it has more traces than the palette has colours.
const MORE_COLOURS: [&str; 6] = ["#d55e00", "#b8a900", "#8c6bd1", "#44aa99", "#aa4499", "#997700"];
const DASHES: [DashType; 4] = [DashType::Solid, DashType::Dash, DashType::DashDot, DashType::LongDash];
const OUTLOOK_COLOUR: &str = "#d55e00";

/// This replaces the crate's own `Plot`, which copies all of plotly.js each time that one is made.
#[derive(serde::Serialize)]
pub(crate) struct Plot {
    data: Traces,
    layout: Layout,
}

/// Draws a burn-down. The table's columns must be: left, even pace, outlook, and the two ends of the
/// outlook's range.
pub(crate) fn burn_down(table: &Table) -> Plot {
    let data = Data::of(table);
    let lines = [
        Line::new().color(PALETTE[0]).width(2.5),
        Line::new().color(PALETTE[5]).width(1.5).dash(DashType::Dash),
        Line::new().color(OUTLOOK_COLOUR).width(2.5).dash(DashType::Dot),
    ];
    let mut plot = data.plot(AxisType::Date, "left");
    for (index, (name, values)) in data
        .series
        .iter()
        .skip(lines.len())
        .enumerate()
        .filter(|(_, (_, values))| values.iter().any(Option::is_some))
    {
        let (days, values): (Vec<String>, Vec<f64>) =
            data.labels.iter().zip(values).filter_map(|(day, value)| Some((day.clone(), (*value)?))).unzip();
        let edge = Scatter::new(days, values)
            .name(name)
            .mode(Mode::Lines)
            .line(Line::new().width(0.0))
            .show_legend(false)
            .hover_template(data.hover());
        plot.data.push(if index == 0 {
            edge
        } else {
            edge.fill(Fill::ToNextY).fill_color("rgba(213,94,0,0.15)")
        });
    }
    for (index, ((name, values), line)) in data.series.iter().zip(lines).enumerate() {
        let count = values.iter().flatten().count();
        let trace = Scatter::new(data.labels.clone(), values.clone())
            .name(name)
            .mode(if count == 1 { Mode::Markers } else { Mode::Lines })
            .line(line)
            .hover_template(data.hover());
        if count > 0 {
            plot.data.push(if index == 0 {
                trace.fill(Fill::ToZeroY).fill_color("rgba(43,123,186,0.13)")
            } else {
                trace
            });
        }
    }
    plot
}

pub(crate) fn stacked_bars(table: &Table) -> Plot {
    let data = Data::of(table);
    let mut plot = data.plot(AxisType::Category, "used");
    let used = data.series.iter().filter(|(_, values)| values.iter().flatten().any(|value| *value != 0.0));
    for ((name, values), colour) in used.zip(PALETTE) {
        let trace = Bar::new(data.labels.clone(), values.clone()).name(name);
        plot.data.push(trace.marker(Marker::new().color(colour)).hover_template(data.hover()));
    }
    plot
}

/// Lines differ in their dashes too. The period before, and capacity, are dotted whatever the shape.
fn plot_of(visit: &Visit, Chart { shape, unit, table, undrawn, .. }: &Chart) -> Plot {
    let data = Data::of(table);
    let is_dated = matches!(table.rows[0][0].value, Value::Day(_));
    let mut plot = data.plot(if is_dated { AxisType::Date } else { AxisType::Category }, unit);
    plot.layout = plot
        .layout
        .bar_mode(if *shape == Shape::Bars { BarMode::Group } else { BarMode::Stack })
        .bar_gap(0.2);
    if *shape == Shape::Shares {
        plot.layout = plot.layout.bar_norm(BarNorm::Percent).y_axis(value_axis("% of the total"));
    }
    let mut colours = PALETTE[..5].iter().chain(&MORE_COLOURS).copied().cycle();
    for (index, ((name, values), column)) in data.series.iter().zip(&table.columns[1..]).enumerate() {
        let is_reference = matches!(column.key.as_str(), "before" | "capacity");
        let is_blank = values.iter().flatten().all(|value| *value == 0.0)
            && (data.series.len() > 1 || values.iter().all(Option::is_none));
        if is_blank || undrawn.contains(&column.key) || (is_reference && *shape == Shape::Shares) {
            continue;
        }
        let colour = if column.key == "before" {
            OUTLOOK_COLOUR
        } else if is_reference || column.key == "others" {
            PALETTE[5]
        } else {
            colours.next().unwrap_or_default()
        };
        // A point's address rides in its hover text, which the template does not show.
        let link = |row: &Vec<Cell>| {
            row[index + 1].link.as_ref().map(|link| table::destination(visit, link)).unwrap_or_default()
        };
        let (links, hover): (Vec<String>, _) = (
            table.rows.iter().map(link).collect(),
            if *shape == Shape::Shares { "%{y:.1f}%".into() } else { data.hover() },
        );
        if is_reference || *shape == Shape::Lines {
            let line = Line::new().color(colour).width(2.0).dash(if is_reference {
                DashType::Dot
            } else {
                DASHES[plot.data.len() % DASHES.len()].clone()
            });
            let mode = if values.iter().flatten().count() <= 30 { Mode::LinesMarkers } else { Mode::Lines };
            plot.data.push(
                Scatter::new(data.labels.clone(), values.clone())
                    .name(name)
                    .mode(mode)
                    .line(line)
                    .hover_template(hover)
                    .hover_text_array(links),
            );
        } else {
            let trace =
                Bar::new(data.labels.clone(), values.clone()).name(name).marker(Marker::new().color(colour));
            plot.data.push(trace.hover_template(hover).hover_text_array(links));
        }
    }
    plot
}

/// Shows a card with the chart's title, its finding, the chart itself and its table.
pub(crate) fn card(visit: &Visit, chart: &Chart) -> Html {
    let Chart { id, finding, shape, table, .. } = chart;
    let content = (!table.rows.is_empty()).then(|| match shape {
        Shape::Table => {
            let mut shown = table.clone();
            shown.remove_blank_columns();
            html! { <div class="uncaptioned">{table::html(visit, id, &shown)}</div> }
        }
        _ => self::chart(
            visit,
            id,
            &plot_of(visit, chart),
            format!("A chart: {}. {finding}", table.caption),
            table,
        ),
    });
    html! {
        <section class="card">
            <h2>{table.caption.clone()}</h2>
            <p class="finding">{finding.clone()}</p>
            {content}
        </section>
    }
}

/// Shows a chart with its table folded beneath it. A script draws the chart from the `data-figure` attribute.
pub(crate) fn chart(
    visit: &Visit,
    id: &'static str,
    plot: &Plot,
    description: String,
    table: &Table,
) -> Html {
    html! {
        <div
            class="chart"
            role="img"
            aria-label=description
            data-figure=serde_json::to_string(plot).unwrap_or_default()
        ></div>
        <details open=table::is_sorted_or_paged(visit, id)>
            <summary>"Show as a table"</summary>
            {table::html(visit, id, table)}
        </details>
    }
}

struct Data {
    labels: Vec<String>,
    series: Vec<(String, Vec<Option<f64>>)>,
    unit: String,
    /// The x axis has this title if its labels do not explain themselves.
    heading: String,
}

impl Data {
    fn of(table: &Table) -> Self {
        let amount = |value: &Value| match value {
            Value::Amount(amount, currency) => Some((*amount, currency.to_string())),
            _ => None,
        };
        let largest =
            table.rows.iter().flatten().filter_map(|cell| amount(&cell.value)).max().unwrap_or_default();
        let (prefix, units_each) = match Unit::suiting([largest.0]) {
            Unit::Thousands if largest.1 == "SU" => ("k", 1e3),
            Unit::Millions if largest.1 == "SU" => ("M", 1e6),
            _ => ("", 1.0),
        };
        let point = |value: &Value| {
            let number = match value {
                Value::Amount(amount, _) => amount.approximate_units() / units_each,
                Value::Count(count) => *count as f64,
                Value::Bytes(bytes) => f64::try_from(bytes.in_tb()).ok()?,
                Value::Decimal(number) => f64::try_from(*number).ok()?,
                Value::Share(share) => share.approximate() * 100.0,
                _ => return None,
            };
            Some((number * 1e5).round() / 1e5)
        };
        let has_shares = table.rows.iter().flatten().any(|cell| matches!(cell.value, Value::Share(_)));
        let has_bytes = table.rows.iter().flatten().any(|cell| matches!(cell.value, Value::Bytes(_)));
        let label = |value: &Value| match value {
            // Months are written the way plotly.js writes them on an axis of days.
            Value::Month(month) => month.first_day().strftime("%b %Y").to_string(),
            // A week is labelled by its first day within the period, so that the axis does not begin before the period.
            Value::Week(_, first, _) => {
                first.strftime(if table.rows.len() > 50 { "%-d %b %Y" } else { "%-d %b" }).to_string()
            }
            value => as_plain_text(&table::plain(value, &table.calendar)),
        };
        let series = table.columns.iter().enumerate().skip(1).map(|(index, column)| {
            (as_plain_text(&column.title), table.rows.iter().map(|row| point(&row[index].value)).collect())
        });
        Self {
            labels: table.rows.iter().map(|row| label(&row[0].value)).collect(),
            series: series.collect(),
            heading: if table.columns[0].key == "week"
                && matches!(table.rows.first().map(|row| &row[0].value), Some(Value::Week(..)))
            {
                "Week beginning".into()
            } else if table.columns[0].key == "class" {
                table.columns[0].title.clone()
            } else {
                String::new()
            },
            unit: if has_shares {
                "%".into()
            } else if has_bytes {
                "TB".into()
            } else {
                as_plain_text(&format!("{prefix}{}", largest.1))
            },
        }
    }

    fn hover(&self) -> String {
        format!("%{{y:,.3~f}} {}", self.unit)
    }

    fn plot(&self, x_type: AxisType, what: &str) -> Plot {
        let legend = Legend::new().orientation(Orientation::Horizontal).trace_order(TraceOrder::Normal);
        let layout = Layout::new()
            .margin(Margin::new().left(8).right(8).top(8).bottom(8))
            .hover_mode(HoverMode::XUnified)
            .bar_mode(BarMode::Stack)
            .bar_gap(0.35)
            .show_legend(true)
            .legend(legend.x(0.0).y(1.02).y_anchor(plotly::common::Anchor::Bottom))
            .x_axis(
                axis()
                    .type_(x_type)
                    .show_grid(false)
                    .n_ticks(if self.labels.len() > 14 { 9 } else { 14 })
                    .title(Title::with_text(&self.heading)),
            )
            .y_axis(value_axis(format!("{} {what}", self.unit).trim()));
        Plot { data: Traces::new(), layout }
    }
}

fn axis() -> Axis {
    Axis::new().fixed_range(true).auto_margin(true)
}

fn value_axis(title: &str) -> Axis {
    axis().title(Title::with_text(title)).range_mode(RangeMode::ToZero).tick_format(",~f")
}

/// Escapes a label, because plotly.js reads HTML tags in its labels.
fn as_plain_text(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
