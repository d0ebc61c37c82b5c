//! A request's amounts in further currencies. A page has a field for each, where the API takes lines like `500 GPUh`.

use bursar_domain::Currency;

use crate::ui::form::{Field, Form};
use crate::ui::html::{Html, html};
use crate::ui::phrases::as_sentence;

/// The names of a row's amount and its currency.
fn names(field: &Field, row: usize) -> [String; 2] {
    ["amount", "currency"].map(|part| format!("{}-{row}-{part}", field.name))
}

/// Gives the field the lines that its rows make, if the page had any rows.
pub(crate) fn gather(form: &mut Form, field: &Field) {
    let row = |row: usize| {
        let [amount, currency] = names(field, row);
        Some((form.text(&amount).to_owned(), form.sent(&currency)?.to_owned()))
    };
    let rows = Vec::from_iter((0..).map_while(row));
    if !rows.is_empty() {
        let lines = rows
            .iter()
            .filter(|(amount, _)| !amount.is_empty())
            .map(|(amount, code)| format!("{amount} {code}"));
        form.set(field.name, Vec::from_iter(lines).join("\n"));
    }
}

/// Returns a row's amount and currency, as they were typed or else as the field's lines have them.
fn typed(form: &Form, field: &Field, row: usize, usual: &Currency) -> [String; 2] {
    let [amount, currency] = names(field, row);
    if let Some(currency) = form.sent(&currency) {
        return [form.text(&amount), currency].map(str::to_owned);
    }
    let line = form.text(field.name).lines().find_map(|line| line.strip_suffix(&format!(" {usual}")));
    [line.map(bursar_domain::grouped).unwrap_or_default(), usual.to_string()]
}

fn group(form: &Form, field: &Field, rows: Html) -> Html {
    html! {
        <div id=field.name class="stack">
            {form.error(field.name).map(|cause| html! { <p class="error">{as_sentence(&cause)}</p> })}
            {rows}
        </div>
    }
}

/// Shows a field for each of these currencies, labelled like `Amount in GPUh`.
pub(crate) fn in_each<'a>(
    form: &Form,
    field: &Field,
    currencies: impl Iterator<Item = &'a Currency>,
) -> Html {
    let row = |(row, currency): (usize, &Currency)| {
        let ([name, currency_name], [amount, _]) = (names(field, row), typed(form, field, row, currency));
        html! {
            <div class="field">
                <label for=name.clone()>{format!("{} in {currency}", field.label)}</label>
                <input id=name.clone() name=name value=amount inputmode="decimal" autocomplete="off" />
                <input type="hidden" name=currency_name value=currency.to_string() />
            </div>
        }
    };
    let rows = Vec::from_iter(currencies.enumerate().map(row));
    if rows.is_empty() { Html::default() } else { group(form, field, rows.into_iter().collect()) }
}

/// Shows an amount with a menu of `all` for each currency but `main`.
pub(crate) fn with_menus(form: &Form, field: &Field, all: &[Currency], main: &str) -> Html {
    let row = |(row, usual): (usize, &Currency)| {
        let ([name, currency_name], [amount, chosen]) = (names(field, row), typed(form, field, row, usual));
        let option = |currency: &Currency| {
            html! {
                <option value=currency.to_string() selected=currency.as_str() == chosen>
                    {currency.to_string()}
                </option>
            }
        };
        html! {
            <div class="fields">
                <div class="field">
                    <label for=name.clone()>{field.label}</label>
                    <input id=name.clone() name=name value=amount inputmode="decimal" autocomplete="off" />
                </div>
                <div class="field">
                    <label for=currency_name.clone()>"Its currency"</label>
                    <select id=currency_name.clone() name=currency_name>
                        {all.iter().map(option).collect::<Html>()}
                    </select>
                </div>
            </div>
        }
    };
    let rows = Vec::from_iter(all.iter().filter(|currency| currency.as_str() != main).enumerate().map(row));
    if rows.is_empty() { Html::default() } else { group(form, field, rows.into_iter().collect()) }
}
