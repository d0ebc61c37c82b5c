//! Small parts that several pages use.

use bursar_bank::alerts::{Health, Status};
use bursar_domain::Share;
use bursar_domain::books::Pot;
use leptos::component;

use crate::html::{Html, html};
use crate::phrases::{elapsed_label, percent};

/// The class that colours a status. Its words always stand beside it.
pub fn tone(status: Status) -> &'static str {
    match status {
        Status::OnPace | Status::Recharging => "good",
        Status::Planned | Status::Closed => "neutral",
        Status::RunningOut | Status::OnOtherFunds => "caution",
        Status::Ahead | Status::NothingAvailable | Status::UsedUp => "bad",
    }
}

#[component]
pub fn Badge(tone: &'static str, label: &'static str) -> Html {
    html! { <span class=format!("badge {tone}")>{label}</span> }
}

/// A share as a bar. It is drawn in SVG because the content policy allows no inline style.
#[component]
pub fn Bar(share: Share, class: &'static str) -> Html {
    let width = format!("{:.1}%", share.approximate().clamp(0.0, 1.0) * 100.0);
    html! {
        <svg class=format!("bar {class}") aria-hidden="true"><rect width=width height="100%"></rect></svg>
    }
}

/// Used against elapsed, one above the other.
pub fn pace_bars(health: &Health) -> Html {
    let gauge = |label: &'static str, share: Share, class: &'static str| {
        html! {
            <div class="gauge"><dt>{label}</dt><dd><Bar share class/><b>{percent(share)}</b></dd></div>
        }
    };
    html! {
        <dl class="gauges">
            {gauge("Used", health.standing.used, tone(health.status()))}
            {gauge(elapsed_label(health), health.standing.elapsed, "time")}
        </dl>
    }
}

/// What is left of funds that have no pace: a recharging share, or a department's budget.
pub fn left_bar(pot: &Pot) -> Html {
    let share = Share::of(pot.remaining.steps(), pot.allocation.amount.steps()).unwrap_or_default();
    html! {
        <dl class="gauges"><div class="gauge"><dt>"Left"</dt><dd><Bar share class="steady"/><b>{percent(share)}</b></dd></div></dl>
    }
}

/// Says what will appear here, and how to get it.
#[component]
pub fn Empty(#[prop(into)] heading: String, children: Html) -> Html {
    html! { <div class="empty"><p class="empty-heading">{heading}</p>{children}</div> }
}

#[component]
pub fn Notice(children: Html) -> Html {
    html! { <p class="notice" role="status">{children}</p> }
}

/// An item of a list of what needs attention. `badge` is its tone and label.
pub fn attention(
    badge: (&'static str, &'static str),
    text: String,
    path: String,
    action: &'static str,
) -> Html {
    html! { <li><Badge tone=badge.0 label=badge.1/><p>{text}</p><a href=path>{action}</a></li> }
}

/// Text to copy: one click selects all of it.
pub fn secret_box(text: String) -> Html {
    html! { <p class="secret"><code>{text}</code></p> }
}

/// Each figure is a label, what it was and what it becomes.
pub fn before_and_after(figures: &[[String; 3]]) -> Option<Html> {
    let row = |[label, before, after]: [String; 3]| {
        html! { <tr><th scope="row" class="prose">{label}</th><td class="number">{before}</td><td class="number"><b>{after}</b></td></tr> }
    };
    let view = html! {
        <table class="before-and-after">
            <thead><tr><th scope="col" class="prose">"What changes"</th><th scope="col" class="number">"Before"</th><th scope="col" class="number">"After"</th></tr></thead>
            <tbody>{figures.iter().cloned().map(row).collect::<Html>()}</tbody>
        </table>
    };
    (!figures.is_empty()).then_some(view)
}

/// Each tab is a label and an address.
pub fn tabs(label: &'static str, tabs: Vec<(&'static str, String)>, current: &str) -> Html {
    let tab = |(label, address): (&'static str, String)| html! { <a href=address aria-current=(label == current).then_some("page")>{label}</a> };
    html! { <nav class="tabs" aria-label=label>{tabs.into_iter().map(tab).collect::<Html>()}</nav> }
}

/// Terms with their values.
pub fn facts(facts: impl IntoIterator<Item = (&'static str, String)>) -> Html {
    let fact = |(term, value): (&'static str, String)| html! { <div><dt class="hint">{term}</dt><dd>{value}</dd></div> };
    html! { <dl class="facts">{facts.into_iter().filter(|(_, value)| !value.is_empty()).map(fact).collect::<Html>()}</dl> }
}
