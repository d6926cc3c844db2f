//! Slack's message text as the Markdown that its author typed.
//!
//! Emphasis marks stay as they are: `*` means bold in Slack, but in a command it is more often part of a cron line.

use minga_core::ports::surface::BOT_MENTION;

pub fn to_markdown(text: &str, bot_user: &str) -> String {
    let mut markdown = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, token, after)) = next_token(rest) {
        markdown.push_str(before);
        let (target, label) = token.split_once('|').unwrap_or((token, ""));
        if target.strip_prefix('@') == Some(bot_user) {
            // Slack needs no space around a mention, and languages such as Japanese put none.
            let space = |touches: bool| if touches { " " } else { "" };
            let touches = (markdown.ends_with(char::is_alphanumeric), after.starts_with(char::is_alphanumeric));
            markdown.extend([space(touches.0), BOT_MENTION, space(touches.1)]);
        } else {
            markdown.push_str(&spell_out(target, label));
        }
        rest = after;
    }
    markdown.push_str(rest);
    // `&amp;` comes last, so that nothing is decoded twice.
    markdown.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

fn next_token(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_once('<')?;
    let (token, after) = rest.split_once('>')?;
    Some((before, token, after))
}

fn spell_out(target: &str, label: &str) -> String {
    match (target.split_at_checked(1), label) {
        (Some(("@", _)), _) | (Some(("#", _)), "") => format!("<{target}>"),
        (Some(("#", _)), name) => format!("#{name}"),
        (Some(("!", group @ ("here" | "channel" | "everyone"))), _) => format!("@{group}"),
        (_, "") => target.to_owned(),
        (Some(("!", _)), label) => label.to_owned(),
        _ if was_typed_bare(target, label) => label.to_owned(),
        _ if target.contains(['(', ')']) => format!("[{label}](<{target}>)"),
        _ => format!("[{label}]({target})"),
    }
}

/// Slack makes a link of anything that looks like an address, such as `main.rs`, even inside code.
fn was_typed_bare(url: &str, label: &str) -> bool {
    matches!(url.strip_suffix(label), Some("" | "http://" | "https://" | "mailto:" | "tel:"))
}

#[cfg(test)]
mod tests {
    #[track_caller]
    fn check(slack: &str, expected: &str) {
        assert_eq!(super::to_markdown(slack, "UBOT"), expected);
    }

    #[test]
    fn undoes_escapes_once() {
        check("&gt; a &lt; b &amp;&amp; &amp;lt;", "> a < b && &lt;");
        check("unclosed <", "unclosed <");
    }

    #[test]
    fn spells_out_mentions() {
        check("<@UBOT>, ask <@U2|sam> in <#C1|dev> <#C2|>", "@minga, ask <@U2> in #dev <#C2>");
        check("ねえ<@UBOT|minga>お願い", "ねえ @minga お願い");
        check("<!here|here> <!subteam^S1|@ops>", "@here @ops");
    }

    #[test]
    fn spells_out_links() {
        check("<https://x.io/?a=1&amp;b=2> <https://x.io|docs>", "https://x.io/?a=1&b=2 [docs](https://x.io)");
        check("`<http://main.rs|main.rs>` <mailto:a@x.io|a@x.io>", "`main.rs` a@x.io");
        check("<https://x.io/a_(b|wiki>", "[wiki](<https://x.io/a_(b>)");
    }
}
