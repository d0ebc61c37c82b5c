//! Moving funds and refunding, with an admin's token that may write.

use axum::extract::State;
use axum::http::StatusCode;
use bursar_bank::credentials::Kind;
use bursar_bank::funding::{self, Movement, Side};
use bursar_bank::{Write, accounts, centres, runs};
use bursar_domain::{Amount, Invalid, Name, RunId};
use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::extract::{Bearer, Body};
use super::{Api, Problem};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MovementBody {
    /// Of your choosing. A second call with the same key does nothing, for 60 days.
    key: String,
    /// An account. With none, it is a deposit.
    from: Option<String>,
    /// An account. With none, it is a withdrawal.
    to: Option<String>,
    #[schema(value_type = f64)]
    amount: Box<RawValue>,
    currency: Option<String>,
    reason: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RefundBody {
    /// Of your choosing. A second call with the same key does nothing, for 60 days.
    key: String,
    job_id: Option<String>,
    cluster: Option<String>,
    /// Bursar's number of one run, in place of the id of a job that had several.
    run: Option<i64>,
    /// By default all that is charged, in every currency.
    #[schema(value_type = Option<f64>)]
    amount: Option<Box<RawValue>>,
    currency: Option<String>,
    reason: String,
}

fn parsed<T: std::str::FromStr<Err = Invalid>>(field: &str, text: &str) -> Result<T, Problem> {
    text.parse().map_err(|cause| Problem::in_field(field, cause))
}

/// From its own digits, whether it is a number or a string.
fn amount(json: &RawValue) -> Result<Amount, Problem> {
    parsed("amount", json.get().trim_matches('"'))
}

/// `None` if the key has been used.
async fn begin(api: &Api, bearer: &Bearer, call: &str, key: &str) -> Result<Option<Write>, Problem> {
    let write =
        api.bank.write(bearer.of_kind(&[Kind::WritingToken], "a personal token that may write")?).await?;
    let key = format!("{call} {:?} {}", bearer.caller.who, parsed::<Name>("key", key)?);
    Ok(write.is_first_use_of(&key).await?.then_some(write))
}

/// Deposit, withdraw or transfer
#[utoipa::path(post, path = "/api/v1/movements", tag = "funds", request_body = MovementBody, responses((status = 204, description = "It is done, now or before")))]
pub async fn move_funds(
    State(api): State<Api>,
    bearer: Bearer,
    Body(body): Body<MovementBody>,
) -> Result<StatusCode, Problem> {
    let (amount, reason) = (amount(&body.amount)?, parsed("reason", &body.reason)?);
    if let Some(write) = begin(&api, &bearer, "movement", &body.key).await? {
        let find = async |field: &str, name: &Option<String>| match name {
            Some(name) => {
                Ok::<_, Problem>(Some(accounts::find(&write, parsed::<Name>(field, name)?.as_str()).await?))
            }
            None => Ok(None),
        };
        let sides = [find("from", &body.from).await?, find("to", &body.to).await?];
        let [from, to] = sides
            .each_ref()
            .map(|account| account.as_ref().map(|account| Side { account, allocation: None }));
        let currency = centres::currency(&write, body.currency.as_deref()).await?;
        funding::move_funds(&write, Movement { from, to, amount, currency, reason }).await?;
        write.commit().await?;
    }
    Ok(StatusCode::NO_CONTENT)
}

/// Refund a job, in whole or in part
#[utoipa::path(post, path = "/api/v1/refunds", tag = "funds", request_body = RefundBody, responses((status = 204, description = "It is done, now or before")))]
pub async fn refund(
    State(api): State<Api>,
    bearer: Bearer,
    Body(body): Body<RefundBody>,
) -> Result<StatusCode, Problem> {
    let (amount, reason) = (body.amount.as_deref().map(amount).transpose()?, parsed("reason", &body.reason)?);
    if let Some(write) = begin(&api, &bearer, "refund", &body.key).await? {
        let run = match (body.run, &body.job_id) {
            (Some(number), None) => RunId(number),
            (None, Some(job_id)) => {
                runs::find(&write, body.cluster.as_deref(), parsed::<Name>("job_id", job_id)?.as_str())
                    .await?
            }
            _ => return Err(Problem::in_field("job_id", "give either it or run")),
        };
        let currency = centres::currency(&write, body.currency.as_deref()).await?;
        runs::refund(&write, run, amount.map(|amount| (currency, amount)), &reason).await?;
        write.commit().await?;
    }
    Ok(StatusCode::NO_CONTENT)
}
