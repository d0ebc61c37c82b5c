//! Centre files: a centre's people, clusters, rates, projects and funding, in TOML.

mod applying;
mod billing;
mod choices;
mod committees;
mod declaring;
mod export;
mod funds;
mod left_out;
mod members;
mod notices;
mod outcomes;
mod pull_backs;
mod rules;
mod source;
mod storage;
mod syntax;
mod unix_groups;
mod values;
mod window;

use bursar_domain::access::Scope;
use bursar_domain::{AllocationId, Name, PersonId};
use bursar_macros::{boxed, use_case};
use toml::Spanned;

pub(crate) use applying::Applying;
pub use applying::Outcome;
pub use export::export;
pub use left_out::left_out;
pub(crate) use rules::rules;
pub use source::MAX_BYTES;

use crate::books::funding::Funder;
use crate::books::{allocations, ledger};
use crate::directory::accounts::{self, Account};
use crate::store::entities::person;
use crate::workflows::{branding, centres};
use crate::{Bank, Error, Read, Result, Write};
use source::Source;
use syntax::File;
use values::Text;
use window::Window;

/// Makes the centre agree with the file, in one write. Nothing lasts until the caller commits it. Its balances are
/// [watched](ledger::watch).
#[use_case]
pub async fn apply(bank: &Bank, bytes: &[u8]) -> Result<Write> {
    let file = CentreFile::parse(bytes)?;
    file.apply_whole(file.open(bank, false).await?).await
}

pub struct CentreFile {
    source: Source,
    file: File,
    /// The positions of the file's allocations, with each budget before its parts.
    allocation_order: Vec<usize>,
}

impl CentreFile {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let source = Source::decode(bytes)?;
        let file: File = source.parse()?;
        refuse_repeats(&source, &file)?;
        Ok(Self { allocation_order: funds::parents_first(&file.allocations), source, file })
    }

    pub fn slug(&self) -> &str {
        self.file.centre.get_ref().slug.0.as_str()
    }

    pub(crate) async fn open(&self, bank: &Bank, is_rehearsal: bool) -> Result<Write> {
        let (centre, wanted) = (&self.file.centre, self.file.centre.get_ref().declaration());
        let opened = centres::open_or_create(
            bank,
            &centre.get_ref().slug.0,
            wanted.name.as_ref(),
            wanted.calendar.as_ref(),
            is_rehearsal,
        );
        Ok(opened.await.map_err(self.source.blame(centre))?.0)
    }

    fn applier<'a>(&'a self, write: &'a Write) -> Applier<'a> {
        Applier { write, source: &self.source, file: &self.file }
    }

    #[boxed]
    async fn apply_whole(&self, mut write: Write) -> Result<Write> {
        ledger::watch(&write).await?;
        let last_known = LastKnown::now(&write).await?;
        self.declare(&mut write, &mut Window::rest_from(0)).await?;
        self.fund(&write, &mut Window::rest_from(0), &Scope::WholeCentre, true, last_known).await?;
        self.conclude(&write, &mut Window::rest_from(0), last_known).await.map(|()| write)
    }

    /// The first part of applying: everything that funds refer to.
    #[boxed]
    async fn declare(&self, write: &mut Write, window: &mut Window) -> Result<()> {
        let Self { source, file, .. } = self;
        if window.takes_next_task() {
            let centre = file.centre.get_ref();
            centres::declare(write, centre.declaration()).await.map_err(source.blame(&file.centre))?;
            branding::declare(write, centre.branding()).await.map_err(source.blame(&file.centre))?;
        }
        let applier = self.applier(write);
        applier.people(window.of(&file.people)).await?;
        if window.takes_next_task() {
            applier.admins_and_providers().await?;
            applier.clusters().await?;
        }
        if window.takes_next_task() {
            applier.departments().await?;
            applier.outcome_settings().await?;
        }
        applier.projects(window.of(&file.projects)).await?;
        applier.personal_accounts(window.of(&file.people)).await?;
        if window.takes_next_task() {
            applier.imported_accounts().await?;
        }
        applier.aliases(window.of(&file.aliases)).await?;
        applier.default_accounts(window.of(&file.people)).await?;
        if window.takes_next_task() {
            applier.queue_access().await?;
            applier.adopted_accounts().await?;
            applier.committees().await?;
            applier.pull_backs().await?;
            applier.filesystems().await?;
            applier.notices().await?;
            applier.keeps_unix_groups().await?;
            billing::declare(write, source, file).await?;
        }
        let applier = self.applier(write);
        applier.unix_groups(window.of(&file.unix_groups)).await?;
        applier.acceptances(window.of(&file.people)).await?;
        applier.quotas(window.of(&file.storage)).await?;
        if !file.storage.is_empty() && window.takes_next_task() {
            applier.check_quotas().await?;
        }
        Ok(())
    }

    /// The second part: funds. The accounts in `ruled` also get the recurring allocations that the rules give them.
    #[boxed]
    async fn fund(
        &self,
        write: &Write,
        window: &mut Window,
        ruled: &Scope,
        has_movements: bool,
        last_known: LastKnown,
    ) -> Result<()> {
        let (Self { source, file, .. }, applier, mut funder) =
            (self, self.applier(write), Funder::new(write));
        funder.follow_on_from(last_known.allocation).await?;
        applier.funds(&mut funder, window, &self.allocation_order).await?;
        if has_movements {
            applier.movements(&mut funder)?;
        }
        let finished = funder.finish_with_rules(ruled, "a centre file was applied").await;
        finished
            .map_err(|error| {
                source.blame_named(
                    &file.allocations,
                    &["allocation", "budget"],
                    |allocation| &allocation.key.0,
                    error,
                )
            })
            .map_err(|error| {
                source.blame_named(
                    &file.opening_balances,
                    &["account"],
                    |opening| &opening.account.get_ref().0,
                    error,
                )
            })
            .map_err(|error| {
                source.blame_named(
                    &file.allocations,
                    &["account"],
                    |allocation| &allocation.account.get_ref().0,
                    error,
                )
            })
            .map_err(|error| {
                source.blame_named(&file.projects, &["account"], |project| &project.name.0, error)
            })
    }

    /// The last part: whatever needs the funds, or takes roles away.
    #[boxed]
    async fn conclude(&self, write: &Write, window: &mut Window, last_known: LastKnown) -> Result<()> {
        let applier = self.applier(write);
        if window.takes_next_task() {
            applier.rounds().await?;
        }
        applier.choices(window).await?;
        applier.states_of_people(window.of(&self.file.people), last_known.person).await
    }
}

/// The last person and allocation from before the file. Later ones are new.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
struct LastKnown {
    person: PersonId,
    allocation: AllocationId,
}

impl LastKnown {
    async fn now(read: &Read) -> Result<Self> {
        let person = PersonId(read.select::<person::Entity>().max(person::Column::Id).await?.unwrap_or(0));
        Ok(Self { person, allocation: allocations::last_id(read).await? })
    }
}

struct Applier<'a> {
    write: &'a Write,
    source: &'a Source,
    file: &'a File,
}

impl Applier<'_> {
    /// Puts a refusal on the item's line.
    fn at<T, Outcome>(&self, item: &Spanned<T>, outcome: Result<Outcome>) -> Result<Outcome> {
        outcome.map_err(self.source.blame(item))
    }

    async fn account(&self, name: &Spanned<Text<Name>>) -> Result<Account> {
        let found = accounts::find(self.write, name.get_ref().0.as_str()).await;
        let advise =
            |missing| Error::invalid(format!("{missing}; declare it under [[projects]] or [[departments]]"));
        found
            .map_err(|error| if let Error::NotFound(missing) = error { advise(missing) } else { error })
            .map_err(self.source.blame(name))
    }
}

/// Two declarations of one thing would undo each other at every apply.
fn refuse_repeats(source: &Source, file: &File) -> Result<()> {
    source.refuse_repeats("person", &file.people, |person| &person.username.0)?;
    source.refuse_repeats("cluster", &file.clusters, |cluster| &cluster.name.0)?;
    source.refuse_repeats("department", &file.departments, |department| &department.name.0)?;
    source.refuse_repeats("committee", &file.committees, |committee| &committee.name.0)?;
    source.refuse_repeats("project", &file.projects, |project| &project.name.0)?;
    source.refuse_repeats("allocation", &file.allocations, |allocation| &allocation.key.0)?;
    source.refuse_repeats("version", &file.terms_of_use, |terms| &terms.version.0)?;
    storage::refuse_repeats(source, file)?;
    let mut queues = file.clusters.iter().map(|cluster| &cluster.get_ref().queues);
    queues.try_for_each(|queues| source.refuse_repeats("queue", queues, |queue| &queue.name.0))
}
