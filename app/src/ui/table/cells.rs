//! One cell of a table, as people read it: its text and where it leads.

use bursar_bank::tables::table::{Column, Kind, Link, Value};
use bursar_domain::{Calendar, Currency, Unit, clock_time, grouped};
use jiff::civil::Date;

use crate::portal::visit::Visit;
use crate::routes::{
    Address, AdminPersonPath, AttachmentPath, CommitteePath, FilesystemPath, ImportPath, InvoicePath,
    JobPath, JobsPath, MailPath, OfficePage, OutcomesPath, ProjectJobsPath, ProjectPath, ProviderPath,
    QueuePath, RequestPath, StatsPath, StoragePath, doi_in_path,
};
use crate::ui::html::{Html, html};

pub(super) fn shown(value: &Value, column: &Column, calendar: &Calendar, unit: Unit) -> Html {
    let text = in_unit(value, calendar, unit);
    match value {
        Value::Usage(_, runs) => {
            html! {
                <span class=(*runs == 0)
                    .then_some(
                        "nil",
                    )>{text + " "}<span class="runs">{format!("({})", grouped(runs))}</span></span>
            }
        }
        // Two people can have one name, and admins look for the username.
        Value::Named(username, _) if column.kind == Kind::Person && !username.starts_with('(') => {
            html! {
                {text + " "}
                <span class="nil">{format!("({username})")}</span>
            }
        }
        Value::Term(Some(code), _) if matches!(code.as_str(), "fault" | "failed") => {
            html! { <span class="badge bad">{text}</span> }
        }
        _ => Html::of(text),
    }
}

pub(crate) fn readable(value: &Value, calendar: &Calendar) -> String {
    in_unit(value, calendar, Unit::suiting(value.amount().map(|(amount, _)| amount)))
}

fn in_unit(value: &Value, calendar: &Calendar, unit: Unit) -> String {
    let short = |day: &Date| day.strftime("%-d %b %Y").to_string();
    match value {
        Value::Empty => "–".into(),
        Value::Text(text) | Value::Named(_, text) => text.clone(),
        Value::Term(_, label) => (*label).into(),
        Value::Flag(flag) => if *flag { "Yes" } else { "No" }.into(),
        Value::Count(count) => grouped(count),
        Value::Bytes(bytes) => bytes.in_column(),
        Value::Decimal(number) => grouped(number),
        Value::Amount(amount, currency) => unit.format(*amount, currency),
        Value::Exact(amount, currency) => Unit::Exact.format(*amount, currency),
        Value::Usage(charged, _) => unit.format(*charged, &Currency::su()),
        Value::Share(share) => format!("{}%", grouped(share.percent(2))),
        Value::Day(day) => short(day),
        Value::Week(_, first, last) => format!("{} to {}", first.strftime("%-d %b"), short(last)),
        Value::Time(instant) => calendar.local(*instant).strftime("%-d %b %Y, %H:%M").to_string(),
        Value::Month(month) => month.first_day().strftime("%b %Y").to_string(),
        Value::Year(year) => year.to_string(),
        Value::Seconds(seconds) => clock_time(*seconds),
    }
}

pub(crate) fn destination(visit: &Visit, link: &Link) -> String {
    match link {
        Link::Project(name) => ProjectPath { centre: visit.slug(), name: name.clone() }.to_string(),
        Link::Jobs { account, user, days } => jobs_address(visit, account, user.as_deref(), *days),
        Link::Search(filters) => filters
            .iter()
            .fold(Address::at(JobsPath::new(visit.slug())), |address, (name, value)| {
                address.with(name, Some(value))
            })
            .to_string(),
        Link::Stats(query) => format!("{}?{query}", StatsPath::new(visit.slug())),
        Link::Job(id) => JobPath { centre: visit.slug(), id: id.0 }.to_string(),
        Link::Person(username) => AdminPersonPath::new(visit.slug(), username).to_string(),
        Link::Provider(name) => ProviderPath { centre: visit.slug(), provider: name.clone() }.to_string(),
        Link::Import(id) => ImportPath { centre: visit.slug(), import: id.0 }.to_string(),
        Link::Cluster(name) => QueuePath::new(visit.slug(), name).to_string(),
        Link::Filesystem(name) => FilesystemPath::new(visit.slug(), name).to_string(),
        Link::Storage(project) => StoragePath::new(visit.slug(), project).to_string(),
        Link::Committee(name) => CommitteePath::new(visit.slug(), name).to_string(),
        Link::Round { committee, round } => {
            let page = OfficePage::Decisions.below(CommitteePath::new(visit.slug(), committee));
            Address::at(page).with("round", Some(round)).to_string()
        }
        Link::Request(id) => RequestPath::new(visit.slug(), id.0.to_string()).to_string(),
        Link::Attachment(request, id) => {
            AttachmentPath::new(visit.slug(), request.0.to_string(), id.0.to_string()).to_string()
        }
        Link::Invoice(number) => InvoicePath::new(visit.slug(), number.to_string()).to_string(),
        Link::Outcomes(project) => OutcomesPath::new(visit.slug(), project).to_string(),
        Link::Doi(doi) => format!("https://doi.org/{}", doi_in_path(doi)),
        Link::Mail(id) => MailPath { centre: visit.slug(), id: id.0 }.to_string(),
    }
}

pub(crate) fn jobs_address(
    visit: &Visit,
    account: &str,
    user: Option<&str>,
    days: Option<(Date, Date)>,
) -> String {
    Address::at(ProjectJobsPath { centre: visit.slug(), name: account.to_owned() })
        .with("user", user)
        .with("from", days.map(|(from, _)| from))
        .with("through", days.map(|(_, through)| through))
        .to_string()
}
