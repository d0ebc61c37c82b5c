//! A generated centre with a year of jobs up to now. It is loaded through the same use cases as a real one.

mod groups;
mod workload;

use bursar_app::{Persona, Portal, PublicUrl};
use bursar_bank::outbox::Pick;
use bursar_bank::{Result, Throwaway, Write, accounts, centre_file, clusters, funding, runs};
use bursar_domain::{Amount, Currency, Period, Reported};

use crate::background::Background;
use groups::{GROUPS, Group, Term};

const PERSONAS: [(&str, &str, &str); 4] = [
    ("ada", "PI", "Ada leads three projects. One will run out early, and she has had a mail about it."),
    ("chidi", "Manager", "Chidi helps to run two groups, and gets the same warnings as their PIs."),
    ("bo", "Member", "Bo runs jobs on two projects, and sees those and no others."),
    ("olu", "Admin", "Olu runs the centre: every project, its grants, and all the mail."),
];

pub async fn build(throwaway: &Throwaway, public_url: PublicUrl) -> Result<Portal> {
    let bank = throwaway.bank();
    let (write, _) = centre_file::apply(bank, include_bytes!("centre.toml")).await?;
    let reports = workload::generate(write.calendar(), write.now())?;
    for group in &GROUPS {
        fund(&write, group, &reports).await?;
    }
    runs::record(&write, &clusters::find(&write, "aurora").await?, reports, "sample data").await?;
    let centre = write.centre().slug.clone();
    write.commit().await?;
    Background { bank: bank.clone(), public_url: public_url.clone(), mailer: None }
        .tick(&centre, Pick::Due)
        .await?;
    let personas = PERSONAS.map(|(username, role, story)| Persona { username: username.into(), role, story });
    Ok(Portal::demo(throwaway, public_url, personas.into()))
}

/// Sizes each grant from the jobs, so that every group's story holds on whatever day the demo starts.
async fn fund(write: &Write, group: &Group, reports: &[Reported]) -> Result<()> {
    let calendar = write.calendar();
    let this_month = calendar.month_of(write.now());
    for Term { first_month, months, pace_percent } in group.terms {
        let first = this_month.plus(*first_month);
        let (from, through) = (first.first_day(), first.plus(months - 1).last_day());
        let period = calendar.days(from, through);
        let so_far = Period { end: period.end.min(write.now()), ..period };
        let own = reports.iter().filter(|report| {
            report.account.as_ref().is_some_and(|name| name.as_str() == group.account)
                && so_far.contains(report.run.started_at)
        });
        let spent = Amount::sum(own.filter_map(|report| Some(report.run.usage().ok()?.charged)))?;
        let exact = spent.prorated(period.seconds() * 100, so_far.seconds() * pace_percent)?;
        let grant = funding::Grant {
            key: format!("{}-{first}", group.account).parse()?,
            amount: to_a_round_figure(exact),
            currency: Currency::su(),
            from,
            through,
        };
        funding::grant(write, &accounts::find(write, group.account).await?, grant).await?;
    }
    Ok(())
}

/// Two significant digits, as a committee would choose.
fn to_a_round_figure(amount: Amount) -> Amount {
    let units = (amount.steps() / Amount::STEPS_PER_UNIT).max(100);
    let place = 10_i64.pow(units.ilog10() - 1);
    Amount::from_steps((units + place / 2) / place * place * Amount::STEPS_PER_UNIT)
}
