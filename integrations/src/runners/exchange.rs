//! The folder `.minga`: inputs for the worker, and its report and outputs. It is read only once the worker's processes
//! have gone, and no link in it is followed, because Minga can read files that the worker cannot.

use std::{
    fs, io,
    path::{Component, Path, PathBuf},
};

use minga_core::ports::runner::File;

use super::{folder::remove, report::Report};
use crate::git::EXCHANGE;

const REPORT: &str = "report.json";
const LARGEST_REPORT: u64 = 1 << 20;
const LARGEST_OUTPUT: u64 = 25 << 20;
const ALL_OUTPUTS: u64 = 100 << 20;
const MOST_OUTPUTS: usize = 100;
const MOST_NOTES: usize = 10;

pub(super) struct Exchange {
    files: PathBuf,
}

#[derive(Default)]
pub(super) struct Outputs {
    pub files: Vec<File>,
    /// A sentence for each that was left out.
    pub notes: Vec<String>,
}

impl Exchange {
    pub fn within(files: PathBuf) -> Self {
        Self { files }
    }

    /// Replaces whatever the repository has under that name.
    pub fn create(&self, inputs: &[File]) -> io::Result<()> {
        let folder = self.files.join(EXCHANGE);
        remove(&folder)?;
        fs::create_dir_all(folder.join("outputs"))?;
        fs::create_dir_all(folder.join("inputs"))?;
        for input in inputs {
            let path = free_place(&folder.join("inputs"), &input.name);
            path.parent().map(fs::create_dir_all).transpose()?;
            fs::write(path, &input.content)?;
        }
        Ok(())
    }

    /// The error is a sentence for people.
    pub fn report(&self) -> Result<Option<Report>, String> {
        let Some(path) = self.find(REPORT) else { return Ok(None) };
        read(&path, LARGEST_REPORT).and_then(|content| Report::parse(&content)).map(Some).map_err(|cause| {
            format!(
                "The worker's {EXCHANGE}/{REPORT} {cause}. It must look like \
                 {{\"outcome\": \"finished\", \"summary\": \"…\"}}, with the outcome finished, blocked or impossible."
            )
        })
    }

    pub fn discard_report(&self) -> io::Result<()> {
        self.find(REPORT).map_or(Ok(()), |path| remove(&path))
    }

    pub fn outputs(&self) -> Outputs {
        let mut outputs = Outputs::default();
        let Some(folder) = self.find("outputs") else { return outputs };
        let Some(entries) = is_folder(&folder).then(|| fs::read_dir(folder).ok()).flatten() else {
            outputs
                .notes
                .push(format!("{EXCHANGE}/outputs is not a folder that Minga can read, so nothing in it was kept."));
            return outputs;
        };
        let mut entries: Vec<_> = entries.flatten().collect();
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let name = entry.file_name().to_string_lossy().into_owned();
            match outputs.take(&entry.path()) {
                Ok(content) => outputs.files.push(File { name, content }),
                Err(cause) => outputs.notes.push(format!("The output {name} was not kept: it {cause}.")),
            }
        }
        if outputs.notes.len() > MOST_NOTES {
            let more = outputs.notes.drain(MOST_NOTES..).count();
            outputs.notes.push(format!("Nor were {more} more."));
        }
        outputs
    }

    fn find(&self, name: &str) -> Option<PathBuf> {
        let folder = self.files.join(EXCHANGE);
        let path = folder.join(name);
        (is_folder(&self.files) && is_folder(&folder) && path.symlink_metadata().is_ok()).then_some(path)
    }
}

impl Outputs {
    fn take(&self, path: &Path) -> Result<Vec<u8>, String> {
        if self.files.len() == MOST_OUTPUTS {
            return Err(format!("is past the limit of {MOST_OUTPUTS} files"));
        }
        let content = read(path, LARGEST_OUTPUT)?;
        let total = content.len() + self.files.iter().map(|file| file.content.len()).sum::<usize>();
        if total as u64 > ALL_OUTPUTS {
            return Err(format!("is past the limit of {} MiB for all outputs", ALL_OUTPUTS >> 20));
        }
        Ok(content)
    }
}

fn read(path: &Path, largest: u64) -> Result<Vec<u8>, String> {
    let unreadable = |error| format!("cannot be read: {error}");
    let found = path.symlink_metadata().map_err(unreadable)?;
    if !found.is_file() {
        return Err("is not a regular file".into());
    }
    if found.len() > largest {
        return Err(format!("is larger than the limit of {} MiB", largest >> 20));
    }
    fs::read(path).map_err(unreadable)
}

pub(super) fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// An input's name comes from chat or from a model. It never leads out of `folder`, or onto another input.
fn free_place(folder: &Path, name: &str) -> PathBuf {
    let name = name.replace('\0', "");
    let inside: PathBuf = Path::new(&name).components().filter(|part| matches!(part, Component::Normal(_))).collect();
    let last = inside.file_name().map_or("input".into(), |last| last.to_string_lossy());
    let mut path = folder.join(&inside);
    let mut number = 1;
    while path.exists() || path.ancestors().any(Path::is_file) {
        number += 1;
        path = folder.join(format!("{number}-{last}"));
    }
    path
}
