//! What pages and estimates say of funds, against what admission does.
