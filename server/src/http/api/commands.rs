//! The users' commands, run for someone who has no access to the database.

use axum::Json;
use axum::extract::State;
use bursar_bank::Error;
use clap::Parser;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::extract::{Bearer, Body};
use super::{Api, Problem};
use crate::users::{self, Printed, UserCommand};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CommandLine {
    #[schema(example = json!(["gbalance", "-h"]))]
    pub arguments: Vec<String>,
}

#[derive(Parser)]
#[command(name = "bursar", no_binary_name = true)]
struct Arguments {
    #[command(subcommand)]
    command: UserCommand,
}

/// Run one of the users' commands
///
/// It takes a personal token, or a login token with `Bursar-User`.
#[utoipa::path(post, path = "/api/v1/commands", tag = "commands", request_body = CommandLine,
    responses((status = 200, description = "What it prints", body = Printed)))]
pub(super) async fn run(
    State(api): State<Api>,
    bearer: Bearer,
    body: Result<Body<CommandLine>, Problem>,
) -> Result<Json<Printed>, Problem> {
    let (caller, Body(line)) = (bearer.usage_reader()?, body?);
    if line.arguments.iter().any(|argument| argument.contains('\0')) {
        return Err(Problem::in_field("arguments", "one contains a null character"));
    }
    let Arguments { command } =
        Arguments::try_parse_from(&line.arguments).map_err(|cause| Error::in_field("arguments", cause))?;
    let read = api.bank().read(caller).await?;
    let username = read.person().map(|person| person.username.clone());
    Ok(Json(users::run(&read, username.as_deref(), command, Some(api.portal.public_url())).await?))
}
