//! The limits, on a real server. Each loopback address stands for another client.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use actix_web::{HttpRequest, HttpResponse, web};
use assize_limits::{Proxies, Site, allowance_of};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

/// `/spend` uses the whole burst and a minute more, and `/hang` never answers.
fn serve(proxies: &[&str]) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let proxies = Proxies::try_from(proxies.iter().map(ToString::to_string).collect::<Vec<_>>()).unwrap();
    let routes = |app: &mut web::ServiceConfig| {
        let spend = async |request: HttpRequest| {
            allowance_of(&request).charge(65_000);
            ""
        };
        app.route("/", web::get().to(async || ""))
            .route("/spend", web::get().to(spend))
            .route("/hang", web::get().to(std::future::pending::<&str>));
    };
    let site = Site::new(listener, proxies);
    tokio::spawn(site.serve(Arc::new(routes), |limit| HttpResponse::Ok().body(limit.to_string())).unwrap());
    address
}

async fn connect(server: SocketAddr, from: &str) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(format!("{from}:0").parse().unwrap()).unwrap();
    socket.connect(server).await.unwrap()
}

async fn send(socket: &mut TcpStream, path: &str, forwarded_for: &str) {
    let header = if forwarded_for.is_empty() {
        String::new()
    } else {
        format!("x-forwarded-for: {forwarded_for}\r\n")
    };
    drop(socket.write_all(format!("GET {path} HTTP/1.1\r\nhost: test\r\n{header}\r\n").as_bytes()).await);
}

/// The reply; empty if the server has closed the connection.
async fn ask(socket: &mut TcpStream, path: &str, forwarded_for: &str) -> String {
    send(socket, path, forwarded_for).await;
    let mut reply = Vec::with_capacity(1_024);
    drop(socket.read_buf(&mut reply).await);
    String::from_utf8(reply).unwrap()
}

async fn is_served(server: SocketAddr, from: &str, forwarded_for: &str) -> bool {
    ask(&mut connect(server, from).await, "/", forwarded_for).await.starts_with("HTTP/1.1 200")
}

#[tokio::test]
async fn a_client_that_has_spent_its_allowance_is_told_so_and_nobody_else_is() {
    let server = serve(&[]);
    let mut noisy = connect(server, "127.0.0.2").await;
    assert!(ask(&mut noisy, "/spend", "").await.starts_with("HTTP/1.1 200"));
    let reply = ask(&mut noisy, "/", "").await;
    assert!(reply.starts_with("HTTP/1.1 429") && reply.contains("retry-after: 1"), "{reply}");
    assert!(reply.contains("1000 units of work a second"), "{reply}");
    // Neither a new connection nor another name helps.
    assert!(!is_served(server, "127.0.0.2", "203.0.113.1").await);
    assert!(is_served(server, "127.0.0.3", "").await);
}

#[tokio::test]
async fn behind_a_proxy_a_client_is_the_last_address_that_is_no_proxy() {
    let server = serve(&["127.0.0.1", "10.0.0.0/8"]);
    let mut proxy = connect(server, "127.0.0.1").await;
    ask(&mut proxy, "/spend", "203.0.113.1").await;
    ask(&mut proxy, "/spend", "2001:db8::1").await;
    for (named, served) in [
        ("203.0.113.1", false),
        ("203.0.113.1:4000", false),
        ("::ffff:203.0.113.1", false),
        ("203.0.113.2, 203.0.113.1", false),
        ("203.0.113.1, 10.1.1.1", false),
        ("203.0.113.1, 203.0.113.2", true),
        ("2001:db8::2", false),
        ("2001:db8:0:1::1", true),
        ("", true),
    ] {
        assert_eq!(is_served(server, "127.0.0.1", named).await, served, "{named}");
    }

    // A proxy that names nobody must not make one client of everybody.
    ask(&mut proxy, "/spend", "").await;
    assert!(ask(&mut proxy, "/", "").await.starts_with("HTTP/1.1 429"));
    assert!(is_served(server, "127.0.0.1", "").await);
}

#[tokio::test]
async fn a_client_holds_only_so_many_connections_and_requests() {
    let server = serve(&[]);
    let mut held = Vec::new();
    for _ in 0..256 {
        let mut socket = connect(server, "127.0.0.2").await;
        assert!(ask(&mut socket, "/", "").await.starts_with("HTTP/1.1 200"));
        held.push(socket);
    }
    assert_eq!(ask(&mut connect(server, "127.0.0.2").await, "/", "").await, "");

    for socket in &mut held[..128] {
        send(socket, "/hang", "").await;
    }
    let mut reply = String::new();
    // The server may not have read all of those yet.
    for _ in 0..1_000 {
        reply = ask(&mut held[128], "/", "").await;
        if !reply.starts_with("HTTP/1.1 200") {
            break;
        }
        tokio::time::sleep(std::time::Duration::from_millis(5)).await;
    }
    assert!(reply.starts_with("HTTP/1.1 429") && reply.contains("at most 128 requests"), "{reply}");
    assert!(is_served(server, "127.0.0.3", "").await);
}

#[test]
fn a_proxy_that_is_no_address_is_named_in_the_error() {
    let error = Proxies::try_from(vec!["proxy.example".to_owned()]).unwrap_err();
    assert!(error.contains("\"proxy.example\" is neither an address nor a range"), "{error}");
}
