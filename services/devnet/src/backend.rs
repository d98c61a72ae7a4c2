//! An HTTP server on loopback that stands for an agent's own code.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex};

use actix_web::dev::ServerHandle;
use actix_web::http::StatusCode;
use actix_web::{App, HttpResponse, HttpServer, web};
use anyhow::Result;

/// Stops when it is dropped.
pub struct Backend {
    url: String,
    requests: Arc<Mutex<Vec<Vec<u8>>>>,
    server: ServerHandle,
}

impl Backend {
    /// `answer` turns a request's body into a status and a body. With a status of 3xx, that is the `Location`.
    pub fn start(answer: impl Fn(&[u8]) -> (u16, Vec<u8>) + Send + Sync + 'static) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let (url, requests) = (format!("http://{}", listener.local_addr()?), Arc::<Mutex<Vec<_>>>::default());
        let (answer, seen) = (Arc::new(answer), requests.clone());
        let respond = move |body: web::Bytes| {
            seen.lock().expect("no holder of this lock panics").push(body.to_vec());
            let (status, body) = answer(&body);
            let mut response =
                HttpResponse::build(StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY));
            if (300..400).contains(&status) {
                response.insert_header(("Location", body.clone()));
            }
            std::future::ready(response.body(body))
        };
        let app = move || {
            App::new().app_data(web::PayloadConfig::new(2 << 20)).default_service(web::to(respond.clone()))
        };
        let running = HttpServer::new(app).workers(1).disable_signals().listen(listener)?.run();
        let server = running.handle();
        tokio::spawn(running);
        Ok(Self { url, requests, server })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// The body of each request so far.
    pub fn requests(&self) -> Vec<Vec<u8>> {
        self.requests.lock().expect("no holder of this lock panics").clone()
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        // The call sends the order; the future only waits for it to be carried out.
        drop(self.server.stop(false));
    }
}
