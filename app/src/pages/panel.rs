//! A listing on a page, with its filters and the deeds that can be done to it.

use axum::response::Response;
use bursar_bank::paging::Paged;
use bursar_bank::{Read, Result};

use crate::address::{Address, fill};
use crate::components::Empty;
use crate::deeds::Deed;
use crate::form::Form;
use crate::html::{Html, html};
use crate::listings::Listing;
use crate::table::{self, Browsing, Row};
use crate::visit::Visit;

pub struct Panel {
    /// Of its table, in the page's address.
    pub id: &'static str,
    pub listing: &'static Listing,
    pub layout: Layout,
    /// What is said when it has no rows. With nothing to say, it is left out.
    pub empty: &'static str,
    /// Columns that are only for downloads and deeds.
    pub hidden: &'static [&'static str],
    pub buttons: &'static [Offer],
    /// For each row.
    pub actions: &'static [Offer],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Table,
    /// With the listing's filters.
    Searchable,
    /// Its one row, as terms and values.
    Facts,
}

/// A link to a deed's page, for those to whom it is open.
#[derive(Clone, Copy)]
pub struct Offer {
    label: &'static str,
    deed: &'static Deed,
    suits: fn(Row<'_>) -> bool,
}

pub const fn offer(label: &'static str, deed: &'static Deed) -> Offer {
    Offer { label, deed, suits: |_| true }
}

impl Offer {
    pub const fn when(self, suits: fn(Row<'_>) -> bool) -> Self {
        Self { suits, ..self }
    }

    /// The page's own parameters come before a row's.
    fn address(&self, visit: &Visit, path: &Form, row: Option<Row<'_>>) -> String {
        let value = |name: &str| path.filled(name).map(str::to_owned).or_else(|| row?.get(name));
        let key = |name: &str| row?.get(name).or_else(|| row?.get("username").filter(|_| name == "member"));
        let page = Address::at(visit.path_to(&fill(self.deed.page, value)));
        let page = self
            .deed
            .keys
            .iter()
            .fold(page, |page, name| page.with(name, key(name).filter(|value| !value.is_empty())));
        page.with("back", Some(visit.address.path())).to_string()
    }
}

async fn open_to(read: &Read, path: &Form, offers: &[Offer]) -> Result<Vec<Offer>> {
    let mut open = Vec::new();
    for offer in offers {
        open.extend(offer.deed.is_open_to(read, path).await?.then_some(*offer));
    }
    Ok(open)
}

/// The first is the likeliest.
pub async fn buttons(visit: &Visit, read: &Read, path: &Form, offers: &[Offer]) -> Result<Option<Html>> {
    Ok(button_row(visit, path, &open_to(read, path, offers).await?, None))
}

fn button_row(visit: &Visit, path: &Form, offers: &[Offer], row: Option<Row<'_>>) -> Option<Html> {
    let suitable = offers.iter().filter(|offer| row.is_none_or(offer.suits)).enumerate();
    let button = |(index, offer): (usize, &Offer)| {
        html! { <a class=if index == 0 { "button" } else { "button quiet" } href=offer.address(visit, path, row)>{offer.label}</a> }
    };
    let buttons: Vec<_> = suitable.map(button).collect();
    (!buttons.is_empty()).then(|| html! { <p class="actions">{buttons}</p> })
}

impl Panel {
    pub const fn of(id: &'static str, listing: &'static Listing) -> Self {
        Self { id, listing, layout: Layout::Table, empty: "", hidden: &[], buttons: &[], actions: &[] }
    }
}

struct Loaded {
    panel: &'static Panel,
    filters: Form,
    /// `None` if a filter is wrong.
    paged: Option<Paged>,
    buttons: Vec<Offer>,
    actions: Vec<Offer>,
}

/// The panels of one page.
pub struct Panels<'a> {
    visit: &'a Visit,
    path: &'a Form,
    loaded: Vec<Loaded>,
}

impl<'a> Panels<'a> {
    /// `path` has the parameters of the page's path.
    pub async fn load(
        visit: &'a Visit,
        read: &Read,
        path: &'a Form,
        panels: &'static [Panel],
    ) -> Result<Self> {
        let mut loaded = Vec::new();
        for panel in panels {
            let mut filters = path.clone();
            for field in panel.filters() {
                filters.set(field.name, visit.address.get(field.name).unwrap_or_default().to_owned());
            }
            filters.check(panel.filters(), false);
            let mut paged = None;
            if filters.is_sound() {
                let rows = panel
                    .listing
                    .rows(&visit.portal, read, &filters, &Browsing::of(visit, panel.id).window())
                    .await;
                let is_filtered = panel.filters().iter().find(|field| filters.filled(field.name).is_some());
                paged = filters.accept(rows.map_err(|error| {
                    is_filtered.into_iter().fold(error, |error, field| error.about_field(field.name))
                }))?;
            }
            let (buttons, actions) =
                (open_to(read, path, panel.buttons).await?, open_to(read, path, panel.actions).await?);
            loaded.push(Loaded { panel, filters, paged, buttons, actions });
        }
        Ok(Self { visit, path, loaded })
    }

    /// For [`table::download`].
    pub fn tables(&self) -> Vec<(&'static str, Option<&bursar_bank::table::Table>)> {
        self.loaded
            .iter()
            .map(|each| (each.panel.id, each.paged.as_ref().map(|paged| &paged.table)))
            .collect()
    }

    pub fn download(&self, subject: &str) -> Result<Option<Response>> {
        table::download(self.visit, subject, &self.tables())
    }

    pub fn view(self) -> Html {
        self.loaded.into_iter().filter_map(|each| each.view(self.visit, self.path)).collect::<Html>()
    }
}

impl Panel {
    fn filters(&self) -> &'static [crate::form::Field] {
        if self.layout == Layout::Searchable { self.listing.filters } else { &[] }
    }
}

impl Loaded {
    fn view(self, visit: &Visit, path: &Form) -> Option<Html> {
        let Self { panel, filters, paged, buttons, actions } = self;
        let is_filtered = panel.filters().iter().any(|field| filters.filled(field.name).is_some());
        let row = paged
            .as_ref()
            .and_then(|paged| Row::all(&paged.table).next())
            .filter(|_| panel.layout == Layout::Facts);
        let links = |row: Row<'_>| {
            actions
                .iter()
                .filter(|offer| (offer.suits)(row))
                .map(|offer| (offer.label, offer.address(visit, path, Some(row))))
                .collect()
        };
        let content = match &paged {
            None => None,
            Some(Paged { count: 0, .. }) if is_filtered => {
                Some(html! { <Empty heading="Nothing matches"><p>"Try fewer words."</p></Empty> })
            }
            Some(Paged { count: 0, .. }) if panel.empty.is_empty() => return None,
            Some(Paged { count: 0, table }) => {
                Some(html! { <Empty heading=table.caption.clone()><p>{panel.empty}</p></Empty> })
            }
            Some(Paged { table, .. }) if panel.layout == Layout::Facts => {
                Some(table::facts(table, panel.hidden))
            }
            Some(paged) => Some(table::html_of_window(
                visit,
                panel.id,
                paged,
                panel.hidden,
                (!actions.is_empty()).then_some(&links),
            )),
        };
        let buttons = button_row(visit, path, &buttons, row);
        let search = (!panel.filters().is_empty()).then(|| {
            html! {
                <form class="filters" action=visit.address.path().to_owned()>
                    {panel.filters().iter().map(|field| filters.input(field)).collect::<Html>()}
                    <button class="button quiet">"Show"</button>
                </form>
            }
        });
        let (above, below) = if panel.layout == Layout::Facts { (None, buttons) } else { (buttons, None) };
        Some(
            html! { <section class="card">{filters.error_summary()}{above}{search}{content}{below}</section> },
        )
    }
}
