//! A project's storage: how full each quota is, how fast it grows, and who uses it.

use bursar_bank::books::storage::Holding;
use bursar_bank::directory::filesystems::{self, Filesystem};
use bursar_bank::reports::stats::Chart;
use bursar_bank::reports::storage::{self as reports, QuotaRow, StorageState};
use bursar_bank::{Error, Read, Result, keys};
use bursar_domain::access::Role;
use bursar_domain::{AccountId, Share, alerts, grouped};

use super::{Project, Tab};
use crate::actions::quotas;
use crate::listings::storage::{QUOTAS, USERS};
use crate::pages::panel::{Panel, Panels, action_link, buttons};
use crate::portal::visit::Visit;
use crate::routes::{NewRequestPath, StoragePath};
use crate::ui::components::{Badge, Empty, Notice, attention, gauge};
use crate::ui::error_page::PageResult;
use crate::ui::html::{Html, html};
use crate::ui::phrases::{moment, storage};
use crate::ui::{charts, table};

/// The ids of the charts. A project with more directories than this has charts for the first ones.
const CHARTS: [&str; 6] = ["use", "use-2", "use-3", "use-4", "use-5", "use-6"];

static PANELS: [Panel; 2] = [
    Panel::of("users", &USERS),
    Panel {
        hidden: keys!(QuotaRow: through, key),
        rare: keys!(QuotaRow: files, increase, directory),
        row_actions: &[action_link("Correct", &quotas::SET), action_link("Remove", &quotas::REMOVE)],
        ..Panel::of("quotas", &QUOTAS)
    },
];

pub(crate) async fn show(path: StoragePath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let project = Some(Project::find(&visit, &read, &path.name).await?)
        .filter(|own| own.has_storage)
        .ok_or_else(Error::no_such_page)?;
    let (holdings, mut charts) = (reports::of_accounts(&read, vec![project.account.id]).await?, Vec::new());
    for ((on, own), id) in holdings.iter().zip(CHARTS) {
        charts.push(reports::over_time(&read, id, on, own).await?);
    }
    let panels = Panels::load(&visit, &read, &project.path, &PANELS).await?;
    let tables = Vec::from_iter(
        panels.tables().into_iter().chain(charts.iter().map(|own| (own.id, Some(&own.table)))),
    );
    if let Some(file) = table::download(&visit, &project.account.name, &tables)? {
        return Ok(file);
    }

    let is_open = !project.account.is_closed;
    let may_ask = is_open
        && read.actor().role_on(project.account.id).is_some_and(Role::leads_project)
        && filesystems::all(&read).await?.iter().any(|own| own.terms.takes_requests);
    let ask = may_ask.then(|| {
        let fullest =
            holdings.iter().filter(|(on, _)| on.terms.takes_requests).max_by_key(|(_, own)| own.fullness());
        let page = NewRequestPath::for_storage(
            &visit.centre.slug,
            &project.account.name,
            fullest.map(|(on, _)| on.name.as_str()),
        );
        html! {
            <a class="button quiet" href=page.to_string()>
                "Ask for more storage"
            </a>
        }
    });
    let set = buttons(
        &visit,
        &read,
        &project.path,
        &[action_link("Set a quota", &quotas::SET)][..usize::from(is_open)],
    )
    .await?;
    let cards = holdings
        .iter()
        .enumerate()
        .map(|(index, (on, own))| card(&project, &read, on, own, charts.get(index)));
    let body = html! {
        {holdings
            .is_empty()
            .then(|| {
                html! {
                    <Empty heading="The project has no storage">
                        <p>
                            "Its space and files appear here once it has a quota, or a file system's report has its directory."
                        </p>
                    </Empty>
                }
            })}
        {cards.collect::<Html>()}
        {panels.view()}
    };
    Ok(project.render(Tab::Storage, Some(html! { <div class="actions">{ask}{set}</div> }), body))
}

fn card(project: &Project<'_>, read: &Read, on: &Filesystem, own: &Holding, chart: Option<&Chart>) -> Html {
    let (state, calendar, used) = (StorageState::of(own), read.calendar(), own.used());
    let (tone, headline) = (storage::tone(state), storage::standing(&on.name, own) + ".");
    let bar = |(label, share): (&'static str, Option<Share>)| {
        Some(gauge(label, share?, if share == own.fullness() { tone } else { "steady" }))
    };
    let figures = [
        ("Used", used.map(|used| used.bytes.readable())),
        ("Quota", own.quota.map(|quota| quota.bytes.readable())),
        ("Files", used.and_then(|used| used.files).map(grouped)),
        ("Most files", own.quota.and_then(|quota| quota.files).map(grouped)),
    ];
    let figure = |(term, value): (&'static str, Option<String>)| {
        value.map(|value| {
            html! {
                <div>
                    <dt>{term}</dt>
                    <dd>{value}</dd>
                </div>
            }
        })
    };
    let price = on
        .terms
        .tariff_at(read.now())
        .filter(|tariff| tariff.price.is_some() && project.has_billing && !own.is_closed);
    let notes = [
        storage::fall(&on.name, own, calendar).map(|text| text + "."),
        price.map(|own| format!("The project is billed {own}.")),
        used.filter(|used| !used.is_deletion)
            .map(|used| format!("It was measured on {}.", moment(used.at, calendar))),
    ];
    let chart =
        chart.filter(|chart| chart.table.rows.len() > 1).map(|chart| charts::card(project.visit, chart));
    let (noun, names) = match Vec::from_iter(own.present().map(|own| own.name.as_str())).as_slice() {
        all @ [_, _, ..] => ("Directories ", all.join(", ")),
        _ => ("Directory ", own.name.clone()),
    };
    let layout = if chart.is_some() { "charts" } else { "stack" };
    html! {
        <div class=layout>
            <section class=format!("card verdict modest {tone}")>
                <div class="card-top">
                    <Badge tone label=state.label() />
                    <span class="meta">{noun} <code>{names}</code></span>
                </div>
                <h2>{headline}</h2>
                {storage::growth(own, calendar).map(|text| html! { <p>{text}</p> })}
                {own
                    .is_missing()
                    .then(|| {
                        html! {
                            <Notice>
                                "The latest snapshots lack this directory. It keeps its last use until it is back, or an admin marks it as deleted."
                            </Notice>
                        }
                    })}
                <dl class="gauges">
                    {[("Space", own.space_share()), ("Files", own.files_share())].map(bar)}
                </dl>
                <dl class="figures">{figures.map(figure)}</dl>
                <p class="hint">{Vec::from_iter(notes.into_iter().flatten()).join(" ")}</p>
            </section>
            {chart}
        </div>
    }
}

/// Lists these accounts' quotas that are nearly full or about to end, as items that need attention.
pub(crate) async fn warnings(visit: &Visit, read: &Read, accounts: Vec<AccountId>) -> Result<Vec<Html>> {
    let warning = |(on, own): (Filesystem, Holding)| {
        let (state, page) =
            (StorageState::of(&own), StoragePath::new(visit.slug(), &own.project.as_ref()?.1));
        let (badge, text) = match state {
            StorageState::Closed => return None,
            StorageState::Ended if own.fullness().is_none() => return None,
            StorageState::NearlyFull | StorageState::OverQuota | StorageState::Ended => {
                ((storage::tone(state), state.label()), storage::standing(&on.name, &own))
            }
            _ if matches!(alerts::ending(own.fall?.period, read.now())?, alerts::Sign::Active(_)) => {
                (("caution", "Ending"), storage::fall(&on.name, &own, read.calendar())?)
            }
            _ => return None,
        };
        Some(attention(badge, text + ".", page.to_string(), "See the storage"))
    };
    Ok(reports::of_accounts(read, accounts).await?.into_iter().filter_map(warning).collect())
}
