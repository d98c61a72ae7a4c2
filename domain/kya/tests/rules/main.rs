//! The profile and our policy, on packs of our own making.

mod authority;
mod disclosures;
mod fixture;
mod judging;
mod mandates;
mod packs;
mod status_lists;
mod timestamps;

use assize_kya::{Assurance, Options, Report, Status, verify};
use fixture::{Scene, options};
use serde_json::Value;

/// Sets the member at a JSON pointer, or for null removes it.
fn set(document: &mut Value, pointer: &str, value: Value) {
    let (parent, name) = pointer.rsplit_once('/').unwrap();
    let members = document.pointer_mut(parent).unwrap().as_object_mut().unwrap();
    if value.is_null() {
        members.remove(name).unwrap();
    } else {
        members.insert(name.into(), value);
    }
}

fn report_on(document: &Value, options: &Options) -> Report {
    verify(document.to_string().as_bytes(), options)
}

impl Scene {
    fn report(&self) -> Report {
        report_on(&self.pack(), &options())
    }

    fn with(mut self, pointer: &str, value: Value) -> Self {
        let (part, pointer) = pointer.split_at(pointer.find('/').unwrap());
        match part {
            "mandate" => set(&mut self.mandate, pointer, value),
            "decision" => set(&mut self.decision, pointer, value),
            "entry" => set(&mut self.entry, pointer, value),
            "action" => {
                set(&mut self.decision["action"], pointer, value.clone());
                set(&mut self.entry["action"], pointer, value);
            }
            other => panic!("a scene has no {other}"),
        }
        self
    }
}

/// The check has this status, and so has the verdict.
#[track_caller]
fn assert_decides(report: &Report, check: &str, status: Status) {
    let found = (report.status_of(check), report.verdict());
    assert_eq!(found, (Some(status), status.max(Status::Valid)), "{check}: {:#}", report.to_json());
    assert!(status != Status::Invalid || report.assurance() == Assurance::A0);
}
