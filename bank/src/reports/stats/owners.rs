//! Under which project, department or field of science each account's jobs are grouped, on each day.

use std::collections::{BTreeSet, HashMap};

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, DepartmentId, Former, Instant, Name, signed};

use crate::books::packs;
use crate::directory::departments::{self, Tree};
use crate::store::db::from_json;
use crate::{Read, Result};

/// A group's number is the id of a project's or department's account, or a position among the fields. 0 is no group.
#[derive(Default)]
pub(super) struct Owners {
    pub current: foldhash::HashMap<AccountId, i64>,
    /// For each account that has moved, its earlier groups, each with the number of the day on which it left.
    former: foldhash::HashMap<AccountId, Vec<(i64, i64)>>,
    pub moves: Vec<Instant>,
    /// These departments have sub-departments that are groups of their own.
    pub parents: Vec<i64>,
    /// Departments have moved, and a filter goes by today's tree, so it may select other jobs than a group has.
    pub has_changed_tree: bool,
    /// The names of the fields of science, from number 1 on.
    pub sciences: Vec<String>,
}

/// Lists the accounts in scope whose projects have had a field of science, each with its current and earlier ones.
pub(super) async fn sciences_of(
    read: &Read,
    scope: &Scope,
) -> Result<Vec<(AccountId, Option<String>, Former<Option<String>>)>> {
    let query = "SELECT a.id, d.science, d.former_sciences FROM accounts a
        JOIN project_details d ON d.centre_id = a.centre_id AND d.project_id = a.project_id WHERE a.centre_id = ?";
    let rows = sql!(query, read.centre.id)
        .within(scope, "a.id")
        .values::<(AccountId, Option<String>, String)>(read.db())
        .await?;
    rows.into_iter().map(|(account, current, former)| Ok((account, current, from_json(&former)?))).collect()
}

impl Owners {
    pub(super) fn on_day(&self, account: AccountId, day: i64) -> i64 {
        let then = self.former.get(&account).and_then(|all| all.iter().find(|(_, left)| day < *left));
        then.map(|(owner, _)| owner).or(self.current.get(&account)).copied().unwrap_or_default()
    }

    /// Notes an account's group before each of some instants, and since the last.
    fn add(
        &mut self,
        read: &Read,
        account: AccountId,
        changes: BTreeSet<Instant>,
        mut group_at: impl FnMut(Instant) -> i64,
    ) {
        self.current.insert(account, group_at(Instant::LATEST));
        for at in changes {
            let before = group_at(at.plus_seconds(-1));
            if before != group_at(at) {
                self.former
                    .entry(account)
                    .or_default()
                    .push((before, packs::day_number(read.calendar(), at)));
                self.moves.push(at);
            }
        }
    }

    /// Puts each second account with its project's main one.
    pub(super) async fn projects(read: &Read, scope: &Scope) -> Result<Self> {
        let query = sql!(
            "SELECT a.id, o.id FROM accounts a CROSS JOIN accounts o WHERE a.centre_id = ? AND a.is_high_priority
                AND o.centre_id = a.centre_id AND o.project_id = a.project_id AND NOT o.is_high_priority",
            read.centre.id
        );
        let current = query.within(scope, "o.id + 0").within(scope, "a.id").values(read.db()).await?;
        Ok(Self { current: current.into_iter().collect(), ..Self::default() })
    }

    /// Groups by each project's own department, or by the one above it at a level of the tree, whose top is level 1.
    pub(super) async fn departments(read: &Read, scope: &Scope, level: Option<usize>) -> Result<Self> {
        let (tree, all, visible) =
            (Tree::load(read).await?, departments::accounts_of_all(read).await?, read.scope());
        // A department is named only to those who may see it.
        let number =
            |id: DepartmentId| all.get(&id).filter(|own| visible.contains(own.id)).map_or(0, |own| own.id.0);
        let group = |own: Option<DepartmentId>, at: Instant| match level {
            None => own.map_or(0, number),
            Some(level) => tree
                .upwards(own, at)
                .nth(tree.upwards(own, at).count().saturating_sub(level))
                .map_or(0, number),
        };
        let tree_moves = BTreeSet::from_iter(tree.moves().filter(|_| level.is_some()));
        let parents =
            BTreeSet::from_iter(all.keys().filter_map(|id| tree.upwards(Some(*id), Instant::LATEST).nth(1)));
        let is_divided = |id: &DepartmentId| {
            level.is_none_or(|level| tree.upwards(Some(*id), Instant::LATEST).count() < level)
        };
        let parents = parents.into_iter().filter(is_divided).map(number).collect();
        let mut owners = Self { parents, has_changed_tree: !tree_moves.is_empty(), ..Self::default() };
        let query = "SELECT a.id, a.department_id, p.former_departments FROM accounts a
            JOIN projects p ON p.centre_id = a.centre_id AND p.id = a.project_id WHERE a.centre_id = ?";
        let query = sql!(query, read.centre.id).within(scope, "a.id");
        for (account, current, former) in
            query.values::<(AccountId, Option<DepartmentId>, String)>(read.db()).await?
        {
            let former: Former<Option<DepartmentId>> = from_json(&former)?;
            let changes = former.changes().chain(tree_moves.iter().copied()).collect();
            owners.add(read, account, changes, |at| group(*former.at(&current, at), at));
        }
        Ok(owners)
    }

    pub(super) async fn sciences(read: &Read, scope: &Scope) -> Result<Self> {
        let (mut owners, mut names, mut numbers) = (Self::default(), Vec::new(), HashMap::new());
        let mut number = |name: &String| {
            *numbers.entry(Name::key_of(name)).or_insert_with(|| {
                names.push(name.clone());
                signed(names.len())
            })
        };
        for (account, current, former) in sciences_of(read, scope).await? {
            owners.add(read, account, former.changes().collect(), |at| {
                former.at(&current, at).as_ref().map_or(0, &mut number)
            });
        }
        Ok(Self { sciences: names, ..owners })
    }
}
