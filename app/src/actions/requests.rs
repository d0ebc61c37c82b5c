//! What an applicant does with a request.

use bursar_bank::Result;
use bursar_bank::reports::requests::RequestRow;
use bursar_bank::workflows::requests::{self, Draft, Request};

use bursar_domain::storage::Size;

use super::funding::CURRENCY;
use super::{Action, ActionContext, DEFAULTS, OpensOn, Outcome, Requires, Verb, run, subject};
use crate::listings;
use crate::routes::{
    CommentPath, EditRequestPath, NewRequestPath, RequestPath, WithdrawRequestPath, below_centre,
};
use crate::ui::form::{Control, Field, Options};

pub(super) static ALL: &[&Action] = &[&BEGIN, &EDIT, &SUBMIT, &WITHDRAW, &DETACH, &COMMENT];

const BY_THE_APPLICANT: Action = Action { requires: Requires::Right(|rights| rights.amend), ..DEFAULTS };

pub(crate) const PROJECT: Field = Field::new("project", "Project", Control::Text)
    .hint("If you give none, a new project is created when the request is awarded.");
pub(crate) const TO: Field = Field::new("to", "Send the request to", Control::Text);
pub(crate) const KINDS: [(&str, &str); 5] = [
    ("new", "A new allocation"),
    ("supplement", "A supplement: more time for the same work"),
    ("extension", "An extension: a later last day, and no more funds"),
    ("renewal", "A renewal: an allocation for the next period"),
    ("storage", "Storage: a quota, or more space"),
];
pub(crate) const KIND: Field = Field::new("kind", "What you are asking for", Control::OneOf(&KINDS));
pub(crate) const TITLE: Field = Field::new("title", "Title", Control::Line).required();
pub(crate) const PURPOSE: Field = Field::new("purpose", "Purpose", Control::Text);
pub(crate) const AMOUNT: Field =
    Field::new("amount", "Amount", Control::Amount).hint("Such as 50,000 or 50k.");
pub(crate) const OTHER_AMOUNTS: Field = Field::new("other_amounts", "Also ask for", Control::OtherAmounts)
    .hint("Amounts in other currencies, one on each line, like 500 GPUh.");
pub(crate) const FILESYSTEM: Field = Field::new("filesystem", "File system", Control::Text);
pub(crate) const SPACE: Field = Field::new("space", "More space", Control::Space)
    .hint("Such as 500 GB or 5 TB. It is rounded up to the next 10 GB, and comes on top of any quota that the project has.");
pub(crate) const MORE_FILES: Field =
    Field::new("more_files", "More files", Control::Integer(1, Size::MAX_FILES))
        .hint("Optional. Fill this in if you need to keep more files than your quota allows.");
pub(crate) const FROM: Field = Field::new("from", "First day", Control::Day);
pub(crate) const THROUGH: Field = Field::new("through", "Last day", Control::Day);
pub(crate) const ALLOCATION: Field = Field::new("allocation", "Allocation to extend", Control::Text);
pub(crate) const JUSTIFICATION: Field = Field::new("justification", "Justification", Control::Prose)
    .hint("Say what it is for, and how you calculated the amount.");
pub(crate) const RESULTS: Field = Field::new("results", "Results of the last award", Control::Prose)
    .hint("For a renewal, say what you achieved, such as papers or theses.");
pub(crate) const NEW_PROJECT: Field =
    Field::new("new_project", "Short name of the new project", Control::Name)
        .hint("One word, like wind-lab. You will submit jobs with --account and this name.");
pub(crate) const DEPARTMENT: Field = Field::new("department", "Your department", Control::Name)
    .hint("Optional. Its budget officer is asked to accept the project.")
    .menu("", Options::AllDepartments);

pub static BEGIN: Action = Action {
    label: "Save as a draft",
    title: "Ask for time",
    about: "The request is a draft until it is submitted. `to` names a committee, or the project's \
        department.",
    endpoint: (Verb::Post, "/requests"),
    page: below_centre(NewRequestPath::PATH),
    fields: &[
        PROJECT,
        TO,
        KIND,
        TITLE,
        PURPOSE,
        AMOUNT,
        CURRENCY,
        OTHER_AMOUNTS,
        FROM,
        THROUGH,
        ALLOCATION,
        JUSTIFICATION,
        RESULTS,
        NEW_PROJECT,
        DEPARTMENT,
        FILESYSTEM,
        SPACE,
        MORE_FILES,
    ],
    requires: Requires::SignIn,
    opens: OpensOn::OwnPage,
    run: run!(begin),
    ..DEFAULTS
};

async fn begin(context: ActionContext<'_>) -> Result<Outcome> {
    Ok(leading_to(
        &context,
        &requests::begin(context.write, context.form.filled(PROJECT.name), draft(&context).await?).await?,
    ))
}

pub(crate) static EDIT: Action = Action {
    label: "Save as a draft",
    title: "Change request {request}",
    about: "A request can be changed while it is a draft, or after it has been returned for changes.",
    endpoint: (Verb::Patch, "/requests/{request}"),
    page: below_centre(EditRequestPath::PATH),
    fields: BEGIN.fields.split_at(1).1,
    subject: subject!(
        listings::REQUESTS,
        RequestRow {
            request,
            title,
            kind,
            to,
            amount,
            currency,
            other_amounts,
            purpose,
            new_project,
            department,
            from,
            through,
            justification,
            results,
            filesystem,
            more_files
        }
    ),
    opens: OpensOn::OwnPage,
    run: run!(edit),
    ..BY_THE_APPLICANT
};

async fn edit(context: ActionContext<'_>) -> Result<Outcome> {
    Ok(leading_to(
        &context,
        &requests::edit(context.write, &context.request().await?, draft(&context).await?).await?,
    ))
}

fn leading_to(context: &ActionContext<'_>, request: &Request) -> Outcome {
    let number = request.id.0.to_string();
    Outcome {
        id: Some(number.clone()),
        ..Outcome::leading_to(RequestPath::new(&context.write.centre().slug, number))
    }
}

async fn draft(context: &ActionContext<'_>) -> Result<Draft> {
    let form = context.form;
    let text = |field: &Field| form.sent(field.name).map(str::to_owned);
    Ok(Draft {
        to: form.given(&TO)?,
        kind: form.given(&KIND)?,
        title: form.given(&TITLE)?,
        purpose: form.given(&PURPOSE)?,
        currency: form.filled(CURRENCY.name).and(Some(context.currency().await?)),
        amount: form.edited(&AMOUNT)?.map(Option::unwrap_or_default),
        other_amounts: form.edited(&OTHER_AMOUNTS)?.map(Option::unwrap_or_default),
        from: form.given(&FROM)?,
        through: form.given(&THROUGH)?,
        justification: text(&JUSTIFICATION),
        results: text(&RESULTS),
        new_project: form.edited(&NEW_PROJECT)?,
        department: form.edited(&DEPARTMENT)?,
        allocation: form.given(&ALLOCATION)?,
        filesystem: form.given(&FILESYSTEM)?,
        space: form.edited(&SPACE)?,
        files: form.edited(&MORE_FILES)?,
    })
}

pub static SUBMIT: Action = Action {
    label: "Submit the request",
    title: "Submit request {request}",
    about: "After you submit the request, you can change it only if it is returned to you.",
    done: "Your request is submitted. You will get the decision by email.",
    endpoint: (Verb::Post, "/requests/{request}/submit"),
    page: "/requests/{request}/submit",
    run: run!(submit),
    ..BY_THE_APPLICANT
};

async fn submit(context: ActionContext<'_>) -> Result<()> {
    requests::submit(context.write, &context.request().await?, &context.request_emails()).await
}

pub(crate) static WITHDRAW: Action = Action {
    label: "Withdraw the request",
    title: "Withdraw request {request}",
    about: "A withdrawn request cannot be submitted again, but you can make a new one.",
    done: "Request {request} is withdrawn.",
    endpoint: (Verb::Post, "/requests/{request}/withdraw"),
    page: below_centre(WithdrawRequestPath::PATH),
    run: run!(withdraw),
    ..BY_THE_APPLICANT
};

async fn withdraw(context: ActionContext<'_>) -> Result<()> {
    requests::withdraw(context.write, &context.request().await?, &context.request_emails()).await
}

pub(crate) static DETACH: Action = Action {
    label: "Remove the attachment",
    title: "Remove an attachment of request {request}",
    done: "The attachment is removed.",
    endpoint: (Verb::Delete, "/requests/{request}/attachments/{attachment}"),
    page: "/requests/{request}/attachments/{attachment}/remove",
    run: run!(detach),
    ..BY_THE_APPLICANT
};

async fn detach(context: ActionContext<'_>) -> Result<()> {
    requests::detach(context.write, &context.request().await?, context.form.text("attachment")).await
}

pub(crate) const TEXT: Field = Field::new("text", "Comment", Control::Prose).required();
pub(crate) const TO_APPLICANT: Field = Field::new("to_applicant", "Show it to the applicant", Control::Flag)
    .hint(
        "The applicant gets the comment by email, without your name. Everyone on the request can read the \
        applicant's own comments.",
    );

pub(crate) static COMMENT: Action = Action {
    label: "Add the comment",
    title: "Comment on request {request}",
    done: "Your comment is added.",
    endpoint: (Verb::Post, "/requests/{request}/comments"),
    page: below_centre(CommentPath::PATH),
    fields: &[TEXT, TO_APPLICANT],
    requires: Requires::Right(|rights| rights.amend || rights.judge),
    run: run!(comment),
    ..DEFAULTS
};

async fn comment(context: ActionContext<'_>) -> Result<()> {
    let (text, is_for_applicant) = (context.form.text(TEXT.name), context.form.is_on(&TO_APPLICANT));
    requests::comment(
        context.write,
        &context.request().await?,
        text,
        is_for_applicant,
        &context.request_emails(),
    )
    .await
}
