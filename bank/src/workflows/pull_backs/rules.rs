//! The pull-back rules of a committee or a department.

use bursar_domain::access::{Permission, Target};
use bursar_domain::pull_back::Rule;
use bursar_macros::use_case;

use crate::directory::accounts::Account;
use crate::directory::departments;
use crate::store::db::{from_json, to_json};
use crate::store::entities::department;
use crate::{Change, Error, Read, Result, Write};

const MAX_RULES: usize = 50;

/// A project has none of its own.
#[use_case]
pub async fn rules_of(read: &Read, office: &Account) -> Result<Vec<Rule>> {
    match office.holder.passes_funds_on() {
        true => from_json(&departments::row_of(read, office.department_id).await?.pull_back_rules),
        false => Ok(Vec::new()),
    }
}

/// Replaces all the rules. A change holds for those who have been warned too, up to the amount that they were told.
#[use_case]
pub async fn set_rules(write: &Write, office: &Account, mut rules: Vec<Rule>) -> Result<()> {
    write.require(Permission::Decide, Target::Account(office.id))?;
    rules.sort_by_key(Rule::key);
    if !office.holder.passes_funds_on() {
        return Err(Error::Conflict(format!(
            "the account {} is neither a committee nor a department",
            office.name
        )));
    } else if rules.windows(2).any(|pair| pair[0].key() == pair[1].key()) {
        return Err(Error::invalid(
            "two pull-back rules have the same day and the same used_under; keep one",
        ));
    } else if rules.len() > MAX_RULES {
        return Err(Error::invalid(format!(
            "there can be at most {MAX_RULES} pull-back rules; remove some whose day has passed"
        )));
    }
    let (row, mut change) = (
        departments::row_of(write, office.department_id).await?,
        Change::to(&office.holder.to_string(), &office.name, false),
    );
    let former: Vec<Rule> = from_json(&row.pull_back_rules)?;
    for (these, others, verb) in [(&former, &rules, "no longer has"), (&rules, &former, "has")] {
        for rule in these.iter().filter(|rule| !others.contains(rule)) {
            change.note(format!("{verb} the rule that {}", rule.in_words()));
        }
    }
    write.record(change);
    write.save_changed([department::Model { pull_back_rules: to_json(&rules)?, ..row }]).await
}
