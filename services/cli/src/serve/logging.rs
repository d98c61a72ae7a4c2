//! A server's log, on standard error.

use std::fmt;
use std::io::IsTerminal;

use serde::Deserialize;
use serde_json::json;
use tracing::field::Field;
use tracing::{Event, Subscriber};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

impl LogFormat {
    pub fn start(self) {
        let filter = EnvFilter::try_from_env("ASSIZE_LOG")
            .unwrap_or_else(|_| "info,sqlx=warn,actix_server=warn".into());
        let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
        match self {
            Self::Text => log.with_ansi(std::io::stderr().is_terminal()).init(),
            Self::Json => log.event_format(JsonLines).init(),
        }
    }
}

struct JsonLines;

impl<S, N> FormatEvent<S, N> for JsonLines
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, _: &FmtContext<'_, S, N>, mut out: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        let about = event.metadata();
        let mut line = json!({
            "time": jiff::Timestamp::now().to_string(), "level": about.level().as_str(), "target": about.target(),
        });
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            line[field.name()] = format!("{value:?}").into()
        });
        writeln!(out, "{}", crate::terminal::escape(&line.to_string()))
    }
}
