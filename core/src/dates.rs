//! Dates as people type them.

use chrono::{Datelike, NaiveDate, Weekday};

use crate::error::{Result, refusal, refuse};

/// A date without a year, or a weekday, means the next such day from `today` on.
pub fn parse(text: &str, today: NaiveDate) -> Result<NaiveDate> {
    let lower = text.to_lowercase();
    let words: Vec<&str> = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let words: Vec<&str> = words.into_iter().filter(|word| *word != "of").map(without_ordinal).collect();
    let read = |words: &[&str], format| NaiveDate::parse_from_str(&words.join(" "), format).ok();
    let named_month = |words: &[&str]| read(words, "%d %B %Y").or_else(|| read(words, "%B %d %Y"));

    let date = match words[..] {
        ["today"] => Some(today),
        ["tomorrow"] => today.succ_opt(),
        [weekday] => {
            weekday.parse::<Weekday>().ok().and_then(|day| today.iter_days().find(|date| date.weekday() == day))
        }
        [first, second] => (today.year()..=today.year() + 4)
            .filter_map(|year| named_month(&[first, second, &year.to_string()]))
            .find(|date| *date >= today),
        [year, _, _] if year.len() == 4 && year.parse::<u16>().is_ok() => read(&words, "%Y %m %d"),
        [_, _, year] if year.len() == 4 => match (read(&words, "%d %m %Y"), read(&words, "%m %d %Y")) {
            (Some(one), Some(other)) if one != other => {
                refuse!("Is \"{text}\" {one} or {other}? Write it in that form.")
            }
            (one, other) => one.or(other).or_else(|| named_month(&words)),
        },
        _ => None,
    };
    date.ok_or_else(|| refusal!("\"{text}\" is not a date. Write it like {today}, 1 Mar or friday."))
}

fn without_ordinal(word: &str) -> &str {
    let number = ["st", "nd", "rd", "th"].iter().find_map(|ending| word.strip_suffix(ending));
    number.filter(|number| number.parse::<u8>().is_ok()).unwrap_or(word)
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_dates_as_people_type_them() {
        let check = |text, expected: &str| {
            let read = super::parse(text, "2027-01-04".parse().unwrap());
            assert_eq!(read.map_or_else(|refusal| refusal.to_string(), |date| date.to_string()), expected);
        };
        for text in ["2027-03-01", "2027/3/1", "1 Mar", "March 1st", "1st of march, 2027", "MAR 1, 2027", "2027–03–01"]
        {
            check(text, "2027-03-01");
        }
        check("Friday", "2027-01-08");
        check("tomorrow", "2027-01-05");
        check("2 Jan", "2028-01-02");
        check("25.03.2027", "2027-03-25");
        check("3/4/2027", "Is \"3/4/2027\" 2027-04-03 or 2027-03-04? Write it in that form.");
        check("30 Feb", "\"30 Feb\" is not a date. Write it like 2027-01-04, 1 Mar or friday.");
    }
}
