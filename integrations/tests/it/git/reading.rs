use minga_core::ports::git::{Commit, Entry, FileChange, Git};

use super::scene::{BRANCH, Scene, assert_mentions};

fn text(content: &str) -> Entry {
    Entry::Text(content.into())
}

fn folder(names: &[&str]) -> Entry {
    Entry::Folder(names.iter().map(ToString::to_string).collect())
}

#[tokio::test]
async fn paths_are_data() {
    let scene = Scene::new();
    scene.person(
        r"mkdir src; echo code > 'src/año 1.rs'; printf 'a\0b' > logo.png; echo dash > ./--help; echo star > '*'
          ln -s a.txt inside; echo private > ../private; ln -s ../private outside; save more; git push -q origin main",
    );
    let root = folder(&["*", "--help", ".gitignore", "a.txt", "inside", "logo.png", "outside", "src/"]);
    for (path, expected) in [
        ("", root),
        ("./src/", folder(&["año 1.rs"])),
        ("/src/año 1.rs", text("code\n")),
        ("logo.png", Entry::Opaque { bytes: 3 }),
        ("--help", text("dash\n")),
        ("*", text("star\n")),
        ("inside", text("one\n")),
        ("outside", Entry::Missing),
        ("*.txt", Entry::Missing),
        (":(glob)a*", Entry::Missing),
        ("../a.txt", Entry::Missing),
        ("a.txt\nHEAD", Entry::Missing),
    ] {
        assert_eq!(scene.git.read(&scene.repo, None, path).await, Ok(expected), "{path}");
    }
    let option = Commit("--all".into());
    assert_mentions(&scene.git.read(&scene.repo, Some(&option), "").await.unwrap_err().0, &["no commit --all"]);
}

#[tokio::test]
async fn search_text_is_data() {
    let scene = Scene::new();
    scene.person(r"printf 'Use --Cached\nabc\na.c\nÉCOLE\nabcd\n' > b:c.txt; save more; git push -q origin main");
    for (wanted, limit, expected) in [
        ("--cached", 9, vec!["b:c.txt:1: Use --Cached"]),
        ("a.c", 9, vec!["b:c.txt:3: a.c"]),
        ("école", 9, vec!["b:c.txt:4: ÉCOLE"]),
        ("abc", 1, vec!["b:c.txt:2: abc"]),
        ("absent", 9, vec![]),
        ("", 9, vec![]),
    ] {
        assert_eq!(scene.git.search(&scene.repo, wanted, limit).await.unwrap(), expected, "{wanted}");
    }
}

#[tokio::test]
async fn the_guide_is_as_of_the_last_refresh() {
    let scene = Scene::new();
    scene.person("echo claude > CLAUDE.md; save guide; git push -q origin main");
    assert_eq!(scene.git.guide(&scene.repo).await.unwrap().unwrap(), "claude\n");

    scene.person("echo agents > AGENTS.md; save guide; git push -q origin main");
    assert_eq!(scene.git.guide(&scene.repo).await.unwrap().unwrap(), "claude\n");
    scene.git.refresh(&scene.repo).await.unwrap();
    assert_eq!(scene.git.guide(&scene.repo).await.unwrap().unwrap(), "agents\n");

    scene.shell("", "rm -rf remote.git");
    assert_eq!(scene.restarted().guide(&scene.repo).await.unwrap().unwrap(), "agents\n");
}

#[tokio::test]
async fn a_diff_starts_where_the_branch_left_the_base() {
    let scene = Scene::new();
    let head = scene.branch("printf 'two\\nthree\\n' > a.txt; echo '* -diff' > .gitattributes").await;
    scene.person("echo later > later.txt; save later; git push -q origin main");
    scene.git.refresh(&scene.repo).await.unwrap();

    let diff = scene.git.diff(&scene.repo, &head).await.unwrap();

    let change = |path: &str, added, removed| FileChange { path: path.into(), added, removed };
    assert_eq!(diff.base, "main");
    assert_eq!(diff.files, [change(".gitattributes", 1, 0), change("a.txt", 2, 1)]);
    assert_mentions(&diff.patch, &["-one\n+two\n+three\n"]);
    assert_eq!(scene.git.read(&scene.repo, Some(&head), "a.txt").await, Ok(text("two\nthree\n")));
}

#[tokio::test]
async fn a_repository_with_no_commits_reads_as_empty() {
    let scene = Scene::empty();
    assert_eq!(scene.git.probe(&scene.repo.url).await, Ok(()));
    assert_eq!(scene.git.read(&scene.repo, None, "").await, Ok(folder(&[])));
    assert_eq!(scene.git.read(&scene.repo, None, "a.txt").await, Ok(Entry::Missing));
    assert_eq!(scene.git.search(&scene.repo, "a", 9).await, Ok(vec![]));
    assert_eq!(scene.git.guide(&scene.repo).await, Ok(None));
}

#[tokio::test]
async fn a_new_url_replaces_the_old_repository() {
    let mut scene = Scene::new();
    scene.branch("echo two > a.txt").await;
    scene.shell("", "git init -q -b trunk other; cd other; echo other > AGENTS.md; save other");
    scene.repo.url = format!("file://{}", scene.path("other").display());

    assert_eq!(scene.git.guide(&scene.repo).await.unwrap().unwrap(), "other\n");
    assert_eq!(scene.git.read(&scene.repo, None, "").await, Ok(folder(&["AGENTS.md"])));
    assert_eq!(scene.git.head(&scene.repo, BRANCH).await, Ok(None));
}

#[tokio::test]
async fn calls_at_the_same_time_and_stale_locks_do_no_harm() {
    let scene = Scene::new();
    for round in ["two", "three"] {
        scene.person(&format!("echo {round} > a.txt; save more; git push -q origin main"));
        let refreshes = futures_util::future::join_all((0..6).map(|_| scene.git.refresh(&scene.repo))).await;
        assert_eq!(refreshes, vec![Ok(()); 6]);
        assert_eq!(scene.git.read(&scene.repo, None, "a.txt").await, Ok(text(&format!("{round}\n"))));
        scene.shell("home/repos/1.git", "touch refs/remotes/origin/main.lock");
    }
}
