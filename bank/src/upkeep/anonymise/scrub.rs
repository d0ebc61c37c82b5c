//! Replaces a person's names in stored text.

use std::collections::HashSet;

use sea_orm::ExprTrait;
use sea_orm::sea_query::{Expr, Func, LikeExpr};

use crate::store::db::Sql;
use crate::{Result, Write};

/// Usernames that are also ordinary words, or words that Bursar itself writes.
const ORDINARY_WORDS: &str = "a account admin allocation an and apr april at aug august bill by bursar cap chair class \
    closed cluster created dec default deputy feb for from grant guest import in is jan job jobs jul jun june log mail \
    manager mar mark max may member name new no nov oct of officer on open operator or period pi project queue \
    refund request reviewer root run runs scheduler sep share student test the title to token user viewer will";

/// A name that may also mean someone or something else is replaced only in text that is the person's own.
pub(super) struct Scrubber {
    /// The longest first, so that an address goes before the username in it.
    terms: Vec<Term>,
    pseudonym: String,
}

struct Term {
    /// The name, in lower case.
    text: String,
    is_replaced: Replaced,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Replaced {
    Everywhere,
    InOwnText,
    /// The term is someone else's name, such as `ann.lee` beside `ann`.
    Never,
}

impl Scrubber {
    /// `others` are the names of all else in the centre, and `words` any more words that mean something else.
    pub(crate) fn new(names: &[String], others: &[String], words: &[String], pseudonym: String) -> Self {
        let lower = |texts: &[String]| texts.iter().map(|text| text.to_lowercase()).collect::<HashSet<_>>();
        let (names, others, words) = (lower(names), lower(others), lower(words));
        let own = names.iter().map(|name| {
            let is_shared = others.contains(name)
                || words.contains(name)
                || ORDINARY_WORDS.split_whitespace().any(|word| word == name);
            Term {
                text: name.clone(),
                is_replaced: if is_shared { Replaced::InOwnText } else { Replaced::Everywhere },
            }
        });
        let spared = others.difference(&names).filter(|other| names.iter().any(|name| other.contains(name)));
        let mut terms: Vec<Term> = own
            .chain(spared.map(|other| Term { text: other.clone(), is_replaced: Replaced::Never }))
            .collect();
        terms.sort_by_key(|term| std::cmp::Reverse(term.text.len()));
        Self { terms, pseudonym }
    }

    pub(crate) fn pseudonym(&self) -> &str {
        &self.pseudonym
    }

    /// The condition that some text may need cleaning.
    pub(crate) fn is_mentioned_in(&self, text: Expr) -> Expr {
        // SQLite lowers only ASCII, so any other character is sought as a wildcard.
        let like = |term: &Term| {
            let pattern = Sql::containing(&term.text).replace(|each: char| !each.is_ascii(), "_");
            Func::lower(text.clone()).like(LikeExpr::new(pattern).escape('!'))
        };
        let own = self.terms.iter().filter(|term| term.is_replaced != Replaced::Never);
        own.map(like).reduce(Expr::or).unwrap_or(Expr::cust("FALSE"))
    }

    /// Cleans every row of a column whose text may be about anyone.
    pub(crate) async fn clean_column(&self, write: &Write, table: &str, column: &str) -> Result<()> {
        let centre = write.centre.id;
        let texts = sql!(format!("SELECT DISTINCT {column} FROM {table} WHERE centre_id = ?"), centre);
        for text in texts.values::<String>(write.db()).await? {
            let cleaned = self.clean(&text);
            if cleaned != text {
                let update = format!("UPDATE {table} SET {column} = ? WHERE centre_id = ? AND {column} = ?");
                sql!(update, cleaned, centre, text).run(write.db()).await?;
            }
        }
        Ok(())
    }

    /// Cleans text that may be about anyone.
    pub(crate) fn clean(&self, text: &str) -> String {
        self.clean_as(text, false)
    }

    /// `is_own` says that the text is about the person, or their job, request or account. Only whole words are
    /// replaced: `bo` is not in `budget`.
    pub(crate) fn clean_as(&self, text: &str, is_own: bool) -> String {
        let (mut cleaned, mut rest, mut is_word_start) = (String::new(), text, true);
        while let Some(first) = rest.chars().next() {
            let found = self.terms.iter().filter(|_| is_word_start).find_map(|term| {
                let (head, tail) = rest.split_at_checked(term.text.len())?;
                (head.to_lowercase() == term.text && !tail.starts_with(char::is_alphanumeric)).then_some(term)
            });
            let (taken, after) = rest.split_at(found.map_or(first.len_utf8(), |term| term.text.len()));
            cleaned.push_str(match found.map(|term| term.is_replaced) {
                Some(Replaced::Everywhere) => &self.pseudonym,
                Some(Replaced::InOwnText) if is_own => &self.pseudonym,
                _ => taken,
            });
            (rest, is_word_start) = (after, !taken.ends_with(char::is_alphanumeric));
        }
        cleaned
    }
}
