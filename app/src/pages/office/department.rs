//! A department's overview: how much of its budget is left to pass on.

use bursar_bank::reports::budgets::{BudgetHolderRow, BudgetRow, PartRow};
use bursar_bank::workflows::budgets::{self, Budget};
use bursar_bank::workflows::{alerts, requests};
use bursar_bank::{Error, keys};
use bursar_domain::books::titles;
use bursar_domain::{Amount, Name, Share, Unit, counted};

use super::{Office, OfficeName};
use crate::actions::{budgets as actions, funding};
use crate::listings;
use crate::pages::approvals;
use crate::pages::panel::{Panel, Panels, action_link, buttons};
use crate::portal::visit::Visit;
use crate::routes::{Address, OfficePage};
use crate::ui::components::{Badge, Bar, Empty, attention, pace_bars, tone};
use crate::ui::error_page::PageResult;
use crate::ui::html::{Html, html};
use crate::ui::phrases::{basis, days, percent, verdict};
use crate::ui::table;

static APPROVALS: [Panel; 2] = [approvals::FUND_CODES, approvals::PROJECTS];
static PANELS: [Panel; 3] = [
    Panel { hidden: keys!(BudgetHolderRow: depth), ..Panel::of("tree", &listings::TREE) },
    Panel {
        hidden: keys!(PartRow: currency),
        row_actions: &[
            action_link("Take back", &actions::TAKE_BACK),
            action_link("Move", &actions::MOVE),
            action_link("Set what happens at the end", &actions::SET_AT_END),
        ],
        ..Panel::of("parts", &listings::PARTS)
    },
    Panel {
        hidden: keys!(BudgetRow: currency),
        buttons: &[action_link("Open next year", &actions::OPEN_YEAR)],
        ..Panel::of("budgets", &listings::BUDGETS)
    },
];

pub(crate) async fn show(named: OfficeName, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let office = Office::find(&visit, &read, &named).await?;
    let panels = Panels::load(&visit, &read, &office.path, &PANELS).await?;
    let approvals = Panels::load(&visit, &read, &office.path, &APPROVALS).await?;
    if let Some(file) =
        table::download(&visit, &office.account.name, &[panels.tables(), approvals.tables()].concat())?
    {
        return Ok(file);
    }
    let all = budgets::budgets(&read, &office.account).await?;
    let Some(budget) = chosen(&office, &all)? else {
        let grant = buttons(
            &visit,
            &read,
            &office.path,
            &[
                action_link("Give it a budget", &funding::GRANT),
                action_link("Give it an allocation from another budget", &funding::PART),
            ],
        )
        .await?;
        let body = html! {
            {approvals.view()}
            <Empty heading="This department has no budget yet">
                <p>"The centre's admins, or an officer of the department above, can give it one."</p>
            </Empty>
            {grant}
        };
        return Ok(office.render("Overview", None, body));
    };
    let waiting = match office.may_decide {
        true => requests::agenda(&read, &office.account.name, None).await?.requests().count(),
        false => 0,
    };
    let waiting = (waiting > 0).then(|| {
        let text = format!(
            "{} for your decision.",
            if waiting == 1 {
                "1 request is waiting".into()
            } else {
                format!("{} are waiting", counted(waiting.try_into().unwrap_or_default(), "request"))
            }
        );
        html! {
            <ul class="card attention">
                {attention(("caution", "To decide"), text, office.page(OfficePage::Decisions), "Decide")}
            </ul>
        }
    });
    let health = alerts::health_of(&read, &office.account).await?;
    let health = health.iter().find(|health| health.standing.allocations.contains(&budget.allocation.id));
    let pace = health.map(|health| {
        let (status, calendar) = (health.status(), read.calendar());
        html! {
            <section class=format!("card verdict {}", tone(status))>
                <div class="card-top">
                    <Badge tone=tone(status) label=status.label() />
                    <span class="meta">"Use by everyone whom this budget funds"</span>
                </div>
                <h2>{verdict(health, calendar, read.now())}</h2>
                <p class="hint">{basis(health, calendar)}</p>
                {pace_bars(health)}
            </section>
        }
    });
    let body = html! {
        <div class=health
            .map(|_| {
                "charts"
            })>{answer(&office, budget, budget.allocation.period.end <= read.now())}{pace}</div>
        {waiting}
        {approvals.view()}
        {panels.view()}
    };
    Ok(office.render("Overview", picker(&office, &all, &budget.allocation.key), body))
}

fn chosen<'a>(office: &Office<'_>, all: &'a [Budget]) -> Result<Option<&'a Budget>, Error> {
    let Some(key) = office.path.filled("budget") else { return Ok(all.first()) };
    all.iter()
        .find(|each| Name::key_of(&each.allocation.key) == Name::key_of(key))
        .map(Some)
        .ok_or_else(Error::no_such_page)
}

pub(crate) fn picker(office: &Office<'_>, all: &[Budget], chosen: &str) -> Option<Html> {
    let choice = |Budget { allocation, .. }: &Budget| {
        (allocation.key.clone(), format!("{} ({})", titles::title_of(&allocation.key), allocation.currency))
    };
    office.picker("budget", "Budget", all.iter().map(choice).collect(), chosen)
}

fn answer(
    office: &Office<'_>,
    Budget { allocation, received, passed_on, spent, free }: &Budget,
    has_ended: bool,
) -> Html {
    let amount = |amount: &Amount| amount.readable(&allocation.currency);
    let (tone, headline) = match *free {
        _ if has_ended => ("neutral", format!("This budget has ended, with {} used.", amount(spent))),
        free if free < Amount::ZERO => {
            ("bad", format!("This budget is overspent by {}.", amount(&free.negated().unwrap_or_default())))
        }
        Amount::ZERO => ("caution", "All of this budget is allocated.".into()),
        _ => ("good", format!("{} is left to allocate.", amount(free))),
    };
    let gauge = |(label, part): (&'static str, &Amount)| {
        let share = Share::of(part.steps(), received.steps()).unwrap_or_default();
        html! {
            <div class="gauge">
                <dt>{label}</dt>
                <dd>
                    <Bar share class="steady" />
                    <b>{percent(share)}</b>
                </dd>
            </div>
        }
    };
    let unit = Unit::suiting([*received, *passed_on, *spent, *free]);
    let figure = |(label, value): (&'static str, &Amount)| {
        html! {
            <div>
                <dt>{label}</dt>
                <dd>{unit.format(*value, &allocation.currency)}</dd>
            </div>
        }
    };
    let overrun = received
        .minus(*passed_on)
        .and_then(|left| left.minus(*free))
        .ok()
        .filter(|overrun| *overrun > Amount::ZERO && !has_ended);
    let grid = Address::at(office.page(OfficePage::Grid)).with("budget", Some(&allocation.key)).to_string();
    html! {
        <section class=format!("card verdict {tone}")>
            <p class="meta">
                <b>{titles::title_of(&allocation.key)}</b>
                {days(allocation.period, &office.visit.centre.calendar)}
            </p>
            <h2>{headline}</h2>
            <dl class="gauges">{[("Allocated", passed_on), ("Used", spent)].map(gauge)}</dl>
            <dl class="figures">
                {[("Received", received), ("Allocated", passed_on), ("Used", spent), ("Unallocated", free)]
                    .map(figure)}
            </dl>
            {overrun
                .map(|overrun| {
                    html! {
                        <p class="hint">
                            {format!(
                                "Some accounts have used {} more than they were allocated, and the \
                                    budget pays for that.",
                                amount(&overrun),
                            )}
                        </p>
                    }
                })}
            {(office.may_decide && !has_ended)
                .then(|| {
                    html! {
                        <a class="button" href=grid>
                            "Divide the budget"
                        </a>
                    }
                })}
        </section>
    }
}
