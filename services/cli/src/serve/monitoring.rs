//! `/health` and Prometheus `/metrics`.

use std::sync::Arc;
use std::time::Duration;

use actix_web::{HttpResponse, web};
use anyhow::Result;
use assize_court::genesis::Genesis;
use assize_node::Court;
use assize_replica::Replica;
use assize_store::Store;

const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub enum Server {
    Court(Arc<Court>),
    Replica(Arc<Replica>),
}

struct Vitals {
    /// Name, help and value.
    gauges: Vec<(&'static str, &'static str, u64)>,
    fault: Option<&'static str>,
}

impl Vitals {
    async fn of_log(store: &Store, genesis: &Genesis) -> Result<Self> {
        let head = store.head().await?;
        let overlay = &head.cosigned;
        let age = assize_client::now()
            .saturating_sub(overlay.as_ref().map_or(genesis.time, |overlay| overlay.body().time));
        let is_fresh = overlay.is_some() && age < genesis.charter.timing.overlay_validity();
        let gauges = vec![
            ("log_size", "Entries in the log.", head.checkpoint.size),
            ("cosigned_size", "Entries that a quorum has cosigned.", head.cosigned_size()),
            ("overlay_age_seconds", "Age of the newest cosigned overlay, or of the genesis before one.", age),
        ];
        Ok(Self { gauges, fault: (!is_fresh).then_some("no fresh cosigned overlay") })
    }
}

impl Server {
    pub fn routes(&self, config: &mut web::ServiceConfig) {
        config
            .app_data(web::Data::new(self.clone()))
            .route("/health", web::get().to(health))
            .route("/metrics", web::get().to(metrics));
    }

    async fn measure(&self) -> Result<Vitals> {
        match self {
            Self::Court(court) => {
                let (mut vitals, is_writing) =
                    (Vitals::of_log(court.store(), court.genesis()).await?, court.is_writing());
                vitals.gauges.push(("court_writing", "1 while this node takes commands.", is_writing.into()));
                vitals.fault = (!is_writing).then_some("recovering").or(vitals.fault);
                Ok(vitals)
            }
            Self::Replica(replica) => {
                let (mut vitals, status) =
                    (Vitals::of_log(replica.store(), replica.genesis()).await?, replica.status().await?);
                let objects = status.objection.is_some();
                vitals.gauges.extend([
                    ("replica_objecting", "1 while it refuses the court's next entries.", objects.into()),
                    ("replica_forks", "Proofs held that the court showed two histories.", status.forks),
                    ("replica_relayed", "Commands that it carries for clients.", status.relayed),
                ]);
                vitals.fault = objects.then_some("objecting to the court's entries").or(vitals.fault);
                Ok(vitals)
            }
        }
    }

    /// The cause stays out of the reply, since anyone may ask.
    async fn vitals(&self) -> Vitals {
        let measured = tokio::time::timeout(PATIENCE, self.measure()).await.ok().and_then(Result::ok);
        measured.unwrap_or(Vitals { gauges: Vec::new(), fault: Some("cannot read the database") })
    }
}

async fn health(server: web::Data<Server>) -> HttpResponse {
    match server.vitals().await.fault {
        None => HttpResponse::Ok().body("healthy\n"),
        Some(fault) => HttpResponse::ServiceUnavailable().body(format!("{fault}\n")),
    }
}

async fn metrics(server: web::Data<Server>) -> HttpResponse {
    let Vitals { mut gauges, fault } = server.vitals().await;
    gauges.push(("healthy", "1 while /health answers 200.", fault.is_none().into()));
    let lines = gauges.iter().map(|(name, help, value)| {
        format!("# HELP assize_{name} {help}\n# TYPE assize_{name} gauge\nassize_{name} {value}\n")
    });
    HttpResponse::Ok().content_type("text/plain; version=0.0.4").body(lines.collect::<String>())
}
