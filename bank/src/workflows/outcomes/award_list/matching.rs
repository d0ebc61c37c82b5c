//! Which of the centre's PIs a line of an award list means.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::access::Scope;
use bursar_domain::outcomes::letters_of;
use bursar_domain::{AccountId, Name};
use bursar_macros::boxed;

use crate::directory::accounts::{self, Account, Holder};
use crate::{Read, Result};

/// How a line names its PI. Any of these may be empty.
pub(super) struct Named {
    pub username: String,
    pub email: String,
    pub full_name: String,
}

impl Named {
    pub(super) fn label(&self) -> String {
        [&self.full_name, &self.email, &self.username]
            .into_iter()
            .find(|own| !own.is_empty())
            .cloned()
            .unwrap_or_default()
    }
}

pub(super) struct Pi {
    pub username: String,
    /// These are their open research projects, or else the last one that they had.
    pub projects: Vec<Account>,
    pub closed: Vec<Account>,
    email: Option<String>,
    name: Option<PersonName>,
}

pub(super) enum Match<'a> {
    /// This says what the line and the PI have in common.
    One(&'a Pi, &'static str),
    Doubtful(Vec<&'a str>),
    Nobody,
}

pub(super) struct Pis {
    all: Vec<Pi>,
    by_key: HashMap<String, Vec<usize>>,
}

impl Pis {
    #[boxed]
    pub(super) async fn load(read: &Read) -> Result<Self> {
        let query = "SELECT a.id, p.username, p.full_name, p.email FROM members m
            JOIN accounts a ON a.centre_id = m.centre_id AND a.project_id = m.project_id AND NOT a.is_high_priority
            JOIN people p ON p.centre_id = m.centre_id AND p.id = m.person_id WHERE m.centre_id = ? AND m.role = 'pi' ORDER BY a.id";
        let mut accounts: HashMap<_, _> =
            accounts::within(read, &Scope::WholeCentre).await?.into_iter().map(|own| (own.id, own)).collect();
        let mut all = BTreeMap::new();
        for (account, username, name, email) in sql!(query, read.centre.id)
            .values::<(AccountId, String, Option<String>, Option<String>)>(read.db())
            .await?
        {
            let new = Pi {
                username: username.clone(),
                projects: Vec::new(),
                closed: Vec::new(),
                email,
                name: name.as_deref().and_then(PersonName::of),
            };
            all.entry(username).or_insert(new).projects.extend(
                accounts.remove(&account).filter(|own| own.holder == Holder::Project && !own.is_class),
            );
        }
        let mut pis = Self {
            all: all.into_values().filter(|pi| !pi.projects.is_empty()).collect(),
            by_key: HashMap::new(),
        };
        for (index, pi) in pis.all.iter_mut().enumerate() {
            let kept =
                pi.projects.last().filter(|_| pi.projects.iter().all(|own| own.is_closed)).map(|own| own.id);
            pi.closed = pi.projects.extract_if(.., |own| own.is_closed && Some(own.id) != kept).collect();
            let keys = [
                Some(format!("user {}", Name::key_of(&pi.username))),
                pi.email.as_ref().map(|own| format!("email {}", Name::key_of(own))),
                pi.name.as_ref().map(PersonName::key),
                pi.name.as_ref().map(PersonName::key_by_initial),
            ];
            keys.into_iter().flatten().for_each(|key| pis.by_key.entry(key).or_default().push(index));
        }
        Ok(pis)
    }

    pub(super) fn find(&self, named: &Named) -> Match<'_> {
        let with = |key: String| {
            Vec::from_iter(self.by_key.get(&key).into_iter().flatten().map(|index| &self.all[*index]))
        };
        let [by_username, by_email] = [("user", &named.username), ("email", &named.email)]
            .map(|(kind, text)| with(format!("{kind} {}", Name::key_of(text))));
        let name = PersonName::of(&named.full_name);
        let mut by_name = name.as_ref().map(|own| with(own.key())).unwrap_or_default();
        by_name
            .retain(|pi| pi.name.as_ref().zip(name.as_ref()).is_some_and(|(one, other)| one.may_be(other)));
        // A namesake with another username or address may well be someone else.
        let is_contradicted =
            |pi: &Pi| !named.username.is_empty() || (!named.email.is_empty() && pi.email.is_some());
        match (&by_username[..], &by_email[..], &by_name[..]) {
            ([pi], ..) => Match::One(pi, "username"),
            (_, [pi], _) => Match::One(pi, "email address"),
            (_, [], [pi]) if !is_contradicted(pi) => Match::One(pi, "name"),
            (_, [], []) => match name
                .filter(|own| own.first.len() == 1)
                .map(|own| with(own.key_by_initial()))
                .unwrap_or_default()
            {
                several if several.is_empty() => Match::Nobody,
                several => Match::Doubtful(several.iter().map(|pi| pi.username.as_str()).collect()),
            },
            (_, [], several) | (_, several, _) => {
                Match::Doubtful(several.iter().map(|pi| pi.username.as_str()).collect())
            }
        }
    }
}

/// A name without its titles, whichever way round it was written.
struct PersonName {
    first: String,
    middle_initial: Option<char>,
    last: String,
}

impl PersonName {
    fn of(text: &str) -> Option<Self> {
        const TITLES: [&str; 14] =
            ["dr", "prof", "professor", "mr", "mrs", "ms", "phd", "md", "jr", "sr", "ii", "iii", "iv", "sir"];
        let words_of = |part: &str| {
            Vec::from_iter(
                part.split_whitespace()
                    .map(letters_of)
                    .filter(|word| !word.is_empty() && !TITLES.contains(&word.as_str())),
            )
        };
        let text = deunicode::deunicode(text);
        let words = Vec::from_iter(text.rsplit(',').flat_map(words_of));
        let [first, middle @ .., last] = &words[..] else { return None };
        Some(Self {
            first: first.clone(),
            middle_initial: middle.first().and_then(|word| word.chars().next()),
            last: last.clone(),
        })
    }

    fn key(&self) -> String {
        format!("name {} {}", self.first, self.last)
    }

    fn key_by_initial(&self) -> String {
        format!("initial {} {}", self.first.chars().next().unwrap_or_default(), self.last)
    }

    fn may_be(&self, other: &Self) -> bool {
        self.middle_initial.zip(other.middle_initial).is_none_or(|(one, other)| one == other)
    }
}
