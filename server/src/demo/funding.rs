//! The demo's funding, as a centre file. Each amount is sized from what the jobs cost, so that
//! every group's story holds on whatever day the demo starts.

use bursar_bank::reports::usage::UsageQuery;
use bursar_bank::tables::Linked;
use bursar_bank::{Read, Result, reports};
use bursar_domain::{Amount, Month, Period, Policy};
use jiff::ToSpan;

use super::groups::{Funding, GROUPS, Group, Term};

pub async fn centre_file(read: &Read) -> Result<String> {
    let this_month = read.calendar().month_of(read.now());
    let (long_ago, ahead) = (this_month.plus(-12).first_day(), this_month.plus(11).last_day());
    let mut file = format!("[centre]\nslug = '{}'\n", read.centre().slug);
    file += &format!(
        "[[clusters]]\nname = 'aurora'\ncapacity = [{{ from = {}, cores = 1280 }}]\n",
        this_month.plus(-5).first_day()
    );
    file += &format!(
        "[[clusters]]\nname = 'corona'\ncapacity = [{{ from = {}, gpus = {{ h100 = 8, a100 = 12, '1g.10gb' = 7, l40s = 4 }} }}]\n",
        read.today().saturating_sub(30.days())
    );
    file +=
        &format!("[[projects]]\nname = 'vision'\npaid = {{ gpus = {{ h100 = 8 }}, from = {long_ago} }}\n");
    file +=
        &format!("[[projects]]\nname = 'speech'\ncondo = {{ gpus = {{ a100 = 4 }}, from = {long_ago} }}\n");
    let (mut budget, mut awarded) = (0, 0);
    for group in GROUPS.iter().chain(super::gpus::groups()) {
        let account = group.account;
        let quarter_of_use = units_for(read, group, this_month.plus(-3), 3, 100).await?;
        match group.funding {
            Funding::Grants(terms) | Funding::Awards(terms) | Funding::Parts(terms) => {
                for Term { first_month, months, pace_percent } in terms {
                    let first = this_month.plus(*first_month);
                    let amount = units_for(read, group, first, *months, *pace_percent).await?;
                    file += &allocation(
                        &format!("{account}-{first}"),
                        account,
                        amount,
                        first.first_day(),
                        first.plus(months - 1).last_day(),
                    );
                    if let Funding::Parts(_) = group.funding {
                        file += "parent = 'physics-budget'\n";
                        budget += amount;
                    } else if let Funding::Awards(_) = group.funding {
                        file += "parent = 'committee-pool'\n";
                        awarded += amount;
                    }
                }
            }
            Funding::Pair => {
                let cores = quarter_of_use * 3 / 2 / Policy::DEFAULT_QUARTER_HOURS / 8 * 8;
                file += &format!(
                    "[[projects]]\nname = '{account}'\npaid = {{ cores = {cores}, from = {long_ago} }}\n"
                );
            }
            Funding::Recharge => {
                let set_point = to_a_round_figure(quarter_of_use / 4);
                let (raised, soon) = (set_point * 3 / 2, this_month.plus(2).first_day());
                file += &format!("[[projects]]\nname = '{account}'\n");
                file += &format!(
                    "recharge = [{{ set_point = {set_point}, from = {long_ago} }}, {{ set_point = {raised}, from = {soon} }}]\n"
                );
                file += &format!("condo = {{ cores = 72, from = {long_ago} }}\n");
            }
            Funding::FreeTier => {
                let (free, limit) =
                    (to_a_round_figure(quarter_of_use * 3 / 5), to_a_round_figure(quarter_of_use / 150));
                file += &format!("[[recurring]]\nkey = 'free-tier'\namount = {free}\nevery = 'quarter'\n");
                file += &format!("from = {long_ago}\nprojects = ['{account}']\n");
                file += &format!("[[projects]]\nname = '{account}'\nmonthly_limit = {limit}\n");
            }
            Funding::None => {}
        }
    }
    file += &allocation("science-budget", "science", to_a_round_figure(budget * 2), long_ago, ahead);
    file += &allocation("physics-budget", "physics", to_a_round_figure(budget * 5 / 4), long_ago, ahead);
    file += "parent = 'science-budget'\n";
    file += &allocation("bo-thesis", "bo", 2_000, this_month.first_day(), ahead);
    file += "parent = 'physics-budget'\n";
    file +=
        &allocation("committee-pool", "allocations", to_a_round_figure(800_000 + awarded), long_ago, ahead);
    file += "overbooking = 1.1\n";
    let day = read.today().saturating_add(14.days());
    let rule = format!(
        "[[committees]]\nname = 'allocations'\npull_backs = [{{ on = {day}, used_under = 40, loses = 30 }}]\n"
    );
    file += &allocation("committee-gpus", "allocations", 20_000, long_ago, ahead);
    file += "currency = 'GPUh'\n";
    file += &allocation("folding-dollars", "folding", 120_000, long_ago, ahead);
    Ok(file + "currency = 'USD'\n" + &rule)
}

fn allocation(
    key: &str,
    account: &str,
    amount: i64,
    from: jiff::civil::Date,
    through: jiff::civil::Date,
) -> String {
    format!(
        "[[allocations]]\nkey = '{key}'\naccount = '{account}'\namount = {amount}\nfrom = {from}\nthrough = {through}\n"
    )
}

/// Returns the SU that the group needs for those months, to be spending at the given percentage of an even
/// pace.
async fn units_for(read: &Read, group: &Group, first: Month, months: i8, pace_percent: i64) -> Result<i64> {
    let (from, through) = (first.first_day(), first.plus(months - 1).last_day());
    let query =
        UsageQuery { from: Some(from.to_string()), through: Some(through.to_string()), ..Default::default() };
    let rows = reports::usage::report(read, &query).await?.rows;
    let is_own = |account: &Linked| account.value.starts_with(group.account);
    let own =
        rows.iter().filter(|row| row.account.0.as_ref().is_some_and(is_own)).map(|row| row.charged.amount);
    let period = read.calendar().days(from, through);
    let so_far = Period { end: period.end.min(read.now()), ..period };
    let needed = Amount::sum(own)?.prorated(period.seconds() * 100, so_far.seconds() * pace_percent)?;
    Ok(to_a_round_figure(needed.steps() / Amount::STEPS_PER_UNIT))
}

/// Rounds to two significant digits, as a committee would.
fn to_a_round_figure(units: i64) -> i64 {
    let place = 10_i64.pow(units.max(100).ilog10() - 1);
    (units.max(100) + place / 2) / place * place
}
