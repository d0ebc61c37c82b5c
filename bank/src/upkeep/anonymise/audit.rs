//! Taking a person out of the audit trail. When each change was made, and by whom, stays.

use sea_orm::ColumnTrait;

use super::reasons::Rewordings;
use super::scrub::Scrubber;
use crate::store::audit;
use crate::store::entities::audit_entry::{Column, Entity, Model};
use crate::{Read, Result, Write};

/// What is known of the person before they are renamed.
pub(super) struct Forgotten<'a> {
    pub usernames: &'a [String],
    /// The names of their personal accounts, and the keys of those accounts' allocations.
    pub belongings: &'a [String],
    pub scrubber: &'a Scrubber,
    pub reasons: &'a Rewordings,
}

/// The names and addresses that the trail has recorded for someone, those that were replaced since included.
pub(super) async fn recorded_names(read: &Read, usernames: &[String]) -> Result<Vec<String>> {
    let subjects = usernames.iter().map(|username| format!("person {username}"));
    let all: Vec<String> =
        read.select::<Entity>().where_in(Column::Subject, subjects).values([Column::Details]).await?;
    let items = all.iter().flat_map(|details| details.split(", "));
    let names = items
        .filter_map(|item| ["name ", "email ", "mail "].into_iter().find_map(|noun| item.strip_prefix(noun)));
    // A single word may be only the part of a name that stood before a comma.
    Ok(names.filter(|name| name.contains([' ', '@'])).map(str::to_owned).collect())
}

pub(super) async fn forget_in_audit(write: &Write, person: &Forgotten<'_>) -> Result<()> {
    let mentions =
        write.select::<Entity>().filter(person.scrubber.is_mentioned_in(Column::SearchKey.into_expr()));
    let rewritten = |row: Model| {
        let (subject, details) = person.rewritten(&row.subject, &row.details)?;
        Some((row.id, [audit::search_key(&subject, &details).into(), subject.into(), details.into()]))
    };
    let rows = mentions.all().await?.into_iter().filter_map(rewritten);
    write
        .update_each::<Entity, _>(Column::Id, [Column::SearchKey, Column::Subject, Column::Details], rows)
        .await
}

impl Forgotten<'_> {
    /// `None` for an entry about another person, which is theirs whatever words it has.
    fn rewritten(&self, subject: &str, details: &str) -> Option<(String, String)> {
        let scrubber = self.scrubber;
        if let Some(username) = subject.strip_prefix("person ") {
            // Entries about them hold former names and addresses too.
            return self
                .is_theirs(username)
                .then(|| (format!("person {}", scrubber.pseudonym()), "(erased)".into()));
        }
        let named = |kind| Some((kind, subject.strip_prefix(kind)?.strip_prefix(' ')?));
        // The last four kinds are in trails that the first release wrote.
        let own = ["account", "personal account", "project", "paid allocation", "allocation"]
            .into_iter()
            .chain(["paid pair", "grant", "part", "share"]);
        let own = own
            .filter_map(named)
            .find(|(_, name)| self.belongings.iter().any(|each| each.eq_ignore_ascii_case(name)));
        let subject = match own {
            Some((kind, name)) => format!("{kind} {}", scrubber.clean_as(name, true)),
            None => scrubber.clean(subject),
        };
        let details = self.reasons.applied_to(details);
        let items: Vec<String> = details.split(", ").map(|item| self.without_username(item)).collect();
        Some((subject, scrubber.clean_as(&items.join(", "), own.is_some())))
    }

    fn is_theirs(&self, username: &str) -> bool {
        self.usernames.iter().any(|own| own == username)
    }

    /// In these phrases of Bursar's the word can only be a username, whatever else it could mean.
    fn without_username(&self, item: &str) -> String {
        const ROLES: [&str; 8] =
            ["pi", "manager", "member", "officer", "viewer", "chair", "deputy", "reviewer"];
        let words: Vec<&str> = item.split(' ').collect();
        let is_username = |position: usize| match words[..] {
            [role, _] if ROLES.contains(&role) => position == 1,
            [_, "removed"] => position == 0,
            [name, "added" | "asked" | "has" | "is" | "left" | "until" | "withdrew", ..]
                if name.starts_with('"') =>
            {
                position == 0
            }
            ["declined", "the", "request", "of", ..] => position == 4,
            ["cap", "on", ..] => position == 2,
            ["barred", ..] => position > 0,
            [.., "for", "the", "person", _] => position + 1 == words.len(),
            _ => false,
        };
        let word = |(position, word): (usize, &&str)| match word.trim_matches(['"', ':']) {
            name if is_username(position) && self.is_theirs(name) => {
                word.replace(name, self.scrubber.pseudonym())
            }
            _ => (*word).to_owned(),
        };
        words.iter().enumerate().map(word).collect::<Vec<_>>().join(" ")
    }
}
