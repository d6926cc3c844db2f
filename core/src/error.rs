//! A refusal is for whoever asked. A fault is for the log.

use crate::{ids::BadId, ports::git::GitError};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Says what is wrong and what to do instead.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Fault(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    pub(crate) fn fault(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Fault(cause.into())
    }

    /// What to tell whoever asked. A fault is logged here, and they get only its reference.
    pub fn explain(&self) -> String {
        match self {
            Self::Refused(text) => text.clone(),
            Self::Fault(cause) => {
                let reference = format!("{:08x}", uuid::Uuid::new_v4().as_fields().0);
                tracing::error!(reference, "{cause}");
                format!("Something went wrong inside Minga. Its log has the cause under {reference}.")
            }
        }
    }
}

macro_rules! conversions {
    ($($cause:ty => $make:expr),+ $(,)?) => {$(
        impl From<$cause> for Error {
            fn from(cause: $cause) -> Self {
                ($make)(cause)
            }
        }
    )+};
}

conversions!(
    sea_orm::DbErr => Error::fault,
    serde_json::Error => Error::fault,
    minijinja::Error => Error::fault,
    tokio::task::JoinError => Error::fault,
    BadId => |BadId(text)| Error::Refused(text),
    GitError => |GitError(text)| Error::Refused(text),
);

/// An [`Error::Refused`] with a formatted text.
macro_rules! refusal {
    ($($text:tt)+) => { $crate::error::Error::Refused(format!($($text)+)) };
}

/// Returns a [`refusal`].
macro_rules! refuse {
    ($($text:tt)+) => { return Err($crate::error::refusal!($($text)+)) };
}

pub(crate) use {refusal, refuse};
