//! Five-field cron lines as Unix reads them, on the `cron` crate, which reads them otherwise.

use std::str::FromStr;

use chrono::TimeDelta;

use crate::{
    error::{Error, Result, refusal},
    time::{Time, Zone},
};

const WEEKDAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

#[derive(Debug)]
pub struct Schedule {
    /// Two where both the day of the month and the weekday are given, since either of them is enough.
    alternatives: Vec<cron::Schedule>,
    every_hour: bool,
}

impl FromStr for Schedule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_lowercase().replace(['–', '—'], "-");
        let line = match lower.as_str() {
            "@hourly" => "0 * * * *",
            "@daily" => "0 0 * * *",
            "@weekly" => "0 0 * * 0",
            "@monthly" => "0 0 1 * *",
            line => line,
        };
        let schedule = Self::read(line).ok_or_else(|| {
            refusal!("\"{text}\" is not a schedule. Give minute, hour, day, month and weekday, such as `0 9 * * 1-5`.")
        })?;
        let fires = schedule.next(Time::default(), Zone::default()).is_some();
        fires.then_some(schedule).ok_or_else(|| refusal!("\"{text}\" names a day that never comes."))
    }
}

impl Schedule {
    fn read(line: &str) -> Option<Self> {
        let [minute, hour, day, month, weekday] = line.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        let names = weekday.split(',').map(weekday_names).collect::<Option<Vec<_>>>()?.concat().join(",");
        let either = !day.starts_with('*') && !weekday.starts_with('*');
        let days = if either { vec![(day, "*"), ("*", &*names)] } else { vec![(day, &*names)] };
        let alternatives =
            days.iter().map(|(day, weekday)| format!("0 {minute} {hour} {day} {month} {weekday}").parse().ok());
        Some(Self { alternatives: alternatives.collect::<Option<_>>()?, every_hour: hour == "*" })
    }

    /// A time that the clocks skip fires when they have jumped. One that they repeat fires once, unless the schedule
    /// is for every hour.
    pub fn next(&self, after: Time, zone: Zone) -> Option<Time> {
        // The schedule runs on the wall clock. That goes back by at most two hours, which hold at most 120 firings.
        let from = (zone.wall_clock(after) - TimeDelta::hours(2)).and_utc();
        let readings = self.alternatives.iter().flat_map(|schedule| schedule.after(&from).take(250));
        let moments = readings
            .flat_map(|reading| zone.moments(reading.naive_utc()).into_iter().take(1 + usize::from(self.every_hour)));
        moments.filter(|moment| *moment > after).min()
    }

    pub fn firings(&self, after: Time, zone: Zone) -> impl Iterator<Item = Time> {
        std::iter::successors(self.next(after, zone), move |last| self.next(*last, zone))
    }
}

/// The days of `1`, `mon-fri`, `5-7` or `*/2`. Both 0 and 7 are Sunday.
fn weekday_names(part: &str) -> Option<Vec<&'static str>> {
    let number = |day: &str| {
        WEEKDAYS.iter().position(|name| day.starts_with(name)).or_else(|| day.parse().ok().filter(|day| *day <= 7))
    };
    let (range, step) = part.split_once('/').unwrap_or((part, "1"));
    let (first, last) = match range.split_once('-') {
        _ if range == "*" => (0, 6),
        Some((first, last)) => match (number(first)?, number(last)?) {
            (first @ 1.., 0) => (first, 7),
            both => both,
        },
        None => (number(range)?, if part.contains('/') { 6 } else { number(range)? }),
    };
    let step = step.parse().ok().filter(|step| *step > 0 && first <= last)?;
    Some((first..=last).step_by(step).map(|day| WEEKDAYS[day % 7]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(cron: &str, after: &str, expected: [&str; 3]) {
        let (schedule, zone): (Schedule, Zone) = (cron.parse().unwrap(), "Europe/Berlin".parse().unwrap());
        let after = Time(after.parse::<chrono::DateTime<chrono::Utc>>().unwrap().timestamp_micros());
        let firings = schedule.firings(after, zone).take(3).map(|time| time.rfc3339()[5..16].to_owned());
        assert_eq!(firings.collect::<Vec<_>>(), expected, "{cron}");
    }

    #[test]
    fn weekdays_count_as_in_unix() {
        let friday = "2027-01-08T12:00:00Z";
        check("0 9 * * 1", friday, ["01-11T08:00", "01-18T08:00", "01-25T08:00"]);
        check("0 9 * * 1-5", friday, ["01-11T08:00", "01-12T08:00", "01-13T08:00"]);
        for weekend in ["0 9 * * 6-7", "0 9 * * 0,6", "0 9 * * Sat–Sun"] {
            check(weekend, friday, ["01-09T08:00", "01-10T08:00", "01-16T08:00"]);
        }
        check("0 9 13 * mon", friday, ["01-11T08:00", "01-13T08:00", "01-18T08:00"]);
        check("0 9 * * 0-0", friday, ["01-10T08:00", "01-17T08:00", "01-24T08:00"]);
        check("0 9 * * 1/2", friday, ["01-11T08:00", "01-13T08:00", "01-15T08:00"]);
        check("@daily", friday, ["01-08T23:00", "01-09T23:00", "01-10T23:00"]);
    }

    #[test]
    fn a_daily_time_fires_once_on_each_day_of_a_clock_change() {
        check("30 2 * * *", "2027-03-26T12:00:00Z", ["03-27T01:30", "03-28T01:00", "03-29T00:30"]);
        check("30 2 * * *", "2027-10-29T12:00:00Z", ["10-30T00:30", "10-31T00:30", "11-01T01:30"]);
        check("*/30 * * * *", "2027-10-31T00:15:00Z", ["10-31T00:30", "10-31T01:00", "10-31T01:30"]);
        check("*/30 * * * *", "2027-03-28T00:15:00Z", ["03-28T00:30", "03-28T01:00", "03-28T01:30"]);
    }

    #[test]
    fn a_line_that_cannot_fire_is_refused() {
        for (cron, why) in [
            ("0 9 * *", "not a schedule"),
            ("0 25 * * *", "not a schedule"),
            ("0 9 * * 8", "not a schedule"),
            ("0 9 30 2 *", "never comes"),
        ] {
            assert!(cron.parse::<Schedule>().unwrap_err().to_string().contains(why), "{cron}");
        }
    }
}
