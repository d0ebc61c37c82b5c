use bursar_domain::AccountId;
use bursar_domain::access::{Action, Actor, Role, Scope, Target};

const OWN: AccountId = AccountId(1);
const OTHER: AccountId = AccountId(2);
const ACTIONS: [Action; 4] = [Action::View, Action::ReceiveAlerts, Action::Fund, Action::Administer];

#[test]
fn each_role_may_do_its_own_things_on_its_own_accounts() {
    for (role, held_on, on_own, on_other) in [
        (Role::Member, Target::Account(OWN), [true, false, false, false], [false; 4]),
        (Role::Manager, Target::Account(OWN), [true, true, false, false], [false; 4]),
        (Role::Pi, Target::Account(OWN), [true, true, false, false], [false; 4]),
        (Role::Admin, Target::Centre, [true, false, true, true], [true, false, true, true]),
    ] {
        let actor = Actor::with_roles([(role, held_on)]);
        for (account, allowed) in [(OWN, on_own), (OTHER, on_other)] {
            assert_eq!(ACTIONS.map(|action| actor.may(action, Target::Account(account))), allowed, "{role}");
            assert_eq!(ACTIONS.map(|action| actor.scope(action).contains(account)), allowed, "{role}");
        }
        assert_eq!(actor.may(Action::View, Target::Centre), role == Role::Admin);
    }
}

#[test]
fn narrowing_never_widens() {
    assert_eq!(Actor::default().scope(Action::View).narrowed_to([OWN]), Scope::Accounts([].into()));
    assert_eq!(Scope::Accounts([OWN].into()).narrowed_to([OWN, OTHER]), Scope::Accounts([OWN].into()));
}
