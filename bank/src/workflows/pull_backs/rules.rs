//! The pull-back rules of a committee or a department.

use bursar_domain::Instant;
use bursar_domain::access::{Permission, Target};
use bursar_domain::pull_back::Rule;
use bursar_macros::use_case;
use serde::{Deserialize, Serialize};

use crate::directory::accounts::Account;
use crate::directory::departments;
use crate::store::db::{from_json, to_json};
use crate::store::entities::department;
use crate::{Change, Error, Read, Result, Write};

const MAX_RULES: usize = 50;

#[derive(Serialize, Deserialize)]
pub(super) struct StoredRule {
    pub rule: Rule,
    /// When the office first had a rule for that day. A day that had come by then is left alone, so that neither a new
    /// rule nor a copy of the centre reaches into the past.
    pub made_at: Instant,
}

pub(super) fn stored_rules(office: &department::Model) -> Result<Vec<StoredRule>> {
    from_json(&office.pull_back_rules)
}

/// A project has none of its own.
#[use_case]
pub async fn rules_of(read: &Read, office: &Account) -> Result<Vec<Rule>> {
    if !office.holder.passes_funds_on() {
        return Ok(Vec::new());
    }
    let all = stored_rules(&departments::row_of(read, office.department_id).await?)?;
    Ok(all.into_iter().map(|own| own.rule).collect())
}

/// Replaces all the rules. A change holds for those who have been warned too, within what their warning promised.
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
    let stored = stored_rules(&row)?;
    let former = Vec::from_iter(stored.iter().map(|own| own.rule));
    for (these, others, verb) in [(&former, &rules, "no longer has"), (&rules, &former, "has")] {
        for rule in these.iter().filter(|rule| !others.contains(rule)) {
            change.note(format!("{verb} the rule that {}", rule.in_words()));
        }
    }
    write.record(change);
    let dated = |rule: Rule| {
        let made_at =
            stored.iter().find(|own| own.rule.when == rule.when).map_or(write.now, |own| own.made_at);
        StoredRule { rule, made_at }
    };
    let rules = Vec::from_iter(rules.into_iter().map(dated));
    write.save_changed([department::Model { pull_back_rules: to_json(&rules)?, ..row }]).await
}
