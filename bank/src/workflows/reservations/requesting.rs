//! Requesting, approving, declining and cancelling a reservation.

use bursar_domain::access::{Permission, Role, Target};
use bursar_domain::admission::Mode;
use bursar_domain::{Amount, Currency, Name, Period, ReservationId, Title, counted};
use bursar_macros::{boxed, use_case};
use jiff::ToSpan;

use super::lifecycle::{self, close, hold};
use super::list::{self, visible_row};
use super::{Reservation, change_to, clusters_of};
use crate::books::rates;
use crate::directory::accounts::{self, Account};
use crate::directory::clusters::{self, Cluster, scheduler_accounts, scheduler_reports};
use crate::directory::{people, projects};
use crate::store::db::to_json;
use crate::store::entities::reservation::{self, ReservedCores};
use crate::workflows::admission::{self, Booking};
use crate::workflows::scheduling::{self, EventKind};
use crate::{Error, Read, ReservationState, Result, Write};

pub struct ReservationRequest {
    pub period: Period,
    /// Each part is a cluster and its cores. The parts are reserved together or not at all.
    pub parts: Vec<(Cluster, i64)>,
    pub purpose: Title,
    pub queue: Option<Name>,
}

/// A request holds no funds yet, and is refused if it could not be approved now.
#[use_case]
pub async fn request(
    write: &Write,
    account: &Account,
    ReservationRequest { period, parts, purpose, queue }: ReservationRequest,
) -> Result<ReservationId> {
    write.require(Permission::Manage, Target::Account(account.id))?;
    let pi = projects::members(write, account).await?.into_iter().find(|member| member.role == Role::Pi);
    let pi = pi.ok_or_else(|| {
        Error::Conflict(format!(
            "the project {} has no PI, and a reservation is made in the PI's name",
            account.name
        ))
    })?;
    if let Some((cluster, _)) =
        parts.iter().find(|(own, _)| parts.iter().filter(|(other, _)| other.id == own.id).count() > 1)
    {
        return Err(Error::in_field("cores", format!("the cluster {} is named twice", cluster.name)));
    }
    queue.iter().try_for_each(Name::require_plain).map_err(|cause| Error::in_field("queue", cause))?;
    let row = reservation::Model {
        centre_id: write.centre.id,
        id: ReservationId(write.next_id::<reservation::Entity>().await?),
        account_id: account.id,
        person_id: pi.id,
        purpose: purpose.to_string(),
        starts_at: period.start,
        ends_at: period.end,
        parts: to_json(
            &parts
                .iter()
                .map(|(cluster, cores)| ReservedCores {
                    cluster: cluster.id,
                    cores: *cores,
                    is_placed: false,
                })
                .collect::<Vec<_>>(),
        )?,
        state: ReservationState::Asked,
        told: None,
        owed_seconds: 0,
        remark: None,
        queue: queue.map(|name| name.to_string()),
    };
    validate(write, &row, &parts).await?;
    let asked = list::describe(write, row.clone()).await?;
    let mut change = change_to(
        &row,
        format!(
            "{} asks for {}, {}, at a price of {}",
            account.name,
            asked.cores,
            write.calendar().span_in_words(period),
            asked.price
        ),
    );
    for (cluster, _) in &parts {
        doubt_about_queue(write, cluster, &row).await?.into_iter().for_each(|doubt| change.note(doubt));
    }
    write.record(change);
    write.save(row.clone()).await.map(|()| row.id)
}

/// A cluster need not declare all its queues, so an unknown name is no error.
async fn doubt_about_queue(
    read: &Read,
    cluster: &Cluster,
    row: &reservation::Model,
) -> Result<Option<String>> {
    let Some(queue) = &row.queue else { return Ok(None) };
    let tariff = rates::tariff(read, cluster.id).await?;
    let factors = tariff.cards_at(row.starts_at).flat_map(|card| &card.rates.factors);
    let mut known = Vec::from_iter(factors.filter_map(|factor| factor.queue.as_deref().map(Name::key_of)));
    known.extend(clusters::queues(read, cluster.id).await?.into_keys());
    let is_doubtful = !known.is_empty() && !known.contains(&Name::key_of(queue));
    Ok(is_doubtful
        .then(|| format!("Bursar knows no queue {queue} on {}, so check its spelling", cluster.name)))
}

/// Refuses a reservation that is not possible, and returns the amounts to hold for each part.
#[boxed]
pub(super) async fn validate(
    read: &Read,
    row: &reservation::Model,
    parts: &[(Cluster, i64)],
) -> Result<Vec<Vec<(Currency, Amount)>>> {
    let (period, calendar) = (row.period(), read.calendar());
    if period.start < read.now {
        return Err(Error::in_field("starts_at", "that time is in the past; choose a later one"));
    }
    scheduling::check_period(read, period)?;
    for (cluster, cores) in parts {
        row.run(*cores, period.seconds()).check().map_err(|cause| Error::in_field("cores", cause))?;
        let tariff = rates::tariff(read, cluster.id).await?;
        if tariff.cards_at(period.start).any(|card| !card.rates.node_hour.is_zero()) {
            return Err(Error::Conflict(format!(
                "the cluster {} is priced by the node, so a number of its cores has no price",
                cluster.name
            )));
        }
        let mut others = scheduling::events(read, cluster).await?;
        others.retain(|event| event.period.overlap(period).is_some());
        if let Some(event) = others.iter().find(|event| event.kind == EventKind::Maintenance) {
            return Err(Error::Conflict(format!(
                "that time overlaps maintenance of {}, {}",
                cluster.name,
                calendar.span_in_words(event.period)
            )));
        }
        // What is free can fall only when another reservation or a day begins.
        let days = calendar
            .day_of(period.start)
            .series(1.day())
            .map(|day| calendar.start_of(day))
            .take_while(|start| *start < period.end);
        let free_at = |at| {
            let taken: i64 =
                others.iter().filter(|event| event.period.contains(at)).filter_map(|event| event.cores).sum();
            Some(cluster.cores_on(calendar.day_of(at))? - taken)
        };
        let free = days
            .chain(others.iter().map(|event| event.period.start))
            .map(|at| at.max(period.start))
            .filter_map(free_at)
            .min();
        if let Some(free) = free.filter(|free| free < cores) {
            return Err(Error::in_field(
                "cores",
                format!(
                    "the cluster {} has only {} to reserve at that time",
                    cluster.name,
                    counted(free.max(0), "core")
                ),
            ));
        }
    }
    let (account, pi) = (
        accounts::by_id(read, row.account_id).await?,
        people::by_id(read, row.person_id).await?.ok_or_else(Error::no_such_page)?,
    );
    admission::cost_ahead(
        read,
        &Booking {
            account: &account,
            person: (pi.id, pi.username.parse()?),
            period,
            parts,
            queue: row.queue.as_deref(),
        },
    )
    .await
}

async fn undecided(write: &Write, number: &str) -> Result<reservation::Model> {
    write.require_admin()?;
    match visible_row(write, number).await? {
        row if row.state == ReservationState::Asked => Ok(row),
        row => Err(Error::Conflict(format!("reservation {number} is {} already", row.state))),
    }
}

/// Approves a reservation and holds its price. An agent then places it, unless an admin does that by hand.
#[use_case]
pub async fn approve(write: &Write, number: &str, is_placed_by_hand: bool) -> Result<()> {
    let row = undecided(write, number).await?;
    let parts = clusters_of(write, &row).await?;
    for (cluster, _) in parts.iter().filter(|_| !is_placed_by_hand) {
        let obstacle = if cluster.rules.mode == Mode::Observe {
            "is in observe mode, so its agent will not create the reservation"
        } else if !scheduler_reports::places_reservations(write, cluster.id).await? {
            "has had no agent in the last hour that could create the reservation"
        } else if scheduler_accounts::is_foreign(
            write,
            cluster.id,
            &accounts::by_id(write, row.account_id).await?.name,
        )
        .await?
        {
            "has an account for this project that is not adopted, so its agent will not create the reservation"
        } else {
            continue;
        };
        let advice = format!("the cluster {} {obstacle}. Tick the box to create it yourself", cluster.name);
        return Err(Error::in_field("by_hand", advice));
    }
    let costs = validate(write, &row, &parts).await?;
    let placed: Vec<ReservedCores> =
        row.parts()?.into_iter().map(|part| ReservedCores { is_placed: is_placed_by_hand, ..part }).collect();
    let row = reservation::Model {
        state: ReservationState::Approved,
        owed_seconds: row.period().seconds(),
        parts: to_json(&placed)?,
        ..row
    };
    hold(write, &row, &parts, costs).await?;
    let Reservation { account, cores, price, purpose, period, .. } =
        list::describe(write, row.clone()).await?;
    let when = write.calendar().span_in_words(period);
    write.record(change_to(
        &row,
        format!("{account} gets {cores}, {when}, at {price} under the name {}: {purpose}", row.id.name()),
    ));
    write.save(row).await
}

#[use_case]
pub async fn decline(write: &Write, number: &str, reason: &Title) -> Result<()> {
    close(write, undecided(write, number).await?, ReservationState::Declined, reason.to_string()).await
}

/// Cancels a reservation before it begins. With too little notice, a part of its time stays held and is charged. An
/// admin can waive both the charge and the deadline.
#[use_case]
pub async fn cancel(write: &Write, number: &str, is_waived: bool) -> Result<()> {
    let (row, policy) = (visible_row(write, number).await?, write.centre.policy);
    write.require(
        if is_waived { Permission::Fund } else { Permission::Manage },
        Target::Account(row.account_id),
    )?;
    if ![ReservationState::Asked, ReservationState::Approved].contains(&row.state) {
        return Err(Error::Conflict(format!("reservation {number} is {} already", row.state)));
    } else if row.state == ReservationState::Approved && row.starts_at <= write.now && !is_waived {
        return Err(Error::Conflict(format!(
            "reservation {number} has begun, so only an admin can cancel it"
        )));
    }
    let is_late =
        row.starts_at.seconds_since(write.now) < i64::from(policy.cancel_notice_hours) * 3600 && !is_waived;
    let owed_seconds = if is_late && row.parts()?.iter().all(|part| part.is_placed) {
        row.owed_seconds * i64::from(policy.late_cancel_percent) / 100
    } else {
        0
    };
    if owed_seconds == 0 {
        return close(write, row, ReservationState::Cancelled, "It costs nothing.".into()).await;
    }
    let (parts, held) = (clusters_of(write, &row).await?, lifecycle::release(write, &row).await?);
    let row = reservation::Model { state: ReservationState::Cancelled, owed_seconds, ..row };
    let costs = list::prices(write, &row, owed_seconds).await?.into_iter().zip(held);
    let costs = costs.map(|(price, held)| {
        price
            .into_iter()
            .filter(|(currency, amount)| held.contains(currency) && *amount > Amount::ZERO)
            .collect()
    });
    hold(write, &row, &parts, costs.collect()).await?;
    let fee = list::describe(write, row.clone()).await?.price;
    let remark = format!(
        "With under {} of notice, {}% of its time is charged: {fee}.",
        counted(policy.cancel_notice_hours.into(), "hour"),
        policy.late_cancel_percent
    );
    write.record(change_to(&row, format!("cancelled. {remark}")));
    write.save(reservation::Model { remark: Some(remark), ..row }).await
}
