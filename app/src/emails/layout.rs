//! An email is drafted once, and comes out as text and as HTML. Its only image is the centre's logo. Its styles are
//! inline, because email programs drop all others.

use bursar_bank::workflows::delivery::Outgoing;
use bursar_bank::workflows::outbox::Message;
use bursar_bank::{Centre, Person};
use bursar_domain::{Colour, Share};

use crate::portal::PublicUrl;
use crate::routes::{PreferencesPath, UnsubscribePath};
use crate::ui::frame;
use crate::ui::html::{Html, html};
use crate::ui::phrases::percent;

const MUTED: &str = "color:#545d6b";
const BUTTON: &str = "display:inline-block;margin:0 8px 8px 0;padding:11px 16px;border-radius:8px;\
    font-weight:600;text-decoration:none";

const BLUE: Colour = Colour([0x1c, 0x5d, 0x96]);

pub(super) struct Draft {
    colour: Colour,
    subject: String,
    text: Vec<String>,
    html: String,
}

/// A share as a bar, with the figures behind it.
pub(super) struct Gauge {
    pub label: &'static str,
    pub share: Share,
    pub note: String,
    pub colour: &'static str,
}

impl Draft {
    pub(super) fn to(centre: &Centre, person: &Person, subject: String) -> Self {
        let colour = centre.branding.colour.map_or(BLUE, Colour::readable);
        let mut draft = Self { colour, subject, text: Vec::new(), html: String::new() };
        draft.paragraph(format!("Hello {},", person.display_name()));
        draft
    }

    fn add(&mut self, text: String, html: Html) -> &mut Self {
        self.text.push(text);
        self.html += &without_markers(html);
        self
    }

    pub(super) fn heading(&mut self, text: String) -> &mut Self {
        self.add(
            format!("{text}\n{}", "-".repeat(text.chars().count().min(72))),
            html! { <h2 style="margin:28px 0 8px;font-size:19px;line-height:1.3">{text}</h2> },
        )
    }

    pub(super) fn paragraph(&mut self, text: impl Into<String>) -> &mut Self {
        let text = text.into();
        self.add(text.clone(), html! { <p>{text}</p> })
    }

    /// Adds a text that keeps its own line breaks.
    pub(super) fn text(&mut self, text: &str) -> &mut Self {
        self.add(text.to_owned(), html! { <p style="white-space:pre-line">{text.to_owned()}</p> })
    }

    /// Sets someone's words apart from Bursar's.
    pub(super) fn quote(&mut self, words: &str) -> &mut Self {
        let text: Vec<String> = words.lines().map(|line| format!("> {line}")).collect();
        let style = "margin:0;padding-left:12px;border-left:3px solid #c5cbd4;white-space:pre-line";
        self.add(text.join("\n"), html! { <blockquote style=style>{words.to_owned()}</blockquote> })
    }

    pub(super) fn gauges(&mut self, gauges: &[Gauge]) -> &mut Self {
        let line =
            |Gauge { label, share, note, .. }: &Gauge| format!("{label}: {} ({note})", percent(*share));
        let bar = |Gauge { label, share, note, colour }: &Gauge| {
            let filled = format!(
                "width:{}%;height:10px;border-radius:5px;background:{colour}",
                share.whole_percent().clamp(0, 100)
            );
            html! {
                <p style="margin:10px 0 4px">
                    <b>{format!("{label} {}", percent(*share))}</b>
                    <span style=MUTED>{format!(" · {note}")}</span>
                </p>
                <div style="border-radius:5px;background:#e3e7ed">
                    <div style=filled></div>
                </div>
            }
        };
        self.add(
            gauges.iter().map(line).collect::<Vec<_>>().join("\n"),
            gauges.iter().map(bar).collect::<Html>(),
        )
    }

    /// Adds a list in which each item is a name and its figures. An empty list adds nothing.
    pub(super) fn list(
        &mut self,
        title: &str,
        items: impl IntoIterator<Item = (String, String)>,
    ) -> &mut Self {
        let items: Vec<(String, String)> = items.into_iter().collect();
        if items.is_empty() {
            return self;
        }
        let lines: String = items.iter().map(|(name, figures)| format!("\n  {name}: {figures}")).collect();
        let cell = "padding:6px 0;border-top:1px solid #e3e7ed;vertical-align:top";
        let row = |(name, figures): (String, String)| {
            html! {
                <tr>
                    <th scope="row" style=format!("{cell};text-align:left;font-weight:400")>
                        {name}
                    </th>
                    <td style=format!("{cell};padding-left:12px;text-align:right")>{figures}</td>
                </tr>
            }
        };
        let table = html! {
            <table style="width:100%;margin:18px 0;border-collapse:collapse;font-size:15px">
                <caption style="padding-bottom:4px;text-align:left;font-weight:700">
                    {title.to_owned()}
                </caption>
                <tbody>{items.into_iter().map(row).collect::<Html>()}</tbody>
            </table>
        };
        self.add(format!("{title}:{lines}"), table)
    }

    /// Adds buttons, each from a label and an address. The first is shown as the main one.
    pub(super) fn links<Label: Into<String>>(
        &mut self,
        links: impl IntoIterator<Item = (Label, String)>,
    ) -> &mut Self {
        let links: Vec<(String, String)> =
            links.into_iter().map(|(label, address)| (label.into(), address)).collect();
        let text: Vec<String> = links.iter().map(|(label, address)| format!("{label}:\n{address}")).collect();
        let colour = self.colour;
        let button = |(index, (label, address)): (usize, (String, String))| {
            let colours = if index == 0 {
                format!("background:{colour};color:#ffffff")
            } else {
                format!("color:{colour}")
            };
            html! {
                <a href=address style=format!("{BUTTON};border:1px solid {colour};{colours}")>
                    {label}
                </a>
            }
        };
        let buttons: Html = links.into_iter().enumerate().map(button).collect();
        self.add(text.join("\n\n"), html! { <p style="margin:18px 0 8px">{buttons}</p> })
    }

    pub(super) fn finish(&mut self) -> Message {
        Message {
            subject: std::mem::take(&mut self.subject),
            body: self.text.join("\n\n") + "\n",
            html: std::mem::take(&mut self.html),
        }
    }
}

fn without_markers(view: Html) -> String {
    view.as_str().replace("<!>", "")
}

/// An email's whole content, as it is sent.
pub struct RenderedEmail {
    pub text: String,
    pub html: Option<String>,
    pub unsubscribe_url: Option<String>,
    pub reply_to: Option<String>,
}

/// Renders an email for sending. The link to unsubscribe is added only now, so an admin who reads the email
/// in the portal does not get it.
pub fn render(centre: &Centre, public_url: &PublicUrl, mail: &Outgoing) -> RenderedEmail {
    let slug = || centre.slug.clone();
    let unsubscribe_url =
        mail.unsubscribe_token.clone().map(|token| public_url.to(UnsubscribePath { centre: slug(), token }));
    let choices = public_url.to(PreferencesPath { centre: slug() });
    let foot = [
        ("Help", centre.branding.help_url.as_ref()),
        ("Contact", centre.branding.contact.as_ref()),
        ("Choose how often you get email", unsubscribe_url.as_ref().and(Some(&choices))),
        ("Unsubscribe", unsubscribe_url.as_ref()),
    ];
    let foot: String =
        foot.iter().filter_map(|(label, address)| Some(format!("{label}: {}\n", (*address)?))).collect();
    let foot = (!foot.is_empty()).then(|| format!("\n-- \n{foot}"));
    let logo = frame::logo_address(centre).map(|address| {
        html! { <img src=public_url.to(address) alt="" height="40" style="display:block;margin-bottom:8px" /> }
    });
    let links = unsubscribe_url.clone().map(|url| {
        html! {
            <br />
            <a style=MUTED href=choices>
                "Choose how often you get email"
            </a>
            " · "
            <a style=MUTED href=url>
                "Unsubscribe"
            </a>
        }
    });
    let document = html! {
        <html lang="en">
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content="width=device-width, initial-scale=1" />
                <title>{mail.subject.clone()}</title>
            </head>
            <body style="margin:0;background:#ffffff;color:#1b222c;font:16px/1.45 system-ui,Arial,sans-serif">
                <div role="main" style="max-width:560px;margin:0 auto;padding:16px;overflow-wrap:anywhere">
                    {logo}
                    <h1 style=format!(
                        "margin:0;font-size:14px;{MUTED}",
                    )>{format!("{} · Computing time", centre.name)}</h1>
                    <div inner_html=mail.html.clone()></div>
                    {frame::help(centre)}
                    <p style=format!(
                        "margin-top:28px;padding-top:12px;border-top:1px solid #e3e7ed;font-size:14px;line-height:1.8;{MUTED}",
                    )>{format!("Sent by Bursar for {}.", centre.name)}{links}</p>
                </div>
            </body>
        </html>
    };
    let html = (!mail.html.is_empty()).then(|| format!("<!DOCTYPE html>{}", without_markers(document)));
    RenderedEmail {
        text: mail.body.clone() + &foot.unwrap_or_default(),
        html,
        unsubscribe_url,
        reply_to: centre.branding.contact.clone(),
    }
}
