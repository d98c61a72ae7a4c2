//! A scratch folder in which commands run.

use std::{fs, process::Command};

use serde_json::Value;

pub struct Desk(tempfile::TempDir);

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Desk {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn write(&self, name: &str, content: impl ToString) {
        fs::write(self.0.path().join(name), content.to_string()).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn mode(&self, name: &str) -> u32 {
        std::os::unix::fs::MetadataExt::mode(&fs::metadata(self.0.path().join(name)).unwrap()) & 0o777
    }

    pub fn run(&self, arguments: &str) -> Run {
        let mut command = Command::new(env!("CARGO_BIN_EXE_assize"));
        command.env("NO_PROXY", "127.0.0.1");
        let output = command.args(arguments.split_whitespace()).current_dir(&self.0).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn output(&self, arguments: &str) -> String {
        let run = self.run(arguments);
        assert_eq!(run.code, 0, "{arguments}: {}{}", run.stdout, run.stderr);
        run.stdout.trim().to_owned()
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.output(arguments)).unwrap()
    }

    /// Exit code 2 explains itself on standard error, and the others on standard output.
    #[track_caller]
    pub fn assert_fails(&self, arguments: &str, code: i32, cause: &str) {
        let run = self.run(arguments);
        let message = if code == 2 { &run.stderr } else { &run.stdout };
        assert!(
            run.code == code && message.contains(cause),
            "exit {}: {}{}",
            run.code,
            run.stdout,
            run.stderr
        );
    }
}
