//! Tables as data: those that reports give, and the sheets that people upload.

pub mod paging;
pub mod sheet;
pub mod table;
