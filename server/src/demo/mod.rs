//! A generated centre with a year of jobs up to now. It is loaded through the same use cases as a real one.

mod funding;
mod gpus;
mod groups;
mod imports;
mod members;
mod offices;
mod outcomes;
mod storage;
mod today;
mod workload;

use bursar_app::{Persona, Portal, PublicUrl};
use bursar_bank::books::runs::{self, RunOrigin};
use bursar_bank::directory::clusters;
use bursar_bank::upkeep::centre_file;
use bursar_bank::workflows::delivery::MailSelection;
use bursar_bank::{Caller, Result, Throwaway, Who};
use bursar_domain::Reported;

use crate::background::Background;

const FIRST_JOB_ID: i64 = 4_100_000;

const fn persona(username: &'static str, role: &'static str, story: &'static str) -> Persona {
    Persona { username: Some(username), role, story }
}

static PERSONAS: [Persona; 12] = [
    persona(
        "ada",
        "PI",
        "Ada leads two projects and a class. One project is likely to run out early, and one of its members \
            has reached the weekly limit. Its annual review is due.",
    ),
    persona(
        "chidi",
        "Manager",
        "Chidi helps to run four groups. They have a one-time, a paid, a refilling and a recurring \
         allocation, and the last pays for what it uses beyond that.",
    ),
    persona("bo", "Member", "Bo runs jobs on two projects and a personal account, and sees no others."),
    persona(
        "farah",
        "GPU user",
        "Farah leads a group that bought GPUs, and has had an email about some that sat idle.",
    ),
    persona(
        "quinn",
        "Student",
        "Quinn is in a class, and sees its funds but nobody else's jobs. Quinn has new terms of use to accept.",
    ),
    persona(
        "nia",
        "Applicant",
        "Nia has no project yet. She has asked to join one, and has begun a request for time.",
    ),
    persona("hana", "Reviewer", "Hana sits on the committee, and has requests left to score."),
    persona(
        "ines",
        "Chair",
        "Inês chairs the committee. This round asks for more than the pool has, and a PI asks to be spared a pull-back.",
    ),
    persona(
        "wen",
        "Budget officer",
        "Wen looks after the physics budget, and divides it by project and quarter.",
    ),
    persona("xiu", "Viewer", "Xiu sees all that is spent in the science faculty, and can change none of it."),
    persona(
        "olu",
        "Admin",
        "Olu runs the centre: people, projects, funding, invoices, storage, imports and the director's report.",
    ),
    Persona {
        username: None,
        role: "Operator",
        story: "The operator creates centres and watches their health, from outside them.",
    },
];

pub async fn build(throwaway: &Throwaway, public_url: PublicUrl) -> Result<Portal> {
    let bank = throwaway.bank();
    let write = centre_file::apply(bank, include_bytes!("centre.toml")).await?;
    let reports = workload::numbered(
        workload::generate(&groups::GROUPS, 1, write.calendar(), write.now())?,
        FIRST_JOB_ID,
    );
    let of_optics =
        reports.iter().rfind(|report| report.user.as_str() == "emil" && report.run.elapsed_seconds > 3600);
    let job_to_refund = of_optics.map(|report| report.run.job_id.clone()).unwrap_or_default();

    // Aurora's rate card in money bills every job, so the group that pays as it goes has another cluster.
    let is_metered =
        |report: &Reported| report.account.as_ref().is_some_and(|name| name.as_str() == "ecology");
    let (metered, others): (Vec<_>, Vec<_>) = reports.into_iter().partition(is_metered);
    let on_gpus = gpus::generate(write.calendar(), write.now())?;
    for (cluster, reports) in [("aurora", others), ("borealis", metered), ("corona", on_gpus)] {
        let source = RunOrigin::Log { name: "sample data", replace: false };
        runs::record(&write, &clusters::find(&write, cluster).await?, reports, source).await?;
    }
    let (centre, funding) = (write.centre().slug.clone(), funding::centre_file(&write).await?);
    write.commit().await?;
    let write = centre_file::apply(bank, funding.as_bytes()).await?;
    today::happen(&write, &job_to_refund).await?;
    write.commit().await?;
    today::report_queue(bank, &Caller::new(&centre, Who::Operator)).await?;
    imports::load(bank, &centre).await?;
    storage::load(bank, &centre).await?;
    members::load(bank, &centre).await?;
    outcomes::load(bank, &centre).await?;
    let portal = Portal::demo(throwaway, public_url.clone(), centre.clone(), &PERSONAS);
    offices::work(&portal, &centre).await?;
    members::ask_to_join(&portal, &centre).await?;
    let background = Background { bank: bank.clone(), public_url, mailer: None };
    background.tick(&centre, MailSelection::Due).await?;
    offices::answer_warning(&portal, &centre).await?;
    background.tick(&centre, MailSelection::Due).await?;
    Ok(portal)
}
