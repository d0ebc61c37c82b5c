//! The links with which a PI or manager answers one question about a person from an email, without signing in.

use bursar_domain::{AccountId, PersonId, ProjectId};

use crate::directory::projects;
use crate::store::entities::person;
use crate::store::secrets;
use crate::{Error, Read, Result};

pub(super) struct AnswerLink {
    pub project: ProjectId,
    /// The question is about this person.
    pub person: PersonId,
    pub leader: PersonId,
}

impl AnswerLink {
    /// Reads what a token claims. Nothing is believed before [`Self::is_genuine`].
    pub(super) fn claimed_by(token: &str) -> Self {
        let mut ids = token.split('-').map(|part| part.parse::<i64>().unwrap_or(0));
        let [project, person, leader] = [(); 3].map(|()| ids.next().unwrap_or(0));
        Self { project: ProjectId(project), person: PersonId(person), leader: PersonId(leader) }
    }

    /// `secret` is the question's own. A token stops working if its reader's address changes, or their sessions are ended.
    pub(super) async fn token(&self, read: &Read, secret: &str) -> Result<String> {
        let Self { project, person, leader } = self;
        let reader = read.select::<person::Entity>().where_eq(person::Column::Id, *leader).one().await?;
        let reader = reader.ok_or_else(Error::no_such_page)?;
        let proof =
            secrets::hash(&format!("{secret} {} {} {:?}", leader.0, reader.session_epoch, reader.email));
        Ok(format!("{}-{}-{}-{proof}", project.0, person.0, leader.0))
    }

    /// Whether Bursar made the token, for someone who still leads the project.
    pub(super) async fn is_genuine(
        &self,
        read: &Read,
        account: AccountId,
        secret: &str,
        token: &str,
    ) -> Result<bool> {
        let leads = projects::leaders(read, account).await?.iter().any(|each| each.id == self.leader);
        // Hashes are compared, so that the time taken says nothing of the token.
        Ok(leads && secrets::hash(&self.token(read, secret).await?) == secrets::hash(token))
    }
}

pub(super) fn expired() -> Error {
    Error::NotFound("this link no longer works. Sign in, and answer on the project's People tab".into())
}
