//! The text of each mail.

use std::collections::HashSet;

use bursar_bank::alerts::{Concern, Digest};
use bursar_bank::centres::Centre;
use bursar_bank::credentials::MAILED_LINK_SECONDS;
use bursar_bank::outbox::Letter;
use bursar_bank::people::Person;
use bursar_domain::{counted, long_day};

use crate::PublicUrl;
use crate::pages::ProjectPath;
use crate::phrases::{basis, funds_of, percent, verdict};

pub fn pace_alert(centre: &Centre, public_url: &PublicUrl, digest: &Digest<'_>) -> Letter {
    let projects: HashSet<_> = digest.concerns.iter().map(|concern| concern.health.account.id).collect();
    let subject = match digest.concerns[..] {
        [Concern { health, .. }, ..] if projects.len() == 1 => {
            let (used, elapsed) = (percent(health.standing.used), percent(health.standing.elapsed));
            format!(
                "{} has used {used} of its {} in {elapsed} of the time",
                health.account.name,
                funds_of(health)
            )
        }
        _ => format!("{} of your projects are spending too fast", projects.len()),
    };
    let sections: Vec<String> =
        digest.concerns.iter().map(|concern| section(centre, public_url, concern)).collect();
    let body = format!(
        "Hello {},\n\n{}\nYou get this as a PI or manager at {}. Bursar will write again only if it gets markedly worse.\n",
        digest.person.display_name(),
        sections.join("\n"),
        centre.name
    );
    Letter { subject, body }
}

fn section(centre: &Centre, public_url: &PublicUrl, concern: &Concern) -> String {
    const MOST_SPENDERS: usize = 3;
    let Concern { health, spenders, is_worse } = concern;
    let (standing, name) = (&health.standing, &health.account.name);
    let amount = |amount: bursar_domain::Amount| amount.readable(&standing.currency);
    let spenders = spenders.iter().take(MOST_SPENDERS).map(|spender| {
        let (charged, jobs) = (amount(spender.usage.charged), counted(spender.usage.runs, "job"));
        format!("  {}: {charged} in {jobs} ({})\n", spender.username, percent(spender.share))
    });
    format!(
        "{name} is {} than its {} can last.\n{} {}\n\n\
         Used: {} ({} of {})\nTime gone: {} (the last day is {})\n\nWho spent it:\n{}\nSee the graphs and jobs:\n{}\n",
        if *is_worse { "now spending much faster" } else { "spending faster" },
        funds_of(health),
        verdict(health, &centre.calendar, standing.at),
        basis(health),
        percent(standing.used),
        amount(standing.spent),
        amount(standing.granted),
        percent(standing.elapsed),
        long_day(centre.calendar.last_day(standing.period)),
        spenders.collect::<String>(),
        public_url.to(ProjectPath { centre: centre.slug.clone(), name: name.clone() }),
    )
}

pub(crate) fn sign_in(centre: &Centre, person: &Person, link: &str) -> Letter {
    Letter {
        subject: format!("Your sign-in link for {}", centre.name),
        body: format!(
            "Hello {},\n\nThis link signs you in as {}. It works once, within {} minutes:\n\n{link}\n\n\
             If you did not ask for it, you need do nothing.\n",
            person.display_name(),
            person.username,
            MAILED_LINK_SECONDS / 60
        ),
    }
}
