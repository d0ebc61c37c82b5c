//! A source of charges that is not jobs reaches balances and monthly sums. The source is `books::charges::sample`.

use std::sync::Arc;

use bursar_domain::access::Scope;
use bursar_domain::{Calendar, Currency, Period};

use crate::books::charges;
use crate::reports::ledger::{self, BalanceQuery};
use crate::upkeep::centre_file;
use crate::{Caller, Throwaway, Who};

const CENTRE: &str = r#"
people = [{ username = "ada" }]
clusters = [{ name = "main" }]
projects = [{ name = "optics", pi = "ada" }]
centre = { slug = "example", name = "Example", time_zone = "UTC", admins = ["ada"] }
"#;

#[tokio::test]
async fn a_source_of_daily_charges_is_paid_for_like_jobs() {
    let at = |time| Calendar::in_zone("UTC").unwrap().parse_instant(time).unwrap();
    // An allocation that is limited to a cluster has its charges read singly, and any other by the day.
    for limit in ["", ", clusters = ['main']"] {
        let throwaway = Throwaway::new(Arc::new(move || at("2026-08-15"))).await.unwrap();
        let grant = format!(
            "key = 'g', account = 'optics', amount = 100, from = 2026-07-01, through = 2026-12-31{limit}"
        );
        let file = format!("{CENTRE}allocations = [{{ {grant} }}]");
        centre_file::apply(throwaway.bank(), file.as_bytes()).await.unwrap().commit().await.unwrap();
        let read = throwaway.bank().read(&Caller::new("example", Who::Operator)).await.unwrap();
        for (time, left) in [Some("2026-07-30T12:00"), Some("2026-07-31T12:00"), None]
            .into_iter()
            .zip(["90.00", "80.00", "70.00"])
        {
            let query = BalanceQuery { at: time.map(str::to_owned), ..BalanceQuery::default() };
            assert_eq!(
                ledger::balances(&read, &query).await.unwrap().rows[0].balance.amount.plain(),
                left,
                "{time:?}{limit}"
            );
        }
        let sums = async |period| {
            let months = charges::monthly(&read, &Scope::WholeCentre, &Currency::su(), period).await.unwrap();
            Vec::from_iter(months.iter().map(|month| month.charged.plain()))
        };
        assert_eq!(sums(Period::ALWAYS).await, ["20.00", "10.00"]);
        assert_eq!(sums(Period { start: at("2026-07-01"), end: at("2026-07-02") }).await, ["20.00"]);
        assert_eq!(sums(Period { start: at("2026-07-02"), end: at("2026-09-01") }).await, ["10.00"]);
    }
}
