//! Bringing over a project's publications and research grants.

use std::collections::HashSet;

use bursar_domain::outcomes::{Award, Paper};
use bursar_domain::{Currency, quoted};

use super::memory::{Made, News};
use super::plan::Project;
use super::{Adopter, GRANTS, PUBLICATIONS};
use crate::directory::accounts::Account;
use crate::workflows::outcomes::grants::{self, Meant};
use crate::workflows::outcomes::publications::{self, Addition};
use crate::{Error, Result};

impl Adopter<'_> {
    pub(super) async fn publications(&mut self, own: &Project, account: &Account) -> Result<()> {
        let (write, mut keys, mut papers) = (self.write, Vec::new(), Vec::<Paper>::new());
        for (number, paper) in &own.papers {
            let (key, news) = self.compare(own, account, &format!("publication {number}"), paper)?;
            let what = || format!("The publication {} of {}", quoted(paper.label()), account.name);
            match news {
                News::Same(_) => self.summary.count(PUBLICATIONS, false),
                News::Changed(made @ Made::Publication(_, id)) => {
                    let outcome = publications::correct(write, account, &id.to_string(), paper.clone()).await;
                    if let Some(kept) = self.tried((&key, news), what, unless_removed(outcome, made))? {
                        self.summary.count(PUBLICATIONS, kept.is_some());
                    }
                }
                _ => {
                    if let Some(paper) = self.tried((&key, news), what, publications::tidy(paper.clone()))? {
                        keys.push(key);
                        papers.push(paper);
                    }
                }
            }
        }
        if papers.is_empty() {
            return Ok(());
        }
        for (key, (row, addition)) in keys.iter().zip(publications::store(write, account, papers).await?) {
            let made = Made::Publication(account.id, row.id);
            // One that the project had listed by itself is never taken back.
            if addition == Addition::Added || self.memory.is_from_dump(made) {
                self.memory.note(key, made);
            }
            self.summary.count(PUBLICATIONS, addition != Addition::Known);
        }
        Ok(())
    }

    pub(super) async fn grants(&mut self, own: &Project, account: &Account) -> Result<()> {
        let (write, mut compared) = (self.write, Vec::new());
        for (number, award) in &own.grants {
            // The currency is Bursar's guess, and not something that ColdFront has said.
            let content = Award { currency: Currency::su(), ..award.clone() };
            compared.push((award, self.compare(own, account, &format!("grant {number}"), content)?));
        }
        let mut claimed = HashSet::<Made>::from_iter(compared.iter().map(|(_, (_, news))| news.made()));
        for (award, (key, news)) in compared {
            let before = write.change_count();
            let outcome = match news {
                News::Same(_) => Ok(None),
                News::Changed(made @ Made::Grant(_, id)) => unless_removed(
                    grants::save(write, account, Meant::Stored(&id.to_string()), award.clone()).await,
                    made,
                ),
                _ => {
                    // A grant that ColdFront deleted and entered again takes the place of its earlier record.
                    let is_entered_again =
                        grants::listed(write, account.project_id).await?.iter().any(|known| {
                            let made = Made::Grant(account.id, known.id);
                            known.award.is_same_as(award)
                                && self.memory.is_from_dump(made)
                                && !claimed.contains(&made)
                        });
                    let meant = if is_entered_again { Meant::Same } else { Meant::New };
                    grants::save(write, account, meant, award.clone())
                        .await
                        .map(|id| Some(Made::Grant(account.id, id)))
                }
            };
            let what = || format!("The grant {} of {}", quoted(&award.title), account.name);
            let Some(made) = self.tried((&key, news), what, outcome)? else { continue };
            if let Some(made) = made {
                claimed.insert(made);
                self.memory.note(&key, made);
            }
            self.summary.count(GRANTS, write.change_count() > before);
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
