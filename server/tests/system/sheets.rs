//! Member lists and budget sheets as people save them.
