//! Files, folders and search. Paths and text come from a model, so they reach git on stdin and never as arguments.

use minga_core::ports::git::{Commit, Entry};

use super::{
    Result,
    command::{fields, text},
    mirror::Mirror,
};

const GUIDES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const LARGEST_TEXT: u64 = 1024 * 1024;
const MOST_SEARCH_OUTPUT: usize = 16 * 1024 * 1024;
/// In characters. A minified file is one line.
const LONGEST_MATCH: usize = 400;

impl Mirror<'_> {
    pub async fn guide(&self, base: &str) -> Result<Option<String>> {
        let head = self.head(base).await?;
        for name in GUIDES {
            if let Entry::Text(guide) = self.read(head.as_ref(), name).await? {
                return Ok(Some(guide));
            }
        }
        Ok(None)
    }

    /// Follows a link only to another file of the same commit.
    pub async fn read(&self, at: Option<&Commit>, path: &str) -> Result<Entry> {
        let names: Vec<_> = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
        if names.contains(&"..") || path.contains(['\n', '\0']) {
            return Ok(Entry::Missing);
        }
        let Some(at) = at else {
            return Ok(if names.is_empty() { Entry::Folder(Vec::new()) } else { Entry::Missing });
        };
        let query = format!("{at}:{}\n", names.join("/"));
        let call =
            self.git(["cat-file", "--follow-symlinks", "--batch-check=%(objecttype) %(objectname) %(objectsize)"]);
        let found = call.input(query).text().await?;
        match found.split(' ').collect::<Vec<_>>()[..] {
            ["tree", id, _] => self.folder_entries(id).await,
            ["blob", id, bytes] => self.file(id, bytes.parse().unwrap_or(u64::MAX)).await,
            _ => Ok(Entry::Missing),
        }
    }

    async fn folder_entries(&self, id: &str) -> Result<Entry> {
        let listing = self.git(["ls-tree", "-z", id]).run().await?;
        let mut names: Vec<_> = fields(&listing)
            .map(text)
            .filter_map(|entry| {
                let (details, name) = entry.split_once('\t')?;
                Some(if details.contains(" blob ") { name.to_owned() } else { format!("{name}/") })
            })
            .collect();
        names.sort();
        Ok(Entry::Folder(names))
    }

    async fn file(&self, id: &str, bytes: u64) -> Result<Entry> {
        if bytes > LARGEST_TEXT {
            return Ok(Entry::Opaque { bytes });
        }
        let content = self.git(["cat-file", "blob", id]).run().await?;
        // This is git's own test, under which text in an old encoding is still text.
        Ok(if content.contains(&0) {
            Entry::Opaque { bytes }
        } else {
            Entry::Text(String::from_utf8_lossy(&content).into())
        })
    }

    pub async fn search(&self, at: Option<&Commit>, wanted: &str, limit: usize) -> Result<Vec<String>> {
        let wanted = wanted.trim_matches(['\r', '\n']);
        let Some(at) = at.filter(|_| !wanted.is_empty() && !wanted.contains(['\n', '\0'])) else {
            return Ok(Vec::new());
        };
        let call =
            self.git(["grep", "-I", "-z", "--line-number", "--ignore-case", "--fixed-strings", "-f", "-", &at.0]);
        // Letter case beyond ASCII needs a locale.
        let locale = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };
        let output = call.env("LC_ALL", locale).input(wanted).first(MOST_SEARCH_OUTPUT).await?;
        let prefix = format!("{at}:");
        let matches = String::from_utf8_lossy(&output.stdout);
        let matches = matches.lines().filter_map(|found| {
            let (path, rest) = found.strip_prefix(&prefix)?.split_once('\0')?;
            let (number, line) = rest.split_once('\0')?;
            let more = if line.chars().nth(LONGEST_MATCH).is_some() { "…" } else { "" };
            Some(format!("{path}:{number}: {}{more}", line.chars().take(LONGEST_MATCH).collect::<String>()))
        });
        Ok(matches.take(limit).collect())
    }
}
