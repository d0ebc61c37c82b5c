//! A centre's general pages, and the steps of signing in.

use super::paths;

paths! {
    HomePath { centre: String } = "/{centre}";
    AlertsPath { centre: String } = "/{centre}/alerts";
    ClustersPath { centre: String } = "/{centre}/clusters";
    ClusterPath { centre: String, cluster: String } = "/{centre}/clusters/{cluster}";
    CalendarPath { centre: String, cluster: String } = "/{centre}/clusters/{cluster}/calendar";
    CalendarFeedPath { centre: String, cluster: String, secret: String } = "/{centre}/clusters/{cluster}/calendar/{secret}";
    ClusterSetUpPath { centre: String, cluster: String } = "/{centre}/clusters/{cluster}/set-up";
    QueuePath { centre: String, cluster: String } = "/{centre}/clusters/{cluster}/queue";
    EnterPath { centre: String } = "/{centre}/enter";
    EstimatePath { centre: String } = "/{centre}/estimate";
    GpusPath { centre: String } = "/{centre}/gpus";
    InvoicePath { centre: String, invoice: String } = "/{centre}/invoices/{invoice}";
    InvoicePdfPath { centre: String, invoice: String } = "/{centre}/invoices/{invoice}/pdf";
    JobsPath { centre: String } = "/{centre}/jobs";
    JobPath { centre: String, id: i64 } = "/{centre}/jobs/{id}";
    RefundPath { centre: String, run: String } = "/{centre}/jobs/{run}/refund";
    JoinPath { centre: String } = "/{centre}/join";
    ClassLinkPath { centre: String, secret: String } = "/{centre}/join/{secret}";
    JoinAnswerPath { centre: String, token: String } = "/{centre}/join-request/{token}";
    LogoPath { centre: String } = "/{centre}/logo";
    MailListPath { centre: String } = "/{centre}/mail";
    MailPath { centre: String, id: i64 } = "/{centre}/mail/{id}";
    MePath { centre: String } = "/{centre}/me";
    PreferencesPath { centre: String } = "/{centre}/me/preferences";
    /// Each provider has its own callback, so that one cannot answer for another.
    CallbackPath { centre: String, provider: String } = "/{centre}/providers/{provider}/callback";
    StartPath { centre: String, provider: String } = "/{centre}/providers/{provider}/start";
    SearchPath { centre: String } = "/{centre}/search";
    SignInPath { centre: String } = "/{centre}/sign-in";
    LinkPath { centre: String, secret: String } = "/{centre}/sign-in/{secret}";
    SignOutPath { centre: String } = "/{centre}/sign-out";
    StatsPath { centre: String } = "/{centre}/stats";
    TermsPath { centre: String } = "/{centre}/terms-of-use";
    ThemePath { centre: String } = "/{centre}/theme.css";
    UnsubscribePath { centre: String, token: String } = "/{centre}/unsubscribe/{token}";
    WastePath { centre: String } = "/{centre}/waste";
    BrakeLinkPath { centre: String, token: String } = "/{centre}/weekly-limit/{token}";
    WorkloadPath { centre: String } = "/{centre}/workload";
}
