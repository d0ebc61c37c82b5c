//! The parts of a centre file about groups in the LDAP directory.

use std::collections::HashMap;

use bursar_domain::Name;
use serde::Deserialize;
use serde_json::{Value, json};
use toml::Spanned;

use super::Applier;
use super::syntax::Project;
use super::values::{Text, Within};
use crate::directory::accounts::{self, Account};
use crate::directory::ldap;
use crate::workflows::ldap::{Adoption, declare_group, keep_groups, set_followed_group};
use crate::{Error, Read, Result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct UnixGroup {
    name: Text<Name>,
    project: Spanned<Text<Name>>,
    gid: Option<Within<1_000, { i32::MAX }>>,
    /// Bursar made the group, and makes it again if it is missing.
    #[serde(default)]
    made: bool,
    remove_others: Option<bool>,
    #[serde(default)]
    released: bool,
}

impl Applier<'_> {
    pub(super) async fn followed_group(&self, wanted: &Project) -> Result<()> {
        let Some(text) = &wanted.follows_group else { return Ok(()) };
        let group: Option<Name> =
            Some(text.trim()).filter(|text| !text.is_empty()).map(str::parse).transpose()?;
        set_followed_group(
            self.write,
            &accounts::find(self.write, wanted.name.0.as_str()).await?,
            group.as_ref(),
        )
        .await
    }

    pub(super) async fn keeps_unix_groups(&self) -> Result<()> {
        match self.file.centre.get_ref().keep_unix_groups {
            Some(is_on) => keep_groups(self.write, is_on).await,
            None => Ok(()),
        }
    }

    pub(super) async fn unix_groups(&self, some: &[Spanned<UnixGroup>]) -> Result<()> {
        for group in some {
            let UnixGroup { name, project, gid, made, remove_others, released } = group.get_ref();
            if *made && gid.is_none() {
                return self.at(group, Err(Error::in_field("gid", "a group that Bursar made needs its GID")));
            }
            let (account, known) = (self.account(project).await?, gid.map(|gid| (gid.0.into(), !made)));
            let wanted = Adoption { name: name.0.clone(), removes_others: *remove_others };
            self.at(group, declare_group(self.write, &account, wanted, known, *released).await)?;
        }
        Ok(())
    }
}

pub(super) async fn export(read: &Read, accounts: &[Account], file: &mut Value) -> Result<()> {
    let names: HashMap<_, _> = accounts
        .iter()
        .filter(|own| own.is_main())
        .filter_map(|own| Some((own.project_id?, &own.name)))
        .collect();
    file["centre"]["keep_unix_groups"] = json!(ldap::state(read).await?.keeps_groups.then_some(true));
    file["unix_groups"] = (ldap::groups(read).await?.iter())
        .map(|row| json!({
            "name": row.name, "project": names[&row.project_id], "gid": row.gid, "made": (!row.is_adopted).then_some(true),
            "remove_others": row.removes_others, "released": row.is_released.then_some(true),
        }))
        .collect();
    Ok(())
}
