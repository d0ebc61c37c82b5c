//! A project's members, caps and weekly limit.

use bursar_bank::directory::accounts::Holder;
use bursar_bank::reports::joining::JoiningRow;
use bursar_bank::reports::projects::{BrakedRow, FormerMemberRow, MemberRow, ProjectRow};
use bursar_bank::{keys, reports};
use bursar_domain::access::Role;

use super::{Project, Tab};
use crate::actions::{brake, joining, last_days, ldap, members, projects};
use crate::listings;
use crate::listings::membership::{FORMER_MEMBERS, JOIN_REQUESTS, JOINING};
use crate::pages::panel::{Layout, Panel, Panels, action_link, rows_where};
use crate::portal::visit::Visit;
use crate::routes::MembersPath;
use crate::ui::error_page::PageResult;
use crate::ui::html::html;
use crate::ui::table;

const DETAILS: Panel = Panel {
    layout: Layout::Facts,
    hidden: keys!(ProjectRow: name, personal),
    buttons: &[
        action_link("Edit or move", &projects::EDIT),
        action_link("Rename", &projects::RENAME),
        action_link("Close", &projects::CLOSE).when(rows_where!(|row: ProjectRow| !row.closed)),
        action_link("Reopen", &projects::REOPEN).when(rows_where!(|row: ProjectRow| row.closed)),
    ],
    ..Panel::of("project", &listings::PROJECTS)
};

static OF_A_PROJECT: [Panel; 6] = [
    Panel {
        layout: Layout::Prose,
        row_actions: &[action_link("Approve", &joining::APPROVE), action_link("Decline", &joining::DECLINE)],
        ..Panel::of("join-requests", &JOIN_REQUESTS)
    },
    Panel {
        hidden: keys!(MemberRow: email, with_term),
        rare: keys!(MemberRow: awaits_confirmation, through, from_group),
        buttons: &[
            action_link("Add members", &members::ENROL),
            action_link("Set last days", &last_days::SET_MANY),
            action_link("Remove members", &last_days::REMOVE_MANY),
            action_link("Set a cap for everyone", &members::CAP),
            action_link("Divide the funds", &members::DIVIDE),
            action_link("Weekly limit", &brake::SET),
        ],
        row_actions: &[
            action_link("Set a cap", &members::CAP),
            action_link("Change role", &members::SET_ROLE)
                .when(rows_where!(|row: MemberRow| row.role != Role::Pi)),
            action_link("Last day", &last_days::SET).when(rows_where!(|row: MemberRow| row.role != Role::Pi)),
            action_link("Make default", &members::MAKE_DEFAULT)
                .when(rows_where!(|row: MemberRow| row.is_default.0 == Some(false))),
            action_link("Invite again", &members::INVITE_AGAIN).when(rows_where!(|row: MemberRow| row.role
                != Role::Pi
                && matches!(row.email.0, Some(Some(_))))),
            action_link("Remove", &members::REMOVE).when(rows_where!(|row: MemberRow| row.role != Role::Pi)),
        ],
        ..Panel::of("members", &listings::MEMBERS)
    },
    Panel {
        row_actions: &[action_link("Change", &members::CAP), action_link("Remove", &members::REMOVE_CAP)],
        ..Panel::of("caps", &listings::CAPS)
    },
    Panel {
        layout: Layout::Facts,
        heading: Some("Joining and leaving"),
        hidden: keys!(JoiningRow: class),
        buttons: &[
            action_link("Set the term", &last_days::SET_TERM).when(rows_where!(|row: JoiningRow| row.class)),
            action_link("Make a join link", &joining::MAKE_LINK)
                .when(rows_where!(|row: JoiningRow| row.class && row.join_link.0.is_none())),
            action_link("Replace the link", &joining::MAKE_LINK)
                .when(rows_where!(|row: JoiningRow| row.join_link.0.is_some())),
            action_link("Turn the link off", &joining::END_LINK)
                .when(rows_where!(|row: JoiningRow| row.join_link.0.is_some())),
            action_link("List or unlist", &joining::SET_LISTED),
            action_link("Follow a group", &ldap::FOLLOW).for_ldap(),
            action_link("Stop following", &ldap::STOP_FOLLOWING)
                .when(rows_where!(|row: JoiningRow| row.group.0.is_some())),
        ],
        ..Panel::of("joining", &JOINING)
    },
    Panel {
        row_actions: &[action_link("Extend", &last_days::BRING_BACK)
            .when(rows_where!(|row: FormerMemberRow| row.cause.is_by_date()))],
        ..Panel::of("former-members", &FORMER_MEMBERS)
    },
    DETAILS,
];

static BRAKE: [Panel; 2] = [
    Panel {
        hidden: keys!(BrakedRow: currency),
        rare: keys!(BrakedRow: ends_at, used, limit),
        row_actions: &[action_link("Answer", &brake::ANSWER)],
        ..Panel::of("braked", &listings::alerts::BRAKED)
    },
    Panel {
        layout: Layout::Facts,
        buttons: &[
            action_link("Change or remove the limit", &brake::SET),
            action_link("Let a member go past it", &brake::ANSWER),
        ],
        ..Panel::of("weekly-limit", &listings::alerts::BRAKE)
    },
];

static OF_A_PERSON: [Panel; 1] = [DETAILS];

pub(crate) async fn show(path: MembersPath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let project = Project::find(&visit, &read, &path.name).await?;
    let panels: &[Panel] = match project.account.holder {
        Holder::Project => &OF_A_PROJECT,
        Holder::Person => &OF_A_PERSON,
        Holder::Department | Holder::Committee | Holder::Nobody => &[],
    };
    let panels = Panels::load(&visit, &read, &project.path, panels).await?;
    let has_brake = project.account.brake_percent.is_some();
    let brake = Panels::load(&visit, &read, &project.path, if has_brake { &BRAKE } else { &[] }).await?;
    if let Some(file) =
        table::download(&visit, &project.account.name, &[panels.tables(), brake.tables()].concat())?
    {
        return Ok(file);
    }
    let idle = reports::projects::never_ran(&read, &project.account).await?;
    let with_own_cap = bursar_bank::directory::projects::capped_members(&read, &project.account).await?;
    let finding = (project.account.is_class && !project.is_student).then(|| {
        let students = project.members.iter().filter(|member| member.role == Role::Member);
        let (all, capped) =
            (students.clone().count(), students.filter(|member| with_own_cap.contains(&member.id)).count());
        let cap = match capped {
            _ if project.account.has_cap_for_all() || (capped == all && all > 0) => {
                "Every student has a cap."
            }
            0 => "There is no cap for the students yet.",
            _ => "Only some students have a cap.",
        };
        let text = format!("Students who have run a job: {} of {all}. {cap}", all - idle);
        html! { <h2>{text}</h2> }
    });
    Ok(project.render(
        Tab::Members,
        None,
        html! {
            {finding}
            {brake.view()}
            {panels.view()}
        },
    ))
}
