//! The parts of a centre file that people set for themselves: mail, saved views, plans and planned bursts.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Amount, Month, PersonId};
use serde_json::{Value, json};

use super::Applier;
use super::syntax::Person;
use super::values::Day;
use super::window::Window;
use crate::directory::accounts;
use crate::directory::people::{self, Cadence, Preferences};
use crate::store::entities::saved_view;
use crate::workflows::{alerts, plans, saved_views};
use crate::{Change, Error, Read, Result};

impl Applier<'_> {
    pub(super) async fn choices(&self, window: &mut Window) -> Result<()> {
        let (write, file) = (self.write, self.file);
        let (people, projects, departments) =
            (window.of(&file.people), window.of(&file.projects), window.of(&file.departments));
        let has_burst = projects.iter().any(|each| each.get_ref().burst_through.is_some())
            || departments.iter().any(|each| each.get_ref().burst_through.is_some());
        let stored = match has_burst || people.iter().any(|person| has_choices(person.get_ref())) {
            true => Choices::load(write).await?,
            false => Choices::default(),
        };
        for person in people {
            self.at(person, self.own_choices(person.get_ref(), &stored).await)?;
        }
        for project in projects {
            let wanted = project.get_ref();
            self.at(project, self.burst(wanted.name.0.as_str(), &wanted.burst_through, &stored).await)?;
            let mut months = Vec::new();
            for (month, amount) in &wanted.plan {
                let month =
                    self.at(project, month.parse::<Month>().map_err(|cause| Error::in_field("plan", cause)))?;
                months.push((month, Some(self.source.number::<Amount>(amount)?)));
            }
            if !months.is_empty() {
                let account = accounts::find(write, wanted.name.0.as_str()).await?;
                self.at(project, plans::set_plan(write, &account, months).await)?;
            }
        }
        for department in departments {
            let wanted = department.get_ref();
            self.at(department, self.burst(wanted.name.0.as_str(), &wanted.burst_through, &stored).await)?;
        }
        Ok(())
    }

    async fn own_choices(&self, wanted: &Person, stored: &Choices) -> Result<()> {
        if !has_choices(wanted) {
            return Ok(());
        } else if matches!(wanted.alerts, Some(Cadence::Monthly | Cadence::Quarterly)) {
            return Err(Error::in_field("alerts", "alerts must be at_once, daily, weekly or never"));
        }
        let person = people::require(self.write, wanted.username.0.as_str()).await?;
        let mut own = stored.preferences.get(&person.id).cloned().unwrap_or_default();
        let mut change = Change::to("person", &person.username, false);
        change.set(&mut own.alerts, wanted.alerts, |cadence| {
            format!("alerts by email: {}", cadence.to_string().replace('_', " "))
        });
        change.switch(
            &mut own.monthly_summary,
            wanted.monthly_summary,
            "a monthly summary",
            "no monthly summary",
        );
        change.switch(
            &mut own.quarterly_summary,
            wanted.quarterly_summary,
            "a quarterly summary",
            "no quarterly summary",
        );
        let stays_unnamed = wanted.named.map(|is_named| !is_named);
        change.switch(
            &mut own.stays_unnamed,
            stays_unnamed,
            "not named among the best estimators",
            "named among the best estimators",
        );
        people::save_preferences(self.write, person.id, &own).await?;
        for view in &wanted.views {
            let mailed = view.mailed.unwrap_or(Cadence::Never);
            // Writing it anew leaves nothing in it that could not be in an address.
            let query = url::form_urlencoded::Serializer::new(String::new())
                .extend_pairs(url::form_urlencoded::parse(view.query.as_bytes()))
                .finish();
            let same = (view.name.0.to_string(), query.clone(), mailed);
            if mailed == Cadence::AtOnce {
                return Err(Error::in_field(
                    "mailed",
                    "the schedule must be never, daily, weekly, monthly or quarterly",
                ));
            } else if !stored.views.get(&person.id).is_some_and(|views| views.contains(&same)) {
                saved_views::store_view(self.write, person.id, &view.name.0, &query, mailed).await?;
                change.note(format!("view {} saved", view.name.0));
            }
        }
        self.write.record(change);
        Ok(())
    }

    /// A burst that is over by now is passed over, so that an old file still applies.
    async fn burst(&self, name: &str, through: &Option<Day>, stored: &Choices) -> Result<()> {
        let Some(day) = through.as_ref().map(|day| day.0).filter(|day| *day >= self.write.today()) else {
            return Ok(());
        };
        let account = accounts::find(self.write, name).await?;
        match stored.bursts.get(&account.id) == Some(&day) {
            true => Ok(()),
            false => alerts::mark_planned(self.write, &account, Some(day)).await,
        }
    }
}

fn has_choices(person: &Person) -> bool {
    let flags = [person.monthly_summary, person.quarterly_summary, person.named];
    person.alerts.is_some() || !person.views.is_empty() || flags != [None; 3]
}

/// The choices that are stored in the whole centre.
#[derive(Default)]
pub(super) struct Choices {
    preferences: HashMap<PersonId, Preferences>,
    /// Each person's saved views, as name, query and cadence.
    views: HashMap<PersonId, Vec<(String, String, Cadence)>>,
    plans: HashMap<AccountId, BTreeMap<Month, Amount>>,
    /// The last day of each that is not over.
    bursts: HashMap<AccountId, jiff::civil::Date>,
}

impl Choices {
    pub(crate) async fn load(read: &Read) -> Result<Self> {
        use saved_view::Column::{Mailed, Name, PersonId as Owner, Query};
        let mut views = HashMap::<PersonId, Vec<_>>::new();
        let all = read.select::<saved_view::Entity>().order_by(Name);
        for (person, name, query, mailed) in all.values([Owner, Name, Query, Mailed]).await? {
            views.entry(person).or_default().push((name, query, mailed));
        }
        let bursts = alerts::bursts(read, &Scope::WholeCentre, read.now).await?.into_iter();
        Ok(Self {
            preferences: people::all_preferences(read).await?,
            views,
            plans: plans::all(read, &Scope::WholeCentre).await?,
            bursts: bursts.map(|(account, end)| (account, read.calendar().last_day_before(end))).collect(),
        })
    }

    /// Adds the keys in which the person differs from the usual.
    pub(crate) fn describe_person(&self, id: PersonId, object: &mut Value) {
        let own = self.preferences.get(&id).cloned().unwrap_or_default();
        object["alerts"] = json!(Some(own.alerts).filter(|cadence| *cadence != Cadence::default()));
        object["monthly_summary"] = json!(own.monthly_summary.then_some(true));
        object["quarterly_summary"] = json!(own.quarterly_summary.then_some(true));
        object["named"] = json!(own.stays_unnamed.then_some(false));
        let views = self.views.get(&id).into_iter().flatten();
        object["views"] = views
            .map(|(name, query, mailed)| json!({"name": name, "query": query, "mailed": mailed}))
            .collect();
    }

    /// Adds the choices of a project's or department's main account to its part of the file.
    pub(crate) fn describe_account(&self, id: AccountId, object: &mut Value) {
        object["burst_through"] = json!(self.bursts.get(&id));
        if let Some(plan) = self.plans.get(&id) {
            object["plan"] =
                plan.iter().map(|(month, amount)| (month.to_string(), json!(amount.exact()))).collect();
        }
    }
}
