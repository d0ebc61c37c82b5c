//! Bursar's note in a job's `AdminComment`. Slurm keeps it with the job and no user can write it, so it is also how
//! the agent knows its own holds from those of an admin. The site's own text stays beside it.

const OPENING: &str = "[Bursar: ";
const WAITING: &str = "held until it may run. The command why says more.";
const AT_SUBMISSION: &str = "held at submission. The command why says more.";
const STUCK: &str = "held, and waiting will not help it. The command why says more.";
const TURNED_BACK: &str = "turned back";
const NO_REQUEUE: &str = " despite --no-requeue";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Note {
    /// The submit check has held the job. Slurm shows that as a hold by its user, until the agent holds it anew.
    AtSubmission,
    Waiting,
    Stuck,
    /// The prolog has requeued the job. If the job forbade that, it must be made to forbid it again.
    TurnedBack {
        reason: String,
        forbade_requeue: bool,
    },
}

impl Note {
    pub fn is_hold(&self) -> bool {
        matches!(self, Self::AtSubmission | Self::Waiting | Self::Stuck)
    }
}

#[derive(Default)]
pub struct AdminComment {
    of_site: String,
    pub note: Option<Note>,
}

impl AdminComment {
    pub fn parse(text: &str) -> Self {
        let parts = text.split_once(OPENING).and_then(|(before, rest)| Some((before, rest.split_once(']')?)));
        let Some((before, (own, after))) = parts else {
            return Self { of_site: text.to_owned(), note: None };
        };
        let note = match own.strip_prefix(TURNED_BACK).and_then(|rest| rest.split_once(". ")) {
            Some((how, reason)) => {
                Note::TurnedBack { reason: reason.to_owned(), forbade_requeue: how == NO_REQUEUE }
            }
            None if own == AT_SUBMISSION => Note::AtSubmission,
            None if own == STUCK => Note::Stuck,
            None => Note::Waiting,
        };
        Self { of_site: [before.strip_suffix(' ').unwrap_or(before), after].concat(), note: Some(note) }
    }

    /// Returns the settings for `scontrol update` that replace the note with another, or with none.
    pub fn settings_for(&self, next: Option<&Note>) -> Vec<String> {
        let own = next.map(|note| match note {
            Note::AtSubmission => format!("{OPENING}{AT_SUBMISSION}]"),
            Note::Waiting => format!("{OPENING}{WAITING}]"),
            Note::Stuck => format!("{OPENING}{STUCK}]"),
            Note::TurnedBack { reason, forbade_requeue } => {
                format!(
                    "{OPENING}{TURNED_BACK}{}. {}]",
                    if *forbade_requeue { NO_REQUEUE } else { "" },
                    reason.replace(']', ")")
                )
            }
        });
        let parts =
            Vec::from_iter(Some(self.of_site.clone()).filter(|text| !text.is_empty()).into_iter().chain(own));
        let lifts_ban =
            |note: Option<&Note>| matches!(note, Some(Note::TurnedBack { forbade_requeue: true, .. }));
        let requeue = (lifts_ban(next) || lifts_ban(self.note.as_ref()))
            .then(|| format!("Requeue={}", u8::from(lifts_ban(next))));
        requeue.into_iter().chain([format!("AdminComment={}", parts.join(" "))]).collect()
    }
}
