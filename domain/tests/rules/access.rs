use bursar_domain::AccountId;
use bursar_domain::access::Permission::*;
use bursar_domain::access::{Actor, Permission, RequestRelation, Role, Scope, Target};

const OWN: AccountId = AccountId(1);
const OTHER: AccountId = AccountId(2);
const ACTIONS: [Permission; 10] =
    [View, ViewOthers, TuneAlerts, Manage, Subdivide, Review, Decide, Fund, Schedule, Administer];

fn allowed(actor: &Actor, account: AccountId) -> Vec<Permission> {
    let is_allowed = |action: &Permission| {
        let may = actor.may(*action, Target::Account(account));
        assert_eq!(may, actor.scope(*action).contains(account));
        may
    };
    ACTIONS.into_iter().filter(is_allowed).collect()
}

#[test]
fn each_role_may_do_its_own_things_on_its_own_accounts() {
    for (role, actions) in [
        (Role::Student, &[View][..]),
        (Role::Member, &[View, ViewOthers]),
        (Role::Viewer, &[View, ViewOthers]),
        (Role::Officer, &[View, ViewOthers, TuneAlerts, Subdivide, Review, Decide]),
        (Role::Reviewer, &[View, ViewOthers, Review]),
        (Role::Deputy, &[View, ViewOthers, Review]),
        (Role::Chair, &[View, ViewOthers, Review, Decide]),
        (Role::Scheduler, &[Schedule]),
        (Role::Manager, &[View, ViewOthers, TuneAlerts, Manage]),
        (Role::Pi, &[View, ViewOthers, TuneAlerts, Manage]),
    ] {
        let actor = Actor::with_roles([(role, Target::Account(OWN))]);
        assert_eq!((allowed(&actor, OWN), allowed(&actor, OTHER)), (actions.to_vec(), vec![]), "{role}");
        assert_eq!(actor.classes().contains(&OWN), role == Role::Student);
        assert!(!actor.may(View, Target::Centre));
    }
    let admin = Actor::with_roles([(Role::Admin, Target::Centre)]);
    assert_eq!(allowed(&admin, OTHER), ACTIONS);
}

#[test]
fn a_role_gains_nothing_from_its_place_in_the_order() {
    let ties = RequestRelation {
        addressee: OTHER,
        project: Some(OWN),
        was_submitted: false,
        is_applicant: false,
        is_recused: false,
        is_assigned: false,
        has_reviewed: false,
        lacks_chair: false,
    };
    let amends = |role| Actor::with_roles([(role, Target::Account(OWN))]).rights(ties).amend;
    assert_eq!([Role::Member, Role::Manager, Role::Pi, Role::Admin].map(amends), [false, true, true, false]);
}

#[test]
fn narrowing_never_widens() {
    assert_eq!(Actor::default().scope(View).narrowed_to([OWN]), Scope::Accounts([].into()));
    assert_eq!(Scope::Accounts([OWN].into()).narrowed_to([OWN, OTHER]), Scope::Accounts([OWN].into()));
}
