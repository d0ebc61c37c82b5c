//! One run: how its price came about, and which allocation paid.

use bursar_bank::books::runs::Refund;
use bursar_bank::reports;
use bursar_bank::reports::jobs::JobDetail;
use bursar_domain::access::{Permission, Target};
use bursar_domain::{Amount, RunId, clock_time, grouped};

use crate::portal::visit::Visit;
use crate::routes::{JobPath, ProjectJobsPath, ProjectPath, RefundPath};
use crate::ui::components::Notice;
use crate::ui::error_page::PageResult;
use crate::ui::frame::Page;
use crate::ui::html::{Html, html};
use crate::ui::phrases::{amounts, gpu_use, moment, percent};
use crate::ui::table;

pub(crate) async fn show(path: JobPath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let mut job = reports::jobs::detail(&read, RunId(path.id)).await?;
    if let Some(file) =
        table::download(&visit, "job", &[("price", Some(&job.price)), ("payers", Some(&job.payers))])?
    {
        return Ok(file);
    }
    reports::names::fill_in(&read, &mut job.payers).await?;
    let name = reports::names::of_people(&read, vec![job.username.clone()]).await?.into_values().next();
    let is_charged = job.charged.iter().any(|(_, amount)| *amount > Amount::ZERO);
    let may_refund = is_charged && read.actor().may(Permission::Fund, Target::Account(job.account.id));
    let refund = RefundPath::new(visit.slug(), path.id.to_string()).to_string();
    let refunded = |refund: &Refund| {
        let when = moment(refund.written_at, read.calendar());
        html! {
            <Notice>
                {format!(
                    "{} {} was refunded on {when}: {}",
                    refund.amount.in_units(),
                    refund.currency,
                    refund.reason,
                )}
            </Notice>
        }
    };
    let body = html! {
        <div class="page-heading">
            <h1>{format!("Job {} used {}.", job.run.job_id, amounts(&job.charged))}</h1>
        </div>
        {job.refunds.iter().map(refunded).collect::<Html>()}
        <section class="card">{facts(&visit, &job, name, path.id)}</section>
        {match job.run.reservation.filter(|_| job.is_prepaid) {
            Some(id) => {
                html! {
                    <Notice>
                        {format!(
                            "This job ran in reservation {}, which has already paid for its cores. \
                                The job is charged only for GPUs, memory, extra cores, or time after the \
                                reservation's end.",
                            id.0,
                        )}
                    </Notice>
                }
            }
            None => html! { <section class="card">{table::html(&visit, "price", &job.price)}</section> },
        }}
        {is_charged
            .then(|| {
                html! {
                    <section class="card">
                        {table::html(&visit, "payers", &job.payers)}
                        {may_refund
                            .then(|| {
                                html! {
                                    <a class="button quiet" href=refund>
                                        "Refund this job"
                                    </a>
                                }
                            })}
                    </section>
                }
            })}
    };
    Ok(Page::new(format!("Job {}", job.run.job_id)).below(ancestors(&visit, &job)).render(Some(&visit), body))
}

fn ancestors(visit: &Visit, job: &JobDetail) -> Vec<(String, String)> {
    let (centre, name) = (visit.slug(), job.account.name.clone());
    let project = ProjectPath { centre: centre.clone(), name: name.clone() }.to_string();
    vec![(name.clone(), project), ("Jobs".into(), ProjectJobsPath { centre, name }.to_string())]
}

fn facts(
    visit: &Visit,
    JobDetail { run, gpus, account, username, cluster, .. }: &JobDetail,
    name: Option<String>,
    attempt: i64,
) -> Html {
    let when = |instant| moment(instant, &visit.centre.calendar);
    let memory_used = run.memory_used_mib.map(|mib| {
        let share = run.memory_use().map(|share| format!(" ({})", percent(share)));
        format!("{} MiB{}", grouped(mib), share.unwrap_or_default())
    });
    let facts = [
        ("Name", run.job_name.clone()),
        ("User", Some(name.map_or(username.clone(), |name| format!("{name} ({username})")))),
        ("Account", Some(account.name.clone())),
        ("Cluster", Some(cluster.clone())),
        ("Queue", run.queue.clone()),
        ("QOS", run.qos.clone()),
        ("State", run.state.clone()),
        ("Submitted", run.submitted_at.map(when)),
        ("Started", Some(when(run.started_at))),
        ("Ended", Some(when(run.ended_at))),
        ("Ran for", Some(clock_time(run.elapsed_seconds))),
        ("Time limit", run.time_limit_seconds.map(clock_time)),
        ("CPU time", run.cpu_seconds.map(clock_time)),
        ("Cores", Some(grouped(run.cores))),
        (
            "GPUs",
            (run.gpus > 0)
                .then(|| if gpus.types().next().is_some() { gpus.in_words() } else { grouped(run.gpus) }),
        ),
        ("GPU use", gpu_use(run)),
        ("Nodes", run.nodes.map(grouped)),
        ("Memory", run.memory_mib.map(|mib| format!("{} MiB", grouped(mib)))),
        ("Memory used at the peak", memory_used),
        ("Number of this attempt in Bursar", Some(attempt.to_string())),
    ];
    let fact = |(label, value): (&'static str, Option<String>)| {
        Some(html! {
            <div>
                <dt class="hint">{label}</dt>
                <dd>{value?}</dd>
            </div>
        })
    };
    html! { <dl class="facts">{facts.into_iter().filter_map(fact).collect::<Html>()}</dl> }
}
