//! A project's pages.

use bursar_bank::workflows::alerts::Health;

use super::{Address, paths};

paths! {
    ProjectPath { centre: String, name: String } = "/{centre}/projects/{name}";
    ProjectAlertsPath { centre: String, name: String } = "/{centre}/projects/{name}/alerts";
    BillingPath { centre: String, name: String } = "/{centre}/projects/{name}/billing";
    CapPath { centre: String, name: String } = "/{centre}/projects/{name}/cap";
    LookUpPath { centre: String, name: String } = "/{centre}/projects/{name}/directory";
    FundingPath { centre: String, name: String } = "/{centre}/projects/{name}/funding";
    GiveBackPath { centre: String, name: String } = "/{centre}/projects/{name}/give-back";
    AskExemptionPath { centre: String, name: String, pull_back: String } = "/{centre}/projects/{name}/pull-backs/{pull_back}/ask-exemption";
    ProjectJobsPath { centre: String, name: String } = "/{centre}/projects/{name}/jobs";
    MembersPath { centre: String, name: String } = "/{centre}/projects/{name}/members";
    OutcomesPath { centre: String, name: String } = "/{centre}/projects/{name}/outcomes";
    AnnualReviewPath { centre: String, name: String } = "/{centre}/projects/{name}/annual-review";
    PlanPath { centre: String, name: String } = "/{centre}/projects/{name}/plan";
    PlannedBurstPath { centre: String, name: String } = "/{centre}/projects/{name}/planned";
    QuarterPath { centre: String, name: String } = "/{centre}/projects/{name}/quarter";
    ReservationsPath { centre: String, name: String } = "/{centre}/projects/{name}/reservations";
    StatementPath { centre: String, name: String } = "/{centre}/projects/{name}/statement";
    StoragePath { centre: String, name: String } = "/{centre}/projects/{name}/storage";
    ProjectStatsPath { centre: String, name: String } = "/{centre}/projects/{name}/stats";
}

impl GiveBackPath {
    /// Returns the page with an amount filled in, if the project has funds that it could spare.
    pub(crate) fn suggesting(centre: &str, health: &Health) -> Option<Address> {
        let (pot, amount) = health.to_give_back()?;
        let page = Address::at(Self::new(centre, &health.account.name));
        Some(
            page.with("allocation", Some(&pot.allocation.key))
                .with("amount", Some(bursar_domain::grouped(amount.exact()))),
        )
    }
}
