//! Finding people in the centre's directory, to add them to a project.

use axum::response::IntoResponse;
use bursar_bank::reports::ldap::DirectoryPersonRow;

use crate::actions::members::{ENROL, INVITE, ROSTER};
use crate::portal::visit::Visit;
use crate::routes::{Address, LookUpPath, MembersPath, ProjectPath, fill};
use crate::ui::components::Empty;
use crate::ui::error_page::PageResult;
use crate::ui::form::{Control, Field, Form};
use crate::ui::frame::Page;
use crate::ui::html::{Html, html};

const SEARCH: Field = Field::new("search", "Name or username", Control::Text);

pub(crate) async fn show(LookUpPath { name, .. }: LookUpPath, visit: Visit) -> PageResult {
    let (directory, mut form) = (
        visit.portal.directories.require(&visit.centre.slug)?,
        Form::from_address(&visit.address, &[SEARCH])?,
    );
    let found = directory.look_up(&visit.portal.bank, visit.caller(), &name, form.text(SEARCH.name)).await;
    let found = form.accept(found)?.filter(|_| form.filled(SEARCH.name).is_some());
    let adding = Address::at(visit.path_to(&fill(ENROL.page, |_| Some(name.clone()))))
        .with("back", Some(MembersPath::new(visit.slug(), &name)))
        .to_string();
    let results = found.map(|report| match &report.rows[..] {
        [] => html! {
            <Empty heading="Nobody was found">
                <p>"Try a part of their family name, or their username."</p>
            </Empty>
        },
        // The ticked people become a pasted list, which gets the usual preview.
        rows => html! {
            <form class="form" method="post" action=adding.clone()>
                {form.hidden(&[])}
                <input type="hidden" name=INVITE.name value="true" />
                <input type="hidden" name=format!("{}[]", ROSTER.name) value="Username\tName\tEmail" />
                <fieldset class="field">
                    <legend>{report.caption.clone()}</legend>
                    <div class="choices stacked">
                        {rows.iter().map(|row| choice(row, rows.len() == 1)).collect::<Html>()}
                    </div>
                </fieldset>
                <p class="actions">
                    <button class="button">"Preview adding them"</button>
                </p>
            </form>
        },
    });
    let title = format!("Find people to add to {name}");
    let body = html! {
        <div class="page-heading">
            <h1>{title.clone()}</h1>
        </div>
        <section class="card">
            {form.error_summary()} <form class="filters" action=visit.address.path().to_owned()>
                {form.input(&SEARCH)}
                <button class="button quiet">"Search"</button>
            </form> {results} <p>
                <a href=adding>"Type or paste the people instead"</a>
            </p>
        </section>
    };
    let page = Page::new(title).below([(name.clone(), ProjectPath::new(visit.slug(), &name).to_string())]);
    Ok((form.status(), page.render(Some(&visit), body)).into_response())
}

fn choice(DirectoryPersonRow { username, full_name, email }: &DirectoryPersonRow, is_ticked: bool) -> Html {
    let cells = [Some(username), full_name.as_ref(), email.as_ref()]
        .map(|cell| format!("\"{}\"", cell.map_or("", String::as_str).replace('"', "\"\"")));
    let details =
        Vec::from_iter(full_name.iter().map(|_| username).chain(email).map(String::as_str)).join(", ");
    html! {
        <label>
            <input
                type="checkbox"
                name=format!("{}[]", ROSTER.name)
                value=cells.join("\t")
                checked=is_ticked
            />
            <span>
                {full_name.as_ref().unwrap_or(username).clone()} " " <span class="hint">{details}</span>
            </span>
        </label>
    }
}
