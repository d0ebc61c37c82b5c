//! Projects' descriptions, publications, research grants and annual reviews.

use bursar_bank::Result;
use bursar_bank::reports::outcomes::{
    self as reports, AboutRow, AnnualReviewRow, CustomFieldRow, CustomValueRow, OutcomeSettingsRow,
    PublicationRow, ResearchGrantRow, Shown,
};

use super::{Listing, ListingContext, rows};

pub(super) static ALL: &[&Listing] = &[
    &ABOUT,
    &CUSTOM_VALUES,
    &PUBLICATIONS,
    &GRANTS,
    &ABOUT_REQUESTER,
    &REQUESTER_PUBLICATIONS,
    &REQUESTER_GRANTS,
    &SETTINGS,
    &CUSTOM_FIELDS,
    &REVIEWS,
    &ALL_DETAILS,
];

async fn of_project(cx: &ListingContext<'_>) -> Result<Shown> {
    Shown::of(cx.read, &cx.account().await?)
}

async fn of_request(cx: &ListingContext<'_>) -> Result<Shown> {
    Shown::beside(cx.read, &cx.request().await?).await
}

pub(crate) static ABOUT: Listing = Listing {
    summary: "A project's description and field of science",
    path: "/projects/{name}/about",
    filters: &[],
    rows: rows!(AboutRow, cx => reports::about(cx.read, of_project(&cx).await?).await?),
};

pub(crate) static CUSTOM_VALUES: Listing = Listing {
    summary: "A project's custom fields",
    path: "/projects/{name}/custom-fields",
    filters: &[],
    rows: rows!(CustomValueRow, cx => reports::custom_values(cx.read, &cx.account().await?).await?),
};

pub(crate) static PUBLICATIONS: Listing = Listing {
    summary: "A project's publications",
    path: "/projects/{name}/publications",
    filters: &[],
    rows: rows!(PublicationRow, cx => reports::publications(cx.read, of_project(&cx).await?, cx.portal.has_crossref).await?),
};

pub(crate) static GRANTS: Listing = Listing {
    summary: "A project's research grants",
    path: "/projects/{name}/research-grants",
    filters: &[],
    rows: rows!(ResearchGrantRow, cx => reports::research_grants(cx.read, of_project(&cx).await?).await?),
};

pub(crate) static ABOUT_REQUESTER: Listing = Listing {
    summary: "The description of a request's project",
    path: "/requests/{request}/about",
    filters: &[],
    rows: rows!(AboutRow, cx => reports::about(cx.read, of_request(&cx).await?).await?),
};

pub(crate) static REQUESTER_PUBLICATIONS: Listing = Listing {
    summary: "The publications of a request's project",
    path: "/requests/{request}/publications",
    filters: &[],
    rows: rows!(PublicationRow, cx => reports::publications(cx.read, of_request(&cx).await?, cx.portal.has_crossref).await?),
};

pub(crate) static REQUESTER_GRANTS: Listing = Listing {
    summary: "The research grants of a request's project",
    path: "/requests/{request}/research-grants",
    filters: &[],
    rows: rows!(ResearchGrantRow, cx => reports::research_grants(cx.read, of_request(&cx).await?).await?),
};

pub(crate) static SETTINGS: Listing = Listing {
    summary: "What the centre asks of its PIs about their research",
    path: "/outcome-settings",
    filters: &[],
    rows: rows!(OutcomeSettingsRow, cx => reports::settings(cx.read).await?),
};

pub(crate) static CUSTOM_FIELDS: Listing = Listing {
    summary: "The fields that the centre has added to its projects",
    path: "/custom-fields",
    filters: &[],
    rows: rows!(CustomFieldRow, cx => reports::custom_fields(cx.read).await?),
};

pub(crate) static REVIEWS: Listing = Listing {
    summary: "Where each project stands with its annual review",
    path: "/annual-reviews",
    filters: &[],
    rows: rows!(AnnualReviewRow, cx => reports::annual_reviews(cx.read).await?),
};

pub(crate) static ALL_DETAILS: Listing = Listing {
    summary: "Every project's field of science, description and custom fields",
    path: "/project-details",
    filters: &[],
    rows: rows!(dynamic reports::DETAILS_ROW, cx => reports::all_details(cx.read).await?),
};
