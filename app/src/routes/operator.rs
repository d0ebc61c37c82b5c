//! The pages that belong to no centre.

use axum_extra::routing::TypedPath;

use super::paths;

paths! {
    ManageCentrePath { slug: String } = "/operator/centres/{slug}";
    OperatorLinkPath { secret: String } = "/operator/sign-in/{secret}";
}

#[derive(TypedPath)]
#[typed_path("/")]
pub(crate) struct FrontPath;

#[derive(TypedPath)]
#[typed_path("/operator")]
pub(crate) struct OperatorPath;

#[derive(TypedPath)]
#[typed_path("/operator/new-centre")]
pub(crate) struct NewCentrePath;

#[derive(TypedPath)]
#[typed_path("/operator/sign-out")]
pub(crate) struct OperatorSignOutPath;
