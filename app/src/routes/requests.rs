//! The pages of requests for time.

use super::paths;

paths! {
    RequestsPath { centre: String } = "/{centre}/requests";
    NewRequestPath { centre: String } = "/{centre}/requests/new";
    RequestPath { centre: String, request: String } = "/{centre}/requests/{request}";
    AttachmentPath { centre: String, request: String, attachment: String } = "/{centre}/requests/{request}/attachments/{attachment}";
    CommentPath { centre: String, request: String } = "/{centre}/requests/{request}/comment";
    ConflictPath { centre: String, request: String } = "/{centre}/requests/{request}/conflict";
    EditRequestPath { centre: String, request: String } = "/{centre}/requests/{request}/edit";
    WithdrawRequestPath { centre: String, request: String } = "/{centre}/requests/{request}/withdraw";
}

impl NewRequestPath {
    pub(crate) fn for_storage(centre: &str, project: &str, filesystem: Option<&str>) -> super::Address {
        super::Address::at(Self::new(centre))
            .with("project", Some(project))
            .with("kind", Some("storage"))
            .with("filesystem", filesystem)
    }
}
