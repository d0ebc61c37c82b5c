//! Each kind of funding, explained in its own terms.

use bursar_bank::reports::funding::{AllocationDetails, Explanation, RecentUse};
use bursar_domain::admission::caps::{Limit, Per};
use bursar_domain::books::recurring::Every;
use bursar_domain::books::{AtEnd, Funds, Pot};
use bursar_domain::{Amount, Calendar, Currency, Instant, Unit, counted, long_day};

use crate::portal::visit::Visit;
use crate::ui::html::{Html, html};
use crate::ui::phrases;

/// Shows a card for each account: what a job can use now, and what happens to each allocation next.
pub(crate) fn cards(visit: &Visit, explanations: &[Explanation], now: Instant) -> Html {
    let card = |Explanation { account, funds, allocations, caps }: &Explanation| {
        let priority = if account.is_high_priority { ", at high priority" } else { "" };
        let item = |(pot, outline): &(Pot, AllocationDetails)| {
            let (title, text) = describe(pot, outline, &visit.centre.calendar, now);
            let members = match outline {
                AllocationDetails::Recharging { members, .. } if !members.is_empty() => {
                    Some(recent_use(&account.name, members))
                }
                _ => None,
            };
            html! {
                <li>
                    <h3>{title}</h3>
                    <p>{text}</p>
                    {members}
                </li>
            }
        };
        html! {
            <section class="card">
                <h2>{format!("How {} is funded{priority}", account.name)}</h2>
                <ul class="terms">
                    {allocations.iter().map(item).collect::<Html>()}
                    {(!caps.is_empty())
                        .then(|| {
                            html! {
                                <li>
                                    <h3>"Caps"</h3>
                                    <p>{describe_caps(caps, account.is_class)}</p>
                                </li>
                            }
                        })}
                </ul>
                {funds.iter().filter(|(.., funds)| !funds.is_unlimited).map(figures).collect::<Html>()}
            </section>
        }
    };
    let funded = explanations.iter().filter(|each| !each.allocations.is_empty());
    html! { <div class="charts">{funded.map(card).collect::<Html>()}</div> }
}

fn figures((currency, cluster, funds): &(Currency, Option<String>, Funds)) -> Html {
    let place = cluster.as_ref().map(|cluster| format!(" on {cluster}")).unwrap_or_default();
    let parts = [
        ("Left".into(), funds.amount),
        ("Reserved for jobs and reservations".into(), funds.held),
        ("Credit limit".into(), funds.credit_limit),
    ];
    let parts =
        parts.into_iter().filter(|(_, amount)| *amount != Amount::ZERO && funds.amount != funds.available);
    let unit = Unit::suiting([funds.available, funds.amount, funds.held, funds.credit_limit]);
    let figure = |(label, amount): (String, Amount)| {
        html! {
            <div>
                <dt>{label}</dt>
                <dd>{unit.format(amount, currency)}</dd>
            </div>
        }
    };
    html! {
        <dl class="figures">
            {[(format!("Available{place}"), funds.available)]
                .into_iter()
                .chain(parts)
                .map(figure)
                .collect::<Html>()}
        </dl>
    }
}

fn describe(
    pot: &Pot,
    outline: &AllocationDetails,
    calendar: &Calendar,
    now: Instant,
) -> (&'static str, String) {
    let allocation = &pot.allocation;
    let amount = |amount: Amount| amount.readable(&allocation.currency);
    let day = |instant: Instant| long_day(calendar.day_of(instant));
    let (whole, first_day, last_day) =
        (amount(allocation.amount), day(allocation.period.start), day(allocation.period.last_second()));
    let left = match pot.remaining > Amount::ZERO && allocation.period.start <= now {
        true => format!("Whatever is unused then (now {})", amount(pot.remaining)),
        false => "Whatever is unused then".into(),
    };
    let place = |clusters: &[String]| {
        let subsidy = if allocation.is_subsidy { " What it pays is subtracted on the invoice." } else { "" };
        if clusters.is_empty() {
            subsidy.into()
        } else {
            format!(" It can be used only on {}.{subsidy}", clusters.join(" and "))
        }
    };
    match outline {
        AllocationDetails::Grant { clusters } | AllocationDetails::Recurring { clusters, .. }
            if allocation.is_unlimited =>
        {
            (
                "Unlimited allocation",
                format!(
                    "Jobs can use any amount of {} from {first_day} to {last_day}.{}",
                    allocation.currency,
                    place(clusters)
                ),
            )
        }
        AllocationDetails::Recurring { every, next, clusters } => {
            let next = next.map(|(at, size)| {
                format!(" On {} the project gets {}.", day(at), size.in_full(&allocation.currency))
            });
            let title = if *every == Every::Once { "Starter allocation" } else { "Recurring allocation" };
            (
                title,
                format!(
                    "{whole} from {first_day} to {last_day}. {left} expires.{}{}",
                    next.unwrap_or_default(),
                    place(clusters)
                ),
            )
        }
        AllocationDetails::Grant { clusters } => {
            let place = place(clusters);
            (
                "One-time allocation",
                format!(
                    "{whole} from {first_day} to {last_day}. It is never topped up. {left} expires.{place}"
                ),
            )
        }
        AllocationDetails::Part { budget, at_end } => {
            let fate = match at_end {
                AtEnd::Return => "returns to the budget",
                AtEnd::Lapse => "expires",
                AtEnd::RollOver => "rolls over into the next allocation, if there is one",
            };
            (
                "Allocation from a budget",
                format!("{whole} from the budget of {budget}, for {first_day} to {last_day}. {left} {fate}."),
            )
        }
        AllocationDetails::Budget { parts, free, returns_to } => {
            let fate = returns_to.as_ref().map_or("expires".into(), |above| format!("returns to {above}"));
            let parts = counted(i64::try_from(*parts).unwrap_or(i64::MAX), "allocation");
            (
                "Budget",
                format!(
                    "{whole} for {first_day} to {last_day}, with {parts} made from it. {} is left to \
                        allocate. Whatever is unused at the end {fate}.",
                    amount(*free)
                ),
            )
        }
        AllocationDetails::Quarter { hardware, next_allotment } => {
            let next = next_allotment.map_or(format!("It ends on {last_day}."), |next| {
                format!("On {} it is reset to {}.", day(allocation.period.end), amount(next))
            });
            (
                "Paid allocation",
                format!(
                    "{whole} for the quarter from {first_day}, earned by {} of contributed hardware. \
                        {next} {left} expires.",
                    hardware.in_words()
                ),
            )
        }
        AllocationDetails::HighPriority { next_top_up, carried_in } => {
            let next = next_top_up.map_or(format!("It ends on {last_day}."), |(at, share)| {
                format!(
                    "On {} this account is topped up to {} from the paid allocation, if that has \
                        enough left.",
                    day(at),
                    amount(share)
                )
            });
            let carried = (*carried_in > Amount::ZERO)
                .then(|| format!(" {} was carried into this quarter.", amount(*carried_in)));
            (
                "Monthly top-up",
                format!(
                    "{next} What is left here is not added to that amount, so use this account first.{}",
                    carried.unwrap_or_default()
                ),
            )
        }
        AllocationDetails::Recharging { half_life_seconds, .. } => {
            let half_life_days = *half_life_seconds as f64 / Instant::DAY_SECONDS as f64;
            let recent = allocation.amount.minus(pot.remaining).unwrap_or_default();
            let half_back = match recent.prorated(1, 2) {
                _ if allocation.period.start > now => format!(" It begins on {first_day}."),
                Ok(half) if half > Amount::ZERO => {
                    format!(
                        " Recent jobs have used {}, and {} of that will be back by {}.",
                        amount(recent),
                        amount(half),
                        day(now.plus_seconds(*half_life_seconds))
                    )
                }
                _ => String::new(),
            };
            let rule = format!(
                "The maximum balance is {whole}. What a job uses comes back gradually: half of it \
                    every {half_life_days:.3} days after the job ends."
            );
            (
                if allocation.period.start > now {
                    "Refilling allocation, later on"
                } else {
                    "Refilling allocation"
                },
                rule.replace(".000 days", " days") + &half_back,
            )
        }
    }
}

fn recent_use(account: &str, members: &[RecentUse]) -> Html {
    let unit = Unit::suiting(members.iter().flat_map(|member| [member.recent, member.this_quarter.charged]));
    let su = |amount: Amount| unit.format(amount, &Currency::su());
    let row = |member: &RecentUse| {
        html! {
            <tr>
                <th scope="row" class="text">
                    {member.name.clone()}
                </th>
                <td class="number">{su(member.recent)}</td>
                <td class="number">{su(member.this_quarter.charged)}</td>
            </tr>
        }
    };
    html! {
        <table>
            <caption>{format!("Who has used {account}")}</caption>
            <thead>
                <tr>
                    <th scope="col">"User"</th>
                    <th scope="col" class="number">
                        "Not yet refilled"
                    </th>
                    <th scope="col" class="number">
                        "This quarter"
                    </th>
                </tr>
            </thead>
            <tbody>{members.iter().map(row).collect::<Html>()}</tbody>
        </table>
    }
}

fn describe_caps(caps: &[(Option<String>, Currency, Limit, Per)], is_class: bool) -> String {
    let (other, noun) =
        (if caps.len() > 1 { "other " } else { "" }, if is_class { "student" } else { "member" });
    let cap = |(member, currency, limit, per): &(Option<String>, Currency, Limit, Per)| {
        let who = member.clone().unwrap_or_else(|| format!("Each {other}{noun}"));
        format!("{who} may use up to {}.", phrases::cap(*limit, currency, *per))
    };
    caps.iter().map(cap).collect::<Vec<_>>().join(" ")
}
