use assize_kya::{Assurance, Jws, MAX_STATUS_LIST_BYTES, Options, Status::*, StatusList};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use crate::{assert_decides, fixture::*, report_on, set};

fn edited(pointer: &str, value: Value) -> String {
    let mut claims = Jws::parse(&status_list(1, ACTED + 1)).unwrap().claims.into();
    set(&mut claims, pointer, value);
    Jws::sign("statuslist+jwt", claims.as_object().unwrap(), &issuer())
}

fn deflated_zeros(length: usize) -> Value {
    BASE64_URL_SAFE_NO_PAD.encode(miniz_oxide::deflate::compress_to_vec_zlib(&vec![0; length], 1)).into()
}

#[test]
fn the_latest_usable_list_decides() {
    let revoking = Jws::parse(&status_list(1, ACTED + 1)).unwrap().claims;
    // The pack encloses a list of the time ACTED that calls the mandate valid.
    for (index, (handed_in, status)) in [
        (status_list(1, ACTED + 1), Invalid),
        (status_list(2, CHECKED), Invalid),
        (status_list(1, ACTED), Invalid),
        (status_list(3, ACTED), Indeterminate),
        (status_list(1, ACTED - 1), Valid),
        (status_list(1, CHECKED + 1), Valid),
        (edited("/exp", json!(CHECKED)), Valid),
        (edited("/sub", json!("https://other.example")), Valid),
        (Jws::sign("JWT", &revoking, &issuer()), Valid),
        (Jws::sign("statuslist+jwt", &revoking, &gate()), Valid),
        (edited("/status_list/bits", json!(3)), Indeterminate),
        (edited("/status_list/lst", deflated_zeros(1)), Indeterminate),
    ]
    .into_iter()
    .enumerate()
    {
        println!("case {index}");
        let options = Options { status_lists: vec![handed_in], ..options() };
        assert_decides(&report_on(&Scene::new().pack(), &options), "mandate_status", status);
    }
}

#[test]
fn without_a_status_a_pack_stops_at_a2() {
    let unlisted = Scene::new().with("mandate/status/status_list/uri", json!("elsewhere")).report();
    assert_decides(&unlisted, "mandate_status", Indeterminate);
    let irrevocable = Scene::new().with("mandate/status", Value::Null).report();
    assert_decides(&irrevocable, "mandate_status", Skipped);
    assert_eq!([unlisted.assurance(), irrevocable.assurance()], [Assurance::A2; 2]);
}

#[test]
fn a_list_may_inflate_to_the_limit_and_no_further() {
    let read = |length| StatusList::from_json(&json!({"bits": 8, "lst": deflated_zeros(length)}));
    assert_eq!(read(MAX_STATUS_LIST_BYTES).unwrap().get(MAX_STATUS_LIST_BYTES as u64 - 1), Some(0));
    assert!(
        read(MAX_STATUS_LIST_BYTES + 1)
            .is_err_and(|error| error.to_string().contains("inflates past 16 MiB"))
    );
}

#[test]
fn setting_a_status_leaves_its_neighbours() {
    for bits in [1, 2, 4, 8] {
        let mut list = StatusList::new(bits, 16).unwrap();
        let highest = u8::MAX >> (8 - bits);
        (0..16).for_each(|index| list.set(index, highest).unwrap());
        list.set(9, 0).unwrap();
        let read = StatusList::from_json(&list.to_json()).unwrap();
        assert_eq!(
            [8, 9, 10, 16].map(|index| read.get(index)),
            [Some(highest), Some(0), Some(highest), None]
        );
    }
    assert!(StatusList::new(1, 8).unwrap().set(0, 2).is_err());
}
