//! Limits the visitors of `metrics.listen`, so that connections which are left open cannot use up
//! the file descriptors that probes and restarts need.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::serve::Listener;
use tokio::io::{AsyncRead, Join, ReadBuf};
use tokio::net::TcpListener;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Sleep, sleep};

const MOST_VISITORS: usize = 64;
const LONGEST_VISIT: Duration = Duration::from_secs(30);

pub(super) struct ConnectionLimit {
    listener: TcpListener,
    places: Arc<Semaphore>,
}

/// The reading half of a connection. It fails once its time is up, which ends the connection.
pub(super) struct Visit {
    stream: OwnedReadHalf,
    end: Pin<Box<Sleep>>,
    _place: Option<OwnedSemaphorePermit>,
}

impl ConnectionLimit {
    pub fn new(listener: TcpListener) -> Self {
        Self { listener, places: Arc::new(Semaphore::new(MOST_VISITORS)) }
    }
}

impl Listener for ConnectionLimit {
    type Io = Join<Visit, OwnedWriteHalf>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        let _place = self.places.clone().acquire_owned().await.ok();
        let (stream, address) = Listener::accept(&mut self.listener).await;
        let (stream, writer) = stream.into_split();
        let visit = Visit { stream, end: Box::pin(sleep(LONGEST_VISIT)), _place };
        (tokio::io::join(visit, writer), address)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }
}

impl AsyncRead for Visit {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.end.as_mut().poll(context).is_ready() {
            return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
        }
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpStream;

    use tokio::io::AsyncReadExt;
    use tokio::time::timeout;

    use super::*;

    #[tokio::test]
    async fn visitors_who_say_nothing_are_few_and_are_shown_out() {
        let mut connection_limit =
            ConnectionLimit::new(TcpListener::bind("127.0.0.1:0").await.unwrap());
        let address = connection_limit.local_addr().unwrap();
        let _idlers: Vec<_> = (0..=MOST_VISITORS).map(|_| TcpStream::connect(address)).collect();
        let mut visits = Vec::new();
        for _ in 0..MOST_VISITORS {
            visits.push(connection_limit.accept().await.0);
        }

        tokio::time::pause();
        assert!(timeout(LONGEST_VISIT, connection_limit.accept()).await.is_err(), "one too many");
        let read = timeout(LONGEST_VISIT, visits.remove(0).read_u8()).await;
        assert_eq!(read.unwrap().unwrap_err().kind(), io::ErrorKind::TimedOut);
        tokio::time::resume();
        assert!(
            timeout(LONGEST_VISIT, connection_limit.accept()).await.is_ok(),
            "its place is free"
        );
    }
}
