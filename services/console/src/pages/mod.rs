//! The pages. They have no script and load nothing from elsewhere. With a desk they show that key's
//! own business too; without one they are the public docket.

pub mod actions;
mod case;
mod docket;
mod evidence;
mod home;

use std::sync::Arc;

use actix_web::middleware::DefaultHeaders;
use actix_web::{HttpResponse, web};
use anyhow::Result;
use assize_client::Client;
use assize_protocol::{CaseId, Timestamp};
use assize_wire::PublicKey;
use maud::{DOCTYPE, Markup, html};
use serde::Deserialize;

use crate::desk::Desk;
use crate::words::{date, escape, relative};

pub struct Site {
    pub client: Client,
    pub desk: Option<Arc<Desk>>,
    /// The path that every link is relative to.
    pub base: String,
}

#[derive(Deserialize)]
struct Query {
    after: Option<String>,
    outcome: Option<String>,
}

pub fn safety_headers() -> DefaultHeaders {
    let policy =
        "default-src 'none'; style-src 'self'; form-action 'self'; base-uri 'self'; frame-ancestors 'none'";
    DefaultHeaders::new()
        .add(("content-security-policy", policy))
        .add(("x-content-type-options", "nosniff"))
        .add(("referrer-policy", "same-origin"))
        .add(("cache-control", "no-store"))
}

/// Mounts the public pages at `/docket/`.
pub fn public_docket(client: Client) -> impl Fn(&mut web::ServiceConfig) + Send + Sync + 'static {
    let site = web::Data::new(Site { client, desk: None, base: "/docket/".into() });
    move |app| {
        let pages =
            web::scope("/docket").wrap(safety_headers()).configure(|pages| routes(pages, site.clone()));
        app.service(web::redirect("/", "/docket/"))
            .service(web::redirect("/docket", "/docket/"))
            .service(pages);
    }
}

pub fn routes(routes: &mut web::ServiceConfig, site: web::Data<Site>) {
    type Shared = web::Data<Site>;
    let style = async || HttpResponse::Ok().content_type("text/css").body(include_str!("style.css"));
    let front = async |site: Shared, query: web::Query<Query>| match &site.desk {
        Some(desk) => site.show("My desk", &query, home::desk(desk).await),
        None => site.show("Docket", &query, docket::cases(&site.client, &query.after).await),
    };
    let cases = async |site: Shared, query: web::Query<Query>| {
        site.show("Docket", &query, docket::cases(&site.client, &query.after).await)
    };
    let case = async |site: Shared, id: web::Path<CaseId>, query: web::Query<Query>| {
        site.show(&format!("Case {id}"), &query, case::page(&site, *id).await)
    };
    let agent = async |site: Shared, key: web::Path<PublicKey>, query: web::Query<Query>| {
        site.show("Agent", &query, docket::agent(&site.client, *key, &query.after).await)
    };
    let network = async |site: Shared, query: web::Query<Query>| {
        site.show("Network", &query, docket::network(&site.client).await)
    };
    let purchases = async |site: Shared, query: web::Query<Query>| {
        site.show("My purchases", &query, home::purchases(&site, &query.after).await)
    };
    routes
        .app_data(site)
        .route("/", web::get().to(front))
        .route("/style.css", web::get().to(style))
        .route("/cases", web::get().to(cases))
        .route("/case/{id}", web::get().to(case))
        .route("/agent/{key}", web::get().to(agent))
        .route("/network", web::get().to(network))
        .route("/purchases", web::get().to(purchases));
}

impl Site {
    fn show(&self, title: &str, query: &Query, body: Result<Markup>) -> HttpResponse {
        let notice = match query.outcome.as_deref().filter(|_| self.desk.is_some()) {
            Some("done") => Some("Done."),
            Some("relayed") => {
                Some("The court gave no receipt, but a quorum of replicas holds this and will carry it.")
            }
            _ => None,
        };
        self.or_error(body.map(|body| self.page(title, notice, body)))
    }

    pub fn or_error(&self, outcome: Result<HttpResponse>) -> HttpResponse {
        outcome.unwrap_or_else(|error| {
            let mut page = self.page("That did not work", None, html! { p.failed role="alert" { (escape(&format!("{error:#}"))) } p { "Go back to mend it: your browser keeps what you typed." } });
            *page.status_mut() = actix_web::http::StatusCode::BAD_REQUEST;
            page
        })
    }

    pub fn page(&self, title: &str, notice: Option<&str>, body: Markup) -> HttpResponse {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    base href=(self.base);
                    link rel="stylesheet" href="style.css";
                    title { (title) " · Assize" }
                }
                body {
                    nav {
                        strong { "Assize" }
                        @if let Some(desk) = &self.desk {
                            a href="./" { "My desk" }
                            @if desk.daemon.is_some() { a href="purchases" { "My purchases" } }
                        }
                        a href="cases" { "Docket" }
                        a href="network" { "Network" }
                    }
                    main {
                        h1 { (title) }
                        @if let Some(notice) = notice { p.card.passed role="status" { (notice) } }
                        (body)
                    }
                }
            }
        };
        HttpResponse::Ok().content_type("text/html; charset=utf-8").body(page.into_string())
    }
}

fn short(key: impl ToString) -> Markup {
    let key = key.to_string();
    html! { code title=(key) { (key.get(..10).unwrap_or(&key)) "…" } }
}

fn agent_link(key: impl ToString) -> Markup {
    html! { a href={ "agent/" (key.to_string()) } { (short(key)) } }
}

fn when(time: Timestamp) -> Markup {
    html! { (relative(time)) " " small { "(" (date(time)) ")" } }
}
