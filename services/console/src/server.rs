//! The console's server, which signs, and so must take orders from its own pages alone.
//!
//! Every path starts with a random secret. A cookie would not do, since a browser sends a loopback
//! cookie to every port. The `Host` and `Origin` checks stand behind that secret.

use std::collections::VecDeque;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex};

use actix_multipart::Multipart;
use actix_web::dev::Server;
use actix_web::http::header::{CONTENT_DISPOSITION, HOST, LOCATION, ORIGIN};
use actix_web::{App, HttpResponse, HttpServer, guard, web};
use anyhow::{Context, Result, ensure};
use assize_client::random;
use assize_court::evidence::Document;
use assize_protocol::CaseId;
use assize_wire::Hash;

use crate::desk::{Desk, Prepared};
use crate::form::Form;
use crate::pages::{self, Site, actions};

/// How many unconfirmed actions are kept. The oldest makes room.
const PENDING: usize = 16;

struct Console {
    desk: Arc<Desk>,
    pending: Mutex<VecDeque<(Hash, Prepared)>>,
}

/// Listens on loopback, on any free port if `port` is 0. Gives the server and the address to open.
pub fn serve(desk: Desk, port: u16) -> Result<(Server, String)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .with_context(|| format!("cannot listen on port {port}"))?;
    let (host, secret, desk) = (listener.local_addr()?.to_string(), Hash(random()), Arc::new(desk));
    let site = web::Data::new(Site {
        client: desk.client.clone(),
        base: format!("/{secret}/"),
        desk: Some(desk.clone()),
    });
    let (url, console) =
        (format!("http://{host}{}", site.base), web::Data::new(Console { desk, pending: Mutex::default() }));

    let app = move || {
        let (host, origin) = (host.clone(), format!("http://{host}"));
        let own_pages_only = guard::fn_guard(move |request| {
            let header = |name| request.head().headers().get(name).and_then(|value| value.to_str().ok());
            header(HOST) == Some(&host)
                && (request.head().method.is_safe() || header(ORIGIN) == Some(&origin))
        });
        let private = web::scope(&format!("/{secret}"))
            .guard(own_pages_only)
            .app_data(console.clone())
            .route("/act", web::post().to(act))
            .route("/confirm/{id}", web::post().to(confirm))
            .route("/case/{case}/file/{digest}/{number}", web::get().to(download))
            .configure(|routes| pages::routes(routes, site.clone()));
        App::new().wrap(pages::safety_headers()).service(private)
    };
    Ok((HttpServer::new(app).workers(1).disable_signals().listen(listener)?.run(), url))
}

impl Console {
    /// In a task of its own, so that closing the page cannot stop it half way.
    async fn perform(&self, site: &Site, prepared: Prepared) -> Result<HttpResponse> {
        let desk = self.desk.clone();
        let done = actix_web::rt::spawn(async move { desk.perform(prepared).await }).await??;
        let page = done["case"].as_u64().map_or_else(String::new, |case| format!("case/{case}"));
        let outcome = if done["held_by_replicas"] == true { "relayed" } else { "done" };
        Ok(HttpResponse::SeeOther()
            .insert_header((LOCATION, format!("{}{page}?outcome={outcome}", site.base)))
            .finish())
    }
}

async fn act(site: web::Data<Site>, console: web::Data<Console>, form: Multipart) -> HttpResponse {
    let acting = async {
        let prepared = console.desk.prepare(Form::read(form).await?.intent(&console.desk).await?).await?;
        if !prepared.risks_money {
            return console.perform(&site, prepared).await;
        }
        let id = Hash(random());
        let page = site.page("Check before you sign", None, actions::confirmation(&prepared, id));
        let mut pending = console.pending.lock().expect("no holder of this lock panics");
        pending.push_front((id, prepared));
        pending.truncate(PENDING);
        Ok(page)
    };
    site.or_error(acting.await)
}

/// Each prepared action is taken out before it is done, so a second click does nothing.
async fn confirm(site: web::Data<Site>, console: web::Data<Console>, id: web::Path<Hash>) -> HttpResponse {
    let prepared = {
        let mut pending = console.pending.lock().expect("no holder of this lock panics");
        pending.iter().position(|(held, _)| held == &*id).and_then(|place| pending.remove(place))
    };
    let confirming = async {
        let (_, prepared) = prepared
            .context("this was already confirmed, or has lapsed; look at your desk before you try again")?;
        ensure!(prepared.is_admissible(), "the dry run failed");
        console.perform(&site, prepared).await
    };
    site.or_error(confirming.await)
}

/// Always a download of plain bytes, under a name of our own, whatever the party called it.
async fn download(
    site: web::Data<Site>,
    console: web::Data<Console>,
    path: web::Path<(CaseId, Hash, usize)>,
) -> HttpResponse {
    let (case, digest, number) = *path;
    let fetching = async {
        let evidence = console.desk.client.evidence(&console.desk.key, case).await?;
        let exhibit = evidence
            .get(&digest)
            .and_then(Document::statement)
            .and_then(|statement| statement.exhibits.get(number));
        let disposition =
            (CONTENT_DISPOSITION, format!("attachment; filename=\"case-{case}-exhibit-{number}.bin\""));
        let content = exhibit.context("there is no such exhibit")?.content.0.clone();
        Ok(HttpResponse::Ok()
            .content_type("application/octet-stream")
            .insert_header(disposition)
            .body(content))
    };
    site.or_error(fetching.await)
}
