//! Finding or making the account that stands for one of the dump's projects.

use bursar_domain::{Name, quoted};

use super::Adopter;
use super::memory::{Made, News};
use super::plan::{Project, key_of_account};
use crate::directory::accounts::{self, Account, Holder, UNASSIGNED};
use crate::workflows::projects::{self, Declaration, History};
use crate::{Error, Result, workflows};

impl Adopter<'_> {
    /// Declares the project, and returns its account unless it is refused.
    pub(super) async fn account(&mut self, own: &Project) -> Result<Option<Account>> {
        let news = self.memory.compare(&own.key, Some(own.source), ())?;
        let found = match news.made() {
            Made::Project(id) => accounts::by_id(self.write, id).await,
            _ => self.first_sight(own).await,
        };
        let title = own.title.as_ref().map_or("", |title| title.as_str());
        let what = || format!("The project {}, with all that it has", quoted(title));
        let Some(account) = self.tried((&own.key, news), what, found)? else { return Ok(None) };
        if news.is_news() {
            self.memory.note(&own.key, Made::Project(account.id));
        }
        let (state_key, state) = self.compare(own, &account, "state", own.is_closed)?;
        // One that was closed because a dump lacked its account opens again when a dump has it.
        let sets_state =
            state.wins(!self.memory.is_first_dump && !own.is_closed) && own.is_closed != account.is_closed;
        let sets_title = self.compare(own, &account, "title", title)?.1.wins(account.title.is_none());
        let sets_class = self.compare(own, &account, "class", own.is_class)?.1.wins(own.is_class)
            && own.is_class != account.is_class;
        if !(sets_state || sets_title || sets_class) {
            return Ok(Some(account));
        }
        let wanted = Declaration {
            title: sets_title.then(|| own.title.clone()),
            is_closed: sets_state.then_some(own.is_closed),
            is_class: sets_class.then_some(own.is_class),
            may_await_pi: true,
            ..Declaration::of(account.name.parse()?)
        };
        let outcome = projects::declare(self.write, wanted).await;
        self.tried(
            (&state_key, News::Changed(Made::Nothing)),
            || format!("The new state of {}", account.name),
            outcome,
        )?;
        accounts::by_id(self.write, account.id).await.map(Some)
    }

    /// Finds or makes the account of a project that no earlier dump had under this key.
    async fn first_sight(&mut self, own: &Project) -> Result<Account> {
        if let Some(account) = self.carried_on(own).await? {
            return Ok(account);
        }
        match self.name_for(own).await? {
            (name, _) if name.key() == UNASSIGNED => {
                Err(Error::Conflict(format!("the name {name} is kept for jobs that have no account")))
            }
            (_, Some(account)) if account.holder == Holder::Project && account.is_main() => Ok(account),
            (name, Some(account)) if account.holder != Holder::Nobody => Err(Error::Conflict(format!(
                "the account {name} is not a project in Bursar; rename that one, and bring the dump over again"
            ))),
            (name, _) => {
                let wanted = Declaration {
                    title: Some(own.title.clone()),
                    is_closed: Some(own.is_closed),
                    is_class: Some(own.is_class),
                    history: History {
                        created: own.created.filter(|day| *day < self.write.today()),
                        ..History::default()
                    },
                    may_await_pi: true,
                    ..Declaration::of(name.clone())
                };
                projects::declare(self.write, wanted).await?;
                accounts::find(self.write, name.as_str()).await
            }
        }
    }

    /// A project that gains, loses or changes its Slurm account stays one project in Bursar, and takes the account's name.
    async fn carried_on(&mut self, own: &Project) -> Result<Option<Account>> {
        let Some(former) = self.former_accounts.get_mut(&own.source) else { return Ok(None) };
        let named = match own.is_in_slurm() {
            true => accounts::named(self.write, own.name.as_str()).await?,
            false => None,
        };
        let id = match &named {
            Some(named) => former.take(&named.id),
            None => former.pop_first(),
        };
        let Some(id) = id else { return Ok(None) };
        if own.is_in_slurm() {
            workflows::accounts::rename(self.write, &accounts::by_id(self.write, id).await?, &own.name)
                .await?;
        }
        accounts::by_id(self.write, id).await.map(Some)
    }

    /// Chooses a name, and returns the account that has it already.
    async fn name_for(&self, own: &Project) -> Result<(Name, Option<Account>)> {
        let found = accounts::named(self.write, own.name.as_str()).await?;
        if own.is_in_slurm() {
            return Ok((own.name.clone(), found));
        }
        let is_same = |other: &Account| {
            let has_title = other.title.as_deref() == own.title.as_ref().map(|title| title.as_str());
            !self.memory.is_from_dump(Made::Project(other.id))
                && ((other.holder == Holder::Project && has_title)
                    || (other.holder == Holder::Nobody && !own.is_name_made_up))
        };
        let is_reserved =
            own.name.key() == UNASSIGNED || self.plan.projects.contains_key(&key_of_account(&own.name));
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
}
