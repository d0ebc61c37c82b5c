//! Which tables and foreign keys each operation has a rule for. The test `schema` compares this with the database, and
//! fails until a new table has all its rules.

use sea_orm::EntityName;

use crate::store::entities::{account, cluster, currency, person};
use crate::upkeep::schema::Reference;
use crate::upkeep::{anonymise, backups, centre_file, fold, merge, removal};

pub struct Coverage {
    pub operation: &'static str,
    pub needs: RuleFor,
    /// Each table, or each column as `table.column`, with the name of its rule.
    pub rules: Vec<(String, &'static str)>,
}

pub enum RuleFor {
    EachTable,
    /// Each foreign key that refers to the table of this name.
    EachReferenceTo(&'static str),
}

pub fn coverage() -> Vec<Coverage> {
    vec![
        of_references("merge", person::Entity, merge::rules()),
        of_references("fold", account::Entity, fold::rules()),
        of_references("removal::accounts", account::Entity, removal::account_rules()),
        of_references("removal::clusters", cluster::Entity, removal::cluster_rules()),
        of_references("removal::currencies", currency::Entity, removal::currency_rules()),
        of_tables("anonymise", anonymise::rules()),
        of_tables("centre_file", centre_file::rules()),
        of_tables("backups", backups::rules()),
    ]
}

fn of_references<Rule: Into<&'static str>>(
    operation: &'static str,
    target: impl EntityName,
    rules: Vec<(Reference, Rule)>,
) -> Coverage {
    let rules = rules.into_iter().map(|(reference, rule)| (reference.name(), rule.into())).collect();
    Coverage { operation, needs: RuleFor::EachReferenceTo(target.table_name()), rules }
}

fn of_tables<Rule: Into<&'static str>>(
    operation: &'static str,
    rules: Vec<(&'static str, Rule)>,
) -> Coverage {
    Coverage {
        operation,
        needs: RuleFor::EachTable,
        rules: rules.into_iter().map(|(table, rule)| (table.to_owned(), rule.into())).collect(),
    }
}
