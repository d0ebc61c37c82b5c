//! Bringing over one project, with its members, details and outcomes.

use bursar_domain::access::Role;
use bursar_domain::outcomes::Award;
use bursar_domain::{Currency, Name, quoted};
use bursar_macros::boxed;

use super::memory::{Made, News};
use super::plan::Project;
use super::{Adopter, GRANTS, MEMBERS, PROJECTS, PUBLICATIONS, UNIX_GROUPS, VALUES};
use crate::directory::accounts::{self, Account, Holder, UNASSIGNED};
use crate::directory::outcomes::{self, Description};
use crate::directory::projects::{self as stored, Membership};
use crate::workflows::ldap::{self, Adoption};
use crate::workflows::outcomes::annual_reviews;
use crate::workflows::outcomes::grants::{self, Meant};
use crate::workflows::outcomes::publications::{self, Addition};
use crate::workflows::projects::{self, Declaration, History};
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

    /// Returns the key of one thing of a project, and how it compares with the last dump.
    pub(super) fn compare(
        &mut self,
        own: &Project,
        thing: &str,
        content: impl serde::Serialize,
    ) -> Result<(String, News)> {
        let key = format!("{thing} of {}", own.key);
        self.memory.compare(&key, Some(own.source), content).map(|news| (key, news))
    }

    /// Finds the name for a project that no earlier dump had, and the account that has it already.
    async fn first_sight(&self, own: &Project) -> Result<(Name, Option<Account>)> {
        let is_in_slurm = own.key.starts_with("account ");
        let is_same = |other: &Account| {
            let is_taken = !is_in_slurm && self.names.values().any(|name| name.as_str() == other.name);
            let has_title = other.title.as_deref() == own.title.as_ref().map(|title| title.as_str());
            is_in_slurm
                || (!is_taken
                    && ((other.holder == Holder::Project && has_title)
                        || (other.holder == Holder::Nobody && !own.is_name_made_up)))
        };
        let found = accounts::named(self.write, own.name.as_str()).await?;
        let is_reserved = !is_in_slurm
            && (own.name.key() == UNASSIGNED
                || self.plan.projects.contains_key(&format!("account {}", own.name.key())));
        if !is_reserved && found.as_ref().is_none_or(is_same) {
            return Ok((own.name.clone(), found));
        }
        let name: Name = format!("{}-{}", own.name, own.source).parse()?;
        match accounts::named(self.write, name.as_str()).await? {
            Some(other) if !is_same(&other) => {
                Err(Error::Conflict(format!("the names {} and {name} are both in use", own.name)))
            }
            found => Ok((name, found)),
        }
    }

    /// Declares the project, and returns its account unless it is refused.
    async fn account(&mut self, own: &Project) -> Result<Option<Account>> {
        let (write, (key, news)) = (self.write, self.compare(own, "account", ())?);
        let found = match news.made() {
            Made::Project(id) => {
                accounts::by_id(write, id).await.and_then(|own| Ok((own.name.parse()?, Some(own))))
            }
            _ => self.first_sight(own).await,
        };
        let found = found.and_then(|(name, account)| match &account {
            Some(other) if other.holder != Holder::Nobody && (other.holder != Holder::Project || !other.is_main()) => {
                Err(Error::Conflict(format!("the account {name} is not a project in Bursar; rename that one, and bring the dump over again")))
            }
            _ if name.key() == UNASSIGNED => Err(Error::Conflict(format!("the name {name} is kept for jobs that have no account"))),
            _ => Ok((name, account.filter(|own| own.holder == Holder::Project))),
        });
        let title = own.title.as_ref().map_or("", |title| title.as_str());
        let Some((name, known)) = self.tried(
            (&key, news),
            || format!("The project {}, with all that it has", quoted(title)),
            found,
        )?
        else {
            return Ok(None);
        };
        let (is_new, has_title) = (known.is_none(), known.as_ref().is_some_and(|own| own.title.is_some()));
        let wanted = Declaration {
            title: self.compare(own, "title", title)?.1.wins(!has_title).then(|| own.title.clone()),
            // One that was closed because a dump lacked its account opens again when a dump has it.
            is_closed: self
                .compare(own, "state", own.is_closed)?
                .1
                .wins(is_new || (!self.memory.is_first_dump && !own.is_closed))
                .then_some(own.is_closed),
            is_class: self.compare(own, "class", own.is_class)?.1.wins(own.is_class).then_some(own.is_class),
            history: History {
                created: own.created.filter(|day| is_new && *day < write.today()),
                ..History::default()
            },
            may_await_pi: true,
            ..Declaration::of(name.clone())
        };
        if is_new || wanted.title.is_some() || wanted.is_closed.is_some() || wanted.is_class.is_some() {
            let (state, outcome) = (format!("state of {}", own.key), projects::declare(write, wanted).await);
            if self
                .tried(
                    (&state, News::Changed(Made::Nothing)),
                    || format!("The new state of {name}"),
                    outcome,
                )?
                .is_none()
                && is_new
            {
                return Ok(None);
            }
        }
        let account = match known.filter(|_| !news.is_news()) {
            Some(account) => account,
            None => accounts::find(write, name.as_str()).await?,
        };
        if news.is_news() {
            self.memory.note(&key, Made::Project(account.id));
        }
        Ok(Some(account))
    }

    async fn details(&mut self, own: &Project, account: &Account) -> Result<()> {
        let (key, text) = self.compare(own, "description", &own.description)?;
        let (_, science) =
            self.compare(own, "field of science", own.science.as_ref().map(|own| own.as_str()))?;
        if text.is_news() || science.is_news() {
            let known =
                outcomes::details(self.write, outcomes::project_to_manage(self.write, account)?).await?;
            let science = science.wins(known.science.is_none()).then(|| own.science.clone());
            let wanted = Description {
                text: text.wins(known.description.is_empty()).then(|| own.description.clone()),
                corrects_science: science.is_some(),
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
            Some(day) if self.compare(own, "review", day)?.1.is_news() => {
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
                && !self.compare(own, "PI", self.plan.people[number].username.key())?.1.wins(!has_other_pi)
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
        // The PI is remembered even when nothing about them is new.
        if let Some(pi) = own.roles.keys().next().and_then(|number| self.plan.people.get(number)) {
            self.compare(own, "PI", pi.username.key())?;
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
            (self.compare(own, "Unix group", name.as_str())?, self.write.change_count());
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
            let (key, news) = self.compare(own, &format!("value of {name}"), value)?;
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
                self.made(&key, VALUES, Made::Value(account.id, field.id));
            }
        }
        write.record(change);
        Ok(())
    }

    async fn publications(&mut self, own: &Project, account: &Account) -> Result<()> {
        let write = self.write;
        for (number, paper) in &own.papers {
            let (key, news) = self.compare(own, &format!("publication {number}"), paper)?;
            let outcome = match news {
                News::Same(_) => Ok(None),
                News::Changed(made @ Made::Publication(_, id)) => unless_removed(
                    publications::correct(write, account, &id.to_string(), paper.clone()).await,
                    made,
                ),
                // One that the project had listed by itself is never taken back.
                _ => publications::store(write, account, vec![paper.clone()]).await.map(|all| {
                    all.into_iter()
                        .find(|(_, outcome)| *outcome == Addition::Added)
                        .map(|(row, _)| Made::Publication(account.id, row.id))
                }),
            };
            match self.tried(
                (&key, news),
                || format!("The publication {} of {}", quoted(paper.label()), account.name),
                outcome,
            )? {
                Some(Some(made)) => self.made(&key, PUBLICATIONS, made),
                Some(None) => self.summary.count(PUBLICATIONS, false),
                None => {}
            }
        }
        Ok(())
    }

    async fn grants(&mut self, own: &Project, account: &Account) -> Result<()> {
        let write = self.write;
        for (number, award) in &own.grants {
            // The currency is Bursar's guess, and not something that ColdFront has said.
            let (key, news) = self.compare(
                own,
                &format!("grant {number}"),
                Award { currency: Currency::su(), ..award.clone() },
            )?;
            let outcome = match news {
                News::Same(_) => Ok(None),
                News::Changed(made @ Made::Grant(_, id)) => unless_removed(
                    grants::save(write, account, Meant::Stored(&id.to_string()), award.clone()).await,
                    made,
                ),
                _ => grants::save(write, account, Meant::New, award.clone())
                    .await
                    .map(|id| Some(Made::Grant(account.id, id))),
            };
            match self.tried(
                (&key, news),
                || format!("The grant {} of {}", quoted(&award.title), account.name),
                outcome,
            )? {
                Some(Some(made)) => self.made(&key, GRANTS, made),
                Some(None) => self.summary.count(GRANTS, false),
                None => {}
            }
        }
        Ok(())
    }
}

/// What has been removed in Bursar stays removed.
pub(super) fn unless_removed<T>(outcome: Result<T>, made: Made) -> Result<Option<Made>> {
    match outcome {
        Err(Error::NotFound(_)) => Ok(None),
        other => other.map(|_| Some(made)),
    }
}
