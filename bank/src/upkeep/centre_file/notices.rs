//! The terms of use and the announcements of a centre file.

use std::collections::HashMap;

use bursar_domain::{Instant, Name, Title};
use serde::Deserialize;
use serde_json::{Value, json};
use toml::Spanned;

use super::Applier;
use super::syntax::Person;
use super::values::{Day, Text};
use crate::directory::people;
use crate::workflows::{announcements, terms_of_use};
use crate::{Audience, Read, Result, reports};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Terms {
    pub version: Text<Name>,
    text: Option<String>,
    from: Option<Day>,
    withdrawn: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Acceptance {
    version: Spanned<Text<Name>>,
    at: Spanned<toml::Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Announcement {
    title: Text<Title>,
    text: String,
    from: Day,
    through: Day,
    audience: Option<Audience>,
    cluster: Option<String>,
    email: Option<bool>,
}

impl Applier<'_> {
    pub(super) async fn notices(&self) -> Result<()> {
        for terms in &self.file.terms_of_use {
            let Terms { version, text, from, withdrawn } = terms.get_ref();
            let (version, text, from) = (version.0.clone(), text.clone(), from.as_ref().map(|day| day.0));
            let wanted = terms_of_use::Declaration { version, text, from, is_withdrawn: *withdrawn };
            self.at(terms, terms_of_use::declare(self.write, wanted).await)?;
        }
        let mut seen = Vec::new();
        for each in &self.file.announcements {
            let Announcement { title, text, from, through, audience, cluster, email } = each.get_ref();
            // A second one with this title and day is then refused as a new one.
            let stored = announcements::titled(self.write, &title.0, from.0)
                .await?
                .filter(|own| !seen.contains(&own.id));
            let wanted = announcements::Declaration {
                title: title.0.clone(),
                text: text.clone(),
                from: from.0,
                through: through.0,
                audience: *audience,
                cluster: cluster.clone(),
                is_emailed: email.or(stored.is_none().then(|| from.0 > self.write.today())),
            };
            seen.push(self.at(each, announcements::save(self.write, stored, wanted).await)?.id);
        }
        Ok(())
    }

    pub(super) async fn acceptances(&self, some: &[Spanned<Person>]) -> Result<()> {
        for person in some.iter().map(Spanned::get_ref) {
            for Acceptance { version, at } in &person.accepted_terms {
                let terms =
                    self.at(version, terms_of_use::find(self.write, version.get_ref().0.as_str()).await)?;
                let own = people::require(self.write, person.username.0.as_str()).await?;
                terms_of_use::store_acceptance(self.write, &own, &terms, self.instant(at)?).await?;
            }
        }
        Ok(())
    }
}

pub(super) async fn export(read: &Read, file: &mut Value) -> Result<()> {
    let calendar = read.calendar();
    file["terms_of_use"] = (terms_of_use::versions(read).await?.iter())
        .map(|own| json!({
            "version": own.version, "text": own.text, "from": calendar.day_of(own.required_from), "withdrawn": own.is_withdrawn.then_some(true),
        }))
        .collect();
    let mut accepted = HashMap::<String, Vec<(String, Instant)>>::new();
    for row in reports::terms_of_use::acceptances(read).await?.rows.into_iter().rev() {
        accepted.entry(row.username.value).or_default().extend(row.accepted_at.map(|at| (row.version, at)));
    }
    for person in file["people"].as_array_mut().into_iter().flatten() {
        let own = accepted.remove(person["username"].as_str().unwrap_or_default()).unwrap_or_default();
        person["accepted_terms"] =
            own.iter().map(|(version, at)| json!({"version": version, "at": calendar.iso(*at)})).collect();
    }
    // A copy must not send again what has been sent.
    file["announcements"] = (reports::announcements::list(read).await?.rows.iter().rev())
        .map(|own| json!({
            "title": own.title, "text": own.text, "from": own.from, "through": own.through, "audience": own.audience.to_string(),
            "cluster": own.cluster, "email": own.email && own.emails.is_none(),
        }))
        .collect();
    Ok(())
}
