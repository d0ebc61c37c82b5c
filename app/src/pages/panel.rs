//! A listing on a page, with its filters and the actions that can be done to it.

use axum::response::Response;
use bursar_bank::reports::names;
use bursar_bank::tables::paging::Paged;
use bursar_bank::tables::table::{Table, Value};
use bursar_bank::tables::{AnyRow, Report, RowType};
use bursar_bank::{Read, Result};

use super::choices::Controls;
use crate::actions::Action;
use crate::listings::Listing;
use crate::portal::visit::Visit;
use crate::routes::{Address, fill, placeholders};
use crate::ui::components::Empty;
use crate::ui::form::Form;
use crate::ui::html::{Html, html};
use crate::ui::table::{self, TableState};

pub(crate) struct Panel {
    /// The page's address uses this id to sort, page and download the table.
    pub id: &'static str,
    pub listing: &'static Listing,
    pub layout: Layout,
    /// Facts have no caption, and so need this where they are not a page's first card.
    pub heading: Option<&'static str>,
    /// This text is shown when there are no rows. If it is empty too, the panel is left out.
    pub empty: &'static str,
    /// What to say if a search or a filter leaves no rows.
    pub unmatched: &'static str,
    /// These columns are not shown, but downloads and actions use them.
    pub hidden: &'static [&'static str],
    /// These columns are shown only if some row has a value in them, other than no.
    pub rare: &'static [&'static str],
    pub buttons: &'static [ActionLink],
    /// Each row gets these links.
    pub row_actions: &'static [ActionLink],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    Table,
    /// The table has the listing's filters above it.
    Searchable,
    /// Each row is shown as text to read.
    Prose,
    /// The listing's one row is shown as terms and values.
    Facts,
}

/// A link to an action's page, for those to whom it is open.
#[derive(Clone, Copy)]
pub(crate) struct ActionLink {
    label: &'static str,
    action: &'static Action,
    condition: Option<Condition>,
    /// The row names the action's subject, even where the page has a parameter of the same name.
    is_of_row: bool,
    is_for_gpus: bool,
    is_for_ldap: bool,
}

/// The rows to which a link applies. The macro `rows_where!` makes one.
#[derive(Clone, Copy)]
pub(crate) struct Condition {
    pub row_type: &'static RowType,
    pub holds_for: fn(&AnyRow) -> bool,
}

/// `rows_where!(|row: ProjectRow| row.closed)`.
macro_rules! rows_where {
    (|$row:ident: $type:ty| $holds:expr) => {
        $crate::pages::panel::Condition {
            row_type: <$type as bursar_bank::tables::Row>::TYPE,
            holds_for: |row| row.downcast::<$type>().is_some_and(|$row| $holds),
        }
    };
}

pub(crate) use rows_where;

/// One of a panel's rows, with the cells from which its links take their parameters.
#[derive(Clone, Copy)]
struct PanelRow<'a> {
    typed: &'a AnyRow,
    table: &'a Table,
    index: usize,
}

impl PanelRow<'_> {
    /// An action names its parameters like the columns of the listings that link to it.
    fn parameter(self, name: &str) -> Option<String> {
        Some(table::plain(
            &self.table.rows[self.index][self.table.position(name)?].value,
            &self.table.calendar,
        ))
    }
}

pub(crate) const fn action_link(label: &'static str, action: &'static Action) -> ActionLink {
    ActionLink { label, action, condition: None, is_of_row: false, is_for_gpus: false, is_for_ldap: false }
}

impl ActionLink {
    pub(crate) const fn when(self, condition: Condition) -> Self {
        Self { condition: Some(condition), ..self }
    }

    pub(crate) const fn of_row(self) -> Self {
        Self { is_of_row: true, ..self }
    }

    /// Keeps the link out of sight in a centre with no GPUs.
    pub(crate) const fn for_gpus(self) -> Self {
        Self { is_for_gpus: true, ..self }
    }

    /// Keeps the link out of sight in a centre with no directory.
    pub(crate) const fn for_ldap(self) -> Self {
        Self { is_for_ldap: true, ..self }
    }

    fn applies_to(&self, row: PanelRow<'_>) -> bool {
        self.condition.is_none_or(|condition| (condition.holds_for)(row.typed))
    }

    /// Returns the link's address. A parameter comes from the page's own path if it can, and otherwise from
    /// the row.
    fn address(&self, visit: &Visit, path: &Form, row: Option<PanelRow<'_>>) -> String {
        let value = |name: &str| {
            path.filled(name).filter(|_| !self.is_of_row).map(str::to_owned).or_else(|| row?.parameter(name))
        };
        let key = |name: &str| {
            row?.parameter(name).or_else(|| row?.parameter("username").filter(|_| name == "member"))
        };
        let page = Address::at(visit.path_to(&fill(self.action.page, value)));
        let page = self
            .action
            .keys
            .iter()
            .fold(page, |page, name| page.with(name, key(name).filter(|value| !value.is_empty())));
        page.with("back", Some(visit.address.path())).to_string()
    }
}

async fn open_to(visit: &Visit, read: &Read, path: &Form, links: &[ActionLink]) -> Result<Vec<ActionLink>> {
    let mut open = Vec::new();
    for link in links.iter().filter(|link| !link.is_for_ldap || visit.has_directory()) {
        let is_of_use = !link.is_for_gpus || bursar_bank::reports::choices::features(read).await?.gpus;
        open.extend((is_of_use && link.action.is_open_to(read, path).await?).then_some(*link));
    }
    Ok(open)
}

/// Shows a button for each action that the reader may do. The first is shown as the main one.
pub(crate) async fn buttons(
    visit: &Visit,
    read: &Read,
    path: &Form,
    links: &[ActionLink],
) -> Result<Option<Html>> {
    Ok(button_row(visit, path, &open_to(visit, read, path, links).await?, None))
}

fn button_row(visit: &Visit, path: &Form, links: &[ActionLink], row: Option<PanelRow<'_>>) -> Option<Html> {
    let suitable = links.iter().filter(|link| row.is_none_or(|row| link.applies_to(row))).enumerate();
    let button = |(index, link): (usize, &ActionLink)| {
        html! {
            <a class=if index == 0 { "button" } else { "button quiet" } href=link.address(visit, path, row)>
                {link.label}
            </a>
        }
    };
    let buttons: Vec<_> = suitable.map(button).collect();
    (!buttons.is_empty()).then(|| html! { <p class="actions">{buttons}</p> })
}

impl Panel {
    pub(crate) const fn of(id: &'static str, listing: &'static Listing) -> Self {
        Self {
            id,
            listing,
            layout: Layout::Table,
            empty: "",
            unmatched: "Try fewer words, or fewer filters.",
            heading: None,
            hidden: &[],
            rare: &[],
            buttons: &[],
            row_actions: &[],
        }
    }
}

struct Loaded {
    panel: &'static Panel,
    filters: Form,
    search: Html,
    /// There are no rows if a filter is invalid.
    paged: Option<Paged>,
    rows: Vec<AnyRow>,
    buttons: Vec<ActionLink>,
    row_actions: Vec<ActionLink>,
}

/// The panels of one page.
pub(crate) struct Panels<'a> {
    visit: &'a Visit,
    path: &'a Form,
    loaded: Vec<Loaded>,
}

impl<'a> Panels<'a> {
    /// Loads each panel's rows. `path` has the parameters of the page's path.
    pub(crate) async fn load(
        visit: &'a Visit,
        read: &Read,
        path: &'a Form,
        panels: &'static [Panel],
    ) -> Result<Self> {
        let mut loaded = Vec::new();
        for panel in panels {
            debug_assert!(panel.links_fit(path), "the links of the panel {} do not fit its rows", panel.id);
            let mut filters = path.clone();
            for field in panel.filters() {
                filters.set(field.name, visit.address.get(field.name).unwrap_or_default().to_owned());
            }
            filters.check(panel.filters(), false);
            let mut report = None;
            if filters.is_valid() {
                let rows = panel
                    .listing
                    .report(&visit.portal, read, &filters, &TableState::of(visit, panel.id).window())
                    .await;
                let is_filtered = panel.filters().iter().find(|field| filters.filled(field.name).is_some());
                report = filters.accept(rows.map_err(|error| {
                    is_filtered.into_iter().fold(error, |error, field| error.about_field(field.name))
                }))?;
            }
            let (buttons, row_actions) = (
                open_to(visit, read, path, panel.buttons).await?,
                open_to(visit, read, path, panel.row_actions).await?,
            );
            let (mut paged, rows) =
                (report.as_ref().map(Report::paged), report.map(|report| report.rows).unwrap_or_default());
            if let Some(paged) = &mut paged {
                names::fill_in(read, &mut paged.table).await?;
            }
            let mut controls = Controls::new(read);
            let search = controls.of_all(&filters, panel.filters()).await?;
            loaded.push(Loaded { search, panel, filters, paged, rows, buttons, row_actions });
        }
        Ok(Self { visit, path, loaded })
    }

    /// Returns each panel's id and table, as [`table::download`] takes them.
    pub(crate) fn tables(&self) -> Vec<(&'static str, Option<&Table>)> {
        self.loaded
            .iter()
            .map(|each| (each.panel.id, each.paged.as_ref().map(|paged| &paged.table)))
            .collect()
    }

    pub(crate) fn download(&self, subject: &str) -> Result<Option<Response>> {
        table::download(self.visit, subject, &self.tables())
    }

    pub(crate) fn view(self) -> Html {
        self.loaded.into_iter().filter_map(|each| each.view(self.visit, self.path)).collect::<Html>()
    }
}

impl Panel {
    /// Whether each link's condition is for this listing's rows, and its path's parameters are in those rows or in the
    /// page's own path. The compiler cannot see this, but the tests open every page.
    fn links_fit(&self, path: &Form) -> bool {
        let row = self.listing.row_type();
        self.buttons.iter().chain(self.row_actions).all(|link| {
            link.condition.is_none_or(|condition| condition.row_type.is(row))
                && placeholders(link.action.page).all(|name| row.has(name) || path.filled(name).is_some())
        })
    }

    /// Lists the hidden columns, with the rare ones that say nothing in these rows.
    fn hidden_in(&self, table: &Table) -> Vec<&'static str> {
        let is_idle = |key: &&&str| {
            let values = table
                .position(key)
                .into_iter()
                .flat_map(|position| table.rows.iter().map(move |row| &row[position].value));
            values.into_iter().all(|value| matches!(value, Value::Empty | Value::Flag(false)))
        };
        self.hidden.iter().chain(self.rare.iter().filter(is_idle)).copied().collect()
    }

    /// Whether one of the panel's links leads to the action.
    pub(crate) fn links_to(&self, action: &Action) -> bool {
        self.buttons.iter().chain(self.row_actions).any(|link| std::ptr::eq(link.action, action))
    }

    fn filters(&self) -> &'static [crate::ui::form::Field] {
        if self.layout == Layout::Searchable { self.listing.filters } else { &[] }
    }
}

impl Loaded {
    fn view(self, visit: &Visit, path: &Form) -> Option<Html> {
        let Self { panel, filters, search, paged, rows, buttons, row_actions } = self;
        let is_filtered = panel.filters().iter().any(|field| filters.filled(field.name).is_some());
        let row_at =
            |index: usize| Some(PanelRow { typed: rows.get(index)?, table: &paged.as_ref()?.table, index });
        let row = row_at(0).filter(|_| panel.layout == Layout::Facts);
        let links = |index: usize| {
            let row = row_at(index);
            let suitable = row_actions.iter().filter(|link| row.is_some_and(|row| link.applies_to(row)));
            suitable.map(|link| (link.label, link.address(visit, path, row))).collect()
        };
        let content = match &paged {
            None => None,
            Some(Paged { count: 0, .. }) if is_filtered => Some(html! {
                <Empty heading="Nothing matches">
                    <p>{panel.unmatched}</p>
                </Empty>
            }),
            Some(Paged { count: 0, .. }) if panel.empty.is_empty() => return None,
            Some(Paged { count: 0, table }) => Some(html! {
                <Empty heading=table.caption.clone()>
                    <p>{panel.empty}</p>
                </Empty>
            }),
            Some(Paged { table, .. }) if panel.layout == Layout::Facts => {
                Some(table::facts(table, &panel.hidden_in(table)))
            }
            Some(Paged { table, count }) if panel.layout == Layout::Prose => {
                Some(table::html_as_prose(visit, Some((panel.id, *count)), table, panel.hidden, Some(&links)))
            }
            Some(paged) => Some(table::html_of_window(
                visit,
                panel.id,
                paged,
                &panel.hidden_in(&paged.table),
                (!row_actions.is_empty()).then_some(&links),
            )),
        };
        let buttons = button_row(visit, path, &buttons, row);
        let search = (!panel.filters().is_empty()).then(|| {
            html! {
                <form class="filters" action=visit.address.path().to_owned()>
                    {search}
                    <button class="button quiet">"Show"</button>
                </form>
            }
        });
        let heading = panel.heading.map(|text| html! { <h2>{text}</h2> });
        let (above, below) = if panel.layout == Layout::Facts { (None, buttons) } else { (buttons, None) };
        Some(
            html! { <section class="card">{filters.error_summary()}{heading}{above}{search}{content}{below}</section> },
        )
    }
}
