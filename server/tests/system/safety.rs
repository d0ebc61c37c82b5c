//! What users' text and admins' settings cannot do to the terminal or the server.
