//! Stands in front of a real node, to count requests and to add the faults of hosted nodes that anvil lacks.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use assize_rails::NodeUrl;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

pub const API_KEY: &str = "k3y-0f-th3-pr0v1d3r";

/// Turns a request and the node's own reply into an HTTP status and body.
type Rewrite = dyn Fn(&Value, Value) -> (u16, String) + Send + Sync;

pub struct Proxy {
    pub url: NodeUrl,
    requests: Arc<AtomicUsize>,
}

impl Proxy {
    pub async fn start(
        node_url: &str,
        rewrite: impl Fn(&Value, Value) -> (u16, String) + Send + Sync + 'static,
    ) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}/v2/{API_KEY}", listener.local_addr()?).parse()?;
        let requests = Arc::new(AtomicUsize::new(0));
        let (node_url, counter) = (node_url.to_owned(), requests.clone());
        let http = reqwest::Client::builder().no_proxy().build()?;
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                counter.fetch_add(1, Ordering::SeqCst);
                relay(stream, http.post(&node_url), &rewrite).await.expect("the proxy relays a request");
            }
        });
        Ok(Self { url, requests })
    }

    /// Edits the JSON-RPC reply to every request whose text contains `marker`.
    pub async fn editing(node_url: &str, marker: &'static str, edit: fn(&mut Value)) -> Result<Self> {
        Self::start(node_url, move |request, mut reply| {
            if request.to_string().contains(marker) {
                edit(&mut reply);
            }
            (200, reply.to_string())
        })
        .await
    }

    pub fn take_request_count(&self) -> usize {
        self.requests.swap(0, Ordering::SeqCst)
    }
}

pub fn fail_with(reply: &mut Value, code: i64, message: &str) {
    *reply = json!({ "jsonrpc": "2.0", "id": reply["id"], "error": { "code": code, "message": message } });
}

async fn relay(stream: TcpStream, node: reqwest::RequestBuilder, rewrite: &Rewrite) -> Result<()> {
    let mut stream = BufReader::new(stream);
    let (mut line, mut length) = (String::new(), 0);
    while stream.read_line(&mut line).await? > "\r\n".len() {
        if let Some(value) = line.to_lowercase().strip_prefix("content-length:") {
            length = value.trim().parse()?;
        }
        line.clear();
    }
    let mut body = vec![0; length];
    stream.read_exact(&mut body).await?;

    let request: Value = serde_json::from_slice(&body)?;
    let (status, body) = rewrite(&request, node.json(&request).send().await?.json().await?);
    let response =
        format!("HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    Ok(stream.write_all(response.as_bytes()).await?)
}
