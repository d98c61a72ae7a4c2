//! The demo on a machine that lacks what it needs.

use std::process::Command;

use anyhow::Result;
use assize_devnet::process::find_program;

use crate::PROGRAM;

#[test]
fn a_missing_program_is_named_with_how_to_get_it() -> Result<()> {
    let bare = tempfile::tempdir()?;
    // Every Debian system has this one.
    std::os::unix::fs::symlink(find_program("setpriv".as_ref())?, bare.path().join("setpriv"))?;
    // The machine may or may not have PostgreSQL in Debian's own folder, off PATH.
    let either = ["https://getfoundry.sh", "apt install postgresql"];
    for (line, advice) in
        [("demo", &either[..]), ("dev", &either), ("demo --rail monero", &["apt install monero"])]
    {
        let output = Command::new(PROGRAM).args(line.split(' ')).env("PATH", bare.path()).output()?;
        let errors = String::from_utf8(output.stderr)?;
        assert_eq!(output.status.code(), Some(2), "{line}: {errors}");
        assert!(advice.iter().any(|advice| errors.contains(advice)), "{line}: {errors}");
    }
    Ok(())
}
