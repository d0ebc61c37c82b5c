//! The parts of a centre file about projects' descriptions, custom fields, publications and research grants.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::outcomes::{Award, Doi, FieldKind, Paper};
use bursar_domain::{Amount, Currency, Former, ProjectId, Title};
use rust_decimal::Decimal;
use serde::Deserialize;
use serde_json::{Value, json};
use toml::Spanned;

use super::Applier;
use super::members::Through;
use super::syntax::Project;
use super::values::{Day, Text, Within, given};
use crate::directory::accounts::{self, Account};
use crate::directory::outcomes::{self, Declaration, Description, FieldDeclaration};
use crate::store::entities::publication;
use crate::workflows::outcomes::grants::{self, Meant};
use crate::workflows::outcomes::{annual_reviews, publications};
use crate::{Error, Read, Result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settings {
    collect: Option<bool>,
    fields_of_science: Option<Vec<Text<Title>>>,
    first_review_due: Option<Through>,
    review_blocks_requests: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CustomField {
    name: Text<Title>,
    r#type: Option<FieldKind>,
    choices: Option<Vec<Text<Title>>>,
    required: Option<bool>,
    private: Option<bool>,
}

/// An earlier field of science. With no name, there was none.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FormerScience {
    name: Option<Text<Title>>,
    through: Day,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Publication {
    doi: Option<Text<Doi>>,
    title: Option<String>,
    authors: Option<String>,
    journal: Option<String>,
    year: Option<Within<1900, 2199>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ResearchGrant {
    title: String,
    funder: Option<String>,
    number: Option<String>,
    investigator: Option<String>,
    from: Day,
    through: Day,
    amount: Spanned<toml::Value>,
    currency: Option<Text<Currency>>,
    direct_costs: Option<Spanned<toml::Value>>,
    credit_percent: Option<Decimal>,
}

fn titles(all: &Option<Vec<Text<Title>>>) -> Option<Vec<Title>> {
    all.as_ref().map(|all| all.iter().map(|own| own.0.clone()).collect())
}

impl Applier<'_> {
    pub(super) async fn outcome_settings(&self) -> Result<()> {
        if let Some(table) = &self.file.outcomes {
            let own = table.get_ref();
            let wanted = Declaration {
                is_on: own.collect,
                sciences: titles(&own.fields_of_science),
                first_review_due: own.first_review_due.as_ref().map(Through::day),
                review_blocks_requests: own.review_blocks_requests,
            };
            self.at(table, outcomes::declare(self.write, wanted).await)?;
        }
        let mut seen = Vec::new();
        for field in &self.file.custom_fields {
            let CustomField { name, r#type, choices, required, private } = field.get_ref();
            // A second one of this name is then refused as a new one.
            let stored = outcomes::custom_fields(self.write)
                .await?
                .into_iter()
                .find(|own| own.is_called(name.0.as_str()) && !seen.contains(&own.id));
            let kind = r#type.or(choices.as_ref().map(|_| FieldKind::Choice));
            let wanted = FieldDeclaration {
                name: name.0.clone(),
                kind,
                choices: titles(choices),
                is_required: *required,
                is_private: *private,
            };
            seen.push(self.at(field, outcomes::declare_field(self.write, stored, wanted).await)?.id);
        }
        Ok(())
    }

    pub(super) async fn outcomes(&self, project: &Spanned<Project>) -> Result<()> {
        let (write, own) = (self.write, project.get_ref());
        let has_details = own.description.is_some()
            || own.field_of_science.is_some()
            || own.former_fields_of_science.is_some()
            || !own.custom.is_empty();
        if !has_details
            && own.reviewed_on.is_none()
            && own.publications.is_empty()
            && own.research_grants.is_empty()
        {
            return Ok(());
        }
        let account = accounts::find(write, own.name.0.as_str()).await?;
        self.at(project, async { outcomes::describe(write, &account, self.description(own)?).await }.await)?;
        if let Some(day) = &own.reviewed_on {
            self.at(project, annual_reviews::note_review(write, &account, day.0).await)?;
        }
        let paper = |Publication { doi, title, authors, journal, year }: &Publication| Paper {
            doi: given(doi),
            title: title.clone(),
            authors: authors.clone(),
            journal: journal.clone(),
            year: year.map(|year| year.0.into()),
        };
        let papers = Vec::from_iter(own.publications.iter().map(paper));
        let stored = async {
            for ((row, _), given) in
                publications::store(write, &account, papers.clone()).await?.into_iter().zip(papers)
            {
                // A paper with no DOI is known only by its title and year, so only one that has a DOI can be corrected.
                let known = publications::paper_of(&row);
                let wanted = publications::tidy(given.clone())?.completed_by(known.clone());
                if given.doi.is_some() && wanted != known {
                    publications::correct(write, &account, &row.id.to_string(), wanted).await?;
                }
            }
            Ok(())
        };
        self.at(project, stored.await.map_err(|cause: Error| cause.about_field("publications")))?;
        let mut seen = Vec::new();
        for grant in &own.research_grants {
            let id = self.at(
                grant,
                grants::save(write, &account, Meant::Same, self.award(grant.get_ref()).await?).await,
            )?;
            if seen.contains(&id) {
                return self.at(grant, Err(Error::invalid("the project has this grant twice")));
            }
            seen.push(id);
        }
        Ok(())
    }

    fn description(&self, own: &Project) -> Result<Description> {
        let former = |all: &Vec<FormerScience>| {
            let end = |own: &FormerScience| self.write.calendar().days(own.through.0, own.through.0).end;
            let former = Vec::from_iter(
                all.iter().map(|own| (given(&own.name).map(|name| name.to_string()), end(own))),
            );
            let is_sound = former.is_sorted_by(|one, other| one.1 < other.1)
                && former.iter().all(|(_, end)| *end <= self.write.now);
            is_sound.then_some(Former(former)).ok_or_else(|| {
                Error::in_field(
                    "former_fields_of_science",
                    "list them in order of their last days, which must have passed",
                )
            })
        };
        let science =
            |text: &String| Some(text.trim()).filter(|text| !text.is_empty()).map(str::parse).transpose();
        Ok(Description {
            text: own.description.clone(),
            science: own
                .field_of_science
                .as_ref()
                .map(science)
                .transpose()
                .map_err(|cause| Error::in_field("field_of_science", cause))?,
            corrects_science: false,
            former_sciences: own.former_fields_of_science.as_ref().map(former).transpose()?,
            custom: own
                .custom
                .iter()
                .map(|(name, value)| (name.clone(), self.source.digits(value).to_owned()))
                .collect(),
        })
    }

    async fn award(&self, own: &ResearchGrant) -> Result<Award> {
        Ok(Award {
            title: own.title.clone(),
            funder: own.funder.clone(),
            number: own.number.clone(),
            investigator: own.investigator.clone(),
            from: own.from.0,
            through: own.through.0,
            amount: self.source.number(&own.amount)?,
            currency: given(&own.currency).unwrap_or(outcomes::usual_money(self.write).await?),
            direct_costs: own.direct_costs.as_ref().map(|costs| self.source.number(costs)).transpose()?,
            credit_percent: own.credit_percent,
        })
    }
}

pub(super) async fn export(read: &Read, accounts: &[Account], file: &mut Value) -> Result<()> {
    let (calendar, own, fields) =
        (read.calendar(), outcomes::settings(read).await?, outcomes::custom_fields(read).await?);
    let settings = json!({
        "collect": own.is_on.then_some(true), "fields_of_science": own.sciences, "first_review_due": own.review.map(|first| first.0),
        "review_blocks_requests": own.review_blocks_requests.then_some(true),
    });
    if own.is_on || own.review.is_some() || own.review_blocks_requests || !own.sciences.is_empty() {
        file["outcomes"] = settings;
    }
    file["custom_fields"] = (fields.iter())
        .map(|own| json!({"name": own.name, "type": own.kind.to_string(), "choices": own.choices, "required": own.is_required, "private": own.is_private}))
        .collect();
    let mut lists = HashMap::<ProjectId, [Vec<Value>; 2]>::new();
    for row in read.select::<publication::Entity>().order_by(publication::Column::Id).all().await? {
        lists.entry(row.project_id).or_default()[0].push(json!(publications::paper_of(&row)));
    }
    for grants::Listed { project, award, .. } in grants::listed(read, None).await? {
        let mut grant = json!(award);
        (grant["amount"], grant["direct_costs"]) =
            (json!(award.amount.exact()), json!(award.direct_costs.map(Amount::exact)));
        lists.entry(project).or_default()[1].push(grant);
    }
    let (mut details, mut values) = (outcomes::all_details(read).await?, outcomes::all_values(read).await?);
    let ids: HashMap<_, _> =
        accounts.iter().filter_map(|own| Some((own.name.as_str(), own.project_id?))).collect();
    for project in file["projects"].as_array_mut().into_iter().flatten() {
        let id = ids[project["name"].as_str().unwrap_or_default()];
        let own = details.remove(&id).unwrap_or_default();
        let custom = BTreeMap::from_iter(
            fields.iter().filter_map(|field| Some((&field.name, values.remove(&(id, field.id))?))),
        );
        project["description"] = json!(Some(own.description).filter(|text| !text.is_empty()));
        project["field_of_science"] = json!(own.science);
        project["former_fields_of_science"] = own
            .former_sciences
            .0
            .iter()
            .map(|(name, end)| json!({"name": name, "through": calendar.last_day_before(*end)}))
            .collect();
        project["reviewed_on"] = json!(own.reviewed_at.map(|at| calendar.day_of(at)));
        project["custom"] = json!(Some(custom).filter(|all| !all.is_empty()));
        [project["publications"], project["research_grants"]] =
            lists.remove(&id).unwrap_or_default().map(Value::from);
    }
    Ok(())
}
