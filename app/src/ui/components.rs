//! Small parts that several pages use.

use bursar_bank::workflows::alerts::{Health, Status};
use bursar_domain::Share;
use bursar_domain::books::Pot;
use leptos::component;

use crate::ui::html::{Html, html};
use crate::ui::phrases::{elapsed_label, percent};

/// Returns the CSS class that colours a status. Its label must be shown too, because not everyone sees
/// colour.
pub(crate) fn tone(status: Status) -> &'static str {
    match status {
        Status::OnPace | Status::Recharging => "good",
        Status::Planned | Status::Closed => "neutral",
        Status::RunningOut | Status::OnOtherFunds => "caution",
        Status::Ahead | Status::NothingAvailable | Status::UsedUp => "bad",
    }
}

#[component]
pub(crate) fn Badge(tone: &'static str, label: &'static str) -> Html {
    html! { <span class=format!("badge {tone}")>{label}</span> }
}

/// A share as a bar. It is drawn in SVG because the content policy allows no inline style.
#[component]
pub(crate) fn Bar(share: Share, class: &'static str) -> Html {
    let width = format!("{:.1}%", share.approximate().clamp(0.0, 1.0) * 100.0);
    html! {
        <svg class=format!("bar {class}") aria-hidden="true">
            <rect width=width height="100%"></rect>
        </svg>
    }
}

/// Shows the share of funds used above the share of time elapsed.
pub(crate) fn pace_bars(health: &Health) -> Html {
    let gauge = |label: &'static str, share: Share, class: &'static str| {
        html! {
            <div class="gauge">
                <dt>{label}</dt>
                <dd>
                    <Bar share class />
                    <b>{percent(share)}</b>
                </dd>
            </div>
        }
    };
    html! {
        <dl class="gauges">
            {gauge("Used", health.standing.used, tone(health.status()))}
            {gauge(elapsed_label(health), health.standing.elapsed, "time")}
        </dl>
    }
}

/// Shows what is left of funds that have no pace: a recharging share, or a department's budget.
pub(crate) fn left_bar(pot: &Pot) -> Html {
    let share = Share::of(pot.remaining.steps(), pot.allocation.amount.steps()).unwrap_or_default();
    html! {
        <dl class="gauges">
            <div class="gauge">
                <dt>"Left"</dt>
                <dd>
                    <Bar share class="steady" />
                    <b>{percent(share)}</b>
                </dd>
            </div>
        </dl>
    }
}

/// An empty state says what will appear here, and how to get it.
#[component]
pub(crate) fn Empty(#[prop(into)] heading: String, children: Html) -> Html {
    html! {
        <div class="empty">
            <p class="empty-heading">{heading}</p>
            {children}
        </div>
    }
}

#[component]
pub(crate) fn Notice(children: Html) -> Html {
    html! {
        <p class="notice" role="status">
            {children}
        </p>
    }
}

/// An item of a list of what needs attention. `badge` is its tone and label.
pub(crate) fn attention(
    badge: (&'static str, &'static str),
    text: String,
    path: String,
    action: &'static str,
) -> Html {
    html! {
        <li>
            <Badge tone=badge.0 label=badge.1 />
            <p>{text}</p>
            <a href=path>{action}</a>
        </li>
    }
}

/// Shows text that is meant to be copied. One click selects all of it.
pub(crate) fn secret_box(text: String) -> Html {
    html! {
        <p class="secret">
            <code>{text}</code>
        </p>
    }
}

/// Shows a preview's balances. Each row has a label, the value before and the value after.
pub(crate) fn before_and_after(figures: &[[String; 3]]) -> Option<Html> {
    let row = |[label, before, after]: [String; 3]| {
        html! {
            <tr>
                <th scope="row" class="prose">
                    {label}
                </th>
                <td class="number">{before}</td>
                <td class="number">
                    <b>{after}</b>
                </td>
            </tr>
        }
    };
    let view = html! {
        <table class="before-and-after">
            <thead>
                <tr>
                    <th scope="col" class="prose">
                        "What changes"
                    </th>
                    <th scope="col" class="number">
                        "Before"
                    </th>
                    <th scope="col" class="number">
                        "After"
                    </th>
                </tr>
            </thead>
            <tbody>{figures.iter().cloned().map(row).collect::<Html>()}</tbody>
        </table>
    };
    (!figures.is_empty()).then_some(view)
}

/// Each tab is a label and an address.
pub(crate) fn tabs(label: &'static str, tabs: Vec<(&'static str, String)>, current: &str) -> Html {
    let tab = |(label, address): (&'static str, String)| {
        html! {
            <a href=address aria-current=(label == current).then_some("page")>
                {label}
            </a>
        }
    };
    html! {
        <nav class="tabs" aria-label=label>
            {tabs.into_iter().map(tab).collect::<Html>()}
        </nav>
    }
}

/// Shows terms with their values, and leaves out those that are empty.
pub(crate) fn facts(facts: impl IntoIterator<Item = (&'static str, String)>) -> Html {
    let fact = |(term, value): (&'static str, String)| {
        html! {
            <div>
                <dt class="hint">{term}</dt>
                <dd>{value}</dd>
            </div>
        }
    };
    html! {
        <dl class="facts">
            {facts.into_iter().filter(|(_, value)| !value.is_empty()).map(fact).collect::<Html>()}
        </dl>
    }
}
