//! Credentials and time limits, against servers on loopback.

use std::time::Duration;

use axum::{
    Router,
    http::{HeaderMap, StatusCode, Uri, header},
    response::IntoResponse,
};
use minga_core::ports::git::{Entry, Git};
use tokio::net::TcpListener;

use super::scene::{Scene, assert_mentions};

/// Serves the bare repository to `bob` with the password `p@ss+w0rd`, and returns its host and port.
async fn serve(scene: &Scene) -> String {
    scene.remote("git update-server-info");
    let folder = scene.path("remote.git");
    let files = move |uri: Uri, headers: HeaderMap| async move {
        if headers.get(header::AUTHORIZATION).is_none_or(|login| login != "Basic Ym9iOnBAc3MrdzByZA==") {
            return (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Basic realm=\"git\"")]).into_response();
        }
        std::fs::read(folder.join(&uri.path()[1..])).map_err(|_| StatusCode::NOT_FOUND).into_response()
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
    let place = listener.local_addr().expect("an address").to_string();
    tokio::spawn(axum::serve(listener, Router::new().fallback(files)).into_future());
    place
}

#[tokio::test]
async fn credentials_in_a_url_work_and_are_kept_nowhere() {
    let mut scene = Scene::new();
    scene.person("git config --global credential.helper store");
    let place = serve(&scene).await;
    scene.repo.url = format!("http://bob:p%40ss+w0rd@{place}/");

    assert_eq!(scene.git.read(&scene.repo, None, "a.txt").await, Ok(Entry::Text("one\n".into())));
    assert_eq!(scene.shell("", "grep -rl w0rd home user || true"), "");

    for login in ["bob:wrong-w0rd", "token-w0rd", "bob:bare/w0rd"] {
        let refusal = scene.git.probe(&format!("http://{login}@{place}/")).await.unwrap_err().0;
        assert_mentions(&refusal, &[&format!("repository http://{place}/"), "Authentication failed"]);
        assert!(!refusal.contains("w0rd"), "{refusal}");
    }
}

#[tokio::test]
async fn the_users_credential_helper_is_used_and_nobody_is_asked() {
    let scene = Scene::new();
    let place = serve(&scene).await;
    let url = format!("http://{place}/");
    assert_mentions(&scene.git.probe(&url).await.unwrap_err().0, &["terminal prompts disabled"]);

    scene.person(&format!(
        "git config --global credential.helper store; echo 'http://bob:p%40ss%2Bw0rd@{place}' > ~/.git-credentials"
    ));
    assert_eq!(scene.git.probe(&url).await, Ok(()));
}

#[tokio::test]
async fn a_server_that_never_answers_is_given_up() {
    let scene = Scene::empty();
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let git = scene.restarted().with_network_timeout(Duration::from_millis(300));

    let failure = git.probe(&format!("http://{}/", silent.local_addr().unwrap())).await.unwrap_err();

    assert_mentions(&failure.0, &["no answer within 300ms"]);
}

#[tokio::test]
async fn a_folder_that_is_no_repository_is_refused() {
    let scene = Scene::empty();
    let failure = scene.git.probe(&scene.path("user").display().to_string()).await.unwrap_err();
    assert_mentions(&failure.0, &["does not appear to be a git repository"]);
    assert!(!scene.path("home").exists());
}
