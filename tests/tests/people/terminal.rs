//! The same work from the command line, and from programs.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Output;

use anyhow::Result;
use assize_court::case::Phase;
use assize_court::tally::Choice;
use assize_devnet::{Launch, TOKEN, eventually};
use assize_protocol::Amount;
use assize_tests::Scene;
use assize_wire::{Keypair, Wire};
use serde_json::{Value, json};

use crate::{PROGRAM, User, line_with};

impl User {
    fn script(&self, name: &str, body: &str) -> Result<String> {
        let path = self.folder.join(name);
        fs::write(&path, format!("#!/bin/sh\ncd \"$HOME\"\n{body}\n"))?;
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
        Ok(path.display().to_string())
    }
}

fn lines(output: Output) -> Vec<Value> {
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout)
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[tokio::test]
async fn a_case_runs_from_the_command_line_with_programs_as_jurors() -> Result<()> {
    let scene = Scene::start(PROGRAM, 22, |options| {
        (options.parameters.reply_window, options.parameters.appeal_window) = (8, 600)
    })
    .await?;
    let (network, client) = (&scene.network, &scene.network.client);
    let (reporter, respondent) = (
        User::new(network, "reporter", &scene.buyer)?,
        User::new(network, "respondent", &network.cast.operator())?,
    );
    let purchase =
        network.purchase(&scene.buyer, &network.cast.agent(0), Some("Lorem ipsum \u{1b}[2J")).await?;
    fs::write(network.folder().join("purchase"), purchase.encode())?;
    fs::write(network.folder().join("statement"), "\u{feff}Cafe\u{301}\r\nmenu\r\n")?;

    // Nothing that risks money happens unasked, and a dry run that fails says why.
    let filing = "case file purchase --text-file statement --exhibit statement=text/plain --category";
    let unasked = reporter.run(&format!("{filing} misdelivery"));
    assert!(
        !unasked.status.success()
            && String::from_utf8(unasked.stderr)?.contains("locks a bond of 10,000 tokens")
    );
    let refused = reporter.run(&format!("{filing} non-delivery --yes"));
    assert!(
        refused.status.code() == Some(1) && String::from_utf8(refused.stdout)?.contains("wrong_category")
    );
    assert_eq!(reporter.json(&format!("{filing} Misdelivery --dry-run"))?["admissible"], true);
    assert_eq!(reporter.json(&format!("{filing} misdelivery --yes"))?["case"], 1);
    respondent.json("case reply 1 --agent 0 --text fine")?;

    let agent = scene.agent().public().to_string();
    let record = respondent.script("record", "cat >> notices")?;
    let watcher = respondent.start(&["inbox", "watch", &agent, "--exec", &record])?;
    line_with(&watcher, "ACCUSED").await?;

    let jurors = scene.seats(&network.reach(1, 0, Phase::Review).await?);
    drop(watcher);
    let person = |key: &Keypair| scene.members.iter().find(|member| member.public() == key.public()).unwrap();
    let user = |seat: usize| User::new(network, &format!("juror-{seat}"), person(&jurors[seat]));
    let first = user(0)?;
    assert_eq!(first.json("account show")?["cases"][0]["awaits"], "vote");
    assert_eq!(first.json("case read 1")?["written"][0]["text"], "Café\nmenu");
    assert!(String::from_utf8(first.run("case read 1").stdout)?.contains("Lorem ipsum \\u001b[2J"));

    // A program that crashes, hangs or rambles casts no vote, and raises an alert.
    let alert = first.script("alert", "cat >> alerts")?;
    for (body, cause) in [
        (r#"echo '{"choice":"harm"}'; exit 3"#, "failed"),
        ("exec sleep 60", "longer than 2 s"),
        ("echo guilty", "not a choice"),
    ] {
        let running = first.start(&[
            "juror",
            "run",
            "--yes",
            "--timeout",
            "2",
            "--alert",
            &alert,
            "--decide",
            &first.script("decide", body)?,
        ])?;
        assert!(line_with(&running, "\"voted\":false").await?.contains(cause), "{cause}");
    }
    assert_eq!(fs::read_to_string(network.folder().join("alerts"))?.lines().count(), 3);
    assert_eq!(client.case(1).await?.rounds[0].seats[0].vote, None);
    let decide =
        first.script("decide", r#"grep -q Lorem && echo '{"choice": "harm", "reasons": "Filler."}'"#)?;
    line_with(&first.start(&["juror", "run", "--yes", "--decide", &decide])?, "\"voted\":true").await?;

    // A juror in Python, whose shares the replicas must be able to open.
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let python = Launch::new("python3", network.folder().join("python.log"))
        .env("PYTHONPATH", root.join(".tools/python-examples"));
    let python = python.arg(root.join("examples/juror.py")).args(["--court", &network.court_url]);
    let python = python.args(["--network", &client.network().to_string(), "--once"]);
    let python = python.args(["--choice", "harm", "--reasons", "Füller, aus Python."]);
    let mut python = python.arg("--key").arg(network.key_file("python", person(&jurors[1]))?).spawn()?;
    python.wait_for_success().await?;
    let printed = fs::read_to_string(python.log_path())?;
    assert!(printed.contains("Translate the request") && !printed.contains("did not take"), "{printed}");

    let delegate = network.cast.person("delegate", 0);
    user(2)?.json(&format!("account voting-key {} --yes", delegate.public()))?;
    User::new(network, "delegate", &delegate)?
        .json(&format!("case vote 1 harm --yes --member {}", jurors[2].public()))?;
    scene.vote(1, &jurors[3..], Choice::Harm).await?;
    network.reach(1, 0, Phase::AppealWindow).await?;
    assert_eq!(reporter.json("docket --case 1")?["case"]["rounds"][0]["harm"], 7);
    assert!(reporter.json("case read 1")?["written"].to_string().contains("Füller, aus Python."));

    // The feed and the inbox go on from where they stopped.
    let revoked = eventually("the feed", async || Ok(lines(reporter.run("follow --once")).pop())).await?;
    assert_eq!(
        [&revoked["agent"], &revoked["standing"], &revoked["is_final"]],
        [&json!(agent), &json!("revoked"), &json!(false)]
    );
    let cursor = revoked["cursor"].as_str().unwrap();
    assert!(!reporter.run(&format!("follow --once --after 1-{}", "0".repeat(64))).status.success());
    reporter.is_refused(&format!("follow --once --after 99-{}", "0".repeat(64)), "another network's");
    let follower = reporter.start(&["follow", "--after", cursor])?;
    line_with(&respondent.start(&["inbox", "watch", &agent, "--exec", &record])?, "VERDICT").await?;
    assert_eq!(fs::read_to_string(network.folder().join("notices"))?.matches("ACCUSED").count(), 1);

    network
        .funded_wallet(&network.cast.operator().seed.funding_wallet(), Amount::new(20_000 * TOKEN))
        .await?;
    respondent.json("account deposit 20000 --agent 0 --yes")?;
    eventually("the credit", async || {
        respondent.json("case appeal 1 --agent 0 --text unfair --yes").map(Some)
    })
    .await?;
    scene.vote(1, &scene.seats(&network.reach(1, 1, Phase::Review).await?), Choice::NoHarm).await?;
    assert!(line_with(&follower, "cursor").await?.contains(r#""standing":"good""#));
    assert_eq!(reporter.json(&format!("docket --agent {agent}"))?["agent"]["standing"], "GOOD");

    assert_eq!(reporter.json("docket")?["cases"]["nodes"][0]["verdict"], "DISMISSED");
    assert_eq!(reporter.json("docket --health")?["network"]["replicas"].as_array().map(Vec::len), Some(5));

    let overview = first.json("account show")?;
    assert_eq!(
        [&overview["earned"], &overview["slashed"], &overview["cases"]],
        [&json!("250000000"), &json!("1000000000"), &json!([])]
    );
    for step in [
        "account stake 100 --yes",
        "account donate 0.5 --yes",
        "account pause",
        "account resume",
        "account leave",
        "account unstake",
    ] {
        first.json(step)?;
    }
    network.funded_wallet(&person(&jurors[0]).seed.funding_wallet(), Amount::ZERO).await?;
    first.json(&format!("account withdraw 49249.5 --yes --to 0x{}", "AB".repeat(20)))?;
    assert_eq!(network.vault()?.claimed([0xab; 20].into()).await?, 49_249_500_000);
    assert!(String::from_utf8(first.run("completions bash").stdout)?.contains("voting-key"));
    Ok(())
}
