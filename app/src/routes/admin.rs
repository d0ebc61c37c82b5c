//! The admin's pages.

use super::paths;

paths! {
    AdminPath { centre: String } = "/{centre}/admin";
    AdminAnnouncementsPath { centre: String } = "/{centre}/admin/announcements";
    AdminAuditPath { centre: String } = "/{centre}/admin/audit";
    AdminBillingPath { centre: String } = "/{centre}/admin/billing";
    AdminClustersPath { centre: String } = "/{centre}/admin/clusters";
    AdminCommitteesPath { centre: String } = "/{centre}/admin/committees";
    AdminDepartmentsPath { centre: String } = "/{centre}/admin/departments";
    AdminDirectoryPath { centre: String } = "/{centre}/admin/directory";
    DirectoryDryRunPath { centre: String } = "/{centre}/admin/directory-dry-run";
    ExportPath { centre: String } = "/{centre}/admin/export";
    AdminFundingPath { centre: String } = "/{centre}/admin/funding";
    AdminForecastsPath { centre: String } = "/{centre}/admin/forecasts";
    AdminHoldsPath { centre: String } = "/{centre}/admin/holds";
    ImportsPath { centre: String } = "/{centre}/admin/imports";
    ImportPath { centre: String, import: i64 } = "/{centre}/admin/imports/{import}";
    AdminInvoicesPath { centre: String } = "/{centre}/admin/invoices";
    AdminLedgerPath { centre: String } = "/{centre}/admin/ledger";
    MovingOverPath { centre: String } = "/{centre}/admin/moving-over";
    AdminOutcomesPath { centre: String } = "/{centre}/admin/outcomes";
    AnnualReportPath { centre: String } = "/{centre}/admin/annual-report";
    AdminPeoplePath { centre: String } = "/{centre}/admin/people";
    AdminPersonPath { centre: String, username: String } = "/{centre}/admin/people/{username}";
    AdminPlansPath { centre: String } = "/{centre}/admin/plans";
    AdminProjectsPath { centre: String } = "/{centre}/admin/projects";
    ProviderPath { centre: String, provider: String } = "/{centre}/admin/providers/{provider}";
    AdminRatesPath { centre: String } = "/{centre}/admin/rates";
    AdminRefundsPath { centre: String } = "/{centre}/admin/refunds";
    AdminReservationsPath { centre: String } = "/{centre}/admin/reservations";
    AdminSettingsPath { centre: String } = "/{centre}/admin/settings";
    AdminStoragePath { centre: String } = "/{centre}/admin/storage";
    FilesystemPath { centre: String, filesystem: String } = "/{centre}/admin/storage/{filesystem}";
    QuotaCommandsPath { centre: String, filesystem: String } = "/{centre}/admin/storage/{filesystem}/commands";
    AdminSignInPath { centre: String } = "/{centre}/admin/sign-in";
    AdminTermsPath { centre: String } = "/{centre}/admin/terms-of-use";
    AdminWithoutProjectPath { centre: String } = "/{centre}/admin/without-project";
}
