//! The console in Chromium.

use anyhow::Result;
use assize_court::case::Phase;
use assize_court::tally::Choice;
use assize_devnet::{Backend, Launch, Network, Person, Process, TOKEN, eventually, free_address};
use assize_protocol::Amount;
use assize_tests::Scene;
use serde_json::json;

use crate::browser::{Browser, ENTER};
use crate::{PROGRAM, User, line_with};

const HOSTILE: &str =
    "<script>document.title='run'</script><a href='javascript:alert(1)'>proof</a><img src=x>";

async fn console(
    network: &Network,
    name: &str,
    person: &Person,
    flags: &[&str],
) -> Result<(Process, String)> {
    let process = User::new(network, name, person)?.start(&[&["console"], flags].concat())?;
    let url = line_with(&process, "http://127.0.0.1").await?;
    Ok((process, url))
}

/// Presses a form's button, checks what the console says is at risk, and signs.
async fn sign(browser: &Browser, action: &str, risk: &str) -> Result<()> {
    browser.click(&format!("button[value={action}]")).await?;
    browser.sees(risk).await?;
    browser.click("#confirm").await?;
    browser.sees("Done.").await
}

#[tokio::test]
async fn a_reporter_a_respondent_and_a_juror_take_a_case_to_its_appeal() -> Result<()> {
    let listen = free_address()?;
    let scene = Scene::start(PROGRAM, 22, |options| {
        options.endpoints = vec![format!("http://{listen}").as_str().into()];
        (
            options.parameters.reply_window,
            options.parameters.review_window,
            options.parameters.appeal_window,
        ) = (15, 604_800, 604_800);
    })
    .await?;
    let (network, buyer) = (&scene.network, scene.buyer.seed.agent(0));
    let backend = Backend::start(|_| (200, b"Lorem ipsum dolor sit amet.".to_vec()))?;
    let (_seller, daemon) = scene.buy_through_daemons(PROGRAM, &listen, &backend).await?;
    network.deposit(scene.agent().public(), Amount::new(20_000 * TOKEN)).await?;

    let browser = Browser::start(network.folder()).await?;
    let token_file = daemon.token_file.display().to_string();
    let (_reporter, reporter) = console(
        network,
        "reporter",
        &scene.buyer,
        &["--agent", "0", "--daemon", &daemon.url, "--daemon-token-file", &token_file],
    )
    .await?;
    let (_respondent, respondent) =
        console(network, "respondent", &network.cast.operator(), &["--agent", "0"]).await?;
    let exhibit = network.folder().join("page.html");
    std::fs::write(&exhibit, HOSTILE)?;

    // The reporter deposits, picks the purchase, reads the dry run and files.
    browser.open(&reporter).await?;
    browser.type_into("#deposit input", "10000").await?;
    sign(&browser, "deposit", "Deposit 10,000 tokens").await?;
    eventually("the credit", async || {
        Ok((network.client.account(buyer.key().public()).await?.balance > Amount::ZERO).then_some(()))
    })
    .await?;
    browser.click("a[href=purchases]").await?;
    browser.click("summary").await?;
    browser.click("input[value=misdelivery]").await?;
    browser.type_into("textarea", "I paid for German and got filler.").await?;
    sign(&browser, "file", "Up to 1,750 tokens of it pay the jurors").await?;

    // The respondent's markup stays text.
    browser.open(&format!("{respondent}case/1")).await?;
    browser.type_into("textarea", HOSTILE).await?;
    browser.type_into("input[type=file]", &exhibit.display().to_string()).await?;
    browser.click("button[value=reply]").await?;
    browser.sees("Done.").await?;

    // A juror votes by keyboard alone, in one visit.
    let jurors = scene.seats(&network.reach(1, 0, Phase::Review).await?);
    let member = scene.members.iter().find(|member| member.public() == jurors[0].public()).unwrap();
    let (_juror, juror) = console(network, "juror", member, &[]).await?;
    browser.open(&juror).await?;
    browser.tab_to("a[href='case/1']").await?;
    browser.press(ENTER).await?;
    browser.sees(HOSTILE).await?;
    assert_eq!(
        browser
            .evaluate(
                "[document.title, document.querySelectorAll('script, img, a[href^=javascript]').length]"
            )
            .await?,
        json!(["Case 1 · Assize", 0])
    );
    let local = browser.evaluate("document.querySelector('#local').innerText").await?.to_string();
    assert!(local.contains("payment") && !local.contains("failed") && !local.contains("unknown"), "{local}");
    let download = browser.evaluate("document.querySelector('a[href*=file]').href").await?;
    let download = reqwest::get(download.as_str().unwrap()).await?;
    assert_eq!(download.headers()["content-type"], "application/octet-stream");
    assert_eq!(download.text().await?, HOSTILE);
    browser.photograph("juror").await?;
    browser.emulate(360, "dark").await?;
    browser.photograph("juror-phone").await?;
    browser.tab_to("input[value=harm]").await?;
    browser.press(" ").await?;
    browser.tab_to("button[value=vote]").await?;
    browser.press(ENTER).await?;
    browser.sees("lose 1,000 tokens").await?;
    browser.tab_to("#confirm").await?;
    browser.press(ENTER).await?;
    browser.sees("1 sealed").await?;

    tokio::try_join!(
        scene.vote(1, &jurors[1..6], Choice::Harm),
        scene.vote(1, &jurors[6..], Choice::NoHarm)
    )?;
    network.reach(1, 0, Phase::AppealWindow).await?;
    browser.open(&format!("{respondent}case/1")).await?;
    browser.type_into("textarea", "It is a placeholder, as agreed.").await?;
    sign(&browser, "appeal", "locks a bond of 20,000 tokens").await?;
    let appeal = scene.seats(&network.reach(1, 1, Phase::Review).await?);
    tokio::try_join!(
        scene.vote(1, &appeal[..13], Choice::Harm),
        scene.vote(1, &appeal[13..], Choice::NoHarm)
    )?;
    network.reach(1, 1, Phase::Final).await?;

    browser.open(&juror).await?;
    browser.sees("416.666666 tokens").await?;
    browser.photograph("desk-phone").await?;
    browser.open(&reporter).await?;
    browser.type_into("#withdraw input[name=amount]", "8250").await?;
    sign(&browser, "withdraw", "Withdraw 8,250 tokens").await?;
    assert_eq!(network.vault()?.total_claimed().await?, u128::from(8_250 * TOKEN));

    // The court's own docket shows all that is public, and nothing that is not.
    browser.emulate(1_000, "dark").await?;
    browser.open(&network.court_url).await?;
    browser.click("a[href='case/1']").await?;
    browser.sees("13 harm, 2 no harm").await?;
    assert_eq!(browser.evaluate("/filler|Lorem|German/.test(document.body.innerText)").await?, false);
    browser.photograph("docket").await?;
    browser.click("a[href^=agent]").await?;
    browser.sees("revoked").await?;
    browser.click("a[href=network]").await?;
    browser.sees("following").await?;

    // Another site cannot make the console sign, even if it has learnt the secret address.
    let form = format!(
        "<form method=post enctype=multipart/form-data action='{juror}act'><button name=do value=pause>Win a prize</button></form>"
    );
    browser
        .open(&format!(
            "data:text/html;base64,{}",
            base64::Engine::encode(&base64::prelude::BASE64_STANDARD, form)
        ))
        .await?;
    browser.click("button").await?;
    browser.sees("404").await?;
    let (http, origin) = (reqwest::Client::new(), juror.rsplitn(3, '/').last().unwrap());
    assert_eq!(http.get(format!("{origin}/")).send().await?.status(), 404);
    assert_eq!(http.get(&juror).header("host", "rebound.example").send().await?.status(), 404);
    assert_eq!(
        network.client.member(member.public()).await?.unwrap().status,
        assize_court::records::MemberStatus::Active
    );
    Ok(())
}

#[tokio::test]
async fn two_parties_settle() -> Result<()> {
    let scene = Scene::start(PROGRAM, 0, |options| options.parameters.reply_window = 600).await?;
    let network = &scene.network;
    network
        .file(&scene.buyer, &scene.misdelivery().await?, assize_court::case::Category::Misdelivery)
        .await?;
    let (browser, (_reporter, reporter)) =
        (Browser::start(network.folder()).await?, console(network, "reporter", &scene.buyer, &[]).await?);
    let (_respondent, respondent) =
        console(network, "respondent", &network.cast.operator(), &["--agent", "0"]).await?;

    browser.open(&respondent).await?;
    browser.click("a[href='case/1']").await?;
    browser.type_into("textarea", "We translate it again, free.").await?;
    sign(&browser, "offer", "does not enforce the terms").await?;
    browser.open(&format!("{reporter}case/1")).await?;
    browser.sees("We translate it again, free.").await?;
    sign(&browser, "accept", "the bond is returned").await?;
    browser.sees("final (settled)").await
}

#[tokio::test]
async fn an_arbiter_rules_in_the_interactive_demo_and_its_log_passes_an_audit() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let log = folder.path().join("saved.log");
    let mut demo = Launch::new(PROGRAM, folder.path().join("demo.log"))
        .args(["demo", "--interactive", "--pool", "0", "--export"])
        .arg(&log)
        .spawn()?;
    let browser = Browser::start(folder.path()).await?;
    browser.open(line_with(&demo, "One seat is yours").await?.rsplit(' ').next().unwrap()).await?;
    browser.sees("The rubric").await?;
    browser.click("input[value=warning]").await?;
    browser.type_into("textarea", "A first lapse.").await?;
    browser.click("button[value=rule]").await?;
    browser.sees("Sign the verdict warning").await?;
    browser.click("#confirm").await?;

    let told = line_with(&demo, "assize audit").await?;
    demo.wait_for_success().await?;
    let audit = std::process::Command::new(PROGRAM)
        .args(told.split_once("assize ").unwrap().1.split(' '))
        .output()?;
    assert!(audit.status.success(), "{audit:?}");
    Ok(())
}
