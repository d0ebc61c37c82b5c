//! Scores, recommendations and conflicts of interest.

use std::collections::HashMap;

use bursar_domain::requests::{OtherAmounts, SCORES, State};
use bursar_domain::{Amount, Currency, Instant, PersonId, RequestId};
use bursar_macros::use_case;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::notifications::{Compose, notify_deciders};
use super::{Event, Request, prose, refresh_state};
use crate::directory::{committees, people};
use crate::store::db::{from_json, to_json};
use crate::store::entities::{request, review};
use crate::{Error, Person, Read, Result, Write};

#[derive(Debug, Clone)]
pub(crate) struct Review {
    pub row: review::Model,
    pub reviewer: Person,
    pub opinion: Option<Opinion>,
    /// What the reviewer wrote before the request came back larger or of another kind. It no longer counts.
    pub outdated: Option<Opinion>,
}

impl Review {
    /// A reviewer is excused if they reviewed an earlier version, and are not asked to review this one.
    pub(crate) fn is_excused(&self) -> bool {
        self.outdated.is_some() && self.row.due_at.is_none()
    }

    pub(crate) fn last_written(&self) -> Option<&Opinion> {
        self.opinion.as_ref().or(self.outdated.as_ref())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opinion {
    /// Each score comes with its criterion, as that was called then.
    pub scores: Vec<(String, i64)>,
    pub recommended: Amount,
    #[serde(default, skip_serializing_if = "OtherAmounts::is_empty")]
    pub other_amounts: OtherAmounts,
    /// The remarks are for the committee alone.
    pub remarks: String,
    pub for_applicant: String,
    pub written_at: Instant,
    #[serde(default)]
    is_outdated: bool,
}

fn mean(numbers: impl Iterator<Item = Decimal>) -> Option<Decimal> {
    let numbers: Vec<Decimal> = numbers.collect();
    numbers.iter().sum::<Decimal>().checked_div(numbers.len().into())
}

impl Opinion {
    pub(crate) fn mean(&self) -> Option<Decimal> {
        mean(self.scores.iter().map(|(_, score)| Decimal::from(*score)))
    }
}

pub(super) async fn load(read: &Read, requests: Vec<RequestId>) -> Result<HashMap<RequestId, Vec<Review>>> {
    let rows = read
        .select::<review::Entity>()
        .where_in(review::Column::RequestId, requests)
        .order_by(review::Column::PersonId)
        .all()
        .await?;
    let people = people::by_ids(read, rows.iter().map(|row| row.person_id).collect()).await?;
    let mut reviews: HashMap<RequestId, Vec<Review>> = HashMap::new();
    for row in rows {
        let (reviewer, mut opinion) =
            (people[&row.person_id].clone(), row.opinion.as_deref().map(from_json::<Opinion>).transpose()?);
        let outdated = opinion.take_if(|opinion| opinion.is_outdated);
        reviews.entry(row.request_id).or_default().push(Review { row, reviewer, opinion, outdated });
    }
    Ok(reviews)
}

impl Request {
    /// Returns the reviews that are given or owed. That of someone who has since been recused does not count.
    pub(super) fn counted_reviews(&self) -> impl Iterator<Item = &Review> {
        self.reviews
            .iter()
            .filter(|review| !self.recused.contains(&review.reviewer.id) && !review.is_excused())
    }

    pub(crate) fn opinions(&self) -> impl Iterator<Item = &Opinion> {
        self.counted_reviews().filter_map(|review| review.opinion.as_ref())
    }

    /// How many reviews are given, and how many are asked for or needed.
    pub fn review_counts(&self) -> Option<(usize, usize)> {
        let needed = self
            .committee
            .as_ref()
            .and_then(|committee| committee.terms.reviews_needed.try_into().ok())
            .unwrap_or(0);
        self.rights.judge.then(|| (self.opinions().count(), self.counted_reviews().count().max(needed)))
    }

    /// The mean score, and the mean of what is recommended in each currency, the request's own first.
    pub fn means(&self) -> Option<(Decimal, Vec<(Currency, Amount)>)> {
        let score = mean(self.opinions().filter_map(Opinion::mean)).filter(|_| self.rights.read_reviews)?;
        let all = Vec::from_iter(
            self.opinions().map(|own| self.proposal.paired(own.recommended, &own.other_amounts)),
        );
        let in_currency = |(index, (currency, _))| {
            let sum = Amount::sum(all.iter().map(|own: &Vec<(_, Amount)>| own[index as usize].1)).ok()?;
            Some((currency, sum.prorated(1, all.len().try_into().ok()?).ok()?.to_places(2).ok()?))
        };
        Some((
            score.round_dp(2),
            (0_u32..).zip(self.proposal.amounts()).map(in_currency).collect::<Option<_>>()?,
        ))
    }

    pub fn own_opinion(&self) -> Option<&Opinion> {
        self.review_by(self.reader)?.opinion.as_ref()
    }

    /// Returns the reader's latest opinion, which may be of an earlier version of the request.
    pub fn own_last_opinion(&self) -> Option<&Opinion> {
        self.review_by(self.reader)?.last_written()
    }

    /// When the reader's review is due, if they have been given it to do and it is still wanted.
    pub fn own_due_at(&self) -> Option<Instant> {
        self.review_by(self.reader)?.row.due_at.filter(|_| self.rights.review && self.state.is_being_judged())
    }

    pub(super) fn review_row(&self, person_id: PersonId) -> review::Model {
        let blank = review::Model {
            centre_id: self.row.centre_id,
            request_id: self.id,
            person_id,
            is_conflict: false,
            opinion: None,
            due_at: None,
            is_reminded: false,
        };
        self.review_by(Some(person_id)).map_or(blank, |review| review.row.clone())
    }
}

/// `scores` are in the order of the committee's criteria. With no amount, what was asked is recommended.
#[use_case]
pub async fn review(
    write: &Write,
    request: &Request,
    scores: Vec<i64>,
    (recommended, other_amounts): (Option<Amount>, OtherAmounts),
    [remarks, for_applicant]: [&str; 2],
    compose: Compose<'_>,
) -> Result<()> {
    request.require(request.rights.review, request.state.is_being_judged())?;
    let (reviewer, committee) =
        request.reader.zip(request.committee.as_ref()).ok_or_else(Error::no_such_page)?;
    let criteria = &committee.terms.criteria;
    if scores.len() != criteria.len() || !scores.iter().all(|score| SCORES.contains(score)) {
        return Err(Error::in_field(
            "scores",
            format!(
                "give a score from {} to {} for each of: {}",
                SCORES.start(),
                SCORES.end(),
                criteria.join(", ")
            ),
        ));
    }
    let opinion = Opinion {
        scores: criteria.iter().cloned().zip(scores).collect(),
        recommended: recommended.unwrap_or(request.proposal.amount),
        other_amounts: (request.proposal.overlaid(&request.proposal.other_amounts, &other_amounts))
            .map_err(|cause| Error::in_field("other_amounts", cause))?,
        written_at: write.now,
        is_outdated: false,
        remarks: prose("remarks", remarks)?,
        for_applicant: prose("for_applicant", for_applicant)?,
    };
    write.save(review::Model { opinion: Some(to_json(&opinion)?), ..request.review_row(reviewer) }).await?;
    write.record(request.change("reviewed").confidential());
    let after = refresh_state(write, request.id).await?;
    if request.own_opinion().is_none()
        && after.row.state != State::Decided
        && after.opinions().count() == after.counted_reviews().count()
    {
        notify_deciders(write, compose, &after, Event::Reviewed).await?;
    }
    Ok(())
}

/// The reviews that were given are owed again, by those who are still reviewers. Their text stays.
pub(super) async fn outdate(write: &Write, request: &Request) -> Result<()> {
    let members = committees::members(write, request.row.addressee_id).await?;
    for Review { row, opinion, .. } in &request.reviews {
        let Some(opinion) = opinion.clone() else { continue };
        let is_member = members.iter().any(|(person, _)| *person == row.person_id);
        let opinion = Some(to_json(&Opinion { is_outdated: true, ..opinion })?);
        write
            .save(review::Model {
                opinion,
                due_at: row.due_at.or(is_member.then_some(write.now)),
                ..row.clone()
            })
            .await?;
    }
    refresh_state(write, request.id).await.map(drop)
}

/// Declares a conflict of interest, which cannot be taken back. A draft decision is dropped if it may have been the
/// actor's.
#[use_case]
pub async fn declare_conflict(write: &Write, request: &Request, compose: Compose<'_>) -> Result<()> {
    request.require(request.rights.judge, request.state.is_open())?;
    let person = request.reader.ok_or_else(Error::no_such_page)?;
    write
        .save(review::Model { is_conflict: true, opinion: None, due_at: None, ..request.review_row(person) })
        .await?;
    if request.rights.decide && request.row.state == State::Decided {
        write.save(request::Model { state: State::Submitted, decision: None, ..request.row.clone() }).await?;
    }
    write.record(request.change("conflict of interest declared").confidential());
    let after = refresh_state(write, request.id).await?;
    if request.rights.decide || request.review_by(Some(person)).is_some() {
        notify_deciders(write, compose, &after, Event::ConflictDeclared).await?;
    }
    Ok(())
}
