//! Distinct id types. All but [`CentreId`] count from 1 in each centre and mean nothing outside it.

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "sea-orm", derive(sea_orm::DeriveValueType))]
        pub struct $name(pub i64);

        impl From<$name> for i64 {
            fn from(id: $name) -> i64 {
                id.0
            }
        }
    )*};
}

ids!(
    AccountId,
    AlertId,
    AllocationId,
    AttachmentId,
    CentreId,
    ClusterId,
    DepartmentId,
    DirectoryId,
    FilesystemId,
    HoldId,
    ImportId,
    MailId,
    PersonId,
    ProjectId,
    RequestId,
    ReservationId,
    RoundId,
    RuleId,
    RunId
);

impl ReservationId {
    /// The name by which a scheduler knows the reservation.
    pub fn name(self) -> String {
        format!("bursar-{}", self.0)
    }

    /// Reads a scheduler's name for a reservation. Returns `None` for one that is not Bursar's.
    pub fn named(name: &str) -> Option<Self> {
        name.strip_prefix("bursar-")?.parse().ok().map(Self).filter(|id| id.name() == name)
    }
}
