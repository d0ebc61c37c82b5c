//! Previews show every balance that a change would move.
