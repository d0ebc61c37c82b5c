//! Enums as the fields of rows. The OpenAPI document lists the values of each.

use bursar_domain::access::Role;
use bursar_domain::admission::Mode;
use bursar_domain::admission::caps::Per;
use bursar_domain::books::{AtEnd, EntryKind};
use bursar_domain::pace::Span;
use bursar_domain::priority::{Basis, Mark};
use bursar_domain::{alerts, requests};

use crate::{ClaimIs, CredentialKind, ImportState, ReservationState};

/// Lets an enum be a field of a row. Programs get its `Display` text. So do people, unless it has labels.
///
/// - `choices!(Mode { Enforce, Warn })` has no labels.
/// - `choices!(Role { Pi, Member }, Role::label)` takes them from a function.
/// - `choices!(Basis { FairShare => "By fair share" })` gives them here.
///
/// It fails to compile if a variant is left out.
macro_rules! choices {
    ($type:ty { $($variant:ident => $label:literal),+ $(,)? }) => {
        choices!($type { $($variant),+ }, |own| match own { $(Self::$variant => $label),+ });
    };
    ($type:ty { $($variant:ident),+ $(,)? } $(, $label:expr)?) => {
        impl $crate::tables::CellValue for $type {
            const TYPE: $crate::tables::ValueType = $crate::tables::ValueType::of(
                $crate::tables::Json::Choice(|| [$(Self::$variant),+].iter().map(Self::to_string).collect()),
            );

            fn cell(&self) -> $crate::tables::table::Cell {
                let code = match self { $(Self::$variant)|+ => self.to_string() };
                $(
                    let label: fn(Self) -> &'static str = $label;
                    let code = $crate::tables::table::Value::Term(Some(code), label(*self));
                )?
                code.into()
            }
        }
    };
}

pub(crate) use choices;

choices!(AtEnd { Return, Lapse, RollOver });
choices!(ClaimIs { Username, Email });
choices!(CredentialKind { PrintedLink, MailedLink, Invitation, Read, Write, Scheduler, Login });
choices!(ImportState { Running, Done, Failed, Interrupted, Previewed, Undone });
choices!(Mark { High, Normal, Low });
choices!(Mode { Enforce, Warn, Observe });
choices!(Per { Month, Quarter, Allocation });
choices!(Span { Quarter, Month, Allocation });
choices!(requests::Kind { New, Supplement, Extension, Renewal });
choices!(EntryKind {
    Cover,
    Overrun,
    Carry,
    WriteOff,
    Return,
    RollOver,
    Lapse,
    Grant,
    Part,
    TopUp,
    Opening,
    Deposit,
    Withdrawal,
    Transfer,
    Charge,
});
choices!(alerts::Kind { Empty, Pace, Forecast, Low, Member, Ending, IdleJob, Silent }, Self::label);
choices!(
    requests::State { Draft, Submitted, InReview, Returned, Decided, Awarded, Declined, Withdrawn },
    Self::label
);
choices!(
    Role { Scheduler, Reviewer, Deputy, Chair, Viewer, Officer, Student, Member, Manager, Pi, Admin },
    Self::label
);
choices!(Basis {
    FairShare => "Half waiting, and half fair share",
    Allocation => "Half waiting, and half size of allocation",
    Scheduler => "The scheduler's own rules",
});
choices!(ReservationState {
    Asked => "Asked",
    Approved => "Approved",
    Charged => "Charged",
    Declined => "Declined",
    Cancelled => "Cancelled",
    Failed => "Failed",
});
