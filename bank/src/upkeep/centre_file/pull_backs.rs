//! The pull-back rules of a centre file's departments and committees.

use bursar_domain::Name;
use bursar_domain::pull_back::{Against, Rule, When};
use serde::Deserialize;
use serde_json::{Value, json};
use toml::Spanned;

use super::Applier;
use super::values::{Day, Within};
use crate::directory::accounts::{self, Account};
use crate::workflows::pull_backs;
use crate::{Error, Read, Result, reports};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PullBack {
    on: Option<Day>,
    at_percent: Option<Within<1, 99>>,
    used_under: Within<1, 100>,
    #[serde(default)]
    against: Against,
    loses: Within<1, 100>,
}

impl Applier<'_> {
    pub(super) async fn pull_backs(&self) -> Result<()> {
        for each in &self.file.departments {
            self.at(each, self.rules_of(&each.get_ref().name.0, &each.get_ref().pull_backs).await)?;
        }
        for each in &self.file.committees {
            self.at(each, self.rules_of(&each.get_ref().name.0, &each.get_ref().pull_backs).await)?;
        }
        Ok(())
    }

    async fn rules_of(&self, office: &Name, wanted: &Option<Vec<Spanned<PullBack>>>) -> Result<()> {
        let Some(wanted) = wanted else { return Ok(()) };
        let rule = |each: &Spanned<PullBack>| {
            let PullBack { on, at_percent, used_under, against, loses } = each.get_ref();
            let when = When::either(on.as_ref().map(|day| day.0), at_percent.map(|percent| percent.0));
            let when =
                when.ok_or_else(|| Error::invalid("a pull-back rule needs either on or at_percent"))?;
            Ok(Rule { when, used_under: used_under.0, against: *against, loses: loses.0 })
        };
        let rules = wanted.iter().map(rule).collect::<Result<_>>()?;
        pull_backs::set_rules(self.write, &accounts::find(self.write, office.as_str()).await?, rules).await
    }
}

pub(super) async fn export(read: &Read, office: &Account) -> Result<Value> {
    let rule = |row: &reports::pull_backs::PullBackRuleRow| json!({"on": row.on, "at_percent": row.at_percent, "used_under": row.used_under, "against": row.against, "loses": row.loses});
    Ok(reports::pull_backs::rules(read, office).await?.rows.iter().map(rule).collect())
}
