//! The MCP server, as a client sees it.

use minga_integrations::mcp::Mcp;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::models::kit::Kit;

pub async fn serve() -> Mcp {
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
    let mcp = Mcp::new(format!("http://{}", listener.local_addr().expect("an address")));
    tokio::spawn(axum::serve(listener, mcp.router()).into_future());
    mcp
}

async fn request(mcp: &Mcp, token: &str, method: &str, params: Value) -> (u16, Value) {
    minga_integrations::install_tls();
    let client = reqwest::Client::builder().no_proxy().timeout(std::time::Duration::from_secs(10)).build();
    let request = client.expect("a client").post(mcp.url()).bearer_auth(token);
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    let response = request.header("accept", "application/json, text/event-stream").json(&body).send().await;
    let response = response.expect("a response");
    (response.status().as_u16(), response.json().await.unwrap_or_default())
}

async fn call(mcp: &Mcp, token: &str, name: &str, arguments: Value) -> Value {
    request(mcp, token, "tools/call", json!({"name": name, "arguments": arguments})).await.1
}

#[tokio::test]
async fn a_token_reaches_its_own_tools() {
    let (mcp, mine, theirs) = (serve().await, Kit::new(), Kit::new());
    let (grant, _other) = (mcp.grant(mine.clone()), mcp.grant(theirs.clone()));

    let (_, listed) = request(&mcp, grant.token(), "tools/list", json!({})).await;
    let echoed = call(&mcp, grant.token(), "echo", json!({"text": "hi"})).await;
    let refused = call(&mcp, grant.token(), "echo", json!({})).await;

    assert_eq!(listed["result"]["tools"][0]["inputSchema"]["properties"]["text"]["type"], "string");
    assert_eq!(echoed["result"], json!({"content": [{"type": "text", "text": "hi"}], "isError": false}));
    assert_eq!(refused["result"]["isError"], true);
    assert_eq!((mine.calls().len(), theirs.calls().len()), (2, 0));
}

#[tokio::test]
async fn a_reply_that_ends_the_turn_is_marked() {
    let mcp = serve().await;
    let grant = mcp.grant(Kit::new());
    assert!(!grant.turn_ended());

    let reply = call(&mcp, grant.token(), "stay_silent", json!({})).await;

    assert_eq!(reply["result"]["_meta"]["claude/endTurn"], true);
    assert!(grant.turn_ended());
}

#[tokio::test]
async fn a_wrong_or_old_token_is_refused() {
    let (mcp, kit) = (serve().await, Kit::new());
    let old = mcp.grant(kit.clone()).token().to_owned();
    let _current = mcp.grant(kit.clone());

    for token in [&old, "wrong", ""] {
        assert_eq!(request(&mcp, token, "tools/call", json!({"name": "echo"})).await.0, 401);
    }
    assert!(kit.calls().is_empty());
}

#[tokio::test]
async fn dropping_a_grant_cancels_its_call() {
    let (mcp, kit) = (serve().await, Kit::new());
    let grant = mcp.grant(kit.clone());
    let token = grant.token().to_owned();

    let (reply, ()) = tokio::join!(call(&mcp, &token, "wait", json!({})), async {
        kit.waiting.notified().await;
        drop(grant);
    });

    assert_eq!(reply["error"]["message"], "This turn is over.");
}
