//! Small parts that several pages use.

use bursar_bank::workflows::alerts::{Health, Status};
use bursar_domain::books::Pot;
use bursar_domain::{Month, Share, counted};
use leptos::component;

use crate::routes::Address;
use crate::ui::html::{Html, html};
use crate::ui::phrases::{elapsed_label, percent};

/// Returns the CSS class that colours a status. Its label must be shown too, because not everyone sees
/// colour.
pub(crate) fn tone(status: Status) -> &'static str {
    match status {
        Status::OnPace | Status::Recharging | Status::Unlimited => "good",
        Status::Planned | Status::PayAsYouGo | Status::Closed => "neutral",
        Status::Unused | Status::MayRunOut | Status::RunningOut | Status::OnOtherFunds => "caution",
        Status::Ahead | Status::NothingAvailable | Status::UsedUp | Status::AtLimit => "bad",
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

/// One labelled bar of a list of gauges.
pub(crate) fn gauge(label: &'static str, share: Share, class: &'static str) -> Html {
    html! {
        <div class="gauge">
            <dt>{label}</dt>
            <dd>
                <Bar share class />
                <b>{percent(share)}</b>
            </dd>
        </div>
    }
}

/// Shows the share of funds used above the share of time elapsed.
pub(crate) fn pace_bars(health: &Health) -> Html {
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
    html! { <dl class="gauges">{gauge("Left", share, "steady")}</dl> }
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
    const MAX_FIGURES: usize = 500;
    let more = i64::try_from(figures.len().saturating_sub(MAX_FIGURES)).unwrap_or_default();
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
            <tbody>{figures.iter().take(MAX_FIGURES).cloned().map(row).collect::<Html>()}</tbody>
        </table>
        {(more > 0)
            .then(|| html! { <p>{format!("The table leaves out {}.", counted(more, "further figure"))}</p> })}
    };
    (!figures.is_empty()).then_some(view)
}

/// A tab's label, and the label and address of each of its pages.
pub(crate) type Tab = (&'static str, Vec<(&'static str, String)>);

/// Shows the tabs, and beneath them the current tab's pages, if it has several. `current` is the label of a page.
pub(crate) fn tabs(label: &'static str, tabs: Vec<Tab>, current: &str, tools: Option<Html>) -> Html {
    let is_current = |pages: &[(&str, String)]| pages.iter().any(|(label, _)| *label == current);
    let tab = |(label, pages): &Tab| {
        let place = if pages.len() > 1 { "true" } else { "page" };
        let address = pages.first()?.1.clone();
        Some(html! {
            <a href=address aria-current=is_current(pages).then_some(place)>
                {*label}
            </a>
        })
    };
    let page = |(label, address): &(&'static str, String)| {
        html! {
            <a href=address.clone() aria-current=(*label == current).then_some("page")>
                {*label}
            </a>
        }
    };
    let pages = tabs.iter().find(|(_, pages)| pages.len() > 1 && is_current(pages)).map(|(label, pages)| {
        html! {
            <nav class="pills" aria-label=*label>
                {pages.iter().map(page).collect::<Html>()}
            </nav>
        }
    });
    html! {
        <div class="tab-row">
            <nav class="tabs" aria-label=label>
                {tabs.iter().filter_map(tab).collect::<Html>()}
            </nav>
            {pages}
            {tools}
        </div>
    }
}

/// Makes a tab that has one page.
pub(crate) fn tab((label, address): (&'static str, String)) -> Tab {
    (label, vec![(label, address)])
}

/// Offers the usual periods as links, which set the page's first and last day and keep its other filters.
pub(crate) fn periods(address: &Address, this_month: Month) -> Html {
    let ([first, ..], january) =
        (this_month.quarter().months(), Month::of(this_month.first_day().first_of_year()));
    let all = [
        ("This month", this_month, 1),
        ("Last month", this_month.plus(-1), 1),
        ("This quarter", first, 3),
        ("Last quarter", first.plus(-3), 3),
        ("This year", january, 12),
        ("Last year", january.plus(-12), 12),
    ];
    let link = |(label, first, months): (&'static str, Month, i8)| {
        let [from, through] =
            [first.first_day(), first.plus(months - 1).last_day()].map(|day| day.to_string());
        let is_current = address.get("from") == Some(&from) && address.get("through") == Some(&through);
        let page = address.clone().on_first_pages().with("from", Some(from)).with("through", Some(through));
        html! {
            <a href=page.to_string() aria-current=is_current.then_some("true")>
                {label}
            </a>
        }
    };
    html! {
        <nav class="periods on-screen" aria-label="Period">
            {all.map(link)}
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
