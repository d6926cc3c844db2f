//! Stateful loopback servers that stand in for outside services, and refuse what those refuse.

pub mod model;
pub mod slack;
