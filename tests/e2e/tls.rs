//! The real binary over real TLS, and over plain HTTP on a machine with nothing set up for it.

use std::fmt::Display;
use std::net::SocketAddr;
use std::sync::Arc;

use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::CryptoProvider;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;

use crate::support::{Output, Process, Rig};

/// A name that the canary does not take for this machine, though it leads nowhere else.
const FAR: &str = "discord.localhost";

/// The one that the product installs with its first client.
fn provider() -> Arc<CryptoProvider> {
    botcanary::http::client(&"http://127.0.0.1".parse().unwrap()).unwrap();
    CryptoProvider::get_default().unwrap().clone()
}

/// Puts TLS in front of the fake Discord, and writes the certificate to `file`.
async fn front(rig: &Rig, file: &str) -> SocketAddr {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1", FAR].map(str::to_owned)).unwrap();
    rig.write(file, made.cert.pem());
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    let config =
        ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    let config = config.unwrap().with_no_client_auth();
    let config = config.with_single_cert(vec![made.cert.der().clone()], key).unwrap();
    let (acceptor, behind) = (TlsAcceptor::from(Arc::new(config)), rig.discord.address);
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let handshake = acceptor.accept(client);
            tokio::spawn(async move {
                copy_bidirectional(&mut handshake.await?, &mut TcpStream::connect(behind).await?)
                    .await
            });
        }
    });
    address
}

/// Runs `botcanary ARGS` with `trusted` as all the certificates that its machine has.
async fn run(rig: &Rig, trusted: &str, args: &[&str]) -> Output {
    let mut command = rig.command(args);
    command.env("SSL_CERT_FILE", rig.path(trusted));
    // Nothing on loopback may go to a proxy, and this one would never answer.
    let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
    for variable in ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"] {
        command.env(variable, format!("http://{}", proxy.local_addr().unwrap()));
    }
    tokio::task::spawn_blocking(move || Process::spawn(&mut command).wait()).await.unwrap()
}

fn move_gateway(rig: &Rig, front: impl Display) {
    let (plain, secure) = (format!("ws://{}", rig.discord.address), format!("wss://{front}"));
    rig.discord.set_gateway_url(&rig.discord.gateway_url().replace(&plain, &secure));
}

fn rig() -> Rig {
    let rig = Rig::new();
    rig.add_bot("ceo", "timeout = '1m'\nslow = '50s'");
    rig.configure("discord.ready_timeout = '20s'");
    rig
}

#[tokio::test]
async fn rest_works_over_tls_with_a_trusted_certificate_only() {
    let rig = rig();
    let address = front(&rig, "ours.pem").await;
    front(&rig, "other.pem").await;
    rig.configure(&format!("discord.api_url = 'https://{address}/api/v10'"));
    move_gateway(&rig, address);

    let refused = run(&rig, "other.pem", &["doctor"]).await;
    assert!(refused.stdout.contains("invalid peer certificate"), "{refused:?}");
    assert!(rig.discord.requests("*").is_empty());
    assert!(run(&rig, "ours.pem", &["probe", "ceo"]).await.success().contains("answered"));
}

#[tokio::test]
async fn the_gateway_works_over_tls() {
    let rig = rig();
    let address = front(&rig, "ours.pem").await;
    move_gateway(&rig, address);
    assert!(run(&rig, "ours.pem", &["probe", "ceo"]).await.success().contains("answered"));
}

#[tokio::test]
async fn without_a_ca_store_plain_http_works_and_https_names_the_cure() {
    let rig = rig();
    rig.write("none.pem", "");
    assert!(run(&rig, "none.pem", &["probe", "ceo"]).await.success().contains("answered"));

    rig.configure(&format!("discord.api_url = 'https://{}/api/v10'", rig.discord.address));
    let refused = run(&rig, "none.pem", &["doctor"]).await;
    assert!(refused.stdout.contains("Install the system's CA certificates"), "{refused:?}");
}

/// A SOCKS5 proxy with a login, which knows only `FAR`, and finds it at `behind`.
async fn socks(behind: SocketAddr) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let connect = [&[5, 1, 0, 3, FAR.len() as u8], FAR.as_bytes(), &[0, 1]].concat();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let steps: [(&[u8], &[u8]); 3] = [
                (&[5, 1, 2], &[5, 2]),
                (b"\x01\x02me\x04hush", &[1, 0]),
                (&connect, &[5, 0, 0, 1, 127, 0, 0, 1, 0, 0]),
            ];
            for (expected, reply) in steps {
                let mut got = vec![0; expected.len()];
                client.read_exact(&mut got).await.unwrap();
                assert_eq!(got, expected);
                client.write_all(reply).await.unwrap();
            }
            tokio::spawn(async move {
                copy_bidirectional(&mut client, &mut TcpStream::connect(behind).await?).await
            });
        }
    });
    address
}

#[tokio::test]
async fn rest_and_the_gateway_work_through_a_socks_proxy() {
    let rig = rig();
    let proxy = socks(front(&rig, "ours.pem").await).await;
    rig.configure(&format!("discord.api_url = 'https://{FAR}:1/api/v10'"));
    move_gateway(&rig, format!("{FAR}:1"));
    let mut command = rig.command(&["probe", "ceo"]);
    command.env("SSL_CERT_FILE", rig.path("ours.pem"));
    command.env("ALL_PROXY", format!("socks5h://me:hush@{proxy}"));
    let probe = tokio::task::spawn_blocking(move || Process::spawn(&mut command).wait());
    assert!(probe.await.unwrap().success().contains("answered"));
}
