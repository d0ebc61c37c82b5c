//! A round's requests in full, to print for a meeting.

use bursar_bank::reports::outcomes::Shown;
use bursar_bank::reports::requests::{PastUseRow, RequestRow};
use bursar_bank::workflows::requests;
use bursar_bank::{key, keys, reports};

use super::{Office, OfficeName};
use crate::pages::project::outcomes;
use crate::pages::request::{hidden_from_lists, proposal_details};
use crate::portal::visit::Visit;
use crate::ui::components::Empty;
use crate::ui::error_page::PageResult;
use crate::ui::html::html;
use crate::ui::table;

pub(crate) async fn show(named: OfficeName, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let office = Office::find(&visit, &read, &named).await?;
    let agenda = requests::agenda(&read, &office.account.name, visit.address.get("round")).await?;
    let mut sheets = Vec::new();
    for request in agenda.requests() {
        let mut past = reports::requests::past_use(&read, request).await?.table();
        past.remove_column(key!(PastUseRow: currency));
        let written = [
            reports::requests::reviews(&read, request).table(),
            reports::requests::comments(&read, request).await?.table(),
        ];
        let shown = Shown::beside(&read, request).await?;
        let mut listed = [
            reports::outcomes::publications(&read, shown, false).await?.table(),
            reports::outcomes::research_grants(&read, shown).await?.table(),
        ];
        for (rows, panel) in listed.iter_mut().zip([outcomes::PUBLICATIONS, outcomes::GRANTS]) {
            panel.hidden.iter().for_each(|key| rows.remove_column(key));
        }
        let mut tables = Vec::new();
        let in_columns = [past].into_iter().chain(listed).map(|rows| (rows, false));
        for (mut rows, is_prose) in
            in_columns.chain(written.map(|rows| (rows, true))).filter(|(rows, _)| !rows.rows.is_empty())
        {
            reports::names::fill_in(&read, &mut rows).await?;
            rows.caption = format!("{} (request {})", rows.caption, request.id.0);
            tables.push(if is_prose {
                table::html_as_prose(&visit, None, &rows, &[], None)
            } else {
                table::html_whole(&visit, &rows)
            });
        }
        sheets.push(html! {
            <section class="card sheet">
                <h2>{format!("Request {}: {}", request.id.0, request.proposal.title)}</h2>
                {proposal_details(request)}
                {tables}
            </section>
        });
    }
    let caption = agenda.round.as_ref().map_or("Requests outside any round".into(), |round| {
        format!("Requests in the round “{}”", round.name)
    });
    let mut contents = reports::requests::report_of(&read, &caption, agenda.requests()).table();
    hidden_from_lists(&contents, keys!(RequestRow: to, round))
        .iter()
        .for_each(|key| contents.remove_column(key));
    reports::names::fill_in(&read, &mut contents).await?;
    let body = match sheets.is_empty() {
        true => {
            html! {
                <Empty heading="Nothing waits for your decision">
                    <p>"When requests are waiting, you can print them all from this page."</p>
                </Empty>
            }
        }
        false => html! {
            <p class="hint on-screen">
                "Print this page to get each request on its own sheet. Requests in which you have a \
                    conflict of interest are left out."
            </p>
            <section class="card">{table::html_whole(&visit, &contents)}</section>
            {sheets}
        },
    };
    Ok(office.render("Packet", None, body))
}
