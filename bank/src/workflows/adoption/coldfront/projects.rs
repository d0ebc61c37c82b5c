//! Bringing over one project, with its members and details.

use bursar_domain::access::Role;

use bursar_domain::quoted;
use bursar_macros::boxed;

use super::memory::{Made, News};
use super::plan::Project;
use super::{Adopter, MEMBERS, PROJECTS, UNIX_GROUPS, VALUES};
use crate::directory::accounts::Account;
use crate::directory::outcomes::{self, Description};
use crate::directory::projects::{self as stored, Membership};
use crate::workflows::ldap::{self, Adoption};
use crate::workflows::outcomes::annual_reviews;
use crate::{Change, Error, Result};

impl<'a> Adopter<'a> {
    #[boxed]
    pub(super) async fn project(&mut self, own: &'a Project) -> Result<()> {
        let before = self.write.change_count();
        let Some(account) = self.account(own).await? else { return Ok(()) };
        self.details(own, &account).await?;
        self.summary.count(PROJECTS, self.write.change_count() > before);
        self.names.insert(&own.key, account.name.parse()?);
        self.members(own, &account).await?;
        self.allocations(own, &account).await?;
        self.quotas(own, &account).await?;
        self.unix_group(own, &account).await?;
        self.values(own, &account).await?;
        self.publications(own, &account).await?;
        self.grants(own, &account).await
    }

    /// Returns the key of one thing of a project, and how it compares with the last dump. The key goes by the account, which
    /// stays the same when the project gets another name in ColdFront.
    pub(super) fn compare(
        &mut self,
        own: &Project,
        account: &Account,
        thing: &str,
        content: impl serde::Serialize,
    ) -> Result<(String, News)> {
        let key = format!("{thing} of {}", account.id.0);
        self.memory.compare(&key, Some(own.source), content).map(|news| (key, news))
    }

    async fn details(&mut self, own: &Project, account: &Account) -> Result<()> {
        let (key, text) = self.compare(own, account, "description", &own.description)?;
        let (_, science) =
            self.compare(own, account, "field of science", own.science.as_ref().map(|own| own.as_str()))?;
        if text.is_news() || science.is_news() {
            let known =
                outcomes::details(self.write, outcomes::project_to_manage(self.write, account)?).await?;
            let is_first = science == News::First;
            let science = science.wins(known.science.is_none()).then(|| own.science.clone());
            let wanted = Description {
                text: text.wins(known.description.is_empty()).then(|| own.description.clone()),
                corrects_science: is_first && science.is_some(),
                science,
                ..Description::default()
            };
            let outcome = outcomes::describe(self.write, account, wanted).await;
            self.tried(
                (&key, text),
                || format!("The description and field of science of {}", account.name),
                outcome,
            )?;
        }
        match own.reviewed.filter(|day| *day <= self.write.today()) {
            Some(day) if self.compare(own, account, "review", day)?.1.is_news() => {
                annual_reviews::note_review(self.write, account, day).await
            }
            _ => Ok(()),
        }
    }

    async fn members(&mut self, own: &Project, account: &Account) -> Result<()> {
        let (write, mut membership, mut change) =
            (self.write, None, Change::to("project", &account.name, false));
        for (number, role) in &own.roles {
            let Some(person) = self.people.get(number).cloned() else { continue };
            if !self.plan.people[number].is_active && *role != Role::Pi {
                continue;
            }
            let (key, news) = self.compare(
                own,
                account,
                &format!("role of {}", self.plan.people[number].username.key()),
                role.to_string(),
            )?;
            if !news.is_news() {
                self.summary.count(MEMBERS, false);
                continue;
            }
            let membership = match &mut membership {
                Some(loaded) => loaded,
                None => membership.insert(Membership::to_manage(write, account).await?),
            };
            let (held, what) = (membership.role_of(person.id), || {
                format!("{} as {} of {}", person.username, role.label(), account.name)
            });
            if (person.is_removed || (person.is_unconfirmed() && *role != Role::Member)) && held < Some(*role)
            {
                self.tried::<()>(
                    (&key, news),
                    what,
                    Err(Error::invalid(
                        "they have been removed from the centre, or their email address is not confirmed",
                    )),
                )?;
                continue;
            }
            // A PI that Bursar had before the first dump stays.
            let has_other_pi = *role == Role::Pi
                && membership.rows().any(|row| row.role == Role::Pi && row.person_id != person.id);
            let is_displaced = *role == Role::Pi
                && !self
                    .compare(own, account, "PI", self.plan.people[number].username.key())?
                    .1
                    .wins(!has_other_pi)
                && has_other_pi;
            if is_displaced {
                self.summary
                    .leave_out(what(), "The project has another PI in Bursar, so they become a manager.");
            }
            let role = if is_displaced { Role::Manager } else { *role };
            if news != News::First
                && held.is_some_and(|held| held != role && held != Role::Pi && role != Role::Pi)
            {
                change.note(format!("{role} {}", quoted(&person.username)));
                membership.set_role(person.id, role).await?;
            }
            membership.raise(&person, role, &mut change).await?;
            self.memory.note(&key, Made::Member(account.id, person.id));
            self.summary.count(MEMBERS, membership.role_of(person.id) != held);
        }
        if let Some(pi) =
            own.roles.keys().next().and_then(|number| self.plan.people.get(number)).filter(|_| !own.is_closed)
        {
            let what = format!("A way for {} to sign in as the PI of {}", pi.username, account.name);
            if !pi.is_active {
                self.summary.leave_out(what, "They are inactive in ColdFront. Give the project another PI.");
            } else if pi.email.is_none() {
                self.summary.leave_out(what, "ColdFront has no email address for them, so they need one here, or an identity provider.");
            }
        }
        // The PI is remembered even when nothing about them is new.
        if let Some(pi) = own.roles.keys().next().and_then(|number| self.plan.people.get(number)) {
            self.compare(own, account, "PI", pi.username.key())?;
        }
        write.record(change);
        if membership.is_some_and(|own| own.has_overdue()) {
            stored::end_due_memberships(write).await.map(drop)
        } else {
            Ok(())
        }
    }

    async fn unix_group(&mut self, own: &Project, account: &Account) -> Result<()> {
        let Some(name) = &own.unix_group else { return Ok(()) };
        let ((key, news), before) =
            (self.compare(own, account, "Unix group", name.as_str())?, self.write.change_count());
        if news.is_news() {
            let outcome =
                ldap::adopt_group(self.write, account, Adoption { name: name.clone(), removes_others: None })
                    .await;
            if self
                .tried((&key, news), || format!("The Unix group {name} of {}", account.name), outcome)?
                .is_none()
            {
                return Ok(());
            }
        }
        self.summary.count(UNIX_GROUPS, self.write.change_count() > before);
        Ok(())
    }

    async fn values(&mut self, own: &Project, account: &Account) -> Result<()> {
        let (write, mut change) = (self.write, Change::to("project", &account.name, false));
        for (name, value) in &own.values {
            let Some(field) = self.fields.get(name).cloned() else { continue };
            let (key, news) = self.compare(own, account, &format!("value of {name}"), value)?;
            let is_blank = news == News::First
                && outcomes::values_of(write, account)
                    .await?
                    .iter()
                    .all(|(other, value)| other.id != field.id || value.is_none());
            if !news.wins(is_blank) {
                self.summary.count(VALUES, false);
                continue;
            }
            let outcome = outcomes::set_value(
                write,
                outcomes::project_to_manage(write, account)?,
                &field,
                value,
                &mut change,
            )
            .await;
            if self.tried((&key, news), || format!("A value of {}", account.name), outcome)?.is_some() {
                self.memory.note(&key, Made::Value(account.id, field.id));
                self.summary.count(VALUES, true);
            }
        }
        write.record(change);
        Ok(())
    }
}
