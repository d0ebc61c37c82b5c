//! Exporting a centre as a file that `apply` can read back. The file holds no secrets and no jobs.

use std::collections::HashMap;

use bursar_domain::access::{Role, Scope};
use bursar_domain::admission::caps::Limit;
use bursar_domain::books::recharge::{Schedule, SetPoint};
use bursar_domain::books::{Allocation, Hardware, Kind};
use bursar_domain::rates::Card;
use bursar_domain::{AccountId, DepartmentId, Instant, Period, PersonId, Share};
use bursar_macros::use_case;
use rust_decimal::Decimal;
use serde_json::{Value, json};

use super::choices::Choices;
use super::values::Gpus;
use super::{billing, left_out, members, notices, pull_backs, storage, unix_groups};
use crate::books::{allocations, rates};
use crate::directory::accounts::{self, Account, Holder};
use crate::directory::people::ErasedName;
use crate::directory::{clusters, committees, currencies, departments, filesystems, projects};
use crate::reports::clusters::QueueRow;
use crate::reports::committees::RoundRow;
use crate::reports::sign_in::ProviderRow;
use crate::tables::paging::Window;
use crate::workflows::branding;
use crate::{Error, Read, Result, reports};

#[use_case]
pub async fn export(read: &Read) -> Result<String> {
    read.require_admin()?;
    let exporter = Exporter::load(read).await?;
    let centre = &read.centre;
    let named = |holder| exporter.accounts.iter().filter(move |account| account.holder == holder);
    let (cards, mut unpriced) = (rates::cards(read).await?, currencies::currencies(read).await?);
    unpriced.retain(|own| !own.is_su() && cards.iter().all(|(_, card)| card.currency != *own));
    let mut file = json!({
        "centre": {
            "slug": centre.slug,
            "name": centre.name,
            "time_zone": centre.calendar.zone_name(),
            "admins": exporter.people.iter().filter(|row| row.is_admin).map(|row| &row.username).collect::<Vec<_>>(),
            "pace_margin": centre.pace_margin.whole_percent(),
            "overhead_percent": centre.policy.overhead_percent,
            "calendar_hours": centre.policy.calendar_hours,
            "carry_debt": centre.policy.carry_debt,
            "hold_grace_minutes": centre.policy.hold_grace_minutes,
            "cancel_notice_hours": centre.policy.cancel_notice_hours,
            "late_cancel_percent": centre.policy.late_cancel_percent,
            "purposes": centre.purposes,
            "currencies": unpriced,
            "hold_mail": centre.holds_mail,
            "colour": centre.branding.colour.map(|colour| colour.to_string()),
            "help_url": centre.branding.help_url,
            "contact": centre.branding.contact,
            "logo": branding::logo(read).await?.map(|logo| logo.to_string()),
            "imported_accounts": named(Holder::Nobody).map(|account| &account.name).collect::<Vec<_>>(),
        },
        "providers": providers(read).await?,
        "people": exporter.people(),
        "clusters": clusters(read).await?,
        "rates": rate_cards(read, cards),
        "departments": exporter.departments().await?,
        "committees": exporter.committees().await?,
        "projects": exporter.projects().await?,
        "allocations": exporter.grants().await?,
        "credit_limits": exporter.credit_limits(),
        "opening_balances": exporter.opening_balances(),
        "movements": exporter.movements().await?,
        "aliases": exporter.aliases().await?,
    });
    billing::export(read, &mut file).await?;
    storage::export(read, &exporter.names, &mut file).await?;
    members::export(read, &exporter.accounts, &mut file).await?;
    unix_groups::export(read, &exporter.accounts, &mut file).await?;
    notices::export(read, &mut file).await?;
    super::outcomes::export(read, &exporter.accounts, &mut file).await?;
    drop_blanks(&mut file);
    Ok(left_out::NOTICE.to_owned() + &toml::to_string(&file).map_err(Error::internal)?)
}

/// TOML has no null, and a key that is left out means the same as an empty list.
pub(super) fn drop_blanks(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_blanks),
        Value::Object(members) => members.retain(|_, member| {
            drop_blanks(member);
            !is_blank(member)
        }),
        _ => {}
    }
}

fn hardware(Hardware { cores, gpus, hourly_su }: &Hardware) -> Value {
    let gpus = (!gpus.is_empty()).then(|| Gpus::export(gpus));
    json!({"cores": cores, "gpus": gpus, "hourly_su": hourly_su.map(|own| own.exact())})
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_array().is_some_and(Vec::is_empty)
}

async fn providers(read: &Read) -> Result<Vec<Value>> {
    let provider = |row: ProviderRow| {
        json!({
            "name": row.provider.value,
            "label": row.label,
            "issuer": row.issuer,
            "client_id": row.client_id,
            "scopes": row.scopes,
            "claim": row.claim,
            "claim_is": row.claim_is.to_string(),
            "claim_domain": row.claim_domain,
            "admits_newcomers": row.admits_newcomers,
            "required": row.required,
        })
    };
    Ok(reports::sign_in::providers(read, |_| String::new()).await?.rows.into_iter().map(provider).collect())
}

async fn clusters(read: &Read) -> Result<Vec<Value>> {
    // A file has hours as a TOML number. Parsing the digits gives the nearest one.
    let number = |hours: Decimal| hours.to_string().parse::<f64>().ok();
    let (access, mut all) = (reports::clusters::queue_access(read).await?.rows, Vec::new());
    for cluster in reports::clusters::list(read).await?.rows {
        let name = cluster.cluster.value.as_str();
        let stored = clusters::choose(read, Some(name)).await?;
        let settings = clusters::queues(read, stored.id).await?;
        let queue = |queue: QueueRow| {
            let former = &settings[&bursar_domain::Name::key_of(&queue.queue)].gpu_type.former;
            let access = access.iter().find(|own| own.cluster == name && own.queue == queue.queue);
            json!({
                "name": queue.queue,
                "max_hours": queue.max_hours.and_then(number),
                "high_priority_only": queue.high_priority_only,
                "gpu_type": queue.gpu_type,
                "former_gpu_types": billing::export_former(read, former, ToString::to_string),
                "projects": access.map(|own| Vec::from_iter(own.projects.lines())),
                "barred": access.map(|own| Vec::from_iter(own.barred.lines())),
            })
        };
        let queues: Value =
            reports::clusters::queues(read, Some(name)).await?.rows.into_iter().map(queue).collect();
        let changes = reports::clusters::capacity(read, Some(name)).await?.rows;
        let capacity: Value =
            changes.iter().map(|change| json!({"from": change.from, "cores": change.cores, "gpus": change.gpus.as_ref().map(Gpus::export)})).collect();
        let namesakes = clusters::scheduler_accounts::namesakes(read, stored.id).await?;
        let adopted =
            Vec::from_iter(namesakes.into_iter().filter(|each| each.is_managed).map(|each| each.name_key));
        all.push(json!({
            "name": name,
            "mode": cluster.mode,
            "cores": cluster.cores,
            "gpus": cluster.gpus.as_ref().map(Gpus::export),
            "default_hours": number(cluster.default_hours),
            "refuse_when_empty": cluster.refuse_when_empty,
            "refuse_when_unreachable": cluster.refuse_when_unreachable,
            "time_zone": cluster.time_zone,
            "capacity": capacity,
            "queues": queues,
            "scheduling": stored.scheduling,
            "adopted_accounts": Some(adopted).filter(|names| !names.is_empty()),
        }));
    }
    Ok(all)
}

fn rate_cards(read: &Read, stored: Vec<(String, Card)>) -> Vec<Value> {
    let mut cards = Vec::new();
    for (cluster, card) in stored {
        let from = (card.from > Instant::EARLIEST).then(|| read.calendar().day_of(card.from));
        let head = json!({"cluster": cluster, "currency": card.currency, "from": from});
        let members =
            [head, json!(card.rates)].into_iter().flat_map(|object| object.as_object().cloned()).flatten();
        cards.push(members.filter(|(_, value)| value != "0").collect());
    }
    cards
}

#[derive(sea_orm::FromQueryResult)]
struct PersonRecord {
    id: PersonId,
    username: String,
    full_name: Option<String>,
    email: Option<String>,
    default_account: Option<String>,
    sponsor: Option<String>,
    merged_into_id: Option<PersonId>,
    is_admin: bool,
    needs_review: bool,
    is_removed: bool,
}

struct Exporter<'a> {
    read: &'a Read,
    people: Vec<PersonRecord>,
    accounts: Vec<Account>,
    names: HashMap<AccountId, String>,
    allocations: Vec<Allocation>,
    choices: Choices,
    erased_names: Vec<ErasedName>,
    offices: HashMap<DepartmentId, Account>,
}

impl<'a> Exporter<'a> {
    async fn load(read: &'a Read) -> Result<Self> {
        let people = sql!(
            "SELECT p.*, a.name AS default_account, s.name AS sponsor FROM people p
             LEFT JOIN accounts a ON a.centre_id = p.centre_id AND a.id = p.default_account_id
             LEFT JOIN accounts s ON s.centre_id = p.centre_id AND s.project_id = p.sponsor_id AND NOT s.is_high_priority
             WHERE p.centre_id = ?",
            read.centre.id
        );
        let mut people: Vec<PersonRecord> = people.rows(read.db()).await?;
        people.sort_by(|one, other| one.username.cmp(&other.username));
        let accounts = accounts::within(read, &Scope::WholeCentre).await?;
        let names = accounts.iter().map(|account| (account.id, account.name.clone())).collect();
        let mut allocations = allocations::allocations(read, &Scope::WholeCentre).await?;
        allocations.sort_by(|one, other| one.key.cmp(&other.key));
        let (choices, erased_names) = (Choices::load(read).await?, ErasedName::all(read).await?);
        Ok(Self {
            read,
            people,
            accounts,
            names,
            allocations,
            choices,
            erased_names,
            offices: departments::accounts_of_all(read).await?,
        })
    }

    /// Adds `from` and `through`.
    fn during(&self, period: Period, mut object: Value) -> Value {
        let (from, through) = allocations::days_of(period, self.read.calendar());
        (object["from"], object["through"]) = (json!(from), json!(through));
        object
    }

    fn people(&self) -> Vec<Value> {
        let mut aliases: HashMap<PersonId, Vec<&str>> = HashMap::new();
        for row in &self.people {
            row.merged_into_id.inspect(|kept| aliases.entry(*kept).or_default().push(&row.username));
        }
        let kept: HashMap<PersonId, PersonId> =
            self.people.iter().filter_map(|row| Some((row.id, row.merged_into_id?))).collect();
        let mut erased: HashMap<PersonId, Vec<Value>> = HashMap::new();
        for ErasedName { name_hash, person_id, account_id, erased_at } in &self.erased_names {
            let (at, account) = (self.read.calendar().iso(*erased_at), account_id.map(|id| &self.names[&id]));
            let holder = *kept.get(person_id).unwrap_or(person_id);
            erased.entry(holder).or_default().push(json!({"hash": name_hash, "at": at, "account": account}));
        }
        let person = |row: &PersonRecord| {
            let mut person = json!({
                "username": row.username,
                "name": row.full_name,
                "email": row.email,
                "default_account": row.default_account,
                "aliases": aliases.get(&row.id),
                "to_review": row.needs_review.then_some(true),
                "address_from": row.sponsor,
                "removed": row.is_removed.then_some(true),
                "erased_names": erased.get(&row.id),
            });
            self.choices.describe_person(row.id, &mut person);
            person
        };
        self.people.iter().filter(|row| row.merged_into_id.is_none()).map(person).collect()
    }

    /// The usernames that hold each role on each department or committee.
    async fn roles(&self) -> Result<HashMap<(i64, String), Vec<String>>> {
        let query = "SELECT r.department_id, r.role, p.username FROM department_roles r
             JOIN people p ON p.centre_id = r.centre_id AND p.id = r.person_id WHERE r.centre_id = ? ORDER BY p.name_key";
        let mut roles: HashMap<_, Vec<String>> = HashMap::new();
        for (id, role, username) in sql!(query, self.read.centre.id).values(self.read.db()).await? {
            roles.entry((id, role)).or_default().push(username);
        }
        Ok(roles)
    }

    async fn departments(&self) -> Result<Vec<Value>> {
        let roles = self.roles().await?;
        let (tree, mut departments) = (departments::Tree::load(self.read).await?, Vec::new());
        for row in reports::departments::list(self.read, None).await?.rows {
            let mut department = json!({
                "name": row.name.value,
                "parent": row.parent,
                "fiscal_year_start": row.fiscal_year_start,
                "cost_centre": row.cost_centre,
                "pace_margin": row.pace_margin,
            });
            let own = self.accounts.iter().find(|account| account.name == row.name.value);
            if let Some(own) = own {
                self.choices.describe_account(own.id, &mut department);
                department["pull_backs"] = pull_backs::export(self.read, own).await?;
            }
            let id = own.and_then(|own| own.department_id);
            let former = id.and_then(|id| tree.former_parents(id));
            department["former_parents"] =
                json!(former.map(|former| billing::export_former(self.read, former, |id| {
                    self.offices[id].name.clone()
                })));
            for (key, role) in [("officers", Role::Officer), ("viewers", Role::Viewer)] {
                department[key] = json!(id.and_then(|id| roles.get(&(id.into(), role.to_string()))));
            }
            departments.push(department);
        }
        Ok(departments)
    }

    async fn committees(&self) -> Result<Vec<Value>> {
        let (roles, mut all) = (self.roles().await?, Vec::new());
        for account in self.accounts.iter().filter(|account| account.holder == Holder::Committee) {
            let terms = committees::open(self.read, &account.name).await?.1.terms;
            let mut committee = json!(terms);
            (committee["name"], committee["chair_alone_up_to"]) =
                (json!(account.name), json!(terms.chair_alone_up_to.exact()));
            for (key, role) in
                [("chairs", Role::Chair), ("deputies", Role::Deputy), ("reviewers", Role::Reviewer)]
            {
                committee[key] =
                    json!(account.department_id.and_then(|id| roles.get(&(id.into(), role.to_string()))));
            }
            committee["pull_backs"] = pull_backs::export(self.read, account).await?;
            let round = |row: RoundRow| {
                json!({
                    "name": row.round.value,
                    "opens": row.opens,
                    "deadline": row.deadline,
                    "reviews_due": row.reviews_due,
                    "pool": row.pool,
                    "other_pools": row.other_pools.as_ref().map(|pools| Vec::from_iter(pools.text.lines())),
                })
            };
            committee["rounds"] =
                reports::committees::rounds(self.read, account).await?.rows.into_iter().map(round).collect();
            all.push(committee);
        }
        Ok(all)
    }

    async fn projects(&self) -> Result<Vec<Value>> {
        let usernames: HashMap<PersonId, &str> =
            self.people.iter().map(|row| (row.id, row.username.as_str())).collect();
        let by_name: HashMap<&str, &Account> =
            self.accounts.iter().map(|account| (account.name.as_str(), account)).collect();
        let mut shares: HashMap<&str, Vec<&Allocation>> = HashMap::new();
        for each in self.allocations.iter().filter(|each| each.kind.is_recharging()) {
            shares.entry(self.names[&each.account].as_str()).or_default().push(each);
        }
        let shares: HashMap<&str, Value> =
            shares.into_iter().map(|(name, own)| (name, self.set_points(&own))).collect();
        let caps = projects::caps_of_all(self.read, &self.accounts).await?;
        let has_storage = !filesystems::all(self.read).await?.is_empty();
        let owners = match has_storage {
            true => crate::books::storage::owners(self.read, &Scope::WholeCentre).await?,
            false => HashMap::new(),
        };
        let mut projects = Vec::new();
        for row in reports::projects::list(self.read, None, None, &Window::default()).await?.rows {
            let account = by_name[row.name.value.as_str()];
            let mut project = json!({
                "name": row.name.value,
                "title": row.title,
                "pi": row.pi,
                "department": row.department,
                "class": row.class,
                "personal": row.personal,
                "closed": row.closed,
            });

            let caps = caps[&account.id].iter().map(|cap| {
                let mut object = json!({"member": cap.member.map(|id| usernames[&id]), "currency": cap.currency, "per": cap.per});
                match cap.limit {
                    Some(Limit::Amount(amount)) => object["amount"] = amount.exact().into(),
                    Some(Limit::Percent(percent)) => object["percent"] = percent.into(),
                    None => {}
                }
                object
            });
            let equipment = account.terms.pair.iter().flat_map(|pair| &pair.contributions);
            for (key, value) in [
                ("pace_margin", json!(account.pace_margin.map(Share::whole_percent))),
                ("requires", json!(account.terms.requires)),
                ("caps", caps.collect()),
                ("weekly_limit", json!(account.brake_percent)),
                ("paid", equipment.map(|each| self.during(each.period, hardware(&each.hardware))).collect()),
                ("recharge", json!(shares.get(account.name.as_str()))),
                ("condo", json!(shares.get(format!("{}-condo", account.name).as_str()))),
            ] {
                project[key] = value;
            }
            project["awaits_pi"] = json!(row.pi.is_none().then_some(true));
            let is_alone = |(ending, key): &(&str, &str)| {
                let second = by_name.get(format!("{}-{ending}", account.name).as_str());
                second.is_some_and(|second| second.is_high_priority) && is_blank(&project[*key])
            };
            let endings: Vec<_> = [("hi", "paid"), ("condo", "condo")]
                .into_iter()
                .filter(is_alone)
                .map(|each| each.0)
                .collect();
            project["high_priority"] = json!(endings);
            self.choices.describe_account(account.id, &mut project);
            billing::export_project(self.read, account, &self.offices, has_storage, &mut project);
            if let Some(owner) = owners.get(&account.id) {
                super::storage::export_past(owner, self.read.calendar(), &mut project);
            }
            projects.push(project);
        }
        Ok(projects)
    }

    /// Exports one account's maximum balances: a table if there is one, and a list if there are several.
    fn set_points(&self, allocations: &[&Allocation]) -> Value {
        let table = |each: &SetPoint| {
            let half_life_days = each.half_life_seconds as f64 / Instant::DAY_SECONDS as f64;
            self.during(
                each.period,
                json!({"set_point": each.amount.exact(), "half_life_days": half_life_days}),
            )
        };
        match Schedule::of(allocations.iter().copied()).set_points() {
            // A maximum balance of 0 is exported too, because it declares a condo's account.
            [] => json!(allocations.first().and_then(|each| SetPoint::of(each)).as_ref().map(table)),
            [only] => table(only),
            all => all.iter().map(table).collect(),
        }
    }

    async fn grants(&self) -> Result<Vec<Value>> {
        let (clusters, keys) = (clusters::all(self.read).await?, self.keys());
        let factors: HashMap<_, _> =
            self.accounts.iter().flat_map(|own| own.terms.overbooking.iter().copied()).collect();
        let grant = |each: &Allocation| {
            let limited_to = clusters.iter().filter(|cluster| each.clusters.contains(&cluster.id));
            let mut object = self.during(
                each.period,
                json!({"key": each.key, "account": self.names[&each.account], "amount": each.size().exact(), "currency": each.currency}),
            );
            object["clusters"] = limited_to.map(|cluster| cluster.name.as_str()).collect();
            object["overbooking"] = json!(factors.get(&each.id));
            object["subsidy"] = json!(
                (each.is_subsidy || (each.kind.parent().is_some() && !each.currency.is_su()))
                    .then_some(each.is_subsidy)
            );
            if let Kind::Part { parent, leaves_at, at_end } = each.kind {
                object["parent"] = json!(keys[&parent]);
                (object["made"], object["at_end"]) =
                    (json!(self.read.calendar().day_of(leaves_at)), json!(at_end));
            }
            object
        };
        Ok(self
            .allocations
            .iter()
            .filter(|each| each.kind.is_one_time() && !each.key.contains('/'))
            .map(grant)
            .collect())
    }

    fn keys(&self) -> HashMap<bursar_domain::AllocationId, &str> {
        self.allocations.iter().map(|each| (each.id, each.key.as_str())).collect()
    }

    fn credit_limits(&self) -> Vec<Value> {
        let all = self
            .accounts
            .iter()
            .flat_map(|account| account.terms.credit_limits.iter().map(move |limit| (account, limit)));
        all.map(|(account, limit)| {
            let from = (limit.at > Instant::EARLIEST).then(|| self.read.calendar().day_of(limit.at));
            json!({"account": account.name, "amount": limit.amount.exact(), "currency": limit.currency, "from": from})
        })
        .collect()
    }

    fn opening_balances(&self) -> Vec<Value> {
        let calendar = self.read.calendar();
        let all = self
            .accounts
            .iter()
            .flat_map(|account| account.terms.openings.iter().map(move |opening| (account, opening)));
        all.map(|(account, opening)| {
            let key = allocations::opening_key(account, &opening.currency);
            let through = self.allocations.iter().find(|each| each.key == key).map(|own| calendar.last_day(own.period));
            let (amount, at) = (opening.amount.exact(), calendar.iso(opening.at));
            json!({"account": account.name, "amount": amount, "currency": opening.currency, "at": at, "through": through})
        })
        .collect()
    }

    async fn movements(&self) -> Result<Vec<Value>> {
        let keys = self.keys();
        let all = allocations::movements(self.read, &keys.keys().copied().collect::<Vec<_>>()).await?;
        let movement = |each: &allocations::StoredMovement| {
            let [from, to] =
                [each.entry.from, each.entry.to].map(|place| place.allocation().map(|id| keys[&id]));
            let at = self.read.calendar().iso(each.entry.effective_at);
            json!({"at": at, "from": from, "to": to, "steps": each.entry.amount.steps(), "reason": each.reason})
        };
        // A movement made while the clock was ahead has not happened yet, so no file could declare it.
        Ok(all.iter().filter(|each| each.entry.effective_at <= self.read.now).map(movement).collect())
    }

    async fn aliases(&self) -> Result<Vec<Value>> {
        let aliases = accounts::aliases(self.read, &Scope::WholeCentre).await?;
        let of =
            |account: &Account| Some(json!({"account": account.name, "names": aliases.get(&account.id)?}));
        Ok(self.accounts.iter().filter_map(of).collect())
    }
}
