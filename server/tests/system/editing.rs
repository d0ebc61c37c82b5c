//! Adding, editing and removing the records that prices and funding rest on.
