//! Who may do what. [`Actor::may`] and [`Actor::scope`] both read [`Role::allows`], so a page and
//! a list cannot disagree.

use std::collections::BTreeSet;

use crate::{AccountId, ClusterId};

/// Of two roles on one account, the later is the closer tie to it. The order grants nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(feature = "sea-orm", derive(sea_orm::DeriveValueType), sea_orm(value_type = "String"))]
pub enum Role {
    Scheduler,
    /// A member of a committee. The role is held on the account that holds its pools.
    Reviewer,
    /// A reviewer who decides what no chair may.
    Deputy,
    Chair,
    /// Someone who may see a department, and so every account below it.
    Viewer,
    /// Someone who manages a department's budgets, and sees every account below it.
    Officer,
    /// A member of a class.
    Student,
    Member,
    Manager,
    Pi,
    Admin,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Permission {
    /// See balances, and one's own usage and jobs.
    View,
    /// See who else is on the account, and their usage and jobs.
    ViewOthers,
    /// Set the margin of its pace alert, and mark a burst as planned.
    TuneAlerts,
    /// Add and remove members, and set their caps and default accounts.
    Manage,
    /// See its fund codes, what it is billed, and its invoices.
    ViewBilling,
    /// Enter its fund codes and its monthly limit.
    SetBilling,
    /// Pass on, move and take back the funds of budgets.
    Subdivide,
    /// Read the requests that are made to the holder of the account.
    Review,
    /// Decide those requests.
    Decide,
    /// Bring funds into being or end them, and refund.
    Fund,
    /// Check, hold and settle jobs, and load logs.
    Schedule,
    /// Set up the centre, issue credentials and read all mail.
    Administer,
}

impl Role {
    /// A role may do only what is listed here, and a new one does not compile until it has its list.
    fn allows(self, permission: Permission) -> bool {
        use Permission::*;
        let allowed: &[Permission] = match self {
            Self::Scheduler => &[Schedule],
            Self::Reviewer | Self::Deputy => &[View, ViewOthers, Review],
            Self::Chair => &[View, ViewOthers, Review, Decide],
            Self::Member => &[View, ViewOthers],
            Self::Viewer => &[View, ViewOthers, ViewBilling],
            Self::Officer => {
                &[View, ViewOthers, TuneAlerts, ViewBilling, SetBilling, Subdivide, Review, Decide]
            }
            Self::Student => &[View],
            Self::Manager | Self::Pi => &[View, ViewOthers, TuneAlerts, Manage, ViewBilling, SetBilling],
            Self::Admin => &[
                View,
                ViewOthers,
                TuneAlerts,
                Manage,
                ViewBilling,
                SetBilling,
                Subdivide,
                Review,
                Decide,
                Fund,
                Schedule,
                Administer,
            ],
        };
        allowed.contains(&permission)
    }

    /// Whether its holder belongs to the project, as against overseeing it.
    pub fn is_on_project(self) -> bool {
        matches!(self, Self::Student | Self::Member | Self::Manager | Self::Pi)
    }

    pub fn leads_project(self) -> bool {
        matches!(self, Self::Manager | Self::Pi)
    }

    /// Whether its holder belongs to the project and sees the whole group, which a student does not.
    pub fn is_full_member(self) -> bool {
        self.is_on_project() && self.allows(Permission::ViewOthers)
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Scheduler => "Scheduler",
            Self::Reviewer => "Reviewer",
            Self::Deputy => "Deputy chair",
            Self::Chair => "Chair",
            Self::Officer => "Budget officer",
            Self::Viewer => "Viewer",
            Self::Student => "Student",
            Self::Member => "Member",
            Self::Manager => "Manager",
            Self::Pi => "PI",
            Self::Admin => "Admin",
        }
    }
}

/// What a role is held on, or a permission applies to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Centre,
    Account(AccountId),
    Cluster(ClusterId),
}

/// Someone's roles in one centre. The default has none.
#[derive(Debug, Clone, Default)]
pub struct Actor {
    roles: Vec<(Role, Target)>,
}

/// The accounts on which an actor may do something.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Scope {
    WholeCentre,
    Accounts(BTreeSet<AccountId>),
}

/// How someone stands to one request.
#[derive(Debug, Clone, Copy)]
pub struct RequestRelation {
    /// The account of the committee or department that is asked.
    pub addressee: AccountId,
    pub project: Option<AccountId>,
    pub was_submitted: bool,
    pub is_applicant: bool,
    /// Whether the person is the applicant, is on the project, or has declared a conflict.
    pub is_recused: bool,
    pub is_assigned: bool,
    pub has_reviewed: bool,
    /// Whether every chair is recused.
    pub lacks_chair: bool,
}

/// What someone may do with one request, if its state allows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Rights {
    pub read: bool,
    /// Edit, submit and withdraw it.
    pub amend: bool,
    /// See the applicant's past use, comment as the committee, and declare a conflict.
    pub judge: bool,
    pub review: bool,
    /// Read the reviews, the committee's own comments, and a decision that is a draft.
    pub read_reviews: bool,
    /// Decide the request, assign its reviewers, return it and publish the decision.
    pub decide: bool,
}

impl Actor {
    /// Being recused outweighs every role, an admin's too.
    pub fn rights(&self, ties: RequestRelation) -> Rights {
        let (addressee, role) = (Target::Account(ties.addressee), self.role_on(ties.addressee));
        let amend = ties.is_applicant
            || ties.project.and_then(|account| self.role_on(account)).is_some_and(Role::leads_project);
        let is_asked = ties.was_submitted && (ties.is_assigned || self.may(Permission::Review, addressee));
        let judge = is_asked && !ties.is_recused;
        let decide = judge
            && (self.may(Permission::Decide, addressee) || (role == Some(Role::Deputy) && ties.lacks_chair));
        Rights {
            read: amend || is_asked,
            amend,
            judge,
            review: judge
                && (ties.is_assigned || matches!(role, Some(Role::Reviewer | Role::Deputy | Role::Chair))),
            read_reviews: judge && (ties.has_reviewed || (decide && !ties.is_assigned)),
            decide,
        }
    }

    pub fn with_roles(roles: impl IntoIterator<Item = (Role, Target)>) -> Self {
        Self { roles: roles.into_iter().collect() }
    }

    pub fn may(&self, permission: Permission, target: Target) -> bool {
        self.reach(permission).any(|held_on| held_on == Target::Centre || held_on == target)
    }

    pub fn scope(&self, permission: Permission) -> Scope {
        let mut accounts = BTreeSet::new();
        for held_on in self.reach(permission) {
            match held_on {
                Target::Centre => return Scope::WholeCentre,
                Target::Account(account) => drop(accounts.insert(account)),
                Target::Cluster(_) => {}
            }
        }
        Scope::Accounts(accounts)
    }

    /// The accounts on which the actor sees nobody's jobs but their own.
    pub fn classes(&self) -> BTreeSet<AccountId> {
        let Scope::Accounts(mut seen) = self.scope(Permission::View) else {
            return BTreeSet::new();
        };
        let seen_whole = self.scope(Permission::ViewOthers);
        seen.retain(|account| !seen_whole.contains(*account));
        seen
    }

    pub fn is_on_a_project(&self) -> bool {
        self.roles.iter().any(|(role, _)| role.is_on_project())
    }

    /// The actor's role on the account itself, as against power over the whole centre.
    pub fn role_on(&self, account: AccountId) -> Option<Role> {
        let held = self.roles.iter().filter(|(_, held_on)| *held_on == Target::Account(account));
        held.map(|(role, _)| *role).max()
    }

    fn reach(&self, permission: Permission) -> impl Iterator<Item = Target> {
        self.roles.iter().filter(move |(role, _)| role.allows(permission)).map(|(_, held_on)| *held_on)
    }
}

impl Scope {
    pub fn contains(&self, account: AccountId) -> bool {
        match self {
            Self::WholeCentre => true,
            Self::Accounts(accounts) => accounts.contains(&account),
        }
    }

    pub fn covers(&self, other: &Self) -> bool {
        match other {
            Self::WholeCentre => *self == Self::WholeCentre,
            Self::Accounts(accounts) => accounts.iter().all(|account| self.contains(*account)),
        }
    }

    /// Keeps only those of `accounts` that were in scope, so it never widens.
    pub fn narrowed_to(&self, accounts: impl IntoIterator<Item = AccountId>) -> Self {
        Self::Accounts(accounts.into_iter().filter(|account| self.contains(*account)).collect())
    }
}
