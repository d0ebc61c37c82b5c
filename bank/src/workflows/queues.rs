//! Changes to a queue that reach beyond its own settings: a new name or cluster, and the type of its GPUs.

use bursar_domain::admission::QueueGpuType;
use bursar_domain::{Former, GpuType, Instant, Name};
use bursar_macros::use_case;
use jiff::civil::Date;
use sea_orm::{ColumnTrait, ExprTrait};

use super::rates::reprice_from;
use crate::books::rates;
use crate::books::runs::ChargeChanges;
use crate::directory::clusters::{self, Cluster, QueueDeclaration};
use crate::store::db::to_json;
use crate::store::entities::queue;
use crate::{Change, Result, Write};

/// Gives a queue another name or cluster. It keeps its limit and who may use it.
#[use_case]
pub async fn move_queue(write: &Write, from: (&Cluster, &Name), to: (&Cluster, &Name)) -> Result<()> {
    write.require_admin()?;
    if (from.0.id, from.1.key()) != (to.0.id, to.1.key()) {
        clusters::require_no_gpu_type(write, from.0, from.1.as_str()).await?;
    }
    let (cluster, name) = (to.0.id, to.1.as_str());
    let is_different = queue::Column::ClusterId.ne(cluster).or(queue::Column::Name.ne(name));
    let update = write
        .update::<queue::Entity>()
        .where_eq(queue::Column::ClusterId, from.0.id)
        .where_eq(queue::Column::NameKey, from.1.key())
        .filter(is_different)
        .set(queue::Column::ClusterId, cluster)
        .set(queue::Column::NameKey, to.1.key())
        .set(queue::Column::Name, name);
    if update.run().await? > 0 {
        let mut details = format!("it is now {name} on {}", to.0.name);
        let cards = rates::cards(write).await?;
        let mut factors =
            cards.iter().filter(|(own, _)| *own == from.0.name).flat_map(|(_, card)| &card.rates.factors);
        // Past jobs ran under the old name, so their prices must keep it.
        if from.1.key() != to.1.key()
            && factors.any(|factor| factor.queue.as_deref().map(Name::key_of) == Some(from.1.key()))
        {
            details += &format!("; rate factors still name {}, so add a rate card that names {name}", from.1);
        }
        write.record(Change::event("queue", format!("{} on {}", from.1, from.0.name), details));
    }
    Ok(())
}

/// For which days a queue has a type of GPU.
pub enum Since {
    Always,
    Day(Date),
    /// It follows these earlier types, or else those that the queue has had.
    After(Option<Former<Option<GpuType>>>),
}

/// Sets the type that a queue's jobs have unless they name one, and prices those jobs again. The queue is listed if need be.
#[use_case]
pub async fn set_gpu_type(
    write: &Write,
    cluster: &Cluster,
    name: Name,
    current: Option<GpuType>,
    since: Since,
) -> Result<ChargeChanges> {
    write.require_admin()?;
    let stored = clusters::queues(write, cluster.id).await?.remove(&name.key()).unwrap_or_default().gpu_type;
    let former = match since {
        Since::Always => Former::default(),
        Since::Day(day) => {
            // The same type with another day is a correction, so the type before it holds until that day.
            let mut earlier = stored.former.clone();
            let last = match stored.current == current {
                true => earlier.0.pop().and_then(|(before, _)| before),
                false => stored.current.clone(),
            };
            earlier.replaced_from(&last, &current, write.calendar().start_of(day))
        }
        Since::After(former) => former.unwrap_or(stored.former.clone()),
    };
    let wanted = QueueGpuType { current, former };
    let moments =
        [Instant::EARLIEST].into_iter().chain(stored.former.changes()).chain(wanted.former.changes());
    let Some(start) = moments.filter(|at| stored.at(*at) != wanted.at(*at)).min() else {
        return Ok(ChargeChanges::default());
    };
    let listed = QueueDeclaration { name: name.clone(), max_seconds: None, high_priority_only: None };
    clusters::declare_queue(write, cluster, listed).await?;
    let update = write.update::<queue::Entity>().where_eq(queue::Column::ClusterId, cluster.id);
    update
        .where_eq(queue::Column::NameKey, name.key())
        .set(queue::Column::GpuType, to_json(&wanted)?)
        .run()
        .await?;
    let what = wanted.current.as_ref().map_or("no GPU type".into(), |own| format!("GPU type {own}"));
    let when = wanted.former.changes().last().map(|at| format!(" from {}", write.calendar().day_of(at)));
    let change =
        Change::event("queue", format!("{name} on {}", cluster.name), what + &when.unwrap_or_default());
    reprice_from(write, cluster, start, change).await
}
