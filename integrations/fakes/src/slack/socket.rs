//! Socket Mode: envelopes go to the newest socket, and again to each later one until they are acknowledged.

use std::collections::{BTreeMap, HashSet};

use axum::{
    extract::{
        self, Path,
        ws::{Message as Frame, WebSocket, WebSocketUpgrade},
    },
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::Workspace;

#[derive(Default)]
pub struct Link {
    /// Each opens one socket.
    pub tickets: HashSet<String>,
    pub opened: usize,
    /// The open sockets, by their number.
    pub sockets: BTreeMap<usize, UnboundedSender<Order>>,
    /// An envelope's id is its position here.
    pub envelopes: Vec<Envelope>,
    pub pings: usize,
}

pub struct Envelope {
    pub about: String,
    pub acked: bool,
    kind: &'static str,
    payload: Value,
    attempts: usize,
}

pub enum Order {
    Send(Value),
    /// Keep the TCP connection, and neither read nor write.
    Freeze,
}

impl Link {
    pub fn send(&mut self, about: &str, kind: &'static str, payload: Value) {
        self.envelopes.push(Envelope { about: about.into(), acked: false, kind, payload, attempts: 0 });
        self.deliver(self.envelopes.len() - 1);
    }

    pub fn deliver_unacked(&mut self) {
        for id in 0..self.envelopes.len() {
            if !self.envelopes[id].acked {
                self.deliver(id);
            }
        }
    }

    pub fn order(&self, order: Order) {
        if let Some((_, socket)) = self.sockets.last_key_value() {
            // The socket may have just closed.
            let _ = socket.send(order);
        }
    }

    fn deliver(&mut self, id: usize) {
        let Envelope { kind, payload, attempts, .. } = &mut self.envelopes[id];
        let frame =
            json!({ "type": kind, "envelope_id": id.to_string(), "payload": payload, "retry_attempt": attempts });
        *attempts += usize::from(!self.sockets.is_empty());
        self.order(Order::Send(frame));
    }

    fn attach(&mut self) -> (usize, UnboundedReceiver<Order>) {
        let (sender, orders) = unbounded_channel();
        self.opened += 1;
        self.sockets.insert(self.opened, sender);
        self.order(Order::Send(json!({ "type": "hello", "num_connections": self.sockets.len() })));
        self.deliver_unacked();
        (self.opened, orders)
    }

    fn acknowledge(&mut self, frame: &str) -> Option<()> {
        let id: usize = serde_json::from_str::<Value>(frame).ok()?["envelope_id"].as_str()?.parse().ok()?;
        self.envelopes.get_mut(id)?.acked = true;
        Some(())
    }
}

pub async fn open(
    extract::State(workspace): extract::State<Workspace>,
    Path(ticket): Path<String>,
    upgrade: WebSocketUpgrade,
) -> Response {
    if !workspace.change(|state| state.link.tickets.remove(&ticket)) {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    upgrade.read_buffer_size(16 * 1024).on_upgrade(|socket| serve(workspace, socket))
}

async fn serve(workspace: Workspace, mut socket: WebSocket) {
    let (number, mut orders) = workspace.change(|state| state.link.attach());
    loop {
        tokio::select! {
            order = orders.recv() => match order {
                // A failed write shows up as a failed read.
                Some(Order::Send(frame)) => drop(socket.send(Frame::text(frame.to_string())).await),
                Some(Order::Freeze) => while orders.recv().await.is_some() {},
                None => break,
            },
            frame = socket.recv() => match frame {
                Some(Ok(Frame::Text(ack))) => drop(workspace.change(|state| state.link.acknowledge(&ack))),
                Some(Ok(Frame::Ping(_))) => workspace.change(|state| state.link.pings += 1),
                Some(Ok(_)) => {}
                Some(Err(_)) | None => break,
            },
        }
    }
    workspace.change(|state| state.link.sockets.remove(&number));
}
