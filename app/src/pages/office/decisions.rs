//! The requests of a round, with an amount to type for each and a total to compare with the pool.

use std::collections::HashMap;

use axum::response::{IntoResponse, Redirect, Response};
use bursar_bank::directory::committees;
use bursar_bank::workflows::budgets;
use bursar_bank::workflows::requests::{self, Agenda, AgendaGroup, AgendaItem, DecisionInput, Request};
use bursar_bank::{Error, Read, Result, Write};
use bursar_domain::books::titles;
use bursar_domain::requests::OtherAmounts;
use bursar_domain::{Amount, Currency, RequestId, parse_day};
use bursar_islands::Totals;

use super::{Office, OfficeName};
use crate::portal::visit::Visit;
use crate::routes::{Address, OfficePage, RequestPath};
use crate::ui::components::Empty;
use crate::ui::error_page::PageResult;
use crate::ui::form::Form;
use crate::ui::html::{Html, html};
use crate::ui::phrases::{amounts, as_sentence, asked, overbooking};

const ROUND: &str = "round";
/// The address has this value for the requests that are in no round.
const NO_ROUND: &str = "-";
const REVIEW_COLUMNS: [&str; 3] = ["Reviews", "Mean score", "Mean recommended"];

/// This maps each request to the error in its row.
type Faults = HashMap<RequestId, String>;

/// Loads the round that the address names, or else the first round in which a request waits.
async fn agenda(office: &Office<'_>, read: &Read) -> Result<Agenda> {
    if !office.may_decide {
        return Err(Error::no_such_page());
    }
    let round = match office.visit.address.get(ROUND) {
        Some(name) => Some(name.to_owned()).filter(|name| name != NO_ROUND),
        None => {
            let waits = |request: &Request| {
                request.to == office.account.name && request.rights.decide && request.state.is_being_judged()
            };
            requests::open(read).await?.into_iter().find(waits).and_then(|request| Some(request.round?.name))
        }
    };
    requests::agenda(read, &office.account.name, round.as_deref()).await
}

fn round_name(agenda: &Agenda) -> Option<&str> {
    agenda.round.as_ref().map(|round| round.name.as_str())
}

fn own_address(office: &Office<'_>, agenda: &Agenda) -> String {
    let round = office.is_committee().then(|| round_name(agenda).unwrap_or(NO_ROUND));
    Address::at(office.page(OfficePage::Decisions)).with(ROUND, round).to_string()
}

/// Returns the address of another of the office's pages, which is about the same round and leads back here.
fn link(office: &Office<'_>, agenda: &Agenda, page: OfficePage) -> String {
    Address::at(office.page(page))
        .with(ROUND, round_name(agenda))
        .with("back", Some(own_address(office, agenda)))
        .to_string()
}

/// Returns the names of a request's fields: its amount in each currency, and then its last day.
fn field_names(request: &Request) -> Vec<String> {
    let amounts =
        request.proposal.amounts().into_iter().map(|(currency, _)| amount_field(request, &currency));
    amounts.chain([format!("through-{}", request.id.0)]).collect()
}

fn amount_field(request: &Request, currency: &Currency) -> String {
    let suffix = if *currency == request.proposal.currency { String::new() } else { format!("-{currency}") };
    format!("amount-{}{suffix}", request.id.0)
}

/// This hidden field has the request's other fields as they were when the page was made.
fn seen_field(request: &Request) -> String {
    format!("was-{}", request.id.0)
}

/// Returns what each of a request's fields shows. An extension has a word instead of an amount.
fn stored(read: &Read, request: &Request) -> Vec<String> {
    let awarded = request.awarded();
    let amount = |index: usize| match (&request.decision, &awarded) {
        (None, _) => String::new(),
        (_, Some(_)) if request.proposal.to_extend.is_some() => "extend".into(),
        (_, Some(all)) if all[index].1 > Amount::ZERO => budgets::cell_text(all[index].1),
        _ => "0".into(),
    };
    (0..request.proposal.amounts().len())
        .map(amount)
        .chain([request.award_or_asked(read).through.to_string()])
        .collect()
}

pub(crate) async fn show(named: OfficeName, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let office = Office::find(&visit, &read, &named).await?;
    Ok(page(&office, &read, &Form::default(), &Faults::new()).await?)
}

pub(crate) async fn submit(named: OfficeName, visit: Visit, mut form: Form) -> PageResult {
    let write = visit.write().await?;
    let office = Office::find(&visit, &write, &named).await?;
    let (agenda, mut faults) = (agenda(&office, &write).await?, Faults::new());
    for request in agenda.requests() {
        match save_row(&write, request, &form).await {
            Err(Error::Invalid { message, .. } | Error::Conflict(message)) => {
                form.refuse(None, format!("request {}: {message}", request.id.0));
                faults.insert(request.id, message);
            }
            outcome => outcome?,
        }
    }
    if !form.is_valid() {
        drop(write);
        return Ok(page(&office, &visit.read().await?, &form, &faults).await?);
    }
    let after = self::agenda(&office, &write).await?;
    let has_lost_note = |before: &&Request| {
        after.requests().any(|now| now.id == before.id && has_note(before) && !has_note(now))
    };
    let lost: Vec<String> = agenda
        .requests()
        .filter(has_lost_note)
        .map(|request| {
            format!(" The note on request {} was for another outcome, and has been removed.", request.id.0)
        })
        .collect();

    visit.portal.commit(write).await?;
    let next = match form.text("step") {
        "publish" => Some(OfficePage::Publish),
        "fit" => Some(OfficePage::Fit),
        _ => None,
    };
    if let Some(next) = next {
        if !lost.is_empty() {
            visit.leave_notice(lost.concat().trim_start().to_owned()).await?;
        }
        return Ok(Redirect::to(&link(&office, &agenda, next)).into_response());
    }
    visit
        .leave_notice(format!(
            "The decisions are saved as drafts. No applicant sees them yet.{}",
            lost.concat()
        ))
        .await?;
    Ok(Redirect::to(&own_address(&office, &agenda)).into_response())
}

fn has_note(request: &Request) -> bool {
    request.decision.as_ref().is_some_and(|decision| !decision.note.is_empty())
}

async fn save_row(write: &Write, request: &Request, form: &Form) -> Result<()> {
    let fields: Option<Vec<&str>> = field_names(request).iter().map(|name| form.sent(name)).collect();
    let (Some(fields @ [amounts @ .., through]), Some(was)) =
        (fields.as_deref(), form.sent(&seen_field(request)))
    else {
        return Ok(());
    };
    let (typed, now) = (fields.join(" "), stored(write, request).join(" "));
    if typed.trim() == was || typed == now {
        return Ok(());
    } else if now.trim() != was {
        return Err(Error::invalid(
            "someone has changed its decision since you opened the page; save again to overrule that",
        ));
    }
    let amounts: Vec<Amount> = match amounts {
        _ if amounts.iter().all(|text| text.is_empty()) => {
            return requests::decide(write, request, None).await;
        }
        _ if amounts.contains(&"") => {
            return Err(Error::invalid(
                "it asks in several currencies; type an amount for each, or 0 to award none of one",
            ));
        }
        ["extend"] => Vec::new(),
        _ => amounts.iter().map(|text| text.parse()).collect::<Result<_, _>>()?,
    };
    let others = request.proposal.other_amounts.0.keys().cloned().zip(amounts.iter().copied().skip(1));
    let verdict = DecisionInput {
        is_award: amounts.is_empty() || amounts.iter().any(|amount| *amount != Amount::ZERO),
        amount: amounts.first().copied(),
        other_amounts: OtherAmounts(others.collect()),
        through: Some(parse_day(through)?),
        ..DecisionInput::default()
    };
    requests::decide(write, request, Some(verdict)).await
}

async fn page(office: &Office<'_>, read: &Read, form: &Form, faults: &Faults) -> Result<Response> {
    let agenda = agenda(office, read).await?;
    let rounds = committees::rounds(read)
        .await?
        .into_iter()
        .rev()
        .filter(|round| round.committee == office.account.id);
    let rounds = rounds
        .map(|round| (round.name.clone(), round.name))
        .chain([(NO_ROUND.into(), "Requests outside any round".into())]);
    let picker = office.picker(ROUND, "Round", rounds.collect(), round_name(&agenda).unwrap_or(NO_ROUND));
    if agenda.groups.is_empty() {
        let body = html! {
            <Empty heading="No request is waiting for your decision">
                <p>"Requests appear here when they are submitted, and you get an email about each."</p>
            </Empty>
        };
        return Ok(office.render("Decisions", picker, body));
    }
    let mut groups = Vec::new();
    for each in &agenda.groups {
        let mut note = None;
        if let Some((pool, _)) = each.funds.as_ref().filter(|_| office.is_committee()) {
            let factor = office.account.terms.overbooking_of(pool.id);
            let past_use = budgets::past_use(read, &office.account, &pool.currency).await?;
            note = (factor.is_some() || past_use.is_some()).then(|| overbooking(factor, past_use));
        }
        groups.push(group(office, read, (each, note), form, faults)?);
    }
    let body = html! {
        {form.error_summary()}
        <form class="stack" method="post" action=own_address(office, &agenda)>
            {groups}
            <p class="hint">
                "Type the amount to award. Leave it empty to decide later, or type 0 to decline. To \
                    change the first day or write a note to the applicant, open the request."
            </p>
            <p class="actions">
                <button class="button quiet" name="step" value="save">
                    "Save as drafts"
                </button>
                <button class="button" name="step" value="publish">
                    "Save and preview publishing"
                </button>
                {office
                    .is_committee()
                    .then(|| {
                        html! {
                            <button class="button quiet" name="step" value="fit">
                                "Fit to pool"
                            </button>
                            <a class="button quiet" href=link(office, &agenda, OfficePage::ShareOut)>
                                "Assign reviewers"
                            </a>
                            <a class="button quiet" href=link(office, &agenda, OfficePage::Packet)>
                                "Packet for printing"
                            </a>
                        }
                    })}
            </p>
        </form>
    };
    Ok((form.status(), office.render("Decisions", picker, body)).into_response())
}

fn group(
    office: &Office<'_>,
    read: &Read,
    (AgendaGroup { funds, drafted_elsewhere, items }, note): (&AgendaGroup, Option<String>),
    form: &Form,
    faults: &Faults,
) -> Result<Html> {
    let typed = |AgendaItem { request, currency, .. }: &AgendaItem| {
        let (names, now) = (field_names(request), stored(read, request));
        let shown = |name: &str| {
            let index = names.iter().position(|own| own == name).unwrap_or_default();
            form.sent(name).map_or(now[index].clone(), str::to_owned)
        };
        let seen = form.sent(&seen_field(request)).filter(|_| !faults.contains_key(&request.id));
        [
            shown(&amount_field(request, currency)),
            shown(&names[names.len() - 1]),
            seen.map_or(now.join(" "), str::to_owned),
        ]
    };
    let totals = match funds {
        Some((pool, free)) => {
            let asked = Amount::sum(items.iter().map(|item| item.asked))?;
            let field =
                |item: &AgendaItem| (amount_field(&item.request, &item.currency), typed(item)[0].clone());
            let fields = items.iter().map(field).collect();
            let mut fixed = vec![("Asked".into(), asked), ("Available to award".into(), *free)];
            if *drafted_elsewhere > Amount::ZERO {
                fixed.push((
                    "Available after other rounds' draft awards".into(),
                    free.minus(*drafted_elsewhere)?,
                ));
            }
            Some(html! {
                <Totals
                    fields
                    fixed
                    already=Amount::ZERO
                    labels=["Proposed awards".into(), "Left afterwards".into()]
                    currency=pool.currency.clone()
                />
            })
        }
        None => None,
    };
    let without_funds = match items.iter().any(|item| item.request.proposal.storage.is_some()) {
        true => "Storage in TB, and other requests that no pool or budget pays for",
        false => "Extensions, and requests in a currency that has no pool or budget",
    };
    let caption = funds.as_ref().map_or(without_funds.into(), |(pool, _)| {
        format!("Awards from “{}”, in {}", titles::title_of(&pool.key), pool.currency)
    });
    let view = html! {
        <section class="card">
            {totals} {note.map(|note| html! { <p class="hint">{note}</p> })}
            <div class="scroller" role="region" tabindex="0" aria-label=caption.clone()>
                <table class="editable labelled">
                    <caption>{caption.clone()}</caption>
                    <thead>
                        <tr>
                            <th scope="col">"Request"</th>
                            <th scope="col" class="number">
                                "Asked"
                            </th>
                            {office
                                .is_committee()
                                .then(|| {
                                    REVIEW_COLUMNS
                                        .map(|title| {
                                            html! {
                                                <th scope="col" class="number">
                                                    {title}
                                                </th>
                                            }
                                        })
                                })}
                            <th scope="col" class="number">
                                "Award"
                            </th>
                            <th scope="col" class="number">
                                "Last day"
                            </th>
                        </tr>
                    </thead>
                    <tbody>
                        {items
                            .iter()
                            .map(|item| row(office, item, typed(item), faults.get(&item.request.id)))
                            .collect::<Html>()}
                    </tbody>
                </table>
            </div>
        </section>
    };
    Ok(view)
}

fn row(
    office: &Office<'_>,
    item: &AgendaItem,
    [amount, through, was]: [String; 3],
    fault: Option<&String>,
) -> Html {
    let (request, currency) = (&item.request, &item.currency);
    let (amount_name, number, proposal) = (amount_field(request, currency), request.id.0, &request.proposal);
    let (is_one_amount, is_invalid) = (proposal.other_amounts.is_empty(), fault.map(|_| "true"));
    let label = format!(
        "Award for request {number}{}",
        if is_one_amount { String::new() } else { format!(" in {currency}") }
    );
    let (own, elsewhere): (Vec<_>, Vec<_>) =
        proposal.amounts().into_iter().partition(|(own, _)| own == currency);
    // A request has one last day, which is typed in the row of its own currency.
    let last_day = match item.is_main() {
        true => html! {
            <input
                type="date"
                name=format!("through-{number}")
                value=through
                aria-label=format!("Last day for request {number}")
            />
            <input type="hidden" name=seen_field(request) value=was />
        },
        false => html! { <span class="hint">{format!("As for its {}", proposal.currency)}</span> },
    };
    let award = if proposal.to_extend.is_some() {
        let option = |(value, label): (&'static str, &'static str)| {
            html! {
                <option value=value selected=value == amount>
                    {label}
                </option>
            }
        };
        let options = [("", "Undecided"), ("extend", "Extend"), ("0", "Decline")].map(option);
        html! {
            <select name=amount_name aria-label=label aria-invalid=is_invalid>
                {options}
            </select>
        }
    } else {
        html! {
            <input
                id=amount_name.clone()
                name=amount_name
                value=amount
                aria-label=label
                aria-invalid=is_invalid
                inputmode="decimal"
                autocomplete="off"
            />
        }
    };
    let (counts, means) = (request.review_counts().unwrap_or_default(), request.means());
    let reviews = [
        format!("{} of {}", counts.0, counts.1),
        means.as_ref().map_or("–".into(), |(score, _)| format!("{score:.2}")),
        (means.filter(|_| proposal.to_extend.is_none()))
            .and_then(|(_, all)| all.into_iter().find(|(own, _)| own == currency))
            .map_or("–".into(), |(_, amount)| amount.in_units()),
    ];
    html! {
        <tr>
            <th scope="row" class="text">
                <a href=RequestPath::new(office.visit.slug(), number.to_string())
                    .to_string()>{format!("{number}. {}", proposal.title)}</a>
                <span class="hint">
                    {format!(
                        "{} · {} · {}",
                        request.applicant.display_name(),
                        request.account_name(),
                        proposal.kind,
                    )}
                </span>
            </th>
            <td class="number" data-label="Asked">
                {if is_one_amount { asked(proposal) } else { amounts(&own) }}
                {(!is_one_amount)
                    .then(|| html! { <div class="hint">{format!("with {}", amounts(&elsewhere))}</div> })}
            </td>
            {office
                .is_committee()
                .then(|| {
                    REVIEW_COLUMNS
                        .into_iter()
                        .zip(reviews)
                        .map(|(label, text)| {
                            html! {
                                <td class="number" data-label=label>
                                    {text}
                                </td>
                            }
                        })
                        .collect::<Html>()
                })}
            <td class="number" data-label="Award">
                {award}
                {fault
                    .cloned()
                    .or(request.lacks_reviews())
                    .or(request.award_above_asked())
                    .map(|fault| html! { <span class="error">{as_sentence(&fault)}</span> })}
            </td>
            <td class="number" data-label="Last day">
                {last_day}
            </td>
        </tr>
    }
}
