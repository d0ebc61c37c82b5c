//! Open XDMoD's files of the hierarchy, of each group's place in it, and of names.

use std::collections::{HashMap, HashSet};

use bursar_domain::outcomes::on_one_line;
use bursar_domain::{Name, ProjectId, Title, quoted};
use bursar_macros::use_case;

use super::Summary;
use crate::directory::accounts::{self, Account, Holder, UNASSIGNED};
use crate::directory::departments::{self, Tree};
use crate::directory::{ldap, people};
use crate::workflows::projects::{self, Declaration};
use crate::{Error, Read, Result, Write, workflows};

const DEPARTMENTS: &str = "Departments";
const PROJECTS: &str = "Projects";
const NAMES: &str = "Names of people";
const TITLES: &str = "Titles of projects";

/// The text of each file, as `xdmod-import-csv` takes it.
pub struct Files<'a> {
    pub hierarchy: Option<&'a str>,
    pub groups: Option<&'a str>,
    pub names: Option<&'a str>,
}

struct Line {
    field: &'static str,
    number: u64,
    /// The first column.
    name: Name,
    rest: [String; 2],
}

impl Line {
    fn refusal(&self, cause: impl std::fmt::Display) -> Error {
        Error::in_field(self.field, format!("line {}: {cause}", self.number))
    }

    fn blame(&self, error: Error) -> Error {
        match error {
            Error::Invalid { message, .. } | Error::NotFound(message) | Error::Conflict(message) => {
                self.refusal(message)
            }
            other => other,
        }
    }
}

/// Reads a file whose lines have these columns, of which a third may be missing.
fn read(field: &'static str, text: Option<&str>, columns: &[&str]) -> Result<Vec<Line>> {
    let text =
        text.unwrap_or_default().trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
    let (mut lines, mut seen) = (Vec::<Line>::new(), HashMap::new());
    for record in reader.records() {
        let record = record.map_err(|cause| Error::in_field(field, cause))?;
        // The reader's position is that of any blank lines before the record.
        let (byte, number) = record.position().map_or((0, 1), |at| (at.byte() as usize, at.line()));
        let number = number + text.bytes().skip(byte).take_while(|byte| *byte == b'\n').count() as u64;
        let refusal = |cause: String| Error::in_field(field, format!("line {number}: {cause}"));
        let mut cells = Vec::from_iter(record.iter().map(|cell| on_one_line(cell.trim().trim_matches('"'))));
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        if cells.is_empty() {
            continue;
        } else if record.len() < 2
            || cells.len() > columns.len()
            || record.iter().any(|cell| cell.contains('\n'))
        {
            return Err(refusal(format!(
                "each line must have {}, with commas between them and no open quotes",
                columns.join(", ")
            )));
        }
        let name: Name = cells[0].parse().map_err(|cause: bursar_domain::Invalid| refusal(cause.0))?;
        let rest = [1, 2].map(|column| cells.get(column).cloned().unwrap_or_default());
        match seen.get(&name.key()).map(|index: &usize| &lines[*index]) {
            Some(first) if first.rest != rest => {
                return Err(refusal(format!("line {} says something else of {name}", first.number)));
            }
            Some(_) => {}
            None => {
                seen.insert(name.key(), lines.len());
                lines.push(Line { field, number, name, rest });
            }
        }
    }
    Ok(lines)
}

/// Adds what Bursar lacks. A department, parent, name or title that it has stays as it is.
#[use_case]
pub async fn adopt(write: &Write, files: Files<'_>) -> Result<Summary> {
    write.require_admin()?;
    let items = read("hierarchy", files.hierarchy, &["a short name", "a label", "the parent's short name"])?;
    let groups = read("groups", files.groups, &["a group", "the short name of its department"])?;
    let names = read("names", files.names, &["a username or group", "a first name", "a last name"])?;
    if [&items, &groups, &names].iter().all(|lines| lines.is_empty()) {
        return Err(Error::in_field("hierarchy", "give at least one of the three files"));
    }
    let mut summary = Summary::new(write.calendar(), &[DEPARTMENTS, PROJECTS, NAMES, TITLES]);
    let group_keys = HashSet::from_iter(groups.iter().map(|line| line.name.key()));
    let known = bring_hierarchy(write, &items, &group_keys, &mut summary).await?;
    let unix = UnixGroups::load(write).await?;
    bring_groups(write, &groups, &known, &unix, &mut summary).await?;
    for line in &names {
        bring_name(write, line, &unix, &mut summary).await.map_err(|cause| line.blame(cause))?;
    }
    Ok(summary)
}

/// Departments and projects share one set of names in Bursar, and in Open XDMoD they do not.
async fn department_for(read: &Read, item: &Name, groups: &HashSet<String>) -> Result<Name> {
    let (other, holder): (Name, _) =
        (format!("{item}-dept").parse()?, async |name: &Name| accounts::named(read, name.as_str()).await);
    Ok(match holder(item).await?.map(|own| own.holder) {
        Some(Holder::Department) => item.clone(),
        None if !groups.contains(&item.key()) && holder(&other).await?.is_none() => item.clone(),
        _ => other,
    })
}

/// Returns the department of each item, by its key.
async fn bring_hierarchy(
    write: &Write,
    items: &[Line],
    groups: &HashSet<String>,
    summary: &mut Summary,
) -> Result<HashMap<String, Name>> {
    let mut names = HashMap::new();
    for line in items {
        let (name, before) = (department_for(write, &line.name, groups).await?, write.change_count());
        departments::declare(write, &name).await.map_err(|cause| line.blame(cause))?;
        summary.count(DEPARTMENTS, write.change_count() > before);
        if name != line.name {
            summary.leave_out(
                format!("The name {}", line.name),
                format!("A group has it too, so the department is called {name}."),
            );
        }
        names.insert(line.name.key(), name);
    }
    let tree = Tree::load(write).await?;
    for line in items.iter().filter(|line| !line.rest[1].is_empty()) {
        let (name, parent) =
            (&names[&line.name.key()], find_department(write, line, &line.rest[1], &names).await?);
        let own = departments::find(write, line.field, name).await?;
        match tree.upwards(Some(own), write.now).nth(1) {
            None => workflows::departments::set_parent(write, name, Some(&parent))
                .await
                .map_err(|cause| line.blame(cause))?,
            Some(current) if current == departments::find(write, line.field, &parent).await? => {}
            Some(_) => summary.leave_out(
                format!("The place of {name} in {parent}"),
                "It has another parent in Bursar, and keeps it.",
            ),
        }
    }
    if items.iter().any(|line| !line.rest[0].is_empty() && line.rest[0] != line.name.as_str()) {
        summary.leave_out(
            "The labels of the hierarchy",
            "A department has one name in Bursar, which is the first column.",
        );
    }
    Ok(names)
}

async fn find_department(
    read: &Read,
    line: &Line,
    item: &str,
    known: &HashMap<String, Name>,
) -> Result<Name> {
    let item: Name =
        item.parse().map_err(|_| line.refusal(format!("the group {} has no department", line.name)))?;
    let name = known.get(&item.key()).cloned().unwrap_or(department_for(read, &item, &HashSet::new()).await?);
    match departments::find(read, line.field, &name).await {
        Err(Error::Invalid { .. }) => Err(line
            .refusal(format!("neither the hierarchy nor Bursar has a department {}", quoted(item.as_str())))),
        found => found.map(|_| name),
    }
}

/// The project of each Unix group, by the group's key.
struct UnixGroups(HashMap<String, ProjectId>);

impl UnixGroups {
    async fn load(read: &Read) -> Result<Self> {
        let kept = ldap::groups(read).await?.into_iter().filter(|own| !own.is_released);
        Ok(Self(kept.map(|own| (Name::key_of(&own.name), own.project_id)).collect()))
    }

    /// A group is the account of its name, or else the project whose Unix group it is.
    async fn account_of(&self, read: &Read, group: &Name) -> Result<Option<Account>> {
        match (accounts::named(read, group.as_str()).await?, self.0.get(&group.key())) {
            (None, Some(project)) => accounts::of_open_project(read, *project).await,
            (account, _) => Ok(account),
        }
    }
}

async fn bring_groups(
    write: &Write,
    groups: &[Line],
    known: &HashMap<String, Name>,
    unix: &UnixGroups,
    summary: &mut Summary,
) -> Result<()> {
    let users: HashMap<_, _> =
        projects::unclaimed(write, None).await?.into_iter().map(|own| (own.name, own.users)).collect();
    let mut without_jobs = Vec::new();
    for line in groups {
        let (group, department) = (&line.name, find_department(write, line, &line.rest[0], known).await?);
        let (id, account) =
            (departments::find(write, line.field, &department).await?, unix.account_of(write, group).await?);
        let members = match &account {
            None if Name::is_plain(group.as_str()) && group.key() != UNASSIGNED => {
                without_jobs.push(group.as_str());
                Vec::new()
            }
            Some(own) if users.contains_key(&own.name) => {
                people::not_removed(write, &users[&own.name]).await?
            }
            Some(own) if own.is_main() && own.department_id.is_none_or(|own| own == id) => Vec::new(),
            other => {
                let why = if other.as_ref().is_some_and(Account::is_main) {
                    "It is in another department in Bursar, and stays there."
                } else {
                    "No project can have this name."
                };
                summary.leave_out(format!("The group {} in {department}", quoted(group.as_str())), why);
                continue;
            }
        };
        let (name, before) =
            (account.as_ref().map_or(Ok(group.clone()), |own| own.name.parse())?, write.change_count());
        let is_personal = account.is_some_and(|own| own.holder == Holder::Person);
        let wanted = Declaration {
            department: Some(Some(department)),
            members,
            may_await_pi: true,
            is_personal,
            ..Declaration::of(name)
        };
        projects::declare(write, wanted).await.map_err(|cause| line.blame(cause))?;
        summary.count(PROJECTS, write.change_count() > before);
    }
    if !without_jobs.is_empty() {
        let why = "No job in Bursar has these as its account, so they become empty projects. Open XDMoD may have gone by Unix groups: the manual says what to do then.";
        summary.leave_out(format!("The jobs of {}", without_jobs.join(", ")), why);
    }
    Ok(())
}

/// One name may be both a user's and a group's, as a group is often called after its PI.
async fn bring_name(write: &Write, line: &Line, unix: &UnixGroups, summary: &mut Summary) -> Result<()> {
    let Some(text) = Some(line.rest.join(" ").trim().to_owned()).filter(|text| !text.is_empty()) else {
        return Ok(());
    };
    let (name, title): (_, Title) = (&line.name, text.parse()?);
    let (project, person) =
        (unix.account_of(write, name).await?, people::by_username(write, name.as_str()).await?);
    let mut keeps = |what: &'static str, stored: Option<&String>| {
        match stored.filter(|own| **own != text) {
            Some(own) => summary.leave_out(
                format!("The name {} for {name}", quoted(&text)),
                format!("Bursar keeps {}.", quoted(own)),
            ),
            None => summary.count(what, stored.is_none()),
        }
        stored.is_some()
    };
    if let Some(own) = project.as_ref().filter(|own| own.holder == Holder::Project && own.is_main())
        && !keeps(TITLES, own.title.as_ref())
    {
        projects::declare(
            write,
            Declaration { title: Some(Some(title.clone())), ..Declaration::of(own.name.parse()?) },
        )
        .await?;
    }
    let is_erased = person.is_none() && !people::erased_among(write, &[name]).await?.is_empty();
    if (person.is_some() || project.is_none())
        && !is_erased
        && !keeps(NAMES, person.as_ref().and_then(|own| own.full_name.as_ref()))
    {
        let wanted = workflows::people::Declaration {
            username: name.clone(),
            full_name: Some(Some(title)),
            email: None,
            stays_unconfirmed: false,
        };
        workflows::people::declare(write, wanted).await?;
    }
    Ok(())
}
