//! Renaming a queue, or moving it to another cluster.

use bursar_domain::Name;
use bursar_macros::use_case;
use sea_orm::{ColumnTrait, ExprTrait};

use crate::books::rates;
use crate::directory::clusters::Cluster;
use crate::store::entities::queue;
use crate::{Change, Result, Write};

/// Gives a queue another name or cluster. It keeps its limit and who may use it.
#[use_case]
pub async fn move_queue(write: &Write, from: (&Cluster, &Name), to: (&Cluster, &Name)) -> Result<()> {
    write.require_admin()?;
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
