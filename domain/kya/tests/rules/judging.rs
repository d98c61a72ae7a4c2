use assize_kya::{Action, History, Spending, TrustedMandate, issue_mandate, withhold};
use serde_json::{Value, json};

use crate::fixture::*;

/// 2023-11-01T00:00:00Z, the start of the month in which the agent acts.
const MONTH_START: i64 = 1_698_796_800;

fn trusted(token: &str) -> TrustedMandate {
    TrustedMandate::verify(token, &options().trusted_keys).unwrap()
}

/// The check that denies the scene's action of 40 CHF, if one does.
fn denial(scene: &Scene, history: History<'_>) -> Option<&'static str> {
    let mandate = trusted(&(sign(&scene.mandate, &issuer()) + "~"));
    let action = Action::from_json(&scene.decision["action"]);
    mandate.judge(&action, at(ACTED), &[status_list(0, ACTED)], history).err().map(|denial| denial.check)
}

fn spent(second: i64, amount: &str) -> Spending {
    Spending { at: at(second), amount: amount.parse().unwrap() }
}

#[test]
fn whatever_is_not_shown_to_be_allowed_is_denied() {
    assert_eq!(denial(&Scene::new(), History::default()), None);
    for (pointer, value, check) in [
        ("mandate/exp", json!(ACTED), "mandate_validity"),
        ("mandate/status/status_list/uri", json!("elsewhere"), "mandate_status"),
        ("action/type", json!("transfer"), "action_scope"),
        ("action/amount", json!("100.01"), "action_amount"),
        ("action/amount", Value::Null, "action_amount"),
        ("action/currency", json!("EUR"), "action_currency"),
        ("action/counterparty", json!("other"), "action_counterparty"),
        ("mandate/amountLimitPerMonth", json!({"amount": 500}), "period_limit"),
        ("mandate/frequency_limit", json!(5), "period_limit"),
    ] {
        assert_eq!(denial(&Scene::new().with(pointer, value), History::default()), Some(check), "{pointer}");
    }
    let refund = Scene::new().with("mandate/max_amount", Value::Null).with("action/amount", json!(-1));
    assert_eq!(denial(&refund, History::default()), Some("action_amount"));
}

#[test]
fn a_monthly_limit_sums_the_calendar_month_exactly() {
    let scene = Scene::new().with("mandate/amountLimitPerMonth", json!(40.3));
    for (earlier, expected) in [
        ([spent(MONTH_START, "0.1"), spent(ACTED, "0.2")], None),
        ([spent(MONTH_START, "0.1"), spent(ACTED + 1, "0.200000000000000001")], Some("period_limit")),
        ([spent(MONTH_START - 1, "999"), spent(ACTED, "0.3")], None),
        ([spent(ACTED, "-5"), spent(ACTED, "1")], Some("period_limit")),
    ] {
        assert_eq!(
            denial(&scene, History { earlier: &earlier, period_start: None }),
            expected,
            "{earlier:?}"
        );
    }
}

#[test]
fn other_periods_start_when_the_caller_says() {
    let earlier = [spent(ACTED - 2, "10"), spent(ACTED - 1, "10")];
    for (pointer, limit) in
        [("mandate/frequencyLimit", json!(2)), ("mandate/limits", json!({"amount_per_period": 50}))]
    {
        let scene = Scene::new().with(pointer, limit);
        let since = |second| denial(&scene, History { earlier: &earlier, period_start: Some(at(second)) });
        assert_eq!(
            [ACTED - 2, ACTED - 1, ACTED + 1].map(since),
            [Some("period_limit"), None, Some("period_limit")]
        );
    }
}

#[test]
fn neither_withholding_nor_revocation_nor_self_assertion_gets_through() {
    let claims = Scene::new()
        .with("mandate/amountLimitPerMonth", json!(50))
        .with("mandate/iss", issuer().public().did_key().into());
    let limit = ["/amountLimitPerMonth".to_owned()];
    let token = issue_mandate(&claims.mandate, &limit, &issuer(), &[3; 32]).unwrap();
    let action = Action::new("book", &40.into(), "CHF", "rail");
    let judge = |token: &str, status| {
        trusted(token)
            .judge(&action, at(ACTED), &[status_list(status, ACTED)], History::default())
            .map_err(|denial| denial.check)
    };
    assert_eq!(judge(&token, 0), Ok(()));
    assert_eq!(judge(&token, 1), Err("mandate_status"));
    assert_eq!(judge(&withhold(&token, &limit).unwrap(), 0), Err("period_limit"));
    assert!(TrustedMandate::verify(&token, &[]).unwrap_err().to_string().contains("no trusted key"));
}
