//! Moments, the clock that tests can move, and time zones.

use std::{
    fmt,
    ops::Add,
    str::FromStr,
    time::{Duration, SystemTime},
};

use chrono::{DateTime, NaiveDate, NaiveDateTime, TimeDelta, Timelike, Utc};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::ids::{BadId, serde_as_text};

pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(60 * 60);
pub const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Microseconds since 1970.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Time(pub i64);

impl Time {
    pub(crate) fn rfc3339(self) -> String {
        self.utc().to_rfc3339()
    }

    fn utc(self) -> DateTime<Utc> {
        DateTime::from_timestamp_micros(self.0).unwrap_or_default()
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, wait: Duration) -> Self {
        Self(self.0.saturating_add(wait.as_micros().try_into().unwrap_or(i64::MAX)))
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        Self(0) + time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
    }
}

impl From<Time> for SystemTime {
    fn from(time: Time) -> Self {
        time.utc().into()
    }
}

/// The system's time, plus however far it has been advanced.
#[derive(Debug, Clone, Default)]
pub struct Clock(watch::Sender<Duration>);

impl Clock {
    pub fn now(&self) -> Time {
        Time::from(SystemTime::now()) + *self.0.borrow()
    }

    /// Lets time pass at once, for everything that sleeps on this clock.
    pub fn advance(&self, by: Duration) {
        self.0.send_modify(|offset| *offset += by);
    }

    /// Without a deadline, it never returns.
    pub(crate) async fn sleep_until(&self, deadline: Option<Time>) {
        let Some(deadline) = deadline else { return std::future::pending().await };
        let mut advanced = self.0.subscribe();
        while let Ok(left @ 1..) = u64::try_from(deadline.0 - self.now().0) {
            // Timers stand still while a laptop sleeps, so the wall clock is read again now and then.
            let _ = tokio::time::timeout(Duration::from_micros(left).min(MINUTE), advanced.changed()).await;
        }
    }
}

/// A wait that starts at `first`, doubles with each further failure and stays under `longest`.
pub(crate) fn backoff(failures: i64, first: Duration, longest: Duration) -> Duration {
    first.saturating_mul(1 << (failures - 1).clamp(0, 20)).min(longest)
}

/// Where a project's days begin and end.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Zone(Tz);

impl Zone {
    pub fn day(self, time: Time) -> NaiveDate {
        time.utc().with_timezone(&self.0).date_naive()
    }

    pub(crate) fn wall_clock(self, time: Time) -> NaiveDateTime {
        time.utc().with_timezone(&self.0).naive_local()
    }

    /// When the wall clock shows this: twice if it is put back, and at the jump if it skips it.
    pub(crate) fn moments(self, reading: NaiveDateTime) -> Vec<Time> {
        let mut minutes = (0..=24 * 60).filter_map(|minutes| reading.checked_add_signed(TimeDelta::minutes(minutes)));
        let shown = minutes.find_map(|reading| {
            let moments = reading.and_local_timezone(self.0);
            moments.earliest().zip(moments.latest())
        });
        let mut moments: Vec<Time> =
            shown.into_iter().flat_map(<[_; 2]>::from).map(|moment| Time(moment.timestamp_micros())).collect();
        moments.dedup();
        moments
    }

    /// The first moment of the next day, even where a clock change skips 00:00.
    pub(crate) fn end_of(self, day: NaiveDate) -> Time {
        day.succ_opt().and_then(|next| self.moments(next.into()).first().copied()).unwrap_or(Time(i64::MAX))
    }

    pub(crate) fn midnight_after(self, time: Time) -> Time {
        self.end_of(self.day(time))
    }

    pub(crate) fn show(self, time: Time) -> String {
        let local = time.utc().with_timezone(&self.0);
        format!("{} {:02}:{:02} {self}", local.date_naive(), local.hour(), local.minute())
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.name())
    }
}

impl FromStr for Zone {
    type Err = BadId;

    fn from_str(text: &str) -> Result<Self, BadId> {
        Tz::from_str_insensitive(&text.trim().replace(' ', "_"))
            .map(Self)
            .map_err(|_| BadId(format!("\"{text}\" is not a time zone. Use a name such as Europe/Berlin or UTC.")))
    }
}

serde_as_text!(Zone);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_ends_at_its_zones_midnight() {
        let check = |zone: &str, now: &str, expected: &str| {
            let zone: Zone = zone.parse().unwrap();
            let now = Time(now.parse::<DateTime<Utc>>().unwrap().timestamp_micros());
            assert_eq!(zone.show(zone.midnight_after(now)), expected);
        };
        check("utc", "2027-01-04T00:00:00Z", "2027-01-05 00:00 UTC");
        check("Asia/Kathmandu", "2027-01-04T18:14:59Z", "2027-01-05 00:00 Asia/Kathmandu");
        check("america/santiago", "2027-09-04T15:00:00Z", "2027-09-05 01:00 America/Santiago");
    }
}
