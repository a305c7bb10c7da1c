//! One gateway socket, from HELLO to its end.

use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message as Frame, WebSocket};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::sessions::{Order, QUEUE, Viewer};
use super::world::{Shared, World};
use super::{Disconnect, Handshake, Knock, wire};

/// discord.py notes when it sent a heartbeat only after sending it, and takes an earlier ACK for
/// the answer to the one before.
const ACK_DELAY: Duration = Duration::from_millis(50);

struct Connection {
    /// Whether it came to `resume_gateway_url`.
    at_resume_url: bool,
    stage: Stage,
    orders: mpsc::WeakSender<Order>,
    /// Who has identified, and when a slow READY is due.
    waiting: Option<(Viewer, Instant)>,
}

enum Stage {
    /// The queue is kept here until a session takes it. A session that lets it go ends the socket.
    Greeted(mpsc::Sender<Order>),
    Session(u64),
}

pub async fn serve(world: Shared, mut socket: WebSocket, at_resume_url: bool) {
    let (handshake, heartbeat) =
        world.read(|world| (world.faults.handshake, world.limits.heartbeat));
    match handshake {
        Handshake::NoHello => return ignore(socket).await,
        Handshake::TurnAway(how) => return end(socket, how).await,
        _ => {}
    }
    let (orders, mut queue) = mpsc::channel(QUEUE);
    let _ = orders.try_send(control(10, json!({"heartbeat_interval": heartbeat.as_millis()})));
    let mut connection = Connection {
        at_resume_url,
        orders: orders.downgrade(),
        stage: Stage::Greeted(orders),
        waiting: None,
    };
    let how = loop {
        let ready_at = connection.waiting.map(|(_, at)| at);
        tokio::select! {
            () = sleep_until(ready_at.unwrap_or_else(Instant::now)), if ready_at.is_some() => {
                world.write(|world| connection.open_late(world));
            }
            order = queue.recv() => match order {
                Some(Order::Send(text)) => if socket.send(Frame::Text(text)).await.is_err() {
                    break Disconnect::Cut;
                },
                Some(Order::End(how)) => break how,
                None => break Disconnect::Cut,
            },
            frame = socket.recv() => {
                let Some(Ok(frame)) = frame else { break Disconnect::Cut };
                if let Err(how) = world.write(|world| connection.receive(world, frame)) {
                    break how;
                }
            }
        }
    };
    // The session is offline from here on, which somebody may be waiting for.
    world.write(|_| drop(queue));
    end(socket, how).await;
}

fn control(op: u8, data: Value) -> Order {
    Order::Send(json!({"t": null, "s": null, "op": op, "d": data}).to_string().into())
}

impl Connection {
    fn receive(&mut self, world: &mut World, frame: Frame) -> Result<(), Disconnect> {
        let bytes = match frame {
            Frame::Text(_) | Frame::Binary(_) => frame.into_data(),
            Frame::Close(close) => {
                // A client that closes normally gives up its session.
                let is_final = close.is_some_and(|close| matches!(close.code, 1000 | 1001));
                if let (true, Stage::Session(id)) = (is_final, &self.stage) {
                    world.sessions.forget(*id);
                }
                return Err(Disconnect::Close(1000));
            }
            Frame::Ping(_) | Frame::Pong(_) => return Ok(()),
        };
        let payload: Value = serde_json::from_slice(&bytes).map_err(|_| Disconnect::Close(4002))?;
        let (data, handshake) = (&payload["d"], world.faults.handshake);
        match (payload["op"].as_u64(), &self.stage) {
            (Some(1), _) => self.acknowledge(),
            (Some(2 | 6), Stage::Greeted(_)) if world.faults.outage => return Err(Disconnect::Cut),
            (Some(2), Stage::Greeted(orders)) => {
                world.log.knock(Knock::Identify { intents: data["intents"].as_u64().unwrap_or(0) });
                let viewer = world.admit(data)?;
                match handshake {
                    Handshake::NoReady => {}
                    Handshake::SlowReady(delay) => {
                        self.waiting = Some((viewer, Instant::now() + delay))
                    }
                    Handshake::RefuseAll(how) => return Err(how),
                    _ => self.stage = Stage::Session(world.open_session(viewer, orders.clone())),
                }
            }
            (Some(6), Stage::Greeted(orders)) => {
                world.log.knock(Knock::Resume { at_resume_url: self.at_resume_url });
                match handshake {
                    Handshake::NoReady => {}
                    Handshake::RefuseAll(how) | Handshake::RefuseResumes(how) => return Err(how),
                    _ => self.stage = Stage::Session(world.resume(data, orders.clone())?),
                }
            }
            (Some(2 | 6), Stage::Session(_)) => return Err(Disconnect::Close(4005)),
            (Some(8), Stage::Session(id)) => {
                world.enter(|guild| data["guild_id"] == json!(guild.id));
                let guild = &world.guild;
                let members: Value =
                    guild.members.keys().map(|id| wire::member(guild, *id)).collect();
                let chunk = json!({
                    "guild_id": guild.id, "members": members, "chunk_index": 0, "chunk_count": 1,
                    "nonce": data["nonce"],
                });
                if let Some(session) = world.sessions.get_mut(*id) {
                    session.dispatch("GUILD_MEMBERS_CHUNK", &chunk);
                }
            }
            (Some(3 | 4 | 31), Stage::Session(_)) => {}
            (Some(3 | 4 | 8 | 31), Stage::Greeted(_)) => return Err(Disconnect::Close(4003)),
            _ => return Err(Disconnect::Close(4001)),
        }
        Ok(())
    }

    fn open_late(&mut self, world: &mut World) {
        if let (Some((viewer, _)), Stage::Greeted(orders)) = (self.waiting.take(), &self.stage) {
            self.stage = Stage::Session(world.open_session(viewer, orders.clone()));
        }
    }

    fn acknowledge(&self) {
        let orders = self.orders.clone();
        tokio::spawn(async move {
            sleep(ACK_DELAY).await;
            orders.upgrade().map(|orders| orders.try_send(control(11, Value::Null)).is_ok())
        });
    }
}

async fn end(mut socket: WebSocket, how: Disconnect) {
    let last = match how {
        Disconnect::Cut => return,
        Disconnect::HalfOpen => return std::future::pending().await,
        Disconnect::Close(code) => Frame::Close(Some(CloseFrame { code, reason: "".into() })),
        Disconnect::CloseWithoutCode => Frame::Close(None),
        Disconnect::Reconnect => Frame::text(r#"{"t":null,"s":null,"op":7,"d":null}"#),
        Disconnect::InvalidSession => Frame::text(r#"{"t":null,"s":null,"op":9,"d":false}"#),
    };
    let _ = socket.send(last).await;
    // Hanging up at once could lose the last frame.
    let _ = timeout(Duration::from_secs(5), ignore(socket)).await;
}

/// Reads and drops all that comes, until the client hangs up.
async fn ignore(mut socket: WebSocket) {
    while let Some(Ok(_)) = socket.recv().await {}
}
