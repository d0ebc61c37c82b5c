//! A project's pages.

use super::paths;

paths! {
    ProjectPath { centre: String, name: String } = "/{centre}/projects/{name}";
    ProjectAlertsPath { centre: String, name: String } = "/{centre}/projects/{name}/alerts";
    BillingPath { centre: String, name: String } = "/{centre}/projects/{name}/billing";
    CapPath { centre: String, name: String } = "/{centre}/projects/{name}/cap";
    FundingPath { centre: String, name: String } = "/{centre}/projects/{name}/funding";
    ProjectJobsPath { centre: String, name: String } = "/{centre}/projects/{name}/jobs";
    MembersPath { centre: String, name: String } = "/{centre}/projects/{name}/members";
    PlanPath { centre: String, name: String } = "/{centre}/projects/{name}/plan";
    PlannedBurstPath { centre: String, name: String } = "/{centre}/projects/{name}/planned";
    QuarterPath { centre: String, name: String } = "/{centre}/projects/{name}/quarter";
    ReservationsPath { centre: String, name: String } = "/{centre}/projects/{name}/reservations";
    StatementPath { centre: String, name: String } = "/{centre}/projects/{name}/statement";
    ProjectStatsPath { centre: String, name: String } = "/{centre}/projects/{name}/stats";
}
