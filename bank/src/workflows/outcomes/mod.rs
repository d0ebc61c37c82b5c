//! Recording what came of a project: its publications and research grants, and the review that confirms them each year.

pub mod annual_reviews;
pub mod award_list;
pub mod grants;
pub mod look_ups;
pub mod markup;
pub mod publications;
pub mod references;
