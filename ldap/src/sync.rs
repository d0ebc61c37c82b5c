//! A sync: members come from the groups that projects follow, then people's details are filled in, and then the Unix groups are
//! brought into line.

use std::collections::{BTreeSet, HashMap};

use bursar_bank::reports::ldap::{self as reports, SyncStepRow};
use bursar_bank::tables::Report;
use bursar_bank::workflows::ldap::{self, Outcome, Problem, Project, Wanted};
use bursar_bank::{Bank, Caller, Change, Error, Result, Write};
use bursar_domain::{Name, counted, quoted, signed};

use crate::Directory;
use crate::connection::Connection;
use crate::groups::{Edit, GroupMember};
use crate::people::Listed;
use crate::plan::{self, Plan};
use crate::settings::GroupSettings;

/// One write fills in this many people, so that no job waits for long.
const PEOPLE_AT_ONCE: usize = 100;

struct Run<'a> {
    bank: &'a Bank,
    caller: &'a Caller,
    is_dry: bool,
    /// A dry run makes the changes that build on each other in this one write, which is never committed.
    rehearsal: Option<Write>,
    changes: Vec<Change>,
    problems: Vec<SyncStepRow>,
    outcome: Outcome,
}

impl Directory {
    /// Syncs, and stores how that went. Returns the problems, and then what was changed.
    pub async fn sync(&self, bank: &Bank, caller: &Caller) -> Result<Report<SyncStepRow>> {
        let mut run = Run::new(bank, caller, false);
        let result = run.carry_out(self).await;
        run.outcome.failure = result.as_ref().err().map(|cause| match cause {
            Error::Internal(_) => "something went wrong in Bursar, whose log says more".into(),
            cause => cause.to_string(),
        });
        run.outcome.summary = run.summary();
        let write = bank.write(caller).await?;
        ldap::note_outcome(&write, &run.outcome).await?;
        write.commit().await?;
        result?;
        run.finish().await
    }

    /// Says what a sync would change. That includes the Unix groups even while the centre does not keep them.
    pub async fn dry_run(&self, bank: &Bank, caller: &Caller) -> Result<Report<SyncStepRow>> {
        let _turn = self.questions.try_acquire().map_err(|_| Error::Busy)?;
        let mut run = Run::new(bank, caller, true);
        run.carry_out(self).await?;
        run.finish().await
    }
}

impl<'a> Run<'a> {
    fn new(bank: &'a Bank, caller: &'a Caller, is_dry: bool) -> Self {
        Self {
            bank,
            caller,
            is_dry,
            rehearsal: None,
            changes: Vec::new(),
            problems: Vec::new(),
            outcome: Outcome::default(),
        }
    }

    async fn carry_out(&mut self, directory: &Directory) -> Result<()> {
        let before = ldap::wanted(&self.bank.read(self.caller).await?).await?;
        let connection = Connection::open(directory).await?;
        let settings = directory.groups.as_ref().filter(|_| before.keeps_groups || self.is_dry);
        let (mut followed, mut usernames) = (Vec::new(), before.incomplete.clone());
        for project in &before.projects {
            usernames.extend(project.members.iter().filter(|_| settings.is_some()).cloned());
            if let Some(group) = &project.followed {
                match connection.members_of(group).await? {
                    Ok(members) => {
                        usernames.extend(members.iter().map(Name::to_string));
                        followed.push((project, group, members));
                    }
                    Err(text) => self.note_problem(project, true, text),
                }
            }
        }
        let mut people = connection.people(&Vec::from_iter(usernames.iter().cloned())).await?;
        for (project, group, members) in followed {
            let write = self.begin().await?;
            if let Some(text) = ldap::follow(&write, project.id, group, &members).await? {
                self.note_problem(project, true, text);
            }
            self.end(write).await?;
        }
        let wanted = self.fill_in(&people, &before).await?;

        if let Some(settings) = settings {
            // Someone may have been added while the directory was being read.
            let new: BTreeSet<&String> = wanted
                .projects
                .iter()
                .flat_map(|own| &own.members)
                .filter(|own| !usernames.contains(*own))
                .collect();
            people.extend(connection.people(&Vec::from_iter(new.into_iter().cloned())).await?);
            let plan = plan::plan(&connection, settings, &wanted, &people).await?;
            self.edit_groups(&connection, settings, plan).await?;
        }
        Ok(())
    }

    async fn begin(&mut self) -> Result<Write> {
        match self.rehearsal.take() {
            Some(write) => Ok(write),
            None if self.is_dry => self.bank.rehearse(self.caller).await,
            None => self.bank.write(self.caller).await,
        }
    }

    async fn end(&mut self, write: Write) -> Result<()> {
        if self.is_dry {
            self.rehearsal = Some(write);
            return Ok(());
        }
        let changes = write.changes();
        write.commit().await.map(|()| self.changes.extend(changes))
    }

    /// Fills in the members' details, which ends the changes to the bank. Returns what is wanted after all of those.
    async fn fill_in(&mut self, people: &HashMap<String, Listed>, before: &Wanted) -> Result<Wanted> {
        let wanted = match self.rehearsal.as_ref() {
            Some(write) => ldap::wanted(write).await?,
            None => ldap::wanted(&self.bank.read(self.caller).await?).await?,
        };
        // Those who have just come from a group exist only in the rehearsal, which can end once they are done.
        let found = |username: &String| Some(people.get(&Name::key_of(username))?.0.clone());
        let new = Vec::from_iter(wanted.incomplete.difference(&before.incomplete).filter_map(found));
        let known = Vec::from_iter(wanted.incomplete.intersection(&before.incomplete).filter_map(found));
        for (found, are_new) in [(new, true), (known, false)] {
            for some in found.chunks(PEOPLE_AT_ONCE) {
                if !are_new {
                    self.end_rehearsal();
                }
                let write = self.begin().await?;
                ldap::fill_in(&write, some).await?;
                self.end(write).await?;
            }
        }
        self.end_rehearsal();
        Ok(wanted)
    }

    fn end_rehearsal(&mut self) {
        self.changes.extend(self.rehearsal.take().into_iter().flat_map(|write| write.changes()));
    }

    async fn edit_groups(
        &mut self,
        connection: &Connection<'_>,
        settings: &GroupSettings,
        plan: Plan<'_>,
    ) -> Result<()> {
        plan.problems.into_iter().for_each(|(project, text)| self.note_problem(project, false, text));
        if !(self.is_dry || (plan.new.is_empty() && plan.found.is_empty())) {
            let write = self.begin().await?;
            ldap::reserve_groups(&write, &plan.new).await?;
            for own in &plan.found {
                ldap::note_gid(&write, own.project, &own.name, own.gid).await?;
            }
            self.end(write).await?;
        }
        for (project, edit) in plan.edits {
            match if self.is_dry { None } else { connection.edit(settings, &edit).await? } {
                Some(cause) => self.note_problem(
                    project,
                    false,
                    format!("The directory refused to change the group {} ({cause}).", edit.name),
                ),
                None => self.outcome.group_changes.push((edit.name.clone(), in_words(&edit))),
            }
        }
        Ok(())
    }

    fn note_problem(&mut self, project: &Project, is_of_following: bool, text: String) {
        self.problems.push(SyncStepRow {
            subject: format!("project {}", project.name),
            change: None,
            problem: Some(text.clone()),
        });
        self.outcome.problems.push(Problem { project: project.id, is_of_following, text });
    }

    fn summary(&self) -> Option<String> {
        let of_people = self.changes.iter().filter(|change| change.subject().starts_with("person ")).count();
        let counts = [
            (self.outcome.group_changes.len(), "Unix group", "made or changed"),
            (self.changes.len() - of_people, "project", "whose members changed"),
            (of_people, "member", "with a name or an address filled in"),
        ];
        let parts = counts
            .into_iter()
            .filter(|(count, ..)| *count > 0)
            .map(|(count, noun, what)| format!("{} {what}", counted(signed(count), noun)));
        parts.reduce(|all, own| format!("{all}, {own}"))
    }

    async fn finish(self) -> Result<Report<SyncStepRow>> {
        let row = |subject, change| SyncStepRow { subject, change: Some(change), problem: None };
        let groups = self
            .outcome
            .group_changes
            .iter()
            .map(|(name, details)| row(format!("Unix group {name}"), details.join(", ")));
        let others = self.changes.iter().map(|change| row(change.subject().to_owned(), change.details()));
        let rows = self.problems.into_iter().chain(groups).chain(others).collect();
        Ok(reports::steps(self.bank.read(self.caller).await?.calendar(), rows))
    }
}

fn in_words(edit: &Edit) -> Vec<String> {
    let gid = edit.gid.map(|gid| {
        if edit.dn.is_some() { format!("GID put back to {gid}") } else { format!("made with the GID {gid}") }
    });
    let each = |members: &[GroupMember], what: &str| {
        BTreeSet::from_iter(
            members.iter().filter_map(|own| Some(format!("{} {what}", quoted(own.username.as_ref()?)))),
        )
    };
    gid.into_iter().chain(each(&edit.add, "added")).chain(each(&edit.remove, "removed")).collect()
}
