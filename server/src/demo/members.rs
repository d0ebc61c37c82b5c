//! The demo's comings and goings: last days, a request to join, terms of use and an announcement.

use bursar_app::Portal;
use bursar_app::actions::joining;
use bursar_bank::reports::people::{self, PeopleQuery};
use bursar_bank::tables::paging::Window;
use bursar_bank::upkeep::centre_file;
use bursar_bank::{Bank, Caller, Result, Who};
use jiff::ToSpan;

use super::offices::Simulator;

const TERMS: &str = "These are sample terms.\n\nUse the clusters only for the research or the class that your project is for. \
    Keep your password and keys to yourself. Do not store personal data without the centre's approval.\n\n\
    Name the centre in every paper that its clusters helped with.";

pub async fn load(bank: &Bank, centre: &str) -> Result<()> {
    let read = bank.read(&Caller::new(centre, Who::Bursar)).await?;
    let (today, people) =
        (read.today(), people::list(&read, &PeopleQuery::default(), &Window::default()).await?.rows);
    drop(read);
    let day = |ahead: i64| today.saturating_add(ahead.days());
    let acceptance = |username: &str| {
        format!(
            "{{ username = '{username}', accepted_terms = [{{ version = '1.0', at = {}T09:00:00 }}] }},\n",
            day(-2)
        )
    };
    let known = people.iter().filter(|row| row.full_name.is_some() && row.username.value != "quinn");
    let accepted: String = known.map(|row| acceptance(&row.username.value)).collect();
    let file = format!(
        "centre = {{ slug = '{centre}' }}
        people = [{accepted} {{ username = 'pat', name = 'Pat Sample', email = 'pat@example.edu' }}]
        projects = [
          {{ name = 'optics', members = [{{ username = 'goran', through = {} }}, {{ username = 'pat', through = {} }}] }},
          {{ name = 'speech', listed = false }},
        ]
        terms_of_use = [{{ version = '1.0', from = {}, text = {TERMS:?} }}]
        [[announcements]]
        title = 'Corona gets new GPU drivers next week'
        text = 'Its nodes restart one at a time, so jobs may wait longer than usual. Nothing that is running is stopped.'
        cluster = 'corona'
        email = true
        from = {today}
        through = {}
        [[announcements]]
        title = 'The disks of scratch have been replaced'
        text = 'Thank you for your patience.'
        from = {}
        through = {}
        email = false",
        day(10), day(-400), day(21), day(9), day(-40), day(-33),
    );
    centre_file::apply(bank, file.as_bytes()).await?.commit().await
}

pub async fn ask_to_join(portal: &Portal, centre: &str) -> Result<()> {
    let simulator = Simulator::new(portal, centre).await?;
    let reason = "I start my thesis on weak lensing with Hana next month.";
    simulator.act("nia", &joining::ASK, &[("project", "lensing"), ("reason", reason)]).await?;
    simulator.act("ada", &joining::MAKE_LINK, &[("name", "phys410")]).await.map(drop)
}
