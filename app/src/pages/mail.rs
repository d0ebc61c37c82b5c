//! Mail that Bursar has written, whether or not it could be sent.

use bursar_bank::reports::outbox::{Mail, MailRow};
use bursar_bank::{MailState, key, reports};

use super::panel::{action_link, buttons};
use crate::actions::alerts::TEST_MAIL;
use crate::actions::centres::SETTINGS;
use crate::actions::choices::PREFERENCES;
use crate::portal::visit::Visit;
use crate::routes::{MailListPath, MailPath};
use crate::ui::components::{Empty, Notice};
use crate::ui::error_page::PageResult;
use crate::ui::form::Form;
use crate::ui::frame::Page;
use crate::ui::html::{Html, html};
use crate::ui::phrases::moment;
use crate::ui::table;

pub(crate) async fn list(_: MailListPath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let mut mails = reports::outbox::list(&read).await?;
    if mails.rows.iter().all(|row| row.problem.is_none()) {
        mails.omit(key!(MailRow: problem));
    }
    let mails = mails.table();
    if let Some(file) = table::download(&visit, &visit.centre.slug, &[("mail", Some(&mails))])? {
        return Ok(file);
    }
    let content = if mails.rows.is_empty() {
        html! {
            <Empty heading="There are no emails yet">
                <p>"Alerts, summaries and news of requests appear here."</p>
            </Empty>
        }
    } else {
        html! { <section class="card">{table::html(&visit, "mail", &mails)}</section> }
    };
    let hold = if visit.centre.holds_mail { "Resume sending email" } else { "Pause all email" };
    let buttons = buttons(
        &visit,
        &read,
        &Form::default(),
        &[
            action_link("Send me a test", &TEST_MAIL),
            action_link(hold, &SETTINGS),
            action_link("Choose which emails I get", &PREFERENCES),
        ],
    )
    .await?;
    let body = html! {
        <div class="page-heading">
            <h1>{if visit.is_admin { "The centre's emails" } else { "Your emails" }}</h1>
        </div>
        {visit
            .portal
            .mailer
            .is_none()
            .then(|| {
                html! {
                    <Notice>"No mail server is set, so emails are not sent. You can read them here."</Notice>
                }
            })}
        {visit
            .centre
            .holds_mail
            .then(|| {
                html! {
                    <Notice>
                        "Email is paused. Everything except sign-in links and tests waits here until \
                            an admin resumes sending."
                    </Notice>
                }
            })}
        {buttons}
        {content}
    };
    Ok(Page::new("Emails").below([]).render(Some(&visit), body))
}

pub(crate) async fn show(path: MailPath, visit: Visit) -> PageResult {
    let mail = reports::outbox::open(&visit.read().await?, bursar_domain::MailId(path.id)).await?;
    let text = match &mail.body {
        Some(body) => body.lines().map(|line| line_with_link(&visit, line)).collect::<Html>(),
        None => Html::of("This email contains a private link, so only its recipient can read it."),
    };
    let body = html! {
        <article class="card letter">
            <h1>{mail.subject.clone()}</h1>
            <dl class="envelope">
                <dt>"To"</dt>
                <dd>{mail.email.clone().unwrap_or(mail.username.clone())}</dd>
                <dt>"Written"</dt>
                <dd>{moment(mail.written_at, &visit.centre.calendar)}</dd>
                <dt>"State"</dt>
                <dd>{state(&visit, &mail)}</dd>
            </dl>
            <div class="letter-body">{text}</div>
        </article>
    };
    let list = ("Emails".to_owned(), MailListPath { centre: visit.slug() }.to_string());
    Ok(Page::new(mail.subject).below([list]).render(Some(&visit), body))
}

fn state(visit: &Visit, mail: &Mail) -> String {
    let problem = mail.problem.as_deref().filter(|_| visit.is_admin).map(|problem| format!(": {problem}"));
    match (mail.state, mail.sent_at) {
        (MailState::Sent, Some(sent_at)) => format!("Sent on {}", moment(sent_at, &visit.centre.calendar)),
        (MailState::Waiting, _) if mail.email.is_none() => {
            format!("Not sent yet, because {} has no email address", mail.username)
        }
        (MailState::Waiting, _) if visit.portal.mailer.is_none() => {
            "Not sent yet, because no mail server is set".into()
        }
        (MailState::Waiting, _) if visit.centre.holds_mail && mail.problem.is_none() => {
            "Not sent yet, because email is paused".into()
        }
        (MailState::Withdrawn, _) => "Never sent, because it was out of date before it could be".into(),
        (state, _) => format!("{}{}", state.label(), problem.unwrap_or_default()),
    }
}

/// A line that is an address in this centre becomes a link to it, on the host that is being visited.
fn line_with_link(visit: &Visit, line: &str) -> Html {
    let within = format!("/{}/", visit.centre.slug);
    let address = url::Url::parse(line)
        .ok()
        .filter(|url| url.scheme().starts_with("http") && url.path().starts_with(&within));
    match address {
        Some(url) => {
            html! {
                <a href=url[url::Position::BeforePath..].to_owned()>{line.to_owned()}</a>
                "\n"
            }
        }
        None => Html::of(format!("{line}\n")),
    }
}
