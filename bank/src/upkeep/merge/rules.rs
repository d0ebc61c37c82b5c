//! What a merge does with each column that refers to a person.

use crate::store::entities::{
    acceptance, alert, announcement_reader, audit_entry, brake, comment, credential, deferral,
    department_role, entry, erased_name, former_member, hold, identity, join_request, mail, mailing, member,
    member_cap, member_tally, person, preference, queue_page, refund, request, reservation, review, run,
    saved_view, usage_month, waiting_cost,
};
use crate::upkeep::schema::Reference;

#[derive(Clone, Copy, strum::IntoStaticStr)]
pub(crate) enum OnMerge {
    /// The rows go to the person who is kept.
    Repoint,
    /// The rows go to the person who is kept, except where that person has their own.
    RepointUnlessTaken,
    /// [`merge`](super::merge) has a step for them.
    OwnStep,
    /// The rows stay with the other username.
    Keep,
}

pub(crate) fn rules() -> Vec<(Reference, OnMerge)> {
    use OnMerge::{Keep, OwnStep, Repoint, RepointUnlessTaken};
    vec![
        (Reference::of(alert::Column::PersonId), Repoint),
        (Reference::of(comment::Column::AuthorId), Repoint),
        (Reference::of(identity::Column::PersonId), Repoint),
        (Reference::of(mail::Column::PersonId), Repoint),
        (Reference::of(person::Column::MergedIntoId), Repoint),
        (Reference::of(queue_page::Column::PersonId), Repoint),
        (Reference::of(request::Column::ApplicantId), Repoint),
        (Reference::of(reservation::Column::PersonId), Repoint),
        (Reference::of(review::Column::PersonId), Repoint),
        (Reference::of(acceptance::Column::PersonId), RepointUnlessTaken),
        (Reference::of(announcement_reader::Column::PersonId), RepointUnlessTaken),
        (Reference::of(join_request::Column::PersonId), RepointUnlessTaken),
        (Reference::of(brake::Column::PersonId), RepointUnlessTaken),
        (Reference::of(mailing::Column::PersonId), RepointUnlessTaken),
        (Reference::of(member_cap::Column::PersonId), RepointUnlessTaken),
        (Reference::of(preference::Column::PersonId), RepointUnlessTaken),
        (Reference::of(saved_view::Column::PersonId), RepointUnlessTaken),
        (Reference::of(credential::Column::PersonId), OwnStep),
        (Reference::of(department_role::Column::PersonId), OwnStep),
        (Reference::of(former_member::Column::PersonId), OwnStep),
        (Reference::of(hold::Column::PersonId), OwnStep),
        (Reference::of(member::Column::PersonId), OwnStep),
        (Reference::of(member_tally::Column::PersonId), OwnStep),
        (Reference::of(run::Column::PersonId), OwnStep),
        (Reference::of(usage_month::Column::PersonId), OwnStep),
        // Who wrote a record is history.
        (Reference::of(audit_entry::Column::WrittenByPersonId), Keep),
        (Reference::of(entry::Column::WrittenByPersonId), Keep),
        (Reference::of(refund::Column::WrittenByPersonId), Keep),
        // The next job that waits writes this row again.
        (Reference::of(deferral::Column::PersonId), Keep),
        // The next report of the queue replaces these rows.
        (Reference::of(waiting_cost::Column::PersonId), Keep),
        // Its readers follow the merge.
        (Reference::of(erased_name::Column::PersonId), Keep),
    ]
}
