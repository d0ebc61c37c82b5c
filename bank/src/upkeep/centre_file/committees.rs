//! The committees of a centre file. Their rounds come last, as those name pools.

use std::collections::HashSet;

use bursar_domain::access::Role;

use super::Applier;
use super::syntax::Round;
use super::values::given;
use crate::Result;
use crate::directory::committees::{self, Declaration};
use crate::workflows::requests::{self, RoundDeclaration};

impl Applier<'_> {
    pub(super) async fn committees(&self) -> Result<()> {
        for committee in &self.file.committees {
            let wanted = committee.get_ref();
            let declaration = Declaration {
                name: wanted.name.0.clone(),
                title: given(&wanted.title).map(Some),
                about: given(&wanted.about).map(Some),
                criteria: wanted
                    .criteria
                    .as_ref()
                    .map(|all| all.iter().map(|criterion| criterion.0.clone()).collect()),
                rolling: wanted.rolling,
                reviews_needed: wanted.reviews_needed.map(|count| count.0.into()),
                chair_alone_up_to: wanted
                    .chair_alone_up_to
                    .as_ref()
                    .map(|amount| self.source.number(amount))
                    .transpose()?,
            };
            self.at(committee, committees::declare(self.write, declaration).await)?;
            let roles = [
                (&wanted.chairs, "chairs", Role::Chair),
                (&wanted.deputies, "deputies", Role::Deputy),
                (&wanted.reviewers, "reviewers", Role::Reviewer),
            ];
            let mut seated = HashSet::new();
            for (names, field, role) in roles {
                for name in names.iter().filter(|name| seated.insert(name.0.key())).collect::<Vec<_>>() {
                    self.at(
                        committee,
                        committees::set_role(
                            self.write,
                            wanted.name.0.as_str(),
                            field,
                            name.0.as_str(),
                            Some(role),
                        )
                        .await,
                    )?;
                }
            }
        }
        Ok(())
    }

    pub(super) async fn rounds(&self) -> Result<()> {
        for committee in self.file.committees.iter().map(toml::Spanned::get_ref) {
            let (account, _) = committees::open(self.write, committee.name.0.as_str()).await?;
            self.source.refuse_repeats("round", &committee.rounds, |round| &round.name.0)?;
            for round in &committee.rounds {
                let Round { name, pool, other_pools, opens, deadline, reviews_due } = round.get_ref();
                let wanted = RoundDeclaration {
                    name: name.0.clone(),
                    pool: pool.0.clone(),
                    other_pools: other_pools
                        .as_ref()
                        .map(|all| all.iter().map(|key| key.0.clone()).collect()),
                    opens: opens.0,
                    deadline: deadline.0,
                    reviews_due: reviews_due.0,
                };
                self.at(round, requests::declare_round(self.write, &account, wanted).await)?;
            }
        }
        Ok(())
    }
}
