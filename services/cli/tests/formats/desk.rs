//! Running the commands that say their verdict in their exit code.

#[path = "../common/folder.rs"]
mod folder;

use serde_json::Value;

use self::folder::ASSIZE;
pub use self::folder::Desk;

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Desk {
    pub fn run(&self, arguments: &str) -> Run {
        let output = self.program(ASSIZE).args(arguments.split_whitespace()).output().unwrap();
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
