//! `bursar token`.

use bursar_bank::directory::credentials::{self, Owner, TokenRequest};
use bursar_bank::directory::{clusters, filesystems};
use bursar_bank::upkeep::operator::{self, Key};
use bursar_bank::{Bank, CredentialKind, Result, reports};

use super::{print_line, print_table};
use crate::cli::{Token, TokenOwner};
use crate::http::OPERATOR_TOKEN_PREFIX;
use crate::settings::Settings;

pub async fn token(bank: &Bank, settings: &Settings, command: Token) -> Result<()> {
    let owner = match &command {
        Token::List(output) => {
            let read = bank.read(&settings.operator(bank).await?).await?;
            return print_table(&reports::sign_in::tokens(&read, None).await?.table(), output.format);
        }
        Token::Create { owner: TokenOwner { operator: true, .. }, .. } => {
            return print_line(format!(
                "{OPERATOR_TOKEN_PREFIX}{}",
                operator::create_key(bank, Key::Token).await?
            ));
        }
        Token::Revoke(TokenOwner { operator: true, .. }) => {
            return print_line(format!("{} revoked", operator::revoke_keys(bank).await?));
        }
        Token::Create { owner, .. } | Token::Revoke(owner) => owner,
    };
    let (write, cluster, filesystem) =
        (bank.write(&settings.operator(bank).await?).await?, &mut None, &mut None);
    let owner = match (&owner.user, &owner.filesystem) {
        (Some(username), _) => Owner::Person(username),
        (_, Some(name)) => Owner::Filesystem(filesystem.insert(filesystems::find(&write, name).await?)),
        _ => Owner::Cluster(cluster.insert(clusters::choose(&write, owner.cluster.as_deref()).await?)),
    };
    let line = match &command {
        Token::Create { write: may_write, login, label, days, .. } => {
            let kind = match (owner, may_write, login) {
                (Owner::Person(_), true, _) => CredentialKind::Write,
                (Owner::Person(_), false, _) => CredentialKind::Read,
                (Owner::Filesystem(_), ..) => CredentialKind::Storage,
                (Owner::Cluster(_), _, true) => CredentialKind::Login,
                (Owner::Cluster(_), _, false) => CredentialKind::Scheduler,
            };
            credentials::create_token(&write, TokenRequest { owner, kind, label: label.clone(), days: *days })
                .await?
        }
        _ => format!("{} revoked", credentials::revoke_tokens(&write, owner).await?),
    };
    write.commit().await?;
    print_line(line)
}
