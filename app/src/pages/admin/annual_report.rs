//! The director's report of a year, to print or to download.

use axum::response::IntoResponse;
use bursar_bank::reports::annual::{self, Whole};
use bursar_domain::FiscalYear;
use jiff::civil::date;

use super::Section;
use crate::listings::annual_report::{FIRST_MONTH, YEAR, year};
use crate::portal::visit::Visit;
use crate::routes::{Address, AnnualReportPath, below_centre};
use crate::ui::error_page::PageResult;
use crate::ui::form::Form;
use crate::ui::frame::Page;
use crate::ui::html::{Html, html};
use crate::ui::{charts, table};

pub(super) static SECTION: Section = Section {
    path: below_centre(AnnualReportPath::PATH),
    title: "Director's report",
    about: "",
    panels: &[],
};

const WHOLE_FILE: &str = "report.xlsx";

pub(crate) async fn show(_: AnnualReportPath, visit: Visit) -> PageResult {
    let (read, mut form) = (visit.read().await?, Form::from_address(&visit.address, &[YEAR, FIRST_MONTH])?);
    read.require_admin()?;
    form.check(&[YEAR, FIRST_MONTH], false);
    let chosen = if form.is_valid() { Some(year(&read, &form).await) } else { None };
    let Some(report_year) = form.accept(chosen.transpose())?.flatten() else {
        let body = html! {
            {form.error_summary()}
            {picker(&visit, &form, None)}
        };
        return Ok((form.status(), SECTION.render(&visit, body)).into_response());
    };
    let Whole { headline, notes, chart, tables } = annual::whole(&read, report_year).await?;
    let chosen = report_year.fiscal_year();
    let name = format!("{}-{chosen}", visit.slug());
    if visit.address.get("download") == Some(WHOLE_FILE) {
        return Ok(table::workbook(
            &name,
            &Vec::from_iter(tables.iter().map(|(_, own)| own)),
            &[vec![headline], notes].concat(),
        )?);
    }
    let all = tables
        .iter()
        .map(|(id, own)| (*id, Some(own)))
        .chain(chart.iter().map(|own| (own.id, Some(&own.table))));
    if let Some(file) = table::download(&visit, &name, &Vec::from_iter(all))? {
        return Ok(file);
    }
    form.set(YEAR.name, chosen.number().to_string());
    form.set(FIRST_MONTH.name, chosen.days().0.month().to_string());
    let card = |(id, own): &(&'static str, bursar_bank::tables::table::Table)| {
        let mut shown = own.clone();
        shown.remove_blank_columns();
        html! {
            {chart.as_ref().filter(|_| *id == "growth").map(|own| charts::card(&visit, own))}
            <section class="card long">{table::html_unpaged(&visit, id, &shown, &["currency"])}</section>
        }
    };
    let body = html! {
        {picker(&visit, &form, Some(chosen))}
        <section class="card verdict modest neutral">
            <h2>{headline}</h2>
            <p>{notes.join(" ")}</p>
        </section>
        {tables.iter().map(card).collect::<Html>()}
    };
    let page = Page::new(format!("{}: the report for {chosen}", visit.centre.name))
        .with_charts()
        .below([super::overview::SECTION.crumb(&visit)]);
    Ok(SECTION.frame(&visit, page, body))
}

fn picker(visit: &Visit, form: &Form, chosen: Option<FiscalYear>) -> Html {
    let month = |number: i8| (number.to_string(), date(2000, number, 1).strftime("%B").to_string());
    let file = chosen.map(|own| {
        let page = Address::at(AnnualReportPath::new(visit.slug())).with(YEAR.name, Some(own.number()));
        page.with(FIRST_MONTH.name, Some(own.days().0.month())).with("download", Some(WHOLE_FILE)).to_string()
    });
    html! {
        <form class="card on-screen" action=visit.address.path().to_owned()>
            <div class="filters">
                {form.input(&YEAR)} {form.select(&FIRST_MONTH, (1..=12).map(month).collect())}
                <button class="button">"Show"</button>
                {file
                    .map(|file| {
                        html! {
                            <a class="button quiet" href=file>
                                "Download as Excel"
                            </a>
                        }
                    })}
            </div>
        </form>
    }
}
