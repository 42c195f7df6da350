//! The result type of every command.

/// Every failure ends as one message and exit status 1.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
