//! Proposing a round's awards by score, so that they fit its pools. The proposals are drafts like any other.

use std::collections::HashMap;

use bursar_domain::requests::{OtherAmounts, SCORES, State};
use bursar_domain::{Amount, Currency, RequestId, fitting};
use bursar_macros::use_case;
use rust_decimal::Decimal;

use super::deciding::group_by_pool;
use super::{Agenda, AgendaGroup, AgendaItem, DecisionInput, Request, decide, in_states, load};
use crate::tables::{ExactQuantity, Report, Row};
use crate::{Error, Read, Result, Write};

pub struct Fit {
    /// Each request gets this percentage of what is recommended before any gets more.
    pub floor_percent: i32,
    /// A request with a lower mean score is declined.
    pub lowest_score: Option<Decimal>,
    /// The decisions that are drafted already stay as they are.
    pub keeps_drafts: bool,
}

/// What is proposed for a request. A request in several currencies has a row for each.
#[derive(Row)]
pub struct FittedRow {
    #[row("No.", text)]
    pub request: i64,
    #[row("Title")]
    pub title: String,
    #[row("Mean score")]
    pub score: Option<Decimal>,
    #[row("Asked")]
    pub asked: ExactQuantity,
    /// The mean of what the reviewers recommend, up to what was asked.
    #[row("Recommended")]
    pub recommended: Option<ExactQuantity>,
    /// This is null for a request that stays undecided.
    #[row("Award")]
    pub award: Option<ExactQuantity>,
    #[row("Currency")]
    pub currency: Currency,
    #[row("Outcome")]
    pub outcome: &'static str,
}

impl Fit {
    fn decides(&self, request: &Request) -> bool {
        request.means().is_some() && !(self.keeps_drafts && request.decision.is_some())
    }

    fn is_too_weak(&self, score: Decimal) -> bool {
        self.lowest_score.is_some_and(|lowest| score < lowest)
    }
}

/// Returns an item's score, and what is recommended for it.
fn claim(item: &AgendaItem) -> Option<(Decimal, Amount)> {
    let (score, means) = item.request.means()?;
    Some((score, means.into_iter().find(|(own, _)| *own == item.currency)?.1.min(item.asked)))
}

/// Drafts a decision on each request that has a score. Extensions and storage are left alone, as they cost a pool nothing.
#[use_case]
pub async fn fit_to_pool(write: &Write, agenda: &Agenda, fit: &Fit) -> Result<Report<FittedRow>> {
    if fit
        .lowest_score
        .is_some_and(|score| score < (*SCORES.start()).into() || score > (*SCORES.end()).into())
    {
        return Err(Error::in_field(
            "lowest_score",
            format!("a score is from {} to {}", SCORES.start(), SCORES.end()),
        ));
    }
    let mut awards: HashMap<(RequestId, &Currency), Amount> = HashMap::new();
    let (mut items, left_to_others) = (Vec::new(), left_to_others(write, agenda).await?);
    let mut set_aside = Vec::new();
    for group in &agenda.groups {
        let own = group.items.iter().filter(|item| item.request.proposal.needs_funds());
        items.extend(own.clone());
        let (open, kept): (Vec<_>, Vec<_>) = own.partition(|item| fit.decides(&item.request));
        let pool = |group: &AgendaGroup| group.funds.as_ref().map(|(pool, _)| pool.id);
        let others =
            left_to_others.iter().filter(|other| pool(other).is_some() && pool(other) == pool(group));
        let others = others.flat_map(|other| &other.items);
        set_aside.extend(others.clone());
        let drafted = kept.iter().filter_map(|item| item.awarded()).chain(others.map(|item| item.asked));
        let drafted = Amount::sum(drafted)?.plus(group.drafted_elsewhere)?;
        let funds = group.funds.as_ref().map_or(Amount::ZERO, |(_, free)| *free).minus(drafted)?;
        let wanted = |item: &&AgendaItem| {
            claim(item).filter(|(score, _)| !fit.is_too_weak(*score)).unwrap_or_default()
        };
        let amounts = fitting::fit(funds, &Vec::from_iter(open.iter().map(wanted)), fit.floor_percent)?;
        awards.extend(open.iter().map(|item| (item.request.id, &item.currency)).zip(amounts));
    }
    if awards.is_empty() {
        let has_drafts = items.iter().any(|item| claim(item).is_some());
        return Err(Error::Conflict(match has_drafts {
            true => "every request with a score has a draft already. To fit them again, choose not to keep the drafts".into(),
            false => "no request for funds in this round has a score that you may read, so there is nothing to fit".into(),
        }));
    }
    for request in agenda.requests() {
        let Some(amount) = awards.get(&(request.id, &request.proposal.currency)).copied() else { continue };
        let others =
            request.proposal.other_amounts.0.keys().map(|own| (own.clone(), awards[&(request.id, own)]));
        let other_amounts = OtherAmounts(others.collect());
        let is_award = other_amounts.0.values().chain([&amount]).any(|own| *own > Amount::ZERO);
        let input =
            DecisionInput { is_award, amount: Some(amount), other_amounts, ..DecisionInput::default() };
        decide(write, request, Some(input)).await.map_err(|error| request.blame(error))?;
    }
    items.sort_by_key(|item| (std::cmp::Reverse(claim(item).map(|(score, _)| score)), item.request.id));
    let mut report = Report::new("Proposed awards", write.calendar());
    for item in items {
        let (request, claim) = (&item.request, claim(item));
        let proposed = awards.get(&(request.id, &item.currency)).copied();
        let outcome = match (proposed, claim) {
            (Some(_), Some((score, _))) if fit.is_too_weak(score) => "Declined: the score is too low",
            (Some(_), Some((_, Amount::ZERO))) => "Nothing is recommended",
            (Some(Amount::ZERO), _) => "Too little is left for it",
            (Some(award), Some((_, wanted))) if award < wanted => "In part",
            (Some(_), _) => "As recommended",
            (None, _) if request.decision.is_some() => "The draft is kept",
            (None, _) => "Undecided: it has no score",
        };
        let quantity = |amount| ExactQuantity::new(amount, &item.currency);
        let kept = request.decision.as_ref().map(|_| item.awarded().unwrap_or_default());
        report.rows.push(FittedRow {
            request: request.id.0,
            title: request.proposal.title.clone(),
            score: claim.map(|(score, _)| score),
            asked: quantity(item.asked),
            recommended: claim.map(|(_, wanted)| quantity(wanted)),
            award: proposed.or(kept).map(quantity),
            currency: item.currency.clone(),
            outcome,
        });
    }
    report.rows.extend(set_aside.into_iter().map(|item| FittedRow {
        request: item.request.id.0,
        title: if item.request.rights.read { item.request.proposal.title.clone() } else { String::new() },
        score: None,
        asked: ExactQuantity::new(item.asked, &item.currency),
        recommended: None,
        award: None,
        currency: item.currency.clone(),
        outcome: "Another decides it, so what it asks is set aside",
    }));
    Ok(report)
}

/// Finds the round's requests that the actor may not decide. Setting aside what they ask gives no draft away.
async fn left_to_others(read: &Read, agenda: &Agenda) -> Result<Vec<AgendaGroup>> {
    let waiting = in_states(&[State::Submitted, State::InReview, State::Decided]);
    let mut all = load(read, waiting.then(sql!("AND addressee_id = ?", agenda.addressee.id))).await?;
    all.retain(|own| !own.rights.decide && own.row.round_id == agenda.round.as_ref().map(|round| round.id));
    group_by_pool(read, agenda.addressee.id, all).await
}
