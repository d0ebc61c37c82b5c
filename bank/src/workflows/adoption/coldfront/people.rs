//! Bringing over ColdFront's users.

use std::collections::HashSet;

use bursar_domain::{Name, PersonId};
use bursar_macros::boxed;

use super::memory::News;
use super::{Adopter, PEOPLE};
use crate::directory::people;
use crate::store::entities::person;
use crate::{Result, workflows};

impl Adopter<'_> {
    /// Returns the people whom ColdFront has newly made inactive. They are removed last, as they may be PIs.
    #[boxed]
    pub(super) async fn people(&mut self) -> Result<Vec<i64>> {
        let (write, plan, mut inactive) = (self.write, self.plan, Vec::new());
        let usernames = Vec::from_iter(plan.people.values().map(|own| own.username.to_string()));
        let known = people::by_usernames(write, &usernames).await?;
        let unknown = Vec::from_iter(
            plan.people.values().map(|own| &own.username).filter(|name| !known.contains_key(&name.key())),
        );
        let (erased, mut newcomers) =
            (HashSet::<Name>::from_iter(people::erased_among(write, &unknown).await?), Vec::new());
        let from_logs = write.select::<person::Entity>().where_eq(person::Column::NeedsReview, true);
        let from_logs = HashSet::<PersonId>::from_iter(from_logs.values([person::Column::Id]).await?);
        for (number, own) in &plan.people {
            if erased.contains(&own.username) {
                self.summary
                    .leave_out(format!("The user numbered {number}"), "They have been anonymised in Bursar.");
                continue;
            }
            let (key, stored, before) =
                (own.username.key(), known.get(&own.username.key()), write.change_count());
            let name_news = self.memory.compare(
                &format!("name of {key}"),
                None,
                own.full_name.as_ref().map(|own| own.as_str()),
            )?;
            let news = self.memory.compare(
                &format!("address of {key}"),
                None,
                own.email.as_ref().map(|own| own.as_str()),
            )?;
            let mut wanted = workflows::people::Declaration {
                username: own.username.clone(),
                full_name: own.full_name.clone().map(Some),
                email: own.email.clone().map(Some),
                stays_unconfirmed: false,
            };
            match self.memory.compare(&format!("state of {key}"), None, own.is_active)? {
                News::Changed(_) if own.is_active => {
                    workflows::people::set_removed(write, own.username.as_str(), false).await?
                }
                // Removing ends a person's roles for good, which is too much for someone who is in use here.
                News::First
                    if !own.is_active
                        && stored
                            .is_some_and(|known| !known.is_removed && !from_logs.contains(&known.id)) =>
                {
                    self.summary.leave_out(
                        format!("That {} is inactive", own.username),
                        "Bursar had them already. If they have left, remove them under Admin, People.",
                    )
                }
                news => inactive.extend((news.is_news() && !own.is_active).then_some(*number)),
            }
            match stored {
                None => newcomers.push(wanted),
                Some(stored) if news.is_news() || name_news.is_news() => {
                    wanted.full_name.take_if(|_| !name_news.wins(stored.full_name.is_none()));
                    let kept = wanted
                        .email
                        .take_if(|_| !news.wins(stored.email.is_none() || stored.is_unconfirmed()));
                    if let Some((theirs, ours)) =
                        kept.flatten().zip(stored.email.as_ref()).filter(|(theirs, ours)| {
                            news.is_news() && !theirs.as_str().eq_ignore_ascii_case(ours)
                        })
                    {
                        self.summary.leave_out(
                            format!("The email address {theirs} of {}", own.username),
                            format!("Bursar has {ours} for them, and keeps it."),
                        );
                    }
                    workflows::people::declare(write, wanted).await?;
                }
                Some(_) => {}
            }
            self.summary.count(PEOPLE, stored.is_none() || write.change_count() > before);
        }
        workflows::people::add_all(write, newcomers).await?;
        let all = people::by_usernames(write, &usernames).await?;
        self.people = plan
            .people
            .iter()
            .filter_map(|(number, own)| Some((*number, all.get(&own.username.key())?.clone())))
            .collect();
        Ok(inactive)
    }

    #[boxed]
    pub(super) async fn remove(&mut self, inactive: Vec<i64>) -> Result<()> {
        let admins = people::admins(self.write).await?;
        for number in inactive {
            let (person, name) = (&self.people[&number], &self.plan.people[&number].username);
            if admins.iter().any(|admin| admin.id == person.id)
                || Name::key_of(&person.username) != name.key()
            {
                self.summary.leave_out(
                    format!("That {name} is inactive"),
                    "They are an admin in Bursar, or have another username there, and so are not removed.",
                );
            } else {
                workflows::people::set_removed(self.write, &person.username, true).await?;
            }
        }
        Ok(())
    }
}
