//! Moving a department within the centre's tree.

use bursar_domain::Name;
use bursar_domain::access::Scope;
use bursar_macros::use_case;

use crate::books::funding::Funder;
use crate::directory::departments;
use crate::{Result, Write};

/// Moves a department under another, or to the top. Its projects may then come under other recurring allocations.
#[use_case]
pub async fn set_parent(write: &Write, name: &Name, parent: Option<&Name>) -> Result<()> {
    departments::set_parent(write, name, parent).await?;
    Funder::new(write).finish_with_rules(&Scope::WholeCentre, "a department was moved").await
}
