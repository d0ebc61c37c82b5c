//! Enums as the fields of rows. The OpenAPI document lists the values of each.

use bursar_domain::access::Role;
use bursar_domain::admission::Mode;
use bursar_domain::admission::caps::Per;
use bursar_domain::books::recurring::Every;
use bursar_domain::books::{AtEnd, EntryKind};
use bursar_domain::outcomes::{FieldKind, ReviewState};
use bursar_domain::pace::Span;
use bursar_domain::priority::{Basis, Mark};
use bursar_domain::pull_back::Against;
use bursar_domain::{alerts, requests, storage};

use crate::{
    Audience, BrakeState, ClaimIs, CredentialKind, Departure, ImportState, JoinState, PullBackState,
    ReservationState,
};

/// Lets an enum be a field of a row. Programs get its `Display` text, and people its label.
///
/// - `choices!(Role { Pi, Member }, Role::label)` takes the labels from a function.
/// - `choices!(Basis { FairShare => "By fair share" })` gives them here.
///
/// It fails to compile if a variant is left out.
macro_rules! choices {
    ($type:ty { $($variant:ident => $label:literal),+ $(,)? }) => {
        choices!($type { $($variant),+ }, |own| match own { $(Self::$variant => $label),+ });
    };
    ($type:ty { $($variant:ident),+ $(,)? } , $label:expr) => {
        impl $crate::tables::CellValue for $type {
            const TYPE: $crate::tables::ValueType = $crate::tables::ValueType::of(
                $crate::tables::Json::Choice(|| [$(Self::$variant),+].iter().map(Self::to_string).collect()),
            );

            fn cell(&self) -> $crate::tables::table::Cell {
                let code = match self { $(Self::$variant)|+ => self.to_string() };
                let label: fn(Self) -> &'static str = $label;
                $crate::tables::table::Value::Term(Some(code), label(*self)).into()
            }
        }
    };
}

pub(crate) use choices;

choices!(FieldKind { Text => "Text", Number => "Number", Date => "Date", Choice => "Choice" });
choices!(ReviewState { UpToDate => "Up to date", Due => "Due", Overdue => "Overdue" });
choices!(AtEnd {
    Return => "Returns to the budget",
    Lapse => "Expires",
    RollOver => "Rolls over",
});
choices!(ClaimIs {
    Username => "Their username",
    Email => "Their email address",
});
choices!(CredentialKind {
    PrintedLink => "Printed link",
    MailedLink => "Emailed link",
    Invitation => "Invitation",
    Read => "Personal, read only",
    Write => "Personal, read and write",
    Scheduler => "Scheduler",
    Login => "Login node",
    Storage => "Snapshots of a file system",
});
choices!(ImportState {
    Running => "Running",
    Done => "Done",
    Failed => "Failed",
    Interrupted => "Interrupted",
    Previewed => "Preview only",
    Undone => "Undone",
});
choices!(Every { Month => "Each month", Quarter => "Each quarter", Year => "Each year", Once => "Once" });
choices!(Mark {
    High => "High",
    Normal => "Normal",
    Low => "Low",
});
choices!(Mode {
    Enforce => "Enforce",
    Warn => "Warn",
    Observe => "Observe",
});
choices!(Per {
    Month => "Each month",
    Quarter => "Each quarter",
    Allocation => "Whole allocation",
});
choices!(Span {
    Quarter => "Quarter",
    Month => "Month",
    Allocation => "Whole allocation",
});
choices!(requests::Kind {
    New => "New allocation",
    Supplement => "Supplement",
    Extension => "Extension",
    Renewal => "Renewal",
    Storage => "Storage",
});
choices!(EntryKind {
    Cover => "Debt covered",
    Overrun => "Overspending paid by the budget",
    Carry => "Debt carried forward",
    WriteOff => "Debt written off",
    Return => "Returned to the budget",
    RollOver => "Rolled over",
    Lapse => "Expired",
    Grant => "Allocated",
    Part => "Allocated from a budget",
    TopUp => "Monthly top-up",
    Opening => "Opening balance",
    Deposit => "Deposit",
    Withdrawal => "Withdrawal",
    Transfer => "Transfer",
    Charge => "Jobs",
});
choices!(bursar_domain::rates::Combine {
    Sum => "All resources together",
    Max => "The dearest resource",
});
choices!(
    alerts::Kind {
        Empty,
        MonthlyLimit,
        FundCodes,
        Billing,
        Pace,
        Forecast,
        Queue,
        Low,
        Member,
        Ending,
        Unused,
        StuckJob,
        IdleGpu,
        IdleJob,
        Silent,
        OverQuota,
        NearlyFull,
        QuotaEnding,
        NoSnapshots,
        MissingDirectories
    },
    Self::label
);
choices!(
    requests::State { Draft, Submitted, InReview, Returned, Decided, Awarded, Declined, Withdrawn },
    Self::label
);
choices!(
    Role { Scheduler, Reviewer, Deputy, Chair, Viewer, Officer, Student, Member, Manager, Pi, Admin },
    Self::label
);
choices!(Basis {
    FairShare => "Time waited and fair share, in equal parts",
    Allocation => "Time waited and size of allocation, in equal parts",
    Scheduler => "The scheduler's own rules",
});
choices!(ReservationState {
    Asked => "Awaiting approval",
    Approved => "Approved",
    Charged => "Charged",
    Declined => "Declined",
    Cancelled => "Cancelled",
    Failed => "Failed",
});
choices!(BrakeState {
    Waiting => "Waiting for an answer",
    Lifted => "May go on",
    Kept => "Kept to the limit",
});
choices!(Audience { Everyone => "Everyone", Pis => "PIs and managers", Cluster => "A cluster's users" });

choices!(Departure {
    LastDay => "Their last day passed",
    TermEnded => "The term ended",
    Removed => "They were removed",
    LeftGroup => "They left the group",
});

choices!(JoinState {
    Waiting => "Waiting for an answer",
    Approved => "Approved",
    Declined => "Declined",
    Withdrawn => "Withdrawn",
});

choices!(Against {
    Allocation => "The whole allocation",
    Time => "Even spending",
    Plan => "The PI's plan",
});
choices!(PullBackState {
    Warned => "Warned",
    ExemptionAsked => "Exemption asked for",
    ExemptionDeclined => "Exemption declined",
    Exempt => "Exempt",
    Spared => "Nothing was taken",
    Withdrawn => "The rule was removed",
    PulledBack => "Pulled back",
});

choices!(storage::System { Lustre => "Lustre", Gpfs => "GPFS", Zfs => "ZFS" });
choices!(storage::Billing { Use => "Space used", Quota => "Quota", None => "Nothing" });
choices!(storage::Counted { Directory => "Directories", Group => "Groups", User => "Users" });
