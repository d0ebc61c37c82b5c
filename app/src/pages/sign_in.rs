//! Asking for a sign-in link, entering the demo, and signing out.

use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::routing::TypedPath;
use bursar_bank::credentials::{self, MAILED_LINK_SECONDS};
use bursar_bank::people::Person;
use bursar_bank::{Caller, Error, Who};
use leptos::prelude::*;
use serde::Deserialize;

use super::HomePath;
use crate::address::Address;
use crate::components::Notice;
use crate::form::{Field, Form};
use crate::frame::Page;
use crate::problem::Answer;
use crate::visit::Visit;
use crate::{Persona, letters};

#[derive(TypedPath, Deserialize)]
#[typed_path("/{centre}/sign-in")]
pub struct SignInPath {
    pub centre: String,
}

#[derive(TypedPath, Deserialize)]
#[typed_path("/{centre}/sign-out")]
pub struct SignOutPath {
    pub centre: String,
}

#[derive(TypedPath, Deserialize)]
#[typed_path("/{centre}/enter")]
pub struct EnterPath {
    centre: String,
}

const WHO: Field = Field {
    name: "who",
    label: "Username or mail address",
    hint: "The username is the one that you have on the cluster.",
    kind: "text",
};

pub async fn show(_: SignInPath, visit: Visit) -> Answer {
    let next = visit.address.get("next").unwrap_or_default().to_owned();
    Ok(page(&visit, &Form::new([("next", next)])?))
}

pub async fn mail_link(path: SignInPath, visit: Visit, mut form: Form) -> Answer {
    let (Some(mailer), Some(who)) = (&visit.portal.mailer, form.read(&WHO, |text| Ok(text.to_owned())))
    else {
        return Ok(page(&visit, &form));
    };
    let next = destination(&visit, form.text("next"));
    let letter = |person: &Person, secret: &str| {
        let link = Address::at(visit.portal.public_url.sign_in_link(&visit.centre.slug, secret));
        letters::sign_in(&visit.centre, person, &link.with("next", Some(&next)).to_string())
    };
    let write = visit.write().await?;
    if form.is_first_submission(&write, &[WHO]).await? && credentials::mail_link(&write, &who, letter).await?
    {
        write.commit().await?;
        mailer.notify_one();
    }
    Ok(Redirect::to(&Address::at(path).with("next", Some(next)).with("sent", Some(1)).to_string())
        .into_response())
}

pub async fn enter_demo(_: EnterPath, visit: Visit, form: Form) -> Answer {
    let username = form.text("username");
    if !visit.portal.personas.iter().flat_map(|all| all.iter()).any(|persona| persona.username == username) {
        return Err(Error::no_such("person", username).into());
    }
    let write = visit.portal.bank.write(&Caller::new(&visit.centre.slug, Who::Bursar)).await?;
    let secret = credentials::create_link(&write, username).await?;
    let person =
        credentials::use_link(&write, &secret).await?.ok_or_else(|| Error::no_such("person", username))?;
    write.commit().await?;
    visit.sign_in(person.id).await?;
    Ok(Redirect::to(&destination(&visit, form.text("next"))).into_response())
}

pub async fn sign_out(_: SignOutPath, visit: Visit) -> Answer {
    visit.sign_out().await?;
    Ok(Redirect::to(&SignInPath { centre: visit.slug() }.to_string()).into_response())
}

/// Where to go after signing in: the wish if it is within this centre, or else home.
pub fn destination(visit: &Visit, wish: &str) -> String {
    let home = HomePath { centre: visit.slug() }.to_string();
    let is_within = wish.strip_prefix(&home).is_some_and(|rest| rest.starts_with(['/', '?']));
    let is_plain = wish.len() <= 2_000 && wish.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_within && is_plain { wish.to_owned() } else { home }
}

fn page(visit: &Visit, form: &Form) -> Response {
    let body = match &visit.portal.personas {
        Some(personas) => demo_choices(visit, personas, form),
        None => view! {
            <section class="card narrow">
                {form.error_summary()}
                <h1>"Sign in"</h1>
                {if visit.portal.mailer.is_some() { link_form(visit, form) } else { no_mail_advice() }}
            </section>
        }
        .into_any(),
    };
    (form.status(), Page::new("Sign in").render(Some(visit), body)).into_response()
}

fn link_form(visit: &Visit, form: &Form) -> AnyView {
    let sent = format!(
        "If the centre has a mail address for you, a link is on its way. It works for {} minutes. \
         If none comes, ask the centre's admins.",
        MAILED_LINK_SECONDS / 60
    );
    view! {
        {visit.address.get("sent").map(|_| view! { <Notice>{sent}</Notice> })}
        <p>"There is no password. Bursar mails you a link that signs you in."</p>
        <form method="post" action=SignInPath { centre: visit.slug() }.to_string()>
            {form.hidden(&["next"])}
            {form.input(&WHO)}
            <button class="button">"Mail me a link"</button>
        </form>
    }
    .into_any()
}

fn no_mail_advice() -> AnyView {
    view! {
        <p>"You sign in with a link. Ask one of the centre's admins for yours."</p>
        <p class="hint">"An admin makes one with " <code>"bursar sign-in-link USERNAME"</code> "."</p>
    }
    .into_any()
}

fn demo_choices(visit: &Visit, personas: &[Persona], form: &Form) -> AnyView {
    let choice = |persona: &Persona| {
        view! {
            <form class="card persona" method="post" action=EnterPath { centre: visit.slug() }.to_string()>
                {form.hidden(&["next"])}
                <h2>{persona.role}</h2>
                <p>{persona.story}</p>
                <button class="button" name="username" value=persona.username.clone()>
                    {format!("Enter as {}", persona.role)}
                </button>
            </form>
        }
    };
    view! {
        <div class="welcome">
            <h1>"Know where your computing time goes, before it has gone."</h1>
            <p>"This centre has a year of generated jobs, up to today. Choose whose eyes to see it through."</p>
        </div>
        <div class="grid personas">{personas.iter().map(choice).collect_view()}</div>
    }
    .into_any()
}
