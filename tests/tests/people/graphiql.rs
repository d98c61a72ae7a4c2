//! The court's GraphiQL page in Chromium, with npm's own files in place of the CDN.

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;

use actix_web::{App, HttpRequest, HttpResponse, HttpServer, web};
use anyhow::Result;
use assize_tests::Scene;
use serde_json::{Value, json};

use crate::PROGRAM;
use crate::browser::Browser;

const CDN: &str = "https://unpkg.com";

/// Serves what `.ci/install browser` unpacked, with `suffix` after each file. Gives its origin.
fn mirror(suffix: &'static str) -> Result<String> {
    let serve = move |request: HttpRequest| async move {
        let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("../.tools/unpkg");
        let content = std::fs::read_to_string(files.join(&request.path()[1..]))?;
        let kind = if request.path().ends_with(".css") { "text/css" } else { "text/javascript" };
        let mut response = HttpResponse::Ok();
        response
            .content_type(format!("{kind}; charset=utf-8"))
            .insert_header(("Access-Control-Allow-Origin", "*"));
        std::io::Result::Ok(response.body(content + suffix))
    };
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let origin = format!("http://{}", listener.local_addr()?);
    let server = HttpServer::new(move || App::new().default_service(web::get().to(serve)));
    tokio::spawn(server.workers(1).disable_signals().listen(listener)?.run());
    Ok(origin)
}

/// Shows the page under the court's origin, with only the CDN's changed.
async fn open(browser: &Browser, court: &str, mirror: &str) -> Result<()> {
    let page = reqwest::get(format!("{court}/graphiql")).await?.text().await?.replace(CDN, mirror);
    browser.open(&format!("{court}/ready")).await?;
    browser.evaluate(&format!("document.write({}), document.close()", json!(page))).await?;
    browser.waits_for("document.readyState == 'complete'").await
}

#[tokio::test]
async fn graphiql_runs_from_its_pinned_files_and_from_no_others() -> Result<()> {
    let scene = Scene::start(PROGRAM, 0, |_| ()).await?;
    let (court, browser) = (&scene.network.court_url, Browser::start(scene.network.folder()).await?);

    open(&browser, court, &mirror("\n")?).await?;
    browser.sees("have not loaded").await?;
    let loaded = "['React', 'ReactDOM', 'graphqlWs', 'GraphiQL'].filter(name => name in window)";
    assert_eq!(browser.evaluate(loaded).await?, json!([]));

    let fields =
        "{ __schema { types { name fields { name description } inputFields { name description } } } }";
    let types: Vec<Value> = scene.network.client.graphql().get(fields, json!({}), "/__schema/types").await?;
    for owner in types.iter().filter(|owner| !owner["name"].to_string().starts_with("\"__")) {
        for field in ["fields", "inputFields"].iter().filter_map(|kind| owner[kind].as_array()).flatten() {
            assert!(
                field["description"].is_string(),
                "{} of {} is not described",
                field["name"],
                owner["name"]
            );
        }
    }

    let mirror = mirror("")?;
    open(&browser, court, &mirror).await?;
    browser.click("[aria-label='Show Documentation Explorer']").await?;
    browser.click(".graphiql-doc-explorer-type-name").await?;
    browser.sees("The docket, newest first.").await?;
    browser.click(".graphiql-execute-button").await?;
    browser.sees(&scene.network.client.network().to_string()).await?;
    browser.photograph("graphiql").await?;

    let editor = "document.querySelector('.graphiql-query-editor .CodeMirror').CodeMirror";
    browser.evaluate(&format!("{editor}.setValue('subscription {{ overlays {{ signers }} }}')")).await?;
    // GraphiQL parses and stores an edit only after a pause. Until then it would send this by POST.
    browser.waits_for("localStorage.getItem('graphiql:query')?.startsWith('subscription')").await?;
    browser.click(".graphiql-execute-button").await?;
    browser.sees("\"signers\": [").await?;

    let unpinned =
        "document.querySelectorAll(':is(script[src], link[rel=stylesheet]):not([integrity])').length";
    assert_eq!(browser.evaluate(unpinned).await?, 0);
    let origins =
        "[...new Set(performance.getEntriesByType('resource').map(each => new URL(each.name).origin))]";
    assert_eq!(browser.evaluate(origins).await?, json!([mirror, court]));
    Ok(())
}
