//! A PI's request to be exempt from a pull-back, and the answer.

use bursar_domain::access::{Permission, Target};
use bursar_macros::use_case;

use super::PullBack;
use crate::store::entities::member;
use crate::store::entities::pull_back::Model;
use crate::workflows::requests::prose;
use crate::{Change, Error, PullBackState, Result, Write};

impl PullBack {
    fn refuse_unless(&self, is_allowed: bool) -> Result<()> {
        let cause = match self.state {
            _ if is_allowed => return Ok(()),
            PullBackState::Warned => "no exemption has been asked for",
            PullBackState::ExemptionAsked => "an exemption has been asked for already",
            PullBackState::ExemptionDeclined => "the exemption has been declined",
            PullBackState::Exempt => "the allocation is exempt already",
            PullBackState::Spared | PullBackState::Withdrawn => "the allocation is no longer at risk",
            PullBackState::PulledBack => "the funds have been pulled back already",
        };
        Err(Error::Conflict(cause.into()))
    }

    fn change(&self, details: &str) -> Change {
        Change::event(
            "account",
            &self.account.name,
            format!("{details} from the rule that {}", self.rule.in_words()),
        )
    }
}

/// A project may ask once, at any time before its funds are pulled back.
#[use_case]
pub async fn ask_exemption(write: &Write, own: &PullBack, reason: &str) -> Result<()> {
    write.require(Permission::Manage, Target::Account(own.account.id))?;
    own.refuse_unless(own.state == PullBackState::Warned)?;
    let reason = Some(prose("reason", reason)?);
    write.record(own.change("asks for an exemption"));
    write.save(Model { state: PullBackState::ExemptionAsked, reason, ..own.row.clone() }).await
}

/// An exemption can be granted unasked, or after it was declined.
#[use_case]
pub async fn decide_exemption(
    write: &Write,
    own: &PullBack,
    is_granted: bool,
    note: Option<&str>,
) -> Result<()> {
    write.require(Permission::Decide, Target::Account(own.office.id))?;
    own.refuse_unless(if is_granted {
        own.state.is_open()
    } else {
        own.state == PullBackState::ExemptionAsked
    })?;
    let membership =
        write.select::<member::Entity>().where_eq(member::Column::ProjectId, own.account.project_id);
    if is_granted
        && membership.where_eq(member::Column::PersonId, write.person().map(|own| own.id)).exists().await?
    {
        return Err(Error::Conflict(format!(
            "you are a member of {}, so you cannot exempt it; ask another who decides, or an admin",
            own.account.name
        )));
    }
    let (state, details) = match is_granted {
        true => (PullBackState::Exempt, "is exempt"),
        false => (PullBackState::ExemptionDeclined, "is refused an exemption"),
    };
    let note = note.map(|note| prose("note", note)).transpose()?;
    write.record(own.change(details));
    write.save(Model { state, note, ..own.row.clone() }).await
}
